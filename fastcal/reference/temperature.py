"""Temperature scaling, by bisection on the slope of the log loss."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference.calibrators import effective_weights, logit
from fastcal.reference.multiclass import Labels, Weights, log_softmax, one_hot


def fit_temperature(
    y_true: ArrayLike,
    logits: ArrayLike,
    *,
    from_logits: bool = True,
    eps: float = 1e-15,
    labels: Labels = None,
    sample_weight: Weights = None,
) -> SimpleNamespace:
    """softmax(z / T), for finite logits. One logit a row stands for the pair (0, z)."""
    binary = np.ndim(logits) == 1

    def matrix(values: ArrayLike) -> np.ndarray:
        values = np.asarray(values, float)
        if binary:
            return np.column_stack([0 * values, values if from_logits else logit(values, eps)])
        return values if from_logits else np.log(np.maximum(values, eps))

    z = matrix(logits)
    z = z - z.max(axis=1, keepdims=True)
    w = np.ones(len(z)) if sample_weight is None else np.asarray(sample_weight, float)
    target = one_hot(np.equal(y_true, 1) if binary else y_true, z.shape[1], labels).astype(float)
    low, high = -60.0, 60.0  # bounds on log(T)
    if w @ (target * z).sum(axis=1) == 0:  # no row is wrong
        n = effective_weights(w).sum()
        target, high = (n * target + 2 / z.shape[1]) / (n + 2), 0.0
    for _ in range(100):
        middle = (low + high) / 2
        slope = w @ ((np.exp(log_softmax(z / np.exp(middle))) - target) * z).sum(axis=1)
        low, high = (middle, high) if slope >= 0 else (low, middle)
    temperature = float(np.exp(high))

    def predict(values: ArrayLike) -> np.ndarray:
        p = np.exp(log_softmax(matrix(values) / temperature))
        return p[:, 1] if binary else p

    return SimpleNamespace(temperature=temperature, predict=predict)
