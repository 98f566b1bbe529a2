"""Newton's step for weights that are not negative and sum to 1, by an active-set method."""

import math

from fastcal.kernels._jit import Array, helper, kernel, summing_helper
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._vector import larger, smaller

_RIDGE = 1e-11
"""Of the mean curvature. It holds the step short where models repeat, so they share a weight."""


@summing_helper
def _dot(a: Array, b: Array, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@helper
def _factorise(matrix: Array, support: Array, start: int, stop: int, factor: Array) -> None:
    """Renew some rows of the Cholesky factor of ``matrix + 1`` on the support.

    The 1 is a constant wherever weights sum to 1, and it makes the matrix definite.
    """
    for j in range(start, stop):
        for k in range(j + 1):
            rest = matrix[support[j], support[k]] + 1.0 - _dot(factor[j], factor[k], k)
            factor[j, k] = rest / factor[k, k] if k < j else math.sqrt(larger(rest, _RIDGE / 8))


@helper
def _solve(factor: Array, size: int, x: Array) -> None:
    for j in range(size):
        x[j] = (x[j] - _dot(factor[j], x, j)) / factor[j, j]
    for j in range(size - 1, -1, -1):
        x[j] /= factor[j, j]
        for k in range(j):
            x[k] -= factor[j, k] * x[j]


@helper
def _face_step(factor: Array, support: Array, size: int, gradient: Array, work: Array) -> None:
    """Put in ``work[0]`` the step to the least point with this support, whatever its signs."""
    step, unit = work[0], work[1]
    for j in range(size):
        step[j], unit[j] = gradient[support[0]] - gradient[support[j]], 1.0
    _solve(factor, size, step)
    _solve(factor, size, unit)
    excess = whole = 0.0
    for j in range(size):
        excess, whole = excess + step[j], whole + unit[j]
    for j in range(size):
        step[j] -= excess / whole * unit[j]


@kernel
def _minimise(matrix: Array, linear: Array, x: Array) -> None:
    """Minimise ``x @ matrix @ x / 2 + linear @ x`` from a zeroed ``x``, one model at a time."""
    n = x.size
    support, factor, work = integers(n), floats((n, n)), floats((3, n))
    for k in range(n):
        if linear[k] + matrix[k, k] / 2 < linear[support[0]] + matrix[support[0], support[0]] / 2:
            support[0] = k
    x[support[0]], step, gradient = 1.0, work[0], work[2]
    size, factored, settled = 1, 0, True
    for _ in range(10 * n + 10):
        for k in range(n):
            gradient[k] = linear[k] + _dot(matrix[k], x, n)
        if settled:
            entering, least = -1, gradient[support[0]] - _RIDGE / 1000
            for k in range(n):
                if x[k] == 0.0 and gradient[k] < least:
                    entering, least = k, gradient[k]
            if entering < 0 or size == n:
                return
            support[size], size = entering, size + 1
        _factorise(matrix, support, factored, size, factor)
        _face_step(factor, support, size, gradient, work)
        fraction, blocking = 1.0, -1
        for j in range(size):
            if x[support[j]] + fraction * step[j] < 0.0:
                fraction, blocking = -x[support[j]] / step[j], j
        if fraction == 0.0:  # only rounding made that model look useful
            return
        kept, factored, settled = 0, size, blocking < 0
        for j in range(size):
            moved = x[support[j]] + fraction * step[j]
            x[support[j]] = 0.0 if j == blocking else larger(moved, 0.0)
            if x[support[j]] > 0.0:
                support[kept], kept = support[j], kept + 1
            else:
                factored = smaller(factored, j)
        size = kept


@kernel
def newton_target(derivatives: Array, side: int, weights: Array, target: Array) -> float:
    """Set the zeroed ``target`` to where the loss's quadratic model is least; return the gain.

    ``derivatives`` are those of `pool_pass` at ``weights``.
    """
    n, scale = weights.size, 1e-300
    slopes, matrix, linear = derivatives[n * side :], floats((n, n)), floats(n)
    for k in range(n):
        scale += derivatives[k * side + k] / n + abs(slopes[k]) * 1e-3
    for j in range(n):
        for k in range(j + 1):
            matrix[j, k] = matrix[k, j] = derivatives[j * side + k] / scale
        matrix[j, j] += _RIDGE
    for k in range(n):
        linear[k] = slopes[k] / scale - _dot(matrix[k], weights, n)
    _minimise(matrix, linear, target)
    total = gain = 0.0
    for k in range(n):
        total += target[k]
    for k in range(n):
        target[k] /= total
        linear[k] = target[k] - weights[k]
    for k in range(n):
        gain -= linear[k] * (slopes[k] + scale * _dot(matrix[k], linear, n) / 2)
    return gain
