"""Brings back from Dask's chunks only the rows whose exact order matters.

Rows are counted into buckets, and the counts mark those that could hold a block boundary or a
quantile. While the marked buckets hold too many rows, they are split and counted again. A last pass
keeps their distinct scores, and each run of other buckets becomes one score.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.sample import frozen
from fastcal.kernels import _sieve
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import RANKS

MAX_BUCKETS = 1 << 22
MAX_KEPT = 1 << 22
"""The most distinct scores that any task or the client is sent."""

_EXAMPLES = 1 << 15
_EXAMPLES_PER_STRETCH = 64
_MAX_COUNTS = 6  # passes of counting


def _columns(sample: Sample) -> tuple[Array, Array, Array | None]:
    sample = sample.converted()
    return sample.y[0], sample.p[0], sample.w[0] if sample.weighted else None


def _narrow(counts: Array) -> Array:
    """Whole numbers in the smallest type that holds them: usually a byte, not eight."""
    return counts.astype(np.min_scalar_type(int(counts.max())))


def _tally(edges: Array, sample: Sample) -> tuple[Array, Array]:
    cells = _sieve.tally(*_columns(sample), edges)
    weights = cells[:, :2]
    return weights.copy() if sample.weighted else _narrow(weights), _narrow(cells[:, 2])


def _add(arrays: tuple[Array, ...]) -> Array:
    total = np.zeros(arrays[0].shape)
    for array in arrays:
        total += array
    return total if arrays[0].dtype.kind == "f" else _narrow(total)


def _add_tallies(tallies: list[tuple[Array, Array]]) -> tuple[Array, ...]:
    return tuple(map(_add, zip(*tallies, strict=True)))


def _distinct(limit: int, rows: Array) -> Array:
    scores, index = np.unique(rows[:, 0], return_inverse=True)
    if len(scores) > limit:
        raise ValueError(
            f"an exact result depends on the order of more than {limit:,} distinct scores, which "
            "is too many to gather from Dask; round the scores, use fewer bins, or call .compute()"
        )
    return np.column_stack([scores, *(np.bincount(index, rows[:, k]) for k in (1, 2))])


def _sift(edges: Array, marked: Array, scale: float, limit: int, sample: Sample) -> Any:
    rows, moments = _sieve.sift(*_columns(sample), edges, marked, scale)
    return _distinct(limit, rows), moments[~marked]


def _join_sifted(limit: int, parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    rows, moments = zip(*parts, strict=True)
    return _distinct(limit, np.concatenate(rows)), _add(moments)


def _first_edges(sample: Sample, low: float, high: float, n_buckets: int) -> Array:
    """Edges that share out the rows about evenly, going by a subsample."""
    examples = np.sort(sample.thinned(sample.n // _EXAMPLES | 1).p[0].astype(np.float64))
    examples = examples[(examples >= low) & (examples <= high)]
    coarse = np.unique(np.append(examples[::_EXAMPLES_PER_STRETCH], low) + 0.0)
    return _sieve.split(coarse, high, np.full(len(coarse), n_buckets // len(coarse) + 1))[0]


def _run_starts(marked: Array) -> Array:
    """The buckets that are left once each run of unmarked ones is joined."""
    return np.flatnonzero(marked | np.append(True, marked[:-1]))


def sift(
    sample: Sample, low: float, high: float, mark: Callable[[Array], Array], n_buckets: int
) -> Sample:
    """One model's lazy sample, checked already, as a short one in memory with the same result."""
    n_buckets = min(n_buckets, MAX_BUCKETS, sample.n)
    wanted = min(8 * n_buckets, MAX_KEPT)
    edges = _first_edges(sample, low, high, n_buckets)
    in_doubt = np.ones(len(edges), bool)
    for passes in range(1, _MAX_COUNTS + 1):
        weights, sizes = sample.fold(partial(_tally, edges), _add_tallies)
        weights = weights.astype(np.float64)
        marked = mark(weights) & in_doubt
        starts = _run_starts(marked)
        weights, edges, marked = np.add.reduceat(weights, starts), edges[starts], marked[starts]
        sizes = np.where(marked, sizes[starts].astype(np.float64), 0.0)
        if sizes.sum() <= wanted or passes == _MAX_COUNTS:
            break
        finer, parents = _sieve.split(
            edges, high, (sizes * n_buckets // sizes.sum()).astype(int) + 1
        )
        if len(finer) < len(edges) + np.count_nonzero(sizes) // 2:  # too little left to split
            break
        edges, in_doubt = finer, marked[parents]

    scale = math.ldexp(1.0, -max(math.frexp(max(-low, high))[1], 0))  # so that no moment overflows
    job = partial(_sift, edges, marked, scale, MAX_KEPT)
    kept, moments = sample.fold(job, partial(_join_sifted, MAX_KEPT))
    first, last = edges[~marked], np.append(np.nextafter(edges[1:], -np.inf), high)[~marked]
    weights = weights[~marked]
    means = (first * scale + moments / np.maximum(weights.sum(axis=1), 1e-300)) / scale
    return _as_sample(np.vstack([kept, np.column_stack([means.clip(first, last), weights])]))


def _as_sample(rows: Array) -> Sample:
    """From rows of (score, non-events, events)."""
    index, y = np.nonzero(rows[:, 1:])
    arrays = {"y": y.astype(np.uint8), "p": rows[index, 0], "w": rows[index, 1 + y]}
    columns = {name: frozen(array[None]) for name, array in arrays.items()}
    return Sample().replace(n=len(y), domain=RANKS, **columns)
