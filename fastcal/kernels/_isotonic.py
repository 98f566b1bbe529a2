"""Isotonic regression of outcomes on scores: its blocks, and the knots of the fitted curve."""

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._pav import pool_violators
from fastcal.kernels._survey import platt_targets
from fastcal.kernels._vector import clip, larger, smaller, weight_at
from fastcal.kernels._views import part

# A block's least, greatest and mean score, and the weight of its events and of all its rows.
LOW, HIGH, CENTRE, BLOCK_EVENTS, BLOCK_WEIGHT, BLOCK_WIDTH = range(6)

END_RISE = 1e-7
"""How much a strict fit rises between an end of the fitted range and the nearest block's centre."""


@kernel
def find_blocks(
    first: int, last: int, ordered: Ordered, centred: bool, blocks: Array, n_blocks: Array
) -> None:
    """Fill each model's blocks and their number, which is -1 where there is too little room."""
    room = blocks.shape[1]
    events, totals, ends = floats(room), floats(room), integers(room)
    for row in range(first, last):
        n = count_present(ordered.score[row])
        score, weights = ordered.score[row, :n], part(ordered.weight, row, 0, n)
        top = pool_violators(ordered.outcome[row, :n], weights, score, (events, totals, ends))
        n_blocks[row], start = top, 0
        for index in range(top):
            block, low, high = blocks[row, index], score[start], score[ends[index] - 1]
            offset = 0.0
            if centred:
                for i in range(start, ends[index]):
                    offset += weight_at(weights, i) / totals[index] * (score[i] - low)
            block[LOW], block[HIGH], block[CENTRE] = low, high, smaller(low + offset, high)
            block[BLOCK_EVENTS], block[BLOCK_WEIGHT] = events[index], totals[index]
            start = ends[index]


@helper
def _level(block: Array, floor: float, ceiling: float) -> float:
    return clip(block[BLOCK_EVENTS] / block[BLOCK_WEIGHT], floor, ceiling)


@helper
def _step_knots(blocks: Array, floor: float, ceiling: float, x: Array, y: Array) -> int:
    n = 0
    for block in blocks:
        x[n], y[n] = block[LOW], larger(_level(block, floor, ceiling), y[n - 1] if n else 0.0)
        x[n + 1], y[n + 1] = block[HIGH], y[n]
        n += 2 if block[HIGH] > block[LOW] else 1
    return n


@helper
def _centred_knots(blocks: Array, floor: float, ceiling: float, x: Array, y: Array) -> int:
    low, high = blocks[0, LOW], blocks[-1, HIGH]
    # Leave room for the rise at each end, also where a block lies on a bound.
    rise = smaller(END_RISE, (ceiling - floor) / 4.0)
    begin = n = 1
    weight = 0.0
    for block in blocks:
        level = _level(block, floor, ceiling)
        # The bounds may level two blocks, and rounding in weights may part two that are level.
        if n > begin and level <= y[n - 1] * (1.0 + 1e-11):
            weight += block[BLOCK_WEIGHT]
            x[n - 1] += block[BLOCK_WEIGHT] / weight * (block[CENTRE] - x[n - 1])
        else:
            x[n], y[n], weight = block[CENTRE], level, block[BLOCK_WEIGHT]
            n += 1
    if n > 2:
        rise = smaller(rise, smaller(y[2] - y[1], y[n - 1] - y[n - 2]) / 4.0)
    if x[1] > low:
        y[1] = larger(y[1], floor + rise)
    if x[n - 1] < high:
        y[n - 1] = smaller(y[n - 1], ceiling - rise)
        x[n], y[n] = high, smaller(y[n - 1] + rise, ceiling)
        n += 1
    if x[1] > low:
        x[0], y[0] = low, larger(y[1] - rise, floor)
        return n
    for i in range(1, n):
        x[i - 1], y[i - 1] = x[i], y[i]
    return n - 1


@kernel
def place_knots(
    blocks: Array, n_blocks: Array, survey: Array, smooth: bool, strict: bool
) -> tuple[Array, Array]:
    """Scores and probabilities of shape (models, knots). Shorter rows repeat their last knot."""
    most = 1
    for row in range(blocks.shape[0]):
        most = larger(most, n_blocks[row])
    knots, n_knots, most = floats((2, blocks.shape[0], 2 * most + 2)), integers(blocks.shape[0]), 1
    for row in range(blocks.shape[0]):
        floor, ceiling = platt_targets(survey[row]) if smooth else (0.0, 1.0)
        own, x, y = blocks[row, : n_blocks[row]], knots[0, row], knots[1, row]
        if strict:
            n_knots[row] = _centred_knots(own, floor, ceiling, x, y)
        else:
            n_knots[row] = _step_knots(own, floor, ceiling, x, y)
        most = larger(most, n_knots[row])
    scores, levels = floats((blocks.shape[0], most)), floats((blocks.shape[0], most))
    for row in range(blocks.shape[0]):
        for i in range(most):
            source = smaller(i, n_knots[row] - 1)
            scores[row, i], levels[row, i] = knots[0, row, source], knots[1, row, source]
    return scores, levels


@kernel
def score_blocks(blocks: Array, n_blocks: Array, logarithmic: bool) -> Array:
    """For each model, the mean score of the isotonic fit and of the overall frequency."""
    scores = floats((2, blocks.shape[0]))
    for row in range(blocks.shape[0]):
        loss = events = weight = 0.0
        for block in blocks[row, : n_blocks[row]]:
            loss += _loss_of_frequency(block[BLOCK_EVENTS], block[BLOCK_WEIGHT], logarithmic)
            events, weight = events + block[BLOCK_EVENTS], weight + block[BLOCK_WEIGHT]
        scores[0, row] = loss / weight
        scores[1, row] = _loss_of_frequency(events, weight, logarithmic) / weight
    return scores


@helper
def _loss_of_frequency(events: float, weight: float, logarithmic: bool) -> float:
    rate = events / weight
    if not 0.0 < rate < 1.0:
        return 0.0
    if logarithmic:
        return -events * np.log(rate) - (weight - events) * np.log1p(-rate)
    return events * (1.0 - rate)
