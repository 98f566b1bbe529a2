"""Partitions an array about a pivot, in place and on all threads."""

import numpy as np

from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._memory import floats
from fastcal.kernels._vector import smaller
from fastcal.kernels._views import borrowed


@kernel
def split_pieces(first: int, last: int, keys: Array, pivot: float, n_low: Array) -> None:
    """Move each piece's keys below ``pivot`` to its front, and count them."""
    highs, keys = floats(CHUNK), borrowed(keys)
    for piece in range(first, last):
        own, low = keys[piece * CHUNK : (piece + 1) * CHUNK], np.uint64(0)
        for i in range(np.uint64(own.size)):
            own[low] = highs[i - low] = key = own[i]
            low += np.uint64(key < pivot)
        back, n_low[piece] = own[low:], low
        for i in range(back.size):
            back[i] = highs[i]


@kernel
def join_sides(keys: Array, n_low: Array) -> int:
    """Trade early pieces' high keys for late ones' low keys; give where the high keys begin."""
    left, right, keys = 0, n_low.size - 1, borrowed(keys)
    while left < right:
        count = smaller(CHUNK - n_low[left], n_low[right])
        n_low[right] -= count
        early, late = keys[left * CHUNK + n_low[left] :], keys[right * CHUNK + n_low[right] :]
        for i in range(count):
            early[i], late[i] = late[i], early[i]
        n_low[left] += count
        if n_low[left] == CHUNK:
            left += 1
        else:
            right -= 1
    return left * CHUNK + n_low[left]
