"""The point estimates of a report, written straight from their definitions."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference import calibrators, metrics
from fastcal.reference.decisions import profit_curve


def report(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    folds: ArrayLike,
    method: str = "platt",
    value: ArrayLike = 0.0,
    cost: ArrayLike = 0.0,
    success_rate: ArrayLike = 1.0,
    sample_weight: ArrayLike | None = None,
) -> SimpleNamespace:
    """The metrics, and what the calibrator ``method`` gains when each fold is held out in turn."""
    y, p, w = calibrators.columns(y_true, y_prob, sample_weight)
    fit, q = getattr(calibrators, f"fit_{method}"), np.empty(len(p))
    for fold in np.unique(folds):
        out = np.equal(folds, fold)
        q[out] = fit(y[~out], p[~out], sample_weight=w[~out]).predict(p[out])

    names = "ece", "ace", "smooth_ece", "brier_score", "log_loss", "roc_auc"
    raw = {name: getattr(metrics, name)(y, p, sample_weight=w) for name in names}
    before, after = (
        profit_curve(y, x, value=value, cost=cost, success_rate=success_rate, sample_weight=w)
        for x in (p, q)
    )
    return SimpleNamespace(
        **raw,
        brier_gain=raw["brier_score"] - metrics.brier_score(y, q, sample_weight=w),
        log_loss_gain=raw["log_loss"] - metrics.log_loss(y, q, sample_weight=w),
        raw_profit=before.rule_profit,
        lost=after.rule_profit - before.rule_profit,
    )
