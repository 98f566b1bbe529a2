"""Histogram metrics by `np.bincount`."""

import numpy as np


def _totals(p, n_bins, *columns):
    """Each column summed by bin, along the last axis; None counts the rows."""
    index = (p * n_bins).astype(np.intp)
    np.minimum(index, n_bins - 1, out=index)
    if p.ndim == 1:
        return [np.bincount(index, column, n_bins) for column in columns]
    index += n_bins * np.arange(len(p))[:, None]
    flat = [column if column is None else column.ravel() for column in columns]
    return [np.bincount(index.ravel(), c, len(p) * n_bins).reshape(-1, n_bins) for c in flat]


def _times(values, w):
    return values if w is None else values * w


def _arrays(y, p, w):
    return np.asarray(y), np.asarray(p), w if w is None else np.asarray(w)


def ece(y, p, n_bins=10, sample_weight=None, axis=None, from_logits=False):
    y, p, w = _arrays(y, p, sample_weight)
    if from_logits:
        p = 1 / (1 + np.exp(-p))
    (residual,) = _totals(p, n_bins, _times(p - y, w))
    return np.abs(residual).sum(-1) / (p.shape[-1] if w is None else w.sum())


def mce(y, p, n_bins=10, sample_weight=None, axis=None):
    y, p, w = _arrays(y, p, sample_weight)
    count, residual = _totals(p, n_bins, w, _times(p - y, w))
    return (np.abs(residual) / np.maximum(count, 1e-300)).max(-1)


def _murphy(y, p, n_bins, w):
    """ECE, MCE, Brier, reliability, resolution and uncertainty, then what they were made from."""
    residual = p - y
    weighted = _times(residual, w)
    count, gap, positives = _totals(p, n_bins, w, weighted, _times(y, w))
    total, share = count.sum(-1), 1 / np.maximum(count, 1e-300)
    rate, size = positives.sum(-1) / total, np.abs(gap)
    metrics = (
        size.sum(-1) / total,
        (size * share).max(-1),
        np.vecdot(residual, weighted) / total,
        np.vecdot(gap, gap * share) / total,
        np.vecdot(positives, positives * share) / total - rate**2,
        rate * (1 - rate),
    )
    return metrics, gap + positives, share, total


def binned_metrics(y, p, n_bins=10, sample_weight=None, axis=None):
    y, p, w = _arrays(y, p, sample_weight)
    return _murphy(y, p, n_bins, w)[0]


def brier_decomposition(y, p, n_bins=10, sample_weight=None):
    y, p, w = _arrays(y, p, sample_weight)
    (_, _, brier, reliability, resolution, uncertainty), sums, share, total = _murphy(
        y, p, n_bins, w
    )
    variance = (p @ _times(p, w) - sums @ (sums * share)) / total
    covariance = reliability - resolution + uncertainty + variance - brier
    return brier, reliability, resolution, uncertainty, variance, covariance


def reliability_curve(y, p, n_bins=10):
    """Mean forecast, frequency and Wilson's interval, for the bins that hold anything."""
    y, p, z = np.asarray(y), np.asarray(p), 1.959963984540054
    n, sums, positives = _totals(p, n_bins, None, p, y)
    filled = n > 0
    n, sums, positives = n[filled], sums[filled], positives[filled]
    rate, centre, width = positives / n, positives + z * z / 2, n + z * z
    reach = z * np.sqrt(positives * (1 - rate) + z * z / 4)
    return sums / n, rate, (centre - reach) / width, (centre + reach) / width


def smooth_ece(y, p, sample_weight=None, cells=1024):
    """Residuals rounded to a grid, then smoothed by cosine transform."""
    from scipy.fft import dct, idct
    from scipy.optimize import brentq

    y, p, w = _arrays(y, p, sample_weight)
    (residual,) = _totals(p, cells, _times(p - y, w))
    spectrum = dct(residual / (len(p) if w is None else w.sum()))
    decay = -((np.pi * np.arange(cells)) ** 2) / 2
    return brentq(lambda s: np.abs(idct(spectrum * np.exp(decay * s**2))).sum() - s, 0, 1, (), 1e-6)
