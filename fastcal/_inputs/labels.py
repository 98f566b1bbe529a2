"""Binary outcomes."""

from typing import Any

import numpy as np

from fastcal._inputs.containers import as_floats, find_missing, find_text
from fastcal.kernels._jit import Array

READ_IN_PLACE = frozenset(map(np.dtype, "bBhHiIlLqQfd"))
BOOL = np.dtype(bool)


def plain(value: Any) -> Any:
    """A Python value in place of a NumPy scalar, for messages."""
    return value.item() if isinstance(value, np.generic) else value


def as_outcomes(y: Array) -> Array:
    """Outcomes in a form that kernels read and check: numbers, with NaN where missing."""
    if type(y) is np.ndarray:
        if y.dtype == BOOL:
            return y.view(np.uint8)
        if y.dtype in READ_IN_PLACE:
            return y
    if text := find_text(y):
        raise ValueError(
            f"y_true holds labels such as {text}; say which is the event with pos_label="
        )
    return as_floats(y, "y_true")


class NamedLabels:
    """Turns any two labels into 0 and 1, remembering the other label from block to block."""

    def __init__(self, positive: Any) -> None:
        self.positive = positive
        self.negative: Any = None

    def __call__(self, y: Array) -> Array:
        missing = find_missing(y)
        labels = np.ma.getdata(y)[~missing] if missing.any() else np.ma.getdata(y)
        events = np.asarray(labels == self.positive)
        if not events.all():
            if self.negative is None:
                self.negative = plain(labels.flat[events.argmin()])
            strays = ~events & (labels != self.negative)
            if strays.any():
                self._refuse(plain(labels.flat[strays.argmax()]), bool(events.any()))
        if labels.size == y.size:
            return events.view(np.uint8)
        outcomes = np.full(y.shape, np.nan, np.float32)
        outcomes[~missing] = events
        return outcomes

    def _refuse(self, stray: Any, has_positive: bool) -> None:
        if has_positive:
            raise ValueError(
                f"y_true has more than two labels: {self.positive!r}, {self.negative!r} and "
                f"{stray!r}; for several classes use fastcal.multiclass"
            )
        raise ValueError(
            f"pos_label={self.positive!r} is neither of y_true's labels {self.negative!r} and "
            f"{stray!r}"
        )
