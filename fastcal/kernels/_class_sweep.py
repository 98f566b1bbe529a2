"""Folds each row of an (n, classes) matrix into four numbers, in lanes, in either layout.

A matrix is ``(data, by_class, start, stop)``: rows ``start`` to ``stop`` of C-contiguous ``data``,
which has one row for each class if ``by_class``. That way C and Fortran order share their code.
"""

from typing import Any

import numpy as np

from fastcal.kernels._access import first_lanes, load, load_some, prefetch, store, trail
from fastcal.kernels._jit import Array, Kernel, helper
from fastcal.kernels._lanes import LANES, sum_lanes
from fastcal.kernels._models import TOGETHER
from fastcal.kernels._scan import named_after
from fastcal.kernels._vector import smaller, where
from fastcal.kernels._views import borrowed, part

Matrix = tuple[Array, bool, int, int]
State = tuple[Any, Any, Any, Any]

ROWS = 512
"""The most rows in a tile."""
WIDE = 32
"""From this many classes lanes run along a row; with fewer, across rows."""

_AHEAD = 2048  # values

# One flat array holds four numbers and an argument for each row of a tile. The padding keeps them
# from competing for the same cache sets.
FIRST, SECOND, THIRD, FOURTH, ARGUMENT, STATE_SIZE = range(0, 6 * (ROWS + 24), ROWS + 24)


def tile_rows(n_classes: int, by_class: bool) -> int:
    """How many rows make a piece: few enough that a second sweep finds them in the cache."""
    return ROWS if by_class else max(min(ROWS, (1 << 15) // n_classes), 1)


@helper
def count_classes(matrix: Matrix) -> int:
    return matrix[0].shape[0] if matrix[1] else matrix[0].shape[1]


@helper
def entry(data: Array, by_class: bool, row: int, column: int) -> float:
    """One value of a matrix's data."""
    i, k = np.uint64(row), np.uint64(column)
    return np.float64(data[k, i] if by_class else data[i, k])


@helper
def cut(matrix: Matrix, piece: int, rows: int) -> Matrix:
    """One piece of a matrix that is cut every ``rows`` rows."""
    data, by_class, start, stop = matrix
    return borrowed(data), by_class, start + piece * rows, smaller(start + (piece + 1) * rows, stop)


@helper
def transpose(source: Array, rows: Any, columns: Any, target: Array, corner: Any) -> None:
    """Copy a rectangle of ``source``, turned over, to ``target`` from ``corner`` on."""
    top, left = np.uint64(rows[0]), np.uint64(corner[1])
    for k in range(columns[1] - columns[0]):
        column, row = np.uint64(columns[0] + k), np.uint64(corner[0] + k)
        for i in range(np.uint64(rows[1] - rows[0])):
            target[row, left + i] = source[top + i, column]


@helper
def _get(state: Array, at: int) -> State:
    first, second = load(state, FIRST + at), load(state, SECOND + at)
    return first, second, load(state, THIRD + at), load(state, FOURTH + at)


@helper
def _put(state: Array, at: int, held: State) -> None:
    store(state, FIRST + at, held[0])
    store(state, SECOND + at, held[1])
    store(state, THIRD + at, held[2])
    store(state, FOURTH + at, held[3])


@helper
def _repeat(numbers: State) -> State:
    return load(numbers[0], 0), load(numbers[1], 0), load(numbers[2], 0), load(numbers[3], 0)


@helper
def _update_some(left: int, new: State, old: State) -> State:
    inside = first_lanes(left)
    first, second = where(inside, new[0], old[0]), where(inside, new[1], old[1])
    return first, second, where(inside, new[2], old[2]), where(inside, new[3], old[3])


@helper
def _sum_each(held: State) -> State:
    return sum_lanes(held[0]), sum_lanes(held[1]), sum_lanes(held[2]), sum_lanes(held[3])


def sweeper(step: Kernel, initial: State = (0.0,) * 4, merge: Kernel = _sum_each) -> Kernel:
    """Make ``sweep(tile, state, settings)``, which folds every row of a tile into ``state``.

    ``step(held, value, argument, settings)`` gives lanes of the four numbers after one more value.
    ``merge(held)`` gives a row's numbers, where each lane has taken a share of its values.
    """

    def sweep(tile: Matrix, state: Array, settings: Any) -> None:
        data, by_class, start, stop = tile
        n, n_classes = stop - start, count_classes(tile)
        if not by_class and n_classes >= WIDE:
            for i in range(n):
                row, held = part(data, start + i, 0, n_classes), _repeat(initial)
                argument = load(state[ARGUMENT + i], 0)
                whole, left = n_classes & -LANES, n_classes & (LANES - 1)
                for at in range(0, whole, LANES):
                    prefetch(trail(row), at + _AHEAD)
                    held = step(held, load(row, at), argument, settings)
                if left:
                    new = step(held, load_some(row, whole, left, 0.0), argument, settings)
                    held = _update_some(left, new, held)
                state[FIRST + i], state[SECOND + i], state[THIRD + i], state[FOURTH + i] = merge(
                    held
                )
            return
        together = TOGETHER if by_class else n_classes
        for head in range(0, n_classes, together):
            for at in range(0, n, LANES):
                held = _get(state, at) if head else _repeat(initial)
                argument = load(state, ARGUMENT + at)
                for k in range(head, smaller(head + together, n_classes)):
                    if by_class:
                        value = load_some(part(data, k, start, stop), at, n - at, 0.0)
                    else:
                        value = load_some(part(data.T, k, start, stop), at, n - at, 0.0)
                    held = step(held, value, argument, settings)
                _put(state, at, held)

    return helper(named_after(step, sweep))
