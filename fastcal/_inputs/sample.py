"""Outcomes, predictions and weights, lined up as kernels take them."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastcal._inputs import faults
from fastcal._inputs.containers import (
    BLOCK,
    FLOAT64,
    FLOATS,
    Columns,
    as_array,
    as_floats,
    dropped_bits,
    holds_dask,
    is_long_column,
    named_columns,
)
from fastcal._inputs.labels import BOOL, READ_IN_PLACE, NamedLabels, as_outcomes, named_labels
from fastcal._inputs.options import check_flag, omits_missing
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, launch_calls
from fastcal.kernels._scan import (
    INVALID,
    LOGITS,
    MISSING,
    PROBABILITIES,
    SAW_MINUS_ONE,
    SAW_ZERO,
    TOTAL,
)

_DROPPED_BITS = {bits: np.array([bits], np.uint8) for bits in (0, 29, 42, 45)}
_NOTHING_TO_CONVERT = READ_IN_PLACE | {BOOL}

NO_OUTCOMES = object()
"""In place of ``y``, for whatever reads predictions alone. Every outcome is then 0."""

Block = tuple[Array, Array, Array | None]


def frozen(array: Array) -> Array:
    """A read-only view. Kernels always get one, so that they compile once for either kind."""
    view = array.view()
    view.setflags(False)  # type: ignore[call-arg]  # by keyword it takes three times as long
    return view


class Sample:
    """Rows of ``n`` predictions, one row for each model in the batch.

    ``y``, ``p`` and ``w`` are 2-D, and repeat where they have fewer than ``n_rows`` rows. Kernels
    can take them as they are if ``ready``; otherwise `block` converts them. Their values are
    unchecked until a kernel has passed over them and `check` has seen its sums.
    """

    y: Any
    p: Any
    n: int
    w: Any = None
    n_rows = 1
    shape: tuple[int, ...] = ()
    """The shape of a result; empty for one model."""
    axis = -1
    names: list[Any] | None = None
    domain = PROBABILITIES
    omit = False
    ready = True
    chunk = CHUNK
    """The fewest columns in a piece of a scan."""
    lazy = False
    """Whether the rows lie in Dask's chunks. Only `fold` and `thinned` can then reach them."""
    first_position = 0
    """Where a chunk begins in the whole input, for messages."""
    labels: NamedLabels | None = None
    dropped_bits = _DROPPED_BITS[0]
    logit_cure = "pass from_logits=True"
    """What to advise if probabilities turn out to be logits."""

    def replace(self, **changes: Any) -> "Sample":
        """A copy with some attributes changed."""
        other = type(self)()
        vars(other).update(vars(self), **changes)
        return other

    @property
    def weighted(self) -> bool:
        return self.w is not None

    @property
    def value_name(self) -> str:
        return "y_prob" if self.domain in (PROBABILITIES, LOGITS) else "score"

    def block(self, start: int, stop: int) -> Block:
        """Columns ``start`` to ``stop`` of outcomes, values and weights, as kernels take them."""
        span = np.s_[:, start:stop]
        y = frozen((self.labels or as_outcomes)(self.y[span]))
        p = frozen(as_floats(self.p[span], self.value_name))
        if self.w is None:
            return y, p, None
        return y, p, frozen(as_floats(self.w[span], "sample_weight").astype(FLOAT64, copy=False))

    def converted(self) -> "Sample":
        """The same sample converted once and for all, for whatever makes several passes."""
        if self.ready:
            return self
        y, p, w = self.block(0, self.n)
        return self.replace(y=y, p=p, w=w, ready=True, labels=None)

    for_passes = converted
    """As `converted`, for code that needs only scans and subsamples, and so takes Dask input."""

    def fold(self, job: Callable[["Sample"], Any], combine: Callable[[list[Any]], Any]) -> Any:
        """``job`` on each chunk, with the results combined. In memory there is one chunk."""
        return job(self)

    def as_probabilities(self) -> "Sample":
        """The converted sample, with any logits turned into probabilities."""
        sample = self.converted()
        if sample.domain != LOGITS:
            return sample
        with np.errstate(over="ignore"):
            p = 1.0 / (1.0 + np.exp(-sample.p, dtype=np.float64))
        return sample.replace(p=frozen(p), domain=PROBABILITIES)

    def squared(self) -> "Sample":
        """The converted sample, with its weights squared."""
        sample = self.converted()
        return sample.replace(w=frozen(sample.w**2))

    def row(self, index: int) -> "Sample":
        """One model of a converted sample."""
        y, p, w, bits = (
            None if array is None else array[index % len(array)][None]
            for array in (self.y, self.p, self.w, self.dropped_bits)
        )
        return self.replace(y=y, p=p, w=w, dropped_bits=bits, n_rows=1, shape=(), names=None)

    def thinned(self, step: int, run: int = 1) -> "Sample":
        """A copy of every ``step``-th run of columns of a converted sample."""
        period = step * run
        whole = self.n - self.n % period

        def thin(array: Array) -> Array:
            runs = array[:, :whole].reshape(len(array), -1, period)[:, :, :run]
            thinned = np.empty((len(array), runs[0].size + min(run, self.n - whole)), array.dtype)
            thinned[:, : runs[0].size].reshape(runs.shape)[...] = runs
            thinned[:, runs[0].size :] = array[:, whole : whole + run]
            return frozen(thinned)

        calls = [partial(thin, array) for array in (self.y, self.p, self.w) if array is not None]
        y, p, *w = launch_calls(calls) if self.n > 8 * BLOCK else [call() for call in calls]
        return self.replace(y=y, p=p, w=w[0] if w else None, n=p.shape[1])

    def result(self, values: Array) -> Any:
        """One value or array per row, in the batch's shape; a lone number is a Python float."""
        if self.shape:
            return values.reshape(self.shape + values.shape[1:])
        return values.item() if values.ndim == 1 else values[0]

    def which(self, row: int) -> str:
        """Words that pick out one model in a message; none if there is only one."""
        if self.names is not None:
            return f" for model {self.names[row]!r}"
        index = tuple(map(int, np.unravel_index(row, self.shape))) if self.shape else ()
        return f" for model {index[0] if len(index) == 1 else index}" if index else ""

    def check(self, sums: Array, *, allow_empty: bool = False) -> None:
        """Raise if the header of a kernel's sums shows anything wrong."""
        if len(sums) == 1:
            header = sums[0, : TOTAL + 1].tolist()
            least = header[TOTAL]
        else:
            columns = sums[:, : TOTAL + 1].T.copy()  # NumPy reduces long rows much faster
            header, least = columns.max(axis=1).tolist(), columns[TOTAL].min()
        if header[INVALID] or (header[MISSING] and not self.omit):
            self._explain()
        if header[SAW_ZERO] and header[SAW_MINUS_ONE]:
            raise ValueError("y_true mixes -1 and 0; outcomes must be 0/1, bool or -1/1")
        if header[TOTAL] > 1e150 or 0 < least < 1e-150:
            raise ValueError("sample_weight must sum to between 1e-150 and 1e150; rescale it")
        if least == 0 and not allow_empty:
            row = int(sums[:, TOTAL].argmin())
            cause = (
                "every row has a missing value" if sums[row, MISSING] else "all weights are zero"
            )
            raise ValueError(f"no rows are left{self.which(row)}: {cause}")

    def _explain(self) -> NoReturn:
        step = max(BLOCK // self.n_rows, 1)
        for start in range(0, self.n, step):
            self._explain_block(start, start + step)
        raise ValueError("the input changed while it was being read")

    def _explain_block(self, start: int, stop: int) -> None:
        def locate(mask: Array) -> str:
            row, column = divmod(int(mask.argmax()), mask.shape[1])
            which = self.which(row) if len(mask) == self.n_rows else ""
            return f"position {self.first_position + start + column}{which}"

        y, p, w = self.block(start, stop)
        if w is not None:
            faults.check_weights(w, "sample_weight", locate)
            # A row without weight is as good as absent, whatever it holds.
            w, y, p = (array[np.arange(self.n_rows) % len(array)] for array in (w, y, p))
            y[w == 0], p[w == 0] = 1, 1
        faults.check_outcomes(y, p, self.omit, locate)
        faults.check_values(p, self.value_name, self.domain, self.omit, locate, self.logit_cure)


def read(
    y: Any,
    p: Any,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    domain: int = PROBABILITIES,
) -> Sample:
    """Line up a user's arguments. Shapes are checked here, and values by the kernels."""
    sample = Sample()
    sample.domain = domain
    if nan_policy != "raise":
        sample.omit = omits_missing(nan_policy)
    if (
        type(y) is type(p) is np.ndarray
        and sample_weight is axis is pos_label is None
        and p.ndim == 1 == y.ndim
        and 0 < len(p) == len(y)
        and p.dtype is FLOAT64
        and y.dtype in READ_IN_PLACE
    ):  # The commonest call skips the steps below, which take longer than a small kernel.
        sample.y, sample.p, sample.n = y[None], p[None], len(p)
        sample.y.setflags(False)
        sample.p.setflags(False)
        return sample

    if isinstance(p, Sample):  # made from a matrix of classes
        return p
    if "dask" in sys.modules and (holds_dask(p) or holds_dask(y) or holds_dask(sample_weight)):
        from fastcal._inputs.lazy.sample import read_lazily

        return read_lazily(y, p, sample_weight, axis, pos_label, nan_policy, domain)
    full_shape = _read_predictions(sample, p, axis)
    if y is NO_OUTCOMES:
        sample.y = np.ndarray((1, sample.n), np.uint8, b"\0", strides=(0, 0))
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
        sample.dropped_bits = _DROPPED_BITS[dropped_bits(p, array)]
        if array.ndim == 1 and axis in (None, 0, -1):
            sample.p = array[None]
        else:
            _read_batch(sample, array, axis)
    if sample.domain == LOGITS:  # their probabilities are computed in float64
        sample.dropped_bits = _DROPPED_BITS[0]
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
    rows = np.moveaxis(padded, sample.axis, -1)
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
