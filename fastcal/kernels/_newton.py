"""Newton's method for logistic regression.

The solver never touches the data. A pass sums the loss and its derivatives at each fit's
trial point, and `advance` moves the point, so the same steps serve short rows and long ones.
"""

import math
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._logistic import (
    BETA,
    CONVERGED,
    IDENTITY,
    ONE_CLASS,
    RUNNING,
    SEPARATED,
    SKEWS,
    STALLED,
    features,
)
from fastcal.kernels._scan import HEADER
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
from fastcal.kernels._vector import larger, smaller, square

# When the outcomes are replaced by Platt's targets.
NEVER, ALWAYS, IF_UNBOUNDED = range(3)

MAX_PASSES = 300

_COLLINEAR = 1e-11  # a share of a feature's curvature or slope that rounding could leave


@kernel
def begin(fits: Array, survey: Array, link: int, smooth: int, eps: Array) -> None:
    """Start each of the zeroed ``fits`` from the flat curve. ``survey`` may repeat."""
    for row in range(fits.size):
        fit, own = fits[row], survey[row % survey.shape[0]]
        low, high = value_range(own)
        fit.link, fit.eps, fit.loss = link, eps[row], np.inf
        fit.scale = math.ldexp(1.0, -max(-1000, min(math.frexp(max(-low, high))[1], 1000)))
        fit.low[1], fit.low[2] = features(fit, low)
        fit.high[1], fit.high[2] = features(fit, high)
        fit.free[0] = fit.low[0] = fit.high[0] = 1.0
        for k in (1, 2):
            fit.free[k] = fit.high[k] > fit.low[k]
            fit.centre[k] = (fit.low[k] + fit.high[k]) / 2.0
        if own[EVENTS] == 0.0 or own[NON_EVENTS] == 0.0:
            fit.status, fit.free[1], fit.free[2] = ONE_CLASS, 0.0, 0.0
        elif fit.free[1] or fit.free[2]:
            for top, bottom in ((HIGH_0, MINUS_LOW_1), (HIGH_1, MINUS_LOW_0)):
                if features(fit, own[top]) <= features(fit, -own[bottom]):
                    fit.status = SEPARATED
        targets = 0.0, 1.0
        if smooth == ALWAYS or (smooth == IF_UNBOUNDED and fit.status != RUNNING):
            targets, fit.status = platt_targets(own), RUNNING
        fit.targets[0], fit.targets[1] = targets
        events = targets[0] * own[NON_EVENTS] + targets[1] * own[EVENTS]
        non_events = (1.0 - targets[0]) * own[NON_EVENTS] + (1.0 - targets[1]) * own[EVENTS]
        fit.trial[0] = math.log(events / non_events)


@helper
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
    left, pull = hvv - hv * hv / h - coupling * coupling * uu, gv - coupling * gu
    vv = _pivot(left, hvv)
    b = -pull / vv
    if coupling > 0.0 and left < _COLLINEAR * hvv and abs(pull) < _COLLINEAR * math.sqrt(h * hvv):
        b = -gu / uu / (2.0 * coupling)  # as with two distinct scores: the features share the rise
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
