"""From a user's arguments to a `Sample`."""

import sys
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastcal._inputs.containers import (
    BLOCK,
    FLOAT64,
    FLOATS,
    Columns,
    as_array,
    dropped_bits,
    holds_dask,
    is_long_column,
    named_columns,
)
from fastcal._inputs.labels import BOOL, READ_IN_PLACE, named_labels
from fastcal._inputs.options import check_flag, omits_missing
from fastcal._inputs.sample import DROPPED_BITS, NO_OUTCOMES, Sample
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import (
    LOGITS,
    PROBABILITIES,
)

_NOTHING_TO_CONVERT = READ_IN_PLACE | {BOOL}


def read(
    y: Any,
    p: Any,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    domain: int = PROBABILITIES,
    name: str = "y_prob",
) -> Sample:
    """Line up a user's arguments. Shapes are checked here, and values by the kernels."""
    sample = Sample()
    sample.domain, sample.value_name = domain, name
    if nan_policy != "raise":
        sample.omit = omits_missing(nan_policy)
    # The commonest calls skip the steps further down, which take longer than a small kernel.
    if type(p) is np.ndarray and sample_weight is axis is pos_label is None and p.ndim == 1:
        n = len(p)
        y = _zeros(n) if y is NO_OUTCOMES else y
        if type(y) is np.ndarray and p.dtype is FLOAT64 and y.ndim == 1 and 0 < n == len(y):
            y = y.view(np.uint8) if y.dtype is BOOL else y
            if y.dtype in READ_IN_PLACE:
                y, p = y[None], p[None]
                y.setflags(False)
                p.setflags(False)
                sample.y, sample.p, sample.n = y, p, n
                return sample

    if isinstance(p, Sample):  # made from a matrix of classes
        return p
    if "dask" in sys.modules and (holds_dask(p) or holds_dask(y) or holds_dask(sample_weight)):
        from fastcal._inputs.lazy.sample import read_lazily

        return read_lazily(y, p, sample_weight, axis, pos_label, nan_policy, domain, name)
    full_shape = _read_predictions(sample, p, axis)
    if y is NO_OUTCOMES:
        sample.y = _zeros(sample.n)[None]
    else:
        sample.y = _read_beside(sample, y, "y_true", full_shape)
    if sample_weight is not None:
        sample.w = _read_beside(sample, sample_weight, "sample_weight", full_shape)
    if sample.n == 0 or sample.n_rows == 0:
        raise ValueError(f"{sample.value_name} is empty")
    if pos_label is not None:
        sample.labels = named_labels(pos_label)
    in_place = (
        pos_label is None
        and _is_array_of(sample.y, _NOTHING_TO_CONVERT)
        and _is_array_of(sample.p, FLOATS)
        and (sample.w is None or _is_array_of(sample.w, (FLOAT64,)))
    )
    sample.ready = in_place or sample.n * sample.n_rows <= BLOCK
    if sample.ready:
        sample.y, sample.p, sample.w = sample.block(0, sample.n)
        sample.labels = None
    return sample


def _zeros(n: int) -> Array:
    return np.ndarray((n,), np.uint8, b"\0", strides=(0,))


def _is_array_of(array: Any, dtypes: Any) -> bool:
    return type(array) is np.ndarray and array.dtype in dtypes


def _read_predictions(sample: Sample, p: Any, axis: int | None) -> tuple[int, ...]:
    """Set the sample's predictions and batch; return the shape that they came in."""
    name = sample.value_name
    if table := named_columns(p):
        names, columns = table
        is_frame = hasattr(p, "shape")
        if is_frame and axis not in (None, 0, -2):
            raise ValueError(f"a data frame's columns are models, so axis cannot be {axis}")
        sample.p = Columns(columns, [f"model {name!r}" for name in names])
        if len(names) > 1 or not is_frame or axis is not None:
            sample.names, sample.shape, sample.axis = names, (len(names),), 0 if is_frame else -1
    elif is_long_column(p) and axis in (None, 0, -1):
        sample.p = Columns([p], [name])
    else:
        array = as_array(p, name)
        sample.dropped_bits = DROPPED_BITS[dropped_bits(p, array)]
        if array.ndim == 1 and axis in (None, 0, -1):
            sample.p = array[None]
        else:
            _read_batch(sample, array, axis)
    if sample.domain == LOGITS:  # their probabilities are computed in float64
        sample.dropped_bits = DROPPED_BITS[0]
    elif isinstance(sample.p, Columns):
        sample.dropped_bits = sample.p.dropped_bits
    sample.n_rows, sample.n = sample.p.shape
    position = sample.axis % (len(sample.shape) + 1)
    return (*sample.shape[:position], sample.n, *sample.shape[position:])


def _read_batch(sample: Sample, array: Array, axis: int | None) -> None:
    name = sample.value_name
    if array.ndim == 0:
        raise ValueError(f"{name} must be an array or a list, not {type(array.item()).__name__}")
    if axis is None:
        if array.shape[1:] != (1,):
            raise ValueError(
                f"{name} has shape {array.shape}. For the output of predict_proba pass P[:, 1]; "
                "for several models name the sample axis with axis=; for several classes use "
                "fastcal.multiclass."
            )
        sample.p = array.T
        return
    sample.axis = normalize_axis_index(axis, array.ndim) - array.ndim
    rows = array if sample.axis == -1 else np.moveaxis(array, axis, -1)
    sample.shape = rows.shape[:-1]
    sample.p = rows.reshape(-1 if rows.size else 0, rows.shape[-1])


def _read_beside(sample: Sample, container: Any, name: str, full_shape: tuple[int, ...]) -> Any:
    """Outcomes or weights, as rows that repeat along the predictions' rows."""
    rows: Any
    if is_long_column(container):
        rows = Columns([container], [name])
    elif (array := as_array(container, name)).ndim == 1:
        rows = array[None]
    elif array.shape == (sample.n, 1):
        rows = array.T
    else:
        return _broadcast(sample, array, name, full_shape)
    if rows.shape[1] != sample.n:
        along = f" along axis {sample.axis % len(full_shape)}" if sample.shape else ""
        raise ValueError(
            f"{name} has {rows.shape[1]} rows but {sample.value_name} has {sample.n}{along}"
        )
    return rows


def _broadcast(sample: Sample, array: Array, name: str, full_shape: tuple[int, ...]) -> Array:
    sizes = zip(array.shape[::-1], full_shape[::-1], strict=False)
    padded = array[(None,) * (len(full_shape) - array.ndim)] if array.ndim else array
    if (
        padded.ndim != len(full_shape)
        or any(size not in (1, wanted) for size, wanted in sizes)
        or padded.shape[sample.axis] != sample.n
    ):
        raise ValueError(f"{name} has shape {array.shape} but {sample.value_name} has {full_shape}")
    rows = padded if sample.axis == -1 else np.moveaxis(padded, sample.axis, -1)
    while rows.ndim > 1 and len(rows) == 1:
        rows = rows[0]  # kernels repeat the rest
    for axis, size in enumerate(sample.shape[len(sample.shape) + 1 - rows.ndim :]):
        if rows.shape[axis] != size:
            rows = rows.repeat(size, axis)
    return rows.reshape(-1 if rows.size else 0, sample.n)


def domain_of(from_logits: bool) -> int:
    """What a metric's predictions are."""
    return (
        LOGITS
        if from_logits is not False and check_flag("from_logits", from_logits)
        else PROBABILITIES
    )
