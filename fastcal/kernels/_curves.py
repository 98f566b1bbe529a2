"""Fitted calibration curves, applied to scores. Settings have one row for each model."""

import numpy as np

from fastcal.kernels._elementary import clamped_pair, log_normal, logit, sigmoid
from fastcal.kernels._jit import Array, helper
from fastcal.kernels._map import mapper
from fastcal.kernels._memory import as_integers
from fastcal.kernels._search import Guide, locate
from fastcal.kernels._vector import larger, multiply_add, smaller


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


@helper
def _interpolate(x: Array, out: Array, settings: tuple[Array, Array, Guide], row: int) -> None:
    knots, levels, places = settings[0][row], settings[1][row], as_integers(out)
    locate(settings[0], settings[2], row, x, places)
    for i in range(x.size):
        left, right = np.uint64(places[i]), np.uint64(smaller(places[i] + 1, knots.size - 1))
        run, gap = x[i] - knots[left], knots[right] - knots[left]
        if gap == np.inf:
            run, gap = x[i] / 2.0 - knots[left] / 2.0, knots[right] / 2.0 - knots[left] / 2.0
        part = smaller(larger(run / gap, 0.0), 1.0)
        out[i] = smaller(levels[left] + part * (levels[right] - levels[left]), levels[right])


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
"""Settings: knots, their levels and guide. Linear between knots, flat past the ends."""
look_up = mapper(_look_up)
"""Settings: knots, their levels and guide. Each level holds from its knot to the next."""
