"""Several models' predictions, lined up as pooling kernels take them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastcal._inputs import faults
from fastcal._inputs.containers import (
    BLOCK,
    FLOAT64,
    FLOATS,
    as_array,
    as_floats,
    named_columns,
    named_values,
    select_columns,
)
from fastcal._inputs.sample import frozen
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import PROBABILITIES

STACK_BELOW = 1 << 13
"""Separate arrays shorter than this are stacked, which is quicker than finding their addresses."""


class Models:
    """The predictions of each model, flattened: a 2-D array, or a list of 1-D ones."""

    def __init__(self, P: Any, model_axis: int = 0) -> None:
        self.names: list[Any] | None = None
        self.rows: Any
        if type(P) is not np.ndarray:
            if table := named_columns(P):
                if model_axis not in ((0, 1, -1) if hasattr(P, "shape") else (0,)):
                    raise ValueError(f"model_axis={model_axis} does not apply to named models")
                self.names, P = table
                model_axis = 0
            if isinstance(P, list | tuple) and model_axis == 0 and self._read_each(P):
                return
            P = as_array(P, "P")
        if P.ndim == 0:
            raise ValueError(
                "P must hold several models' predictions: an array, list or data frame"
            )
        if model_axis != 0:
            P = np.moveaxis(P, model_axis, 0)
        if len(P) == 0:
            raise ValueError("there are no models")
        self.shape: tuple[int, ...] = P.shape[1:]
        self.rows = P if P.ndim == 2 else P.reshape(len(P), P.size // len(P))

    def _read_each(self, models: Any) -> bool:
        """Keep a sequence of arrays apart. False if it is only a sequence of numbers."""
        if not models or not hasattr(models[0], "__len__"):
            return False
        arrays = [as_array(model, "P") for model in models]
        self.shape = arrays[0].shape
        for index, array in enumerate(arrays):
            if array.shape != self.shape:
                raise ValueError(
                    f"model {self._name(index)} has shape {array.shape} but model "
                    f"{self._name(0)} has {self.shape}"
                )
        self.rows = arrays if len(self.shape) == 1 else [array.reshape(-1) for array in arrays]
        return True

    def _name(self, index: int) -> str:
        return repr(index if self.names is None else self.names[index])

    def blocks(self) -> Iterable[tuple[int, Array, Array | None]]:
        """Stretches of cases, as (start, P, offsets); only one if nothing needs converting."""
        rows = self.rows
        if type(rows) is np.ndarray and rows.dtype in FLOATS:
            return [(0, frozen(rows), None)]
        head = rows[0]
        long_floats = isinstance(rows, list) and head.size >= STACK_BELOW and head.dtype in FLOATS
        if long_floats and all(_alike(row, head) for row in rows):
            addresses = np.array([row.ctypes.data for row in rows], np.intp)
            return [(0, frozen(head[None]), addresses - addresses[0])]
        step = max(BLOCK // len(rows), 1024)
        return (
            (at, frozen(self._convert(at, at + step)), None) for at in range(0, head.size, step)
        )

    def _convert(self, start: int, stop: int) -> Array:
        if isinstance(self.rows, list):
            return np.array([as_floats(row[start:stop], "P") for row in self.rows])
        return as_floats(self.rows[:, start:stop], "P")

    def read_weights(self, weights: Any) -> Array:
        """One weight for each model, the largest 1. Named weights are matched to the models."""
        names = None if self.names is None else list(map(str, self.names))
        if table := named_values(weights, names):
            if names is None:
                raise ValueError("weights has names but the models have none; pass a list")
            weights = select_columns(*table, names)
        array = as_floats(weights, "weights").astype(FLOAT64)
        if array.shape != (len(self.rows),):
            raise ValueError(
                f"weights has shape {array.shape} but there are {len(self.rows)} models"
            )
        values = array.tolist()
        if not (min(values) >= 0 and sum(values) < np.inf):
            faults.check_weights(array, "weights", faults.locator(array.shape))
        if max(values) == 0:
            raise ValueError("all weights are zero")
        return array / max(values)

    def explain(self, omit: bool, weights: Array | None) -> None:
        """Raise for the first value that a kernel has flagged."""
        for index, row in enumerate(self.rows):
            if weights is None or weights[index] > 0:
                name, locate = f"model {self._name(index)}", faults.locator(self.shape)
                cure = "turn them into probabilities first"
                faults.check_values(as_floats(row, "P"), name, PROBABILITIES, omit, locate, cure)


def _alike(row: Array, head: Array) -> bool:
    return type(row) is np.ndarray and row.dtype == head.dtype and row.strides == head.strides
