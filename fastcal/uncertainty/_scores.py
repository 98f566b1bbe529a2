"""Intervals for the Brier score, log loss, ROC AUC and average precision.

Each behaves like a mean of one term per row, so it has a t interval. That falls short when a few
surprises carry the mean, as with rare events, and so each side leaves room for one more of them.
"""

from typing import Any

import numpy as np

from fastcal.kernels._spread import (
    CUBE,
    FALL,
    N_MOMENTS,
    RISE,
    SQUARE,
    SQUARED_FALL,
    SQUARED_RISE,
    influence_moments,
)
from fastcal.uncertainty._tables import ratio


def score_interval(
    tables: list[Any], estimates: list[float], alpha: float
) -> tuple[float, float, float]:
    """The bounds for one model's score or for the first minus the second, and a p-value."""
    from scipy.special import stdtr, stdtrit

    rows, moments = tables[0].rows, np.zeros(N_MOMENTS)
    by_group = np.zeros(0 if rows.groups is None else rows.n_units)
    for span in rows.spans():
        terms = [t.terms(span) - t.centre(x) for t, x in zip(tables, estimates, strict=True)]
        values = terms[0] - terms[1] if terms[1:] else terms[0]
        chances = sum(table.chances(span) for table in tables) / len(tables)
        least_chance = 1 / (rows.effective_units * values.shape[1])
        weights, seen = (rows.weights(span), rows.steps(span)), np.empty(len(values))
        y = rows.y[span].astype(np.intp)
        influence_moments(y, values, chances, least_chance, *weights, moments, seen)
        if rows.groups is not None:
            np.add.at(by_group, rows.groups[span], seen)

    variance = moments[SQUARE] if rows.groups is None else (by_group**2).sum()
    skew = float(ratio(moments[CUBE], moments[SQUARE]))
    jumps = ratio(moments[[SQUARED_FALL, SQUARED_RISE]], moments[[FALL, RISE]])
    jumps = np.maximum(jumps, [-skew, skew]) * max(float(ratio(variance, moments[SQUARE])), 1)
    units = rows.effective_units
    errors = np.sqrt(variance * units / (units - 1) + jumps**2) / rows.total
    estimate = estimates[0] - sum(estimates[1:])
    centres = estimate + jumps * [-1, 1] / rows.total
    low, high = centres + stdtrit(units - 1, 1 - alpha / 2) * errors * [-1, 1]
    distance = ratio(centres * [1, -1], errors).max()
    return float(low), float(high), min(2 * float(stdtr(units - 1, -distance)), 1.0)
