"""Whether rounding explains why a row of probabilities does not sum to 1."""

import numpy as np

from fastcal.kernels._jit import Array, helper, summing_helper
from fastcal.kernels._vector import to_bits


@helper
def sum_tolerance(n_classes: int) -> float:
    """What is always allowed: a softmax in float32, whatever type holds it now."""
    return 1e-4 + n_classes * 2.0**-24


@helper
def _is_whole(x: float) -> bool:
    return abs(x - np.rint(x)) <= x * 2.0**-22  # the decimal may be held as float32


@summing_helper
def _has_few_decimals(row: Array, excess: float) -> bool:
    """Whether the row lies on a grid of two decimals or more that is coarse enough."""
    movable = 0
    for k in range(row.size):
        movable += (row[k] > 0.0) | (excess < 0.0)  # a zero cannot have been rounded up
    finest, scale = 0.5 * movable / abs(excess) * (1.0 + 1e-4), 100.0
    if scale > finest:
        return False
    while 10.0 * scale <= finest:
        scale *= 10.0
    on_grid = 0
    for k in range(row.size):
        on_grid += _is_whole(row[k] * scale)
    return on_grid == row.size


@summing_helper
def _has_few_digits(row: Array, excess: float, scale: float) -> bool:
    """The same for significant digits: three if ``scale`` is 1,000."""
    on_grid, slack = 0, 0.0
    for k in range(row.size):
        x = row[k]
        own = scale * (1.0 if x >= 0.1 else 10.0 if x >= 0.01 else 100.0 if x >= 0.001 else 1e3)
        on_grid += _is_whole(x * own) | (x < 1e-4)
        slack += 0.5 / own
    return on_grid == row.size and abs(excess) <= slack


@summing_helper
def _has_few_bits(row: Array, excess: float) -> bool:
    """The same for bfloat16 and float16, allowing for a few roundings on the way."""
    bits = 0
    for k in range(row.size):
        bits |= to_bits(row[k])
    if bits & ((1 << 45) - 1) == 0:
        return abs(excess) <= 2.0**-6
    return bits & ((1 << 42) - 1) == 0 and abs(excess) <= 2.0**-9 + sum_tolerance(row.size)


@helper
def is_rounded(row: Array, total: float) -> bool:
    """Whether float64 values in [0, 1] with this total could be a rounded distribution."""
    excess = total - 1.0
    return abs(excess) <= sum_tolerance(row.size) or (
        total > 0.0
        and (
            _has_few_decimals(row, excess)
            or _has_few_bits(row, excess)
            or _has_few_digits(row, excess, 1e3)
            or _has_few_digits(row, excess, 1e4)
        )
    )
