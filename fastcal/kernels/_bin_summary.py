"""Calibration errors, the Brier decomposition and reliability curves, from a histogram's sums."""

import math
from typing import Any

import numpy as np

from fastcal.kernels._histogram import CELLS, SQUARED_ERROR, SQUARED_PROB
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import TOTAL
from fastcal.kernels._vector import larger, square
from fastcal.kernels._views import part

ECE, MCE, BRIER, RELIABILITY, RESOLUTION, UNCERTAINTY, VARIANCE, COVARIANCE, DEBIASED = range(9)
SUMMARY_WIDTH = 9


@helper
def _bin(sums: Array, index: int) -> tuple[float, float, float]:
    """The weight, mean probability and observed frequency of a bin."""
    at = CELLS + 4 * index
    count = sums[at] + sums[at + 2]
    return count, (sums[at + 1] + sums[at + 3]) / count, sums[at + 2] / count


@helper
def _effective_size(sums: Array, squares: Any, row: int, index: int) -> float:
    """How many unweighted rows would pin down the bin's frequency as well as these do.

    ``squares`` is the same histogram with squared weights, given for sampling weights only.
    """
    count, _, frequency = _bin(sums[row], index)
    if squares is None:
        return count
    negative, positive = squares[row, CELLS + 4 * index], squares[row, CELLS + 4 * index + 2]
    if 0.0 < frequency < 1.0:
        return square(count) / (
            negative * frequency / (1 - frequency) + positive * (1 / frequency - 1)
        )
    return square(count) / (negative + positive)


@helper
def _mean_gap(sums: Array) -> float:
    gaps = 0.0
    for at in range(CELLS, sums.size, 4):
        gaps += abs(sums[at + 2] - (sums[at + 1] + sums[at + 3]))
    return gaps / sums[TOTAL]


@kernel
def mean_gaps(sums: Array) -> Array:
    """The ECE alone of each row of sums, which needs no division by bin."""
    errors = floats(sums.shape[0])
    for row in range(sums.shape[0]):
        errors[row] = _mean_gap(part(sums, row, 0, sums.shape[1]))
    return errors


@kernel
def summarise(sums: Array, min_count: float, squares: Any) -> Array:
    """One row of ECE, MCE, ... for each row of sums. MCE is NaN if no bin has ``min_count``."""
    n_bins = (sums.shape[1] - CELLS) // 4
    summary = floats((sums.shape[0], SUMMARY_WIDTH))
    for row in range(sums.shape[0]):
        own, total = part(sums, row, 0, sums.shape[1]), sums[row, TOTAL]
        events = non_events = event_prob = 0.0
        for at in range(CELLS, own.size, 4):
            non_events += own[at]
            events += own[at + 2]
            event_prob += own[at + 3]
        rate = events / (events + non_events)
        reliability = resolution = debiased = 0.0
        variance, covariance, mce = own[SQUARED_PROB] / total, event_prob / total, -1.0
        for index in range(n_bins):
            count, mean_prob, frequency = _bin(own, index)
            if count == 0.0:
                continue
            share, gap = count / total, abs(frequency - mean_prob)
            if count >= min_count and gap > mce:
                mce = gap
            reliability += share * square(gap)
            resolution += share * square(frequency - rate)
            variance -= share * square(mean_prob)
            covariance -= share * mean_prob * frequency
            size = _effective_size(sums, squares, row, index)
            if size > 1.0 + 1e-9:
                debiased += share * (square(gap) - frequency * (1.0 - frequency) / (size - 1.0))
        out = part(summary, row, 0, SUMMARY_WIDTH)
        out[ECE], out[MCE] = _mean_gap(own), mce if mce >= 0.0 else np.nan
        out[BRIER], out[UNCERTAINTY] = own[SQUARED_ERROR] / total, rate * (1.0 - rate)
        out[RELIABILITY], out[RESOLUTION] = reliability, resolution
        out[VARIANCE], out[COVARIANCE] = larger(variance, 0.0), 2.0 * covariance
        out[DEBIASED] = larger(debiased, 0.0)
    return summary


@kernel
def trace_curve(sums: Array, z: float, squares: Any) -> Array:
    """Count, mean probability, frequency and Wilson limits, each of shape (rows, bins)."""
    n_bins = (sums.shape[1] - CELLS) // 4
    curve = floats((5, sums.shape[0], n_bins))
    for row in range(sums.shape[0]):
        for index in range(n_bins):
            count, mean_prob, frequency = _bin(sums[row], index)
            pull = square(z) / _effective_size(sums, squares, row, index)
            reach = math.sqrt(pull * frequency * (1.0 - frequency) + square(pull) / 4.0)
            out = curve[:, row, index]
            out[0], out[1], out[2] = count, mean_prob, frequency
            # Written so that a frequency of 0 or 1 gives a limit of exactly 0 or 1.
            out[3] = square(frequency) / (frequency + pull / 2.0 + reach)
            out[4] = 1.0 - square(1.0 - frequency) / (1.0 - frequency + pull / 2.0 + reach)
    return curve
