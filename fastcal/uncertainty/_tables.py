"""Each built-in metric as a function of per-cell sums, so that no draw bins or sorts again.

A forecast has one column if it is binary, and one for each class otherwise. Each entry falls in a
cell and adds ``base + hit * gain`` to it, where ``hit`` says whether that column's outcome came.
"""

from functools import cached_property
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._resampling import add_by_cell
from fastcal.uncertainty._rows import Rows

EXACT_ROWS = 20_000
"""Up to this many rows, outcomes are simulated row by row and ranks are exact."""


class Table:
    """A metric on one model's rows."""

    n_cells = 1
    draw_size = 1
    """How many values `finish` holds for a draw, if more than the cells."""
    least, most = 0.0, 1.0

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def cells(self, span: slice) -> Array:
        return np.zeros(self.rows.p[span].shape, np.intp)

    def parts(self, span: slice) -> tuple[Any, Any]:
        """Each entry's base and gain."""
        raise NotImplementedError

    def finish(self, sums: Array, weights: Array) -> Array:
        """The metric from weighted sums and weights, which have cells on their last axis."""
        raise NotImplementedError

    def values(self, span: slice) -> Array:
        base, gain = self.parts(span)
        return base + self.rows.hits(span) * gain

    def total(self, entries: Any) -> Array:
        """Weighted sums by cell of each array in ``entries(span)``."""
        rows = self.rows
        total: Any = 0.0
        for span in rows.spans():
            cells, own = np.ascontiguousarray(self.cells(span)), entries(span)
            stacked, sums = np.empty((len(own), *cells.shape)), np.zeros((self.n_cells, len(own)))
            for target, entry in zip(stacked, own, strict=True):
                target[...] = entry
            add_by_cell(cells, None if rows.w is None else rows.weights(span), stacked, sums)
            total += sums
        return total.T.copy()

    @cached_property
    def totals(self) -> Array:
        """Each cell's sum, expected where outcomes are not given, and its weight."""
        return self.total(lambda span: (self.values(span), 1.0))


def ratio(top: Any, bottom: Any) -> Array:
    """``top / bottom``, and 0 where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)
