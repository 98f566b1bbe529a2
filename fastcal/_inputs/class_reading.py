"""From a user's arguments to `Classes`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastcal._inputs.class_labels import (
    check_labels,
    labels_from_names,
    positions_of,
)
from fastcal._inputs.classes import Classes
from fastcal._inputs.containers import (
    FLOATS,
    Columns,
    as_array,
    as_column,
    dropped_bits,
    library_of,
    named_columns,
)
from fastcal._inputs.options import check_flag, omits_missing
from fastcal._inputs.sample import NO_OUTCOMES
from fastcal.kernels._jit import Array

MAX_CLASSES = 1_000_000


def _read_values(classes: Classes, values: Any, order: Sequence[Any] | None) -> list[Any] | None:
    """Set the matrix, with named columns in ``order`` if that names them; return any names."""
    table = None if type(values) is np.ndarray else _names_and_columns(values)
    names, columns = table or (None, None)
    positions = positions_of(order, names) if order and names else None
    if names and columns:
        chosen = positions or range(len(names))
        classes.values = Columns(
            [columns[k] for k in chosen], [f"column {names[k]!r}" for k in chosen]
        )
        classes.dropped_bits = int(classes.values.dropped_bits.min())
        shape = classes.values.shape[::-1]
    else:
        array = as_array(values, classes.name)
        classes.values = array[:, positions] if positions else array
        classes.dropped_bits, shape = dropped_bits(values, array), array.shape
    if len(shape) != 2 or shape[1] < 2:
        raise ValueError(
            f"{classes.name} must have shape (rows, classes) with at least two classes, but has "
            f"{shape}. For a single row pass [row]; for one probability a row use the binary "
            "functions, such as fastcal.ece."
        )
    classes.n, classes.n_classes = shape
    if classes.n_classes > MAX_CLASSES:
        raise ValueError(f"{classes.name} has {shape[1]:,} classes; the limit is {MAX_CLASSES:,}")
    return names


def _names_and_columns(values: Any) -> tuple[list[Any], list[Any] | None] | None:
    is_frame = library_of(values) == "pandas" and values.ndim == 2
    if is_frame and len(dtypes := set(values.dtypes)) == 1 and dtypes <= FLOATS:
        return list(values.columns), None  # usually one block, which NumPy reads in place
    return named_columns(values)


def _read_beside(classes: Classes, container: Any, name: str) -> Array:
    array = as_array(container, name)
    if array.ndim != 1:
        if name == "y_true" and array.ndim == 2 and array.shape[1] > 1:
            raise ValueError(
                f"y_true must hold one label a row, but has shape {array.shape}. Labels come "
                "first; for one-hot rows pass y_true.argmax(axis=1)."
            )
        array = as_column(array, name)
    if len(array) != classes.n:
        hint = "; classes belong on the last axis" if len(array) == classes.n_classes else ""
        raise ValueError(f"{name} has {len(array)} rows but {classes.name} has {classes.n}{hint}")
    return array


def refuse_swapped(y: Any, values: Any) -> None:
    """Raise if the matrix came first and the labels second."""
    if getattr(values, "ndim", 2) == 1 and getattr(y, "ndim", 1) == 2 and y.shape[1] > 1:
        raise ValueError("the arguments look swapped: labels come first, and then the matrix")


def read_classes(
    y: Any, values: Any, sample_weight: Any = None, labels: Any = None, nan_policy: str = "raise",
    from_logits: bool = False, name: str = "y_prob",
) -> Classes:  # fmt: skip
    """Line up a user's arguments. Shapes are checked here, and values by the kernels.

    With ``NO_OUTCOMES``, ``labels`` are a fit's, and columns named after them are put in its order.
    """
    classes = Classes()
    classes.name, classes.omit = name, omits_missing(nan_policy)
    classes.logits = check_flag("from_logits", from_logits)
    if y is NO_OUTCOMES:
        _read_values(classes, values, labels)
        return classes
    refuse_swapped(y, values)
    names = _read_values(classes, values, None)
    classes.y = _read_beside(classes, y, "y_true")
    if sample_weight is not None:
        classes.w = _read_beside(classes, sample_weight, "sample_weight")
    if classes.n == 0:
        raise ValueError(f"{name} is empty")
    if labels is not None:
        labels = check_labels(labels, classes.n_classes)
        if names and positions_of(labels, names):
            raise ValueError(f"labels and the column names of {name} are in different orders")
        classes.labels = None if labels == tuple(range(len(labels))) else labels
    elif names:
        classes.labels = labels_from_names(classes.y, names)
    return classes
