"""ECE, MCE, ACE, the Brier decomposition and reliability curves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

import fastcal
from fastcal import reference
from tests.support import assert_matches, forecasts, samples

bin_counts = st.sampled_from([1, 2, 3, 7, 10, 15, 20, 49, 100, 1000])
sides = st.sampled_from(["left", "right"])
kinds = st.sampled_from(["frequency", "sampling"])


@pytest.mark.parametrize("name", ["ece", "mce", "binned_metrics", "brier_decomposition"])
@given(samples(), bin_counts, sides)
def test_uniform_bins_match_the_twin(name, sample, n_bins, closed):
    y, p, w = sample
    options = {"n_bins": n_bins, "closed": closed, "sample_weight": w}
    assert_matches(
        getattr(fastcal, name)(y, p, **options), getattr(reference, name)(y, p, **options)
    )


@given(samples(), bin_counts)
def test_equal_mass_bins_match_the_twin(sample, n_bins):
    y, p, w = sample
    ours = fastcal.ace(y, p, n_bins=n_bins, sample_weight=w)
    assert_matches(ours, reference.ace(y, p, n_bins=n_bins, sample_weight=w))
    assert ours == fastcal.ece(y, p, n_bins=n_bins, strategy="quantile", sample_weight=w)


@given(samples(), bin_counts, st.sampled_from(["uniform", "quantile"]), st.booleans(), kinds)
def test_l2_matches_the_twin(sample, n_bins, strategy, debias, kind):
    y, p, w = sample
    options = {"n_bins": n_bins, "strategy": strategy, "norm": "l2", "debias": debias}
    if w is not None:
        options |= {"sample_weight": 4 * w, "weight_kind": kind}
    # Squares are compared, because the root magnifies rounding near 0.
    assert_matches(fastcal.ece(y, p, **options) ** 2, reference.ece(y, p, **options) ** 2)


@given(samples(), bin_counts, st.sampled_from(["uniform", "quantile"]), sides, kinds)
def test_curve_matches_the_twin(sample, n_bins, strategy, closed, kind):
    y, p, w = sample
    options = {"n_bins": n_bins, "strategy": strategy, "closed": closed, "level": 0.8}
    if w is not None:
        options |= {"sample_weight": 4 * w, "weight_kind": kind}
    ours = fastcal.reliability_curve(y, p, **options)
    assert_matches(ours, reference.reliability_curve(y, p, **options))


@given(samples(), bin_counts)
def test_the_decomposition_adds_up(sample, n_bins):
    y, p, w = sample
    parts = fastcal.brier_decomposition(y, p, n_bins=n_bins, sample_weight=w)
    within = parts.within_bin_variance - parts.within_bin_covariance
    total = parts.reliability - parts.resolution + parts.uncertainty + within
    assert total == approx(parts.brier, abs=1e-14)
    assert min(parts.reliability, parts.resolution, parts.within_bin_variance) >= 0


def test_right_closed_bins_are_scikit_learns():
    y, p = forecasts(3000, decimals=3)
    curve = fastcal.reliability_curve(y, p, n_bins=8, closed="right")
    frequency, mean_prob = calibration_curve(y, p, n_bins=8, strategy="uniform")
    assert_matches(curve.frequency, frequency)
    assert_matches(curve.mean_prob, mean_prob)


def test_intervals_are_statsmodels_wilson_intervals():
    curve = fastcal.reliability_curve(*forecasts(300))
    lower, upper = proportion_confint(curve.frequency * curve.count, curve.count, method="wilson")
    assert_matches(curve.lower, lower)
    assert_matches(curve.upper, upper)


def test_published_ece_of_a_solar_flare_forecaster(shared_data):
    flares = pd.read_csv(shared_data / "solar_flares_c1.csv")  # the figure is from relplot's paper
    assert fastcal.ece(flares.y, flares.DAFFS, n_bins=15) == approx(0.075, abs=5e-4)


def test_top_label_ece_of_a_cifar_network(shared_data):
    table = pd.read_csv(shared_data / "cifar10_vgg_probs.csv").to_numpy()
    label, P = table[:, 0], table[:, 1:]
    ece = fastcal.ece(P.argmax(axis=1) == label, P.max(axis=1), n_bins=15)
    assert ece == approx(0.039780, abs=1e-6)  # computed with NumPy


# The values below are worked by hand.


def test_one_belongs_to_the_last_bin():
    assert fastcal.ece([1, 0], [0.92, 1]) == approx(0.46)


def test_ace_closes_its_bins_on_either_side():
    y, p = [1, 1, 0, 1], np.array([0.6, 0.7, 0.8, 0.9])
    for ace, scores in ((fastcal.ace, p), (fastcal.multiclass.ace, np.c_[1 - p, p])):
        assert ace(y, scores, n_bins=2) == approx(0.35)
        assert ace(y, scores, n_bins=2, closed="right") == approx(0.05)


def test_zero_belongs_to_the_first_right_closed_bin():
    assert fastcal.ece([1, 0], [0, 0.08], closed="right") == approx(0.46)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_round_value_on_an_edge(dtype):
    p = np.array([0.3, 0.35], dtype)
    assert fastcal.ece([1, 0], p) == approx(0.175)
    assert fastcal.ece([1, 0], p, closed="right") == approx(0.525)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_every_edge_and_both_its_neighbours(dtype, closed):
    for n_bins in [*range(1, 60), 100, 255, 256, 257]:
        edges = (np.arange(n_bins + 1) / n_bins).astype(dtype)
        p = np.concatenate([edges, np.nextafter(edges, dtype(0)), np.nextafter(edges, dtype(1))])
        y, options = np.zeros(len(p), int), {"n_bins": n_bins, "closed": closed}
        ours = fastcal.reliability_curve(y, p, **options).count
        np.testing.assert_array_equal(ours, reference.reliability_curve(y, p, **options).count)


def test_quantile_edges_that_collapse():
    assert fastcal.ace([0, 0, 1, 1], [0.7] * 4, n_bins=2) == approx(0.2)


def test_one_common_value_does_not_swallow_every_bin():
    y, p = np.repeat([1, 0, 0], [95, 855, 50]), np.repeat([0.05, 0.95], [950, 50])
    assert fastcal.ace(y, p) == approx(0.095)
    assert fastcal.ace(1 - y, 1 - p) == approx(0.095)


def test_a_common_value_in_the_middle_has_a_bin_to_itself():
    p = np.r_[0.1, 0.2, [0.5] * 16, 0.8, 0.9]
    curve = fastcal.reliability_curve(p > 0.6, p, n_bins=4, strategy="quantile")
    assert curve.count[curve.count > 0].tolist() == [2, 16, 2]


@pytest.mark.parametrize("weight", [1 / 1000, 0.1, 1 / 3, 7.7])
def test_equal_weights_do_not_move_equal_mass_edges(weight):
    y, p = forecasts(1000)
    assert fastcal.ace(y, p, sample_weight=np.full(1000, weight)) == approx(fastcal.ace(y, p))


def test_decomposition_by_hand():
    parts = fastcal.brier_decomposition([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8], n_bins=2)
    assert (parts.brier, parts.reliability, parts.resolution) == approx((0.225, 0.065, 0))
    assert parts.uncertainty == approx(0.25)
    assert (parts.within_bin_variance, parts.within_bin_covariance) == approx((0.01, 0.1))


def test_debiasing_by_hand():
    y, p = [1, 1, 1, 0, 1, 1, 1, 1], [0.2] * 4 + [0.8] * 4
    assert fastcal.ece(y, p, norm="l2") == approx(0.413824, abs=1e-6)
    assert fastcal.ece(y, p, norm="l2", debias=True) == approx(0.374166, abs=1e-6)


def test_min_count_leaves_out_small_bins():
    y, p = [1, 0, 1], [0.05, 0.75, 0.75]
    assert fastcal.mce(y, p) == approx(0.95)
    assert fastcal.mce(y, p, min_count=2) == approx(0.25)


def test_empty_bins_are_kept():
    curve = fastcal.reliability_curve([0, 1], [0.1, 0.9], n_bins=4)
    np.testing.assert_array_equal(curve.edges, [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_array_equal(curve.count, [1, 0, 0, 1])
    np.testing.assert_array_equal(curve.frequency, [0, np.nan, np.nan, 1])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"strategy": "equal"}, "quantile"),
        ({"norm": "l3"}, "l2"),
        ({"closed": "both"}, "right"),
        ({"debias": True}, "l2"),
        ({"debias": True, "norm": "l2", "sample_weight": [1, 2]}, "weight_kind"),
        ({"nan_policy": "propagate"}, "omit"),
    ],
)
def test_a_bad_option_names_the_cure(options, named):
    with pytest.raises(ValueError, match=named):
        fastcal.ece([0, 1], [0.2, 0.7], **options)
