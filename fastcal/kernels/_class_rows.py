"""Checks each row of class probabilities or logits, and measures it in the same pass."""

import math
from typing import Any

import numpy as np

from fastcal.kernels._class_sweep import (
    ARGUMENT,
    FIRST,
    FOURTH,
    ROWS,
    SECOND,
    STATE_SIZE,
    THIRD,
    Matrix,
    State,
    count_classes,
    cut,
    entry,
    sweeper,
)
from fastcal.kernels._elementary import decay, log, log_normal
from fastcal.kernels._jit import Array, helper, kernel, signed, summing_helper
from fastcal.kernels._lanes import sum_lanes, top_lane
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._row_sums import is_rounded, sum_tolerance
from fastcal.kernels._scan import CLEAN, HEADER, SUSPECT, Context, reducer
from fastcal.kernels._vector import clip, larger, multiply_add, smaller, weight_at, where
from fastcal.kernels._views import borrowed

# What is measured. ENDS is the greatest value, then, given room, the true class's and the least.
CONFIDENCE, LOG_LOSS, BRIER, ENDS = range(4)

# What is found of a row. The first two are told apart for CONFIDENCE only.
WRONG, CORRECT, INCOMPLETE, BAD_LABEL, BAD_VALUE, BAD_SUM = range(6)

NO_LABEL = -(2**63)
"""The code of a missing label."""

MEAN_WIDTH = HEADER + 1

_TOP, _LOW, _SUM, _EXTRA = FIRST, SECOND, THIRD, FOURTH


@helper
def _tally(held: State, x: Any, own: Any, settings: Any) -> State:
    # The two ends pass over NaN, which shows in the sum.
    top, low, total, ties = held
    return larger(x, top), smaller(x, low), total + x, ties + where(x == own, 1.0, 0.0)


@helper
def _square(held: State, x: Any, own: Any, settings: Any) -> State:
    top, low, total, squares = held
    return larger(x, top), smaller(x, low), total + x, multiply_add(x, x, squares)


@helper
def _merge_ends(held: State) -> State:
    return top_lane(held[0]), -top_lane(-held[1]), sum_lanes(held[2]), sum_lanes(held[3])


@helper
def _exponentiate(held: State, z: Any, top: Any, settings: Any) -> State:
    term = decay(z - top)
    return held[0] + term, multiply_add(term, term, held[1]), held[2], held[3]


_sweep_ties = sweeper(_tally, (-np.inf, np.inf, 0.0, 0.0), _merge_ends)
_sweep_squares = sweeper(_square, (-np.inf, np.inf, 0.0, 0.0), _merge_ends)
_sweep_exponentials = sweeper(_exponentiate)


@helper
def _examine(row: Array, label: int, logits: bool) -> int:
    """The verdict on a row that is out of the ordinary."""
    if label != NO_LABEL and not 0 <= label < row.size:
        return BAD_LABEL
    missing = outside = impossible = ahead = 0
    own = row[larger(label, 0)]
    for k in range(row.size):
        x = row[k]
        missing += x != x
        outside += (x == np.inf) if logits else (x < 0.0) | (x > 1.0)
        impossible += x == -np.inf
        ahead += (x > own) | ((x == own) & (k < label))
    if outside or impossible == row.size:
        return BAD_VALUE
    if missing or label == NO_LABEL:
        return INCOMPLETE
    if not (logits or is_rounded(row, _add_up(row))):
        return BAD_SUM
    return WRONG if ahead else CORRECT


@summing_helper
def _add_up(row: Array) -> float:
    total = 0.0
    for k in range(row.size):
        total += row[k]
    return total


@helper
def _judge(state: Array, y: Array, n_classes: int, logits: bool, ranks: bool, found: Array) -> int:
    """Mark ordinary rows as right or wrong, and the rest as incomplete; count the rest."""
    tolerance, doubts = sum_tolerance(n_classes), 0
    for i in range(found.size):
        top, total = state[_TOP + i], state[_SUM + i]
        as_logits = (total == total) & (abs(top) < np.inf)
        in_range = (top <= 1.0) & (state[_LOW + i] >= 0.0)
        ordinary = as_logits if logits else in_range & (abs(total - 1.0) <= tolerance)
        correct = state[ARGUMENT + i] == top
        tied = ranks & correct & (state[_EXTRA + i] > 1.0)
        ordinary &= ~tied & (np.uint64(y[i]) < np.uint64(n_classes))
        found[i] = correct if ordinary else INCOMPLETE
        doubts += ~ordinary
    return doubts


@helper
def _from_probabilities(state: Array, what: int, eps: float, out: Array) -> None:
    if what == LOG_LOSS:
        for i in range(out.size):
            out[i] = -log(clip(state[ARGUMENT + i], eps, 1.0 - eps))
    else:
        for i in range(out.size):
            out[i] = larger(multiply_add(-2.0, state[ARGUMENT + i], state[_EXTRA + i]) + 1.0, 0.0)


@helper
def _from_logits(tile: Matrix, state: Array, what: int, eps: float, out: Array) -> None:
    for i in range(out.size):
        out[i] = state[_TOP + i] - state[ARGUMENT + i]
        state[ARGUMENT + i] = state[_TOP + i]
    _sweep_exponentials(tile, state, None)
    if what == CONFIDENCE:
        for i in range(out.size):
            out[i] = 1.0 / state[FIRST + i]
    elif what == LOG_LOSS:
        least, most = -math.log1p(-eps), -math.log(eps)
        for i in range(out.size):
            out[i] = clip(out[i] + log_normal(state[FIRST + i]), least, most)
    else:
        for i in range(out.size):
            share = 1.0 / state[FIRST + i]
            out[i] = larger((state[SECOND + i] * share - 2.0 * decay(out[i])) * share + 1.0, 0.0)


@kernel
def measure_rows(
    first: int, last: int, matrix: Matrix, rows: int, y: Array, logits: bool, what: int,
    eps: float, found: Array, out: Array,
) -> int:  # fmt: skip
    """Fill a column of ``out`` and a verdict for each row, and give their status.

    A faulty row measures NaN. Where ``y`` is empty, every label is 0.
    """
    n_classes = count_classes(matrix)
    state, row = floats(STATE_SIZE), floats(n_classes)
    zeros, status = integers(0 if y.size else ROWS), signed(CLEAN)
    matrix, y, found, out = borrowed((matrix, y, found, out))
    for piece in range(first, last):
        tile = cut(matrix, piece, rows)
        data, by_class, start, stop = tile
        at, size = piece * rows, stop - start
        labels, verdicts = y[at : at + size] if y.size else zeros, found[at : at + size]
        for i in range(size):
            column = smaller(np.uint64(labels[i]), np.uint64(n_classes - 1))
            state[ARGUMENT + i] = entry(data, by_class, start + i, column)
        if what == BRIER and not logits:
            _sweep_squares(tile, state, None)
        else:
            _sweep_ties(tile, state, None)
        doubts = _judge(state, labels, n_classes, logits, what == CONFIDENCE, verdicts)
        if what == ENDS or (what == CONFIDENCE and not logits):
            for depth in range(len(out)):
                target, source = out[depth, at:], state[(_TOP, ARGUMENT, _LOW)[depth] :]
                for i in range(size):
                    target[i] = source[i]
        elif logits:
            _from_logits(tile, state, what, eps, out[0, at : at + size])
        else:
            _from_probabilities(state, what, eps, out[0, at : at + size])
        for i in range(size if doubts else 0):
            if verdicts[i] == INCOMPLETE:
                for k in range(n_classes):
                    row[k] = entry(data, by_class, start + i, k)
                verdicts[i] = _examine(row, labels[i], logits)
                if verdicts[i] > CORRECT:
                    status = SUSPECT
                    for depth in range(len(out)):
                        out[depth, at + i] = np.nan
    return status


@summing_helper
def _fold_mean(y: Array, values: Array, w: Any, sums: Array, context: Context) -> None:
    total = 0.0
    for i in range(values.size):
        total += weight_at(w, i) * values[i]
    sums[0] += total


weighted_sum = reducer(_fold_mean)
"""Of the rows' losses, read as RANKS."""
