"""Intervals for the Brier score, log loss, ROC AUC and average precision.

Each behaves like a mean of one term per row, so it has a t interval. That falls short when a few
surprises carry the mean, as with rare events, and so each side leaves room for one more of them.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._ordering import order, survey
from fastcal._reduce import reduce
from fastcal.kernels._ranking import AREA_WIDTH, add_areas
from fastcal.kernels._scan import HEADER
from fastcal.kernels._spread import (
    CUBE,
    FALL,
    N_MOMENTS,
    RISE,
    SQUARE,
    SQUARED_FALL,
    SQUARED_RISE,
    auc_moments,
    influence_moments,
    loss_moments,
)


def score_interval(
    tables: list[Any], estimates: list[float], alpha: float
) -> tuple[float, float, float]:
    """The bounds for one model's score or for the first minus the second, and a p-value."""
    from scipy.special import stdtr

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
    estimate = estimates[0] - sum(estimates[1:])
    units = rows.effective_units
    low, high, distance = _t_interval(
        estimate, moments.tolist(), variance, rows.total, units, alpha
    )
    return low, high, 2 * float(stdtr(units - 1, -distance))


def loss_interval(
    sample: Sample, eps: float, estimate: float, alpha: float
) -> tuple[float, float, float]:
    """The estimate and bounds of `score_interval`, for one model's plain and complete rows."""
    sums = reduce(loss_moments, sample, HEADER + N_MOMENTS, (eps, estimate, 0.5 / sample.n), 4)
    moments = sums.tolist()[0][HEADER:]
    return estimate, *_t_interval(estimate, moments, moments[SQUARE], sample.n, sample.n, alpha)[:2]


def auc_interval(sample: Sample, alpha: float) -> tuple[float, float, float] | None:
    """The AUC and its bounds from one ordering of such rows; None if they hold one class only."""
    score, outcome, _, _ = order(sample, survey(sample))
    n, sums, moments = sample.n, np.zeros((1, AREA_WIDTH)), np.empty(N_MOMENTS)
    add_areas(0, 1, score, outcome, None, n, False, sums)
    others, events, area = sums.tolist()[0]
    if not (events and others):
        return None
    auc = min(area / (2.0 * events * others), 1.0)
    auc_moments(score[0], outcome[0], auc, events, moments)
    return auc, *_t_interval(auc, moments.tolist(), moments.item(SQUARE), n, n, alpha)[:2]


@lru_cache
def t_quantile(freedom: float, share: float) -> float:
    """Where Student's t has this share below it."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, share))


def _t_interval(
    estimate: float, moments: list[float], variance: float, total: float, units: float, alpha: float
) -> tuple[float, float, float]:
    """The bounds, and how many standard errors the estimate is from zero."""

    def over(top: float, bottom: float) -> float:
        return top / bottom if bottom > 0 else 0.0

    skew, design_effect = over(moments[CUBE], moments[SQUARE]), over(variance, moments[SQUARE])
    reach, bounds, distance = t_quantile(units - 1, 1 - alpha / 2), [], 0.0
    for side, slot, squared in ((-1, FALL, SQUARED_FALL), (1, RISE, SQUARED_RISE)):
        jump = max(over(moments[squared], moments[slot]), side * skew) * max(design_effect, 1)
        error = math.sqrt(variance * units / (units - 1) + jump**2) / total
        centre = estimate + side * jump / total
        bounds.append(centre + side * reach * error)
        distance = max(distance, over(-side * centre, error))
    return bounds[0], bounds[1], distance
