"""Drives Newton's method for the weights of a pool."""

import numpy as np

from fastcal._logistic import CLAMPS, WARM_START_FROM, least_loss
from fastcal.calibrators.pool._rows import Rows
from fastcal.kernels._jit import Array
from fastcal.kernels._pool_loss import DERIVATIVES, LINEAR_LOG, LOGIT_BRIER, LOSS, side_of
from fastcal.kernels._simplex import newton_target

_MAX_PASSES = 500


def step(sums: Array, weights: Array) -> tuple[Array, float]:
    """Where Newton's method goes from these weights, and the fall in loss that it expects."""
    target = np.zeros(len(weights))
    return target, newton_target(sums[DERIVATIVES:], side_of(len(weights)), weights, target)


def _descend(
    rows: Rows, kind: int, eps: float, trial: Array, tolerance: float, stride: int = 1
) -> tuple[Array, float]:
    """The best weights and their loss. It stops at a step that gains under ``tolerance`` of it."""
    best, least = trial, np.inf
    for _ in range(_MAX_PASSES):
        sums = rows.sums(kind, eps, trial, stride)
        loss = sums.item(LOSS)
        if loss > least * (1 + 1e-13):
            trial = best + (trial - best) / 4
            continue
        best, least = trial, loss
        trial, gain = step(sums, best)
        if gain <= tolerance * loss:
            return trial, loss - gain
        if kind == LINEAR_LOG:
            # A weight of 0 can make this loss all but infinite, and the way back is slow.
            trial = np.maximum(trial, best / 1000)
            trial /= trial.sum()
    return best, least


def fit_weights(rows: Rows, kind: int, eps: float, start: Array) -> Array:
    """The weights of least loss."""
    if rows.sample.n >= WARM_START_FROM:
        stride = min(rows.sample.n // (WARM_START_FROM // 8), 64)
        start = 0.999 * _descend(rows, kind, eps, start, 1e-4, stride)[0] + 0.001 / len(start)
    # Newton's last step squares the error that is left; that of Gauss-Newton does not.
    return _descend(rows, kind, eps, start, 1e-14 if kind == LOGIT_BRIER else 1e-9)[0]


def fit_weights_and_eps(rows: Rows, kind: int, weights: Array) -> tuple[Array, float]:
    """The weights and the clamp of least loss. Each clamp's fit starts from the one before."""
    fits, losses = [], np.empty(len(CLAMPS))
    for index, eps in enumerate(CLAMPS.tolist()):
        weights, losses[index] = _descend(rows, kind, eps, weights, 1e-5)
        fits.append(weights)
    index = least_loss(losses)
    eps = CLAMPS.item(index)
    return fit_weights(rows, kind, eps, fits[index]), eps
