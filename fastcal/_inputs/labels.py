"""Binary outcomes."""

from collections.abc import Mapping, Sequence, Set
from numbers import Number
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


def _kind_of(label: Any) -> type:
    """Labels of different kinds never equal each other, however alike they print."""
    if isinstance(label, Number | np.bool_):
        return Number
    return next(kind for kind in (str, bytes, object) if isinstance(label, kind))


def _equal(labels: Array, label: Any) -> Array:
    # NumPy would garble a subclass of str, such as an enum's member, in making text of it.
    if isinstance(label, str) and type(label) is not str:
        return np.asarray(labels == np.array(label, object))
    return np.asarray(labels == label)


class NamedLabels:
    """Turns any two labels into 0 and 1, remembering the other label from block to block."""

    def __init__(self, positive: Any) -> None:
        label = np.asarray(positive, object)
        if label.ndim > 0 or isinstance(positive, Set | Mapping) or find_missing(label):
            raise ValueError(f"pos_label must be one of y_true's labels; got {positive!r}")
        # A tensor or a 0-D array stands for the value that it holds.
        self.positive = plain(label.item())
        self.negative: Any = None
        self.saw_positive = False

    def absorb(self, other: "NamedLabels") -> None:
        """Take note of what another part of the data held, and refuse a third label."""
        self.saw_positive |= other.saw_positive
        if self.negative is None:
            self.negative = other.negative
        elif other.negative is not None and other.negative != self.negative:
            self._refuse(other.negative)

    @classmethod
    def joined(cls, parts: Sequence["NamedLabels"]) -> "NamedLabels":
        """What several parts held between them."""
        whole = cls(parts[0].positive)
        whole.saw_positive = any(part.saw_positive for part in parts)
        for part in parts:
            whole.absorb(part)
        return whole

    def __call__(self, y: Array) -> Array:
        missing = find_missing(y)
        labels = np.ma.getdata(y)[~missing] if missing.any() else np.ma.getdata(y)
        events = _equal(labels, self.positive)
        self.saw_positive = self.saw_positive or bool(events.any())
        if not events.all():
            if self.negative is None:
                self.negative = plain(labels.flat[events.argmin()])
            strays = ~(events | _equal(labels, self.negative))
            if strays.any():
                self._refuse(plain(labels.flat[strays.argmax()]))
            # With one class alone, "1" for 1 would silently make every event a non-event.
            if _kind_of(self.negative) is not _kind_of(self.positive):
                raise ValueError(
                    f"pos_label={self.positive!r} ({type(self.positive).__name__}) differs in type "
                    f"from y_true's label {self.negative!r} ({type(self.negative).__name__})"
                )
        if labels.size == y.size:
            return events.view(np.uint8)
        outcomes = np.full(y.shape, np.nan, np.float32)
        outcomes[~missing] = events
        return outcomes

    def _refuse(self, stray: Any) -> None:
        if self.saw_positive:
            raise ValueError(
                f"y_true has more than two labels: {self.positive!r}, {self.negative!r} and "
                f"{stray!r}; for several classes use fastcal.multiclass"
            )
        raise ValueError(
            f"pos_label={self.positive!r} is neither of y_true's labels {self.negative!r} and "
            f"{stray!r}"
        )


def named_labels(pos_label: Any) -> NamedLabels:
    """A caller that reads data in parts passes its own `NamedLabels`, to learn what they held."""
    return pos_label if isinstance(pos_label, NamedLabels) else NamedLabels(pos_label)
