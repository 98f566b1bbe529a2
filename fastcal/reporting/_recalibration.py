"""What recalibrating would gain, on rows that the calibrator has not seen."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastcal.calibrators import fit_beta, fit_isotonic, fit_platt
from fastcal.kernels._jit import Array
from fastcal.metrics import brier_score, log_loss
from fastcal.reporting._evidence import Evidence
from fastcal.reporting.findings import Estimate, Recalibration
from fastcal.selection._splits import Split, seeded_splits, splits_of_counts
from fastcal.uncertainty import compare

_FITS: dict[str, Callable[..., Any]] = {
    "platt": fit_platt,
    "beta": fit_beta,
    "isotonic": fit_isotonic,
}
"""From the simplest to the most flexible."""

_PARAMETERS = {"platt": 2, "beta": 3}
_ONE_STANDARD_ERROR = 0.6827


class HeldOut(NamedTuple):
    """The folds' held-out rows, one fold after another."""

    positions: Array
    rows: Evidence
    method: str
    recalibrated: Array


def split(rows: Evidence, cv: int) -> list[Split]:
    """Stratified folds. A group stays whole, and the copies that a count stands for do not."""
    if min(rows.n_cases(rows.y == outcome) for outcome in (0, 1)) < cv:
        raise ValueError(f"{cv} folds need at least {cv} events and {cv} non-events")
    w = rows.w if rows.counts and rows.groups is None else None
    if w is not None and w.sum() < 2**53 and not (w % 1).any():
        return splits_of_counts(rows.y, w, cv, rows.seed)
    return seeded_splits(rows.y, rows.w, cv, rows.seed, rows.groups)


def cross_validate(rows: Evidence, splits: list[Split]) -> HeldOut:
    """A more flexible calibrator replaces a simpler one only if it wins by a standard error."""
    index = np.concatenate([test.index for _, test in splits])
    w = None if rows.w is None else np.concatenate([np.asarray(t.weights) for _, t in splits])
    held_out = replace(rows.take(index), w=w)
    parts: dict[str, list[Array]] = {method: [] for method in _FITS}
    for train, test in splits:
        y, p, unseen = rows.y[train.index], rows.p[train.index], rows.p[test.index]
        for method, fit in _FITS.items():
            parts[method].append(fit(y, p, sample_weight=train.weights).predict(unseen))
    best, *rivals = (HeldOut(index, held_out, m, np.concatenate(parts.pop(m))) for m in _FITS)
    for rival in rivals:
        pair, design = (best.recalibrated, rival.recalibrated), held_out.design
        if compare(brier_score, held_out.y, *pair, level=_ONE_STANDARD_ERROR, **design).low > 0:
            best = rival
    return best


def gains(held_out: HeldOut, arguments: str) -> Recalibration:
    """``arguments`` is the text between the brackets of the call that fits the calibrator."""
    rows, fit = held_out.rows, _FITS[held_out.method]
    calibrator = fit(rows.y, rows.p, sample_weight=rows.w)
    n_parameters = _PARAMETERS.get(held_out.method) or len(np.unique(calibrator.y))
    in_sample, errors = calibrator.predict(rows.p), rows.quantile()

    def gain(metric: Any) -> Estimate:
        """`compare` takes the calibrators as given, but their fits are noisy too. That noise is
        a chi-square on their parameters, whose mean shows as the optimism of an in-sample score."""
        found = compare(metric, rows.y, rows.p, held_out.recalibrated, **rows.resampling)
        raw, best = (metric(rows.y, p, sample_weight=rows.w) for p in (rows.p, in_sample))
        luck = errors * (raw - best - found.estimate) * math.sqrt(2 / n_parameters)
        below, above = (math.hypot(x - found.estimate, luck) for x in (found.low, found.high))
        return Estimate(found.estimate, found.estimate - below, found.estimate + above)

    call = f"fastcal.{fit.__name__}({arguments})"
    return Recalibration(held_out.method, call, gain(brier_score), gain(log_loss))
