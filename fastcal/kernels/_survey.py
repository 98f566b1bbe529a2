"""The first pass of a fit or an ordering: each outcome's weight and range of values."""

from typing import Any

import numpy as np

from fastcal.kernels._access import load, load_some
from fastcal.kernels._jit import Array, helper
from fastcal.kernels._lanes import LANES, sum_lanes, top_lane
from fastcal.kernels._scan import HEADER, TOTAL, Context, look_ahead, reducer
from fastcal.kernels._vector import larger, multiply_add, smaller, where
from fastcal.kernels._views import padded

# Least values are stored negated, so that all four ends merge by taking the largest.
EVENTS, NON_EVENTS, SQUARED_WEIGHT, HIGH_0, HIGH_1, MINUS_LOW_0, MINUS_LOW_1, SURVEY_WIDTH = range(
    HEADER, HEADER + 8
)


@helper
def _fold_survey(y: Array, x: Array, w: Any, sums: Array, context: Context) -> None:
    events = non_events = squared_weight = 0.0
    high_0 = high_1 = -np.inf
    low_0 = low_1 = np.inf
    for at in range(0, x.size, LANES):
        look_ahead(context, w, at)
        outcome, weight = load(padded(y), at), load_some(w, at, x.size - at, 0.0)
        value = load_some(x, at, x.size - at, np.nan)
        events = multiply_add(weight, outcome, events)
        if w is not None:
            non_events = multiply_add(weight, 1.0 - outcome, non_events)
            squared_weight = multiply_add(weight, weight, squared_weight)
        # A NaN in first place leaves the other value standing.
        of_0, of_1 = where(outcome > 0.0, np.nan, value), where(outcome > 0.0, value, np.nan)
        high_0, high_1 = larger(of_0, high_0), larger(of_1, high_1)
        low_0, low_1 = smaller(of_0, low_0), smaller(of_1, low_1)
    sums[0] += sum_lanes(events)
    sums[1] += x.size - sum_lanes(events) if w is None else sum_lanes(non_events)
    sums[2] += x.size if w is None else sum_lanes(squared_weight)
    ends = top_lane(high_0), top_lane(high_1), top_lane(-low_0), top_lane(-low_1)
    for k in range(4):
        sums[HIGH_0 - HEADER + k] = larger(sums[HIGH_0 - HEADER + k], ends[k])


survey = reducer(_fold_survey, n_peaks=4)


@helper
def value_range(sums: Array) -> tuple[float, float]:
    """The least and greatest value."""
    return -larger(sums[MINUS_LOW_0], sums[MINUS_LOW_1]), larger(sums[HIGH_0], sums[HIGH_1])


@helper
def weight_of_one(sums: Array) -> float:
    """The weight that counts as one row: the sample size is the total or Kish's, if larger."""
    return smaller(1.0, sums[SQUARED_WEIGHT] / sums[TOTAL])


@helper
def platt_targets(sums: Array) -> tuple[float, float]:
    """What Platt puts in place of the outcomes 0 and 1."""
    one = weight_of_one(sums)
    return one / (sums[NON_EVENTS] + 2 * one), (sums[EVENTS] + one) / (sums[EVENTS] + 2 * one)
