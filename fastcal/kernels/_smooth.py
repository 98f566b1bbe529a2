"""Residuals spread onto the fixed grid from which the smooth ECE is computed."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._scan import HEADER, reducer
from fastcal.kernels._vector import add_pair, smaller, weight_at

GRID = 2048
"""The number of steps from 0 to 1."""
GRID_WIDTH = HEADER + GRID + 1


@kernel
def _fold_residuals(
    y: Array, p: Array, w: Any, sums: Array, scratch: Array, settings: Any, row: int
) -> None:
    # Each residual is shared between its two nearest points, which keeps its mean position.
    places = scratch.view(np.int32)
    for i in range(p.size):
        residual, left = weight_at(w, i) * (y[i] - p[i]), smaller(np.floor(p[i] * GRID), GRID - 1.0)
        places[i] = np.int32(left)
        p[i] = residual * (p[i] * GRID - left)
        y[i] = residual - p[i]
    for i in range(p.size):
        add_pair(sums, places[i], y[i], p[i])


residual_grid = reducer(_fold_residuals)
