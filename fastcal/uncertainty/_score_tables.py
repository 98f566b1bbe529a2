"""The tables of the proper scores and the measures of ranking."""

from functools import cached_property
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._spread import surprises
from fastcal.uncertainty._cuts import Cuts, thinned
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._tables import EXACT_ROWS, Table, ratio


class Score(Table):
    """A metric that behaves like a mean of one term for each row."""

    def terms(self, span: slice) -> Array:
        """Each row's term under every outcome, up to the constant `centre`."""
        raise NotImplementedError

    def centre(self, estimate: float) -> float:
        """The mean of the terms."""
        return estimate

    def chances(self, span: slice) -> Array:
        """Each row's chance of every outcome."""
        p = self.rows.forecasts(span)
        # Two columns lie apart, or NumPy would loop over two values at a time.
        return np.concatenate([1 - p.T, p.T]).T if p.shape[1] == 1 else p


class Loss(Score):
    """The Brier score, or with ``eps`` the log loss."""

    def __init__(self, rows: Rows, eps: float | None = None) -> None:
        super().__init__(rows)
        self.eps = eps
        self.most = min(rows.width, 2.0) if eps is None else -np.log(eps) if eps else np.inf

    def terms(self, span: slice) -> Array:
        chances = self.chances(span)
        if self.eps is not None:
            least = max(self.eps, np.finfo(float).tiny)
            return surprises(np.ascontiguousarray(chances.T), least).T
        if self.rows.width == 1:
            return (1 - chances) ** 2
        return (chances**2).sum(1, keepdims=True) + 1 - 2 * chances

    def parts(self, span: slice) -> tuple[Any, Any]:
        terms = self.terms(span)
        if self.rows.width == 1:
            return terms[:, :1], terms[:, 1:] - terms[:, :1]
        return 0.0, terms * self.rows.width  # every column carries the row's weight

    def finish(self, sums: Array, weights: Array) -> Array:
        return sums[..., 0] / weights[..., 0]


class Ranks(Score):
    """ROC AUC or average precision. Cells are the distinct scores, from the highest down."""

    def __init__(self, rows: Rows, precision: bool, exact: bool) -> None:
        super().__init__(rows)
        self.precision = precision
        score = rows.p[:, 0]
        if exact or rows.n <= EXACT_ROWS:
            edges, self.ranks = np.unique(score, return_inverse=True)
        else:  # Each class's quantiles are fine enough for a variance.
            classes = [score] if rows.y is None else [score[rows.y == y] for y in (0, 1)]
            edges = np.unique(np.concatenate([thinned(own) for own in classes]))
            self.ranks, cuts = np.empty(rows.n, np.int16), Cuts(edges[1:])
            for span in rows.spans():
                self.ranks[span] = cuts.cells(score[span])
        self.n_cells = len(edges)

    def cells(self, span: slice) -> Array:
        return self.n_cells - 1 - self.ranks[span, None].astype(np.intp)

    def parts(self, span: slice) -> tuple[Any, Any]:
        return 0.0, 1.0

    def finish(self, sums: Array, weights: Array) -> Array:
        above, events = sums.cumsum(-1), sums.sum(-1)
        with np.errstate(invalid="ignore", divide="ignore"):  # a draw may lack a class
            if self.precision:
                return (sums * ratio(above, weights.cumsum(-1))).sum(-1) / events
            others = weights - sums
            return (others * (above - sums / 2)).sum(-1) / (events * others.sum(-1))

    @cached_property
    def _influence(self) -> Array:
        """How a non-event and an event in each cell move the metric (for AUC, DeLong's terms)."""
        events, weights = self.totals / self.totals[1].sum()
        value, rate, others = self.finish(events, weights), events.sum(), weights - events
        if self.precision:
            reached = weights.cumsum()
            precision, pull = ratio(events.cumsum(), reached), ratio(events, reached)
            lost, gained = ((pull * x)[::-1].cumsum()[::-1] for x in (precision, 1 - precision))
            return np.stack([-lost, precision - value + gained]) / rate
        beaten_by = (events.cumsum() - events / 2) / rate
        beats = 1 - (others.cumsum() - others / 2) / others.sum()
        return np.stack([(beaten_by - value) / others.sum(), (beats - value) / rate])

    def terms(self, span: slice) -> Array:
        return self._influence.take(self.cells(span)[:, 0], axis=1).T

    def centre(self, estimate: float) -> float:
        return 0.0

    def chances(self, span: slice) -> Array:
        if self.rows.y is None:
            return super().chances(span)
        rate = self.totals[0].sum() / self.totals[1].sum()  # scores need not be probabilities
        return np.repeat([[1 - rate], [rate]], len(self.ranks[span]), axis=1).T
