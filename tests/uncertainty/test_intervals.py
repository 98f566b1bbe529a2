"""`confidence_interval` and `compare`, against their twins, peers and closed forms."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn

import fastcal
from fastcal import compare, confidence_interval, multiclass, reference
from tests.support import forecasts

ERRORS = ["ece", "ace", "mce", "smooth_ece"]
SCORES = ["brier_score", "log_loss", "roc_auc", "average_precision"]


def limits(result):
    return np.array([result.low, result.high])


def assert_same_limits(ours, theirs, share):
    """To within a share of the width, which allows for different random draws."""
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.ptp(theirs))


def rival(p, seed=1):
    return np.clip(0.1 + 0.7 * p + np.random.default_rng(seed).normal(0, 0.1, len(p)), 0.01, 0.99)


def classes(n, n_classes=4):
    rng = np.random.default_rng(0)
    P = rng.dirichlet([0.5] * n_classes, n)
    return (rng.random((n, 1)) > (0.7 * P + 0.3 / n_classes).cumsum(1)).sum(1), P


@pytest.mark.parametrize("name", ["ece", "ace"])
@pytest.mark.parametrize("n", [300, 1500])
def test_bias_bounds_match_the_twin(name, n):
    y, p = forecasts(n)
    for function, arrays in (("confidence_interval", (y, p)), ("compare", (y, p, rival(p)))):
        ours, twin = (
            getattr(home, function)(getattr(home, name), *arrays, n_resamples=4000, n_bins=6)
            for home in (fastcal, reference)
        )
        assert ours.method == "bias_bounds"
        assert ours.estimate == pytest.approx(twin.estimate)
        assert_same_limits(limits(ours), limits(twin), 0.07)


@pytest.mark.parametrize("name", SCORES)
def test_influence_intervals_match_the_twin(name):
    y, p = forecasts(120)
    for function, arrays in (("confidence_interval", (y, p)), ("compare", (y, p, rival(p)))):
        ours, twin = (
            getattr(home, function)(getattr(home, name), *arrays) for home in (fastcal, reference)
        )
        assert ours.method == "influence"
        assert_same_limits(limits(ours), limits(twin), 1e-4)
    assert ours.p_value == pytest.approx(twin.p_value, rel=1e-3)


@pytest.mark.parametrize("metric", [fastcal.brier_score, fastcal.log_loss, fastcal.roc_auc])
@pytest.mark.parametrize("n", [7, 546, 40_001])
def test_scores_read_in_place_give_the_general_interval(metric, n):
    y, p = forecasts(n, decimals=2)
    general = confidence_interval(metric, y, p, sample_weight=np.ones(n), weight_kind="sampling")
    np.testing.assert_allclose(limits(confidence_interval(metric, y, p)), limits(general), 1e-10)


@pytest.mark.parametrize("method", ["percentile", "basic"])
def test_the_ordinary_bootstrap_matches_scipy(method):
    y, p = forecasts(400)
    theirs = stats.bootstrap([(y - p) ** 2], np.mean, method=method, random_state=0)
    theirs = theirs.confidence_interval
    for home, metric in [
        (fastcal, fastcal.brier_score),
        (fastcal, lambda y, p: np.mean((y - p) ** 2)),
        (reference, reference.brier_score),
    ]:
        ours = home.confidence_interval(metric, y, p, method=method, n_resamples=3000)
        assert_same_limits(limits(ours), theirs, 0.05)


def test_equal_mass_bins_keep_their_edges_in_every_resample():
    y, p = forecasts(400)
    edges = fastcal.reliability_curve(y, p, strategy="quantile").edges[1:-1]

    def same_bins(y, p):
        return abs(np.bincount(edges.searchsorted(p, "right"), y - p)).sum() / len(y)

    fast, slow = (
        confidence_interval(metric, y, p, method="percentile", n_resamples=3000)
        for metric in (fastcal.ace, same_bins)
    )
    assert_same_limits(limits(fast), limits(slow), 0.06)


@pytest.mark.parametrize("name", ["ece", "mce", "smooth_ece", *SCORES])
@pytest.mark.parametrize("grouped", [False, True])
def test_compiled_resampling_matches_calling_the_metric(name, grouped):
    y, p = forecasts(400)
    metric, options = getattr(fastcal, name), {"method": "percentile", "n_resamples": 2000}
    if grouped:
        weights, groups = np.random.default_rng(0).uniform(0.5, 2, 400), np.arange(400) % 150
        y, p = y[groups], p[groups]
        options |= {"groups": groups, "sample_weight": weights, "weight_kind": "sampling"}
    slow = confidence_interval(lambda *a, **k: metric(*a, **k), y, p, **options)
    assert_same_limits(limits(confidence_interval(metric, y, p, **options)), limits(slow), 0.12)


def test_a_large_paired_brier_difference_is_the_paired_t_test():
    y, p = forecasts(50_000)
    other = rival(p)
    theirs = stats.ttest_rel((y - p) ** 2, (y - other) ** 2).confidence_interval()
    assert_same_limits(limits(compare(fastcal.brier_score, y, p, other)), theirs, 0.02)


@pytest.mark.parametrize("n", [20_000, 20_001])
def test_a_large_auc_interval_is_delongs(n):
    y, p = forecasts(n)
    events, others = np.sort(p[y == 1]), np.sort(p[y == 0])
    beats, beaten = others.searchsorted(events) / len(others), events.searchsorted(others) / y.sum()
    error = np.sqrt(beats.var() / len(events) + beaten.var() / len(others))
    for groups in (None, np.arange(n)):
        interval = confidence_interval(fastcal.roc_auc, y, 1e6 * p - 17, groups=groups)
        assert_same_limits(limits(interval), stats.norm.interval(0.95, beats.mean(), error), 0.02)


def test_one_bin_far_from_calibrated_has_the_binomial_interval():
    y, p = np.arange(2000) < 1000, np.full(2000, 0.3)
    exact = np.array(stats.binomtest(1000, 2000).proportion_ci()) - 0.3
    for metric in (fastcal.ece, fastcal.mce, fastcal.smooth_ece, partial(fastcal.ece, norm="l2")):
        assert_same_limits(limits(confidence_interval(metric, y, p, n_resamples=4000)), exact, 0.08)


@pytest.mark.parametrize("name", ["ece", "ace", "mce"])
def test_top_label_intervals_are_those_of_the_binary_pair(name):
    y, P = classes(500)
    binary = confidence_interval(getattr(fastcal, name), *multiclass.top_label(y, P))
    labels = np.array(list("dcba"))
    assert confidence_interval(getattr(multiclass, name), labels[y], P, labels=labels) == binary


@pytest.mark.parametrize(
    "metric",
    [multiclass.brier_score, multiclass.log_loss]
    + [partial(f, kind="classwise") for f in (multiclass.ece, multiclass.ace, multiclass.mce)],
)
def test_compiled_multiclass_resampling_matches_calling_the_metric(metric):
    y, P = classes(500)
    slow = confidence_interval(lambda y, P: metric(y, P), y, P, method="percentile")
    fast = confidence_interval(metric, y, np.log(P), method="percentile", from_logits=True)
    assert fast.estimate == pytest.approx(slow.estimate)
    assert_same_limits(limits(fast), limits(slow), 0.15)


def test_two_classes_have_twice_the_binary_brier_interval():
    y, p = forecasts(500)
    doubled = confidence_interval(multiclass.brier_score, y, np.column_stack([1 - p, p]))
    binary = confidence_interval(fastcal.brier_score, y, p)
    np.testing.assert_allclose(limits(doubled), 2 * limits(binary))


@pytest.mark.parametrize("name", ERRORS + SCORES)
def test_a_model_does_not_differ_from_itself(name):
    y, p = forecasts(300)
    same = compare(getattr(fastcal, name), y, p, p)
    assert (same.estimate, same.low, same.high, same.p_value) == (0, 0, 0, 1)


@pytest.mark.parametrize("name", ERRORS + SCORES)
def test_swapping_models_negates_the_comparison(name):
    y, p = forecasts(2000)
    metric, other = getattr(fastcal, name), rival(p) ** 3
    forward, backward = compare(metric, y, p, other), compare(metric, y, other, p)
    np.testing.assert_allclose(limits(forward), -limits(backward)[::-1], atol=1e-12)
    assert forward.p_value == pytest.approx(backward.p_value)
    assert forward.p_value < 0.05 and forward.low * forward.high > 0


@pytest.mark.parametrize("name", ERRORS + SCORES)
def test_a_higher_level_gives_a_wider_interval(name):
    y, p = forecasts(3000)
    narrow, wide = (confidence_interval(getattr(fastcal, name), y, p, level=x) for x in (0.8, 0.99))
    assert wide.low < narrow.low < narrow.estimate < narrow.high < wide.high


def test_a_partial_is_its_metric():
    y, p = forecasts(300)
    direct = confidence_interval(fastcal.ece, y, p, n_bins=15)
    assert confidence_interval(partial(fastcal.ece, n_bins=15), y, p) == direct
    assert confidence_interval(partial(fastcal.ece, n_bins=3), y, p, n_bins=15) == direct
    assert direct != confidence_interval(fastcal.ece, y, p)


def test_per_row_keywords_stay_with_their_rows():
    y, p = forecasts(100)

    def mismatch(y, p, copy, scale):
        return scale * abs(p - copy).sum()

    assert confidence_interval(mismatch, y, p, method="basic", copy=list(p), scale=2).high == 0


def test_a_foreign_metric_gets_complete_rows_and_only_its_own_keywords():
    y, p = forecasts(100)
    interval = partial(
        confidence_interval, sklearn.brier_score_loss, method="basic", n_resamples=40
    )
    assert interval(np.r_[y, 1], np.r_[p, np.nan], nan_policy="omit") == interval(y, p)


def test_the_solar_flare_forecasters_are_compared_on_shared_days(shared_data):
    days = np.genfromtxt(shared_data / "solar_flares_c1.csv", delimiter=",", names=True)
    y, a, b = days["y"], days["NOAA"], days["MCSTAT"]
    found, both = compare(fastcal.brier_score, y, a, b, nan_policy="omit"), ~np.isnan(a + b)
    assert found.n_dropped == (~both).sum() > 0
    assert found.estimate == pytest.approx(np.mean(((y - a) ** 2 - (y - b) ** 2)[both]))
    assert found.high < 0


@pytest.mark.parametrize("name", ["ece", "brier_score"])
def test_resampling_groups_by_their_totals_is_resampling_their_rows(monkeypatch, name):
    (y, p), metric = forecasts(900), getattr(fastcal, name)
    options = {"method": "percentile", "groups": np.arange(900) % 71}
    intervals = []
    for dense_enough in (0, np.inf):
        monkeypatch.setattr("fastcal.uncertainty._bootstrap._DENSE_ENOUGH", dense_enough)
        intervals.append(limits(confidence_interval(metric, y, p, **options)))
    np.testing.assert_allclose(*intervals, rtol=1e-12)
