"""One pass of a pool's fit: the loss at given weights, with its slopes and curvatures.

Each model enters by its distance from the pool. Weights sum to 1, so this changes no step, and it
keeps the precision that models which nearly agree would otherwise lose.
"""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel, summing_helper
from fastcal.kernels._memory import borrowed, floats
from fastcal.kernels._models import is_probability
from fastcal.kernels._scan import HEADER, PROBABILITIES, load_tile, part, tile_weights
from fastcal.kernels._vector import TILE, decay, larger, logit, smaller, square, sum_logs, weight_at

# The scale of the pool and its loss. CHECK reads the values and no more.
CHECK, LINEAR_BRIER, LINEAR_LOG, LOGIT_BRIER, LOGIT_LOG = range(5)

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
        clamped += (value < eps) | (value > 1.0 - eps)
    sums[UNUSABLE] += values.size - valid
    sums[CLAMPED] += clamped


@summing_helper
def _differentiate(kind: int, y: Array, z: Array, w: Any, slope: Array, curvature: Array) -> float:
    """The loss of a tile, and each row's derivatives in the pooled value. Overwrites ``y``."""
    loss = 0.0
    if kind == LINEAR_BRIER:
        for i in range(y.size):
            curvature[i] = 2.0 * weight_at(w, i)
            slope[i] = curvature[i] * (z[i] - y[i])
            loss += weight_at(w, i) * square(z[i] - y[i])
    elif kind == LINEAR_LOG:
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
            for at, total in enumerate((ax, ay, az, bx, by, bz, cx, cy, cz)):
                out[(j + at // 3) * side + k + at % 3] += total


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


@kernel
def pool_pass(
    first: int, last: int, y: Array, P: Array, w: Any, chunk: int, stride: int, kind: int,
    eps: float, weights: Array, side: int, sums: Array,
) -> None:  # fmt: skip
    """Add to a zeroed row of ``sums`` for each chunk, reading one tile in every ``stride``.

    The loss and its derivatives mean nothing unless UNUSABLE is 0.
    """
    n_models, n = P.shape
    width = TILE // 2 if n_models < 12 else TILE // 4  # so that the work stays in a near cache
    weighted, features, tile = floats((side, width)), floats((side, width)), floats((5, width))
    y, P, w, sums = borrowed((y, P, w, sums))
    for piece in range(first, last):
        own, stop = sums[piece], smaller((piece + 1) * chunk, n)
        for at in range(piece * chunk, stop, width * stride):
            end = smaller(at + width, stop)
            size, given = end - at, part(w, 0, at, end)
            kept = load_tile(y[0, at:end], P[0, at:end], given, PROBABILITIES, tile, own)
            own[UNUSABLE] += size - kept
            for model in range(n_models):
                _load_model(P[model, at:end], eps, features[smaller(model, side - 1)], own)
            if kind == CHECK or own[UNUSABLE]:
                continue
            z, curvature, slope = tile[3, :size], tile[4], weighted[n_models]
            _pool_features(kind, eps, weights, features, z)
            row_weights = tile_weights(w, tile, size)
            own[LOSS] += _differentiate(kind, tile[0, :size], z, row_weights, slope, curvature)
            for model in range(n_models):
                _centre(features[model], z, curvature, weighted[model])
            _add_products(weighted, features, size, own[DERIVATIVES:])
