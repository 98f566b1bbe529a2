"""Pool adjacent violators: the non-decreasing least-squares fit of an ordered sequence."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, inline, kernel
from fastcal.kernels._scan import part
from fastcal.kernels._vector import TILE, larger, masked, weight_at


@inline
def _ends_a_tie(scores: Any, i: int) -> bool:
    return True if scores is None else scores[min(i + 1, scores.size - 1)] != scores[i]


@kernel
def _pool_descents(sums: Array, weights: Array, ends: Array, n: int) -> int:
    """Pool every run of blocks whose means do not rise; return how many blocks are left.

    A few rounds of this remove most blocks without a branch, which the stack below mispredicts.
    """
    kept, total, weight = 0, 0.0, 0.0
    for i in range(n - 1):
        rises = sums[i] * weights[i + 1] < sums[i + 1] * weights[i]
        total, weight = total + sums[i], weight + weights[i]
        sums[kept], weights[kept], ends[kept] = total, weight, ends[i]
        kept += rises
        total, weight = masked(total, not rises), masked(weight, not rises)
    sums[kept], weights[kept], ends[kept] = (
        total + sums[n - 1],
        weight + weights[n - 1],
        ends[n - 1],
    )
    return kept + 1


@kernel
def _stack_up(tile: tuple[Array, ...], n: int, blocks: tuple[Array, ...], top: int) -> int:
    """Push a tile's blocks, pooling violators; return the stack's new height, or -1 if full."""
    sums, weights, ends = blocks
    for i in range(n):
        total, weight = tile[0][i], tile[1][i]
        while top > 0 and sums[top - 1] * weight >= total * weights[top - 1]:
            top -= 1
            total, weight = total + sums[top], weight + weights[top]
        if top == sums.size:
            return -1
        sums[top], weights[top], ends[top] = total, weight, tile[2][i]
        top += 1
    return top


@kernel
def pool_violators(values: Array, weights: Any, scores: Any, blocks: tuple[Array, ...]) -> int:
    """Fill ``blocks = (sums, weights, ends)`` and return their number, or -1 if they do not fit.

    Rows with equal ``scores`` share a block. A row without weight joins the block after it, and
    at the very end no block at all.
    """
    floats = np.empty((2, TILE))
    tile = floats[0], floats[1], np.empty(TILE, np.int64)
    top = n = 0
    total = weight = 0.0
    for i in range(values.size):
        total += weight_at(weights, i) * values[i]
        weight += weight_at(weights, i)
        is_last = i == values.size - 1
        if (is_last or _ends_a_tie(scores, i)) and weight > 0.0:
            tile[0][n], tile[1][n], tile[2][n] = total, weight, i + 1
            n, total, weight = n + 1, 0.0, 0.0
        if n == TILE or is_last:
            before = 2 * TILE
            while n > 8 and 4 * n < 3 * before:
                before, n = n, _pool_descents(tile[0], tile[1], tile[2], n)
            top, n = _stack_up(tile, n, blocks, top), 0
            if top < 0:
                break
    return top


@kernel
def fit_sequence(values: Array, weights: Any, fitted: Array) -> bool:
    """Write the fit of one sequence to ``fitted``; say whether input and result were all valid."""
    n = values.size
    faults = 0
    for i in range(n):
        weight = weight_at(weights, i)
        faults += not (weight >= 0.0) & (abs(weight * values[i]) < np.inf)
    totals, ends = np.empty(n), np.empty(n, np.int64)
    # The sums wait at the front of the output, which is then filled from the back.
    top = pool_violators(values, weights, None, (fitted, totals, ends))
    mean = -np.inf
    for block in range(top):
        faults += not abs(fitted[block]) * totals[block] < np.inf
        fitted[block] = mean = larger(mean, fitted[block] / totals[block])
    for block in range(top - 1, -1, -1):
        mean = fitted[block]
        span = fitted[ends[block - 1] if block else 0 : ends[block] if block < top - 1 else n]
        for i in range(span.size):
            span[i] = mean
    return faults == 0 and top > 0


@kernel
def fit_sequences(
    first: int, last: int, values: Array, w: Any, fitted: Array, clean: Array
) -> None:
    """`fit_sequence` for each row."""
    for row in range(first, last):
        clean[row] = fit_sequence(values[row], part(w, row, 0, values.shape[1]), fitted[row])
