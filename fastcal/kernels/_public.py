"""Serial, unchecked kernels for users' own compiled code, made of the same parts as the rest."""

from typing import Any, NamedTuple

import numpy as np

from fastcal.kernels._bin_summary import (
    BRIER,
    ECE,
    MCE,
    RELIABILITY,
    RESOLUTION,
    UNCERTAINTY,
    summarise,
)
from fastcal.kernels._histogram import CELLS, histogram
from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._logistic import (
    CONVERGED,
    FIT,
    IDENTITY,
    PASS_WIDTH,
    line_pass,
)
from fastcal.kernels._mean_pool import GEOMETRIC, mean_pool
from fastcal.kernels._newton import NEVER, advance, begin
from fastcal.kernels._pav import fit_sequence
from fastcal.kernels._scan import PROBABILITIES, SCORES
from fastcal.kernels._survey import SURVEY_WIDTH, survey
from fastcal.kernels._trimmed_pool import trimmed_pool
from fastcal.kernels._vector import TILE

_histogram, _line_pass, _survey = histogram.work, line_pass.work, survey.work


class BinnedMetrics(NamedTuple):
    """What `binned_metrics` returns."""

    ece: float
    mce: float
    brier: float
    reliability: float
    resolution: float
    uncertainty: float


@kernel
def binned_metrics(y: Array, p: Array, n_bins: int) -> BinnedMetrics:
    """As `fastcal.binned_metrics`, for 1-D arrays of one length. Invalid rows are skipped."""
    sums = np.zeros((1, CELLS + 4 * n_bins))
    if n_bins > 0 and 0 < p.size == y.size:
        settings = np.int64(n_bins), False, np.full(1, 29 if p.itemsize == 4 else 0, np.uint8)
        labels, values = y[None, :], p[None, :]
        _histogram(0, 1, labels, values, None, np.int64(PROBABILITIES), p.size, sums, settings)
    row = summarise(sums, 0.0, None)[0]
    return BinnedMetrics(
        row[ECE], row[MCE], row[BRIER], row[RELIABILITY], row[RESOLUTION], row[UNCERTAINTY]
    )


@kernel
def ece(y: Array, p: Array, n_bins: int) -> float:
    """As `fastcal.ece`, for 1-D arrays of one length. Invalid rows are skipped."""
    metrics = binned_metrics(y, p, n_bins)
    return metrics.ece if metrics.brier == metrics.brier else np.nan


@kernel
def trimmed_mean(P: Array, proportion: float) -> Array:
    """As `fastcal.trimmed_mean`, for an array of shape (models, cases)."""
    out = np.empty(P.shape[1])
    trimmed_pool(0, -(-out.size // TILE), P, None, out, float(proportion))
    return out


@kernel
def geometric_mean(P: Array, eps: float) -> Array:
    """As `fastcal.geometric_mean`, for an array of shape (models, cases)."""
    out = np.empty(P.shape[1])
    mean_pool(0, -(-out.size // TILE), P, None, out, np.int64(GEOMETRIC), float(eps), None)
    return out


@kernel
def pav(values: Array, weights: Any) -> Array:
    """As `fastcal.pav`, for a 1-D array and its weights or None."""
    fitted = np.full(values.size, np.nan)
    fit_sequence(values, weights, fitted, np.empty((2, values.size)))
    return fitted


@kernel
def platt(y: Array, score: Array) -> tuple[float, float]:
    """The likeliest slope and intercept on the score as it is; NaN if there are none."""
    if not 0 < score.size == y.size:
        return np.nan, np.nan
    labels, scores, domain = y[None, :], score[None, :], np.int64(SCORES)
    surveyed, sums, fits = np.empty((1, SURVEY_WIDTH)), np.empty((1, PASS_WIDTH)), np.zeros(1, FIT)
    _survey(0, 1, labels, scores, None, domain, score.size, surveyed, None)
    begin(fits, surveyed, np.int64(IDENTITY), np.int64(NEVER), np.zeros(1))
    running = True
    while running:
        _line_pass(0, 1, labels, scores, None, domain, score.size, sums, fits)
        running = advance(fits, sums, 1e-6) > 0
    fit = fits[0]
    return (fit.result[1], fit.result[0]) if fit.status == CONVERGED else (np.nan, np.nan)
