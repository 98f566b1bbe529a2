"""What the calibrators of several classes share: their saved fields, and reading new rows."""

import math
from typing import Any

from fastcal._inputs import NO_OUTCOMES
from fastcal._inputs.class_labels import Labels
from fastcal._inputs.classes import Classes, read_classes


def read_for_predicting(fitted: Any, values: Any, nan_policy: str, name: str) -> Classes:
    """New rows for a calibrator, with their columns in the order that it was fitted with."""
    order = fitted.labels or range(fitted.n_classes)
    classes = read_classes(NO_OUTCOMES, values, None, order, nan_policy, fitted.from_logits, name)
    classes.logit_cure = "fit with from_logits=True"
    if classes.n_classes != fitted.n_classes:
        raise ValueError(
            f"this was fitted to {fitted.n_classes} classes, but {name} has {classes.n_classes}"
        )
    return classes


def saved_flag(saved: dict[str, Any], name: str) -> bool:
    """A saved true or false."""
    if type(saved[name]) is not bool:
        raise ValueError(f"{name!r} must be true or false")
    return saved[name]


def _is_label(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (str, bool) or (type(value) is int and abs(value) < 2**64)


def saved_labels(saved: dict[str, Any], count: int | None) -> Labels | None:
    """The saved labels of ``count`` classes, if they have any."""
    labels = saved["labels"]
    if labels is None:
        return None
    if not (type(labels) is list and all(map(_is_label, labels))):
        raise ValueError("'labels' must be null or a list of strings, numbers or booleans")
    if not len(labels) == len(set(labels)) == count:
        raise ValueError("'labels' must name each class once")
    return tuple(labels)
