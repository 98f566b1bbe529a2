"""One pass of a pool's fit: the loss at given weights, with its slopes and curvatures.

Each model enters by its distance from the pool or the first model. Weights sum to 1, so this
changes no step, and keeps the precision that models which nearly agree would otherwise lose.
"""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import decay, logit, sum_logs
from fastcal.kernels._jit import Array, helper, kernel, signed, summing_helper
from fastcal.kernels._memory import floats
from fastcal.kernels._models import is_probability
from fastcal.kernels._scan import HEADER, PROBABILITIES, load_tile
from fastcal.kernels._vector import TILE, larger, smaller, square, weight_at
from fastcal.kernels._views import borrowed, part, unless_none

# The scale of the pool and its loss. CHECK reads the values and no more. EACH_BRIER puts each
# model's own loss in place of the derivatives. LINEAR_BRIER differentiates at weights of zero.
CHECK, EACH_BRIER, LINEAR_BRIER, LINEAR_LOG, LOGIT_BRIER, LOGIT_LOG = range(6)

# After the header: rows that are bad, incomplete or weightless; values within ``eps`` of 0 or 1;
# the loss; and from DERIVATIVES the lower triangle of curvatures, then a row of slopes.
UNUSABLE, CLAMPED, LOSS, DERIVATIVES = range(HEADER, HEADER + 4)

_FLOOR = 1e-15  # keeps the log loss finite where every model was certain and wrong


def side_of(n_models: int) -> int:
    """The side of the square of derivatives, which is filled three rows and columns at a time."""
    return n_models // 3 * 3 + 3


@helper
def _load_model(values: Array, eps: float, feature: Array, sums: Array) -> None:
    valid = clamped = 0
    for i in range(values.size):
        feature[i] = value = np.float64(values[i])
        valid += is_probability(value)
        clamped += signed((value < eps) | (value > 1.0 - eps))
    sums[UNUSABLE] += values.size - valid
    sums[CLAMPED] += clamped


@summing_helper
def _differentiate(kind: int, y: Array, z: Array, w: Any, slope: Array, curvature: Array) -> float:
    """The loss of a tile, and each row's derivatives in the pooled value. Overwrites ``y``."""
    loss = 0.0
    if kind == LINEAR_LOG:
        for i in range(y.size):
            given = larger(z[i] if y[i] > 0.0 else 1.0 - z[i], _FLOOR)
            rate = (1.0 - 2.0 * y[i]) / given
            slope[i], curvature[i] = weight_at(w, i) * rate, weight_at(w, i) * rate * rate
            y[i] = given
        loss = -sum_logs(y, w)
    else:
        for i in range(y.size):
            sign = 1.0 - 2.0 * y[i]
            against, odds = sign * z[i], decay(z[i])
            share = 1.0 / (1.0 + odds)
            miss, spread = share if against > 0.0 else odds * share, odds * share * share
            # For the Brier score this is Gauss-Newton's curvature, which is never negative.
            factor = weight_at(w, i) * (1.0 if kind == LOGIT_LOG else 2.0 * spread)
            slope[i], curvature[i] = factor * sign * miss, factor * spread
            loss += weight_at(w, i) * (larger(against, 0.0) if kind == LOGIT_LOG else miss * miss)
            y[i] = 1.0 + odds
        if kind == LOGIT_LOG:
            loss += sum_logs(y, w)
    return loss


@helper
def _add_three(out: Array, at: int, x: float, y: float, z: float) -> None:
    out[at], out[at + 1], out[at + 2] = out[at] + x, out[at + 1] + y, out[at + 2] + z


@summing_helper
def _add_products(left: Array, right: Array, n: int, out: Array) -> None:
    """Add the lower triangle of ``left @ right.T``, by blocks that stay in registers."""
    side = left.shape[0]
    for j in range(0, side, 3):
        for k in range(0, j + 1, 3):
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for i in range(n):
                a, b, c = left[j, i], left[j + 1, i], left[j + 2, i]
                x, y, z = right[k, i], right[k + 1, i], right[k + 2, i]
                ax, ay, az = ax + a * x, ay + a * y, az + a * z
                bx, by, bz = bx + b * x, by + b * y, bz + b * z
                cx, cy, cz = cx + c * x, cy + c * y, cz + c * z
            _add_three(out, j * side + k, ax, ay, az)
            _add_three(out, (j + 1) * side + k, bx, by, bz)
            _add_three(out, (j + 2) * side + k, cx, cy, cz)


@helper
def _pool_features(kind: int, eps: float, weights: Array, features: Array, z: Array) -> None:
    for i in range(z.size):
        z[i] = 0.0
    for model in range(weights.size):
        feature, weight = features[model], weights[model]
        for i in range(z.size if kind >= LOGIT_BRIER else 0):
            feature[i] = logit(feature[i], eps)
        for i in range(z.size):
            z[i] += weight * feature[i]


@helper
def _centre(feature: Array, z: Array, curvature: Array, weighted: Array) -> None:
    for i in range(z.size):
        feature[i] = distance = feature[i] - z[i]
        weighted[i] = curvature[i] * distance


@summing_helper
def _add_own_loss(values: Array, y: Array, w: Any, sums: Array, slot: int) -> None:
    valid, loss = 0, 0.0
    for i in range(values.size):
        valid += is_probability(np.float64(values[i]))
        loss += weight_at(w, i) * square(values[i] - y[i])
    sums[UNUSABLE] += values.size - valid
    sums[slot] += loss


@helper
def _load_distance(values: Array, base: Array, root: Any, feature: Array, sums: Array) -> None:
    valid = 0
    for i in range(values.size):
        valid += is_probability(np.float64(values[i]))
        feature[i] = weight_at(root, i) * (values[i] - base[i])
    sums[UNUSABLE] += values.size - valid


@helper
def _fold_chunk(
    y: Array, P: Array, w: Any, start: int, stop: int, stride: int, kind: int, eps: float,
    weights: Array, work: tuple[Array, Array, Array], sums: Array,
) -> None:  # fmt: skip
    y, P, w, (weighted, features, tile), sums = borrowed((y, P, w, work, sums))
    n_models, width = P.shape[0], tile.shape[1]
    outcomes, head, derivatives = tile[0], tile[1], sums[DERIVATIVES:]
    for at in range(start, stop, width * stride):
        end = smaller(at + width, stop)
        size, given = end - at, part(w, 0, at, end)
        kept = load_tile(y[0, at:end], P[0, at:end], given, PROBABILITIES, tile, sums)
        sums[UNUSABLE] += size - kept
        row_weights = unless_none(w, part(tile, 2, 0, size))
        if kind == EACH_BRIER:
            for model in range(n_models):
                _add_own_loss(P[model, at:end], outcomes, row_weights, sums, DERIVATIVES + model)
        elif kind == LINEAR_BRIER:  # least squares, with each row scaled by the root of its weight
            for i in range(0 if w is None else size):
                tile[2, i] = math.sqrt(tile[2, i])
            for model in range(1, n_models):
                _load_distance(P[model, at:end], head, row_weights, features[model], sums)
            _load_distance(P[0, at:end], outcomes, row_weights, features[n_models], sums)
            _add_products(features, features, size, derivatives)
        else:
            for model in range(n_models):
                _load_model(P[model, at:end], eps, features[0 if kind == CHECK else model], sums)
            if kind == CHECK or sums[UNUSABLE]:
                continue
            z, curvature, slope = tile[3, :size], tile[4], weighted[n_models]
            _pool_features(kind, eps, weights, features, z)
            sums[LOSS] += _differentiate(kind, tile[0, :size], z, row_weights, slope, curvature)
            for model in range(n_models):
                _centre(features[model], z, curvature, weighted[model])
            _add_products(weighted, features, size, derivatives)


@kernel
def pool_pass(
    first: int, last: int, y: Array, P: Array, w: Any, chunk: int, stride: int, kind: int,
    eps: float, weights: Array, side: int, sums: Array,
) -> None:  # fmt: skip
    """Add to a zeroed row of ``sums`` for each chunk, reading one tile in every ``stride``.

    The loss and its derivatives mean nothing unless UNUSABLE is 0.
    """
    width = TILE // 2 if side <= 12 else TILE // 4  # so that the work stays in a near cache
    work = floats((side, width)), floats((side, width)), floats((5, width))
    for piece in range(first, last):
        start, stop = piece * chunk, smaller((piece + 1) * chunk, P.shape[1])
        _fold_chunk(y, P, w, start, stop, stride, kind, eps, weights, work, sums[piece])
