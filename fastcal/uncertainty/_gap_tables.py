"""The tables of the calibration errors."""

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
from fastcal.uncertainty._cuts import QUANTILES, Cuts, thinned
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._tables import Table, ratio

MAX_CELLS = 1 << 15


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
        self.cuts: list[Cuts] = []
        if strategy == "quantile":
            for column in rows.p.T:
                bins: Any = fill_bins(read(NO_OUTCOMES, column, rows.w), n_bins, strategy, closed)
                edges = bins.edges[0, 1:-1]
                self.cuts.append(Cuts(np.nextafter(edges, 2) if self.closed_right else edges))
        sizes = [cuts.n_cells for cuts in self.cuts] or [self.n_bins] * rows.width
        self.offsets = np.cumsum([0, *sizes[:-1]])
        self.n_cells = sum(sizes)

    def cells(self, span: slice) -> Array:
        p = self.rows.forecasts(span)
        if self.cuts:
            cells = np.stack([cuts.cells(x) for cuts, x in zip(self.cuts, p.T, strict=True)], 1)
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

    def __init__(self, rows: Rows, most_cells: int = QUANTILES) -> None:
        super().__init__(rows)
        self.cuts = Cuts(thinned(rows.p[:, 0], most_cells)[1:])
        self.n_cells = self.cuts.n_cells

    def cells(self, span: slice) -> Array:
        return self.cuts.cells(self.rows.p[span, 0])[:, None]

    def pools(self) -> Array:
        return np.zeros(self.n_cells, np.intp)

    def finish(self, sums: Array, weights: Array) -> Array:
        path = sums.cumsum(-1)
        return (path.max(-1, initial=0) - path.min(-1, initial=0)) / weights.sum(-1)
