"""Pool adjacent violators: the non-decreasing least-squares fit of an ordered sequence."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._memory import tiles
from fastcal.kernels._vector import TILE, larger, multiply_add, smaller, weight_at
from fastcal.kernels._views import as_integers, part

_CARRIED = np.array([1.0, 0.0])  # looked up, because a choice between the two becomes a branch


@helper
def _ends_a_tie(scores: Any, i: int) -> bool:
    if scores is None:
        return True
    return i + 1 == scores.size or scores[np.uint64(i + 1)] != scores[np.uint64(i)]


@helper
def _pool_descents(sums: Array, weights: Array, ends: Array, n: int) -> int:
    """Pool every run of blocks whose means do not rise; return how many blocks are left.

    A few rounds of this remove most blocks without a branch, which the stack below mispredicts.
    """
    kept, total, weight = np.uint64(0), sums[0], weights[0]
    own_sum, own_weight = total, weight
    for i in range(n - 1):
        next_sum, next_weight = sums[i + 1], weights[i + 1]
        rises = own_sum * next_weight < next_sum * own_weight
        sums[kept], weights[kept], ends[kept] = total, weight, ends[i]
        kept += np.uint64(rises)
        carried = _CARRIED[np.uint64(rises)]
        total = multiply_add(total, carried, next_sum)
        weight = multiply_add(weight, carried, next_weight)
        own_sum, own_weight = next_sum, next_weight
    sums[kept], weights[kept], ends[kept] = total, weight, ends[n - 1]
    return signed(kept) + 1


@helper
def _all_rise(sums: Array, weights: Array, n: int) -> bool:
    """Whether each block's mean is above the one before. Most tiles fail at once."""
    for head in range(0, n - 1, 32):
        falls = 0
        for i in range(np.uint64(head), np.uint64(smaller(head + 32, n - 1))):
            after = i + np.uint64(1)
            falls += not sums[i] * weights[after] < sums[after] * weights[i]
        if falls:
            return False
    return True


@helper
def _copy(source: Array, start: int, stop: int, target: Array, at: int) -> None:
    for i in range(stop - start):
        target[np.uint64(at + i)] = source[np.uint64(start + i)]


@helper
def _stack_up(
    tile: tuple[Array, ...], n: int, rising: bool, blocks: tuple[Array, ...], top: int
) -> int:
    """Push a tile's blocks, pooling violators; return the stack's new height, or -1 if full."""
    sums, weights, ends = blocks
    for i in range(n):
        total, weight, height = tile[0][i], tile[1][i], top
        while top > 0 and sums[np.uint64(top - 1)] * weight >= total * weights[np.uint64(top - 1)]:
            top -= 1
            total, weight = total + sums[np.uint64(top)], weight + weights[np.uint64(top)]
        if top == sums.size:
            return -1
        at, top = np.uint64(top), top + 1
        sums[at], weights[at], ends[at] = total, weight, tile[2][i]
        if rising and top > height and top + n - i <= sums.size:  # nor will the rest pool
            _copy(tile[0], i + 1, n, sums, top)
            _copy(tile[1], i + 1, n, weights, top)
            _copy(tile[2], i + 1, n, ends, top)
            return top + n - i - 1
    return top


@helper
def pool_violators(values: Array, weights: Any, scores: Any, blocks: tuple[Array, ...]) -> int:
    """Fill ``blocks = (sums, weights, ends)`` and return their number, or -1 if they do not fit.

    Rows with equal ``scores`` share a block. A row without weight joins the block after it, and
    at the very end no block at all.
    """
    work = tiles(3)
    tile = sums, masses, ends = work[0], work[1], as_integers(work[2])
    top, total, weight = signed(0), 0.0, 0.0  # a literal 0 would compile a callee twice
    for start in range(0, values.size, TILE):
        n = np.uint64(0)
        for i in range(start, smaller(start + TILE, values.size)):
            total += weight_at(weights, i) * values[np.uint64(i)]
            weight += weight_at(weights, i)
            if _ends_a_tie(scores, i) and weight > 0.0:
                sums[n], masses[n], ends[n] = total, weight, i + 1
                n, total, weight = n + np.uint64(1), 0.0, 0.0
        before, left = 2 * TILE, signed(n)
        rising = _all_rise(sums, masses, left)
        while left > 8 and 4 * left < 3 * before and not rising:
            before, left = left, _pool_descents(sums, masses, ends, left)
        top = _stack_up(tile, left, rising, blocks, top)
        if top < 0:
            break
    return top


@helper
def fit_sequence(values: Array, weights: Any, fitted: Array, room: Array) -> bool:
    """Fill ``fitted`` and say whether all was valid. ``room`` has shape (2, n), to work in."""
    n = values.size
    faults = 0
    for i in range(n):
        weight = weight_at(weights, i)
        faults += not (weight >= 0.0) & (abs(weight * values[i]) < np.inf)
    totals, ends = room[0], as_integers(room[1])
    # The sums wait at the front of the output, which is then filled from the back.
    top = pool_violators(values, weights, None, (fitted, totals, ends))
    for block in range(top):
        faults += not abs(fitted[block]) * totals[block] < np.inf
        fitted[block] /= totals[block]
    falls = 0
    for block in range(top - 1):
        falls += fitted[block + 1] < fitted[block]
    for block in range(top - 1 if falls else 0):  # by rounding
        fitted[block + 1] = larger(fitted[block], fitted[block + 1])
    stop = n
    for block in range(top - 1, -1, -1):
        if stop == block + 1:  # the rest are single values, already in place
            break
        mean, start = fitted[block], ends[block - 1] if block else 0
        fitted[np.uint64(start)] = mean
        for i in range(np.uint64(start + 1), np.uint64(stop)):
            fitted[i] = mean
        stop = start
    return faults == 0 and top > 0


@kernel
def fit_sequences(
    first: int, last: int, values: Array, w: Any, fitted: Array, room: Array, clean: Array
) -> None:
    """`fit_sequence` for each row. A thread touches only the ``room`` of its first."""
    for row in range(first, last):
        weights = part(w, row, 0, values.shape[1])
        clean[row] = fit_sequence(values[row], weights, fitted[row], room[first])
