"""Folds each row of an (n, classes) matrix into four numbers, in vector loops in any layout.

A matrix is ``(data, by_class, start, stop)``: rows ``start`` to ``stop`` of C-contiguous ``data``,
which has one row for each class if ``by_class``. That way C and Fortran order share their code.
"""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, Kernel, helper, inline, summing_helper
from fastcal.kernels._scan import named_after
from fastcal.kernels._vector import smaller

Matrix = tuple[Array, bool, int, int]
State = tuple[float, float, float, float]

ROWS = 512
"""The most rows in a tile."""
WIDE = 32
"""From this many classes a vector loop runs along a row; with fewer, across rows."""

# One flat array holds four numbers and an argument for each row of a tile. The padding keeps them
# from competing for the same cache sets.
FIRST, SECOND, THIRD, FOURTH, ARGUMENT, STATE_SIZE = range(0, 6 * (ROWS + 24), ROWS + 24)


def tile_rows(n_classes: int, by_class: bool) -> int:
    """How many rows make a piece: few enough that a second sweep finds them in the cache."""
    return ROWS if by_class else max(min(ROWS, (1 << 15) // n_classes), 1)


@inline
def count_classes(matrix: Matrix) -> int:
    return matrix[0].shape[0] if matrix[1] else matrix[0].shape[1]


@inline
def entry(data: Array, by_class: bool, row: int, column: int) -> float:
    """One value of a matrix's data."""
    i, k = np.uint64(row), np.uint64(column)
    return np.float64(data[k, i] if by_class else data[i, k])


@inline
def cut(matrix: Matrix, piece: int, rows: int) -> Matrix:
    """One piece of a matrix that is cut every ``rows`` rows."""
    data, by_class, start, stop = matrix
    return data, by_class, start + piece * rows, smaller(start + (piece + 1) * rows, stop)


@helper
def transpose(source: Array, rows: Any, columns: Any, target: Array, corner: Any) -> None:
    """Copy a rectangle of ``source``, turned over, to ``target`` from ``corner`` on."""
    top, left = np.uint64(rows[0]), np.uint64(corner[1])
    for k in range(columns[1] - columns[0]):
        column, row = np.uint64(columns[0] + k), np.uint64(corner[0] + k)
        for i in range(np.uint64(rows[1] - rows[0])):
            target[row, left + i] = source[top + i, column]


@inline
def make_scratch(matrix: Matrix) -> Array:
    """Room for `upright`."""
    narrow = not matrix[1] and count_classes(matrix) < WIDE
    return np.empty((count_classes(matrix) if narrow else 0, ROWS + 16), matrix[0].dtype)


@inline
def upright(tile: Matrix, scratch: Array) -> Matrix:
    """The tile, copied class by class to ``scratch`` if its rows are too short to vectorise."""
    data, by_class, start, stop = tile
    if len(scratch):
        transpose(data, (start, stop), (0, len(scratch)), scratch, (0, 0))
        data, by_class, start, stop = scratch, True, 0, stop - start
    return data, by_class, start, stop


@inline
def _get(state: Array, i: int) -> State:
    return state[FIRST + i], state[SECOND + i], state[THIRD + i], state[FOURTH + i]


@inline
def _put(state: Array, i: int, held: State) -> None:
    state[FIRST + i], state[SECOND + i], state[THIRD + i], state[FOURTH + i] = held


def sweeper(step: Kernel, initial: State) -> Kernel:
    """Make ``sweep(tile, state, settings)``, which folds every row of a tile into ``state``.

    ``step(held, value, argument, settings)`` gives the four numbers after one more value.
    """

    def sweep(tile: Matrix, state: Array, settings: Any) -> None:
        data, by_class, start, stop = tile
        if not by_class:
            for i in range(stop - start):
                held, row, argument = initial, np.uint64(start + i), state[ARGUMENT + i]
                for k in range(data.shape[1]):
                    held = step(held, np.float64(data[row, k]), argument, settings)
                _put(state, i, held)
            return
        for i in range(stop - start):
            _put(state, i, initial)
        for quad in range(len(data) >> 2):  # four classes for each load and store of the state
            for i in range(stop - start):
                held, row, argument = _get(state, i), np.uint64(start + i), state[ARGUMENT + i]
                held = step(held, np.float64(data[4 * quad, row]), argument, settings)
                held = step(held, np.float64(data[4 * quad + 1, row]), argument, settings)
                held = step(held, np.float64(data[4 * quad + 2, row]), argument, settings)
                held = step(held, np.float64(data[4 * quad + 3, row]), argument, settings)
                _put(state, i, held)
        for k in range(len(data) & -4, len(data)):
            for i in range(stop - start):
                value = np.float64(data[np.uint64(k), np.uint64(start + i)])
                _put(state, i, step(_get(state, i), value, state[ARGUMENT + i], settings))

    return summing_helper(named_after(step, sweep))
