"""`calibration_test`, `noise_floor` and `consistency_band`."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import fastcal
from fastcal import calibration_test, consistency_band, multiclass, noise_floor, reference
from fastcal.uncertainty._tables import EXACT_ROWS
from tests.support import forecasts


def nearly_calibrated(n, decimals=12):
    rng = np.random.default_rng(3)
    p = rng.beta(2, 3, n).round(decimals)
    return (rng.random(n) < p + 0.5 / n**0.5).astype(int), p


def assert_same_floor(ours, theirs, share=0.08):
    fields = [[x.mean, x.low, x.high] for x in (ours, theirs)]
    np.testing.assert_allclose(*fields, rtol=0, atol=share * (theirs.high - theirs.low))


@pytest.mark.parametrize("method", ["resample", "spiegelhalter", "kuiper"])
@pytest.mark.parametrize(("n", "decimals"), [(30, 12), (600, 12), (600, 1)])
def test_tests_match_their_twins(method, n, decimals):
    ours, twin = (
        home.calibration_test(*nearly_calibrated(n, decimals), method=method, n_resamples=3000)
        for home in (fastcal, reference)
    )
    assert ours.statistic == pytest.approx(twin.statistic)
    assert ours.p_value == pytest.approx(twin.p_value, abs=1e-12 if "spieg" in method else 0.04)


def test_spiegelhalters_z_by_hand():
    # 30 events at 0.2: (30 - 20) / sqrt(100 * 0.2 * 0.8), as the common tilt cancels.
    found = calibration_test(np.arange(100) < 30, [0.2] * 100, method="spiegelhalter")
    assert (found.statistic, found.p_value) == pytest.approx((2.5, 2 * stats.norm.sf(2.5)))


@pytest.mark.parametrize("n", [100, EXACT_ROWS + 100])
@pytest.mark.parametrize("method", ["resample", "kuiper"])
def test_a_constant_forecast_has_the_exact_binomial_p_value(n, method):
    events = n // 2 + round(0.7 * n**0.5)
    found = calibration_test(np.arange(n) < events, [0.5] * n, method=method, n_resamples=20_000)
    assert found.p_value == pytest.approx(stats.binomtest(events, n).pvalue, abs=0.01)


@pytest.mark.parametrize("method", ["resample", "spiegelhalter", "kuiper"])
def test_miscalibration_is_found(method):
    assert calibration_test(*forecasts(3000), method=method).p_value < 0.002
    assert calibration_test([1] + [0] * 9, [0.0] * 10, method=method).p_value < 0.002


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ece", {"n_bins": 15}),
        ("ece", {"norm": "l2"}),
        ("ece", {"norm": "l2", "debias": True}),
        ("ace", {}),
        ("mce", {"min_count": 20}),
        ("brier_score", {}),
        ("log_loss", {}),
        ("roc_auc", {}),
        ("average_precision", {}),
    ],
)
def test_floors_match_the_twin(name, options):
    p = forecasts(300)[1]
    ours = noise_floor(getattr(fastcal, name), p, n_resamples=4000, **options)
    twin = reference.noise_floor(getattr(reference, name), p, n_resamples=2000, **options)
    assert_same_floor(ours, twin)


@pytest.mark.parametrize("name", ["ece", "mce", "smooth_ece", "log_loss", "roc_auc"])
@pytest.mark.parametrize("n", [300, EXACT_ROWS + 1])
def test_floors_match_calling_the_metric(name, n):
    p, metric = forecasts(n)[1], getattr(fastcal, name)
    slow = noise_floor(lambda y, p: metric(y, p), p, n_resamples=500, level=0.8)
    assert_same_floor(noise_floor(metric, p, level=0.8), slow, 0.12)


@pytest.mark.parametrize(
    "metric",
    [multiclass.ece, partial(multiclass.ace, kind="classwise"), multiclass.brier_score],
)
def test_multiclass_floors_match_calling_the_metric(metric):
    P = np.random.default_rng(0).dirichlet([0.5] * 5, 300)
    slow = noise_floor(lambda y, P: metric(y, P), P, n_resamples=2000)
    assert_same_floor(noise_floor(metric, P, n_resamples=4000), slow)


def test_the_floor_of_a_constant_forecast_is_the_binomial_mean_deviation():
    exact = stats.binom(100, 0.3).expect(lambda k: abs(k - 30)) / 100
    floor = noise_floor(fastcal.ece, [0.3] * 100, n_resamples=40_000)
    assert floor.mean == pytest.approx(exact, rel=0.015)


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "corp", "smooth"])
def test_bands_match_the_twin(strategy):
    p = nearly_calibrated(1000, decimals=2)[1].clip(0.05, 0.75)
    ours, twin = (
        home.consistency_band(p, strategy=strategy, n_resamples=1500)
        for home in (fastcal, reference)
    )
    assert ours.frequency is None
    inner, filled = (ours.mean_prob > 0.1) & (ours.mean_prob < 0.7), ~np.isnan(twin.mean_prob)
    assert inner.sum() >= 6
    for field in ("lower", "upper"):
        theirs = np.interp(ours.mean_prob, twin.mean_prob[filled], getattr(twin, field)[filled])
        np.testing.assert_allclose(getattr(ours, field)[inner], theirs[inner], atol=0.02)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_a_band_lies_along_the_reliability_curve(strategy):
    y, p = forecasts(500, decimals=1)
    options = {"strategy": strategy, "n_bins": 20, "closed": "right"}
    band = consistency_band(p.astype(np.float32), y_true=y, **options)
    curve = fastcal.reliability_curve(y, p.astype(np.float32), **options)
    np.testing.assert_allclose(band.mean_prob, curve.mean_prob)
    np.testing.assert_allclose(band.frequency, curve.frequency, atol=1e-11)


def test_the_band_of_a_constant_forecast_is_binomial():
    band = consistency_band([0.3] * 200, n_bins=2, n_resamples=20_000)
    exact = np.array(stats.binom.interval(0.95, 200, 0.3)) / 200
    np.testing.assert_allclose([band.lower[0], band.upper[0]], exact, atol=0.0051)
    assert np.isnan([band.mean_prob[1], band.lower[1], band.upper[1]]).all()


@pytest.mark.parametrize("metric", [fastcal.ece, fastcal.brier_score, fastcal.roc_auc])
def test_identical_visits_have_the_floor_of_one_visit_each(metric):
    y, p = nearly_calibrated(3000)
    patient = np.arange(3000).repeat(5)
    grouped = noise_floor(metric, p[patient], y_true=y[patient], groups=patient, n_resamples=4000)
    assert_same_floor(grouped, noise_floor(metric, p, n_resamples=4000))


def test_identical_visits_have_the_band_of_one_visit_each():
    y, p = nearly_calibrated(3000)
    patient, band = np.arange(3000).repeat(5), partial(consistency_band, strategy="quantile")
    grouped, single = band(p[patient], y_true=y[patient], groups=patient), band(p)
    np.testing.assert_allclose(grouped.upper - grouped.lower, single.upper - single.lower, 0.25)
