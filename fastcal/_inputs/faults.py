"""Finds and words what is wrong with input that a kernel has flagged."""

from collections.abc import Callable

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._scan import LOGITS, PROBABILITIES, RANKS

Locate = Callable[[Array], str]
"""Words the position of the first True in a mask."""

OMIT_HINT = 'pass nan_policy="omit" to leave missing values out'


def first(values: Array, mask: Array) -> float:
    """The first value under the mask, with the digits that its own type shows."""
    return float(str(np.broadcast_to(values, mask.shape).flat[mask.argmax()]))


def _range_hint(p: Array, logit_cure: str) -> str:
    low, high = np.nanmin(p), np.nanmax(p)
    if low >= -1e-6 and high <= 1 + 1e-6:
        return "This looks like rounding error: clip to [0, 1] first"
    if low >= 0 and high <= 100:
        return f"If these are percentages, divide by 100; if they are logits, {logit_cure}"
    return f"If these are logits or other raw scores, {logit_cure}"


def check_values(
    p: Array, name: str, domain: int, omit: bool, locate: Locate, logit_cure: str
) -> None:
    """Raise for the first value that is out of range, or else for the first that is missing."""
    if domain == PROBABILITIES:
        if (bad := (p < 0) | (p > 1)).any():
            raise ValueError(
                f"{name} must lie in [0, 1], but is {first(p, bad)} at {locate(bad)}. "
                f"{_range_hint(p, logit_cure)}."
            )
    elif domain not in (LOGITS, RANKS) and (bad := np.isinf(p)).any():
        raise ValueError(f"{name} must be finite, but is {first(p, bad)} at {locate(bad)}")
    if not omit and (bad := np.isnan(p)).any():
        raise ValueError(f"{name} is missing (NaN, null or masked) at {locate(bad)}; {OMIT_HINT}")


def check_outcomes(y: Array, p: Array, omit: bool, locate: Locate) -> None:
    """Raise for the first outcome that is not 0, 1 or -1, or else the first that is missing."""
    if (bad := (y != 0) & (abs(y) != 1) & (y == y)).any():
        if (y[bad] == np.round(y[bad])).all():
            hint = "For two other labels pass pos_label=; for more, use fastcal.multiclass"
        elif np.isin(p[p == p], (0, 1, -1)).all():
            hint = "The arguments look swapped: outcomes come first"
        else:
            hint = "Outcomes come first, and cannot be fractions"
        raise ValueError(
            f"y_true must be 0/1, bool or -1/1, but is {first(y, bad):g} at {locate(bad)}. {hint}."
        )
    if not omit and (bad := y != y).any():
        raise ValueError(f"y_true is missing (NaN, null or masked) at {locate(bad)}; {OMIT_HINT}")


def check_weights(w: Array, name: str, locate: Locate) -> None:
    """Raise for the first weight that is negative or not finite."""
    if (bad := ~((w >= 0) & (w < np.inf))).any():
        raise ValueError(
            f"{name} must be finite and not negative, but is {first(w, bad)} at {locate(bad)}"
        )


def locator(shape: tuple[int, ...]) -> Locate:
    """Words positions in an array of this shape, however the mask has been reshaped."""

    def locate(mask: Array) -> str:
        index = tuple(map(int, np.unravel_index(mask.argmax(), shape or (1,))))
        return f"position {index[0] if len(index) == 1 else index}"

    return locate
