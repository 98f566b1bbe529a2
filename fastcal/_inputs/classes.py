"""Labels, an (n, classes) matrix and weights, lined up as kernels take them."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NoReturn

import numpy as np

from fastcal._inputs import faults
from fastcal._inputs.class_labels import (
    Labels,
    encode,
    explain_label,
)
from fastcal._inputs.containers import (
    BLOCK,
    FLOAT64,
    FLOATS,
    Columns,
    as_floats,
)
from fastcal._inputs.sample import frozen
from fastcal.kernels import _class_rows as rows
from fastcal.kernels._class_sweep import Matrix, tile_rows
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import count_chunks, launch
from fastcal.kernels._scan import PROBABILITIES
from fastcal.kernels._softmax import mark_classes, softmax_rows, spread_classes

PLAIN_FROM = 10
"""Fewer rows than this might be logits that sum to 1 by chance."""

_NO_LABELS = frozen(np.empty(0, np.int64))


class Classes:
    """``n`` rows of class probabilities or logits. `measure` checks their values."""

    values: Any
    """An (n, classes) array of any type, or `Columns`."""
    n: int
    n_classes: int
    y: Array | None = None
    w: Array | None = None
    labels: Labels | None = None
    """The columns' labels, unless they are the columns' numbers."""
    logits = False
    omit = False
    dropped_bits = 0
    name = "y_prob"
    logit_cure = "pass from_logits=True"

    def subset(self, index: Any) -> "Classes":
        """A copy of some rows."""
        other = copy(self)
        other.values = np.ascontiguousarray(self._floats(0, self.n)[index])
        other.y, other.w = (None if array is None else array[index] for array in (self.y, self.w))
        other.n = len(other.values)
        return other

    def convert(self) -> None:
        """Convert the values once and for all, for whatever makes several passes."""
        self.values = self._floats(0, self.n)

    def _floats(self, start: int, stop: int) -> Array:
        if isinstance(self.values, Columns):
            return self.values[:, start:stop].T
        block = as_floats(self.values[start:stop], self.name)
        return block if block.flags.forc else block.copy("K")

    def codes(self, start: int, stop: int) -> Array:
        """The true class's column in each of these rows."""
        if self.y is None:
            return _NO_LABELS
        return frozen(encode(self.y[start:stop], self.labels, self.n_classes))

    def weights(self, start: int, stop: int) -> Array | None:
        """These rows' weights as float64, unchecked."""
        if self.w is None:
            return None
        return frozen(np.ascontiguousarray(as_floats(self.w[start:stop], "sample_weight"), FLOAT64))

    def _in_place(self) -> bool:
        values = self.values
        return type(values) is np.ndarray and values.dtype in FLOATS and values.flags.forc

    def matrices(self, start: int, stop: int) -> Iterator[tuple[slice, Matrix]]:
        """These rows, in place or a converted block at a time, and where each part lies in them."""
        values = self.values
        if self._in_place():
            yield slice(0, stop - start), _as_matrix(values, start, stop)
            return
        step = max(4 * BLOCK // self.n_classes, BLOCK >> 6 if isinstance(values, Columns) else 1)
        for at in range(start, stop, step):
            block = self._floats(at, min(at + step, stop))
            yield slice(at - start, at - start + len(block)), _as_matrix(block, 0, len(block))

    def measure(
        self, what: int, start: int, stop: int, eps: float = 0.0, depth: int = 1
    ) -> tuple[Array, Array]:
        """Check these rows; give whether each one's top class is right, and ``depth`` measures.

        A row that is to be left out measures NaN.
        """
        y, how = self.codes(start, stop), (self.logits, what, eps, depth)
        if self._in_place():
            found, out, faulty = _measure(_as_matrix(self.values, start, stop), y, *how)
        else:
            parts = [_measure(matrix, y[span], *how) for span, matrix in self.matrices(start, stop)]
            found, out = (np.concatenate([part[k] for part in parts], axis=-1) for k in (0, 1))
            faulty = sum(part[2] for part in parts)
        if faulty:
            self._forgive(found, start)
        return found, out

    def _forgive(self, found: Array, start: int) -> None:
        """Raise for the first faulty row that counts, and clear the others' verdicts."""
        counted = found > (rows.INCOMPLETE if self.omit else rows.CORRECT)
        if (w := self.weights(start, start + len(found))) is not None:
            counted &= w != 0
        if counted.any():
            self._explain(start + int(counted.argmax()), found[counted.argmax()])
        found[found > rows.CORRECT] = rows.WRONG

    def _explain(self, index: int, verdict: int) -> NoReturn:
        def locate(mask: Array) -> str:
            return f"position ({index}, {mask.argmax()})"

        row = self._floats(index, index + 1)[0]
        if self.y is not None and verdict == rows.BAD_LABEL:
            raise ValueError(explain_label(self.y[index], self.labels, self.n_classes, index))
        if verdict == rows.BAD_SUM:
            raise ValueError(
                f"each row of {self.name} must sum to 1, but row {index} sums to "
                f"{row.sum(dtype=FLOAT64):.6g}, which rounding does not explain. Every class "
                "needs a column. Divide one-against-rest scores, or values with one decimal, by "
                f"their sum; for logits, {self.logit_cure}."
            )
        if not self.logits:
            faults.check_values(row, self.name, PROBABILITIES, True, locate, self.logit_cure)
        elif verdict == rows.BAD_VALUE:
            cause = (
                f"inf at {locate(row == np.inf)}"
                if np.inf in row
                else f"-inf in all of row {index}"
            )
            raise ValueError(f"{self.name} is {cause}, which leaves the probabilities undefined")
        missing = np.isnan(row)
        name, place = (
            (self.name, locate(missing)) if missing.any() else ("y_true", f"position {index}")
        )
        raise ValueError(f"{name} is missing (NaN, null or masked) at {place}; {faults.OMIT_HINT}")

    def holds_probabilities(self) -> bool:
        """Whether what was given as logits would pass for probabilities."""
        first = self._floats(0, 1)
        if first.min() < 0 or first.max() > 1:  # which settles it for most logits
            return False
        head = self._floats(0, min(self.n, 100))
        head = head[~np.isnan(head).any(axis=1)]
        # Coarse rounding, or a faulty row further on, does not make probabilities into logits.
        in_range = len(head) >= PLAIN_FROM and head.min() >= 0 and head.max() <= 1
        if in_range and np.median(abs(head.sum(axis=1) - 1)) < 0.11:
            return True
        other = copy(self)
        other.y, other.logits, other.omit = None, False, True
        try:
            return not np.isnan(other.measure(rows.ENDS, 0, self.n)[1]).all()
        except ValueError:
            return False

    def holds_percentages(self) -> bool:
        """Whether what was given as logits has rows of shares that add up to about 100."""
        if self._floats(0, 1).min() < 0:
            return False
        head = self._floats(0, min(self.n, 100))
        head = head[~np.isnan(head).any(axis=1)]
        return len(head) > 0 and head.min() >= 0 and np.median(abs(head.sum(axis=1) - 100)) <= 2

    def softmax(self, start: int, stop: int, scale: float = 1.0, eps: float = 0.0) -> Array:
        """``softmax(scale * z)`` of these rows, checked. Probabilities need a positive ``eps``."""
        top = self.measure(rows.ENDS, start, stop)[1][0]
        out = np.empty((stop - start, self.n_classes))
        step = max(min(512, 4096 // self.n_classes), 16)
        for span, matrix in self.matrices(start, stop):
            job = matrix, step, top[span], scale, eps, out[span]
            launch(
                softmax_rows, count_chunks(span.stop - span.start, step), 8 * out[span].size, *job
            )
        return out

    def one_hot(self, start: int, stop: int) -> Array:
        """1 at each of these rows' true class, as (classes, rows)."""
        out = np.zeros((self.n_classes, stop - start), np.uint8)
        mark_classes(self.codes(start, stop), out)
        return out

    def by_class(self, start: int, stop: int) -> Array:
        """The checked probabilities of these rows, as (classes, rows); NaN for a row left out."""
        shape = self.n_classes, stop - start
        if self.logits:
            out, step = np.empty(shape), max(4 * BLOCK // self.n_classes, 16)
            for at in range(start, stop, step):
                block = self.softmax(at, min(at + step, stop))
                _spread(_as_matrix(block, 0, len(block)), out, at - start)
            return out
        left_out = np.isnan(self.measure(rows.ENDS, start, stop)[1][0])
        for span, matrix in self.matrices(start, stop):
            if span.start == 0:
                out = np.empty(shape, matrix[0].dtype)
            _spread(matrix, out, span.start)
        if np.count_nonzero(left_out):
            out[:, left_out] = np.nan
        return out


def _as_matrix(values: Array, start: int, stop: int) -> Matrix:
    by_class = not values.flags.c_contiguous
    return frozen(values.T if by_class else values), by_class, start, stop


def _measure(
    matrix: Matrix, y: Array, logits: bool, what: int, eps: float, depth: int
) -> tuple[Array, Array, int]:
    """Each row's verdict and measures, and a status that is 0 unless a row is faulty."""
    data, by_class, start, stop = matrix
    size, n_classes = stop - start, data.shape[0 if by_class else 1]
    step = tile_rows(n_classes, by_class)
    found, out = np.empty(size, np.uint8), np.empty((depth, size))
    job = matrix, step, y, logits, what, eps, found, out
    status = launch(rows.measure_rows, count_chunks(size, step), size * (n_classes + 4), *job)
    return found, out, status


def _spread(matrix: Matrix, out: Array, at: int) -> None:
    data, by_class, start, stop = matrix
    if by_class:
        out[:, at : at + stop - start] = data[:, start:stop]
    else:
        n_pieces = count_chunks(stop - start, 128)
        launch(spread_classes, n_pieces, len(out) * (stop - start), matrix, 128, out, at)
