"""Applies an in-memory function chunk by chunk, and computes nothing until asked."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from fastcal._inputs.containers import as_array, is_dask
from fastcal._inputs.lazy.jobs import Job
from fastcal._inputs.lazy.parts import Assemble, is_frame, share_partitions, stand_in, take_apart

__all__ = ["Job", "map_chunks", "map_models", "map_samples"]

Function = Callable[[Any], Any]


def map_models(function: Function, P: Any, model_axis: int, classes: bool = False) -> Any:
    """A pool, lazily. With ``classes``, the last axis of its result is never split."""
    if not is_dask(P):
        if model_axis != 0 and not isinstance(P, Mapping):
            raise ValueError("a list of Dask collections holds models, so model_axis must be 0")
        whole = [-1] if classes else []
    else:
        whole = [model_axis]
        if classes:
            whole.append(-2 if model_axis in (-1, P.ndim - 1) else -1)
    if classes and all(map(is_frame, take_apart(P, "P")[0])) and (is_dask(P) or _are_series(P)):
        raise ValueError("normalize=True needs a last axis of at least two classes")
    return map_chunks(function, P, "P", whole)


def _are_series(P: Any) -> bool:
    return all(part.ndim == 1 for part in take_apart(P, "P")[0])


def map_samples(function: Function, data: Any, name: str, axis: int, columns: Any = None) -> Any:
    """A function of whole rows, such as a case's class probabilities, lazily along ``axis``."""
    ndim = take_apart(data, name)[0][0].ndim
    whole = [k for k in range(ndim) if k != axis % ndim]
    return map_chunks(function, data, name, whole, columns)


def map_chunks(
    function: Function, data: Any, name: str, whole: Collection[int] = (), columns: Any = None
) -> Any:
    """``function(data)``, lazily, as float64. Wrap the function in a `Job`.

    ``data`` is a Dask collection, or a list or mapping of them. The function must treat positions
    independently, except along each array's ``whole`` axes and a frame's columns. Columns of one
    table give a series or a frame with its index; anything else gives an array. ``columns``
    names a resulting frame's columns, if they are not the input's.
    """
    parts, assemble = take_apart(data, name)
    if all(map(is_frame, parts)) and share_partitions(*parts):
        return _map_partitions(function, parts, assemble, columns)
    if any(is_frame(part) and part.ndim == 2 for part in parts):
        whole = [1]
    return _map_blocks(function, [_as_dask_array(part, name) for part in parts], assemble, whole)


def _try(function: Function, parts: list[Any], assemble: Assemble, shape: list[int]) -> Any:
    """The shape of the result for input of this shape. Bad options are refused here, at once."""
    value = 1 / max(shape[-1], 1)  # valid as a score, a probability or a row of class probabilities
    return np.shape(function(assemble([stand_in(part, tuple(shape), value) for part in parts])))


def _call(function: Function, assemble: Assemble, *chunks: Any) -> Any:
    try:
        return np.asarray(function(assemble(chunks)))
    except ValueError as fault:
        fault.add_note("Any position counts from the start of one chunk of the Dask input.")
        raise


def _labelled(function: Function, assemble: Assemble, columns: Any, *partitions: Any) -> Any:
    import pandas

    index = partitions[0].index
    values = _call(function, assemble, *partitions) if len(index) else None
    if columns is None:
        return pandas.Series(values, index, float, copy=False)
    return pandas.DataFrame(values, index, columns, float, copy=False)


def _map_partitions(function: Function, frames: list[Any], assemble: Assemble, names: Any) -> Any:
    from dask.dataframe import map_partitions

    head = frames[0]
    shape = [1, len(head.columns)] if head.ndim == 2 else [1]
    result = _try(function, frames, assemble, shape)
    if len(result) > head.ndim:  # a batch of curves, each applied to the same scores
        return _map_blocks(function, [_as_dask_array(f, "") for f in frames], assemble, ())
    columns: Any = None if len(result) == 1 else range(result[1])
    if list(result) == shape and head.ndim == 2:
        columns = head.columns if names is None else list(names)
    task = partial(_labelled, function, assemble, columns)
    return map_partitions(task, *frames, meta=task(head._meta), enforce_metadata=False)


def _as_dask_array(part: Any, name: str) -> Any:
    import dask.array

    if is_frame(part):
        return part.astype(float).to_dask_array()
    return part if is_dask(part) else dask.array.from_array(as_array(part, name), -1, asarray=False)


def _map_blocks(
    function: Function, arrays: list[Any], assemble: Assemble, whole: Collection[int]
) -> Any:
    from dask.array import blockwise

    head = arrays[0]
    for array in arrays:
        _require_alike(head, array)
    free = [k for k in range(head.ndim) if k not in whole and k - head.ndim not in whole]
    shape = [1 if k in free else size for k, size in enumerate(head.shape)]
    if math.isnan(sum(shape)):
        raise ValueError("the number of models or classes is unknown; call .compute_chunk_sizes()")
    # Lengthening each free axis in turn shows where it lies in the result.
    result = _try(function, arrays, assemble, shape)
    labels = list(range(head.ndim, head.ndim + len(result)))
    for k in free:
        longer = _try(function, arrays, assemble, [*shape[:k], 2, *shape[k + 1 :]])
        labels[int(np.argmax(np.subtract(longer, result)))] = k
    new_axes = {
        label: size for label, size in zip(labels, result, strict=True) if label not in free
    }
    operands = [item for array in arrays for item in (array, tuple(range(head.ndim)))]
    return blockwise(
        partial(_call, function, assemble), tuple(labels), *operands, new_axes=new_axes,
        concatenate=True, meta=np.empty((0,) * len(labels)), dtype=float, token="fastcal",
    )  # fmt: skip


def _require_alike(head: Any, other: Any) -> None:
    if head.ndim != other.ndim or any(
        a != b and not math.isnan(a + b) for a, b in zip(head.shape, other.shape, strict=False)
    ):
        raise ValueError(f"one model has shape {other.shape} but another has {head.shape}")
    for a, b in zip(head.chunks, other.chunks, strict=True):
        if math.isnan(sum(a) + sum(b)) and (len(a) != len(b) or not math.isnan(max(a[0], b[0]))):
            raise ValueError(
                "the models' chunks cannot be lined up while their sizes are unknown; "
                "call .compute_chunk_sizes() on arrays, or .to_dask_array(lengths=True) on series"
            )
