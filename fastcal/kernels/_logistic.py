"""Newton's method for logistic regression on one or two features of a score.

The solver never touches the data. A pass sums the loss and its derivatives at each fit's
trial point, and `advance` moves the point, so the same steps serve short rows and long ones.
"""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import clamped_pair, lesser_share, log_normal, logit, sum_logs
from fastcal.kernels._jit import Array, helper, inline, kernel, summing_helper
from fastcal.kernels._scan import HEADER, reducer
from fastcal.kernels._survey import (
    EVENTS,
    HIGH_0,
    HIGH_1,
    MINUS_LOW_0,
    MINUS_LOW_1,
    NON_EVENTS,
    platt_targets,
    value_range,
)
from fastcal.kernels._vector import TILE, larger, masked, multiply_add, smaller, square, to_bits

# Features: the score itself; its logit; or log p and -log(1 - p).
IDENTITY, LOGIT, BETA = range(3)
# When the outcomes are replaced by Platt's targets.
NEVER, ALWAYS, IF_UNBOUNDED = range(3)
RUNNING, CONVERGED, ONE_CLASS, SEPARATED, STALLED = range(5)

MAX_PASSES = 300
SKEWS = 10
PASS_WIDTH = HEADER + SKEWS + 4  # the loss, 3 slopes, 6 curvatures, and a line's third derivatives

FIT = np.dtype(
    [
        ("link", np.int64),
        ("status", np.int64),
        ("passes", np.int64),
        ("eps", np.float64),
        ("scale", np.float64),  # a power of two that brings an IDENTITY score near 1
        ("loss", np.float64),  # at the best point
        ("targets", np.float64, 2),
        # Each of these is for (1, first feature, second feature).
        ("free", np.float64, 3),
        ("centre", np.float64, 3),
        ("low", np.float64, 3),
        ("high", np.float64, 3),
        ("best", np.float64, 3),
        ("trial", np.float64, 3),
        ("result", np.float64, 3),  # the coefficients of the features as they are
        ("curvature", np.float64, 3),  # what is left of each after the earlier ones
    ]
)


@inline
def _beta_features(p: float, eps: float) -> tuple[float, float]:
    event, no_event = clamped_pair(p, eps)
    return log_normal(event), -log_normal(no_event)


@helper
def _features(fit: Any, score: float) -> tuple[float, float]:
    if fit.link == IDENTITY:
        return score * fit.scale, 0.0
    return (logit(score, fit.eps), 0.0) if fit.link == LOGIT else _beta_features(score, fit.eps)


@kernel
def begin(fits: Array, survey: Array, link: int, smooth: int, eps: Array) -> None:
    """Start each of the zeroed ``fits`` from the flat curve. ``survey`` and ``eps`` may repeat."""
    for row in range(fits.size):
        fit, own = fits[row], survey[row % survey.shape[0]]
        low, high = value_range(own)
        fit.link, fit.eps, fit.loss = link, eps[row % eps.size], np.inf
        fit.scale = math.ldexp(1.0, -max(-1000, min(math.frexp(max(-low, high))[1], 1000)))
        fit.low[1], fit.low[2] = _features(fit, low)
        fit.high[1], fit.high[2] = _features(fit, high)
        fit.free[0] = fit.low[0] = fit.high[0] = 1.0
        for k in (1, 2):
            fit.free[k] = fit.high[k] > fit.low[k]
            fit.centre[k] = (fit.low[k] + fit.high[k]) / 2.0
        if own[EVENTS] == 0.0 or own[NON_EVENTS] == 0.0:
            fit.status, fit.free[1], fit.free[2] = ONE_CLASS, 0.0, 0.0
        elif fit.free[1] or fit.free[2]:
            for top, bottom in ((HIGH_0, MINUS_LOW_1), (HIGH_1, MINUS_LOW_0)):
                if _features(fit, own[top]) <= _features(fit, -own[bottom]):
                    fit.status = SEPARATED
        targets = 0.0, 1.0
        if smooth == ALWAYS or (smooth == IF_UNBOUNDED and fit.status != RUNNING):
            targets, fit.status = platt_targets(own), RUNNING
        fit.targets[0], fit.targets[1] = targets
        events = targets[0] * own[NON_EVENTS] + targets[1] * own[EVENTS]
        non_events = (1.0 - targets[0]) * own[NON_EVENTS] + (1.0 - targets[1]) * own[EVENTS]
        fit.trial[0] = math.log(events / non_events)


@inline
def _terms(z: float, small: float, target: float) -> tuple[float, float, float, float, float]:
    """A row's loss, as a term and a factor to take the log of, and its three derivatives."""
    # Work from the nearer of 0 and 1, so that nothing cancels in the tails.
    large, miss = 1.0 - small, masked(1.0, to_bits(z) >= 0) - target
    curvature = small * large
    skew = -curvature * math.copysign(large - small, z)
    return miss * z, large, miss - math.copysign(small, z), curvature, skew


@inline
def _line(coefficients: tuple[float, float, float], u: Array, v: Any, i: int) -> float:
    z = multiply_add(coefficients[1], u[i], coefficients[0])
    return z if v is None else multiply_add(coefficients[2], v[i], z)


@summing_helper
def _add_derivatives(
    y: Array, u: Array, v: Any, w: Any, fit: Any, sums: Array, shares: Array
) -> None:
    """Add a tile's terms; ``u`` and ``v`` are centred features. Overwrites ``shares``."""
    trial = fit.trial[0], fit.trial[1], fit.trial[2]
    floor, rise = fit.targets[0], fit.targets[1] - fit.targets[0]
    # Two short loops overlap their rows far better than one long one.
    for i in range(u.size):
        shares[i] = lesser_share(_line(trial, u, v, i))
    loss = g = gu = gv = h = hu = huu = hv = huv = hvv = t = tu = tuu = tuuu = 0.0
    product = 1.0  # of at most a tile of factors over a half, so it cannot underflow
    for i in range(u.size):
        z = _line(trial, u, v, i)
        term, factor, slope, curvature, skew = _terms(z, shares[i], floor + rise * y[i])
        if w is None:
            product *= factor
        else:
            shares[i] = factor
            term, slope, curvature, skew = w[i] * term, w[i] * slope, w[i] * curvature, w[i] * skew
        loss, g, gu = loss + term, g + slope, gu + slope * u[i]
        h, hu, huu = h + curvature, hu + curvature * u[i], huu + curvature * square(u[i])
        if v is None:
            t, tu, tuu = t + skew, tu + skew * u[i], tuu + skew * square(u[i])
            tuuu += skew * u[i] * square(u[i])
        else:
            gv, hv = gv + slope * v[i], hv + curvature * v[i]
            huv, hvv = huv + curvature * u[i] * v[i], hvv + curvature * square(v[i])
    loss -= math.log(product) if w is None else sum_logs(shares[: u.size], w)
    terms = loss, g, gu, gv, h, hu, huu, hv, huv, hvv, t, tu, tuu, tuuu
    for slot in range(len(terms)):
        sums[slot] += terms[slot]


@helper
def _fold_line(y: Array, x: Array, w: Any, sums: Array, work: Array, fits: Array, row: int) -> None:
    fit = fits[row]
    if fit.status != RUNNING:
        return
    centre, scale, eps = fit.centre[1], fit.scale, fit.eps
    if fit.link == LOGIT:
        for i in range(x.size):
            x[i] = logit(x[i], eps) - centre
    else:
        for i in range(x.size):
            x[i] = x[i] * scale - centre
    _add_derivatives(y, x, None, w, fit, sums, work)


@helper
def _fold_beta(y: Array, p: Array, w: Any, sums: Array, v: Array, fits: Array, row: int) -> None:
    fit = fits[row]
    if fit.status != RUNNING:
        return
    centre_u, centre_v, eps = fit.centre[1], fit.centre[2], fit.eps
    for i in range(p.size):
        first, second = _beta_features(p[i], eps)
        p[i], v[i] = first - centre_u, second - centre_v
    _add_derivatives(y, p, v, w, fit, sums, v[TILE:])


@inline
def _two_tiles(fits: Array) -> int:
    return 2 * TILE


line_pass, beta_pass = reducer(_fold_line), reducer(_fold_beta, scratch_size=_two_tiles)
"""Settings: the array of fits."""


@inline
def _pivot(remainder: float, whole: float) -> float:
    # Rounding can leave nothing of a curvature. A floor makes that step long, not infinite.
    return larger(larger(1e-13 * whole, 1e-280), remainder)


@helper
def _newton_step(fit: Any, sums: Array) -> tuple[float, float, float, float]:
    """Solve for the step, and return it with its mean square effect on the fitted logits.

    Features are taken about their curvature-weighted means, which uncouples the intercept.
    """
    g, gu, gv, h, hu, huu, hv, huv, hvv = (
        sums[1], sums[2], sums[3], _pivot(sums[4], 0.0), sums[5], sums[6], sums[7], sums[8], sums[9]
    )  # fmt: skip
    gu, gv = (gu - g * hu / h) * fit.free[1], (gv - g * hv / h) * fit.free[2]
    uu = _pivot(huu - hu * hu / h, huu)
    coupling = (huv - hu * hv / h) / uu * fit.free[1] * fit.free[2]
    vv = _pivot(hvv - hv * hv / h - coupling * coupling * uu, hvv)
    b = -(gv - coupling * gu) / vv
    a = -gu / uu - coupling * b
    fit.curvature[0], fit.curvature[1], fit.curvature[2] = h, uu, vv
    return -(g + a * hu + b * hv) / h, a, b, square(g / h) - (a * gu + b * gv) / h


@helper
def _extrapolate(sums: Array, c: float, a: float) -> None:
    """Move a line's sums to the end of Newton's step, by their Taylor series."""
    for k in range(3):
        growth = c * sums[SKEWS + k] + a * sums[SKEWS + k + 1]
        sums[4 + k] += growth
        sums[SKEWS + k] = growth
    for k in range(2):
        sums[1 + k] = (c * sums[SKEWS + k] + a * sums[SKEWS + k + 1]) / 2.0


@helper
def _largest_move(fit: Any, c: float, a: float, b: float, floor: float, share: float) -> float:
    """What a step does at the ends of the data, in units of ``floor + share * abs(logit)``."""
    largest = 0.0
    for end in (fit.low, fit.high):
        u, v = end[1] - fit.centre[1], end[2] - fit.centre[2]
        size = abs(fit.best[0] + fit.best[1] * u + fit.best[2] * v)
        largest = larger(largest, abs(c + a * u + b * v) / (floor + share * size))
    return largest


@helper
def _recentre(fit: Any, sums: Array) -> None:
    """Centre features where the curvature is, so that offsets and outliers cost no precision."""
    for k in range(1, 3):
        # Rounded as the centre will be, so that the curve stays the same.
        shift = (fit.centre[k] + sums[3 + 2 * k] / fit.curvature[0]) - fit.centre[k]
        fit.centre[k] += shift
        fit.best[0] += fit.best[k] * shift
        fit.trial[0] += fit.trial[k] * shift


@helper
def _advance_one(fit: Any, sums: Array, tolerance: float) -> None:
    if not sums[0] <= fit.loss * (1.0 + 1e-11) + 1e-14 * sums[4]:
        for k in range(3):
            fit.trial[k] = fit.best[k] + (fit.trial[k] - fit.best[k]) / 4.0
        return
    fit.loss = sums[0]
    for k in range(3):
        fit.best[k] = fit.trial[k]
    c, a, b, effect = _newton_step(fit, sums)
    # The logistic loss is close to quadratic only while no logit moves much. So the step is judged
    # at the ends of the data: a small average change can hide an outlier that still holds it back.
    change = larger(math.sqrt(abs(effect)), _largest_move(fit, c, a, b, 1.0, 1 / 60))
    error, fraction = square(change), smaller(1.0 / _largest_move(fit, c, a, b, 20.0, 8.0), 1.0)
    if fit.link != BETA and change < 0.5:
        # A second step from the third derivatives costs no pass, and leaves Taylor's next term.
        _extrapolate(sums, c, a)
        more_c, more_a, _, _ = _newton_step(fit, sums)
        c, a = c + more_c, a + more_a
        error = change * (abs(effect) + _largest_move(fit, more_c, more_a, 0.0, 1.0, 1.0)) / 6.0
    fit.trial[0] += fraction * c
    fit.trial[1] += fraction * a
    fit.trial[2] += fraction * b
    _recentre(fit, sums)
    if error <= square(tolerance):
        fit.status, fit.loss = CONVERGED, fit.loss - effect * fit.curvature[0] / 2.0
        fit.result[0] = fit.trial[0] - fit.trial[1] * fit.centre[1] - fit.trial[2] * fit.centre[2]
        fit.result[1] = fit.trial[1] * (fit.scale if fit.link == IDENTITY else 1.0)
        fit.result[2] = fit.trial[2]
        if not abs(fit.result[0]) + abs(fit.result[1]) + abs(fit.result[2]) < np.inf:
            fit.status = STALLED


@kernel
def advance(fits: Array, sums: Array, tolerance: float) -> int:
    """Take one guarded step in each running fit; return how many still run.

    A fit converges once the error left in its logits is at most about ``tolerance`` squared.
    Overwrites ``sums``.
    """
    running = 0
    for row in range(fits.size):
        fit = fits[row]
        if fit.status == RUNNING:
            _advance_one(fit, sums[row, HEADER:], tolerance)
            fit.passes += 1
            if fit.status == RUNNING and fit.passes == MAX_PASSES:
                fit.status = STALLED
            running += fit.status == RUNNING
    return running
