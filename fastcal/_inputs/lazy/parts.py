"""The arrays, series and frames that one argument is made of."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastcal._inputs.containers import holds_dask, is_dask

Assemble = Callable[[Sequence[Any]], Any]


def take_apart(argument: Any, name: str) -> tuple[list[Any], Assemble]:
    """The parts, and a function that puts their chunks together in the same way."""
    assemble: Assemble
    if isinstance(argument, Mapping):
        parts, assemble = list(argument.values()), partial(_as_mapping, list(argument))
    elif isinstance(argument, list | tuple) and holds_dask(argument):
        parts, assemble = list(argument), list
    else:
        parts, assemble = [argument], _only
    for part in parts:
        if is_dask(part) and not (hasattr(type(part), "ndim") and part.ndim):
            raise TypeError(
                f"{name} is a Dask {type(part).__name__} without rows; pass a Dask array or "
                "series, or call .compute() on it"
            )
    return parts, assemble


def _as_mapping(names: list[Any], parts: Sequence[Any]) -> dict[Any, Any]:
    return dict(zip(names, parts, strict=True))


def _only(parts: Sequence[Any]) -> Any:
    return parts[0]


def is_frame(part: Any) -> bool:
    """Whether this is a Dask series or data frame."""
    return is_dask(part) and hasattr(part, "map_partitions")


def share_partitions(*frames: Any) -> bool:
    """Whether these series or frames come from one table, partition for partition.

    Those that do must enter one expression: optimised apart, each would repeat any shuffle or join
    behind it, and get its rows in another order. Those that do not must stay apart, because Dask
    may then fuse the partitions of each differently.
    """
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(*(frame.expr for frame in frames)))


def stand_in(part: Any, shape: tuple[int, ...], value: float = 0.0) -> Any:
    """In-memory data laid out as the part is, from which to learn what a call would give."""
    values = np.broadcast_to(value, shape)
    if is_frame(part) and part.ndim == 2:
        import pandas

        return pandas.DataFrame(values, columns=part.columns)
    return values
