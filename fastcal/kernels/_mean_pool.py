"""Weighted means of the models present, on the probability, log or logit scale."""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import exp, log, sigmoid
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import borrowed, floats
from fastcal.kernels._models import count_models, doubtful, model_part, note_faults
from fastcal.kernels._vector import TILE, larger, multiply_add, smaller, weight_at

ARITHMETIC, GEOMETRIC, LOGIT = range(3)


@helper
def _add_model(
    values: Array, scale: int, eps: float, weight: float, total: Array, product: Array,
    opposite: Array,
) -> int:  # fmt: skip
    """Take in one model's tile, skipping NaN; negative unless all are plainly probabilities."""
    doubt = 0
    if scale == ARITHMETIC:
        for i in range(values.size):
            value = np.float64(values[i])
            doubt |= doubtful(value)
            total[i] = multiply_add(weight, larger(value, 0.0), total[i])
    elif scale == GEOMETRIC:
        for i in range(values.size):
            value = np.float64(values[i])
            doubt |= doubtful(value)
            product[i] *= smaller(larger(eps, value), 1.0)
    else:
        for i in range(values.size):
            value = np.float64(values[i])
            doubt |= doubtful(value)
            product[i] *= smaller(larger(eps, value), 1.0 - eps)
            opposite[i] *= smaller(larger(eps, 1.0 - value), 1.0 - eps)
    return doubt


@helper
def _take_logs(scale: int, weight: float, total: Array, product: Array, opposite: Array) -> None:
    if scale == LOGIT:
        for i in range(total.size):
            product[i], opposite[i] = product[i] / opposite[i], 1.0
    for i in range(total.size):
        total[i], product[i] = total[i] + weight * log(product[i]), 1.0


@helper
def _finish(scale: int, total: Array, mass: Array) -> None:
    if scale == ARITHMETIC:
        for i in range(total.size):
            total[i] /= mass[i]
    elif scale == GEOMETRIC:
        for i in range(total.size):
            total[i] = exp(total[i] / mass[i])
    else:
        for i in range(total.size):
            total[i] = sigmoid(total[i] / mass[i])


@kernel
def mean_pool(
    first: int, last: int, P: Array, offsets: Any, out: Array, faults: Array, scale: int,
    eps: float, weights: Any,
) -> None:  # fmt: skip
    """Pool tiles ``first`` to ``last - 1`` into ``out``. See `note_faults`."""
    n_models = count_models(P, offsets)
    # Several equally weighted values share one logarithm, as long as their product stays normal.
    batch = larger(np.int64(-690.0 / math.log(eps)), 1) if weights is None else 1
    work = floats((3, TILE + 8))
    P, out = borrowed((P, out))
    product, opposite, mass = work[0], work[1], work[2]
    for i in range(TILE if scale != ARITHMETIC else 0):
        product[i] = opposite[i] = 1.0
    for start in range(first * TILE, smaller(last * TILE, out.size), TILE):
        total = out[start : start + TILE]
        for i in range(total.size):
            total[i] = 0.0
        doubt, whole, waiting = 0, 0.0, 0
        for model in range(n_models):
            weight, values = (
                weight_at(weights, model),
                model_part(P, offsets, model, start, start + TILE),
            )
            if weight > 0.0:
                doubt |= _add_model(values, scale, eps, weight, total, product, opposite)
                whole, waiting = whole + weight, waiting + 1
                if scale != ARITHMETIC and (waiting == batch or model == n_models - 1):
                    _take_logs(scale, weight, total, product, opposite)
                    waiting = 0
        for i in range(total.size):
            mass[i] = 0.0 if doubt < 0 else whole
        for model in range(n_models if doubt < 0 else 0):
            weight, values = (
                weight_at(weights, model),
                model_part(P, offsets, model, start, start + TILE),
            )
            for i in range(values.size):
                mass[i] += weight if values[i] == values[i] else 0.0
            note_faults(values, weight, faults)
        _finish(scale, total, mass)
