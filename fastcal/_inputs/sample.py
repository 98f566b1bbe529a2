"""Outcomes, predictions and weights, lined up as kernels take them."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from fastcal._inputs import faults
from fastcal._inputs.containers import (
    BLOCK,
    FLOAT64,
    as_floats,
)
from fastcal._inputs.labels import NamedLabels, as_outcomes
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._scan import (
    INVALID,
    LEAST_TOTAL,
    LOGITS,
    MISSING,
    MOST_TOTAL,
    PROBABILITIES,
    SAW_MINUS_ONE,
    SAW_ZERO,
    TOTAL,
)

DROPPED_BITS = {bits: np.array([bits], np.uint8) for bits in (0, 29, 42, 45)}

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
    may_be_empty = False
    ready = True
    chunk = CHUNK
    """The fewest columns in a piece of a scan."""
    lazy = False
    """Whether the rows lie in Dask's chunks. Only `fold` and `examples` can then reach them."""
    first_position = 0
    """Where a chunk begins in the whole input, for messages."""
    labels: NamedLabels | None = None
    dropped_bits = DROPPED_BITS[0]
    value_name = "y_prob"
    """What the user's call names the predictions."""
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

    def examples(self, step: int) -> Array:
        """Every ``step``-th value of a converted sample's first model."""
        return self.p[0, ::step].astype(FLOAT64)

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

    def check(self, sums: Array) -> None:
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
        if header[TOTAL] > MOST_TOTAL or 0 < least < LEAST_TOTAL:
            raise ValueError("sample_weight must sum to between 1e-150 and 1e150; rescale it")
        if least == 0 and not self.may_be_empty:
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
