"""The sums behind Spiegelhalter's and Kuiper's tests."""

import math
from typing import Any

from fastcal.kernels._jit import Array, helper, kernel, summing_helper
from fastcal.kernels._order import count_present
from fastcal.kernels._scan import HEADER, Context, reducer
from fastcal.kernels._vector import larger, masked, smaller, weight_at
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


@kernel
def kuiper(scores: Array, outcomes: Array, w: Any) -> tuple[float, float, float, float]:
    """The range of one ordered model's running sum of residuals, in deviations of the total.

    Then its asymptotic p-value, which holds unless the last two are small: the total's variance,
    and the effective number of steps.
    """
    n = count_present(scores[0])
    score, outcome, weights = scores[0], outcomes[0], part(w, 0, 0, n)
    path = low = high = step = variance = squares = cubes = 0.0
    for i in range(n):
        path += weight_at(weights, i) * (outcome[i] - score[i])
        step += weight_at(weights, i) * score[i] * (1.0 - score[i])
        if i + 1 == n or score[i + 1] != score[i]:
            low, high = smaller(low, path), larger(high, path)
            variance, squares = variance + step, squares + step * step
            cubes, step = cubes + step * math.sqrt(step), 0.0
    statistic = masked((high - low) / math.sqrt(variance), high > low)
    p_value = _range_tail(statistic + 2.0 * _OVERSHOOT * cubes / variance**1.5)
    return statistic, p_value, variance, variance**2 / squares
