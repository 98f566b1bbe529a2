"""Any split of the rows among batches, threads and accumulators gives the one-call answer."""

import copy
import dataclasses
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcal
from fastcal import Accumulator, reference
from tests.support import assert_matches, forecasts, numbers, samples

Y, P = forecasts(150_000)
W = np.random.default_rng(1).integers(0, 4, len(Y)) / 2
CUTS = [0, 0, 1, 512, 1025, 70_000, 70_000, len(Y)]


def filled(y, p, accumulator=None, **options):
    accumulator = accumulator or Accumulator()
    accumulator.update(y, p, **options)
    return accumulator


def assert_is_one_call(result, y, p, bins=None, weight_kind=None, eps=1e-15, **options):
    binned = fastcal.binned_metrics(y, p, **(bins or {}), **options)
    curve = fastcal.reliability_curve(y, p, **(bins or {}), weight_kind=weight_kind, **options)
    expected = dataclasses.asdict(binned) | {
        "log_loss": fastcal.log_loss(y, p, eps=eps, **options),
        "smooth_ece": fastcal.smooth_ece(y, p, **options),
        "count": curve.count.sum(axis=-1),
    }
    for name, value in expected.items():
        assert_matches(getattr(result, name), value, rtol=1e-12, atol=1e-14)
    assert_matches(numbers(result.curve), numbers(curve), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("weight_kind", [None, "frequency", "sampling"])
@pytest.mark.parametrize("from_logits", [False, True])
def test_any_split_is_one_call(weight_kind, from_logits):
    p, w = 120 * P - 60 if from_logits else P.round(2), W if weight_kind else None
    bins = {"n_bins": 20, "closed": "right"}
    parts = [Accumulator(**bins, eps=1e-30, weight_kind=weight_kind) for _ in range(3)]
    for k, span in enumerate(map(slice, CUTS, CUTS[1:])):
        weights = None if w is None else w[span]
        parts[k % 3].update(Y[span], p[span], sample_weight=weights, from_logits=from_logits)
    result = parts[0].merge(parts[1]).merge(parts[2]).result()
    options = {"sample_weight": w, "from_logits": from_logits}
    assert_is_one_call(result, Y, p, bins, weight_kind, 1e-30, **options)


@given(samples(), st.integers(1, 12), st.integers(0, 30))
def test_agrees_with_its_twin(sample, n_bins, cut):
    y, p, w = sample
    both = [kind(n_bins, weight_kind="sampling") for kind in (Accumulator, reference.Accumulator)]
    for accumulator in both:
        for span in (slice(cut), slice(cut, None)):
            accumulator.update(y[span], p[span], sample_weight=None if w is None else w[span])
    ours, twin = (accumulator.result(level=0.8) for accumulator in both)
    assert_matches(ours.curve, vars(twin).pop("curve"))
    assert ours.smooth_ece == pytest.approx(vars(twin).pop("smooth_ece"), abs=1e-3)  # on a grid
    assert_matches(ours, twin)


def test_rounding_does_not_build_up_over_many_updates():
    accumulator, y, p = Accumulator(), np.array([0]), np.array([0.1])
    for _ in range(20_000):
        accumulator.update(y, p)
    assert accumulator.result().ece == pytest.approx(0.1, rel=1e-15, abs=0)


def test_counts_are_exact_past_32_bits_in_constant_memory():
    accumulator = filled([1, 0, 1], [0.95, 0.95, 0.05])
    size = len(pickle.dumps(accumulator))
    for _ in range(40):
        accumulator.merge(accumulator)
    result = filled([1], [0.95], accumulator).result()
    assert result.count == 3 * 2**40 + 1
    assert result.curve.count.tolist() == [2**40, *[0] * 8, 2**41 + 1]
    assert len(pickle.dumps(accumulator)) == size < 35_000


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        (Y, np.append(P[1:], 3.0), {}, "at position 149999.*logits"),
        ([0, 1], [0.5, np.nan], {}, "y_prob is missing"),
        ([0, 1], [0.5, np.nan], {"from_logits": True}, "y_prob is missing"),
        ([0, 1], [0.5], {}, "y_true has 2 rows"),
        ([0, 1], [], {}, "y_true has 2 rows"),
        ([-1, 1], [0.5, 0.5], {}, "mixes -1 and 0"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [1, -1]}, "not negative"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [1e200, 1]}, "rescale"),
        ([0, 1], {"a": [0.5, 0.5]}, {}, r"holds one model, not the models \['a'\]"),
    ],
)
def test_a_rejected_batch_changes_nothing(y, p, options, message):
    accumulator = filled(Y[:99], P[:99])
    before = pickle.dumps(accumulator)
    with pytest.raises(ValueError, match=message):
        accumulator.update(y, p, **options)
    assert pickle.dumps(accumulator) == before


def test_labels_are_remembered_from_batch_to_batch():
    accumulator = filled(["ok"], [0.2], pos_label="fraud")
    with pytest.raises(ValueError, match="is neither"):
        accumulator.update(["Fraud"], [0.9], pos_label="fraud")
    accumulator.update(["fraud"], [0.9], pos_label="fraud")
    with pytest.raises(ValueError, match="more than two labels"):
        accumulator.merge(filled(["unsure"], [0.5], pos_label="fraud"))
    with pytest.raises(ValueError, match="pos_label was 'fraud' and is now 'ok'"):
        accumulator.update(["ok"], [0.2], pos_label="ok")
    assert accumulator.result().log_loss == pytest.approx(0.164252, abs=1e-6)


def test_batches_without_rows_that_count():
    accumulator = filled([], [])
    with pytest.raises(ValueError, match="is empty"):
        accumulator.result()
    accumulator.update([1], [None], nan_policy="omit")
    with pytest.raises(ValueError, match="no rows are left"):
        accumulator.result()
    accumulator.update([1], [0.5], sample_weight=[0])
    assert filled([1, 0], [0.92, 1.0], accumulator).result().ece == pytest.approx(0.46)


def test_weights_of_unknown_kind_give_no_intervals():
    result = filled(Y, P, sample_weight=W).result()
    assert result.ece == pytest.approx(fastcal.ece(Y, P, sample_weight=W), rel=1e-12)
    assert np.isnan([result.curve.lower, result.curve.upper]).all()


def test_an_infinite_log_loss_stays_infinite():
    accumulator = filled([0], [1.0], Accumulator(eps=0))
    assert filled([1], [0.5], accumulator).result().log_loss == np.inf


def test_several_models_are_matched_by_name():
    table = pd.DataFrame({"a": P[:999], "b": P[:999] ** 2})
    accumulator = filled(Y[:400], table[:400])
    accumulator.update(Y[400:999], table[400:][["b", "a"]])
    assert_is_one_call(accumulator.result(), Y[:999], table)
    with pytest.raises(ValueError, match=r"not the models \['a', 'c'\]"):
        accumulator.update([1], {"a": [0.5], "c": [0.5]})


def test_threads_lose_nothing():
    accumulator, interval = Accumulator(), sys.getswitchinterval()

    def add(start):
        y, p = Y[start : start + 100], P[start : start + 100]
        return accumulator.update(y, p) if start % 200 else accumulator.merge(filled(y, p))

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(add, range(0, len(Y), 100)))
    finally:
        sys.setswitchinterval(interval)
    assert_is_one_call(accumulator.result(), Y, P)


@pytest.mark.parametrize("duplicate", [copy.copy, lambda a: pickle.loads(pickle.dumps(a))])
def test_a_copy_goes_its_own_way(duplicate):
    original = filled(Y[:50], P[:50], Accumulator(7))
    other, before = duplicate(original), original.result()
    assert other.result() == before
    assert_is_one_call(filled(Y[50:], P[50:], other).result(), Y, P, {"n_bins": 7})
    assert original.result() == before


def test_reset_forgets_rows_models_and_labels():
    accumulator = filled(["b"], {"model": [0.5]}, Accumulator(3), pos_label="a")
    accumulator.reset()
    assert filled(Y, P, accumulator).result() == filled(Y, P, Accumulator(3)).result()


@pytest.mark.parametrize(
    "other", [{"n_bins": 11}, {"closed": "right"}, {"eps": 1e-7}, {"weight_kind": "sampling"}]
)
def test_different_settings_do_not_merge(other):
    with pytest.raises(ValueError, match=f"cannot merge {next(iter(other))}="):
        Accumulator().merge(Accumulator(**other))


@pytest.mark.parametrize(
    "bad", [{"n_bins": 0}, {"n_bins": 10**7}, {"closed": "both"}, {"eps": 1}, {"weight_kind": "x"}]
)
def test_bad_settings(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Accumulator(**bad)


def test_a_training_loops_tensors_keep_their_own_bin_edges():
    torch = pytest.importorskip("torch")
    y, p = torch.tensor([1, 0]), torch.tensor([[0.7], [0.75]], requires_grad=True).bfloat16()
    assert_is_one_call(filled(y, p).result(), y, p)
    assert filled(y, p).result().curve.count[7] == 2


def test_dask_input_is_computed_once():
    da, seen = pytest.importorskip("dask.array"), []
    p = da.from_array(P, 40_000).map_blocks(lambda block: seen.append(1) or block, meta=P[:0])
    accumulator = filled(Y, p)
    assert len(seen) == 4
    assert_is_one_call(filled(da.zeros(0), da.zeros(0), accumulator).result(), Y, P)
