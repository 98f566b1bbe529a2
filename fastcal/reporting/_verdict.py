"""Whether a model is miscalibrated, and whether there are enough data to tell."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.reporting._evidence import Evidence, draws_for
from fastcal.reporting.findings import MISCALIBRATED, NO_EVIDENCE, TOO_LITTLE_DATA
from fastcal.uncertainty import calibration_test

ENOUGH_EVENTS = 100
"""Of the rarer outcome: the usual least for validating a risk model."""

_LEAST_VARIANCE = 10  # in events; a count then has a skew of about 0.3


def adjusted_p_values(models: Sequence[Evidence], n_bins: int) -> list[float]:
    """For each model, of the hypothesis that it is calibrated."""
    return holm([_p_value(rows, n_bins, len(models)) for rows in models])


def judge(rows: Evidence, p_value: float | None) -> str:
    """Little data can prove a fault, but cannot clear a model."""
    if p_value is None:
        return TOO_LITTLE_DATA
    if p_value <= 1 - rows.level:
        return MISCALIBRATED
    return NO_EVIDENCE if min(effective_events(rows)) >= ENOUGH_EVENTS else TOO_LITTLE_DATA


def _p_value(rows: Evidence, n_bins: int, n_models: int) -> float:
    """Bonferroni's combination of three tests that see different faults.

    The ECE sees a curve that wanders, Kuiper's test a shift over any range, and Spiegelhalter's
    too much or too little confidence.
    """
    tests: list[dict[str, Any]] = [{"n_bins": n_bins}, {"method": "kuiper"}]
    if _is_near_normal(rows):
        tests.append({"method": "spiegelhalter"})
    alpha = 1 - rows.level
    # Only a model that might be accused needs enough draws to see the far tail.
    for draws in sorted({draws_for(alpha), draws_for(alpha / (len(tests) * n_models))}):
        options = rows.drawing(draws)
        least = min(calibration_test(rows.y, rows.p, **test, **options).p_value for test in tests)
        if len(tests) * least > alpha:
            break
    return min(len(tests) * float(least), 1.0)


def _is_near_normal(rows: Evidence) -> bool:
    """Whether Spiegelhalter's statistic has many terms that vary, and little skew."""
    p = rows.p.astype(np.float64)
    variances, tilts = p * (1 - p), (1 - 2 * p) ** 2
    if _effective(rows, variances) < _LEAST_VARIANCE or not (own := rows.total(variances * tilts)):
        return False
    mean_tilt = rows.total(variances * tilts**2) / own
    return _effective(rows, variances * tilts) >= _LEAST_VARIANCE * mean_tilt**2


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values under which the chance of accusing any calibrated model is at most the level."""
    rising = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[rising] * np.arange(len(p_values), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[rising.argsort()].tolist()


def effective_events(rows: Evidence) -> tuple[float, float]:
    """How many independent events and non-events the rows are worth."""
    design_effect = rows.design_effect(rows.y - rows.p.astype(np.float64))
    events, others = (_effective(rows, (rows.y == outcome) * 1.0) for outcome in (1, 0))
    return round(events / design_effect, 6), round(others / design_effect, 6)


def _effective(rows: Evidence, amounts: Array) -> float:
    """A total in units of one observed case, whatever the scale of the weights."""
    total, variance = rows.total(amounts), rows.row_variance(amounts)
    return total * (total / variance) if variance else 0.0
