"""One pass over the rows that measures how much a metric varies from sample to sample.

``steps[i]`` is how far one observation in row ``i`` moves a weighted sum: its weight, or 1 where
the weight counts independent copies. The row's variance is then ``weight * step`` times its own.
"""

from typing import Any

import numpy as np

from fastcal.kernels._elementary import log_normal
from fastcal.kernels._jit import Array, kernel, summing_helper, summing_kernel
from fastcal.kernels._resampling import random_bits
from fastcal.kernels._scan import Context, reducer
from fastcal.kernels._vector import add_pair, larger, square
from fastcal.kernels._views import part

WEIGHT, RESIDUAL, FORECAST, SQUARED_WEIGHT, SEEN_VARIANCE, MODEL_VARIANCE, N_TOTALS = range(7)
SQUARE, CUBE, RISE, SQUARED_RISE, FALL, SQUARED_FALL, N_MOMENTS = range(7)
MAX_PIECES = 16


@kernel
def sketch_residuals(
    key: int, units: Array, cells: Array, hits: Array, p: Array, weights: Array, steps: Array,
    totals: Array, sketch: Array,
) -> None:  # fmt: skip
    """Total each cell, and deal the units' residuals and weights, randomly signed, into batches.

    Products of the batches' sums have the expectation of those of the units' sums, so a fixed
    number of batches carries the covariance of any number of units (a count sketch). That number
    is a power of two.
    """
    n_batches = sketch.shape[1]
    for i in range(units.size):
        weight, squared = weights[i], weights[i] * steps[i]
        # Many independent copies add up to a bell curve, which one sign would not give.
        n_pieces = int(min(np.ceil(weight / steps[i]), MAX_PIECES))
        for piece in range(n_pieces):
            bits = random_bits(key, units[i] * MAX_PIECES + piece)
            batch = (units[i] if n_pieces == 1 else bits) & (n_batches - 1)
            signed = np.copysign(np.sqrt(squared / n_pieces), np.float64(bits))
            for c in range(p.shape[1]):
                cell = np.uint64(cells[i, c])
                sketch[0, np.uint64(batch), cell] += signed * (hits[i, c] - p[i, c])
                sketch[1, np.uint64(batch), cell] += signed
        for c in range(p.shape[1]):
            own = part(totals, cells[i, c], 0, N_TOTALS)
            forecast, residual = p[i, c], hits[i, c] - p[i, c]
            add_pair(own, WEIGHT, weight, weight * residual)
            add_pair(own, FORECAST, weight * forecast, squared)
            seen, model = squared * residual * residual, squared * forecast * (1.0 - forecast)
            add_pair(own, SEEN_VARIANCE, seen, model)


@kernel
def surprises(chances: Array, least: float) -> Array:
    """``-log(max(chance, least))`` for a matrix. NumPy's logarithm vectorises only with AVX-512."""
    out = np.empty(chances.shape)
    for row in range(chances.shape[0]):
        for i in range(chances.shape[1]):
            out[row, i] = -log_normal(larger(chances[row, i], least))
    return out


@summing_kernel
def influence_moments(
    y: Array, values: Array, chances: Array, least_chance: float, weights: Array, steps: Array,
    moments: Array, terms: Array,
) -> None:  # fmt: skip
    """Moments of each row's term ``values[i, y[i]]``, and of its jumps to the other outcomes."""
    squares = cubes = 0.0
    for i in range(y.size):
        terms[i] = value = values[i, np.uint64(y[i])]
        squares += weights[i] * steps[i] * value**2
        cubes += weights[i] * steps[i] ** 2 * value**3
    moments[SQUARE] += squares
    moments[CUBE] += cubes
    for outcome in range(values.shape[1]):
        rise = fall = squared_rise = squared_fall = 0.0
        for i in range(y.size):
            jump, chance = values[i, outcome] - terms[i], chances[i, outcome] + least_chance
            up, down = larger(jump, 0.0), larger(-jump, 0.0)
            rise, fall = rise + weights[i] * chance * up, fall + weights[i] * chance * down
            squared_rise += weights[i] * chance * steps[i] * up * up
            squared_fall += weights[i] * chance * steps[i] * down * down
        moments[RISE] += rise
        moments[FALL] += fall
        moments[SQUARED_RISE] += squared_rise
        moments[SQUARED_FALL] += squared_fall
    for i in range(y.size):
        terms[i] *= weights[i]


@summing_helper
def _fold_loss_moments(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    eps, mean, least_chance = context.settings
    loss = context.spare[0]
    for i in range(p.size):  # the chances of what came, and of what did not
        y[i], p[i] = abs(1.0 - y[i] - p[i]), abs(y[i] - p[i])
    if eps > 0.0:
        for i in range(p.size):
            loss[i] = -log_normal(larger(y[i], eps))
            y[i] = -log_normal(larger(p[i], eps))
    else:
        for i in range(p.size):
            loss[i], y[i] = square(p[i]), square(y[i])
    squares = cubes = rises = squared_rises = falls = squared_falls = 0.0
    for i in range(p.size):
        value, chance = loss[i] - mean, p[i] + least_chance
        rise, fall = larger(y[i] - loss[i], 0.0), larger(loss[i] - y[i], 0.0)
        squares, cubes = squares + square(value), cubes + square(value) * value
        rises, squared_rises = rises + chance * rise, squared_rises + chance * square(rise)
        falls, squared_falls = falls + chance * fall, squared_falls + chance * square(fall)
    for slot, total in enumerate((squares, cubes, rises, squared_rises, falls, squared_falls)):
        sums[slot] += total


loss_moments = reducer(_fold_loss_moments)
"""`influence_moments` of unweighted binary losses, read in place. Settings: ``(eps, mean,
least_chance)``, where an ``eps`` of 0 means the Brier score."""


@kernel
def auc_moments(score: Array, outcome: Array, auc: float, n_events: float, moments: Array) -> None:
    """`influence_moments` of the ROC AUC, from unweighted rows in ascending order."""
    n = score.size
    n_others, least_chance = n - n_events, 0.5 / n
    scale, rate = n / (n_events * n_others), n_events / n
    events_below = others_below = events = others = 0.0
    squares = cubes = rises = squared_rises = falls = squared_falls = 0.0
    for i in range(n):
        events, others = events + outcome[i], others + (1.0 - outcome[i])
        if i + 1 == n or score[i + 1] != score[i]:
            as_event = (others_below + 0.5 * others - auc * n_others) * scale
            as_other = ((1.0 - auc) * n_events - events_below - 0.5 * events) * scale
            squares += events * square(as_event) + others * square(as_other)
            cubes += events * square(as_event) * as_event + others * square(as_other) * as_other
            up, down = larger(as_event - as_other, 0.0), larger(as_other - as_event, 0.0)
            gained, lost = others * (rate + least_chance), events * (1.0 - rate + least_chance)
            rise, fall = gained * up + lost * down, gained * down + lost * up
            rises, squared_rises = rises + rise, squared_rises + rise * (up + down)
            falls, squared_falls = falls + fall, squared_falls + fall * (up + down)
            events_below, others_below = events_below + events, others_below + others
            events = others = 0.0
    for slot, total in enumerate((squares, cubes, rises, squared_rises, falls, squared_falls)):
        moments[slot] = total
