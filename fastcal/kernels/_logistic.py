"""One pass of logistic regression on one or two features of a score: loss and derivatives."""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import clamped_pair, lesser_share, log_normal, logit, sum_logs
from fastcal.kernels._jit import Array, helper, summing_helper
from fastcal.kernels._scan import HEADER, Context, reducer
from fastcal.kernels._vector import masked, multiply_add, square, to_bits

# Features: the score itself; its logit; or log p and -log(1 - p).
IDENTITY, LOGIT, BETA = range(3)
RUNNING, CONVERGED, ONE_CLASS, SEPARATED, STALLED = range(5)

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


@helper
def _beta_features(p: float, eps: float) -> tuple[float, float]:
    event, no_event = clamped_pair(p, eps)
    return log_normal(event), -log_normal(no_event)


@helper
def features(fit: Any, score: float) -> tuple[float, float]:
    """A score's two features, before centring."""
    if fit.link == IDENTITY:
        return score * fit.scale, 0.0
    return (logit(score, fit.eps), 0.0) if fit.link == LOGIT else _beta_features(score, fit.eps)


@helper
def _terms(z: float, small: float, target: float) -> tuple[float, float, float, float, float]:
    """A row's loss, as a term and a factor to take the log of, and its three derivatives."""
    # Work from the nearer of 0 and 1, so that nothing cancels in the tails.
    large, miss = 1.0 - small, masked(1.0, to_bits(z) >= 0) - target
    curvature = small * large
    skew = -curvature * math.copysign(large - small, z)
    rounded_off = small - (1.0 - large)  # all of the loss, for a heavy row that is all but certain
    return (
        multiply_add(miss, z, rounded_off),
        large,
        miss - math.copysign(small, z),
        curvature,
        skew,
    )


@helper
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
def _fold_line(y: Array, x: Array, w: Any, sums: Array, context: Context) -> None:
    fit = context.settings[context.row]
    if fit.status != RUNNING:
        return
    centre, scale, eps = fit.centre[1], fit.scale, fit.eps
    if fit.link == LOGIT:
        for i in range(x.size):
            x[i] = logit(x[i], eps) - centre
    else:
        for i in range(x.size):
            x[i] = x[i] * scale - centre
    _add_derivatives(y, x, None, w, fit, sums, context.spare[0])


@helper
def _fold_beta(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    fit = context.settings[context.row]
    if fit.status != RUNNING:
        return
    centre_u, centre_v, eps, v = fit.centre[1], fit.centre[2], fit.eps, context.spare[1]
    for i in range(p.size):
        first, second = _beta_features(p[i], eps)
        p[i], v[i] = first - centre_u, second - centre_v
    _add_derivatives(y, p, v, w, fit, sums, context.spare[0])


line_pass, beta_pass = reducer(_fold_line), reducer(_fold_beta)
"""Settings: the array of fits."""
