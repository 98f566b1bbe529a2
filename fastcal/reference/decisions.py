"""Decisions and what they are worth, written straight from their definitions."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference.calibrators import columns


def decide(
    y_prob: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    success_rate: ArrayLike = 1.0,
    budget: float | None = None,
) -> np.ndarray:
    """Act where the expected return exceeds the cost; under a budget, best per cost first."""
    returns = np.asarray(y_prob, float) * np.asarray(value) * np.asarray(success_rate)
    costs = np.broadcast_to(np.asarray(cost, float), returns.shape)
    act = returns > costs
    if budget is None:
        return act
    paying = np.flatnonzero(act & (costs > 0))
    left = budget * (1 + 1e-12)  # rounding in the sum must not decide an exact fit
    for case in sorted(paying, key=lambda case: -returns[case] / costs[case]):
        act[case] = costs[case] <= left
        left -= costs[case] * act[case]
    return act


def profit_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    value: ArrayLike,
    cost: ArrayLike,
    success_rate: ArrayLike = 1.0,
    sample_weight: ArrayLike | None = None,
) -> SimpleNamespace:
    """The sum of the cases' gains at or above each distinct probability."""
    y, p = np.asarray(y_true) > 0, np.asarray(y_prob, float)
    w = np.ones(len(p)) if sample_weight is None else np.asarray(sample_weight)
    gain = w * (y * np.asarray(value) * np.asarray(success_rate) - np.asarray(cost))
    distinct, position = np.unique(p[w > 0], return_inverse=True)
    thresholds = np.r_[np.inf, distinct[::-1]]
    profit = np.r_[0.0, np.bincount(position, gain[w > 0])[::-1].cumsum()]
    return SimpleNamespace(
        thresholds=thresholds,
        profit=profit,
        best_threshold=thresholds[profit.argmax()],
        best_profit=profit.max(),
        rule_profit=gain[decide(p, value=value, cost=cost, success_rate=success_rate)].sum(),
    )


def net_benefit(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    thresholds: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> SimpleNamespace:
    """True positives, less false positives at the threshold's odds, for each case."""
    y, p, w = columns(y_true, y_prob, sample_weight)
    t = np.arange(100) / 100 if thresholds is None else np.asarray(thresholds, float)
    worth = y - (1 - y) * (t / (1 - t))[:, None]
    return SimpleNamespace(
        thresholds=t,
        net_benefit=np.average(worth * (p >= t[:, None]), axis=1, weights=w),
        treat_all=np.average(worth, axis=1, weights=w),
    )
