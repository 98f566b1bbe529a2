"""Each built-in metric as a function of per-cell sums, so that no draw bins or sorts again.

A forecast has one column if it is binary, and one for each class otherwise. Each entry falls in a
cell and adds ``base + hit * gain`` to it, where ``hit`` says whether that column's outcome came.
"""

from functools import cached_property
from typing import Any

import numpy as np

from fastcal._inputs import NO_OUTCOMES, read
from fastcal.kernels._jit import Array
from fastcal.kernels._resampling import equal_width_cells
from fastcal.kernels._scan import HEADER, TOTAL
from fastcal.kernels._smooth import GRID, GRID_WIDTH
from fastcal.metrics._bins import check_bins, fill_bins
from fastcal.metrics.smooth import smooth_ece_of
from fastcal.uncertainty._rows import Rows

MAX_CELLS = 1 << 15
EXACT_ROWS = 20_000
"""Up to this many rows, outcomes are simulated row by row and ranks are exact."""

_QUANTILES = 2048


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
        sums: Any = 0.0
        for span in self.rows.spans():
            cells, weights = self.cells(span), self.rows.weights(span)[:, None]
            spread = (np.broadcast_to(weights * entry, cells.shape) for entry in entries(span))
            sums += np.array([np.bincount(cells.ravel(), x.ravel(), self.n_cells) for x in spread])
        return sums

    @cached_property
    def totals(self) -> Array:
        """Each cell's sum, expected where outcomes are not given, and its weight."""
        return self.total(lambda span: (self.values(span), 1.0))


class Gaps(Table):
    """A calibration error: the size of the cells' sums of outcome minus forecast."""

    norm = "l1"

    def parts(self, span: slice) -> tuple[Any, Any]:
        return -self.rows.forecasts(span), 1.0

    def pools(self) -> Array:
        """Numbers the runs of cells whose residuals the metric adds together."""
        return np.arange(self.n_cells)


class Bins(Gaps):
    """ECE, ACE and MCE. Each column has bins of its own."""

    def __init__(
        self, rows: Rows, n_bins: int, strategy: str, closed: str, norm: str = "l1",
        debias: bool = False, min_count: float = 1,
    ) -> None:  # fmt: skip
        super().__init__(rows)
        self.n_bins, self.closed_right = check_bins(n_bins, closed)
        self.norm, self.debias, self.min_count = norm, debias, min_count
        if self.n_bins * rows.width > MAX_CELLS:
            raise ValueError(
                f"resampling takes at most {MAX_CELLS:,} bins, over all classes; "
                f"got {self.n_bins * rows.width:,}"
            )
        self.inner_edges: list[Array] = []
        if strategy == "quantile":
            for column in rows.p.T:
                bins: Any = fill_bins(read(NO_OUTCOMES, column, rows.w), n_bins, strategy, closed)
                self.inner_edges.append(bins.edges[0, 1:-1])
        sizes = [len(edges) + 1 for edges in self.inner_edges] or [self.n_bins] * rows.width
        self.offsets = np.cumsum([0, *sizes[:-1]])
        self.n_cells = sum(sizes)

    def cells(self, span: slice) -> Array:
        p = self.rows.forecasts(span)
        if self.inner_edges:
            side: Any = "left" if self.closed_right else "right"
            columns = zip(self.inner_edges, p.T, strict=True)
            cells = np.stack([edges.searchsorted(x, side) for edges, x in columns], 1)
        else:
            cells = equal_width_cells(
                p.ravel(), self.n_bins, self.closed_right, self.rows.dropped_bits
            ).reshape(p.shape)
        cells += self.offsets
        return cells

    def counted(self, weights: Array) -> Array:
        """Which cells the maximum is over."""
        return weights >= self.min_count if self.min_count > 1 else weights > 0

    @cached_property
    def means(self) -> Array:
        """Each cell's mean forecast and mean step."""
        rows = self.rows
        sums = self.total(lambda span: (rows.forecasts(span), rows.steps(span)[:, None]))
        return ratio(sums, self.totals[1])

    def finish(self, sums: Array, weights: Array) -> Array:
        if self.norm == "l1":
            return abs(sums).sum(-1) / weights.sum(-1)
        gaps = ratio(sums, weights)
        if self.norm == "max":
            return np.fmax.reduce(np.where(self.counted(weights), abs(gaps), np.nan), axis=-1)
        squares = gaps**2
        if self.debias:
            rate, spare = np.clip(self.means[0] + gaps, 0, 1), ratio(weights, self.means[1]) - 1
            squares = np.where(spare > 1e-9, squares - ratio(rate * (1 - rate), spare), 0)
        return np.sqrt(np.maximum((weights * squares).sum(-1) / weights.sum(-1), 0))


class Smooth(Gaps):
    """Smooth ECE, on a grid of 64 to 1,024 cells: four to the bandwidth, where that fits."""

    def __init__(self, rows: Rows, bandwidth: float) -> None:
        super().__init__(rows)
        self.bandwidth, self.draw_size = bandwidth, GRID_WIDTH
        self.n_cells = 2 ** int(np.ceil(np.log2(4 / np.clip(bandwidth, 2**-8, 2**-4))))

    @property
    def peak(self) -> float:
        """The share of a cell's sum that smoothing leaves in it."""
        return 1 / (np.sqrt(2 * np.pi) * self.bandwidth * self.n_cells)

    def cells(self, span: slice) -> Array:
        cells = (self.rows.forecasts(span) * self.n_cells).astype(np.intp)
        return np.minimum(cells, self.n_cells - 1)

    def pools(self) -> Array:
        stretch = max(3 * self.bandwidth * self.n_cells, 1)
        return (np.arange(self.n_cells) / stretch).astype(np.intp)

    def smooth(self, sums: Array, bandwidth: Any) -> Array:
        """Convolve with the reflected Gaussian, which damps each term of the cosine series."""
        from scipy.fft import dct, idct

        damping = np.exp(-0.5 * (np.pi * np.arange(self.n_cells) * bandwidth) ** 2)
        return idct(dct(sums) * damping)

    def finish(self, sums: Array, weights: Array) -> Array:
        grid, stride = np.zeros((len(sums), GRID_WIDTH)), GRID // self.n_cells
        grid[:, TOTAL], grid[:, HEADER + stride // 2 :: stride] = weights.sum(-1), sums
        return smooth_ece_of(grid)


class Cumulative(Gaps):
    """Kuiper's statistic: the range of the running sum of residuals, in order of forecast."""

    def __init__(self, rows: Rows, most_cells: int = _QUANTILES) -> None:
        super().__init__(rows)
        self.edges = _thinned(rows.p[:, 0], most_cells)[1:]
        self.n_cells = len(self.edges) + 1

    def cells(self, span: slice) -> Array:
        return self.edges.searchsorted(self.rows.p[span], "right")

    def pools(self) -> Array:
        return np.zeros(self.n_cells, np.intp)

    def finish(self, sums: Array, weights: Array) -> Array:
        path = sums.cumsum(-1)
        return (path.max(-1, initial=0) - path.min(-1, initial=0)) / weights.sum(-1)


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
        return np.hstack([1 - p, p]) if p.shape[1] == 1 else p


class Loss(Score):
    """The Brier score, or with ``eps`` the log loss."""

    def __init__(self, rows: Rows, eps: float | None = None) -> None:
        super().__init__(rows)
        self.eps = eps
        self.most = min(rows.width, 2.0) if eps is None else -np.log(eps) if eps else np.inf

    def terms(self, span: slice) -> Array:
        chances = self.chances(span)
        if self.eps is not None:
            return -np.log(np.maximum(chances, max(self.eps, np.finfo(float).tiny)))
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
            edges = np.unique(np.concatenate([_thinned(own) for own in classes]))
            self.ranks = np.empty(rows.n, np.int16)
            for span in rows.spans():
                self.ranks[span] = edges[1:].searchsorted(score[span], "right")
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
            return np.stack([-lost, precision - value + gained], 1) / rate
        beaten_by = (events.cumsum() - events / 2) / rate
        beats = 1 - (others.cumsum() - others / 2) / others.sum()
        return np.stack([(beaten_by - value) / others.sum(), (beats - value) / rate], 1)

    def terms(self, span: slice) -> Array:
        return self._influence.take(self.cells(span)[:, 0], axis=0)

    def centre(self, estimate: float) -> float:
        return 0.0

    def chances(self, span: slice) -> Array:
        if self.rows.y is None:
            return super().chances(span)
        rate = self.totals[0].sum() / self.totals[1].sum()  # scores need not be probabilities
        return np.tile([1 - rate, rate], (len(self.ranks[span]), 1))


def ratio(top: Any, bottom: Any) -> Array:
    """``top / bottom``, and 0 where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def _thinned(values: Array, most: int = _QUANTILES) -> Array:
    """The distinct values, or ``most`` quantiles if there are more."""
    ordered = np.sort(values[:: 1 + len(values) // (512 * _QUANTILES)])
    distinct = np.unique(ordered)
    if len(distinct) <= most:
        return distinct
    return np.unique(ordered[np.arange(most) * len(ordered) // most])
