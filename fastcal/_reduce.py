"""Runs a mergeable kernel over a sample, in place, a converted block at a time, or in Dask."""

from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.containers import BLOCK
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, PARALLEL_COST, count_chunks, launch
from fastcal.kernels._scan import Reducer

MAX_SUMS = 1 << 28
"""The most sums that one call may ask for, over all its models: 2 GiB."""

_PARTIAL_SUMS = 1 << 17  # how many may wait to be merged


def merge(reducer: Reducer, parts: Array) -> Array:
    """Combine sums of shape (rows, parts, width), strictly in order."""
    if not reducer.n_peaks:
        return np.add.reduce(parts, axis=1)
    sums, peaks = parts[:, :, : -reducer.n_peaks], parts[:, :, -reducer.n_peaks :]
    return np.concatenate([np.add.reduce(sums, axis=1), peaks.max(axis=1)], axis=1)


def scan(
    reducer: Reducer, sample: Sample, width: int, settings: Any = None, cost: int = 1
) -> Array:
    """A row of ``width`` unchecked sums for each model. ``cost`` is the work for one value."""
    n_rows = sample.n_rows
    if n_rows * width > MAX_SUMS:
        raise ValueError(f"{n_rows:,} models with {width:,} sums each is too many for one call")
    if sample.lazy:
        return _scan_chunks(reducer, sample, width, settings)
    if (n := sample.n) <= CHUNK and sample.ready:
        sums = np.empty((n_rows, width))
        job = sample.y, sample.p, sample.w, sample.domain, CHUNK, sums, settings
        if n_rows * n * cost < PARALLEL_COST:
            reducer.work(0, n_rows, *job)
        else:
            launch(reducer.work, n_rows, n_rows * n * cost, *job)
        return sums

    # Chunks depend on the width alone and merge in order, so blocks of any size give the same bits.
    chunk = max(sample.chunk, min(1 << (16 * width).bit_length(), 1 << 20))
    per_block = _PARTIAL_SUMS // width if sample.ready else BLOCK // chunk
    step = chunk * max(per_block // n_rows, 2 if sample.ready else 1)
    total = None
    for start in range(0, n, step):
        y, p, w = sample.block(start, start + step)
        size = p.shape[1]
        parts = np.empty((n_rows, count_chunks(size, chunk), width))
        job = y, p, w, sample.domain, chunk, parts.reshape(-1, width), settings
        launch(reducer.work, parts.size // width, n_rows * size * cost, *job)
        if total is not None:
            parts[:, 0] = merge(reducer, np.stack([total, parts[:, 0]], axis=1))
        total = merge(reducer, parts)
    assert total is not None
    return total


def _scan_chunks(reducer: Reducer, sample: Sample, width: int, settings: Any) -> Array:
    from fastcal._inputs.lazy.jobs import Job

    # A chunk's own float type decides the bins' edges: what Dask was told of it may be wrong.
    if type(settings) is tuple:
        settings = tuple(... if item is sample.dropped_bits else item for item in settings)
    return sample.fold(Job(_scan_chunk, reducer, width, settings), Job(_merge_chunks, reducer))


def _scan_chunk(reducer: Reducer, width: int, settings: Any, chunk: Sample) -> Array:
    if type(settings) is tuple:
        settings = tuple(chunk.dropped_bits if item is ... else item for item in settings)
    return scan(reducer, chunk, width, settings)


def _merge_chunks(reducer: Reducer, parts: list[Array]) -> Array:
    return merge(reducer, np.stack(parts, axis=1))


def reduce(
    reducer: Reducer, sample: Sample, width: int, settings: Any = None, cost: int = 1
) -> Array:
    """As `scan`, raising if the input turns out to be bad."""
    sums = scan(reducer, sample, width, settings, cost)
    sample.check(sums)
    return sums
