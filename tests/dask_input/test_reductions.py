"""Metrics and fits give the in-memory answer, however Dask holds the rows."""

import numpy as np
import pandas as pd
import pytest

import fastcal
from tests.support import BINNED, call, forecasts

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

LAZY = [*BINNED, "smooth_ece", "brier_score", "log_loss", "fit_platt", "fit_isotonic"]
N = 3000
Y, P = forecasts(N)
W = np.random.default_rng(1).integers(0, 4, N) / 2
UNEQUAL = (0, 1, 1200, 0, 0, 799, 1000, 0)


def same(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-12, atol=1e-14)


def unknown(values, chunks):
    """Chunks whose sizes Dask does not know, as after a filter."""
    array = da.from_array(values, (chunks,))
    return array[array >= 0]


def series(values, npartitions):
    return dd.from_pandas(pd.Series(values), npartitions)


def columns(**values):
    frame = dd.from_pandas(pd.DataFrame(values), 4)
    return [frame[name] for name in values]


HOLDINGS = {
    "even": lambda: (da.from_array(Y, 100), da.from_array(P, 100)),
    "unequal and empty": lambda: (da.from_array(Y, (UNEQUAL,)), da.from_array(P, (UNEQUAL,))),
    "chunked differently": lambda: (da.from_array(Y, 701), da.from_array(P, (UNEQUAL,))),
    "unknown": lambda: (unknown(Y, UNEQUAL), unknown(P, UNEQUAL)),
    "unknown and different": lambda: (unknown(Y, (1000, 2000)), unknown(P, (2000, 1000))),
    "one table": lambda: columns(y=Y, p=P),
    "two tables": lambda: (series(Y, 3), series(P, 5)),
    "series and array": lambda: (series(Y, 3), da.from_array(P, 1000)),
    "outcomes in memory": lambda: (Y.tolist(), series(P, 3)),
    "predictions in memory": lambda: (da.from_array(Y, 900), pd.Series(P)),
    "columns": lambda: (da.from_array(Y[:, None], 900), da.from_array(P[:, None], 700)),
}


@pytest.mark.parametrize("name", LAZY)
@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
def test_every_function(name, weights):
    y, p = HOLDINGS["chunked differently"]()
    w = None if weights is None else da.from_array(weights, 999)
    same(call(name, y, p, sample_weight=w), call(name, Y, P, sample_weight=weights))


@pytest.mark.parametrize("holding", HOLDINGS)
@pytest.mark.parametrize("name", ["binned_metrics", "fit_isotonic"])
def test_every_way_of_holding_rows(name, holding):
    same(call(name, *HOLDINGS[holding]()), call(name, Y, P))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ece", {"from_logits": True, "closed": "right"}),
        ("log_loss", {"from_logits": True}),
        ("ace", {"from_logits": True}),
        ("ece", {"norm": "l2", "debias": True, "sample_weight": W, "weight_kind": "sampling"}),
        ("reliability_curve", {"strategy": "quantile", "closed": "right"}),
        ("fit_isotonic", {"strict": True}),
        ("fit_platt", {"transform": "identity", "smooth": False}),
    ],
)
def test_options(name, options):
    p = 8 * P - 4 if "from_logits" in options else P
    same(call(name, Y, da.from_array(p, 700), **options), call(name, Y, p, **options))


def test_platt_chooses_the_same_clamp():
    y, p = forecasts(100_000, decimals=2)
    chunks = da.from_array(y, 30_000), da.from_array(p, 30_000)
    ours, expected = fastcal.fit_platt(*chunks), fastcal.fit_platt(y, p)
    assert ours.eps == expected.eps > 1e-15
    assert (ours.slope, ours.intercept) == pytest.approx((expected.slope, expected.intercept), 1e-8)


@pytest.mark.parametrize("name", ["ece", "ace", "fit_platt"])
def test_several_models(name):
    models = {"a": P, "b": P**2}
    stacked = np.stack([P, P**2])
    expected = call(name, Y, stacked, axis=-1)
    y, a, b = columns(y=Y, **models)
    lazy = da.from_array(stacked, (1, 700))
    same(call(name, Y, lazy, axis=1), expected)
    same(call(name, da.from_array(np.stack([Y, Y]), 800), list(lazy), axis=-1), expected)
    same(call(name, y, {"a": a, "b": P**2}), expected)
    by_column = call(name, Y, pd.DataFrame(models))
    same(call(name, Y, lazy.T, axis=0), by_column)
    same(call(name, y, dd.concat([a, b], axis=1)), by_column)
    same(call(name, y, pd.DataFrame(models)), by_column)


def test_nullable_and_text_columns_with_missing_values():
    labels = pd.Series(np.where(Y, "fraud", "ok")).mask(np.arange(N) % 97 == 0)
    p = pd.Series(P, dtype="Float64").mask(np.arange(N) < 800)  # the whole first partition
    options = {"pos_label": "fraud", "nan_policy": "omit"}
    for name in ("binned_metrics", "fit_isotonic"):
        same(call(name, *columns(y=labels, p=p), **options), call(name, labels, p, **options))


def test_bins_follow_the_chunks_own_float_type():
    mislabelled = da.from_array([0.7, 0.75], 1).map_blocks(np.float32, dtype=float)
    assert fastcal.ece([1, 0], mislabelled) == pytest.approx(0.225)


def test_columns_of_one_table_share_its_work():
    calls = []

    def scramble(partition):
        calls.append(len(partition))
        return partition.sample(frac=1, random_state=len(calls))

    table = pd.DataFrame({"y": Y, "p": P, "key": np.arange(N) % 7})
    frame = dd.from_pandas(table, 4).map_partitions(scramble, meta=table).shuffle("key")
    same(fastcal.brier_score(frame.y, frame.p), fastcal.brier_score(Y, P))
    assert len(calls) == 4


def test_parquet_files_that_dask_partitions_differently(tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"y": Y, "p": P, "q": P, "r": P}), 8)
    frame.to_parquet(tmp_path / "wide")
    frame[["y"]].to_parquet(tmp_path / "narrow")
    y, p = dd.read_parquet(tmp_path / "narrow").y, dd.read_parquet(tmp_path / "wide").p
    same(fastcal.ece(y, p), fastcal.ece(Y, P))


def test_the_same_bits_on_any_scheduler():
    results = []
    for scheduler in ("sync", "threads"):
        with dask.config.set(scheduler=scheduler):
            results.append(fastcal.binned_metrics(*HOLDINGS["even"]()))
    assert results[0] == results[1]


@pytest.mark.parametrize("hold", [lambda v: da.from_array(v, 700), lambda v: series(v, 4)])
def test_a_fault_is_placed_in_the_whole_input(hold):
    p = P.copy()
    p[[2500, 2900]] = 3.0
    with pytest.raises(ValueError, match=r"is 3\.0 at position 2500\..*logits"):
        fastcal.ece(hold(Y), hold(p))
    with pytest.raises(ValueError, match='transform="identity"'):
        fastcal.fit_platt(hold(Y), hold(p))
    p[1501] = np.nan
    with pytest.raises(ValueError, match=r"missing .* at position 1501"):
        fastcal.fit_isotonic(hold(Y), hold(p))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, -1, 1], {}, "mixes -1 and 0"),
        (["a", "b", "c", "a"], {"pos_label": "a"}, "more than two labels"),
        (["b", "b", "c", "c"], {"pos_label": "a"}, "is neither"),
        ([0, 1, 0], {}, "y_true has 3 rows but y_prob has 4"),
        ([0, 1, 0, 1], {"sample_weight": np.zeros(4)}, "all weights are zero"),
    ],
)
def test_faults_that_no_single_chunk_shows(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastcal.ece(series(y, 2), series([0.5] * 4, 2), **options)


def test_bad_shapes():
    for empty in (da.zeros(0), series(P, 3)[lambda s: s > 2]):
        with pytest.raises(ValueError, match="y_prob is empty"):
            fastcal.ece(empty, empty)
    with pytest.raises(ValueError, match=r"shape \(3000, 2\).*P\[:, 1\]"):
        fastcal.ece(Y, da.zeros((N, 2)))
    with pytest.raises(TypeError, match="pass a Dask array or series"):
        fastcal.ece(Y, dask.delayed(P))
