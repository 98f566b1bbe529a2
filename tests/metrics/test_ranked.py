"""ROC AUC, average precision and the CORP decomposition."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

import fastcal
from fastcal import reference
from tests.support import assert_matches, forecasts, probabilities, real_scores, samples


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@given(samples(real_scores, both_classes=True) | samples(probabilities, both_classes=True))
def test_ranking_metrics_match_the_twin(name, sample):
    y, score, w = sample
    ours = getattr(fastcal, name)(y, score, sample_weight=w)
    assert_matches(ours, getattr(reference, name)(y, score, sample_weight=w))


@given(samples(), st.sampled_from(["brier", "log"]))
def test_corp_matches_the_twin(sample, score):
    y, p, w = sample
    ours = fastcal.corp_decomposition(y, p, score=score, sample_weight=w)
    assert_matches(ours, reference.corp_decomposition(y, p, score=score, sample_weight=w))
    assert min(ours.miscalibration, ours.discrimination) >= 0


@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_metrics_are_scikit_learns(decimals, weighted):
    y, p = forecasts(5000, decimals=decimals)
    score = 30 * p - 12
    w = {"sample_weight": np.random.default_rng(1).exponential(size=5000) if weighted else None}
    assert_matches(fastcal.roc_auc(y, score, **w), metrics.roc_auc_score(y, score, **w))
    precision = metrics.average_precision_score(y, score, **w)
    assert_matches(fastcal.average_precision(y, score, **w), precision)


def test_ties_count_half_and_only_equal_scores_tie():
    assert fastcal.roc_auc([0, 1], [0.0, -0.0]) == 0.5
    assert fastcal.roc_auc([1, 0], [0.3, np.nextafter(0.3, 1)]) == 0
    assert fastcal.roc_auc([1, 0, 0], [-7.0, np.nextafter(-7.0, 0), 1e300]) == 0


@pytest.mark.parametrize("label", [0, 1])
def test_auc_needs_both_classes(label):
    with pytest.raises(ValueError, match="class"):
        fastcal.roc_auc([label, label], [0.2, 0.7])


def test_average_precision_needs_only_positives():
    assert fastcal.average_precision([1, 1], [0.2, 0.7]) == 1
    with pytest.raises(ValueError, match="one class"):
        fastcal.average_precision([0, 0], [0.2, 0.7])


def test_corp_by_hand():
    # The isotonic fit is [0, 0.5, 0.5, 1], whose Brier score is 0.125.
    parts = fastcal.corp_decomposition([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8])
    assert (parts.score, parts.miscalibration) == approx((0.225, 0.1))
    assert (parts.discrimination, parts.uncertainty) == approx((0.125, 0.25))


@pytest.mark.parametrize(
    ("forecaster", "score", "published"),
    [
        ("NOAA", "brier", (0.144, 0.006, 0.073, 0.211)),
        ("SIDC", "brier", (0.172, 0.014, 0.053, 0.211)),
        ("ASSA", "brier", (0.184, 0.007, 0.035, 0.211)),
        ("MCSTAT", "brier", (0.193, 0.034, 0.052, 0.211)),
        ("NOAA", "log", (0.449, 0.027, 0.191, 0.614)),
        ("SIDC", "log", (0.515, 0.036, 0.135, 0.614)),
        ("ASSA", "log", (np.inf, np.inf, 0.085, 0.614)),
        ("MCSTAT", "log", (0.587, 0.101, 0.128, 0.614)),
    ],
)
def test_published_solar_flare_table(shared_data, forecaster, score, published):
    """Table 2 of Dimitriadis, Gneiting, Jordan and Vogel (2024), on the complete rows."""
    flares = pd.read_csv(shared_data / "solar_flares_c1.csv").dropna()
    assert len(flares) == 577
    parts = fastcal.corp_decomposition(flares.y, flares[forecaster], score=score)
    ours = (parts.score, parts.miscalibration, parts.discrimination, parts.uncertainty)
    assert ours == approx(published, abs=5e-4)
