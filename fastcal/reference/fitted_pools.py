"""Fitted pools, by a general optimiser."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference import pooling

CLAMPS = [0.1, 0.05, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4]
CLAMPS += [1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 1e-15]


def row_losses(y: np.ndarray, p: np.ndarray, scoring: str) -> np.ndarray:
    """Each row's Brier score or log loss."""
    given = np.where(y == 1, p, 1 - p)
    return (1 - given) ** 2 if scoring == "brier" else -np.log(given.clip(1e-15, 1 - 1e-15))


def _pooled(P: ArrayLike, method: str, weights: np.ndarray, eps: float) -> np.ndarray:
    if method in ("trimmed_mean", "median"):
        return getattr(pooling, method)(P)
    if method == "geometric_mean":
        return pooling.geometric_mean(P, eps=eps)
    if method in ("logit", "logit_mean"):
        return pooling.logit_mean(P, eps=eps, weights=weights)
    return pooling.arithmetic_mean(P, weights=weights)


def fit_pool(
    y_true: ArrayLike,
    P: ArrayLike,
    *,
    method: str = "linear",
    scoring: str | None = None,
    k: int = 3,
    eps: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> SimpleNamespace:
    """The weights on the simplex, and the clamp, whose pool has the least mean loss."""
    from scipy.optimize import minimize

    y, P = np.asarray(y_true), np.asarray(P, float)
    w = None if sample_weight is None else np.asarray(sample_weight, float)
    takes_logs = method in ("logit", "logit_mean", "geometric_mean")
    scoring = scoring or ("log" if takes_logs else "brier")

    def loss(weights: np.ndarray, eps: float) -> float:
        return np.average(row_losses(y, _pooled(P, method, weights, eps), scoring), weights=w)

    def best_weights(eps: float) -> np.ndarray:
        equal = np.full(len(P), 1 / len(P))
        if method == "best":
            alone = np.average(row_losses(y, P, scoring), axis=1, weights=w)
            return np.isin(np.arange(len(P)), alone.argsort(kind="stable")[:k]) / k
        if method not in ("linear", "logit"):
            return equal
        return minimize(
            loss,
            equal,
            args=(eps,),
            method="SLSQP",
            jac="3-point",
            bounds=[(0, 1)] * len(P),
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            options={"ftol": 1e-15, "maxiter": 500},
        ).x

    if eps is not None or not takes_logs:
        clamps = [eps or 0.0]
    else:
        clamps = CLAMPS if np.minimum(P, 1 - P).min() < 1e-7 else [1e-7]
    fits = [(best_weights(clamp), clamp) for clamp in clamps]
    losses = np.array([loss(*fit) for fit in fits])
    weights, clamp = fits[np.argmax(losses <= losses.min() * (1 + 1e-6))]
    return SimpleNamespace(
        weights=weights, eps=clamp, predict=lambda P: _pooled(P, method, weights, clamp)
    )
