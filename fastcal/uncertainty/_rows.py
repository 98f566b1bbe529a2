"""Checked rows, with what their weights and groups say about the sample's size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastcal._inputs import Sample, read
from fastcal._inputs.containers import BLOCK
from fastcal.kernels._jit import Array

MAX_REPEATED = 1 << 20
MIN_ROWS, MIN_GROUPS = 5, 10


@dataclass(frozen=True)
class Rows:
    """One model's rows, handed out a block at a time."""

    y: Any
    """0 or 1, or the column of the class; None where outcomes are to be simulated."""
    p: Array
    """One column if binary, and one for each class otherwise."""
    w: Any = None
    missing: Any = None
    """Which rows have a missing value, until `shared_rows` has dropped them."""
    dropped_bits: int = 0
    counts: bool = False
    """Whether a weight counts independent copies of its row."""
    groups: Any = None
    """Codes from 0, none unused."""

    @property
    def n(self) -> int:
        return len(self.p)

    @property
    def width(self) -> int:
        return self.p.shape[1]

    @property
    def plain(self) -> bool:
        """Whether every observation is independent and counts the same."""
        return self.groups is None and (self.w is None or self.counts)

    @cached_property
    def total(self) -> float:
        return self.n if self.w is None else float(self.w.sum())

    @cached_property
    def n_units(self) -> int:
        """How many rows or groups there are."""
        return self.n if self.groups is None else int(self.groups.max()) + 1

    @cached_property
    def step(self) -> float:
        """How far a typical observation moves a weighted sum."""
        return 1.0 if self.w is None or self.counts else float(np.average(self.w, weights=self.w))

    @cached_property
    def effective_units(self) -> float:
        """Kish's effective number of independent rows or groups."""
        if self.groups is None:
            return self.total / self.step
        return 1 / float(((np.bincount(self.groups, self.w) / self.total) ** 2).sum())

    def spans(self) -> Iterator[slice]:
        step = max(BLOCK // 4 // self.width, 1)
        return (slice(start, min(start + step, self.n)) for start in range(0, self.n, step))

    def forecasts(self, span: slice) -> Array:
        return np.array(self.p[span], np.float64, order="C")

    def hits(self, span: slice) -> Array:
        """Whether each column's outcome came; without outcomes, its chance."""
        if self.y is None:
            return self.forecasts(span)
        columns = 1 if self.width == 1 else np.arange(self.width)
        return (self.y[span, None] == columns).astype(np.float64)

    def residuals(self, span: slice) -> Array:
        return self.hits(span) - self.p[span]

    def weights(self, span: slice) -> Array:
        return np.ones(len(self.p[span])) if self.w is None else np.array(self.w[span])

    def steps(self, span: slice) -> Array:
        return np.ones(len(self.p[span])) if self.counts else self.weights(span)

    def units(self, span: slice) -> Array:
        return np.arange(span.start, span.stop) if self.groups is None else self.groups[span]

    def unseen(self) -> "Rows":
        """The same rows before their outcomes are known."""
        return replace(self, y=None)

    def sample(self) -> Sample:
        """Binary rows as the metrics' kernels take them."""
        return read(self.y, self.p[:, 0], self.w)

    def take(self, index: Array) -> "Rows":
        """The rows at ``index``."""
        y, w, groups = (x if x is None else x[index] for x in (self.y, self.w, self.groups))
        if groups is not None:
            groups = (np.bincount(groups) > 0).cumsum()[groups] - 1
        return replace(self, y=y, p=self.p[index], w=w, groups=groups, missing=None)

    def settled(self) -> "Rows":
        """Checked for size, with whole counts written out as rows if that leaves few enough."""
        rows = self
        if self.counts and self.total * self.width <= MAX_REPEATED and not (self.w % 1).any():
            index = np.repeat(np.arange(self.n), self.w.astype(np.intp))
            rows = replace(self.take(index), w=None, counts=False)
        elif self.counts and self.groups is not None:  # the copies share a group
            rows = replace(self, counts=False)
        if rows.groups is not None and rows.effective_units < MIN_GROUPS - 1e-9:
            raise ValueError(
                f"sampling noise cannot be judged from under {MIN_GROUPS} groups; there are "
                f"{rows.n_units}, which count as {rows.effective_units:.3g} of equal size"
            )
        if rows.effective_units < MIN_ROWS - 1e-9:
            cure = '; if the weights are not counts, use weight_kind="sampling"'
            raise ValueError(
                f"sampling noise cannot be judged from under {MIN_ROWS} rows; these count as "
                f"{rows.effective_units:.3g}{cure if self.counts else ''}"
            )
        return rows
