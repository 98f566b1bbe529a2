"""The sums behind one step of a temperature fit.

Within a row, ``t = scale * (z - max(z))`` and the moments of ``t`` are taken under its softmax.
Where ``eps`` is positive the values are probabilities, clamped before their logarithm.
"""

from typing import Any

from fastcal.kernels._class_sweep import (
    ARGUMENT,
    FIRST,
    FOURTH,
    SECOND,
    STATE_SIZE,
    THIRD,
    Matrix,
    State,
    cut,
    sweeper,
)
from fastcal.kernels._elementary import decay, log_normal, logit, sum_logs
from fastcal.kernels._jit import Array, Kernel, helper, kernel, summing_helper
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import Context, named_after, reducer
from fastcal.kernels._vector import larger, weight_at
from fastcal.kernels._views import borrowed, part

# Weighted sums over rows: how far the true class's logit is behind the greatest, unscaled; minus
# the mean of t; its variance; its third cumulant; and the logarithm of the softmax's denominator.
SHORTFALL, SPREAD, VARIANCE, SKEW, LOG_TOTAL, MOMENTS_WIDTH = range(6)

_FLOOR = -700.0  # so that a logit of -inf adds nothing, where it would add 0 * inf


@summing_helper
def _add_logit(held: State, z: Any, top: Any, settings: Any) -> State:
    t = larger(settings[0] * (z - top), _FLOOR)
    term = decay(t)
    first, square = term * t, t * t
    return held[0] + term, held[1] + first, held[2] + term * square, held[3] + first * square


@helper
def _as_logit(value: float, eps: float) -> float:
    return log_normal(larger(value, eps)) if eps > 0.0 else value


@summing_helper
def _add_probability(held: State, p: Any, top: Any, settings: Any) -> State:
    return _add_logit(held, log_normal(larger(p, settings[1])), top, settings)


@summing_helper
def _add_rows(state: Array, own: Array, w: Any, eps: float, sums: Array) -> None:
    shortfall = spread = variance = skew = 0.0
    for i in range(own.size):
        share, weight = 1.0 / state[FIRST + i], weight_at(w, i)
        mean, square = state[SECOND + i] * share, state[THIRD + i] * share
        spread -= weight * mean
        variance += weight * (square - mean * mean)
        skew += weight * (state[FOURTH + i] * share - mean * (3.0 * square - 2.0 * mean * mean))
    for i in range(own.size):
        shortfall += weight_at(w, i) * larger(state[ARGUMENT + i] - _as_logit(own[i], eps), 0.0)
    sums[SHORTFALL], sums[SPREAD], sums[VARIANCE], sums[SKEW] = shortfall, spread, variance, skew
    sums[LOG_TOTAL] = sum_logs(state[FIRST : FIRST + own.size], w)


def _matrix_pass(step: Kernel) -> Kernel:
    sweep = sweeper(step)

    def work(
        first: int, last: int, matrix: Matrix, rows: int, ends: Array, w: Any, settings: Any,
        sums: Array,
    ) -> None:  # fmt: skip
        state = floats(STATE_SIZE)
        matrix, ends, w, sums = borrowed((matrix, ends, w, sums))
        for piece in range(first, last):
            tile = cut(matrix, piece, rows)
            start, stop = tile[2:]
            top = ends[0, start:stop]
            for i in range(top.size):
                state[ARGUMENT + i] = _as_logit(top[i], settings[1])
            sweep(tile, state, settings)
            _add_rows(state, ends[1, start:stop], part(w, 0, start, stop), settings[1], sums[piece])

    named_after(step, work).__qualname__ += "_pass"
    return kernel(work)


logit_pass = _matrix_pass(_add_logit)
"""A job for clean rows. ``ends`` has their greatest and true values; settings: (scale, eps)."""
probability_pass = _matrix_pass(_add_probability)


@summing_helper
def _fold_binary(y: Array, z: Array, w: Any, sums: Array, context: Context) -> None:
    (scale, eps), totals = context.settings, part(context.spare, 0, 0, z.size)
    if eps > 0.0:
        for i in range(z.size):
            z[i] = logit(z[i], eps)
    shortfall = spread = variance = skew = 0.0
    for i in range(z.size):
        weight, t = weight_at(w, i), larger(-scale * abs(z[i]), _FLOOR)
        shortfall += weight * larger(-z[i] if y[i] > 0.0 else z[i], 0.0)
        odds = decay(t)
        totals[i] = 1.0 + odds
        likelier = 1.0 / (1.0 + odds)
        first = weight * odds * likelier * t
        spread -= first
        variance += first * likelier * t
        skew += first * likelier * t * t * (2.0 * likelier - 1.0)
    for slot, total in enumerate((shortfall, spread, variance, skew)):
        sums[slot] += total
    sums[LOG_TOTAL] += sum_logs(totals, w)


binary_pass = reducer(_fold_binary)
"""The same sums for the logits ``(0, z)``. Settings: (scale, eps)."""
