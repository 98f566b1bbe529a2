"""What a report finds: its numbers, its verdict, and the call that it recommends."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.special
from statsmodels.stats.multitest import multipletests

import fastcal
from fastcal._folds import assign_folds
from fastcal.reporting._verdict import holm
from tests.support import forecasts


def drawn(n, truth=lambda p: p, seed=0, low=0.02, high=0.98):
    rng = np.random.default_rng(seed)
    p = rng.uniform(low, high, n)
    return (rng.random(n) < truth(p)).astype(np.int64), p


def steeper(factor):
    return lambda p: scipy.special.expit(factor * scipy.special.logit(p))


def flat(content, prefix=""):
    if isinstance(content, list):
        content = dict(enumerate(content))
    if not isinstance(content, dict):
        return {prefix: content}
    return {k: v for key, x in content.items() for k, v in flat(x, f"{prefix}/{key}").items()}


@pytest.mark.parametrize("per_case", [False, True])
def test_estimates_match_the_twin(per_case):
    y, p = forecasts(600)
    rng, options = np.random.default_rng(1), {"value": 100, "cost": 60}
    if per_case:
        value, cost, success_rate, w = rng.uniform(0.5, 1, (4, 600))
        options = {"value": 3 * value, "cost": cost, "success_rate": success_rate}
        options["sample_weight"] = w
    (model,) = fastcal.report(y, p, seed=3, weight_kind="sampling", **options).models
    found = model.recalibration
    twin = fastcal.reference.report(
        y, p, folds=assign_folds(y, 5, 3), method=found.method, **options
    )
    ours = {name: measure.estimate for name, measure in model.metrics.items()} | {
        "brier_gain": found.brier_gain.estimate,
        "log_loss_gain": found.log_loss_gain.estimate,
        "raw_profit": model.money.raw_profit,
        "lost": model.money.lost.estimate,
    }
    assert twin.lost != 0
    for name, expected in vars(twin).items():
        tolerance = 1e-4 if name == "smooth_ece" else 1e-7  # ours is on a grid
        assert ours[name] == pytest.approx(expected, abs=tolerance), name
    assert model.money.recalibrated_profit == pytest.approx(twin.raw_profit + twin.lost)


def test_intervals_and_floors_are_those_of_the_public_functions():
    y, p = forecasts(500)
    metrics = fastcal.report(y, p, level=0.9, n_bins=7, seed=4)[0].metrics
    for name, options in {"ece": {"n_bins": 7}, "ace": {"n_bins": 7}, "log_loss": {}}.items():
        metric, options = getattr(fastcal, name), options | {"level": 0.9, "seed": 4}
        interval = fastcal.confidence_interval(metric, y, p, **options)
        assert (metrics[name].low, metrics[name].high) == (interval.low, interval.high)
        assert metrics[name].noise_floor == fastcal.noise_floor(metric, p, **options)
    line = fastcal.calibration_line(y, p)
    assert metrics["slope"].high == pytest.approx(line.slope + 1.648 * line.slope_se, abs=1e-4)


def test_money_in_a_case_worked_by_hand():
    # Vouchers go to 500 customers at "0.8", of whom 150 would leave: 150 * 100 - 500 * 50.
    y, p = [1] * 150 + [0] * 350 + [1] * 50 + [0] * 450, [0.8] * 500 + [0.1] * 500
    result = fastcal.report(y, p, value=100, cost=50)
    money = result[0].money
    assert (money.raw_profit, money.recalibrated_profit) == (-10_000, 0)
    assert (money.lost.estimate, money.n_changed) == (10_000, 500)
    # Of 1,000 terms, 350 are 50 and 150 are -50.
    assert money.lost.high - 10_000 == pytest.approx(1.96 * (500 * 2500 - 1e5) ** 0.5, rel=0.01)
    assert "Miscalibration loses 10,000" in str(result)


@pytest.mark.parametrize(
    ("truth", "opening", "directions"),
    [
        (lambda p: 0.8 * p, "Miscalibrated. ", ["too_high"]),
        (lambda p: p**0.7, "Miscalibrated. ", ["too_low"]),
        (steeper(0.5), "Miscalibrated: overconfident. ", ["too_low", "too_high"]),
        (steeper(2), "Miscalibrated: underconfident. ", ["too_high", "too_low"]),
    ],
)
def test_direction(truth, opening, directions):
    y, p = drawn(4000, truth)
    model = fastcal.report(y, p)[0]
    assert model.summary.startswith(opening)
    assert [found.direction for found in model.ranges] == directions
    for found in model.ranges:
        inside = (found.low <= p) & (p <= found.high)
        expected = inside.sum(), p[inside].mean(), y[inside].mean()
        assert (found.n_cases, found.mean_prob, found.frequency) == pytest.approx(expected)
    assert model.recalibration.log_loss_gain.low > 0


def test_a_local_fault_is_placed_and_needs_a_flexible_calibrator():
    y, p = drawn(20_000, lambda p: np.where((p > 0.4) & (p < 0.6), 0.4, p))
    model = fastcal.report(y, p)[0]
    (found,) = model.ranges
    assert found.direction == "too_high"
    assert 0.39 < found.low < 0.51 and 0.59 < found.high < 0.61
    assert model.recalibration.method == "isotonic"


def test_rare_events_keep_their_digits():
    summary = fastcal.report([1] * 12 + [0] * 3988, [0.0005] * 4000)[0].summary
    assert summary.endswith("of 0.050% (4,000 cases) are too low: the event occurred in 0.30%.")


def test_a_calibrated_model_is_left_alone():
    result = fastcal.report(*drawn(3000, seed=1), value=100, cost=50)
    assert (result[0].verdict, result[0].ranges) == ("no_evidence", ())
    assert result[0].money.lost.low <= 0
    assert "do not call for recalibration" in str(result)
    assert "Miscalibration loses" not in str(result)


@pytest.mark.parametrize(("events", "verdict"), [(99, "too_little_data"), (100, "no_evidence")])
@pytest.mark.parametrize("rarer", [0, 1])
def test_a_model_is_cleared_only_on_a_hundred_of_each_outcome(events, verdict, rarer):
    y, p = [rarer] * events + [1 - rarer] * 900, [0.1 if rarer else 0.9] * (events + 900)
    assert fastcal.report(y, p)[0].verdict == verdict


def test_few_rows_can_prove_a_gross_fault():
    assert fastcal.report([0] * 20, [0.9] * 20)[0].verdict == "miscalibrated"


@pytest.mark.parametrize(
    ("y", "p", "options", "words"),
    [
        ([1], [0.3], {}, "under 5 rows"),
        ([0, 1, 1], [0.2, 0.7, 0.9], {}, "under 5 rows"),
        ([0] * 50, [0.01] * 50, {}, "hold 0 events"),
        ([0] * 9 + [1] * 9, [0.0] * 9 + [1.0] * 9, {}, "hold 9 events"),
        ([0, 1] * 300, [0.5] * 600, {"groups": np.arange(600) % 2}, "under 10 groups"),
    ],
)
def test_too_little_data_is_said_and_nothing_fails(y, p, options, words):
    result = fastcal.report(y, p, value=3, cost=1, **options)
    assert result[0].verdict == "too_little_data"
    assert words in result[0].summary
    assert result[0].metrics["brier_score"].estimate == fastcal.brier_score(y, p)
    json.dumps(result.to_dict(), allow_nan=False)
    assert "Too little data to tell" in result.to_html()


def test_a_missing_sum_of_money_is_explained():
    model = fastcal.report([1] * 3 + [0] * 50, np.linspace(0.01, 0.1, 53), value=9, cost=1)[0]
    assert model.money is None
    assert "No gain or money lost: 5 folds need at least 5 events and 5 non-events." in model.notes


def test_repeated_visits_are_not_taken_for_evidence():
    y, p = (x.repeat(20) for x in drawn(100))
    assert fastcal.report(y, p)[0].verdict == "miscalibrated"
    result = fastcal.report(y, p, groups=np.arange(2000) // 20)
    assert (result[0].verdict, result.n_groups) == ("too_little_data", 100)
    assert result[0].recalibration.brier_gain.low < 0


def test_a_count_equals_repeating_the_row():
    y, p = np.tile([0, 1], 3), np.repeat([0.2, 0.5, 0.9], 2)
    counts = np.array([150, 50, 120, 80, 90, 110])
    stakes = {"value": 10, "cost": 7}
    repeated = fastcal.report(y.repeat(counts), p.repeat(counts), **stakes)
    counted = fastcal.report(y, p, sample_weight=counts, weight_kind="frequency", **stakes)
    ours, expected = (flat(result.to_dict()["models"]) for result in (counted, repeated))
    assert "sample_weight=" in ours.pop("/model/recalibration/call")
    del expected["/model/recalibration/call"]
    assert ours == {
        key: pytest.approx(x, rel=1e-6) if isinstance(x, float) else x
        for key, x in expected.items()
    }


def test_the_scale_of_sampling_weights_does_not_change_the_verdict():
    y, p = forecasts(800)
    w = np.random.default_rng(0).uniform(1, 3, 800)
    small, large = (
        fastcal.report(y, p, sample_weight=w * scale, weight_kind="sampling")[0]
        for scale in (1 / w.sum(), 1e6)
    )
    assert (small.summary, small.p_value) == (large.summary, pytest.approx(large.p_value))


def test_several_models_share_their_rows_and_their_level():
    y, p = drawn(1500)
    gappy = np.where(np.arange(1500) < 40, np.nan, p**2)
    result = fastcal.report(y, {"good": p, "bad": gappy}, nan_policy="omit")
    assert (result.n_rows, result.n_dropped) == (1460, 40)
    assert [model.verdict for model in result.models] == ["no_evidence", "miscalibrated"]
    alone = fastcal.report(y[40:], gappy[40:])[0]
    assert result["bad"].metrics == alone.metrics
    assert result["bad"].p_value == pytest.approx(2 * alone.p_value, abs=0)
    assert "Left out for a missing value: 40 rows" in " ".join(str(result).split())
    with pytest.raises(KeyError, match="good"):
        result["other"]


@pytest.mark.parametrize("level", [0.5, 0.999])
def test_the_extreme_levels_give_a_whole_report(level):
    model = fastcal.report(*drawn(300, steeper(0.2)), level=level, value=2, cost=1.5)[0]
    assert (model.verdict, model.notes) == ("miscalibrated", ())
    assert model.money.lost.low < model.money.lost.high


def test_holm_agrees_with_statsmodels():
    p_values = [0.01, 0.5, 0.011, 0.002, 0.01, 0.9]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


Y, P = forecasts(300)
FORMS = {
    "mapping": (Y, {"it's": P}, {}),
    "numbered frame": (Y, pd.DataFrame({3: P**2, 7: P}), {}),
    "polars": (pl.Series(Y), pl.DataFrame({"a": P}), {}),
    "rows": (Y, [P**2, P], {"axis": -1}),
    "columns": (Y, np.column_stack([P**2, P]), {"axis": 0}),
    "labels": (np.where(Y, "Yes", "No"), P, {"pos_label": "Yes"}),
    "logits": (Y, scipy.special.logit(P), {"from_logits": True}),
    "missing": (np.r_[Y, 1], np.r_[P, np.nan], {"nan_policy": "omit"}),
    "weights": (
        np.r_[Y, 0], np.r_[P, 1],
        {"sample_weight": np.r_[np.ones(300), 0], "weight_kind": "frequency"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_the_recommended_call_runs_on_the_users_own_arguments(form):
    y, p, options = FORMS[form]
    model = fastcal.report(y, p, **options)[-1]
    names = {"fastcal": fastcal, "scipy": scipy, "y": y, "p": p, **options}
    expected = getattr(fastcal, f"fit_{model.recalibration.method}")(Y, P).predict(P)
    assert eval(model.recalibration.call, names).predict(P) == pytest.approx(expected)
    assert model.metrics["ece"].estimate == pytest.approx(fastcal.ece(Y, P))


@pytest.mark.parametrize(
    ("p", "words"),
    [(1 - P, "other class"), (P.round(), "class labels"), (P.round(1), "exactly 0 or 1 was wrong")],
)
def test_likely_mistakes_are_pointed_out(p, words):
    assert any(words in note for note in fastcal.report(Y, p)[0].notes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"value": 100}, "both value= and cost="),
        ({"cost": 1}, "both value= and cost="),
        ({"success_rate": 0.3}, "both value= and cost="),
        ({"value": 100, "cost": -1}, "cost must"),
        ({"value": [1, 2], "cost": 1}, "value has 2 rows"),
        ({"level": 95}, "level must"),
        ({"level": 0.05}, "level must"),
        ({"n_bins": 10**9}, "n_bins must"),
        ({"cv": 1}, "cv must"),
        ({"seed": -1}, "negative"),
        ({"sample_weight": P}, "weight_kind"),
        ({"weight_kind": "survey"}, "weight_kind must"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
    ],
)
def test_bad_options_are_errors_and_never_too_little_data(options, words):
    with pytest.raises(ValueError, match=words):
        fastcal.report(Y, P, **options)


def test_solar_flares(shared_data):
    table = pd.read_csv(shared_data / "solar_flares_c1.csv")
    result = fastcal.report(table.y, table[["NOAA", "ASSA", "MCSTAT"]], nan_policy="omit")
    assert result["MCSTAT"].verdict == "miscalibrated"
    assert [found.direction for found in result["MCSTAT"].ranges] == ["too_high"]
    assert "exactly 0 or 1" in result["ASSA"].notes[0]


def test_cifar(shared_data):
    table = np.loadtxt(shared_data / "cifar10_vgg_probs.csv", delimiter=",", skiprows=1)
    top = fastcal.multiclass.top_label(table[:, 0].astype(int), table[:, 1:])
    model = fastcal.report(*top, n_bins=15)[0]
    assert model.metrics["ece"].estimate == pytest.approx(0.039780, abs=1e-6)
    assert [found.direction for found in model.ranges] == ["too_high"]
