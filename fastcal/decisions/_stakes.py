"""The value, cost and success rate of acting: each one number, or one for each case."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import as_floats, faults
from fastcal._inputs.containers import as_column
from fastcal._inputs.options import check_number
from fastcal._inputs.sample import frozen
from fastcal.kernels._jit import Array

Stakes = tuple[Any, Any, Any]
"""Value, cost and success rate, as floats or unchecked arrays."""

NAMES = "value", "cost", "success_rate"
_NUMBERS = int, float
# One case's value may be negative: a customer who loses money is never worth keeping.
_LIMITS = (
    (-math.inf, math.inf, "be finite"),
    (0.0, math.inf, "be finite and not negative"),
    (0.0, 1.0, "lie in [0, 1]"),
)


def read_stakes(value: Any, cost: Any, success_rate: Any, n: int) -> Stakes:
    """Check single numbers, and the length of arrays."""
    if (
        type(value) in _NUMBERS and type(cost) in _NUMBERS and type(success_rate) is float
        and 0 <= value < math.inf and 0 <= cost < math.inf and 0 <= success_rate <= 1
    ):  # fmt: skip
        return float(value), float(cost), success_rate
    return (
        _read("value", value, n, math.inf, "[)"),
        _read("cost", cost, n, math.inf, "[)"),
        _read("success_rate", success_rate, n, 1, "[]"),
    )


def _read(name: str, stake: Any, n: int, high: float, ends: str) -> Any:
    if stake is None or isinstance(stake, int | float | str):
        return check_number(name, stake, 0, high, ends)
    array = as_floats(stake, name)
    if array.ndim == 0:
        return check_number(name, array.item(), 0, high, ends)
    array = as_column(array, name)
    if len(array) != n:
        raise ValueError(
            f"{name} has {len(array)} rows but y_prob has {n}; give one number or one for each case"
        )
    return frozen(array)


def check_stakes(stakes: Stakes, omit: bool, w: Array | None = None) -> Array | None:
    """Raise for the first bad entry that has weight. Give any cases with one missing."""
    missing = None
    for name, stake, (low, high, rule) in zip(NAMES, stakes, _LIMITS, strict=True):
        if isinstance(stake, float):
            continue
        least, most = float(stake.min()), float(stake.max())
        if low <= least and most <= high and math.isfinite(most - least):
            continue
        locate = faults.locator(stake.shape)
        if w is not None:
            stake = np.where(w.any(axis=0), stake, 0)
        if (bad := (stake < low) | (stake > high) | np.isinf(stake)).any():
            raise ValueError(
                f"{name} must {rule}, but is {faults.first(stake, bad)} at {locate(bad)}"
            )
        absent = np.isnan(stake)
        if not omit and absent.any():
            raise ValueError(
                f"{name} is missing (NaN, null or masked) at {locate(absent)}; {faults.OMIT_HINT}"
            )
        missing = absent if missing is None else missing | absent
    return missing
