"""From whatever holds a user's numbers to NumPy arrays."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
FLOATS = frozenset({FLOAT32, FLOAT64})

BLOCK = 1 << 18
"""Values converted at a time, where a one-pass function cannot read its input in place."""


def library_of(container: Any) -> str:
    """The top-level package that defines the container's type."""
    return type(container).__module__.partition(".")[0]


def is_dask(container: Any) -> bool:
    """Whether this is a lazy Dask collection."""
    return hasattr(type(container), "__dask_graph__")


def holds_dask(container: Any) -> bool:
    """Whether this is a Dask collection, or a list or mapping of models with one among them."""
    if "dask" not in sys.modules or type(container) is np.ndarray:
        return False
    if isinstance(container, list | tuple):
        nested = len(container) > 0 and hasattr(container[0], "__len__")
        return nested and not isinstance(container[0], str) and any(map(is_dask, container))
    if isinstance(container, Mapping):
        return any(map(is_dask, container.values()))
    return is_dask(container)


def as_array(container: Any, name: str) -> Array:
    """The container's values, without a copy where possible. A masked array keeps its mask."""
    if type(container) is np.ndarray:
        return container
    if isinstance(container, np.ma.MaskedArray):
        return container if np.ma.is_masked(container) else np.asarray(container)
    if is_dask(container):
        raise TypeError(
            f"{name} is a Dask collection, and this function needs in-memory input; "
            "call .compute() on it if it fits"
        )
    if hasattr(type(container), "detach"):
        return _from_tensor(container, name)
    if (library := library_of(container)) == "pandas" and hasattr(container, "__array__"):
        return np.asarray(container.__array__())  # skips two slow look-ups that fail
    if library == "pyarrow":
        container = _without_dictionaries(container)
    listed = isinstance(container, list | tuple) and len(container) > 0
    nested = (
        listed and hasattr(container[0], "__len__") and not isinstance(container[0], str | bytes)
    )
    if nested and not isinstance(container[0], list | tuple):
        container = [as_array(item, name) for item in container]
    try:
        masked = nested and any(map(np.ma.isMA, container))
        array = np.ma.array(container) if masked else np.asarray(container)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    if array.dtype.kind in "US" and listed:
        return np.array(container, dtype=object)  # or a NaN among text would become "nan"
    return array


def _from_tensor(tensor: Any, name: str) -> Array:
    if tensor.device.type != "cpu":
        raise TypeError(f"{name} is on {tensor.device}; move it with .cpu()")
    tensor = tensor.detach()
    return np.asarray(tensor.float() if "bfloat16" in str(tensor.dtype) else tensor)


def _without_dictionaries(arrow: Any) -> Any:
    """Arrow data decoded: NumPy would be given some other value for a dictionary column's nulls."""
    if hasattr(arrow, "column_names"):
        columns = [_without_dictionaries(column) for column in arrow.columns]
        return arrow.from_arrays(columns, arrow.column_names)
    encoded = hasattr(getattr(arrow, "type", None), "index_type")
    return arrow.cast(arrow.type.value_type) if encoded else arrow


def dropped_bits(container: Any, array: Array) -> int:
    """How many fewer mantissa bits than float64 the user's own float type has."""
    if array.dtype.kind != "f":
        return 0
    if array.itemsize == 4:
        return 45 if library_of(container) == "torch" and container.element_size() == 2 else 29
    return 42 if array.itemsize == 2 else 0


def find_missing(array: Array) -> Array:
    """Where an array of any type holds NaN, None, a null or a masked entry."""
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.getmaskarray(array) | find_missing(array.data)
    if array.dtype.kind == "T":
        array = array.astype(object)
    if array.dtype.kind != "O":
        return np.asarray(array != array)
    if "pandas" in sys.modules:  # only pandas can recognise its own NA
        return np.asarray(sys.modules["pandas"].isna(array))
    return np.asarray((array != array) | np.equal(array, np.array(None)))


def find_text(array: Array) -> str | None:
    """The first piece of text in an array, if there is any."""
    if array.dtype.kind not in "OUST":
        return None
    values = np.ma.compressed(array).tolist()
    return next((repr(value) for value in values if isinstance(value, str | bytes)), None)


def as_floats(container: Any, name: str) -> Array:
    """The container's numbers as native float32 or float64, with NaN for whatever is missing."""
    array = as_array(container, name)
    if type(array) is np.ndarray and array.dtype in FLOATS:
        return array
    if text := find_text(array):
        raise TypeError(f"{name} must hold numbers, but holds text such as {text}")
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, but has dtype {array.dtype}")
    dtype = FLOAT32 if array.dtype.kind == "f" and array.itemsize <= 4 else FLOAT64
    if array.dtype.kind == "O" or np.ma.isMA(array):
        array = np.where(find_missing(array), np.nan, np.ma.getdata(array))
    try:
        return array.astype(dtype)
    except (TypeError, ValueError):
        kind = type(array.flat[0]).__name__
        raise TypeError(f"{name} must be an array of numbers, but holds a {kind}") from None


def named_columns(container: Any) -> tuple[list[Any], list[Any]] | None:
    """The names and columns of a mapping or a data frame; None for anything else."""
    if isinstance(container, Mapping):
        return list(container), list(container.values())
    if not hasattr(type(container), "columns") or is_dask(container):
        return None
    if hasattr(container, "column_names"):  # Arrow
        return list(container.column_names), list(container.columns)
    if hasattr(container, "get_columns"):  # Polars
        return list(container.columns), container.get_columns()
    if hasattr(container, "iloc"):
        return list(container.columns), [column for _, column in container.items()]
    raise TypeError(f"a {type(container).__name__} holds no values yet; collect it first")


def named_values(
    container: Any, wanted: Sequence[str] | None
) -> tuple[list[Any], list[Any]] | None:
    """As `named_columns`, or the labels and values of a pandas series with one for each model.

    A series' index is taken for names if it holds text or the wanted names; row numbers are not.
    """
    if wanted is not None and library_of(container) == "pandas" and hasattr(container, "to_frame"):
        labels = list(getattr(container, "index", ()))
        if any(isinstance(label, str) for label in labels) or {*map(str, labels)} == {*wanted}:
            return labels, list(container)
    return named_columns(container)


def as_column(container: Any, name: str) -> Array:
    """One-dimensional values; an ``(n, 1)`` column counts."""
    array = as_array(container, name)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array


class Columns:
    """Containers of one length, seen as the rows of a matrix and converted only when sliced."""

    def __init__(self, columns: Sequence[Any], names: Sequence[str]) -> None:
        if not columns:
            raise ValueError("there are no models")
        self.names = names
        self.columns = [
            column if is_long_column(column) else as_column(column, name)
            for column, name in zip(columns, names, strict=True)
        ]
        self.shape = len(columns), len(self.columns[0])
        for column, name in zip(self.columns, names, strict=True):
            if len(column) != self.shape[1]:
                raise ValueError(
                    f"{name} has {len(column)} rows but {names[0]} has {self.shape[1]}"
                )
        pairs = zip(columns, self._cut(slice(0, 1)), strict=True)
        self.dropped_bits = np.array([dropped_bits(*pair) for pair in pairs], np.uint8)

    def _cut(self, span: slice) -> list[Array]:
        return [
            as_column(getattr(column, "iloc", column)[span], name)
            for column, name in zip(self.columns, self.names, strict=True)
        ]

    def __getitem__(self, index: tuple[slice, slice]) -> Array:
        rows = self._cut(index[1])
        if len(rows) == 1:
            return rows[0][None]
        return np.array([as_floats(*pair) for pair in zip(rows, self.names, strict=True)])


def is_long_column(container: Any) -> bool:
    """Whether converting this one-dimensional container all at once might copy a great deal."""
    library = library_of(container)
    if library == "pandas":
        lazy = container.ndim == 1 and not isinstance(container.dtype, np.dtype)
    elif library == "torch":
        lazy = container.ndim == 1 and container.element_size() == 2
    elif library == "polars" and hasattr(container, "has_nulls"):
        numbers = container.dtype.is_float() or container.dtype.is_integer()
        lazy = not numbers or container.n_chunks() > 1 or container.has_nulls()
    else:
        lazy = library == "pyarrow" and not hasattr(container, "columns")
    return lazy and len(container) > BLOCK


def select_columns(
    names: Sequence[Any], columns: list[Any], wanted: Sequence[str] | None
) -> list[Any]:
    """The columns in the order of the wanted names, if there are any."""
    given = list(map(str, names))
    if wanted is None or given == list(wanted):
        return columns
    if sorted(given) != sorted(wanted) or len(set(given)) < len(given):
        raise ValueError(f"expected the models {list(wanted)}, but was given {given}")
    return [columns[given.index(name)] for name in wanted]
