"""The five pools. A NaN is a model that is absent from that case, as with ``nan_policy="omit"``."""

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference.calibrators import logit, sigmoid


def _average(values: np.ndarray, weights: ArrayLike | None, model_axis: int) -> np.ndarray:
    values = np.moveaxis(values, model_axis, -1)
    w = ~np.isnan(values) * (1.0 if weights is None else np.asarray(weights, float))
    with np.errstate(invalid="ignore"):
        return (np.where(w > 0, values, 0) * w).sum(axis=-1) / w.sum(axis=-1)


def _rescaled(pooled: np.ndarray, normalize: bool) -> np.ndarray:
    return pooled / pooled.sum(axis=-1, keepdims=True) if normalize else pooled


def _middle_mean(P: ArrayLike, proportion: float, model_axis: int) -> np.ndarray:
    """The mean after trimming each end, which always leaves the middle one or two values."""
    ordered = np.sort(np.moveaxis(np.asarray(P, float), model_axis, -1))  # NaN sorts last
    present = (~np.isnan(ordered)).sum(axis=-1, keepdims=True)
    cut = np.minimum((proportion * present).astype(int), (present - 1) // 2)
    rank = np.arange(ordered.shape[-1])
    return _average(ordered, (rank >= cut) & (rank < present - cut), -1)


def arithmetic_mean(
    P: ArrayLike, *, weights: ArrayLike | None = None, model_axis: int = 0, normalize: bool = False
) -> np.ndarray:
    """The weighted mean over models."""
    return _rescaled(_average(np.asarray(P, float), weights, model_axis), normalize)


def trimmed_mean(
    P: ArrayLike, *, proportion: float = 0.2, model_axis: int = 0, normalize: bool = False
) -> np.ndarray:
    """The mean without the lowest and highest int(proportion * K) models."""
    return _rescaled(_middle_mean(P, proportion, model_axis), normalize)


def median(P: ArrayLike, *, model_axis: int = 0, normalize: bool = False) -> np.ndarray:
    """The middle model, or the mean of the middle two."""
    return _rescaled(_middle_mean(P, 0.5, model_axis), normalize)


def geometric_mean(
    P: ArrayLike,
    *,
    eps: float = 1e-7,
    weights: ArrayLike | None = None,
    model_axis: int = 0,
    normalize: bool = False,
) -> np.ndarray:
    """exp(mean(log(max(p, eps))))."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum(np.asarray(P, float), eps))
    return _rescaled(np.exp(_average(logs, weights, model_axis)), normalize)


def logit_mean(
    P: ArrayLike,
    *,
    eps: float = 1e-7,
    weights: ArrayLike | None = None,
    model_axis: int = 0,
    normalize: bool = False,
) -> np.ndarray:
    """sigmoid(mean(logit(p))), with p clamped to [eps, 1 - eps]."""
    with np.errstate(invalid="ignore"):
        return _rescaled(sigmoid(_average(logit(P, eps), weights, model_axis)), normalize)
