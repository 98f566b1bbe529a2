"""The sampling noise in each cell's sum of residuals, by a wild bootstrap."""

from functools import cached_property
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._resampling import flip_signs
from fastcal.kernels._spread import (
    MODEL_VARIANCE,
    N_TOTALS,
    RESIDUAL,
    SEEN_VARIANCE,
    WEIGHT,
    sketch_residuals,
)
from fastcal.uncertainty._draws import by_draw, in_lanes
from fastcal.uncertainty._gap_tables import Gaps
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._tables import ratio

UNSEEN_EVENTS = 4
"""The most variance, in events, that is added where the outcomes show less than the model's."""


def shortfall(model: Any, seen: Any, step: Any) -> Any:
    """The variance to add because a few rare events, unseen by chance, would have brought it."""
    return np.minimum(np.maximum(model - seen, 0), UNSEEN_EVENTS * step**2)


def flip(terms: Array, keys: Array) -> Array:
    """For each key, the sum of the rows of ``terms`` under random signs."""
    lane_keys, sums = in_lanes(keys, terms.shape[1])
    launch(flip_signs, len(sums), len(keys) * terms.size // 16, lane_keys, terms, sums)
    return by_draw(sums, len(keys))


class Noise:
    """Each cell's totals, and its residuals and weights summed over randomly signed batches.

    ``rows`` are the table's own, with outcomes. The same key and ``n_cells`` pair two models.
    """

    def __init__(self, table: Gaps, rows: Rows, key: int, n_cells: int) -> None:
        self.table, self.rows = table, rows
        n_batches = 1024 if n_cells <= 1024 else 256
        totals = np.zeros((table.n_cells, N_TOTALS))
        sketch = np.zeros((2, n_batches, table.n_cells))
        for span in rows.spans():
            entries = table.cells(span), rows.hits(span), rows.forecasts(span)
            weights = rows.weights(span), rows.steps(span)
            sketch_residuals(key, rows.units(span), *entries, *weights, totals, sketch)
        self.totals = totals.T
        self.sums, self.weights = self.totals[RESIDUAL], self.totals[WEIGHT]
        self.batch_sums, self.batch_weights = sketch[:, : None if rows.counts else rows.n_units]
        self.pools = table.pools()

    @cached_property
    def design_effect(self) -> float:
        """How many times the variance of independent rows the groups have."""
        if self.rows.groups is None:
            return 1.0
        return max(float(ratio((self.batch_sums**2).sum(), self.totals[SEEN_VARIANCE].sum())), 1)

    @property
    def step(self) -> float:
        """How far one more event would move a sum."""
        return self.rows.step * self.design_effect

    def unseen(self) -> Array:
        """Each cell's standard deviation beyond the batches'. Cells of a pool are judged whole."""
        model, seen = self.totals[[MODEL_VARIANCE, SEEN_VARIANCE]] * self.design_effect
        pooled = np.bincount(self.pools, model)
        missing = shortfall(pooled, np.bincount(self.pools, seen), self.step)
        return np.sqrt(model * ratio(missing, pooled)[self.pools])

    def unseen_in_sum(self) -> Array:
        """As `unseen`, for a statistic that adds the cells up and must not be too cautious.

        Signs alone reject too often where events are few, and the whole shortfall too seldom, so
        the total variance is put halfway.
        """

        def entries(span: slice) -> tuple[Array, Array]:
            p = self.rows.forecasts(span)
            return p * (1 - p), self.rows.residuals(span) ** 2

        # Weights may depend on the outcome, so a step is that of the rows with large residuals.
        expected, squares = self.table.total(entries)
        seen = self.totals[SEEN_VARIANCE] * self.design_effect
        model, step = expected * ratio(seen, squares), float(ratio(seen.sum(), squares.sum()))
        return np.sqrt(model * ratio(shortfall(model.sum(), seen.sum(), step), model.sum()) / 2)
