"""The sums behind Spiegelhalter's and Kuiper's tests."""

import math
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel, signed, summing_helper
from fastcal.kernels._memory import tiles
from fastcal.kernels._order import count_present
from fastcal.kernels._scan import HEADER, Context, reducer
from fastcal.kernels._vector import TILE, larger, masked, smaller, weight_at
from fastcal.kernels._views import part

SPIEGELHALTER_WIDTH = HEADER + 2

_OVERSHOOT = 0.5826  # how far a walk's extreme falls short of Brownian motion's, in steps


@summing_helper
def _fold_spiegelhalter(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    excess = variance = 0.0
    for i in range(p.size):
        tilt = 1.0 - 2.0 * p[i]
        excess += weight_at(w, i) * tilt * (y[i] - p[i])
        variance += weight_at(w, i) * tilt * tilt * p[i] * (1.0 - p[i])
    sums[0] += excess
    sums[1] += variance


spiegelhalter = reducer(_fold_spiegelhalter)
"""The total Brier score's excess over its expectation, and its variance."""


@helper
def _range_tail(x: float) -> float:
    """The chance that Brownian motion's range over unit time exceeds ``x`` (Feller 1951)."""
    if not x > 0.4:
        return 1.0
    total = 0.0
    for k in range(int(8.0 / x) + 1, 0, -1):
        total = 4.0 * k * math.erfc(k * x / math.sqrt(2.0)) - total
    return min(total, 1.0)


@summing_helper
def _add_steps(variances: Array) -> tuple[float, float, float]:
    """The sums of the steps' variances, of their squares, and of their deviations' cubes."""
    total = squares = cubes = 0.0
    for i in range(variances.size):
        own = variances[i]
        total, squares, cubes = total + own, squares + own * own, cubes + own * math.sqrt(own)
    return total, squares, cubes


@kernel
def kuiper(scores: Array, outcomes: Array, w: Any) -> tuple[float, float, float, float]:
    """The range of one ordered model's running sum of residuals, in deviations of the total.

    Then its asymptotic p-value, which holds unless the last two are small: the total's variance,
    and the effective number of steps.
    """
    n = count_present(scores[0])
    score, outcome, weights = scores[0], outcomes[0], part(w, 0, 0, n)
    path = low = high = step = variance = squares = cubes = 0.0
    steps = tiles(1)
    for start in range(0, n, TILE):
        n_steps = 0
        for i in range(np.uint64(start), np.uint64(smaller(start + TILE, n))):
            path += weight_at(weights, i) * (outcome[i] - score[i])
            step += weight_at(weights, i) * score[i] * (1.0 - score[i])
            if signed(i) + 1 == n or score[i + np.uint64(1)] != score[i]:
                low, high = smaller(low, path), larger(high, path)
                steps[0, np.uint64(n_steps)], n_steps, step = step, n_steps + 1, 0.0
        more = _add_steps(part(steps, 0, 0, n_steps))
        variance, squares, cubes = variance + more[0], squares + more[1], cubes + more[2]
    statistic = masked((high - low) / math.sqrt(variance), high > low)
    p_value = _range_tail(statistic + 2.0 * _OVERSHOOT * cubes / variance**1.5)
    return statistic, p_value, variance, variance**2 / squares
