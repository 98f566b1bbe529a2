"""Turns sorted keys back into rows, and settles scores whose keys share their leading bits."""

from typing import Any, NamedTuple

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._sort_keys import ABSENT, LEAST, as_key, key_frame
from fastcal.kernels._vector import from_sort_key, shift_right, smaller, sort_key, weight_at
from fastcal.kernels._views import part

_FARTHEST_MOVE = 128


class Ordered(NamedTuple):
    """Arrays of shape (models, n) in ascending order of score. Rows left out come last, as NaN."""

    score: Array
    outcome: Array
    weight: Any
    """None for an unweighted sample."""
    position: Any
    """Where each row stood in the input; None unless asked for."""


@helper
def _swap(array: Any, row: int, i: int) -> None:
    if array is not None:
        array[row, i - 1], array[row, i] = array[row, i], array[row, i - 1]


@helper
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
def follow_keys(
    first: int, last: int, x: Array, w: Any, survey: Array, positions: bool, keys: Array,
    outcomes: Array, ordered_weights: Any, places: Any,
) -> int:  # fmt: skip
    """Replace the sorted keys by their scores and fill the rest; not 0 if `settle` got stuck."""
    n, stuck = x.shape[1], 0
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, n, CHUNK)
        base, _, row_bits = key_frame(part(survey, row, 0, survey.shape[1]), n, positions)
        score, outcome = part(keys, row, start, stop), part(outcomes, row, start, stop)
        for i in range(score.size):
            outcome[i] = as_key(score[i]) & 1
        if row_bits == 1:
            for i in range(score.size):
                key = as_key(score[i])
                value = from_sort_key(base + shift_right(key - LEAST, 1))
                score[i] = value if key < ABSENT else np.nan
            continue
        values, weights, row_mask = part(x, row, 0, n), part(w, row, 0, n), ~(-1 << row_bits)
        for i in range(score.size):
            key = as_key(score[i])
            position = (key & row_mask) >> 1
            score[i] = values[np.uint64(position)] + 0.0 if key < ABSENT else np.nan
            _put(ordered_weights, row, start + i, weight_at(weights, position))
            _put(places, row, start + i, position)
        stuck |= settle(Ordered(keys, outcomes, ordered_weights, places), row, start, stop)
    return stuck


@kernel
def shared_range(survey: Array, n: int, score: float) -> tuple[float, float]:
    """The least and greatest score whose key has the same leading bits as that of ``score``."""
    base, dropped, _ = key_frame(survey, n, True)
    least = base + (shift_right(sort_key(score) - base, dropped) << dropped)
    greatest = smaller(least + (1 << dropped) - 1, sort_key(np.inf))
    return from_sort_key(least), from_sort_key(greatest)


@helper
def count_present(score: Array) -> int:
    """How many of one model's ordered rows were not left out."""
    n = score.size
    while n > 0 and score[n - 1] != score[n - 1]:
        n -= 1
    return n
