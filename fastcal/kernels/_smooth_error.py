"""From the residual grid to the smooth ECE.

A Gaussian reflected at 0 and 1 multiplies the k-th cosine coefficient by exp(-(pi k sigma)^2 / 2),
so a wide kernel leaves few coefficients, and these can be evaluated on few points.
"""

import math

import numpy as np

from fastcal.kernels._cosines import cosine_sums
from fastcal.kernels._elementary import decay
from fastcal.kernels._jit import Array, helper, kernel, signed, summing_helper
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import HEADER, TOTAL
from fastcal.kernels._smooth import GRID
from fastcal.kernels._vector import masked, smaller, square

_POINTS_PER_SIGMA = 16
_LAST_TERM = 3.0  # over sigma; the kernel damps a later coefficient by more than 1e-19


@summing_helper
def _absolute_area(values: Array, n: int) -> float:
    """The integral of the absolute value over [0, 1], of a curve that is level at both ends."""
    area = 0.0
    for j in range(n):
        left, right = abs(values[j]), abs(values[j + 1])
        # The trapezoid rule's error at a corner, by the Euler-Maclaurin formula.
        corner = (left + right) * (1 / 6) - left * right / (left + right)
        area += (left + right) / 2.0 + masked(corner, values[j] * values[j + 1] < 0.0)
    return area / n


@helper
def _error_at(coefficients: Array, sigma: float, values: Array, work: Array) -> float:
    n = 32
    while n < GRID and n * sigma < _POINTS_PER_SIGMA:
        n *= 2
    n_terms = signed(smaller(_LAST_TERM / sigma, n)) + 1
    for k in range(n_terms):
        values[k] = 2.0 * coefficients[k] * decay(0.5 * square(math.pi * sigma * np.int32(k)))
    values[0], values[n] = values[0] / 2.0, values[n] / 2.0
    cosine_sums(values, n_terms, n, work)
    return _absolute_area(values, n)


@helper
def _fixed_point(coefficients: Array, values: Array, work: Array) -> float:
    """The sigma whose error is sigma. The error falls as sigma grows, so the two bracket it."""
    sigma = 0.05
    low, high, last_log, last_gap = 0.0, np.inf, 0.0, 0.0
    for step in range(50):
        error = _error_at(coefficients, sigma, values, work)
        if abs(error - sigma) <= 1e-14 + 1e-12 * sigma:
            return error
        low, high = max(low, min(sigma, error)), min(high, max(sigma, error))
        if high - low <= 1e-14:
            break
        # The secant method, on logarithms: there the gap is nearly linear, with a slope near -1.
        gap = math.log(max(error, 1e-300) / sigma)
        slope = (gap - last_gap) / (math.log(sigma) - last_log) if step else -1.0
        last_log, last_gap = math.log(sigma), gap
        sigma *= math.exp(-gap / slope)
        if not low * (1.0 - 1e-9) <= sigma <= high * (1.0 + 1e-9) or sigma == 0.0:
            sigma = (low + high) / 2.0
    return (low + high) / 2.0


@kernel
def fixed_points(first: int, last: int, sums: Array, errors: Array) -> None:
    """Fill ``errors`` with the smooth ECE of each row of the residual grid's sums."""
    coefficients, values, work = floats(GRID + 1), floats(GRID + 1), floats((4, GRID + 8))
    for row in range(first, last):
        grid, total = sums[row, HEADER:], sums[row, TOTAL]
        for j in range(GRID + 1):
            coefficients[j] = grid[j] / total
        cosine_sums(coefficients, signed(GRID + 1), signed(GRID), work)
        errors[row] = _fixed_point(coefficients, values, work)
