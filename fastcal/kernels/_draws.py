"""The study's random draws: the stream of ``numpy.random.RandomState``, about three times as fast.

The paper's figures belong to that one stream, which NumPy has frozen and which cannot be split
among threads. Here its generator and its normal deviates are worked out a block at a time, in
vector loops. The deviates differ from NumPy's in the last bits at most.
"""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import log_normal
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats
from fastcal.kernels._views import borrowed

# `words` holds the Mersenne Twister's state, room for the next state, up to four words left unread
# from the last block, and this block. `at` is the next word to read.
_N = 624
_BLOCK = 2 * _N + 4
_END = _BLOCK + _N


def stream(seed: Any) -> tuple[Array, Array]:
    """(words, marks) for ``RandomState(seed)``. The marks are ``at`` and the spare deviate."""
    words = np.zeros(_END, np.uint32)
    words[:_N] = np.random.RandomState(seed).get_state()[1]  # type: ignore[index]
    return words, np.array([_END, np.nan])


@helper
def _next_block(words: Array) -> None:
    for i in range(4):
        words[_BLOCK - 4 + i] = words[_END - 4 + i]
    for i in range(_N):
        mixed = (words[i] & 0x80000000) | (words[i + 1] & 0x7FFFFFFF)
        words[_N + i] = words[i + 397] ^ (mixed >> 1) ^ (-(mixed & 1) & 0x9908B0DF)
    for i in range(_N):
        words[i] = words[_N + i]
        word = words[i] ^ (words[i] >> 11)
        word ^= (word << 7) & 0x9D2C5680
        word ^= (word << 15) & 0xEFC60000
        words[_BLOCK + i] = word ^ (word >> 18)


@helper
def _ready(words: Array, at: int) -> int:
    """Where to read, with at least four words to hand."""
    if at <= _END - 4:
        return at
    _next_block(words)
    return at - _N


@helper
def _unit(words: Array, at: int) -> float:
    high, low = np.int64(words[np.uint64(at)]), np.int64(words[np.uint64(at + 1)])
    return (((high >> 5) << 26) | (low >> 6)) * 2.0**-53


@helper
def _uniform(words: Array, at: int) -> tuple[float, int]:
    at = _ready(words, at)
    return _unit(words, at), at + 2


@helper
def _point(words: Array, at: int) -> tuple[float, float, float]:
    """A point of the square, for Marsaglia's polar method, and its squared radius."""
    second, first = 2.0 * _unit(words, at) - 1.0, 2.0 * _unit(words, at + 2) - 1.0
    return first, second, second * second + first * first


@helper
def _normal(words: Array, at: int, spare: float) -> tuple[float, int, float]:
    if spare == spare:
        return spare, at, np.nan
    while True:
        at = _ready(words, at)
        first, second, radius = _point(words, at)
        at += 4
        if 0.0 < radius < 1.0:
            scale = math.sqrt(-2.0 * math.log(radius) / radius)
            return scale * first, at, scale * second


@helper
def _gamma(words: Array, at: int, spare: float, shape: float) -> tuple[float, int, float]:
    """Marsaglia and Tsang's method above a shape of 1, and rejection from a power below it."""
    base = shape - 1.0 / 3.0
    step = 1.0 / math.sqrt(9.0 * base)
    while shape > 1.0:
        x, at, spare = _normal(words, at, spare)
        v = 1.0 + step * x
        if v > 0.0:
            v = v * v * v
            u, at = _uniform(words, at)
            if u < 1.0 - 0.0331 * (x * x) * (x * x):
                return base * v, at, spare
            if math.log(u) < 0.5 * x * x + base * (1.0 - v + math.log(v)):
                return base * v, at, spare
    while True:
        u, at = _uniform(words, at)
        if shape == 1.0:
            return -math.log(1.0 - u), at, spare
        v, at = _uniform(words, at)
        tail = 0.0 if u <= 1.0 - shape else -math.log((1.0 - u) / shape)
        x = math.pow(u if u <= 1.0 - shape else 1.0 - shape + shape * tail, 1.0 / shape)
        if x <= tail - math.log(1.0 - v):
            return x, at, spare


@helper
def _normals(words: Array, at: int, spare: float, out: Array, points: Array) -> tuple[int, float]:
    done = 0
    while done < out.size:
        if spare == spare or done == out.size - 1:
            out[done], at, spare = _normal(words, at, spare)
            done += 1
            continue
        at, kept = _ready(words, at), 0
        # No more tries than there are pairs to fill, so that no word is read too soon.
        tries, pairs = (_END - at) >> 2, (out.size - done) >> 1
        tries = tries if tries < pairs else pairs
        for i in range(tries):
            points[0, i], points[1, i], points[2, i] = _point(words, at + 4 * i)
        for i in range(tries):
            radius, to = points[2, i], np.uint64(kept)
            points[0, to], points[1, to], points[2, to] = points[0, i], points[1, i], radius
            kept += (radius > 0.0) & (radius < 1.0)
        for i in range(kept):
            scale = math.sqrt(-2.0 * log_normal(points[2, i]) / points[2, i])
            out[np.uint64(done + 2 * i)] = scale * points[0, i]
            out[np.uint64(done + 2 * i + 1)] = scale * points[1, i]
        at, done = at + 4 * tries, done + 2 * kept
    return at, spare


@helper
def _permute(words: Array, at: int, order: Array) -> int:
    for i in range(order.size):
        order[i] = i
    last, mask = order.size - 1, 0xFFFFFFFF
    while last > 0:
        while mask >> 1 >= last:
            mask >>= 1
        at = _ready(words, at) + 1
        other = words[at - 1] & mask
        if other <= last:
            order[last], order[other] = order[other], order[last]
            last -= 1
    return at


@kernel
def draw_replicates(
    source: Any, a: float, b: float, start: int, stop: int, drawn: Any, split: int, every: int
) -> None:
    """Fill cases ``start`` to ``stop - 1`` of each replicate from a `stream`.

    ``drawn`` is (risk, y, errors, orders). A replicate takes ``beta(a, b)`` with ``a + b > 2``,
    ``binomial(1, risk)`` and each model's ``standard_normal``. Replicates ``split``,
    ``split + every`` and so on then take a ``permutation`` for the next row of the orders.
    """
    arrays: Any = borrowed(source + drawn)
    words, marks, risk, y, errors, orders = arrays
    at, spare, points, n_splits = int(marks[0]), marks[1], floats((3, _N // 4 + 4)), 0
    for row in range(len(risk)):
        event = 0.0
        for i in range(2 * start, 2 * stop):
            value, at, spare = _gamma(words, at, spare, b if i & 1 else a)
            risk[row, i >> 1], event = event / (event + value), value
        for i in range(start, stop):
            u, at = _uniform(words, at)
            p = risk[row, i]
            y[row, i] = ((p <= 0.5) & (u > 1.0 - p)) | ((p > 0.5) & (u <= p))
        for model in range(len(errors)):
            at, spare = _normals(words, at, spare, errors[model, row, start:stop], points)
        if row == split + n_splits * every:
            at = _permute(words, at, orders[n_splits])
            n_splits += 1
    marks[0], marks[1] = at, spare
