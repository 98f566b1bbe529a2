"""Fitted calibration curves, applied to scores. Settings have one row for each model."""

import numpy as np

from fastcal.kernels._elementary import clamped_pair, log_normal, logit, sigmoid
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._map import mapper
from fastcal.kernels._memory import floats
from fastcal.kernels._search import Guide, locate
from fastcal.kernels._vector import larger, multiply_add, smaller
from fastcal.kernels._views import as_integers


@helper
def _platt(x: Array, out: Array, settings: Array, row: int) -> None:
    slope, intercept, eps = settings[row, 0], settings[row, 1], settings[row, 2]
    if eps > 0.0:
        for i in range(x.size):
            x[i] = logit(x[i], eps)
    for i in range(x.size):
        out[i] = sigmoid(multiply_add(slope, x[i], intercept))


@helper
def _beta(p: Array, out: Array, settings: Array, row: int) -> None:
    a, b, c, eps = settings[row, 0], settings[row, 1], settings[row, 2], settings[row, 3]
    for i in range(p.size):
        event, no_event = clamped_pair(p[i], eps)
        out[i] = a * log_normal(event) - b * log_normal(no_event) + c
    for i in range(p.size):
        out[i] = sigmoid(out[i])


@helper
def _scale_odds(p: Array, out: Array, factor: float, row: int) -> None:
    for i in range(p.size):
        out[i] = p[i] * factor / (p[i] * factor + (1.0 - p[i]))


@kernel
def draw_lines(knots: Array, levels: Array) -> Array:
    """For each row and knot, the line to the next: its scale, scaled start, slope and two levels.

    The scale is a power of two that keeps the slope and the distance along the line finite.
    """
    n_rows, n = knots.shape
    lines = floats((n_rows, n, 5))
    for row in range(n_rows):
        for left in range(n):
            right = smaller(left + 1, n - 1)
            gap = knots[row, right] - knots[row, left]
            scale = 2.0**600 if 0.0 < gap < 1e-200 else 2.0**-600 if gap > 1e200 else 1.0
            start, line = knots[row, left] * scale, lines[row, left]
            slope = (levels[row, right] - levels[row, left]) / (knots[row, right] * scale - start)
            line[0], line[1], line[2] = scale, start, slope if gap > 0.0 else 0.0
            line[3], line[4] = levels[row, left], levels[row, right]
    return lines


@helper
def _interpolate(x: Array, out: Array, settings: tuple[Array, Array, Guide], row: int) -> None:
    lines, places = settings[1][row], as_integers(out)
    locate(settings[0], settings[2], row, x, places)
    for i in range(x.size):
        k = np.uint64(places[i])
        run, level = multiply_add(x[i], lines[k, 0], -lines[k, 1]), lines[k, 3]
        # A slope of 0 times an infinite run is NaN, which leaves the level standing.
        out[i] = smaller(larger(multiply_add(run, lines[k, 2], level), level), lines[k, 4])


@helper
def _look_up(x: Array, out: Array, settings: tuple[Array, Array, Guide], row: int) -> None:
    levels, places = settings[1][row], as_integers(out)
    locate(settings[0], settings[2], row, x, places)
    for i in range(x.size):
        out[i] = levels[np.uint64(places[i])]


platt = mapper(_platt)
"""Settings: (slope, intercept, eps), where an ``eps`` of 0 takes the score as it is."""
beta = mapper(_beta)
"""Settings: (a, b, c, eps)."""
scale_odds = mapper(_scale_odds)
"""Settings: the factor."""
interpolate = mapper(_interpolate)
"""Settings: knots, their lines and guide. Linear between knots, flat past the ends."""
look_up = mapper(_look_up)
"""Settings: knots, their levels and guide. Each level holds from its knot to the next."""
