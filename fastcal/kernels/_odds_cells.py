"""A coarse copy of a sample on the logit scale, on which many trial fits cost next to nothing."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._scan import HEADER, reducer
from fastcal.kernels._vector import add_pair, clip, shift_right, to_bits, weight_at

_OCTAVES = 51  # either side of even odds; the ends lie beyond the smallest clamp that is tried
_SHIFT = 49  # keeps three bits of the mantissa: eight cells each time the odds double
_FIRST = (1023 - _OCTAVES) << (52 - _SHIFT)
CELLS_WIDTH = HEADER + 4 * ((2 * _OCTAVES << (52 - _SHIFT)) + 1)


@kernel
def _fold_odds(y: Array, p: Array, w: Any, sums: Array, scratch: Array, _: Any, row: int) -> None:
    places = scratch.view(np.int64)
    for i in range(p.size):
        odds = clip(p[i] / (1.0 - p[i]), 2.0**-_OCTAVES, 2.0**_OCTAVES)
        places[i] = 4 * (shift_right(to_bits(odds), _SHIFT) - _FIRST) + (2 if y[i] > 0.0 else 0)
    for i in range(p.size):
        add_pair(sums, places[i], weight_at(w, i), weight_at(w, i) * p[i])


odds_cells = reducer(_fold_odds)


@kernel
def occupied_cells(sums: Array) -> tuple[Array, Array, Array]:
    """The outcome, mean probability and weight of each occupied cell, from one row of sums."""
    n = 0
    for at in range(HEADER, sums.size, 2):
        n += sums[at] > 0.0
    y, p, w = np.empty((1, n), np.uint8), np.empty((1, n)), np.empty((1, n))
    n = 0
    for at in range(HEADER, sums.size, 2):
        if sums[at] > 0.0:
            y[0, n], w[0, n] = (at - HEADER) >> 1 & 1, sums[at]
            p[0, n] = min(sums[at + 1] / sums[at], 1.0)
            n += 1
    return y, p, w
