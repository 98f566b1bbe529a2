"""The binary calibrators. Each fit returns a namespace with its parameters and ``predict``."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

Weights = ArrayLike | None


def sigmoid(z: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -np.asarray(z, float)))


def _log_p_and_log_q(p: ArrayLike, eps: float) -> np.ndarray:
    """Columns log(p) and -log(1 - p), after clamping p to [eps, 1 - eps]."""
    p = np.asarray(p, float)
    with np.errstate(divide="ignore"):
        return np.stack(
            [np.log(np.clip(p, eps, 1 - eps)), -np.log(np.clip(1 - p, eps, 1 - eps))], axis=-1
        )


def logit(p: ArrayLike, eps: float = 0.0) -> np.ndarray:
    return _log_p_and_log_q(p, eps).sum(axis=-1)


def columns(
    y_true: ArrayLike, score: ArrayLike, sample_weight: Weights
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Outcomes as 0 and 1, scores and weights in float64, without the rows of weight 0."""
    y, s = (np.asarray(y_true) == 1).astype(float), np.asarray(score, float)
    w = np.ones_like(s) if sample_weight is None else np.asarray(sample_weight, float)
    return y[w > 0], s[w > 0], w[w > 0]


def effective_weights(w: np.ndarray) -> np.ndarray:
    """Weights that sum to the larger of their total and Kish's effective sample size."""
    return w * max(1, w.sum() / (w @ w))


def _platt_targets(y: np.ndarray, w: np.ndarray) -> tuple[float, float]:
    w = effective_weights(w)
    return 1 / (w @ (1 - y) + 2), (w @ y + 1) / (w @ y + 2)


def _cross_entropy(z: np.ndarray, target: np.ndarray, w: np.ndarray) -> float:
    return float(np.average(np.logaddexp(0, z) - target * z, weights=w))


def logistic_regression(
    features: np.ndarray, target: np.ndarray, w: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """Maximum likelihood by Newton's method with step halving. The intercept comes last."""
    centre = np.average(features, axis=0, weights=w) if features.size else np.empty(0)
    spread = np.ptp(features, axis=0)
    spread = np.where(spread > 0, spread, np.inf)
    design = np.column_stack([(features - centre) / spread, np.ones_like(target)])
    beta = np.zeros(design.shape[1])
    for _ in range(200):
        z = design @ beta + offset
        hessian = design.T * (w * sigmoid(z) * sigmoid(-z)) @ design
        gradient = design.T @ (w * (target - sigmoid(z)))
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]  # the shortest, if collinear
        step /= max(1.0, np.abs(step).max() / (4 + np.abs(beta).max()))  # or it may land in a tail
        loss = _cross_entropy(z, target, w)
        while _cross_entropy(z + design @ step, target, w) > loss + 1e-14:
            step /= 2
        beta += step
        if np.abs(step).max() < 1e-12:
            break
    slopes = beta[:-1] / spread
    return np.append(slopes, beta[-1] - slopes @ centre)


def _fitted_loss(features: np.ndarray, target: np.ndarray, w: np.ndarray) -> float:
    beta = logistic_regression(features, target, w)
    return _cross_entropy(features @ beta[:-1] + beta[-1], target, w)


def likeliest_eps(
    target: np.ndarray,
    p: np.ndarray,
    w: np.ndarray,
    features: Callable[[np.ndarray, float], np.ndarray],
) -> float:
    """The clamp that fits best where p holds an exact 0 or 1; otherwise a negligible one."""
    if np.all((p > 0) & (p < 1)):
        return float(max(min(1e-15, p.min(), 1 - p.max()), 1e-300))
    candidates = [digit / 10**power for power in (2, 3, 4) for digit in (10, 5, 2)]
    candidates += [1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 1e-15]
    losses = np.array([_fitted_loss(features(p, eps), target, w) for eps in candidates])
    return candidates[np.argmax(losses <= losses.min() * (1 + 1e-6))]  # the widest, if they tie


def fit_platt(
    y_true: ArrayLike,
    score: ArrayLike,
    *,
    transform: str = "logit",
    smooth: bool = True,
    eps: float | None = None,
    sample_weight: Weights = None,
) -> SimpleNamespace:
    """sigmoid(slope * s + intercept), where s is the score or its logit."""
    y, s, w = columns(y_true, score, sample_weight)
    low, high = _platt_targets(y, w) if smooth else (0, 1)
    target = np.where(y == 1, high, low)

    def features(s: ArrayLike, eps: float) -> np.ndarray:
        return (logit(s, eps) if transform == "logit" else np.asarray(s, float))[..., None]

    clamp = eps or (likeliest_eps(target, s, w, features) if transform == "logit" else 0.0)
    slope, intercept = logistic_regression(features(s, clamp), target, w)
    return SimpleNamespace(
        slope=slope,
        intercept=intercept,
        eps=clamp,
        predict=lambda new: sigmoid(slope * features(new, clamp)[..., 0] + intercept),
    )


def fit_beta(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    eps: float | None = None,
    sample_weight: Weights = None,
) -> SimpleNamespace:
    """sigmoid(a log(p) - b log(1 - p) + c): the likeliest fit with a >= 0 and b >= 0.

    Where the classes do not overlap there is none, and Platt's targets replace the outcomes.
    """
    y, p, w = columns(y_true, y_prob, sample_weight)
    low, high = _platt_targets(y, w)
    smoothed = np.where(y == 1, high, low)
    clamp = eps or likeliest_eps(smoothed, p, w, _log_p_and_log_q)
    z = logit(p, clamp)
    overlap = all(z[y == k].max(initial=-np.inf) > z[y != k].min(initial=np.inf) for k in (0, 1))
    target = y if overlap or (np.ptp(z) == 0 and np.ptp(y) == 1) else smoothed
    features = _log_p_and_log_q(p, clamp)
    masks = ([1, 1], [1, 0], [0, 1], [0, 0])
    fits = [logistic_regression(features * mask, target, w) for mask in masks]
    monotone = [fit for fit in fits if fit[0] >= 0 and fit[1] >= 0]
    losses = np.array([_cross_entropy(features @ fit[:2] + fit[2], target, w) for fit in monotone])
    a, b, c = monotone[np.argmax(losses <= losses.min() * (1 + 1e-13))]  # the freest, if they tie
    return SimpleNamespace(
        a=a,
        b=b,
        c=c,
        eps=clamp,
        predict=lambda new: sigmoid(_log_p_and_log_q(new, clamp) @ [a, b] + c),
    )


def pav(values: ArrayLike, *, sample_weight: Weights = None) -> np.ndarray:
    """Pool adjacent violators. A value of weight 0 takes the fit after it (or the last)."""
    values = np.asarray(values, float)
    w = np.ones_like(values) if sample_weight is None else np.asarray(sample_weight, float)
    blocks: list[tuple[float, float, int]] = []
    for value, weight in zip(values[w > 0], w[w > 0], strict=True):
        total, length = value * weight, 1
        while blocks and blocks[-1][0] / blocks[-1][1] >= total / weight:
            before = blocks.pop()
            total, weight, length = total + before[0], weight + before[1], length + before[2]
        blocks.append((total, weight, length))
    totals, weights, lengths = zip(*blocks, strict=True)
    fitted = np.repeat(np.divide(totals, weights), lengths)
    return fitted[np.minimum(np.cumsum(w > 0) - (w > 0), len(fitted) - 1)]


def isotonic_values(
    y: np.ndarray, s: np.ndarray, w: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, the weight at each, and the isotonic fit there."""
    scores, position = np.unique(s, return_inverse=True)
    mass = np.bincount(position, w)
    return scores, mass, pav(np.bincount(position, w * y) / mass, sample_weight=mass)


def fit_isotonic(
    y_true: ArrayLike,
    score: ArrayLike,
    *,
    smooth: bool = True,
    strict: bool = False,
    sample_weight: Weights = None,
) -> SimpleNamespace:
    """Linear interpolation of the isotonic fit, or with ``strict`` of its blocks' centres."""
    y, s, w = columns(y_true, score, sample_weight)
    knots, mass, fitted = isotonic_values(y, s, w)
    if smooth:
        fitted = np.clip(fitted, *_platt_targets(y, w))
    if strict:
        starts_block = np.diff(fitted, prepend=-1) > 1e-14
        block = np.cumsum(starts_block) - 1
        centres = np.bincount(block, mass * knots) / np.bincount(block, mass)
        fitted = np.interp(grid := np.union1d(knots, centres), centres, fitted[starts_block])
        # A slight tilt, so that the stretches outside the first and last centre rise too.
        knots, fitted = grid, fitted + 1e-7 * (np.linspace(0, 1, len(grid)) - fitted)
    return SimpleNamespace(predict=lambda new: np.interp(np.asarray(new, float), knots, fitted))


def fit_venn_abers(
    y_true: ArrayLike, score: ArrayLike, *, sample_weight: Weights = None
) -> SimpleNamespace:
    """For each new score, two isotonic fits: with it added as a negative and as a positive."""
    y, s, w = columns(y_true, score, sample_weight)
    w = np.append(effective_weights(w), 1)

    def refit(label: int, new: float) -> float:
        scores, _, fitted = isotonic_values(np.append(y, label), np.append(s, new), w)
        return fitted[np.searchsorted(scores, new)]

    def predict_interval(new: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        refit_each = np.vectorize(refit)
        return refit_each(0, new), refit_each(1, new)

    def predict(new: ArrayLike) -> np.ndarray:
        low, high = predict_interval(new)
        return high / (1 - low + high)

    return SimpleNamespace(predict=predict, predict_interval=predict_interval)


def adjust_prior(y_prob: ArrayLike, *, from_rate: float, to_rate: float) -> np.ndarray:
    """Bayes' rule: each class's probability is scaled by its new rate over its old."""
    p = np.asarray(y_prob, float)
    positive = p * to_rate / from_rate
    return positive / (positive + (1 - p) * (1 - to_rate) / (1 - from_rate))
