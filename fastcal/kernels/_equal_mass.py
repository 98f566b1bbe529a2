"""Equal-mass bins from ordered rows, laid out as the histogram's sums."""

from typing import Any

import numpy as np

from fastcal.kernels._histogram import CELLS
from fastcal.kernels._jit import Array, helper, kernel, signed, summing_helper
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._scan import TOTAL
from fastcal.kernels._vector import clip, masked, square, weight_at
from fastcal.kernels._views import part

SLACK = 2.0**-36
"""Weights such as 1/n do not add up exactly: shares this close to a boundary count as on it."""


@summing_helper
def _add_rows(score: Array, outcome: Array, w: Any, cells: Array, squares: Any) -> None:
    """Add some rows to the bin at the front of ``cells`` and ``squares``."""
    mass_0 = mass_1 = sum_0 = sum_1 = square_0 = square_1 = 0.0
    for i in range(score.size):
        weight_1 = masked(weight_at(w, i), outcome[i] != 0)
        weight_0 = weight_at(w, i) - weight_1
        mass_0, mass_1 = mass_0 + weight_0, mass_1 + weight_1
        sum_0, sum_1 = sum_0 + weight_0 * score[i], sum_1 + weight_1 * score[i]
        square_0, square_1 = square_0 + square(weight_0), square_1 + square(weight_1)
    cells[0], cells[1], cells[2], cells[3] = mass_0, sum_0, mass_1, sum_1
    if squares is not None:
        squares[0], squares[2] = square_0, square_1


@summing_helper
def _total_weight(w: Any, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += weight_at(w, i)
    return total


@helper
def _next_tie(score: Array, w: Any, start: int, below: float, limit: float) -> Any:
    """The first run of equal scores from ``start`` that takes the weight to ``limit``, or the last.

    Gives where it starts and stops, and the weight below and through it.
    """
    if w is None:
        at = clip(signed(np.ceil(limit)) - 1, start, score.size - 1)
        through = np.float64(at + 1)
    else:
        at, through = start, below + w[start]
        while through < limit and at + 1 < score.size:
            at += 1
            through += w[np.uint64(at)]
    first, stop, below = at, at + 1, through - weight_at(w, at)
    while first > start and score[np.uint64(first - 1)] == score[at]:
        first -= 1
        below -= weight_at(w, first)
    while stop < score.size and score[np.uint64(stop)] == score[at]:
        through += weight_at(w, stop)
        stop += 1
    return first, stop, below, through


@kernel
def fill_equal_mass(
    first: int, last: int, ordered: Ordered, n_bins: int, closed_right: bool, sums: Array,
    squares: Any, edges: Array, n_used: Array,
) -> int:  # fmt: skip
    """Put each model's rows in zeroed ``sums``, and their squared weights in any ``squares``.

    The status is 1 if the room ran out. ``2 * n_bins`` bins are enough, or one for each row.
    """
    full = False
    for row in range(first, last):
        n = count_present(part(ordered.score, row, 0, ordered.score.shape[1]))
        score, weights = part(ordered.score, row, 0, n), part(ordered.weight, row, 0, n)
        total = _total_weight(weights, n)
        share, slack = total / n_bins, total * SLACK
        index, opened, stop, through, boundary, cut = 0, 0, signed(0), 0.0, 1, False
        while opened < n:
            start, opens = stop, True
            if stop < n:
                # Only the scores at a boundary can open a bin, or the score after a cut.
                limit = 0.0 if cut else boundary * share - 2.0 * slack
                start, stop, below, through = _next_tie(score, weights, stop, through, limit)
                heavy = through - below >= share - slack
                crosses = boundary < n_bins and through > boundary * share + slack
                if crosses:
                    boundary = signed((through - slack) / share) + 1
                opens = cut or heavy or (crosses and not closed_right)
                opens &= start > 0
                if opens and index + 2 == edges.shape[1]:
                    opens, full = False, True
                cut = heavy or (crosses and closed_right)
            if opens:
                at, own = CELLS + 4 * index, part(ordered.weight, row, opened, start)
                rows = (
                    part(ordered.score, row, opened, start),
                    part(ordered.outcome, row, opened, start),
                    own,
                )
                _add_rows(*rows, part(sums, row, at, at + 4), part(squares, row, at, at + 4))
                index, opened = index + 1, start
                if start < n:
                    edges[row, index] = score[start - 1 if closed_right else start]
        for unused in range(index, edges.shape[1]):
            edges[row, unused] = 1.0
        sums[row, TOTAL], edges[row, 0], n_used[row] = total, 0.0, index
    return signed(full)
