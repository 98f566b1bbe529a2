"""From the residual grid to the smooth ECE.

A Gaussian reflected at 0 and 1 multiplies the k-th cosine coefficient by exp(-(pi k sigma)^2 / 2),
so a wide kernel leaves few coefficients, and these can be evaluated on few points.
"""

import math

import numpy as np

from fastcal.kernels._elementary import exp
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._scan import HEADER, TOTAL
from fastcal.kernels._smooth import GRID

_COSINES = np.cos(np.pi * np.arange(GRID + 1) / GRID)
_SINES = np.sin(np.pi * np.arange(GRID + 1) / GRID)
_POINTS_PER_SIGMA = 16


@kernel
def _cosine_sums(terms: Array, n: int, work: Array) -> None:
    """Replace ``terms[k]`` by the sum over j of ``terms[j] * cos(pi j k / n)``, for j, k <= n.

    That is the real part of a Fourier transform of length 2n, a power of two, padded with zeros.
    Even and odd terms share one complex transform of length n, in Stockham's order.
    """
    real, imag, next_real, next_imag = work[0], work[1], work[2], work[3]
    for j in range(n):
        real[j] = terms[2 * j] if 2 * j <= n else 0.0
        imag[j] = terms[2 * j + 1] if 2 * j < n else 0.0
    half, run = n >> 1, 1
    while run < n:
        for group in range(0, half, run):
            angle = np.uint64(2 * group * (GRID // n))
            cosine, sine = _COSINES[angle], _SINES[angle]
            for offset in range(run):
                a, low = np.uint64(group + offset), np.uint64(2 * group + offset)
                b, high = a + np.uint64(half), low + np.uint64(run)
                real_gap, imag_gap = real[a] - real[b], imag[a] - imag[b]
                next_real[low], next_imag[low] = real[a] + real[b], imag[a] + imag[b]
                next_real[high] = real_gap * cosine + imag_gap * sine
                next_imag[high] = imag_gap * cosine - real_gap * sine
        real, imag, next_real, next_imag, run = next_real, next_imag, real, imag, 2 * run
    for k in range(n + 1):
        up, down, turn = k & (n - 1), (n - k) & (n - 1), k * (GRID // n)
        odd = (imag[up] + imag[down]) * _COSINES[turn] - (real[up] - real[down]) * _SINES[turn]
        terms[k] = (real[up] + real[down] + odd) / 2.0


@helper
def _absolute_area(values: Array, n: int) -> float:
    """The integral of the absolute value over [0, 1], of a curve that is level at both ends."""
    area = 0.0
    for j in range(n):
        left, right = abs(values[j]), abs(values[j + 1])
        area += (left + right) / 2.0
        if values[j] * values[j + 1] < 0.0:
            # The trapezoid rule's error at a corner, by the Euler-Maclaurin formula.
            area += (left + right) / 6.0 - left * right / (left + right)
    return area / n


@kernel
def _error_at(coefficients: Array, sigma: float, values: Array, work: Array) -> float:
    n = 32
    while n < GRID and n * sigma < _POINTS_PER_SIGMA:
        n *= 2
    for k in range(n + 1):
        values[k] = 2.0 * coefficients[k] * exp(-0.5 * (math.pi * sigma * k) ** 2)
    values[0], values[n] = values[0] / 2.0, values[n] / 2.0
    _cosine_sums(values, n, work)
    return _absolute_area(values, n)


@kernel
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
    coefficients, values, work = np.empty(GRID + 1), np.empty(GRID + 1), np.empty((4, GRID + 8))
    for row in range(first, last):
        grid = sums[row, HEADER:]
        for j in range(GRID + 1):
            coefficients[j] = grid[j] / sums[row, TOTAL]
        _cosine_sums(coefficients, GRID, work)
        errors[row] = _fixed_point(coefficients, values, work)
