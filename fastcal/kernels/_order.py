"""Puts rows in order of score without ``argsort``.

Each row becomes one key: the leading bits of its score, then its position, then its outcome. NumPy
sorts the keys with vector instructions; scores that share their leading bits are settled after.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcal.kernels._jit import Array, inline, kernel
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._scan import counts, part
from fastcal.kernels._survey import value_range
from fastcal.kernels._vector import (
    from_bits,
    from_sort_key,
    shift_right,
    sort_key,
    to_bits,
    weight_at,
)

_KEY_BITS = 61
_PRESENT, _ABSENT = 1 << _KEY_BITS, 2 << _KEY_BITS  # either makes a key an ordinary float
_FARTHEST_MOVE = 128


class Ordered(NamedTuple):
    """Arrays of shape (models, n) in ascending order of score. Rows left out come last, as NaN."""

    score: Array
    outcome: Array
    weight: Any
    """None for an unweighted sample."""
    position: Any
    """Where each row stood in the input; None unless asked for."""


@inline
def bit_length(value: int) -> int:
    """The number of bits in ``value``, read as unsigned."""
    length = 0
    while value != 0:
        value, length = shift_right(value, 1), length + 1
    return length


@inline
def _key_frame(survey: Array, n: int) -> tuple[int, int, int]:
    """The least score's key, the bits dropped from a score, and the bits kept for the row."""
    low, high = value_range(survey)
    row_bits = bit_length(n) + 1
    dropped = bit_length(sort_key(high) - sort_key(low)) + row_bits - _KEY_BITS
    return sort_key(low), max(dropped, 0), row_bits


@kernel
def make_keys(
    first: int, last: int, y: Array, x: Array, w: Any, survey: Array, keys: Array
) -> None:
    """Fill ``keys``, given the sums of the survey."""
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, x.shape[1], CHUNK)
        base, dropped, row_bits = _key_frame(survey[row], x.shape[1])
        labels, values = y[row % y.shape[0], start:stop], x[row % x.shape[0], start:stop]
        weights, out = part(w, row, start, stop), keys[row, start:stop]
        for i in range(out.size):
            value = np.float64(values[i])
            leading = _PRESENT + (shift_right(sort_key(value) - base, dropped) << row_bits)
            present = counts(labels[i], value, weight_at(weights, i))
            out[i] = from_bits(
                (leading if present else _ABSENT) + 2 * (start + i) + (labels[i] > 0)
            )


@inline
def _swap(array: Any, row: int, i: int) -> None:
    if array is not None:
        array[row, i - 1], array[row, i] = array[row, i], array[row, i - 1]


@inline
def _put(array: Any, row: int, i: int, value: Any) -> None:
    if array is not None:
        array[row, i] = value


@kernel
def settle(ordered: Ordered, row: int, start: int, stop: int) -> int:
    """Insertion-sort a stretch. Stop and give the place of a score that must move far, else 0."""
    score = ordered.score[row]
    for i in range(start + 1, stop):
        if score[i] < score[i - 1]:
            if i - start > _FARTHEST_MOVE and score[i] < score[i - _FARTHEST_MOVE]:
                return i
            while i > start and score[i] < score[i - 1]:
                _swap(ordered.score, row, i)
                _swap(ordered.outcome, row, i)
                _swap(ordered.weight, row, i)
                _swap(ordered.position, row, i)
                i -= 1
    return 0


@kernel
def follow_keys(first: int, last: int, x: Array, w: Any, ordered: Ordered, stuck: Array) -> None:
    """Replace the sorted keys in ``ordered.score`` by their rows; note what `settle` returns."""
    n = x.shape[1]
    row_mask = (2 << bit_length(n)) - 1
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, n, CHUNK)
        values, weights = x[row % x.shape[0]], part(w, row, 0, n)
        score, outcome = ordered.score[row, start:stop], ordered.outcome[row, start:stop]
        for i in range(score.size):
            key = to_bits(score[i])
            position = (key & row_mask) >> 1
            score[i] = values[position] + 0.0 if key < _ABSENT else np.nan
            outcome[i] = key & 1
            _put(ordered.weight, row, start + i, weight_at(weights, position))
            _put(ordered.position, row, start + i, position)
        stuck[piece] = settle(ordered, row, start, stop)


@kernel
def shared_range(survey: Array, n: int, score: float) -> tuple[float, float]:
    """The least and greatest score whose key has the same leading bits as that of ``score``."""
    base, dropped, _ = _key_frame(survey, n)
    least = base + (shift_right(sort_key(score) - base, dropped) << dropped)
    greatest = min(least + (1 << dropped) - 1, sort_key(np.inf))
    return from_sort_key(least), from_sort_key(greatest)


@inline
def count_present(score: Array) -> int:
    """How many of one model's ordered rows were not left out."""
    n = score.size
    while n > 0 and score[n - 1] != score[n - 1]:
        n -= 1
    return n
