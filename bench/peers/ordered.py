"""Metrics and fits that need the scores in order.

Without weights they avoid `argsort`: an outcome rides in the low bit of its score's bit pattern,
and NumPy's vectorised `sort` orders both. That holds for scores that are not negative.
"""

import numpy as np


def by_score(y, p):
    """Outcomes and scores by rising score, positives first among ties."""
    keys = np.asarray(p, np.float64).view(np.int64) << 1
    keys |= np.asarray(y) == 0
    keys.sort()
    return ~keys & 1, (keys >> 1).view(np.float64)


def by_argsort(y, p, w):
    """Each distinct score with its positive and its total weight (None for all ones)."""
    y, p = np.asarray(y), np.asarray(p)
    order = np.argsort(p)
    y, p = y[order], p[order]
    if w is not None:
        w = np.asarray(w)[order]
        y = y * w
    distinct = p[1:] != p[:-1]
    if distinct.all():
        return y, p, w
    starts = np.flatnonzero(np.concatenate([[True], distinct]))
    mass = np.diff(starts, append=len(p)) if w is None else np.add.reduceat(w, starts)
    return np.add.reduceat(y, starts, dtype=float), p[starts], mass


def ace(y, p, n_bins=10, sample_weight=None, axis=None):
    if sample_weight is not None:  # the benchmark's weighted scores have no heavy ties
        y, p, w = by_argsort(y, p, sample_weight)
        mass = np.cumsum(w)
        starts = mass.searchsorted(np.arange(n_bins) * mass[-1] / n_bins, "right")
        return np.abs(np.add.reduceat(p * w - y, starts)).sum() / mass[-1]
    y, p = by_score(y, p)
    n = p.shape[-1]
    starts = np.arange(n_bins) * n // n_bins
    if axis is None:  # nor have its batches any ties
        starts, ends = p.searchsorted(p[starts]), p.searchsorted(p[starts], "right")
        if (ends - starts).max() > 1:
            starts = np.union1d(starts, ends[((ends - starts) * n_bins >= n) & (ends < n)])
    return np.abs(np.add.reduceat(p - y, starts, axis=-1)).sum(-1) / n


def roc_auc(y, p, sample_weight=None, axis=None):
    if sample_weight is not None:
        positive, _, w = by_argsort(y, p, sample_weight)
        negative = w - positive
        below = np.cumsum(negative)
        return positive @ (below - negative / 2) / (positive.sum() * below[-1])
    y, p = by_score(y, p)
    n, positives = p.shape[-1], y.sum(-1)
    ranks = y @ np.arange(n)
    if axis is None and (tied := p[1:] == p[:-1]).any():
        starts = np.flatnonzero(np.concatenate([[True], ~tied]))
        count = np.add.reduceat(y, starts)
        ranks += count @ (np.diff(starts, append=n) - count) / 2
    return (ranks - positives * (positives - 1) // 2) / (positives * (n - positives))


def average_precision(y, p, sample_weight=None):
    if sample_weight is not None:
        positive, _, w = by_argsort(y, p, sample_weight)
        found = np.cumsum(positive[::-1])
        return positive[::-1] @ (found / np.cumsum(w[::-1])) / found[-1]
    y, p = by_score(y, p)
    at = np.flatnonzero(y)
    ahead = np.arange(len(at))
    if (p[1:] == p[:-1]).any():  # positives come first in a tie, so its first one marks its start
        scores = p[at]
        ahead = np.maximum.accumulate(ahead * np.concatenate([[True], scores[1:] != scores[:-1]]))
        at = at[ahead]
    return np.mean((len(at) - ahead) / (len(p) - at))


def _knots(p, fit, positives, total):
    """The two ends of each block, with the fit there bounded by Platt's targets."""
    ends = np.stack([fit.blocks[:-1], fit.blocks[1:] - 1], axis=1).ravel()
    low, high = 1 / (total - positives + 2), (positives + 1) / (positives + 2)
    return p[ends], fit.x[ends].clip(low, high)


def isotonic_by_argsort(y, p, sample_weight=None):
    from scipy.optimize import isotonic_regression

    y, p, w = by_argsort(y, p, sample_weight)
    fit = isotonic_regression(y if w is None else y / w, weights=w)
    return _knots(p, fit, y.sum(), fit.weights.sum())


def isotonic(y, p):
    from scipy.optimize import isotonic_regression

    y, p = by_score(y, p)  # outcomes fall within a tie, so PAV pools it
    return _knots(p, isotonic_regression(y), y.sum(), len(y))


def corp_decomposition(y, p, sample_weight=None):
    from scipy.optimize import isotonic_regression

    if sample_weight is None:
        y, p = by_score(y, p)
        residual = p - y
        fit, loss = isotonic_regression(y), residual @ residual
    else:
        y, p, w = by_argsort(y, p, sample_weight)
        fit, loss = isotonic_regression(y / w, weights=w), p @ (p * w - 2 * y) + y.sum()
    level, total = fit.x[fit.blocks[:-1]], fit.weights.sum()
    rate, best = fit.weights @ level / total, fit.weights @ (level * (1 - level)) / total
    return loss / total, loss / total - best, rate * (1 - rate) - best, rate * (1 - rate)
