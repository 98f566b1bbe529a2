"""The areas under the ROC and precision-recall curves, from ordered rows."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel, summing_kernel
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._vector import larger, masked, weight_at
from fastcal.kernels._views import part

NON_EVENTS, EVENTS, AREA, AREA_WIDTH = range(4)


@summing_kernel
def weigh_pieces(
    first: int, last: int, score: Array, outcome: Array, w: Any, chunk: int, sums: Array
) -> None:
    """Fill ``sums[piece]`` with the weight of non-events and events."""
    n = score.shape[1]
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, n, chunk)
        scores, labels = part(score, row, start, stop), part(outcome, row, start, stop)
        weights, non_events, events = part(w, row, start, stop), 0.0, 0.0
        for i in range(scores.size):
            weight = masked(weight_at(weights, i), scores[i] == scores[i])
            non_events += masked(weight, labels[i] == 0)
            events += masked(weight, labels[i] != 0)
        sums[piece, NON_EVENTS], sums[piece, EVENTS] = non_events, events


@helper
def _strip(precision: bool, above: tuple[float, float], non_events: float, events: float) -> float:
    """The area that one tie adds, from the weights above it and those through it."""
    if precision:
        return (events - above[1]) * events / (events + non_events)
    return (non_events - above[0]) * (events + above[1])


@kernel
def add_areas(
    first: int, last: int, score: Array, outcome: Array, w: Any, chunk: int, precision: bool,
    sums: Array,
) -> None:  # fmt: skip
    """Carry each piece's ``sums`` from the weights above it to those through it, with its area.

    The area is the sum over events of the precision, or else twice the weight of pairs in order. A
    tie belongs to the highest piece that it reaches.
    """
    n = score.shape[1]
    for piece in range(first, last):
        row, bottom, top = locate_piece(piece, n, chunk)
        scores = part(score, row, 0, n)
        labels = part(outcome, row, 0, n)
        weights = part(w, row, 0, n)
        non_events, events, area = sums[piece, NON_EVENTS], sums[piece, EVENTS], 0.0
        while top > bottom and scores[top - 1] != scores[top - 1]:
            top -= 1
        while bottom < top < n and scores[top - 1] == scores[top]:
            top -= 1
            non_events += weight_at(weights, top) * (1 - labels[top])
            events += weight_at(weights, top) * labels[top]
        while 0 < bottom < top and scores[bottom - 1] == scores[bottom]:
            bottom -= 1
        above, previous = (non_events, events), scores[larger(top - 1, 0)]
        for step in range(top - bottom):
            i = np.uint64(top - 1 - step)
            if scores[i] != previous:
                area += _strip(precision, above, non_events, events)
                above, previous = (non_events, events), scores[i]
            event = weight_at(weights, i) * labels[i]
            events, non_events = events + event, non_events + (weight_at(weights, i) - event)
        if top > bottom:
            area += _strip(precision, above, non_events, events)
        sums[piece, NON_EVENTS], sums[piece, EVENTS], sums[piece, AREA] = non_events, events, area
