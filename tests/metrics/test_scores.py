"""Brier score, log loss and smooth ECE."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

import fastcal
from fastcal import reference
from tests.support import assert_matches, forecasts, samples


@given(samples())
def test_brier_score_matches_the_twin(sample):
    y, p, w = sample
    ours = fastcal.brier_score(y, p, sample_weight=w)
    assert_matches(ours, reference.brier_score(y, p, sample_weight=w))


@given(samples(), st.sampled_from([0, 1e-300, 1e-15, 1e-7]))
def test_log_loss_matches_the_twin(sample, eps):
    y, p, w = sample
    ours = fastcal.log_loss(y, p, eps=eps, sample_weight=w)
    assert_matches(ours, reference.log_loss(y, p, eps=eps, sample_weight=w))


@given(samples(st.floats(-800, 800)), st.sampled_from([0, 1e-15]))
def test_log_loss_of_logits_does_not_saturate(sample, eps):
    y, z, w = sample
    options = {"eps": eps, "sample_weight": w, "from_logits": True}
    assert_matches(fastcal.log_loss(y, z, **options), reference.log_loss(y, z, **options))


@settings(max_examples=25)
@given(samples())
def test_smooth_ece_matches_the_twin_without_a_grid(sample):
    y, p, w = sample
    ours = fastcal.smooth_ece(y, p, sample_weight=w)
    assert ours == approx(reference.smooth_ece(y, p, sample_weight=w), abs=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_are_scikit_learns(weighted):
    y, p = forecasts(5000)
    w = np.random.default_rng(1).exponential(size=5000) if weighted else None
    brier = metrics.brier_score_loss(y, p, sample_weight=w)
    assert_matches(fastcal.brier_score(y, p, sample_weight=w), brier)
    assert_matches(fastcal.log_loss(y, p, sample_weight=w), metrics.log_loss(y, p, sample_weight=w))


@pytest.mark.parametrize("n", [100, 5000])
def test_smooth_ece_is_relplots_away_from_the_ends(n):
    relplot = pytest.importorskip("relplot")
    y, p = forecasts(n)
    p = 0.05 + 0.9 * p
    assert fastcal.smooth_ece(y, p) == approx(relplot.smECE(p, y), abs=0.002)


def test_published_smooth_ece_of_a_solar_flare_forecaster(shared_data):
    flares = pd.read_csv(shared_data / "solar_flares_c1.csv")  # the figure is from relplot's paper
    assert fastcal.smooth_ece(flares.y, flares.DAFFS) == approx(0.067, abs=0.001)


def test_smoothing_gives_0_and_1_their_full_weight():
    # No residual is positive in sum, so the result is the mean residual: (1 + 1) / 4.
    assert fastcal.smooth_ece([0, 0, 0, 1], [1, 1, 0.5, 0.5]) == approx(0.5, abs=1e-6)
    assert fastcal.smooth_ece([1, 1, 1, 0], [0, 0, 0.5, 0.5]) == approx(0.5, abs=1e-6)


def test_smoothing_in_the_interior():
    # The twin's cosine series gives 0.159468.
    assert fastcal.smooth_ece([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8]) == approx(0.1595, abs=5e-5)


def test_one_class_only():
    assert fastcal.brier_score([1, 1], [0.9, 0.7]) == approx((0.1**2 + 0.3**2) / 2)
    assert fastcal.log_loss([1, 1], [0.9, 0.7]) == approx(0.231018, abs=1e-6)  # -ln(0.63) / 2


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, int])
def test_clipping_does_not_depend_on_dtype_or_side(dtype):
    expected = approx(17.269388, abs=1e-6)  # -ln(1e-15) / 2
    assert fastcal.log_loss([0, 1], np.ones(2, dtype)) == expected
    assert fastcal.log_loss([1, 0], np.zeros(2, dtype)) == expected


def test_unclipped_log_loss():
    assert fastcal.log_loss([0, 1], [1.0, 1.0], eps=0) == np.inf
    assert fastcal.log_loss([0, 1], [0.0, 1.0], eps=0) == 0
    assert fastcal.log_loss([0, 1], [1.0, 1.0], eps=0, sample_weight=[0, 1]) == 0


@pytest.mark.parametrize(("p", "eps"), [(1e-15, 1e-15), (1e-40, 0), (1e-300, 0), (5e-324, 0)])
def test_a_long_run_of_tiny_probabilities_does_not_underflow(p, eps):
    assert fastcal.log_loss(np.ones(5000, int), np.full(5000, p), eps=eps) == approx(-np.log(p))


@pytest.mark.parametrize("eps", [-1e-9, 0.6, np.nan])
def test_an_impossible_eps_is_refused(eps):
    with pytest.raises(ValueError, match="eps"):
        fastcal.log_loss([0, 1], [0.2, 0.7], eps=eps)
