"""`report`, beside the same analysis in NumPy and SciPy.

The peer resamples bins and not rows, and takes normal intervals for the scores. It draws nothing
and words nothing, and its intervals for calibration errors make no allowance for their bias.
"""

from operator import itemgetter

import numpy as np

from bench.inputs import binary
from bench.peers import binned, logistic, ordered
from bench.table import SMALL, Case, Peer, vary

DRAWS, FOLDS, BINS, GRID = 1000, 5, 10, 256
TAILS = 0.025, 0.975
COMPARED = "ece", "ace", "brier_score", "log_loss", "roc_auc"


def priced(n, **options):
    """`f(y, p, value=, cost=)`"""
    return binary(n, value=100.0, cost=30.0, **options)


def _mean_and_error(terms):
    return terms.mean(), terms.std() / np.sqrt(len(terms))


def _log_losses(y, p):
    return -np.log(np.maximum(np.where(y, p, 1 - p), 1e-15))


def _smoothed(gaps):
    """The smooth ECE of each row of mean residuals on a grid, by bisection."""
    from scipy.fft import dct, idct

    spectrum, decay = dct(gaps), -((np.pi * np.arange(GRID)) ** 2) / 2
    width = np.full((len(gaps), 1), 0.25)
    for step in 0.125 / 2 ** np.arange(12):
        error = abs(idct(spectrum * np.exp(decay * width**2))).sum(1, keepdims=True)
        width += np.where(error > width, step, -step)
    return width


def _interval_and_floor(y, p, cells, size, finish, rng):
    count, expected, events = (np.bincount(cells, x, size) for x in (None, p, y))
    rates = np.array([events, expected])[:, None] / np.maximum(count, 1)
    gaps = (rng.binomial(count, rates, (2, DRAWS, size)) - expected) / len(p)
    return [np.quantile(finish(each), TAILS) for each in gaps]


def _errors(y, p, rng):
    """``p`` is in order."""
    even, fine = (np.minimum((p * size).astype(np.intp), size - 1) for size in (BINS, GRID))
    return [
        _interval_and_floor(y, p, even, BINS, lambda gaps: abs(gaps).sum(1), rng),
        _interval_and_floor(
            y, p, np.arange(len(p)) * BINS // len(p), BINS, lambda gaps: abs(gaps).sum(1), rng
        ),
        _interval_and_floor(y, p, fine, GRID, _smoothed, rng),
    ]


def _held_out(y, p, rng):
    folds, q = rng.permutation(len(p)) % FOLDS, np.empty((3, len(p)))
    for out in folds == np.arange(FOLDS)[:, None]:
        seen, unseen = (y[~out], p[~out]), p[out].clip(1e-15, 1 - 1e-15)
        line, (a, b, c) = logistic.platt(*seen, eps=1e-15), logistic.beta(*seen, eps=1e-15)
        q[0, out] = logistic.sigmoid_of_line(logistic.logit(unseen), *line)
        q[1, out] = logistic.sigmoid_of_line(a * np.log(unseen) - b * np.log1p(-unseen), 1, c)
        q[2, out] = np.interp(unseen, *ordered.isotonic(*seen))
    return q[((q - y) ** 2).sum(1).argmin()]


def numpy_report(y, p, value, cost):
    rng = np.random.default_rng(0)
    estimates = binned.ece(y, p), ordered.ace(y, p)
    auc, smooth = ordered.roc_auc(y, p), binned.smooth_ece(y, p)
    y, p = ordered.by_score(y, p)
    residuals, variances, losses = y - p, p * (1 - p), _log_losses(y, p)
    squares, path, tilt = residuals**2, residuals.cumsum(), 1 - 2 * p
    brier, log = _mean_and_error(squares), _mean_and_error(losses)
    brier_variance, odds = variances @ tilt**2, logistic.logit(p, 1e-15)
    floors = (
        variances.mean(),
        brier_variance,
        (losses + residuals * odds).mean(),
        variances @ odds**2,
    )
    tests = np.ptp(path) / np.sqrt(variances.sum()), residuals @ tilt / np.sqrt(brier_variance)
    delong = (1 - y).cumsum()[y > 0].std(), y.cumsum()[y == 0].std()
    q = _held_out(y, p, rng)
    changes = 1.0 * (q * value > cost) - (p * value > cost)
    gains = squares - (q - y) ** 2, losses - _log_losses(y, q), changes * (y * value - cost)
    rest = smooth, floors, tests, delong, logistic.calibration_line(y, p, 1e-15), _errors(y, p, rng)
    return (*estimates, brier[0], log[0], auc), rest, list(map(_mean_and_error, gains))


CASES = [
    Case(
        "report",
        priced,
        peers={"numpy": Peer(numpy_report, result=itemgetter(0))},
        sizes=[{"n": SMALL}, {"n": 10_000}, {"n": 1_000_000}],
        variants=vary(scores=["tied", "rare"], dtype=["float32"]),
        result=lambda report: [report[0].metrics[name].estimate for name in COMPARED],
    )
]
