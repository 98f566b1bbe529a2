"""Fitted calibration curves, applied to scores. Settings have one row for each model."""

import numpy as np

from fastcal.kernels._jit import Array, inline, kernel
from fastcal.kernels._map import mapper
from fastcal.kernels._vector import (
    clamped_pair,
    larger,
    log_normal,
    logit,
    multiply_add,
    sigmoid,
    smaller,
)


@kernel
def _platt(x: Array, out: Array, settings: Array, row: int) -> None:
    slope, intercept, eps = settings[row, 0], settings[row, 1], settings[row, 2]
    if eps > 0.0:
        for i in range(x.size):
            out[i] = logit(x[i], eps)
        x = out
    for i in range(x.size):
        out[i] = sigmoid(multiply_add(slope, x[i], intercept))


@kernel
def _beta(p: Array, out: Array, settings: Array, row: int) -> None:
    a, b, c, eps = settings[row, 0], settings[row, 1], settings[row, 2], settings[row, 3]
    for i in range(p.size):
        event, no_event = clamped_pair(p[i], eps)
        out[i] = a * log_normal(event) - b * log_normal(no_event) + c
    for i in range(p.size):
        out[i] = sigmoid(out[i])


@kernel
def _scale_odds(p: Array, out: Array, factor: float, row: int) -> None:
    for i in range(p.size):
        out[i] = p[i] * factor / (p[i] * factor + (1.0 - p[i]))


@inline
def _descend(knots: Array, place: int, half: int, x: float) -> int:
    return place + (half & -np.int64(knots[np.uint64(place + half)] <= x))


@kernel
def _locate(knots: Array, x: Array, places: Array) -> None:
    """The last knot at or below each score, or else the first knot.

    Four binary searches run side by side without a branch, so none waits or mispredicts.
    """
    last = x.size - 1
    for i in range(0, x.size, 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a = b = c = d = 0
        span = knots.size
        while span > 1:
            half = span >> 1
            a, b = _descend(knots, a, half, x[i]), _descend(knots, b, half, x[j])
            c, d = _descend(knots, c, half, x[k]), _descend(knots, d, half, x[m])
            span -= half
        places[i], places[j], places[k], places[m] = a, b, c, d


@kernel
def _interpolate(x: Array, out: Array, settings: tuple[Array, Array], row: int) -> None:
    knots, levels, places = settings[0][row], settings[1][row], out.view(np.int64)
    _locate(knots, x, places)
    for i in range(x.size):
        left, right = np.uint64(places[i]), np.uint64(min(places[i] + 1, knots.size - 1))
        part = smaller(larger((x[i] - knots[left]) / (knots[right] - knots[left]), 0.0), 1.0)
        out[i] = smaller(levels[left] + part * (levels[right] - levels[left]), levels[right])


@kernel
def _look_up(x: Array, out: Array, settings: tuple[Array, Array], row: int) -> None:
    levels, places = settings[1][row], out.view(np.int64)
    _locate(settings[0][row], x, places)
    for i in range(x.size):
        out[i] = levels[np.uint64(places[i])]


platt = mapper(_platt)
"""Settings: (slope, intercept, eps), where an ``eps`` of 0 takes the score as it is."""
beta = mapper(_beta)
"""Settings: (a, b, c, eps)."""
scale_odds = mapper(_scale_odds)
"""Settings: the factor."""
interpolate = mapper(_interpolate)
"""Settings: knots and their levels. Linear between knots, flat past the ends."""
look_up = mapper(_look_up)
"""Settings: knots and their levels. Each level holds from its knot to the next."""
