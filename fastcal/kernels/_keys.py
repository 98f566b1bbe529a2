"""Numbers the distinct keys of a column by hashing, where sorting them would be slow."""

from typing import Any

import numpy as np

from fastcal.kernels._access import prefetch, trail
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import integers
from fastcal.kernels._vector import TILE, clip, shift_right, smaller

_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)  # odd, so multiplying by it loses nothing
_SPARSE_BITS = 18  # up to this size a table is kept sparse, since a collision is mispredicted


@helper
def _hash(words: Array, row: int) -> int:
    """One-to-one for a key of one word."""
    mixed: Any = 0
    for j in range(words.shape[1]):
        word = np.int64(words[np.uint64(row), j])
        mixed = (mixed + (word ^ shift_right(word, 32))) * _GOLDEN
    return (mixed ^ shift_right(mixed, 32)) * _GOLDEN


@helper
def _same(words: Array, a: int, b: int) -> bool:
    differences: Any = 0
    for j in range(words.shape[1]):
        differences |= np.int64(words[np.uint64(a), j] ^ words[np.uint64(b), j])
    return differences == 0


@kernel
def _number_rows(
    words: Array, row: int, n: int, bits: int, codes: Array, firsts: Array
) -> tuple[int, int]:
    """Go on from ``row`` with ``n`` keys known, until the table is too full; give both again."""
    table, mask = integers((1 << bits, 2)), (1 << bits) - 1  # a hash, and its code plus one
    for code in range(n):
        mixed = _hash(words, firsts[code])
        at = shift_right(mixed, 64 - bits)
        while table[at, 1]:
            at = (at + 1) & mask
        table[at, 0], table[at, 1] = mixed, code + 1
    room = 1 << (bits - 3 if bits < _SPARSE_BITS else bits - 1)
    hashes = integers(TILE)
    for i in range(row, codes.size):
        if (i - row) % TILE == 0:  # hashing ahead lets the table's cache misses overlap
            for k in range(smaller(TILE, codes.size - i)):
                hashes[k] = _hash(words, i + k)
                prefetch(trail(table), shift_right(hashes[k], 64 - bits))
        mixed = hashes[(i - row) % TILE]
        at = shift_right(mixed, 64 - bits)
        code = table[np.uint64(at), 1] - 1
        while code >= 0 and not (
            table[np.uint64(at), 0] == mixed
            and (words.shape[1] == 1 or _same(words, i, firsts[np.uint64(code)]))
        ):
            at = (at + 1) & mask
            code = table[np.uint64(at), 1] - 1
        if code < 0:
            if n == room:
                return i, n
            table[at, 0], table[at, 1], firsts[n], code = mixed, n + 1, i, n
            n += 1
        codes[np.uint64(i)] = code
    return codes.size, n


@kernel
def number_keys(
    first: int, last: int, words: Array, chunk: int, codes: Array, firsts: Array, n_found: Array
) -> None:
    """Number each piece's distinct rows of ``words``, and note where in it each first appears."""
    for piece in range(first, last):
        start, stop = piece * chunk, smaller((piece + 1) * chunk, codes.size)
        row, n, bits = np.int64(0), np.int64(0), np.int64(12)
        while row < stop - start:
            row, n = _number_rows(words[start:stop], row, n, bits, codes[start:stop], firsts[piece])
            bits += 2
        n_found[piece] = n


@kernel
def renumber(
    first: int, last: int, codes: Array, chunk: int, starts: Array, table: Array, out: Array
) -> None:
    """``out = table[starts[piece] + codes]``"""
    for piece in range(first, last):
        given, own = codes[piece * chunk : (piece + 1) * chunk], out[piece * chunk :]
        start = starts[piece]
        for i in range(given.size):
            own[i] = table[np.uint64(clip(start + np.int64(given[i]), 0, table.size - 1))]
