"""Exponentials, logarithms and their kin, written to vectorise, unlike calls into libm."""

import math

import numpy as np

from fastcal.kernels._jit import Array, helper, summing_helper
from fastcal.kernels._vector import (
    ROUNDER,
    clip,
    from_bits,
    larger,
    multiply_add,
    polynomial,
    shift_right,
    square,
    to_bits,
    weight_at,
)

SMALLEST_NORMAL = 2.0**-1022

_LOG2_E = 1 / math.log(2)
# The high part ends in 21 zero bits, so that its product with any exponent is exact.
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ONE_BITS = 1023 << 52
# Taylor series, after their leading terms, cut where the next term is under 2^-55 of the sum.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 14))
_ATANH_SERIES = tuple(2 / k for k in range(3, 22, 2))


@helper
def _exp_parts(x: float) -> tuple[float, int]:
    """``exp(x)`` as a factor near 1 and a power of two."""
    shifted = multiply_add(x, _LOG2_E, ROUNDER)
    power = shifted - ROUNDER
    rest = multiply_add(power, -_LN2_LOW, multiply_add(power, -_LN2_HIGH, x))
    factor = 1.0 + multiply_add(rest * rest, polynomial(rest, _EXP_SERIES), rest)
    return factor, to_bits(shifted) - to_bits(ROUNDER)


@helper
def exp(x: float) -> float:
    """e to the power ``x``, for any float64, to one unit in the last place."""
    factor, power = _exp_parts(clip(x, -746.0, 710.0))
    # Two steps reach the subnormal numbers and infinity, which one exponent field cannot.
    half = shift_right(power + 2046, 1)
    return factor * from_bits(half << 52) * from_bits((power + 2046 - half) << 52)


@helper
def decay(x: float) -> float:
    """``exp(-abs(x))``, levelling off near 1e-304. Quicker than `exp`."""
    factor, power = _exp_parts(larger(-abs(x), -700.0))
    return from_bits(to_bits(factor) + (power << 52))


@helper
def _log_scaled(x: float, bias: float) -> float:
    """``log(x / 2**(bias - 1023))`` for a positive, normal, finite ``x``."""
    field = shift_right(to_bits(x) + (_ONE_BITS - _SQRT_HALF_BITS), 52)
    excess = from_bits(to_bits(x) + _ONE_BITS - (field << 52)) - 1.0
    power = from_bits(to_bits(ROUNDER) + field) - (ROUNDER + bias)
    # log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f keeps the leading term exact.
    s = excess / (2.0 + excess)
    tail = multiply_add(s * s, polynomial(s * s, _ATANH_SERIES), -excess)
    return multiply_add(power, _LN2_HIGH, multiply_add(s, tail, power * _LN2_LOW) + excess)


@helper
def log_normal(x: float) -> float:
    """The logarithm of a finite ``x`` of at least `SMALLEST_NORMAL`. Quicker than `log`."""
    return _log_scaled(x, 1023.0)


@helper
def log(x: float) -> float:
    """The natural logarithm of any float64, to one unit in the last place."""
    subnormal = x < SMALLEST_NORMAL
    result = _log_scaled(x * (2.0**54 if subnormal else 1.0), 1077.0 if subnormal else 1023.0)
    special = -np.inf if x == 0.0 else (x if x > 0.0 else np.nan)
    return result if (x > 0.0) & (x < np.inf) else special


@summing_helper
def sum_logs(values: Array, weights: Array | None) -> float:
    """The weighted sum of the logarithms of one tile of finite values, none negative."""
    if weights is None:
        # Multiply the mantissas and add the exponents: one logarithm serves the whole tile.
        product, fields, abnormal = 1.0, 0, 0
        for i in range(values.size):
            field = shift_right(to_bits(values[i]), 52)
            product *= from_bits(to_bits(values[i]) + _ONE_BITS - (field << 52))
            fields += field
            abnormal |= field - 1
        if abnormal >= 0:
            whole = shift_right(to_bits(product), 52) - 1023
            mantissa = from_bits(to_bits(product) - (whole << 52))
            return math.log(mantissa) + (fields + whole - 1023 * values.size) * math.log(2.0)
    total = 0.0
    for i in range(values.size):
        total += weight_at(weights, i) * log(values[i])
    return total


@helper
def sigmoid(z: float) -> float:
    """``1 / (1 + exp(-z))``."""
    return 1.0 / (1.0 + exp(-z))


@helper
def lesser_share(z: float) -> float:
    """``sigmoid(-abs(z))`` to 1e-13, levelling off near 1e-304, in half the time of `sigmoid`."""
    x = larger(-abs(z), -700.0)
    shifted = multiply_add(x, _LOG2_E, ROUNDER)
    rest = multiply_add(shifted - ROUNDER, -math.log(2.0), x)
    # Padé's approximant makes the exponential a ratio, whose division the sigmoid needs anyway.
    even = multiply_add(multiply_add(square(rest), 30.0, 3360.0), square(rest), 30240.0)
    odd = multiply_add(square(rest) + 420.0, square(rest), 15120.0)
    top = from_bits(to_bits(multiply_add(rest, odd, even)) + (to_bits(shifted) << 52))
    return top / (top + multiply_add(-rest, odd, even))


@helper
def clamped_pair(p: float, eps: float) -> tuple[float, float]:
    """``p`` and ``1 - p``, each held within ``eps`` of its ends, however small ``eps`` is."""
    return clip(p, eps, 1.0 - eps), clip(1.0 - p, eps, 1.0 - eps)


@helper
def logit(p: float, eps: float) -> float:
    """``log(p / (1 - p))``, with ``p`` clamped to ``[eps, 1 - eps]``; ``eps`` is 1e-300 or more."""
    event, no_event = clamped_pair(p, eps)
    return log_normal(event / no_event)
