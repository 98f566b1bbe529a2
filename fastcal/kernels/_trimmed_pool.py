"""The mean of the middle predictions of the models present.

A sorting network orders a whole tile of cases at once, with vector minima and maxima alone. Where
there are too few cases to fill a vector, or very many models, each case is partitioned instead.
"""

from typing import Any

import numpy as np

from fastcal.kernels._access import load, store_some
from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._lanes import LANES, any_lane
from fastcal.kernels._memory import floats
from fastcal.kernels._models import TOGETHER, count_models, doubtful, examine, load_model
from fastcal.kernels._scan import CLEAN
from fastcal.kernels._vector import TILE, clip, exchange, larger, smaller
from fastcal.kernels._views import borrowed

MAX_NETWORK_MODELS = 4096
MIN_NETWORK_CASES = 4


@helper
def _count_cut(n_present: int, proportion: float) -> int:
    """How many to drop from each end. A proportion of a half leaves the median."""
    return smaller(np.int64(proportion * n_present), larger(n_present - 1, 0) >> 1)


@helper
def _sort_rows(values: Array, n: int, width: int) -> None:
    """Batcher's merge exchange (Knuth's algorithm 5.2.2M) on ``n`` rows of ``width`` values."""
    top = 1
    while 2 * top < n:
        top *= 2
    run = top
    while run > 0:
        limit, offset, gap = top, 0, run
        while True:
            # Neighbouring rows have neighbouring partners, so a run of them is one long loop.
            for row in range(offset, n - gap, 2 * run):
                length = smaller(run, n - gap - row) * width
                exchange(values, row * width, (row + gap) * width, length)
            if limit == run:
                break
            gap, limit, offset = limit - run, limit >> 1, run
        run >>= 1


@helper
def _partition(values: Array, rank: int) -> None:
    """Hoare's selection: nothing before ``values[rank]`` is larger, nothing after smaller."""
    low, high = 0, values.size - 1
    while low < high:
        a, b, c = values[low], values[rank], values[high]
        pivot, i, j = larger(smaller(a, b), smaller(larger(a, b), c)), low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high


@helper
def _average_each(values: Array, n: int, proportion: float, is_sorted: bool, out: Array) -> None:
    """Average case by case; infinity stands for a missing prediction."""
    for case in range(out.size):
        column = values[case : n * out.size : out.size]
        n_present = 0
        for value in column:
            n_present += value < np.inf
        cut, total = _count_cut(n_present, proportion), 0.0
        if not is_sorted and n_present:
            _partition(column, n_present - cut - 1)
            _partition(column[: n_present - cut], cut)
        for value in column[cut : n_present - cut]:
            total += value
        out[case] = total / (n_present - 2 * cut)


@helper
def _average_all(values: Array, n: int, proportion: float, out: Array) -> None:
    cut = _count_cut(n, proportion)
    size, count = out.size, n - 2.0 * cut
    for at in range(0, size, LANES):
        total = load(values, cut * size + at)
        for row in range(cut + 1, n - cut):
            total += load(values, row * size + at)
        store_some(out, at, size - at, total / count if count > 1.0 else total)


@helper
def _copy_in(P: Array, offsets: Any, start: int, size: int, values: Array) -> int:
    """Copy a row for each model, with infinity for NaN; negative unless all are probabilities."""
    n, doubt = count_models(P, offsets), 0
    for head in range(0, n, TOGETHER):
        for at in range(0, size, LANES):
            for model in range(head, smaller(head + TOGETHER, n)):
                value = load_model(P, offsets, model, start + at, size - at)
                doubt |= doubtful(value, 1.0)
                store_some(values, model * size + at, size - at, smaller(value, np.inf))
    return any_lane(doubt)


@kernel
def trimmed_pool(
    first: int, last: int, P: Array, offsets: Any, out: Array, proportion: float
) -> int:
    """Pool tiles ``first`` to ``last - 1`` into ``out``, and give their status."""
    n, worst = count_models(P, offsets), signed(CLEAN)
    width = clip(2048 // n & -16, 32, TILE) if n <= MAX_NETWORK_MODELS else 8
    values = floats(n * smaller(width, out.size) + LANES)
    out = borrowed(out)
    for tile in range(first, last):
        end = smaller((tile + 1) * TILE, out.size)
        for start in range(tile * TILE, end, width):
            target = out[start : smaller(start + width, end)]
            complete = _copy_in(P, offsets, start, target.size, values) >= 0
            for model in range(0 if complete else n):
                worst = larger(worst, examine(P, offsets, model, start, start + target.size))
            use_network = n <= MAX_NETWORK_MODELS and target.size >= MIN_NETWORK_CASES
            if use_network:
                _sort_rows(values, n, target.size)
            if use_network and complete:
                _average_all(values, n, proportion, target)
            else:
                _average_each(values, n, proportion, use_network, target)
    return worst
