"""`decide`, `profit_curve` and `net_benefit`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcal import decide, net_benefit, profit_curve, reference
from fastcal.decisions import rule
from fastcal.kernels._launcher import CHUNK
from tests.support import around, assert_matches, forecasts, samples

VOUCHER = {"value": 100, "cost": 50}


def per_case(n, seed=1):
    """Stakes that add up exactly, with some free cases and some of negative value."""
    rng = np.random.default_rng(seed)
    value, cost = rng.integers(-10, 200, n) * 1.0, rng.integers(0, 60, n) * 1.0
    return {"value": value, "cost": cost, "success_rate": rng.integers(0, 5, n) / 4}


def test_the_voucher():
    assert decide(0.8, **VOUCHER) is True
    assert decide(0.3, **VOUCHER) is False
    assert decide([0.8, 0.5, 0.3], **VOUCHER).tolist() == [True, False, False]
    assert decide(0.8, success_rate=0.6, **VOUCHER) is False


@pytest.mark.parametrize("n", [1, 50, *around(rule.BRACKET_FROM, CHUNK), 300_000])
@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("budget_per_case", [None, 0, 0.01, 3, 1000])
def test_decide_matches_its_twin(n, decimals, budget_per_case):
    p = forecasts(n, decimals=decimals)[1]
    budget = None if budget_per_case is None else n * budget_per_case
    for stakes in VOUCHER, per_case(n):
        expected = reference.decide(p, budget=budget, **stakes)
        np.testing.assert_array_equal(decide(p, budget=budget, **stakes), expected)


@pytest.mark.parametrize("bracket", [(1.01, 1.02), (50.0, 60.0)])
def test_a_wrong_guess_at_where_the_budget_ends_changes_nothing(monkeypatch, bracket):
    monkeypatch.setattr(rule, "_bracket", lambda *_: bracket)
    p, stakes = forecasts(20_000)[1], per_case(20_000) | {"budget": 9000}
    np.testing.assert_array_equal(decide(p, **stakes), reference.decide(p, **stakes))


def test_a_budget_goes_by_gain_per_cost_and_passes_over_what_does_not_fit():
    stakes = {"value": np.array([1000.0, 100, 30, 5]), "cost": np.array([200.0, 10, 10, 0])}
    assert decide([0.5] * 4, budget=205, **stakes).tolist() == [False, True, True, True]
    assert decide([0.5] * 4, budget=210, **stakes).tolist() == [True, True, False, True]
    assert decide([0.5] * 4, budget=0, **stakes).tolist() == [False, False, False, True]


@pytest.mark.parametrize(("budget", "count"), [(0.3, 3), (100_000, 1_000_000)])
@pytest.mark.parametrize("tied", [False, True])
def test_rounding_does_not_cost_the_last_case(budget, count, tied):
    p = np.linspace(0.9 if tied else 0.5, 0.9, 2 * count)
    assert decide(p, value=1, cost=0.1, budget=budget).sum() == count


def test_decide_takes_batches_frames_and_columns():
    P = np.array([[0.8, 0.3, 0.9], [0.1, 0.6, 0.2]])
    assert (decide(P, axis=-1, **VOUCHER) == (P > 0.5)).all()
    assert (decide(pd.DataFrame(P.T), **VOUCHER) == (P.T > 0.5)).all()
    assert decide(P.T, axis=0, budget=50, **VOUCHER).tolist() == [[0, 0], [0, 1], [1, 0]]
    assert decide(P[:1].T, value=pl.Series([100, 200, 10]), cost=50).tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match=r"P\[:, 1\]"):
        decide(P.T, **VOUCHER)


@pytest.mark.parametrize("budget", [None, 500])
def test_nobody_with_something_missing_is_acted_on(budget):
    stakes = {"value": 100, "cost": [50, 50, None], "budget": budget}
    assert decide([0.8, None, 0.9], nan_policy="omit", **stakes).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_prob": [0.2, 80]}, "80.0 at position 1.*percentages"),
        ({"y_prob": [0.2, None]}, "y_prob is missing.*position 1"),
        ({"y_prob": []}, "empty"),
        ({"cost": -1}, "cost must be in"),
        ({"cost": [1, -1]}, "cost must be finite and not negative.*position 1"),
        ({"cost": [1, None]}, "cost is missing.*position 1"),
        ({"cost": [1, 2, 3]}, "cost has 3 rows but y_prob has 2"),
        ({"cost": "50"}, "cost must be a number"),
        ({"value": np.nan}, "value must be in"),
        ({"value": [np.inf, 1]}, "value must be finite.*position 0"),
        ({"value": ["€5", "€6"]}, "value must hold numbers"),
        ({"success_rate": 30}, r"success_rate must be in \[0, 1\]"),
        ({"success_rate": [0.5, 30]}, r"success_rate must lie in \[0, 1\]"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    arguments = {"y_prob": [0.2, 0.8]} | VOUCHER | change
    y = [0, 1][: len(arguments["y_prob"])]
    for call in decide, lambda **a: decide(budget=60, **a), lambda **a: profit_curve(y, **a):
        with pytest.raises((ValueError, TypeError), match=message):
            call(**arguments)


@pytest.mark.parametrize("budget", [-1, np.nan])
def test_bad_budget(budget):
    with pytest.raises(ValueError, match="budget must be in"):
        decide([0.8], budget=budget, **VOUCHER)


@given(samples(), st.booleans())
def test_profit_matches_its_twin(sample, varied):
    y, p, w = sample
    stakes = (per_case(len(p)) if varied else VOUCHER) | {"sample_weight": w}
    assert_matches(profit_curve(y, p, **stakes), reference.profit_curve(y, p, **stakes))


@pytest.mark.parametrize("decimals", [None, 2])
def test_long_profit_curves_follow_the_definition(decimals):
    (y, p), stakes = forecasts(100_000, decimals=decimals), per_case(100_000)
    curve = profit_curve(y, p, **stakes)
    gain = y * stakes["value"] * stakes["success_rate"] - stakes["cost"]
    assert_matches(curve, reference.profit_curve(y, p, **stakes))
    assert curve.best_profit == gain[p >= curve.best_threshold].sum()
    assert curve.rule_profit == gain[decide(p, **stakes)].sum()


def test_a_row_without_weight_may_hold_any_stakes():
    stakes = {"value": [100, None, 100], "cost": [10, -1, 20], "sample_weight": [1, 0, 2]}
    assert profit_curve([1, 1, 0], [0.9, 0.5, 0.1], **stakes).profit.tolist() == [0, 90, 50]


def test_acting_on_nobody_can_be_best():
    curve = profit_curve([0, 0], [0.9, 1.0], **VOUCHER)
    assert (curve.best_threshold, curve.best_profit, curve.rule_profit) == (np.inf, 0, -100)


def test_profit_of_several_models_with_missing_rows():
    models = {"a": [0.9, 0.6, 0.4, 0.7], "b": [0.8, None, 0.8, 0.1]}
    curve = profit_curve(
        [1, 0, 1, 1], models, value=100, cost=[10, 20, 30, None], nan_policy="omit"
    )
    assert curve.thresholds.tolist() == [[np.inf, 0.9, 0.6, 0.4], [np.inf, 0.8, 0.8, 0.8]]
    assert curve.profit.tolist() == [[0, 90, 70, 140], [0, 160, 160, 160]]
    assert curve.best_threshold.tolist() == [0.4, 0.8]


@given(samples(), st.none() | st.lists(st.sampled_from([0, 0.05, 0.3, 1 / 3, 0.95]), min_size=1))
def test_net_benefit_matches_its_twin(sample, thresholds):
    y, p, w = sample
    options = {"thresholds": thresholds, "sample_weight": w}
    assert_matches(net_benefit(y, p, **options), reference.net_benefit(y, p, **options))


@pytest.mark.parametrize("thresholds", [None, [0.013, 0.25, 0.3, 0.777]])
def test_net_benefit_matches_dcurves(thresholds):
    dcurves = pytest.importorskip("dcurves")
    y, p = forecasts(40_000, decimals=2)
    options = {} if thresholds is None else {"thresholds": thresholds}
    table = dcurves.dca(pd.DataFrame({"y": y, "p": p}), "y", ["p"], **options)
    ours = net_benefit(y, p, **options)
    assert_matches(ours.thresholds, table.threshold[table.model == "p"].to_numpy())
    # dcurves moves a risk of exactly 0 below the threshold 0, where we treat everyone.
    theirs = table.net_benefit[table.model == "p"].to_numpy()
    assert_matches(ours.net_benefit, np.where(ours.thresholds == 0, y.mean(), theirs))
    assert_matches(ours.treat_all, table.net_benefit[table.model == "all"].to_numpy())


@pytest.mark.parametrize("thresholds", [None, [0.7, 0.3, 0.9]])
def test_a_typed_risk_reaches_its_threshold_in_either_float_type(thresholds):
    y, p = forecasts(500, decimals=1)
    both = net_benefit(y, {"wide": p, "narrow": p.astype(np.float32)}, thresholds=thresholds)
    expected = reference.net_benefit(y, p, thresholds=thresholds).net_benefit
    assert_matches(both.net_benefit, [expected, expected])


@pytest.mark.parametrize("thresholds", [None, [0.7, 0.3, 0.9]])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_net_benefit_takes_dask_input(thresholds, dtype):
    da = pytest.importorskip("dask.array")
    y, p = forecasts(500, decimals=1)
    lazy = da.from_array(y, 200), da.from_array(p.astype(dtype), 120)
    twin = reference.net_benefit(y, p, thresholds=thresholds)
    assert_matches(net_benefit(*lazy, thresholds=thresholds), twin)


def test_labels_and_logits():
    y, p = forecasts(300)
    labels, logits = np.where(y, "left", "stayed"), np.log(p / (1 - p))
    options = {"pos_label": "left", "from_logits": True}
    assert_matches(net_benefit(labels, logits, **options), reference.net_benefit(y, p))
    twin = reference.profit_curve(y, p, **VOUCHER)
    assert_matches(profit_curve(labels, logits, **VOUCHER, **options), twin)


@pytest.mark.parametrize("thresholds", [[0.5, 1], [-0.1], [np.nan], [], [[0.1, 0.2]], 20])
def test_bad_thresholds(thresholds):
    with pytest.raises(ValueError, match="thresholds"):
        net_benefit([0, 1], [0.2, 0.8], thresholds=thresholds)
