"""Proper scoring rules. Each has one sum, after the header."""

import math
from typing import Any

from fastcal.kernels._elementary import exp, log_normal, sum_logs
from fastcal.kernels._jit import Array, summing_helper
from fastcal.kernels._scan import HEADER, Context, reducer
from fastcal.kernels._vector import clip, larger, square, weight_at
from fastcal.kernels._views import padded

SCORE_WIDTH = HEADER + 1


@summing_helper
def _fold_brier(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    total = 0.0
    y, p, w = padded(y), padded(p), padded(w)  # spares a short row the loop's remainder
    for i in range(p.size):
        total += weight_at(w, i) * square(p[i] - y[i])
    sums[0] += total


@summing_helper
def _fold_log_loss(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    eps = context.settings[-1]
    for i in range(p.size):
        p[i] = clip(p[i] if y[i] > 0.0 else 1.0 - p[i], eps, 1.0 - eps)
    sums[0] -= sum_logs(p, w)


@summing_helper
def _fold_logit_loss(y: Array, z: Array, w: Any, sums: Array, context: Context) -> None:
    eps = context.settings[-1]
    # Straight from the logit: its probability would round to 1 beyond about 37.
    least, most = -math.log1p(-eps), -math.log(eps)
    total = 0.0
    for i in range(z.size):
        against = -z[i] if y[i] > 0.0 else z[i]
        loss = larger(against, 0.0) + log_normal(1.0 + exp(-abs(against)))
        total += weight_at(w, i) * clip(loss, least, most)
    sums[0] += total


brier = reducer(_fold_brier)
log_loss = reducer(_fold_log_loss)
"""Settings: a tuple that ends in ``eps``."""
logit_loss = reducer(_fold_logit_loss)
"""Log loss of logits, read as RANKS. Settings: the same."""
