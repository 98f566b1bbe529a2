"""The areas under the ROC and precision-recall curves, from ordered rows."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, kernel, summing_kernel
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import part
from fastcal.kernels._vector import larger, masked, weight_at

NON_EVENTS, EVENTS, AREA, AREA_WIDTH = range(4)


@summing_kernel
def weigh_pieces(
    first: int, last: int, score: Array, outcome: Array, w: Any, chunk: int, sums: Array
) -> None:
    """Fill ``sums[piece]`` with the weight of non-events and events. Pieces count from the top."""
    n = score.shape[1]
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, n, chunk)
        scores, labels = score[row, n - stop : n - start], outcome[row, n - stop : n - start]
        weights, non_events, events = part(w, row, n - stop, n - start), 0.0, 0.0
        for i in range(scores.size):
            weight = masked(weight_at(weights, i), scores[i] == scores[i])
            non_events += masked(weight, labels[i] == 0)
            events += masked(weight, labels[i] != 0)
        sums[piece, NON_EVENTS], sums[piece, EVENTS] = non_events, events


@kernel
def add_areas(
    first: int, last: int, score: Array, outcome: Array, w: Any, chunk: int, precision: bool,
    sums: Array,
) -> None:  # fmt: skip
    """Carry each piece's ``sums`` from the weights above it to those through it, with its area.

    The area is the sum over events of the precision, or else twice the weight of pairs in order. A
    tie belongs to the piece that it starts in.
    """
    n = score.shape[1]
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, n, chunk)
        scores, labels, weights = score[row], outcome[row], part(w, row, 0, n)
        non_events, events, area = sums[piece, NON_EVENTS], sums[piece, EVENTS], 0.0
        top, bottom = n - start, n - stop
        while top > bottom and scores[top - 1] != scores[top - 1]:
            top -= 1
        while bottom < top < n and scores[top - 1] == scores[top]:
            top -= 1
            non_events += weight_at(weights, top) * (1 - labels[top])
            events += weight_at(weights, top) * labels[top]
        while 0 < bottom < top and scores[bottom - 1] == scores[bottom]:
            bottom -= 1
        non_events_above, events_above = non_events, events
        for i in range(top - 1, bottom - 1, -1):
            event = weight_at(weights, i) * labels[np.uint64(i)]
            events, non_events = events + event, non_events + (weight_at(weights, i) - event)
            if i == 0 or scores[np.uint64(larger(i - 1, 0))] != scores[np.uint64(i)]:
                if precision:
                    area += (events - events_above) * events / (events + non_events)
                else:
                    area += (non_events - non_events_above) * (events + events_above)
                non_events_above, events_above = non_events, events
        sums[piece, NON_EVENTS], sums[piece, EVENTS], sums[piece, AREA] = non_events, events, area
