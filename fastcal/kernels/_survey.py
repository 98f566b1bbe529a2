"""The first pass of a fit or an ordering: each outcome's weight and range of values."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, inline, summing_helper
from fastcal.kernels._scan import HEADER, TOTAL, reducer
from fastcal.kernels._vector import highest, larger, smaller, weight_at

# Least values are stored negated, so that all four ends merge by taking the largest.
EVENTS, NON_EVENTS, SQUARED_WEIGHT, HIGH_0, HIGH_1, MINUS_LOW_0, MINUS_LOW_1, SURVEY_WIDTH = range(
    HEADER, HEADER + 8
)


@summing_helper
def _fold_survey(
    y: Array, x: Array, w: Any, sums: Array, scratch: Array, settings: Any, row: int
) -> None:
    events = non_events = squared_weight = 0.0
    high_0 = high_1 = minus_low_0 = minus_low_1 = -np.inf
    for i in range(x.size):
        weight, event = weight_at(w, i), y[i] > 0.0
        events += weight * y[i]
        non_events += weight * (1.0 - y[i])
        squared_weight += weight * weight
        high_0 = highest(high_0, -np.inf if event else x[i])
        high_1 = highest(high_1, x[i] if event else -np.inf)
        minus_low_0 = highest(minus_low_0, -np.inf if event else -x[i])
        minus_low_1 = highest(minus_low_1, -x[i] if event else -np.inf)
    for slot, total in enumerate((events, non_events, squared_weight)):
        sums[slot] += total
    for slot, end in enumerate((high_0, high_1, minus_low_0, minus_low_1), HIGH_0 - HEADER):
        sums[slot] = larger(sums[slot], end)


survey = reducer(_fold_survey, n_peaks=4)


@inline
def value_range(sums: Array) -> tuple[float, float]:
    """The least and greatest value."""
    return -larger(sums[MINUS_LOW_0], sums[MINUS_LOW_1]), larger(sums[HIGH_0], sums[HIGH_1])


@inline
def weight_of_one(sums: Array) -> float:
    """The weight that counts as one row: the sample size is the total or Kish's, if larger."""
    return smaller(1.0, sums[SQUARED_WEIGHT] / sums[TOTAL])


@inline
def platt_targets(sums: Array) -> tuple[float, float]:
    """What Platt puts in place of the outcomes 0 and 1."""
    one = weight_of_one(sums)
    return one / (sums[NON_EVENTS] + 2 * one), (sums[EVENTS] + one) / (sums[EVENTS] + 2 * one)
