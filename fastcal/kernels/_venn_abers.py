"""The isotonic fit at a test score, were that score added as an event or as a non-event.

Take the cumulative (weight, events) of the ordered rows. Adding an event at a score moves the
points before it one step down and left; the fit there is the slope of the bridge between the convex
minorants of the two parts. As the score rises, both ends of that bridge only ever move right.
"""

from typing import Any

import numpy as np

from fastcal.kernels._isotonic import BLOCK_EVENTS, BLOCK_WEIGHT
from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._scan import LARGEST, TOTAL
from fastcal.kernels._survey import weight_of_one
from fastcal.kernels._vector import weight_at


@kernel
def _sweep(
    score: Array, outcome: Array, w: Any, blocks: Array, one: float, mirrored: bool
) -> tuple[list[float], list[float]]:
    """The upper probability's levels, and the scores after which they change.

    Mirrored, rows are taken from the top with outcomes swapped, which gives the lower one.
    """
    n, n_blocks = score.size, blocks.shape[0]
    scores, levels = [0.0][:0], [0.0][:0]
    # The bridge runs from an anchor to a vertex; all three points are (non-events, events).
    anchor_0, anchor_1 = 0.0, -one
    vertex_0 = vertex_1 = here_0 = here_1 = 0.0
    block, moved = 0, True
    for step in range(n):
        while moved and block < n_blocks:
            own = blocks[n_blocks - 1 - block if mirrored else block]
            side_0, side_1 = own[BLOCK_WEIGHT] - own[BLOCK_EVENTS], own[BLOCK_EVENTS]
            if mirrored:
                side_0, side_1 = side_1, side_0
            ahead = vertex_0 > anchor_0
            if ahead and side_1 * (vertex_0 - anchor_0) > side_0 * (vertex_1 - anchor_1):
                break
            vertex_0, vertex_1, block = vertex_0 + side_0, vertex_1 + side_1, block + 1
        if moved:
            levels.append(_share(vertex_0 - anchor_0, vertex_1 - anchor_1, mirrored))
        i = n - 1 - step if mirrored else step
        event = (outcome[i] != 0) != mirrored
        here_0 += weight_at(w, i) * (not event)
        here_1 += weight_at(w, i) * event
        rise, run = here_1 - one - anchor_1, here_0 - anchor_0
        moved = rise * (vertex_0 - anchor_0) < run * (vertex_1 - anchor_1)
        moved = moved and step < n - 1 and score[i - 1 if mirrored else i + 1] != score[i]
        if moved:
            anchor_0, anchor_1 = here_0, here_1 - one
            scores.append(score[i])
    scores.append(score[0 if mirrored else n - 1])
    levels.append(0.0 if mirrored else 1.0)
    return scores, levels


@kernel
def _share(non_events: float, events: float, mirrored: bool) -> float:
    non_events = max(non_events, 0.0)
    return (non_events if mirrored else events) / (non_events + events)


@kernel
def venn_abers_steps(score: Array, outcome: Array, w: Any, blocks: Array, survey: Array) -> Array:
    """Rows of knots, lower and upper probabilities. Each pair holds from its knot to the next."""
    one = max(weight_of_one(survey), survey[TOTAL] * 2.0**-50)  # or the sums would swallow it
    upper_after, upper = _sweep(score, outcome, w, blocks, one, False)
    lower_below, lower = _sweep(score, outcome, w, blocks, one, True)
    steps = np.empty((3, len(upper) + len(lower) - 1))
    up, down, n, knot = 0, len(lower_below), 0, -LARGEST
    while knot < np.inf:
        steps[0, n] = knot
        steps[1, n] = max(lower[down], steps[1, n - 1] if n else 0.0)
        steps[2, n] = max(upper[up], steps[2, n - 1] if n else 0.0)
        n += 1
        next_up = np.nextafter(upper_after[up], np.inf) if up < len(upper_after) else np.inf
        next_down = lower_below[down - 1] if down > 0 else np.inf
        knot = min(next_up, next_down)
        up, down = up + (next_up == knot), down - (next_down == knot)
    return steps[:, :n].copy()
