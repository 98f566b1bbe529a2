"""Residuals spread onto the fixed grid from which the smooth ECE is computed."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper
from fastcal.kernels._lanes import LANES
from fastcal.kernels._scan import HEADER, Context, look_ahead, reducer
from fastcal.kernels._vector import ROUNDER, add_pair, smaller, to_bits, weight_at
from fastcal.kernels._views import as_integers, padded

GRID = 2048
"""The number of steps from 0 to 1."""
GRID_WIDTH = HEADER + GRID + 1


@helper
def _fold_residuals(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    # Each residual is shared between its two nearest points, which keeps its mean position.
    y, p, w, places = padded(y), padded(p), padded(w), as_integers(context.spare[0])
    for i in range(p.size):
        residual, left = weight_at(w, i) * (y[i] - p[i]), smaller(np.floor(p[i] * GRID), GRID - 1.0)
        places[i] = to_bits(left + ROUNDER) - to_bits(ROUNDER)
        p[i] = residual * (p[i] * GRID - left)
        y[i] = residual - p[i]
    for at in range(0, p.size, LANES):  # the padding adds zeros
        look_ahead(context, w, at)
        for lane in range(LANES):
            row = np.uint64(at + lane)
            add_pair(sums, places[row], y[row], p[row])


residual_grid = reducer(_fold_residuals)
