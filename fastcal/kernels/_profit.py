"""What acting at or above each distinct probability earns, from ordered rows."""

from typing import Any

import numpy as np

from fastcal.kernels._decide import expected_return, stake_at
from fastcal.kernels._jit import Array, helper, kernel, summing_helper
from fastcal.kernels._memory import tiles
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._vector import TILE, larger, masked, weight_at
from fastcal.kernels._views import part

BEST_THRESHOLD, BEST_PROFIT, RULE_PROFIT, SUMMARY_WIDTH = range(4)


@kernel
def count_thresholds(score: Array) -> int:
    """The most distinct scores that any model has, and one more for acting on nobody."""
    most = 0
    for row in range(score.shape[0]):
        own, changes = score[row], 0
        for i in range(1, own.size):
            changes += own[np.uint64(i)] > own[np.uint64(i - 1)]
        most = max(most, changes)
    return most + 2


@helper
def _case_at(positions: Any, i: int) -> int:
    return 0 if positions is None else positions[i]


@summing_helper
def _find_gains(ordered: Ordered, row: int, start: int, stakes: Any, gains: Array) -> float:
    """Fill in what acting gains on the rows from ``start``; give the total of those that pay."""
    stop, total = start + gains.size, 0.0
    score, outcome = part(ordered.score, row, start, stop), part(ordered.outcome, row, start, stop)
    weights = part(ordered.weight, row, start, stop)
    positions = part(ordered.position, row, start, stop)
    for i in range(gains.size):
        case = _case_at(positions, i)
        gains[i], pays = _gain(score[i], outcome[i], weight_at(weights, i), stakes, case)
        total += masked(gains[i], pays)
    return total


@helper
def _gain(p: float, outcome: int, weight: float, stakes: Any, case: int) -> tuple[float, bool]:
    value, cost, success_rate = stakes
    worth, price, rate = stake_at(value, case), stake_at(cost, case), stake_at(success_rate, case)
    gross = expected_return(np.float64(outcome), worth, rate)
    return weight * (gross - price), expected_return(p, worth, rate) > price


@kernel
def trace_profit(
    first: int, last: int, ordered: Ordered, value: Any, cost: Any, success_rate: Any,
    curves: Array, summaries: Array,
) -> None:  # fmt: skip
    """Fill ``curves[:, model]`` with falling thresholds and their profits, and each summary."""
    tile, stakes = tiles(1), (value, cost, success_rate)
    for row in range(first, last):
        score, thresholds, profits = ordered.score[row], curves[0, row], curves[1, row]
        thresholds[0], profits[0] = np.inf, 0.0
        profit = rule_profit = 0.0
        previous, place = np.inf, np.uint64(0)
        # A tile's stakes are fetched first, so that their cache misses overlap.
        for stop in range(count_present(score), 0, -TILE):
            start = larger(stop - TILE, 0)
            gains = part(tile, 0, 0, stop - start)
            rule_profit += _find_gains(ordered, row, start, stakes, gains)
            for step in range(gains.size):
                own = score[np.uint64(stop - 1 - step)]
                profit += gains[np.uint64(gains.size - 1 - step)]
                place += np.uint64(own < previous)
                thresholds[place], profits[place], previous = own, profit, own
        best, best_profit = 0, 0.0
        for k in range(profits.size):
            if k > place:
                thresholds[k], profits[k] = previous, profit
            if profits[k] > best_profit:
                best, best_profit = k, profits[k]
        summary = summaries[row]
        summary[BEST_THRESHOLD], summary[BEST_PROFIT] = thresholds[best], best_profit
        summary[RULE_PROFIT] = rule_profit
