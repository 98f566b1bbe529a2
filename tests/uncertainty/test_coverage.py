"""A small, seeded run of `python -m bench.coverage`. Limits allow for its few trials."""

import numpy as np
import pytest

import fastcal
from bench.coverage import Study, coverage, rejections, relative_width
from bench.populations import population

TRIALS, LEAST = 100, 0.89  # a method that covers 95% falls below this once in 200 runs


@pytest.mark.parametrize("true_ece", [0.0, 0.02, 0.1])
@pytest.mark.parametrize(
    "study",
    [
        Study("ECE", "overconfident"),
        Study("ACE", "rare"),
        Study("MCE", "too high"),
        Study("ECE", "too low", "identical groups"),
        Study("ECE", "rare", "case-control"),
        Study("ECE", "unequal pair"),
        Study("Brier", "rare", "correlated groups"),
    ],
    ids=lambda study: study.name,
)
def test_intervals_cover(study, true_ece):
    assert coverage(study, 546, true_ece, TRIALS) >= LEAST


@pytest.mark.parametrize("true_ece", [0.0, 0.02])
def test_the_percentile_interval_does_not(true_ece):
    assert coverage(Study("ECE", "overconfident", method="percentile"), 546, true_ece, 40) < 0.3


def test_ignoring_groups_does_not():
    samples = Study("Brier", "too low", "identical groups").samples(1000, 0.1, TRIALS)
    truth = population("too low", 0.1).value(fastcal.brier_score)
    found = [fastcal.confidence_interval(fastcal.brier_score, *arrays) for arrays, _ in samples]
    assert np.mean([x.low <= truth <= x.high for x in found]) < 0.6


def test_honest_intervals_are_not_much_wider():
    assert 1 < relative_width(Study("ECE", "overconfident"), 546, 30) <= 1.5


@pytest.mark.parametrize("method", ["resample", "spiegelhalter", "kuiper"])
@pytest.mark.parametrize("design", ["", "case-control"])
def test_calibrated_data_are_rejected_at_the_level(method, design):
    assert 0.02 <= rejections(Study(method, "too low", design), 200, 400) <= 0.08


def test_populations_have_the_error_that_they_claim():
    people = population("too low", 0.1)
    assert people.value(fastcal.ece) == pytest.approx(0.1)
    assert np.mean(people.chances[:, 1] - people.models[0]) == pytest.approx(0.1)
