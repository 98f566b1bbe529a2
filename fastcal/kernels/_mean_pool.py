"""Weighted means of the models present, on the probability, log or logit scale."""

import math
from typing import Any

from fastcal.kernels._access import load, load_some, store, store_some
from fastcal.kernels._elementary import exp, log, sigmoid
from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._lanes import LANES, any_lane
from fastcal.kernels._memory import tiles
from fastcal.kernels._models import TOGETHER, count_models, doubtful, examine, load_model
from fastcal.kernels._scan import CLEAN
from fastcal.kernels._vector import TILE, larger, multiply_add, smaller, to_bits, weight_at, where
from fastcal.kernels._views import borrowed, part

ARITHMETIC, GEOMETRIC, LOGIT = range(3)


@helper
def _take_in(
    P: Array, offsets: Any, weights: Any, models: tuple[int, int], start: int, scale: int,
    eps: float, resume: bool, divisor: float, held: Array, opposite: Array,
) -> int:  # fmt: skip
    """Add or multiply a run of models into ``held``, skipping NaN, and divide by ``divisor``.

    The result is negative unless all were plainly probabilities. A sum has an ``eps`` of 0.
    """
    seen, top, n, neutral = 0, 0.0, held.size, 0.0 if scale == ARITHMETIC else 1.0
    for at in range(0, n, LANES):
        own, other = neutral, 1.0
        if resume:
            own, other = load_some(held, at, n - at, 1.0), load_some(opposite, at, n - at, 1.0)
        for model in range(models[0], models[1]):
            weight = weight_at(weights, model)
            if weight == 0.0:
                continue
            value = load_model(P, offsets, model, start + at, n - at)
            seen, top = seen | to_bits(value), larger(value, top)
            if scale == ARITHMETIC:
                own = multiply_add(weight, larger(value, eps), own)
            elif scale == GEOMETRIC:
                own *= smaller(larger(eps, value), 1.0)
            else:
                own *= smaller(larger(eps, value), 1.0 - eps)
                other *= smaller(larger(eps, 1.0 - value), 1.0 - eps)
        store_some(held, at, n - at, own if divisor == 1.0 else own / divisor)
        if scale == LOGIT:
            store_some(opposite, at, n - at, other)
    # The top two bits show a sign, NaN or 2 and over, in fewer steps than `doubtful` takes.
    return any_lane(seen | seen << 1 | doubtful(top, 1.0))


@helper
def _add_logs(
    scale: int, weight: float, resume: bool, product: Array, opposite: Array, total: Array
) -> None:
    for i in range(total.size if scale == LOGIT else 0):
        product[i] /= opposite[i]
    for i in range(total.size):
        total[i] = weight * log(product[i]) + (total[i] if resume else 0.0)


@helper
def _sum_tile(
    P: Array, offsets: Any, weights: Any, start: int, scale: int, eps: float, divisor: float,
    total: Array,
) -> int:  # fmt: skip
    """Fill ``total`` with the weighted sum on the pool's scale. The result is as for `_take_in`."""
    n_models, work = count_models(P, offsets), tiles(2)
    held, opposite = total if scale == ARITHMETIC else part(work, 0, 0, total.size), work[1]
    # Several equally weighted values share one logarithm, as long as their product stays normal.
    batch, doubt = n_models, 0
    if scale != ARITHMETIC:
        batch = larger(signed(-690.0 / math.log(eps)), 1) if weights is None else 1
    for head in range(0, n_models, batch):
        end = smaller(head + batch, n_models)
        for model in range(head, end, TOGETHER):
            models = model, smaller(model + TOGETHER, end)
            by = divisor if models[1] == n_models else 1.0
            doubt |= _take_in(
                P, offsets, weights, models, start, scale, eps, model > head, by, held, opposite
            )
        if scale != ARITHMETIC:
            _add_logs(scale, weight_at(weights, head), head > 0, held, opposite, total)
    return doubt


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
    first: int, last: int, P: Array, offsets: Any, out: Array, scale: int, eps: float, weights: Any
) -> int:
    """Pool tiles ``first`` to ``last - 1`` into ``out``, and give their status."""
    n_models, mass, whole, worst = count_models(P, offsets), tiles(1)[0], 0.0, signed(CLEAN)
    for model in range(n_models):
        whole += weight_at(weights, model)
    out, start = borrowed(out), first * TILE
    # A complete tile's arithmetic mean is divided as it is summed, which spares a pass.
    at_once = scale == ARITHMETIC
    while start < smaller(last * TILE, out.size):
        total = out[start : start + TILE]
        doubt = _sum_tile(P, offsets, weights, start, scale, eps, whole if at_once else 1.0, total)
        if at_once and doubt < 0:
            at_once = False
            continue
        if not at_once:
            for i in range(total.size):
                mass[i] = 0.0 if doubt < 0 else whole
            for model in range(n_models if doubt < 0 else 0):
                weight, stop = weight_at(weights, model), start + total.size
                for at in range(0, total.size, LANES):
                    value = load_model(P, offsets, model, start + at, total.size - at)
                    store(mass, at, load(mass, at) + where(value == value, weight, 0.0))
                if weight > 0.0:
                    worst = larger(worst, examine(P, offsets, model, start, stop))
            _finish(scale, total, mass)
        start += TILE
    return worst
