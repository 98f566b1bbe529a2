"""Runs a mergeable kernel over a sample, in place, a converted block at a time, or in Dask."""

from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.containers import BLOCK
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._scan import CLEAN, SUSPECT, Reducer

MAX_SUMS = 1 << 28
"""The most sums that one call may ask for, over all its models: 2 GiB."""

_PARTIAL_SUMS = 1 << 18  # how many may wait to be merged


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
    return reduce(reducer, sample, width, settings, cost, check=False)


def reduce(
    reducer: Reducer, sample: Sample, width: int, settings: Any = None, cost: int = 1,
    check: bool = True,
) -> Array:  # fmt: skip
    """As `scan`, raising if the input turns out to be bad."""
    if sample.n_rows == 1 and sample.ready and sample.n <= CHUNK:
        sums = np.empty((1, width))
        status = reducer.work(
            0, 1, sample.y, sample.p, sample.w, sample.domain, CHUNK, sums, settings
        )
    elif (n_rows := sample.n_rows) * width > MAX_SUMS:
        raise ValueError(f"{n_rows:,} models with {width:,} sums each is too many for one call")
    elif sample.lazy:
        sums, status = _scan_chunks(reducer, sample, width, settings), SUSPECT
    else:
        sums, status = _scan_blocks(reducer, sample, width, settings, cost)
    if status != CLEAN and check:
        sample.check(sums)
    return sums


def _wide_chunk(n: int, width: int) -> int:
    """Enough rows to repay clearing and merging their sums; more, if there are plenty."""
    return min(1 << min(max(n // 16, 4 * width), 16 * width).bit_length(), 1 << 20)


def _scan_blocks(
    reducer: Reducer, sample: Sample, width: int, settings: Any, cost: int
) -> tuple[Array, int]:
    """The merged sums, and a status that is CLEAN only if they need no check."""
    n_rows, n, total = sample.n_rows, sample.n, None
    # Chunks depend on the sizes alone and merge in order, so any blocks give the same bits.
    chunk = sample.chunk if 4 * width < sample.chunk else _wide_chunk(n, width)
    room = (_PARTIAL_SUMS // width if sample.ready else BLOCK // chunk) // n_rows
    step = chunk << max(room.bit_length() - 1, int(sample.ready))  # a power of two shares evenly
    whole = sample.ready and n <= step
    for start in range(0, n, step):
        y, p, w = (sample.y, sample.p, sample.w) if whole else sample.block(start, start + step)
        parts = np.empty((n_rows, count_chunks(p.shape[1], chunk), width))
        job = y, p, w, sample.domain, chunk, parts.reshape(-1, width), settings
        status = launch(
            reducer.work, parts.size // width, n_rows * p.shape[1] * cost + parts.size, *job
        )
        if total is not None:
            parts[:, 0] = merge(reducer, np.stack([total, parts[:, 0]], axis=1))
        total = parts[:, 0] if parts.shape[1] == 1 else merge(reducer, parts)
        del y, p, w, job  # or two converted blocks would be held at once
    assert total is not None
    # Pieces whose weights are within the limit can add up to more.
    return total, status if whole and (sample.w is None or n <= chunk) else SUSPECT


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
