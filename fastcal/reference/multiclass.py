"""The multiclass metrics and calibrators, written straight from their definitions."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference import calibrators, metrics

Weights = ArrayLike | None
Labels = Sequence[Any] | None


def log_softmax(z: ArrayLike) -> np.ndarray:
    z = np.asarray(z, float)
    z = z - z.max(axis=1, keepdims=True)
    return z - np.log(np.exp(z).sum(axis=1, keepdims=True))


def one_hot(y_true: ArrayLike, n_classes: int, labels: Labels) -> np.ndarray:
    return np.asarray(y_true)[:, None] == np.asarray(range(n_classes) if labels is None else labels)


def _matrices(
    y_true: ArrayLike, y_prob: ArrayLike, labels: Labels, from_logits: bool
) -> tuple[np.ndarray, np.ndarray]:
    p = np.exp(log_softmax(y_prob)) if from_logits else np.asarray(y_prob)
    return one_hot(y_true, p.shape[1], labels), p


def top_label(
    y_true: ArrayLike, y_prob: ArrayLike, *, labels: Labels = None, from_logits: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the first of the likeliest classes is right, and its probability."""
    y, p = _matrices(y_true, y_prob, labels, from_logits)
    return y[np.arange(len(y)), np.argmax(y_prob, axis=1)], p.max(axis=1)


def _each(
    metric: Any, y_true: ArrayLike, y_prob: ArrayLike, kind: str = "top_label",
    labels: Labels = None, from_logits: bool = False, **options: Any,
) -> list[Any]:  # fmt: skip
    """A binary metric of the top label, or of each class against the rest."""
    if kind == "top_label":
        return [
            metric(*top_label(y_true, y_prob, labels=labels, from_logits=from_logits), **options)
        ]
    y, p = _matrices(y_true, y_prob, labels, from_logits)
    return [metric(*pair, **options) for pair in zip(y.T, p.T, strict=True)]


def ece(y_true: ArrayLike, y_prob: ArrayLike, *, norm: str = "l1", **options: Any) -> float:
    """The mean, or root mean square, of the binary errors."""
    errors = np.array(_each(metrics.ece, y_true, y_prob, norm=norm, **options))
    return float(errors.mean() if norm == "l1" else np.sqrt(np.mean(errors**2)))


def ace(y_true: ArrayLike, y_prob: ArrayLike, **options: Any) -> float:
    """ECE with equal-mass bins."""
    return ece(y_true, y_prob, strategy="quantile", **options)


def mce(y_true: ArrayLike, y_prob: ArrayLike, **options: Any) -> float:
    """The largest of the binary errors."""
    return float(np.nanmax(_each(metrics.mce, y_true, y_prob, **options)))


def reliability_curve(y_true: ArrayLike, y_prob: ArrayLike, **options: Any) -> Any:
    """The top label's curve, or a list with each class's."""
    curves = _each(metrics.reliability_curve, y_true, y_prob, **options)
    return curves if len(curves) > 1 else curves[0]


def brier_score(
    y_true: ArrayLike, y_prob: ArrayLike, *, labels: Labels = None, sample_weight: Weights = None,
    from_logits: bool = False,
) -> float:  # fmt: skip
    """The mean squared distance from the one-hot truth."""
    y, p = _matrices(y_true, y_prob, labels, from_logits)
    weights = None if sample_weight is None else np.asarray(sample_weight, float)
    return float(np.average(((p.astype(float) - y) ** 2).sum(axis=1), weights=weights))


def log_loss(
    y_true: ArrayLike, y_prob: ArrayLike, *, eps: float = 1e-15, labels: Labels = None,
    sample_weight: Weights = None, from_logits: bool = False,
) -> float:  # fmt: skip
    """The mean of -log(the true class's probability, clipped to [eps, 1 - eps])."""
    y, p = _matrices(y_true, y_prob, labels, from_logits)
    return metrics.log_loss(np.ones(len(y)), p[y], eps=eps, sample_weight=sample_weight)


def fit(
    y_true: ArrayLike, y_prob: ArrayLike, *, method: str = "isotonic", from_logits: bool = False,
    **options: Any,
) -> SimpleNamespace:  # fmt: skip
    """One binary calibrator for each class; rows are divided by their sums."""
    binary_fit = getattr(calibrators, f"fit_{method}")
    curves = _each(binary_fit, y_true, y_prob, "classwise", from_logits=from_logits, **options)

    def predict(values: ArrayLike) -> np.ndarray:
        p = np.exp(log_softmax(values)) if from_logits else np.asarray(values)
        q = np.column_stack([curve.predict(p[:, k]) for k, curve in enumerate(curves)])
        q[q.sum(axis=1) == 0] = 1
        return q / q.sum(axis=1, keepdims=True)

    return SimpleNamespace(predict=predict)
