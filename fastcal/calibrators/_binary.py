"""What the binary calibrators share: one curve, or a batch of them, applied to scores."""

import math
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastcal._elementwise import transform, transform_rows
from fastcal._inputs import Sample, as_floats, named_columns
from fastcal._inputs.containers import Columns, holds_dask, select_columns
from fastcal._records import record
from fastcal.calibrators._saving import Fitted, saved_names, saved_numbers
from fastcal.kernels._jit import Array, Kernel
from fastcal.kernels._search import Guide, draw_guide


@record
class BinaryCalibrator(Fitted):
    """A curve from scores to probabilities.

    Fitted with ``axis=`` or to a data frame, it holds one curve for each model, and its parameters
    have the batch's shape.
    """

    axis: int = field(default=-1, kw_only=True, repr=False)
    """The sample axis of the batch, counted from the end."""
    names: tuple[str, ...] | None = field(default=None, kw_only=True, repr=False)

    @property
    def _shape(self) -> tuple[int, ...]:
        """The batch's shape."""
        raise NotImplementedError

    @cached_property
    def _curve(self) -> tuple[Kernel, Any, int]:
        """The kernel, its settings, and the domain of the scores."""
        raise NotImplementedError

    def predict(self, score: Any, *, axis: int | None = None, nan_policy: str = "raise") -> Any:
        """Calibrated probabilities, as float64 in the shape of ``score``.

        Parameters
        ----------
        score
            Scores of the kind that was fitted. A batch of calibrators takes them laid out as they
            were in the fit, or one-dimensional to give each curve the same scores.
        axis
            For a batch, the sample axis, if it is not the one that was fitted.
        nan_policy
            ``"raise"``, or ``"omit"`` to give NaN for a missing score.
        """
        return self._apply(self._curve, score, axis, nan_policy)

    def _apply(
        self, curve: tuple[Kernel, Any, int], score: Any, axis: int | None, nan_policy: str
    ) -> Any:
        kernel, settings, domain = curve
        shape = self._shape
        if not shape:
            return transform(kernel, settings, score, domain, nan_policy)
        if holds_dask(score):
            return self._apply_lazily(curve, score, axis, nan_policy)
        if table := named_columns(score):
            columns = select_columns(*table, self.names)
            rows = as_floats(Columns(columns, ["score"] * len(columns))[:, :], "score")
            axis = 0 if hasattr(score, "shape") else -1
        else:
            rows = as_floats(score, "score")
            axis = self.axis if axis is None else axis
            if rows.ndim > 1 and axis != -1:
                rows = np.moveaxis(rows, axis, -1)
        if rows.ndim == 0 or rows.shape[:-1] not in ((), shape):
            raise ValueError(
                f"this batch of calibrators has shape {shape}, but the scores' other axes have "
                f"{rows.shape[:-1]}; axis= names the sample axis"
            )
        flat = rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])
        out = transform_rows(
            kernel, settings, flat, math.prod(shape), domain, nan_policy, rows.shape
        )
        out = out.reshape(*shape, rows.shape[-1])
        return out if axis == -1 else np.moveaxis(out, -1, normalize_axis_index(axis, out.ndim))

    def _apply_lazily(
        self, curve: tuple[Kernel, Any, int], score: Any, axis: int | None, nan_policy: str
    ) -> Any:
        from fastcal._inputs.lazy.mapping import Job, map_samples

        job = Job(BinaryCalibrator._apply, self, curve, axis=axis, nan_policy=nan_policy)
        return map_samples(job, score, "score", self.axis if axis is None else axis, self.names)


def layout_of(sample: Sample) -> dict[str, Any]:
    """The fields that record how a batch was laid out."""
    if not sample.shape:
        return {}
    names = None if sample.names is None else tuple(map(str, sample.names))
    return {"axis": -2 if sample.axis == 0 else sample.axis, "names": names}


def saved_layout(saved: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """The same fields, read from a file."""
    if type(saved["axis"]) is not int or not -len(shape) - 1 <= saved["axis"] < 0:
        raise ValueError(f"'axis' must be an integer from {-len(shape) - 1} to -1")
    return {"axis": saved["axis"], "names": saved_names(saved, math.prod(shape))}


def saved_parameters(saved: dict[str, Any], **bounds: tuple[float, float]) -> dict[str, Any]:
    """Numbers that each model in the batch has one of, and the batch's layout."""
    arrays = {name: saved_numbers(saved, name, *limits) for name, limits in bounds.items()}
    shape = _common_shape(arrays)
    values = {name: array if shape else array.item() for name, array in arrays.items()}
    return values | saved_layout(saved, shape)


def saved_knots(saved: dict[str, Any], *levels: str) -> dict[str, Any]:
    """Knots ``x`` and their probabilities, none decreasing, and the batch's layout."""
    arrays = {"x": saved_numbers(saved, "x")} | {n: saved_numbers(saved, n, 0, 1) for n in levels}
    shape = _common_shape(arrays)
    for name, array in arrays.items():
        if not shape or (array[..., 1:] < array[..., :-1]).any():
            raise ValueError(f"{name!r} must be a list that never decreases")
    return arrays | saved_layout(saved, shape[:-1])


def _common_shape(arrays: dict[str, Array]) -> tuple[int, ...]:
    shape, *others = {array.shape for array in arrays.values()}
    if others:
        raise ValueError(f"{', '.join(map(repr, arrays))} must have one shape")
    return shape


def knot_settings(x: Array, levels: Array) -> tuple[Array, Array, Guide]:
    """Knots and levels as the lookup kernels take them."""
    pair = np.array([x, levels], np.float64).reshape(2, -1, x.shape[-1])
    return pair[0], pair[1], draw_guide(pair[0])
