"""The ordinary bootstrap of rows or groups."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._lanes import LANES
from fastcal.kernels._launcher import launch
from fastcal.kernels._resampling import resample_totals, resample_units
from fastcal.uncertainty._draws import batch_size, defined, draw_keys, in_batches, quantiles
from fastcal.uncertainty._tables import Table

METHODS = ("percentile", "basic")

_DENSE_ENOUGH = 7  # adding this many of a group's totals is still quicker than adding one entry


def resample_table(table: Table, n_draws: int, seed: int) -> Array:
    """Draws of a built-in metric. Tables of the same rows get the same resamples from a seed."""
    rows, rng = table.rows, np.random.default_rng(seed)
    if rows.counts:
        return _resample_counts(table, n_draws, rng)
    whole = slice(0, rows.n)
    order: Any = whole if rows.groups is None else rows.groups.argsort(kind="stable")
    starts = np.r_[0, np.bincount(rows.units(whole)).cumsum()] * rows.width
    cells = table.cells(whole)[order].ravel()
    entries = np.ones((rows.n, rows.width, 2))
    entries[..., 0] = table.values(whole)[order]
    entries *= rows.weights(whole)[order, None, None]

    width = -(-2 * table.n_cells // LANES) * LANES
    work = resample_units
    units: tuple[Array, ...] = (starts, cells, entries.reshape(-1, 2))
    if rows.n_units * width <= _DENSE_ENOUGH * cells.size:
        places = np.arange(0, rows.n_units * width, width).repeat(np.diff(starts)) + 2 * cells
        totals = np.bincount(
            (places[:, None] + [0, 1]).ravel(), entries.ravel(), rows.n_units * width
        )
        work, units = resample_totals, (totals.reshape(-1, width),)

    def draw(count: int) -> Array:
        sums = np.zeros((count, width))
        launch(work, count, count * cells.size, draw_keys(rng, count), *units, sums)
        return table.finish(sums[:, 0 : 2 * table.n_cells : 2], sums[:, 1 : 2 * table.n_cells : 2])

    size = max(2 * table.n_cells, table.draw_size)
    return in_batches(draw, n_draws, batch_size(size, 4 * cells.size, least=8))


def _resample_counts(table: Table, n_draws: int, rng: np.random.Generator) -> Array:
    rows, whole = table.rows, slice(0, table.rows.n)
    cells, values = table.cells(whole).ravel(), table.values(whole).ravel()

    def draw(count: int) -> Array:
        copies = rng.multinomial(round(rows.total), rows.w / rows.total, count).repeat(
            rows.width, 1
        )
        places = (cells + table.n_cells * np.arange(count)[:, None]).ravel()
        sums, weights = (
            np.bincount(places, x.ravel(), count * table.n_cells).reshape(count, -1)
            for x in (copies * values, copies)
        )
        return table.finish(sums, weights)

    size = max(cells.size, table.n_cells, table.draw_size)
    return in_batches(draw, n_draws, batch_size(size, least=1))


def bootstrap_interval(
    draws: Array, estimate: float, alpha: float, method: str
) -> tuple[float, float, float]:
    """The percentile or the basic interval, and the least alpha at which it leaves out zero."""
    draws = 2 * estimate - defined(draws) if method == "basic" else defined(draws)
    low, high = quantiles(draws, alpha / 2, 1 - alpha / 2)
    beyond = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))
    return float(low), float(high), min(2 * (int(beyond) + 1) / (len(draws) + 1), 1.0)
