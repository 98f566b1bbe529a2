"""Finds where scores fall among ascending knots, without a branch."""

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats
from fastcal.kernels._vector import larger, smaller

_CELLS_PER_KNOT = 8
_MAX_CELLS = 1 << 20

Guide = tuple[Array, Array]
"""For each row of knots: equal cells' (origin, scale, most knots in one), and where each starts."""


@helper
def _cell(x: float, origin: float, scale: float, n_cells: int) -> np.int32:
    return np.int32(smaller(larger((x - origin) * scale, 0.0), n_cells - 1.0))


@kernel
def draw_guide(knots: Array) -> Guide:
    """A guide to each row of knots. The more they cluster, the nearer it comes to bisection."""
    n_rows, n = knots.shape
    n_cells = smaller(_CELLS_PER_KNOT * n, larger(_MAX_CELLS // n_rows, n))
    frames, starts = floats((n_rows, 3)), np.empty((n_rows, n_cells), np.int32)
    for row in range(n_rows):
        inset = 1 if n > 3 else 0  # the outermost knots may be outliers
        origin = knots[row, inset]
        scale = n_cells / (knots[row, n - 1 - inset] - origin)
        scale = scale if scale < np.inf else 0.0
        passed = most = 0
        for cell in range(n_cells):
            starts[row, cell], before = larger(passed - 1, 0), passed
            while passed < n and _cell(knots[row, passed], origin, scale, n_cells) == cell:
                passed += 1
            most = larger(most, passed - before)
        frames[row, 0], frames[row, 1], frames[row, 2] = origin, scale, most
    return frames, starts


@helper
def locate(all_knots: Array, guide: Guide, row: int, x: Array, places: Array) -> None:
    """The last of one row's knots at or below each score, or else the first knot."""
    knots, frame, starts = all_knots[row], guide[0][row], guide[1][row]
    origin, scale, span, last = frame[0], frame[1], np.int64(frame[2]) + 1, knots.size - 1
    for i in range(x.size):
        places[i] = _cell(x[i], origin, scale, starts.size)
    for i in range(x.size):
        places[i] = starts[np.uint64(places[i])]
    # Each step of the bisection covers the whole tile, so that no load waits for another.
    while span > 1:
        half = span >> 1
        for i in range(x.size):
            ahead = smaller(places[i] + half, last)
            places[i] += (ahead - places[i]) & -np.int64(knots[np.uint64(ahead)] <= x[i])
        span -= half
