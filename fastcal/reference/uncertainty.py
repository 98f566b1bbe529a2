"""Intervals, tests and noise floors for independent, unweighted rows, one draw at a time.

The random numbers are not those of the compiled versions, so results agree to Monte Carlo error.
Of the default intervals, those of `ece`, `ace` and the four scores are written out here.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference import metrics
from fastcal.reference.calibrators import isotonic_values

Metric = Callable[..., float]

_SCORES = (metrics.brier_score, metrics.log_loss, metrics.roc_auc, metrics.average_precision)


def _central(draws: ArrayLike, level: float) -> np.ndarray:
    shares = [(1 - level) / 2, (1 + level) / 2]
    return np.quantile(np.asarray(draws), shares, axis=0, method="weibull")


def _calibrated_outcomes(p: np.ndarray, n_resamples: int, seed: Any) -> np.ndarray:
    return (np.random.default_rng(seed).random((n_resamples, len(p))) < p).astype(int)


def _gap_bounds(
    y: np.ndarray, p: np.ndarray, bins: np.ndarray, alpha: float, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Draws of a lower and an upper bound on the ECE, and the room kept for one more event."""
    n, member = len(y), bins[:, None] == np.unique(bins)
    signed = (y - p) @ member / n
    gaps, model_variance = abs(signed), p * (1 - p) @ member
    # A wild bootstrap, plus up to four events' worth of the variance that the outcomes lack.
    unseen = np.sqrt(np.clip(model_variance - (y - p) ** 2 @ member, 0, 4))
    noise = np.sign(normals[:, :n]) @ (member * (y - p)[:, None] - signed)
    noise = (noise + normals[:, n : n + len(gaps)] * unseen) / n
    outward, errors = noise * np.where(signed < 0, -1, 1), np.sqrt((noise**2).mean(0))

    def bound(true_gaps: np.ndarray) -> np.ndarray:
        """The estimate, less what noise would add to these gaps."""
        return gaps.sum() - (abs(true_gaps + outward).sum(1) - true_gaps.sum())

    # Noise adds most where the true gaps are packed into few bins, and least where all are wide.
    clear = max(2.25, math.sqrt(2 * math.log(len(gaps))))
    packed = np.maximum(gaps - clear * errors, 0)
    clearest = gaps * (gaps / errors >= 0.9 * (gaps / errors).max())
    spare = _central(bound(packed), 1 - alpha)[0] - packed.sum()
    packed += max(spare, 0) * clearest / clearest.sum()
    spread = max(noise.sum(1).std(), outward.sum(1).std()) / errors.sum()
    z = NormalDist().inv_cdf(1 - alpha / 2)
    wide = gaps + max(z * spread, clear / 4) * errors
    lopsided = abs(1 - 2 * (p @ member) / member.sum(0))
    variance = (y - p) @ (y - p) + unseen @ unseen
    events = (2 * z * z + 1) / 6 + z * (math.sqrt(variance + 1) - math.sqrt(variance))
    return (
        bound(packed),
        bound(wide),
        events * np.average(lopsided, weights=model_variance) ** 2 / n,
    )


def _bias_bounds(
    y: np.ndarray, models: list[np.ndarray], alpha: float, n_resamples: int, seed: Any,
    **binning: Any,
) -> tuple[float, float, float]:  # fmt: skip
    bins = [metrics._bins(y, p, **binning).index for p in models]
    size = n_resamples, len(y) + np.max(bins) + 1
    normals = np.random.default_rng(seed).standard_normal(size)
    (lows, highs, above), *rival = (
        _gap_bounds(y, p, own, alpha, normals) for p, own in zip(models, bins, strict=True)
    )
    below = 0.0
    if rival:
        lows, highs, below = lows - rival[0][1], highs - rival[0][0], rival[0][2]
    doubt = np.clip((highs.mean() - lows.mean()) / max(lows.std(), highs.std()), 0, 1)
    level, lows, highs = 1 - alpha * (1 + doubt / 2), lows - below, highs + above
    beyond = (min((lows <= 0).sum(), (highs >= 0).sum()) + 1) / (n_resamples + 1)
    return _central(lows, level)[0], _central(highs, level)[1], 2 * beyond / (1 + doubt / 2)


def _influence(metric: Metric, y: np.ndarray, p: np.ndarray, **options: Any) -> np.ndarray:
    """``n`` times how far a row of each forecast and outcome would move the metric."""
    n, step = len(y), 1e-5
    value, weights = metric(y, p, **options), np.r_[np.ones(n), step]
    moved = [
        [metric(np.r_[y, label], np.r_[p, x], sample_weight=weights, **options) for label in (0, 1)]
        for x in p
    ]
    return (np.array(moved) - value) * n / step


def _t_interval(
    terms: np.ndarray, y: np.ndarray, p: np.ndarray, estimate: float, level: float
) -> tuple[float, float, float]:
    """Each side leaves room for one more surprise of typical size."""
    from scipy import stats

    n, seen = len(y), terms[np.arange(len(y)), y]
    jumps, chances = terms - seen[:, None], np.column_stack([1 - p, p]) + 0.5 / n
    skew, limits, p_value = (seen**3).sum() / (seen**2).sum(), [], 1.0
    for side in (-1, 1):
        own = np.maximum(side * jumps, 0)
        jump = max((chances * own**2).sum() / max((chances * own).sum(), 1e-300), side * skew)
        centre = estimate + side * jump / n
        error = math.sqrt((seen**2).sum() * n / (n - 1) + jump**2) / n
        limits.append(centre + side * stats.t.ppf((1 + level) / 2, n - 1) * error)
        p_value = min(p_value, 2 * stats.t.cdf(side * centre / error, n - 1))
    return limits[0], limits[1], p_value


def _interval(
    metric: Metric, y_true: ArrayLike, *y_probs: ArrayLike, level: float = 0.95,
    n_resamples: int = 1000, method: str | None = None, seed: Any = 0, **options: Any,
) -> SimpleNamespace:  # fmt: skip
    y, models = np.asarray(y_true), [np.asarray(p) for p in y_probs]

    def evaluate(rows: Any) -> float:
        return np.subtract.reduce([metric(y[rows], p[rows], **options) for p in models])

    estimate = evaluate(slice(None))
    if method in ("percentile", "basic"):
        resamples = np.random.default_rng(seed).integers(len(y), size=(n_resamples, len(y)))
        draws = np.array([evaluate(rows) for rows in resamples])
        draws = 2 * estimate - draws if method == "basic" else draws
        low, high = _central(draws, level)
        p_value = 2 * (min((draws <= 0).sum(), (draws >= 0).sum()) + 1) / (n_resamples + 1)
    elif metric in (metrics.ece, metrics.ace) and "norm" not in options:
        binning = {"strategy": "quantile"} | options if metric is metrics.ace else options
        low, high, p_value = _bias_bounds(y, models, 1 - level, n_resamples, seed, **binning)
    elif metric in _SCORES:
        terms = np.subtract.reduce([_influence(metric, y, p, **options) for p in models])
        # A ranking's scores need not be probabilities.
        chance = np.mean(models, axis=0) if metric in _SCORES[:2] else np.full(len(y), y.mean())
        low, high, p_value = _t_interval(terms, y, chance, estimate, level)
    else:
        raise ValueError('the twin needs method="percentile" or "basic" for this metric')
    return SimpleNamespace(estimate=estimate, low=low, high=high, p_value=min(p_value, 1.0))


def confidence_interval(
    metric: Metric, y_true: ArrayLike, y_prob: ArrayLike, **options: Any
) -> SimpleNamespace:
    """An interval for the population value of a metric of `fastcal.reference`."""
    found = _interval(metric, y_true, y_prob, **options)
    return SimpleNamespace(estimate=found.estimate, low=max(found.low, 0), high=found.high)


def compare(
    metric: Metric, y_true: ArrayLike, y_prob_a: ArrayLike, y_prob_b: ArrayLike, **options: Any
) -> SimpleNamespace:
    """The first model's metric minus the second's, with a paired interval and a p-value."""
    return _interval(metric, y_true, y_prob_a, y_prob_b, **options)


def _kuiper(y: np.ndarray, p: np.ndarray) -> float:
    path = np.r_[0, np.bincount(np.unique(p, return_inverse=True)[1], y - p).cumsum()]
    return float(np.ptp(path) / math.sqrt(p @ (1 - p)))


def calibration_test(
    y_true: ArrayLike, y_prob: ArrayLike, *, method: str = "resample", n_resamples: int = 1000,
    seed: Any = 0, **options: Any,
) -> SimpleNamespace:  # fmt: skip
    """Spiegelhalter's z against the normal; the ECE or Kuiper's range against simulation."""
    y, p = np.asarray(y_true), np.asarray(y_prob)
    if method == "spiegelhalter":
        z = (y - p) @ (1 - 2 * p) / math.sqrt((1 - 2 * p) ** 2 @ (p * (1 - p)))
        return SimpleNamespace(statistic=z, p_value=math.erfc(abs(z) / math.sqrt(2)))
    statistic: Metric = _kuiper if method == "kuiper" else metrics.ece
    value, *draws = (
        statistic(outcomes, p, **options)
        for outcomes in (y, *_calibrated_outcomes(p, n_resamples, seed))
    )
    as_large = np.count_nonzero(np.array(draws) >= value - 1e-12)
    return SimpleNamespace(statistic=value, p_value=(as_large + 1) / (n_resamples + 1))


def noise_floor(
    metric: Metric, y_prob: ArrayLike, *, level: float = 0.95, n_resamples: int = 1000,
    seed: Any = 0, **options: Any,
) -> SimpleNamespace:  # fmt: skip
    """The metric's mean and central range over outcomes drawn from the forecasts."""
    p = np.asarray(y_prob)
    draws = [metric(y, p, **options) for y in _calibrated_outcomes(p, n_resamples, seed)]
    low, high = _central(draws, level)
    return SimpleNamespace(mean=np.mean(draws), low=low, high=high)


def consistency_band(
    y_prob: ArrayLike, *, strategy: str = "uniform", bandwidth: float = 0.05, level: float = 0.95,
    n_resamples: int = 1000, seed: Any = 0, **binning: Any,
) -> SimpleNamespace:  # fmt: skip
    """The central range of the curve: by bin, at each distinct forecast, or at 1,000 places."""
    p = np.asarray(y_prob)
    if strategy == "smooth":
        places = (np.arange(1000)[:, None] + 0.5) / 1000
        kernel = sum(np.exp(-0.5 * ((places - x) / bandwidth) ** 2) for x in (-p, p, 2 - p))

    def curve(y: np.ndarray) -> np.ndarray:
        if strategy == "smooth":
            return kernel @ y / (kernel @ np.ones_like(p))
        if strategy == "corp":
            return isotonic_values(y, p, np.ones_like(p))[2]
        bins = metrics._bins(y, p, strategy=strategy, **binning)
        return bins.mean_prob if y is p else bins.frequency

    lower, upper = _central([curve(y) for y in _calibrated_outcomes(p, n_resamples, seed)], level)
    return SimpleNamespace(mean_prob=curve(p), lower=lower, upper=upper)
