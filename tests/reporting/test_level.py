"""Short runs of the seeded simulations in `bench.verdicts`."""

import pytest

import fastcal
from bench import verdicts
from fastcal.reporting import _verdict


@pytest.mark.parametrize(
    ("scores", "design", "n", "trials"),
    [
        ("skewed", "", 200, 400),
        ("rare", "", 100, 300),
        (5, "", 100, 100),
        ("skewed", "identical groups", 500, 100),
        ("skewed", "case-control", 200, 100),
    ],
)
def test_calibrated_models_are_accused_no_more_often_than_the_level(scores, design, n, trials):
    assert not verdicts.too_many(verdicts.false_alarms(scores, design, n, trials), trials)


def test_the_simulation_notices_when_the_number_of_models_is_ignored(monkeypatch):
    monkeypatch.setattr(verdicts, "accused", lambda models, one=verdicts.accused: any(
        one([rows]) for rows in models
    ))  # fmt: skip
    assert verdicts.too_many(verdicts.false_alarms(20, "", 1000, 30), 30)


def test_the_simulation_studies_the_reports_own_verdict():
    _, models = next(verdicts.samples(verdicts.population("unequal pair", 0.05), "", 900, 1))
    result = fastcal.report(models[0].y, [rows.p for rows in models], axis=-1)
    p_values = _verdict.adjusted_p_values(models, verdicts.N_BINS)
    assert [model.p_value for model in result.models] == p_values
    assert [model.verdict for model in result.models] == [*map(_verdict.judge, models, p_values)]


def test_real_faults_are_found_in_the_right_direction():
    found, wrong = verdicts.detections("overconfident", 0.05, 2000, 40)
    assert found >= 38 and wrong <= 1


def test_the_intervals_for_money_and_gain_cover_the_truth():
    assert verdicts.coverage("too high", 0.05, "", 1000, 100).min() >= 0.88
