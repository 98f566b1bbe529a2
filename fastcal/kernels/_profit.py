"""What acting at or above each distinct probability earns, from ordered rows."""

from typing import Any

import numpy as np

from fastcal.kernels._decide import expected_return, stake_at
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._vector import masked, weight_at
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


@kernel
def trace_profit(
    first: int, last: int, ordered: Ordered, value: Any, cost: Any, success_rate: Any,
    curves: Array, summaries: Array,
) -> None:  # fmt: skip
    """Fill ``curves[:, model]`` with falling thresholds and their profits, and each summary."""
    for row in range(first, last):
        n = count_present(ordered.score[row])
        score, outcome = ordered.score[row], ordered.outcome[row]
        weights, positions = part(ordered.weight, row, 0, n), part(ordered.position, row, 0, n)
        thresholds, profits = curves[0, row], curves[1, row]
        thresholds[0], profits[0] = np.inf, 0.0
        profit = rule_profit = 0.0
        previous, place = np.inf, np.uint64(0)
        for step in range(n):
            i = np.uint64(n - 1 - step)
            case = _case_at(positions, i)
            worth, price = stake_at(value, case), stake_at(cost, case)
            rate = stake_at(success_rate, case)
            gross = expected_return(np.float64(outcome[i]), worth, rate)
            gain = weight_at(weights, i) * (gross - price)
            profit += gain
            pays = expected_return(score[i], worth, rate) > price
            rule_profit += masked(gain, pays)
            place += np.uint64(score[i] < previous)
            thresholds[place], profits[place], previous = score[i], profit, score[i]
        best, best_profit = 0, 0.0
        for k in range(profits.size):
            if k > place:
                thresholds[k], profits[k] = previous, profit
            if profits[k] > best_profit:
                best, best_profit = k, profits[k]
        summary = summaries[row]
        summary[BEST_THRESHOLD], summary[BEST_PROFIT] = thresholds[best], best_profit
        summary[RULE_PROFIT] = rule_profit
