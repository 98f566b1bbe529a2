"""From the labels of several classes to the columns that they stand for."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from fastcal._inputs.containers import as_column, find_missing
from fastcal._inputs.labels import plain
from fastcal.kernels._class_rows import NO_LABEL
from fastcal.kernels._jit import Array

Labels = tuple[Any, ...]

UNKNOWN = -1


def check_labels(labels: Any, n_classes: int) -> Labels:
    """One distinct label for each column, as Python values."""
    if isinstance(labels, set | frozenset | str):
        raise TypeError(
            f"labels must be a list in the columns' order, not a {type(labels).__name__}"
        )
    array = as_column(np.array(labels, object) if isinstance(labels, list) else labels, "labels")
    if len(array) != n_classes:
        raise ValueError(f"there are {len(array)} labels but {n_classes} columns")
    if find_missing(array).any():
        raise ValueError("labels holds a missing value")
    values = tuple(map(plain, array.tolist()))
    if len(set(values)) < n_classes:
        twice = next(value for k, value in enumerate(values) if values.index(value) < k)
        raise ValueError(f"labels holds {twice!r} more than once")
    return values


def encode(y: Array, labels: Labels | None, n_classes: int) -> Array:
    """Each label's column as int64: NO_LABEL where it is missing, out of range where unknown."""
    if labels is None and type(y) is np.ndarray and y.dtype.kind in "biu":
        return np.ascontiguousarray(y, np.int64)
    missing, values = find_missing(y), np.ma.getdata(y)
    if values.dtype.kind in "biuf" and labels is None:
        whole = (values >= 0) & (values < n_classes) & (values == np.floor(values))
        codes = np.where(whole, values, np.int8(UNKNOWN)).astype(np.int64)
    elif values.dtype.kind in "biuf" and (known := np.array(labels)).dtype.kind in "biuf":
        order = known.argsort()
        codes = order.take(known[order].searchsorted(values), mode="clip")
        codes[known[codes] != values] = UNKNOWN
    else:
        columns = {label: k for k, label in enumerate(labels or range(n_classes))}
        codes = np.fromiter(map(columns.get, values.tolist(), repeat(UNKNOWN)), np.int64, len(y))
    codes[missing] = NO_LABEL
    return codes


def _covers(y: Array, labels: Labels | None, n_classes: int) -> bool:
    codes = encode(y, labels, n_classes)
    return bool((((codes >= 0) & (codes < n_classes)) | (codes == NO_LABEL)).all())


def labels_from_names(y: Array, names: Sequence[Any]) -> Labels | None:
    """A table's column names, if they are what ``y`` holds. A CSV header's "3" names class 3."""
    readings = [tuple(map(plain, names))]
    if all(isinstance(name, str) and name.removeprefix("-").isdecimal() for name in names):
        readings.append(tuple(map(int, names)))
    count = len(names)
    for labels in readings:
        if labels == tuple(range(count)) or len(set(labels)) < count:
            return None
        if _covers(y[:1], labels, count) and _covers(y, labels, count):
            if set(labels) != set(range(count)) and _covers(y, None, count):
                raise ValueError(
                    "y_true could hold the columns' names or their positions; pass labels="
                )
            return labels
    return None


def positions_of(labels: Sequence[Any], names: Sequence[Any]) -> list[int] | None:
    """Where each label's column is, if the columns are named after the labels in another order."""
    given, wanted = [str(plain(name)) for name in names], list(map(str, labels))
    if given == wanted:
        return None
    position = {name: k for k, name in enumerate(given)}
    if position.keys() == set(wanted) and len(position) == len(given):
        return [position[label] for label in wanted]
    # Numbers may be mere positions, but a word in another class's place is a mistake.
    for k, label in enumerate(labels):
        if isinstance(label, str) and not label.isdecimal() and position.get(label, k) != k:
            raise ValueError(
                f"the class {label!r} belongs in column {k} but names column {position[label]}, "
                "and the other columns' names do not match the labels"
            )
    return None


def explain_label(value: Any, labels: Labels | None, n_classes: int, position: int) -> str:
    """Why a label has no column, and the cure."""
    start = f"y_true is {plain(value)!r} at position {position}"
    if labels is not None:
        shown = ", ".join(map(repr, labels[:10])) + (", ..." if n_classes > 10 else "")
        return f"{start}, which is not among the labels {shown}"
    return (
        f"{start}, which is not a column number from 0 to {n_classes - 1}. For other labels, list "
        "them in the columns' order with labels=, such as labels=model.classes_."
    )
