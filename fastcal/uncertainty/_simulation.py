"""A metric's values when the forecasts are calibrated."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._resampling import simulate_outcomes
from fastcal.uncertainty._draws import batch_size, by_draw, draw_keys, in_batches, in_lanes
from fastcal.uncertainty._noise import Noise, flip, shortfall
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._score_tables import Score
from fastcal.uncertainty._tables import EXACT_ROWS, Table, ratio

Draw = Callable[[int], Array]
"""From a number of draws to the cells' sums in each."""


def needs_outcomes(rows: Rows) -> bool:
    """Whether the noise must be read from the outcomes, since the forecasts do not settle it.

    Outcomes may be correlated within groups, and sampling weights may depend on them.
    """
    if rows.y is None and rows.groups is not None:
        raise ValueError(
            "groups= needs y_true=: the forecasts alone do not say how alike a group's outcomes are"
        )
    return rows.y is not None and not rows.plain


def simulate(
    table: Any, rows: Rows, n_draws: int, seed: Any, finish: Callable[..., Array] | None = None
) -> Array:
    """Draws of the metric, or of ``finish(sums, weights)``. The table's rows have no outcomes."""
    rng, summed = np.random.default_rng(seed), finish is None
    finish = finish or table.finish
    observed, large, cost = needs_outcomes(rows), rows.counts or rows.n > EXACT_ROWS, 1
    if isinstance(table, Score) and (observed or large):
        return _normal(table, rows, observed, n_draws, rng)
    if observed:
        draw, weights = _by_signs(table, rows, rng, summed and table.norm != "max")
    elif large and rows.width == 1:
        draw, weights = _by_cell(table, rng)
    else:
        (draw, weights), cost = _by_row(table, rng), rows.n
    most = batch_size(max(table.n_cells, table.draw_size), cost)
    return in_batches(lambda count: finish(draw(count), weights), n_draws, most)


def _by_row(table: Table, rng: np.random.Generator) -> tuple[Draw, Array]:
    rows = table.rows

    def entries(span: slice) -> tuple[Array, ...]:
        """Cells, gains, cumulative chances, and what the sums hold before any gain."""
        p, weights = rows.forecasts(span), rows.weights(span)[:, None]
        chances = p if rows.width == 1 else p / p.sum(1, keepdims=True)
        base, gain = table.parts(span)
        # Independent copies of a row partly cancel each other.
        gains = np.ones_like(p) * gain * np.sqrt(weights * rows.steps(span)[:, None])
        start = weights * (base + gain * p) - gains * chances
        return table.cells(span), gains, chances.cumsum(1), start

    def draw(count: int) -> Array:
        keys, sums = in_lanes(draw_keys(rng, count), table.n_cells)
        for span in rows.spans():
            cells, gains, cumulative, start = entries(span)
            sums += np.bincount(cells.ravel(), start.ravel(), table.n_cells)[:, None]
            job = keys, span.start, cells, gains, cumulative, sums
            launch(simulate_outcomes, len(sums), count * len(cells) // 2, *job)
        return by_draw(sums, count)

    return draw, table.total(lambda span: [1.0])[0]


def _by_cell(table: Table, rng: np.random.Generator) -> tuple[Draw, Array]:
    """Each cell's events as a binomial count, scaled to have the exact mean and variance."""
    rows = table.rows

    def entries(span: slice) -> tuple[Any, ...]:
        p, steps = rows.forecasts(span), rows.steps(span)[:, None]
        return 1.0, p, steps, steps * p * (1 - p)

    weights, events, squared_weights, variance = table.total(entries)
    rate = np.clip(ratio(events, weights), 0, 1)
    trials = np.clip(np.rint(ratio(weights**2, squared_weights)), 1, 1e15)
    scale = np.sqrt(ratio(variance, trials * rate * (1 - rate)))

    def draw(count: int) -> Array:
        counts = rng.binomial(trials.astype(np.int64)[:, None], rate[:, None], (len(rate), count))
        sums = (counts.T - trials * rate) * scale
        return np.rint(sums + events) - events if rows.plain else sums

    return draw, weights


def _by_signs(table: Any, rows: Rows, rng: np.random.Generator, summed: bool) -> tuple[Draw, Array]:
    """A wild bootstrap: calibrated residuals have mean zero, so each unit's may change sign."""
    noise = Noise(table, rows, draw_keys(rng, 1)[0], table.n_cells)
    unseen = noise.unseen_in_sum() if summed else noise.unseen()

    def draw(count: int) -> Array:
        normals = rng.standard_normal((table.n_cells, count)).T
        return flip(noise.batch_sums, draw_keys(rng, count)) + normals * unseen

    return draw, noise.weights


def _normal(
    table: Score, rows: Rows, observed: bool, n_draws: int, rng: np.random.Generator
) -> Array:
    draws = rng.normal(table.finish(*table.totals), score_error(table, rows, observed), n_draws)
    return np.clip(draws, table.least, table.most)


def _expected(terms: Array, chances: Array) -> Array:
    return np.einsum("ij,ij->i", terms, chances)  # `sum` is slow along a short axis


def score_error(table: Score, rows: Rows, observed: bool) -> float:
    """The standard deviation of a score under calibration, with the forecasts held fixed."""
    model = seen = squares = jumps = 0.0
    by_group = np.zeros(0 if rows.groups is None else rows.n_units)
    for span in rows.spans():
        terms, chances, weights = table.terms(span), table.chances(span), rows.weights(span)
        terms = terms - _expected(terms, chances)[:, None]
        expected = _expected(terms**2, chances) * weights
        model += (expected if observed else expected * rows.steps(span)).sum()
        if observed:
            jumps += (_expected((terms**2) ** 2, chances) * weights).sum()
            values = terms[np.arange(len(terms)), rows.y[span]]
            squares += (weights * values**2).sum()
            seen += ((weights * values) ** 2).sum()
            if rows.groups is not None:
                np.add.at(by_group, rows.groups[span], weights * values)
    if not observed:
        return float(np.sqrt(model)) / rows.total
    # As in `Noise.unseen_in_sum`, with a step of the size that a surprise would have.
    variance = seen if rows.groups is None else (by_group**2).sum()
    scale = ratio(max(variance, seen), squares)
    variance += shortfall(model * scale, squares * scale, scale * np.sqrt(ratio(jumps, model))) / 2
    return float(np.sqrt(variance)) / rows.total
