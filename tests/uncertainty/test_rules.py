"""The input rules that all of the uncertainty functions share, and what they refuse."""

import dataclasses
import io
import signal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import fastcal
from fastcal import (
    _progress,
    calibration_test,
    compare,
    confidence_interval,
    consistency_band,
    noise_floor,
)
from fastcal.uncertainty import _bootstrap, _rows
from tests.support import forecasts, numbers, run_python, samples

Y, P = forecasts(200)
COUNTS = np.random.default_rng(0).integers(0, 4, 200)
NAMES = "ece ace mce smooth_ece brier_score log_loss roc_auc average_precision".split()  # noqa: SIM905
CALLS = {
    "ece": partial(confidence_interval, fastcal.ece),
    "ace": partial(confidence_interval, fastcal.ace),
    "mce": partial(confidence_interval, fastcal.mce),
    "log_loss": partial(confidence_interval, fastcal.log_loss),
    "roc_auc": partial(confidence_interval, fastcal.roc_auc),
    "percentile": partial(confidence_interval, fastcal.brier_score, method="percentile"),
    "resample": calibration_test,
    "spiegelhalter": partial(calibration_test, method="spiegelhalter"),
    "kuiper": partial(calibration_test, method="kuiper"),
    "floor": lambda y, p, **options: noise_floor(fastcal.ece, p, y_true=y, **options),
    "band": lambda y, p, **options: consistency_band(p, y_true=y, **options),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def assert_same(ours, expected):
    np.testing.assert_allclose(numbers(ours), numbers(expected), rtol=1e-8, atol=1e-11)


@every_call
def test_containers_and_labels(call):
    expected = call(Y, P)
    assert_same(call(pd.Series(Y == 1, index=Y), pl.Series(P)), expected)
    assert_same(call(list(2 * Y - 1), P[:, None].astype(">f8")), expected)
    assert_same(call(np.where(Y, "ill", "well"), P, pos_label="ill"), expected)
    assert_same(call(Y, np.log(P / (1 - P)), from_logits=True), expected)


@every_call
def test_counts_equal_repeated_rows(call):
    counted = call(Y, P, sample_weight=COUNTS, weight_kind="frequency")
    assert_same(counted, call(Y.repeat(COUNTS), P.repeat(COUNTS)))


@every_call
def test_sampling_weights_have_no_scale_and_zero_drops_a_row(call):
    kept, sampling = COUNTS > 0, partial(call, weight_kind="sampling")
    scaled = sampling(Y, np.where(kept, P, np.nan), sample_weight=COUNTS / 4096)
    assert_same(scaled, sampling(Y[kept], P[kept], sample_weight=COUNTS[kept] * 64))


@every_call
def test_missing_rows(call):
    holed, kept, groups = np.where(COUNTS > 0, P, np.nan), COUNTS > 0, np.arange(200) // 3
    with pytest.raises(ValueError, match="nan_policy"):
        call(Y, holed)
    assert_same(call(Y, holed, nan_policy="omit"), call(Y[kept], P[kept]))
    grouped = call(Y, holed, nan_policy="omit", groups=groups)
    assert_same(grouped, call(Y[kept], P[kept], groups=groups[kept]))


@every_call
def test_each_model_of_a_batch_is_as_if_alone(call):
    batch, alone = call(Y, {"a": P, "b": P**2}), call(Y, P**2)
    assert call(Y, np.stack([P, P**2], 1), axis=0) == batch
    for name, value in dataclasses.asdict(alone).items():
        if name not in ("level", "method"):
            np.testing.assert_allclose(getattr(batch, name)[1], value)


@every_call
@pytest.mark.parametrize(
    ("y", "p", "options", "words"),
    [
        (Y, P, {"sample_weight": COUNTS}, "weight_kind"),
        (Y, P, {"sample_weight": -COUNTS, "weight_kind": "sampling"}, "negative"),
        (Y, P, {"sample_weight": P / P.sum(), "weight_kind": "frequency"}, "sampling"),
        (Y, P, {"groups": np.arange(200) % 9}, "under 10 groups"),
        (Y, P, {"groups": np.arange(199)}, "199 rows"),
        (Y, P, {"n_resamples": 10**9}, "1,000,000"),
        (Y[1:], P, {}, "199 rows"),
        ([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], {}, "under 5 rows"),
    ],
)
def test_what_cannot_be_meant(call, y, p, options, words):
    with pytest.raises(ValueError, match=words):
        call(y, p, **options)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: confidence_interval(lambda y, p: 0.0, Y, P), "biased upward"),
        (lambda: confidence_interval("ece", Y, P), "such as fastcal.ece"),
        (lambda: confidence_interval(fastcal.binned_metrics, Y, P), "one number"),
        (lambda: confidence_interval(np.add, Y, P, method="basic"), "one number"),
        (lambda: confidence_interval(fastcal.ece, Y, P, method="influence"), "bias_bounds"),
        (lambda: confidence_interval(fastcal.ece, Y, P, level=95), "level"),
        (lambda: confidence_interval(fastcal.ece, Y, P, n_resamples=10), "n_resamples"),
        (lambda: confidence_interval(fastcal.ece, Y, P, bins=5), "bins"),
        (lambda: confidence_interval(fastcal.ece, Y, P, n_bins=10**6), "32,768"),
        (lambda: confidence_interval(fastcal.ece, Y, 9 * P - 4), "logits"),
        (lambda: confidence_interval(fastcal.log_loss, Y, P.round(), eps=0), "infinite"),
        (lambda: confidence_interval(fastcal.roc_auc, 0 * Y, P), "one class"),
        (lambda: confidence_interval(fastcal.brier_score, Y, 9 * P - 4), "logits"),
        (lambda: compare(fastcal.ece, Y, {"a": P, "b": P}, P), "one model on each side"),
        (lambda: noise_floor(fastcal.ece, P, groups=np.arange(200)), "y_true"),
        (lambda: noise_floor(fastcal.ece, P, norm="l3"), "norm"),
        (lambda: noise_floor(fastcal.ece, P, bins=5), "bins"),
        (lambda: noise_floor(fastcal.roc_auc, [0.001] * 20), "too few"),
        (lambda: calibration_test(Y, P, method="kuiper", n_bins=5), "n_bins"),
        (lambda: calibration_test(Y, [0.5] * 200, method="spiegelhalter"), "undefined"),
        (lambda: consistency_band(P, bandwidth=0.1), "smooth"),
    ],
)
def test_refusals_give_the_reason(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


@pytest.mark.parametrize("name", NAMES)
def test_compare_uses_shared_rows_and_counts_the_others(name):
    a, b, metric = P.copy(), P**2, getattr(fastcal, name)
    a[:5], b[3:12] = np.nan, np.nan
    found = compare(metric, Y, a, b, nan_policy="omit")
    assert found.n_dropped == 12
    assert_same(dataclasses.replace(found, n_dropped=0), compare(metric, Y[12:], a[12:], b[12:]))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", [None, "percentile"])
def test_counts_too_large_to_write_out_agree_with_the_rows(name, method, monkeypatch):
    monkeypatch.setattr(_rows, "MAX_REPEATED", 0)
    y, p = forecasts(3000, decimals=1)
    p = p.clip(0.05, 0.95)
    rows, counts = np.unique(np.column_stack([y, p]), axis=0, return_counts=True)
    interval = partial(confidence_interval, getattr(fastcal, name), method=method)
    counted, plain = (
        interval(*rows.T, sample_weight=counts, weight_kind="frequency"),
        interval(y, p),
    )
    room = 0.12 * (plain.high - plain.low)
    assert (counted.low, counted.high) == pytest.approx((plain.low, plain.high), abs=room)


@pytest.mark.parametrize("name", NAMES)
@given(sample=samples(both_classes=True))
def test_an_interval_is_finite_and_holds_its_estimate(name, sample):
    y, p, w = (x if x is None else np.tile(x, 5) for x in sample)
    metric = getattr(fastcal, name)
    found = confidence_interval(
        metric, y, p, sample_weight=w, weight_kind="sampling", n_resamples=64
    )
    assert 0 <= found.low <= found.estimate <= found.high < 35
    assert found.estimate == metric(y, p, sample_weight=w)


@pytest.mark.parametrize("name", ["ece", "ace", "mce", "smooth_ece", "brier_score"])
@pytest.mark.parametrize("p", [0.0, 0.001])
def test_no_events_leave_room_for_the_rule_of_three(name, p):
    found = confidence_interval(getattr(fastcal, name), [0] * 100, [p] * 100)
    assert 0.025 < found.high < 0.08


def test_the_seed_decides_the_draws():
    first, again, other = (confidence_interval(fastcal.ece, Y, P, seed=x) for x in (1, 1, 2))
    assert first == again != other


def test_the_bits_do_not_depend_on_the_thread_count():
    code = """
        import numba, fastcal
        from tests.support import forecasts
        y, p = forecasts(5000)
        for threads in (1, 3):
            numba.set_num_threads(threads)
            print(
                fastcal.confidence_interval(fastcal.ece, y, p).high,
                fastcal.confidence_interval(fastcal.ece, y, p, method="basic").high,
                fastcal.noise_floor(fastcal.ece, p).mean,
            )
    """
    serial, parallel = run_python(code, NUMBA_NUM_THREADS=3).splitlines()
    assert serial == parallel


def test_a_long_run_shows_progress_and_stops_on_ctrl_c(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def launch(*job):
        launches.append(real_launch(*job))
        if len(launches) == 2:
            signal.raise_signal(signal.SIGINT)

    launches, real_launch, terminal = [], _bootstrap.launch, Terminal()
    monkeypatch.setattr(_bootstrap, "launch", launch)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            confidence_interval(fastcal.ece, *forecasts(5000), method="basic", n_resamples=10**6)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(launches) == 2
    assert "Resampling" in terminal.getvalue()
