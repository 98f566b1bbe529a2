"""What the calibrators of several classes share: their saved fields, and reading new rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastcal._inputs import NO_OUTCOMES
from fastcal._inputs.class_labels import Labels, positions_of
from fastcal._inputs.class_reading import read_classes
from fastcal._inputs.classes import PLAIN_FROM, Classes
from fastcal._inputs.containers import holds_dask
from fastcal._inputs.options import check_flag
from fastcal.kernels._jit import Array


def check_as_fitted(fitted: Any, from_logits: bool | None) -> None:
    """Refuse a `predict` whose ``from_logits`` contradicts the fit's."""
    if from_logits is not None and check_flag("from_logits", from_logits) != fitted.from_logits:
        raise ValueError(f"this was fitted with from_logits={fitted.from_logits}")


def predict_classes(
    fitted: Any, apply: Callable[[Classes], Array], values: Any, from_logits: bool | None,
    nan_policy: str,
) -> Any:  # fmt: skip
    """``apply`` to new rows, whose columns are put in the order of the fit. Dask stays lazy."""
    check_as_fitted(fitted, from_logits)
    name, order = (
        "logits" if fitted.from_logits else "y_prob",
        fitted.labels or range(fitted.n_classes),
    )
    if holds_dask(values):
        from fastcal._inputs.lazy.mapping import Job, map_samples

        names = list(getattr(values, "columns", ()))
        positions = positions_of(order, names)
        job = Job(type(fitted).predict, fitted, from_logits=from_logits, nan_policy=nan_policy)
        return map_samples(job, values, name, 0, positions and [names[k] for k in positions])
    classes = read_classes(NO_OUTCOMES, values, None, order, nan_policy, fitted.from_logits, name)
    classes.logit_cure = "fit to logits"
    if classes.n_classes != fitted.n_classes:
        raise ValueError(
            f"this was fitted to {fitted.n_classes} classes, but {name} has {classes.n_classes}"
        )
    if classes.n == 0:
        return np.empty((0, classes.n_classes))
    doubtful = classes.logits and from_logits is None and classes.n >= PLAIN_FROM
    if doubtful and (classes.holds_probabilities() or classes.holds_percentages()):
        raise ValueError(
            "these rows are probabilities or percentages, but this was fitted to logits; pass "
            "their logarithms, or from_logits=True if they really are logits"
        )
    return apply(classes)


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
