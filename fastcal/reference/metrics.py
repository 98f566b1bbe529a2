"""The binary metrics, written straight from their definitions."""

from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference.calibrators import (
    columns,
    effective_weights,
    isotonic_values,
    likeliest_eps,
    logistic_regression,
    logit,
    sigmoid,
)

Weights = ArrayLike | None


def _rows(
    y_true: ArrayLike, y_prob: ArrayLike, sample_weight: Weights, from_logits: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    y, p, w = columns(y_true, y_prob, sample_weight)
    return y, sigmoid(p) if from_logits else p, w


def equal_mass_edges(p: np.ndarray, w: np.ndarray, n_bins: int, closed: str = "left") -> np.ndarray:
    """The values at which a new equal-mass bin starts, or ends if closed on the right."""
    values, position = np.unique(p, return_inverse=True)
    mass = np.bincount(position, w)
    total = mass.sum()
    slack = 1e-12 * total  # rounding in the sums must not decide an exact tie
    edges = np.searchsorted(np.cumsum(mass), np.arange(1, n_bins) * total / n_bins + slack, "right")
    heavy = np.flatnonzero(mass >= total / n_bins - slack)
    shift = int(closed == "right")
    starts = np.unique(np.r_[edges + shift, heavy, heavy + 1])
    return values[starts[(starts > 0) & (starts < len(values))] - shift]


def _bins(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    n_bins: int = 10,
    strategy: str = "uniform",
    closed: str = "left",
    sample_weight: Weights = None,
    from_logits: bool = False,
) -> SimpleNamespace:
    """The rows, each row's bin, and each bin's weight and means (NaN where it is empty)."""
    y, p, w = _rows(y_true, y_prob, sample_weight, from_logits)
    if strategy == "quantile":
        edges = rounded = np.r_[0, equal_mass_edges(p, w, n_bins, closed), 1]
    else:
        edges = np.arange(n_bins + 1) / n_bins
        given = np.asarray(y_prob).dtype
        rounded = edges.astype(given) if given.kind == "f" and not from_logits else edges
    index = np.searchsorted(rounded[1:-1], p, side="right" if closed == "left" else "left")

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(index, w * values, minlength=len(edges) - 1)

    count = total(np.ones_like(p))
    with np.errstate(invalid="ignore"):
        mean_prob, frequency = total(p) / count, total(y) / count
        # The unweighted sample size with the same variance; Kish's where the bin has one class.
        variance = total(w * (y - frequency[index]) ** 2) / count**2
        size = np.where(variance > 0, frequency * (1 - frequency) / variance, count**2 / total(w))
    return SimpleNamespace(
        y=y,
        p=p,
        w=w,
        index=index,
        edges=edges,
        count=count,
        effective_size=size,
        mean_prob=mean_prob,
        frequency=frequency,
    )


def ece(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    norm: str = "l1",
    debias: bool = False,
    weight_kind: str | None = None,
    **binning: Any,
) -> float:
    """The weighted mean, or root mean square, of the bins' gaps."""
    bins = _bins(y_true, y_prob, **binning)
    filled = bins.count > 0
    count, frequency = bins.count[filled], bins.frequency[filled]
    gap = frequency - bins.mean_prob[filled]
    if norm == "l1":
        return float(np.average(np.abs(gap), weights=count))
    squared = gap**2
    if debias:
        n = bins.effective_size[filled] if weight_kind == "sampling" else count
        several = n > 1 + 1e-9  # a single row has no variance estimate, so its bin adds nothing
        squared[~several] = 0
        squared[several] -= (frequency * (1 - frequency))[several] / (n[several] - 1)
    return float(np.sqrt(max(np.average(squared, weights=count), 0)))


def ace(y_true: ArrayLike, y_prob: ArrayLike, **options: Any) -> float:
    """ECE with equal-mass bins."""
    return ece(y_true, y_prob, strategy="quantile", **options)


def mce(y_true: ArrayLike, y_prob: ArrayLike, *, min_count: float = 1, **binning: Any) -> float:
    """The largest gap among bins that hold enough weight."""
    bins = _bins(y_true, y_prob, **binning)
    counted = bins.count > 0 if min_count <= 1 else bins.count >= min_count
    gaps = np.abs(bins.frequency - bins.mean_prob)[counted]
    return float(gaps.max()) if gaps.size else np.nan


def smooth_ece(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    sample_weight: Weights = None,
    from_logits: bool = False,
) -> float:
    """The integral of |smoothed residual|, at the bandwidth that equals it.

    The Gaussian reflected at 0 and 1 is the cosine series
    1 + 2 sum_k exp(-(pi k sigma)^2 / 2) cos(pi k p) cos(pi k t), so the scores need no grid.
    """
    y, p, w = _rows(y_true, y_prob, sample_weight, from_logits)
    residual = w * (y - p) / w.sum()
    frequencies = np.pi * np.arange(2048)
    coefficients = np.array([residual @ np.cos(f * p) for f in frequencies])

    def error(bandwidth: float) -> float:
        damped = coefficients * np.exp(-((frequencies * bandwidth) ** 2) / 2)
        return float(np.abs(np.fft.irfft(damped, n=2**14, norm="forward")).mean())

    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if error(middle) > middle else (low, middle)
    return error(high)


def brier_score(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    sample_weight: Weights = None,
    from_logits: bool = False,
) -> float:
    """The mean of (p - y)^2."""
    y, p, w = _rows(y_true, y_prob, sample_weight, from_logits)
    return float(np.average((p - y) ** 2, weights=w))


def log_loss(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    eps: float = 1e-15,
    sample_weight: Weights = None,
    from_logits: bool = False,
) -> float:
    """The mean of -log(the probability given to what happened, clipped to [eps, 1 - eps])."""
    y, p, w = columns(y_true, y_prob, sample_weight)
    with np.errstate(divide="ignore"):
        if from_logits:
            losses = np.logaddexp(0, np.where(y == 1, -p, p))
        else:
            losses = -np.log(np.where(y == 1, p, 1 - p))
        return float(np.average(np.clip(losses, -np.log1p(-eps), -np.log(eps)), weights=w))


def _classes_by_score(
    y_true: ArrayLike, score: ArrayLike, sample_weight: Weights
) -> tuple[np.ndarray, np.ndarray]:
    """The positive and the negative weight at each distinct score, from the highest down."""
    y, s, w = columns(y_true, score, sample_weight)
    position = np.unique(-s, return_inverse=True)[1]
    return np.bincount(position, w * y), np.bincount(position, w * (1 - y))


def roc_auc(y_true: ArrayLike, score: ArrayLike, *, sample_weight: Weights = None) -> float:
    """The chance that a positive outscores a negative, with ties counted as half."""
    positive, negative = _classes_by_score(y_true, score, sample_weight)
    above = np.cumsum(positive) - positive / 2
    return float(negative @ above / (positive.sum() * negative.sum()))


def average_precision(
    y_true: ArrayLike, score: ArrayLike, *, sample_weight: Weights = None
) -> float:
    """The precision at each distinct score, weighted by the recall gained there."""
    positive, negative = _classes_by_score(y_true, score, sample_weight)
    precision = np.cumsum(positive) / np.cumsum(positive + negative)
    return float(np.average(precision, weights=positive))


def brier_decomposition(y_true: ArrayLike, y_prob: ArrayLike, **binning: Any) -> SimpleNamespace:
    """Murphy's three terms, and the two within-bin terms that make the sum exact."""
    bins = _bins(y_true, y_prob, **binning)
    y, p = bins.y, bins.p
    mean_prob, frequency = bins.mean_prob[bins.index], bins.frequency[bins.index]

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=bins.w))

    return SimpleNamespace(
        brier=mean((p - y) ** 2),
        reliability=mean((mean_prob - frequency) ** 2),
        resolution=mean((frequency - mean(y)) ** 2),
        uncertainty=mean(y) * (1 - mean(y)),
        within_bin_variance=mean((p - mean_prob) ** 2),
        within_bin_covariance=2 * mean((p - mean_prob) * (y - frequency)),
    )


def binned_metrics(y_true: ArrayLike, y_prob: ArrayLike, **binning: Any) -> SimpleNamespace:
    """ECE, MCE, the Brier score and Murphy's three terms."""
    parts = brier_decomposition(y_true, y_prob, **binning)
    return SimpleNamespace(
        ece=ece(y_true, y_prob, **binning),
        mce=mce(y_true, y_prob, **binning),
        brier=parts.brier,
        reliability=parts.reliability,
        resolution=parts.resolution,
        uncertainty=parts.uncertainty,
    )


def corp_decomposition(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    score: str = "brier",
    sample_weight: Weights = None,
    from_logits: bool = False,
) -> SimpleNamespace:
    """Differences between the scores of the forecast, its isotonic fit and the base rate."""
    y, p, w = _rows(y_true, y_prob, sample_weight, from_logits)

    def mean_score(forecast: np.ndarray) -> float:
        if score == "brier":
            return brier_score(y, forecast, sample_weight=w)
        return log_loss(y, forecast, eps=0, sample_weight=w)

    values, _, fitted = isotonic_values(y, p, w)
    raw = mean_score(p)
    recalibrated = mean_score(fitted[np.searchsorted(values, p)])
    constant = mean_score(np.full_like(p, np.average(y, weights=w)))
    return SimpleNamespace(
        score=raw,
        miscalibration=raw - recalibrated,
        discrimination=constant - recalibrated,
        uncertainty=constant,
    )


def reliability_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    level: float = 0.95,
    weight_kind: str | None = None,
    **binning: Any,
) -> SimpleNamespace:
    """Each bin's weight, mean forecast and frequency, with a Wilson interval."""
    bins = _bins(y_true, y_prob, **binning)
    n = bins.effective_size if weight_kind == "sampling" else bins.count
    rate, z = bins.frequency, NormalDist().inv_cdf((1 + level) / 2)
    centre = (n * rate + z**2 / 2) / (n + z**2)
    reach = z * np.sqrt(n * rate * (1 - rate) + z**2 / 4) / (n + z**2)
    return SimpleNamespace(
        edges=bins.edges,
        count=bins.count,
        mean_prob=bins.mean_prob,
        frequency=rate,
        lower=centre - reach,
        upper=centre + reach,
    )


def calibration_line(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    eps: float | None = None,
    groups: ArrayLike | None = None,
    sample_weight: Weights = None,
    weight_kind: str | None = None,
    from_logits: bool = False,
) -> SimpleNamespace:
    """Logistic regression on the logit, with the slope free and with it fixed at 1.

    Standard errors are the inverse information's, or the sandwich for sampling weights or groups.
    """
    y, p, w = columns(y_true, y_prob, sample_weight)
    if eps is None and not from_logits:
        eps = likeliest_eps(y, p, effective_weights(w), lambda p, eps: logit(p, eps)[:, None])
    z = p if from_logits else logit(p, eps or 0.0)

    def fit(features: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients = logistic_regression(features, y, w, offset)
        design = np.column_stack([features, np.ones_like(z)])
        fitted = sigmoid(design @ coefficients + offset)
        covariance = np.linalg.inv(design.T * (w * fitted * (1 - fitted)) @ design)
        if weight_kind == "sampling" or groups is not None:
            gradients = design.T * (w * (y - fitted))
            if groups is not None:
                _, codes, _ = columns(
                    y_true, np.unique(groups, return_inverse=True)[1], sample_weight
                )
                totals = np.array([gradients[:, codes == k].sum(axis=1) for k in np.unique(codes)])
                gradients = totals.T * np.sqrt(len(totals) / (len(totals) - 1))
            covariance = covariance @ gradients @ gradients.T @ covariance
        return coefficients, np.sqrt(np.diag(covariance))

    line, line_se = fit(z[:, None], np.zeros_like(z))
    shift, shift_se = fit(np.empty((len(z), 0)), z)
    return SimpleNamespace(
        slope=line[0],
        intercept=line[1],
        in_the_large=shift[0],
        slope_se=line_se[0],
        intercept_se=line_se[1],
        in_the_large_se=shift_se[0],
    )
