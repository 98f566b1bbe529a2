"""A metric by group is that metric on each group's rows."""

import dataclasses
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcal
from fastcal import by_group, reference
from fastcal.grouping import _batched
from tests.support import METRICS, assert_matches, forecasts, run_python, samples

N = 4000
Y, P = forecasts(N, decimals=3)
W = np.random.default_rng(1).integers(0, 4, N) / 2
KEYS = np.random.default_rng(2).zipf(1.4, N) % 60 - 5  # from one row to over a thousand


def fields_of(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else {"": value}


def assert_is_each_groups_call(metric, y, p, keys, sample_weight=None, rtol=1e-10, **options):
    result = by_group(metric, y, p, keys, sample_weight=sample_weight, **options)
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    present = (w > 0) & ~np.isnan(p)
    np.testing.assert_array_equal(result.groups, np.unique(keys[present]))
    ours = fields_of(result.value)
    for k, key in enumerate(result.groups):
        rows = keys == key
        assert result.count[k] == w[rows & present].sum()
        weights = None if sample_weight is None else w[rows]
        try:
            expected = fields_of(metric(y[rows], p[rows], sample_weight=weights, **options))
        except ValueError:
            assert all(np.isnan(column[k]) for column in ours.values())
            continue
        for name, value in expected.items():
            own = ours[name][k][: len(value)] if np.ndim(value) else ours[name][k]
            assert_matches(own, value, rtol=rtol, atol=rtol / 10)
    return result


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
def test_every_metric(name, weights):
    kind = {"weight_kind": "frequency"} if name in ("reliability_curve", "calibration_line") else {}
    rtol = 1e-7 if name == "calibration_line" else 1e-10
    assert_is_each_groups_call(getattr(fastcal, name), Y, P, KEYS, weights, rtol, **kind)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ece", {"n_bins": 100, "closed": "right", "norm": "l2"}),
        ("ece", {"n_bins": 50_000}),
        ("ece", {"from_logits": True}),
        ("ece", {"norm": "l2", "debias": True, "sample_weight": W, "weight_kind": "sampling"}),
        ("mce", {"min_count": 5}),
        ("mce", {"min_count": 5, "strategy": "quantile"}),
        ("log_loss", {"eps": 0.01}),
        ("log_loss", {"eps": 0, "from_logits": True}),
        ("roc_auc", {"from_logits": True}),
        ("ace", {"from_logits": True}),
        ("reliability_curve", {"strategy": "quantile", "n_bins": 4}),
    ],
)
def test_options(name, options):
    p = 120 * P - 60 if "from_logits" in options else P
    assert_is_each_groups_call(getattr(fastcal, name), Y, p, KEYS, **options)


@given(samples(), st.sampled_from(["ece", "ace", "brier_score", "log_loss"]), st.integers(1, 5))
def test_agrees_with_its_twin(sample, name, n_groups):
    y, p, w = sample
    keys = np.arange(len(y)) ** 2 % n_groups
    ours = by_group(getattr(fastcal, name), y, p, keys, sample_weight=w)
    assert_matches(ours, reference.by_group(getattr(reference, name), y, p, keys, sample_weight=w))


@pytest.mark.parametrize("name", ["binned_metrics", "log_loss", "roc_auc"])
def test_long_input_with_missing_values(name, monkeypatch):
    monkeypatch.setattr(_batched, "BATCH_VALUES", 20_000)
    y, p = forecasts(200_003)
    keys = np.random.default_rng(0).integers(0, 23, len(y))
    p[::1001] = p[keys == 7] = np.nan
    result = assert_is_each_groups_call(getattr(fastcal, name), y, p, keys, nan_policy="omit")
    assert 7 not in result.groups


@pytest.mark.parametrize("metric", [fastcal.ece, fastcal.ace, reference.ece])
def test_missing_keys(metric):
    keys, present = np.where(KEYS % 3, KEYS, np.nan), KEYS % 3 != 0
    with pytest.raises(ValueError, match=f"groups is missing at position {present.argmin()}.*omit"):
        by_group(metric, Y, P, keys)
    ours = by_group(metric, Y, P, keys, nan_policy="omit")
    assert_matches(ours, by_group(metric, Y[present], P[present], KEYS[present]))
    with pytest.raises(ValueError, match="no rows are left"):
        by_group(metric, Y, P, np.full(N, np.nan), nan_policy="omit")


@pytest.mark.parametrize("options", [{}, {"strategy": "uniform"}], ids=["summed", "batched"])
def test_bins_follow_the_float_type(options):
    p = np.float16([0.1, 0.15])  # the first is under 0.1
    assert by_group(fastcal.ece, [1, 0], p, [0, 0], **options).value == pytest.approx([0.375], 1e-3)


@pytest.mark.parametrize(
    "metric",
    [fastcal.binned_metrics, fastcal.ace, partial(fastcal.reliability_curve, strategy="quantile")],
)
def test_several_models(metric):
    models = {"a": P, "b": np.where(KEYS == 0, np.nan, P.round(1))}
    both = by_group(metric, Y, models, KEYS, nan_policy="omit")
    assert both.count[both.groups == 0].tolist() == [[np.sum(KEYS == 0), 0]]
    for k, p in enumerate(models.values()):
        alone, has_rows = by_group(metric, Y, p, KEYS, nan_policy="omit"), both.count[:, k] > 0
        for name, expected in fields_of(alone.value).items():
            ours = fields_of(both.value)[name][has_rows, k]
            assert_matches(ours[:, : expected.shape[1]] if ours.ndim > 1 else ours, expected)


def test_agrees_with_pandas_and_scikit_learn():
    from sklearn.metrics import brier_score_loss

    table = pd.DataFrame({"y": np.where(Y, "ill", "well"), "p": P, "site": KEYS % 3, "k": KEYS > 9})
    ours = by_group(fastcal.brier_score, table.y, table.p, table[["site", "k"]], pos_label="ill")
    theirs = table.groupby(["site", "k"]).apply(lambda t: brier_score_loss(t.y == "ill", t.p))
    assert ours.groups.tolist() == theirs.index.tolist()
    assert_matches(ours.value, theirs.to_numpy())


def test_python_calls_do_not_grow_with_the_groups(monkeypatch):
    calls, score = [], _batched._score
    monkeypatch.setattr(_batched, "_score", lambda *job: calls.append(1) or score(*job))
    for metric in (fastcal.roc_auc, fastcal.calibration_line):
        result = by_group(metric, Y, P, np.arange(N) // 4)
        assert 0 < np.isnan(next(iter(fields_of(result.value).values()))).sum() < 1000
    assert len(calls) < 100


def test_any_callable_gets_its_groups_rows_and_per_row_keywords():
    def profit(y, p, value, sample_weight, cost):
        return np.sum(sample_weight * (p > 0.5) * (y * value - cost))

    result = by_group(partial(profit, cost=1), Y, P, KEYS, value=7 * P, sample_weight=W)
    table = pd.DataFrame({"w": W, "gain": W * (P > 0.5) * (Y * 7 * P - 1)})
    expected = table.groupby(KEYS).sum().query("w > 0")
    assert_matches([result.groups, result.count, result.value], expected.reset_index().to_numpy().T)


def test_fits_and_multiclass_metrics():
    fits = by_group(fastcal.fit_isotonic, Y, P, KEYS > 0).value
    assert fits[1] == fastcal.fit_isotonic(Y[KEYS > 0], P[KEYS > 0])
    y, table = np.where(Y, "win", "lose"), pd.DataFrame({"win": P, "lose": 1 - P})
    ours = by_group(fastcal.multiclass.brier_score, y, table, KEYS)
    assert_matches(ours.value, 2 * by_group(fastcal.brier_score, Y, P, KEYS).value)


def test_a_callables_error_names_the_group():
    with pytest.raises(ValueError, match="in group 'b'"):
        by_group(lambda y, p: fastcal.ece(y, p), [0, 1], [0.5, 2], ["a", "b"])


@pytest.mark.parametrize(
    ("metric", "changes", "error", "message"),
    [
        ("ece", {}, TypeError, "metric must be a function"),
        (fastcal.ece, {"y_prob": [0.5, 0.5, 3]}, ValueError, "at position 2.*logits"),
        (fastcal.ace, {"y_prob": [0.5, None, 1]}, ValueError, "missing .* at position 1"),
        (reference.ece, {"y_prob": [0.5, None, 1]}, ValueError, "missing at position 1"),
        (fastcal.ece, {"y_prob": {"a": [1, 1, 1], "b": [1, 2, 1]}}, ValueError, "model 'b'"),
        (fastcal.ece, {"y_true": [0, 1, -1]}, ValueError, "mixes -1 and 0"),
        (fastcal.ece, {"groups": [1, 2]}, ValueError, "groups has 2 rows"),
        (fastcal.ece, {"groups": "site"}, TypeError, "not a name"),
        (fastcal.ece, {"n_bins": 0}, ValueError, "n_bins must be"),
        (fastcal.ece, {"norm": "max"}, ValueError, "norm must be"),
        (fastcal.ace, {"debias": True}, ValueError, "debias=True needs"),
        (fastcal.ece, {"bins": 5}, TypeError, "unexpected keyword argument 'bins'"),
        (fastcal.reliability_curve, {"sample_weight": [1, 2, 3]}, ValueError, "needs weight_kind"),
        (reference.ece, {"sample_weight": [1, -2, 3]}, ValueError, "not negative"),
        (fastcal.roc_auc, {}, ValueError, "no value for any group; in 1, y_true holds one class"),
        (fastcal.mce, {"min_count": 9}, ValueError, "no value for any group.*min_count=9"),
    ],
)
def test_bad_input(metric, changes, error, message):
    arguments = {"y_true": [0, 1, 1], "y_prob": [0.2, 0.5, 0.6], "groups": [1, 2, 2]}
    with pytest.raises(error, match=message):
        by_group(metric, **arguments | changes)


def test_the_same_bits_at_any_thread_count():
    code = """
        import numba, numpy as np, fastcal
        from tests.support import forecasts
        y, p = forecasts(300_000)
        keys, results = np.random.default_rng(0).integers(0, 99, len(y)) << 40, []
        for n_threads in (1, 3):
            numba.set_num_threads(n_threads)
            results.append([fastcal.by_group(f, y, p, keys) for f in (fastcal.ece, fastcal.ace)])
        print(results[0] == results[1])
    """
    assert run_python(code, NUMBA_NUM_THREADS=3) == "True"
