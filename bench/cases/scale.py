"""`by_group`, `Accumulator` and Dask input."""

from functools import lru_cache, partial

import numpy as np

import fastcal
from bench.inputs import binary, held_as
from bench.peers import binned
from bench.table import SMALL, Case, Peer, Skip, call, prepared, vary

KEYS = {
    "dense": lambda codes: codes,
    "sorted": np.sort,
    "sparse": lambda codes: codes * 1_000_000_007,
    "text": lambda codes: np.char.add("site ", np.arange(codes.max() + 1).astype(str))[codes],
}
GROUP_SIZES = ({"n": SMALL, "groups": 5}, {"n": 100_000, "groups": 100}, {"n": 1_000_000})
GROUP_BASE = {"n": 10_000_000, "groups": 10_000}


@lru_cache(maxsize=2)
def group_keys(n, groups, keys):
    return KEYS[keys](np.random.default_rng(3).integers(0, groups, n))


def grouped(n, groups, keys="dense", form="numpy", **options):
    """`f(y, p, groups)`"""
    (y, p), keywords = binary(n, form=form, **options)
    return call(y, p, held_as(group_keys(n, groups, keys), form), **keywords)


def numpy_codes(groups):
    groups = np.asarray(groups)
    if groups.dtype.kind == "i" and groups.max() < len(groups):
        return groups
    return np.unique(groups, return_inverse=True)[1]


def numpy_group_ece(y, p, groups):
    y, p, codes = np.asarray(y), np.asarray(p), numpy_codes(groups)
    count, cell = np.bincount(codes), np.minimum((p * 10).astype(np.intp), 9)
    cell += 10 * codes
    gaps = np.abs(np.bincount(cell, p - y, 10 * len(count))).reshape(-1, 10).sum(axis=1)
    return gaps[count > 0] / count[count > 0]


def numpy_group_brier(y, p, groups):
    codes, residual = numpy_codes(groups), np.asarray(p) - np.asarray(y)
    count = np.bincount(codes)
    return np.bincount(codes, np.square(residual, out=residual))[count > 0] / count[count > 0]


def numpy_auc(y, p):
    """Without regard to ties, of which the inputs have none."""
    ranks = np.flatnonzero(y[p.argsort()])
    return (ranks.mean() - (len(ranks) - 1) / 2) / (len(y) - len(ranks))


def applied(metric):
    @prepared
    def pandas_apply(y, p, groups):
        import pandas as pd

        if type(p).__module__.startswith("polars"):
            raise Skip("the input is in Polars")
        table = pd.DataFrame({"y": y, "p": p, "key": groups})
        return lambda: table.groupby("key").apply(lambda t: metric(t.y.values, t.p.values))

    return pandas_apply


def polars_ece(pl, table):
    cell = (pl.col("p") * 10).cast(pl.Int32).clip(upper_bound=9)
    sums = (pl.col("p") - pl.col("y")).sum().alias("gap"), pl.len()
    if table.collect_schema()["key"].is_integer():  # one key is quicker than two
        cells = table.group_by(pl.col("key") * 10 + cell).agg(*sums)
        cells = cells.with_columns(pl.col("key") // 10)
    else:
        cells = table.group_by("key", cell).agg(*sums)
    return cells.group_by("key").agg(value=pl.col("gap").abs().sum() / pl.col("len").sum())


def polars_brier(pl, table):
    return table.group_by("key").agg(value=((pl.col("p") - pl.col("y")) ** 2).mean())


def polars_auc(pl, table):
    events = pl.col("y").sum()
    ranks = pl.col("y").sort_by("p").cast(pl.Boolean).arg_true().mean()
    return table.group_by("key").agg(value=(ranks - (events - 1) / 2) / (pl.len() - events))


def polars_peers(query):
    def on(engine):
        @prepared
        def run(y, p, groups):
            import polars as pl

            if type(p).__module__.startswith("pandas"):
                raise Skip("the input is in pandas")
            plan = query(pl, pl.LazyFrame({"y": y, "p": p, "key": groups})).sort("key")
            return lambda: plan.collect(engine=engine)["value"]

        return run

    return {f"polars {engine}": on(engine) for engine in ("in-memory", "streaming")}


def group_case(name, metric, peers, **fields):
    ours, fields = partial(fastcal.by_group, metric), {"sizes": GROUP_SIZES} | fields
    return Case(name, grouped, peers, ours, GROUP_BASE, result=lambda r: r.value, **fields)


def batches(y, p, batch):
    return ((y[at : at + batch], p[at : at + batch]) for at in range(0, len(p), batch))


def accumulate(y, p, batch):
    accumulator = fastcal.Accumulator()
    for rows in batches(y, p, batch):
        accumulator.update(*rows)
    result = accumulator.result()
    return result.ece, result.brier, result.log_loss, result.smooth_ece


def numpy_accumulate(y, p, batch, cells=1000):
    """One grid serves both the bins and the smooth ECE."""
    from scipy.fft import dct, idct
    from scipy.optimize import brentq

    grid, squared, logs = np.zeros(cells), 0.0, 0.0
    for outcomes, probabilities in batches(y, p, batch):
        residual = probabilities - outcomes
        index = np.minimum((probabilities * cells).astype(np.intp), cells - 1)
        grid += np.bincount(index, residual, cells)
        squared += float(residual @ residual)
        logs -= float(np.log(np.maximum(1 - np.abs(residual), 1e-15)).sum())
    spectrum, decay = dct(grid / len(p)), -((np.pi * np.arange(cells)) ** 2) / 2
    smooth = brentq(lambda s: np.abs(idct(spectrum * np.exp(decay * s**2))).sum() - s, 0, 1)
    ece = np.abs(grid.reshape(10, -1).sum(axis=1)).sum() / len(p)
    return ece, squared / len(p), logs / len(p), smooth


def in_chunks(y, p, chunk):
    import dask.array as da

    return da.from_array(y, chunk), da.from_array(p, chunk)


@prepared
def dask_ece(y, p, chunk):
    return partial(fastcal.ece, *in_chunks(y, p, chunk))


@prepared
def dask_numpy_ece(y, p, chunk):
    import dask.array as da

    def gaps(y, p):
        return np.bincount(np.minimum((p * 10).astype(np.intp), 9), p - y, 10)[None]

    parts = da.map_blocks(gaps, *in_chunks(y, p, chunk), new_axis=1, chunks=(1, 10), dtype=float)
    return lambda: np.abs(parts.compute().sum(axis=0)).sum() / len(p)


CASES = [
    group_case(
        "by_group",
        fastcal.ece,
        {
            "numpy": numpy_group_ece,
            "pandas": Peer(applied(binned.ece), slow=True),
            **polars_peers(polars_ece),
        },
        target=("pandas", 10),
        variants=[
            *vary(groups=[10, 100_000], keys=["sorted", "sparse", "text"], form=["polars"]),
            {"n": 1_000_000, "keys": "text", "form": "polars"},
        ],
    ),
    group_case(
        "by_group_brier",
        fastcal.brier_score,
        {"numpy": numpy_group_brier, **polars_peers(polars_brier)},
    ),
    group_case(
        "by_group_auc",
        fastcal.roc_auc,
        {"pandas": applied(numpy_auc), **polars_peers(polars_auc)},
    ),
    Case(
        "Accumulator",
        binary,
        peers={"numpy": Peer(numpy_accumulate, atol=1e-4)},  # its smooth ECE rounds to a grid
        ours=accumulate,
        base={"n": 10_000_000, "batch": 100_000},
        variants=vary(batch=[256, 8192], dtype=["float32"]),
        bytes_per_row=0,
    ),
    Case(
        "dask_ece",
        binary,
        peers={"numpy in dask": dask_numpy_ece},
        ours=dask_ece,
        base={"n": 10_000_000, "chunk": 2_500_000},
        sizes=[{"n": 5_000_000}],  # Dask's own millisecond is all that a short input would show
    ),
]
