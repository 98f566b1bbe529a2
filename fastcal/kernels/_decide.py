"""Whether to act on each case. Each of the stakes is a number, or an array with one per case."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, inline, kernel, summing_helper
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import LARGEST
from fastcal.kernels._vector import masked, smaller

DECLINED, CHOSEN, CONTESTED, OUTRANKED = range(4)


@inline
def stake_at(stake: Any, i: int) -> float:
    """One case's value, cost or success rate. Numba compiles only the branch that applies."""
    if isinstance(stake, float):
        return stake
    else:
        return np.float64(stake[np.uint64(i)])


@inline
def expected_return(p: float, value: Any, success_rate: Any, i: int) -> float:
    """What acting on case ``i`` brings in on average, before its cost."""
    return np.float64(p) * stake_at(value, i) * stake_at(success_rate, i)


@inline
def _is_sound(p: float, value: Any, cost: Any, success_rate: Any, i: int) -> bool:
    price, rate = stake_at(cost, i), stake_at(success_rate, i)
    finite = (abs(stake_at(value, i)) <= LARGEST) & (price >= 0.0) & (price <= LARGEST)
    return finite & (p >= 0.0) & (p <= 1.0) & (rate >= 0.0) & (rate <= 1.0)


@kernel
def choose(
    first: int, last: int, p: Array, value: Any, cost: Any, success_rate: Any, act: Array,
    unsound: Array,
) -> None:  # fmt: skip
    """Mark the cases that pay. Set ``unsound[0]`` if anything is missing or out of range."""
    sound = True
    for i in range(np.uint64(first * CHUNK), np.uint64(min(last * CHUNK, p.size))):
        sound &= _is_sound(p[i], value, cost, success_rate, i)
        act[i] = expected_return(p[i], value, success_rate, i) > stake_at(cost, i)
    if not sound:
        unsound[0] = True


@kernel
def sift(
    first: int, last: int, p: Array, value: Any, cost: Any, success_rate: Any, low: float,
    high: float, marks: Array, spent: Array, unsound: Array,
) -> None:  # fmt: skip
    """As `choose`, but a case that pays is marked by its return per cost: chosen above ``high``,
    outranked below ``low`` and contested between. Each piece totals the cost of those chosen."""
    # Products spare a division. Widened, so that their rounding cannot part cases tied at a limit.
    low, high = low * (1.0 - 1e-9), high * (1.0 + 1e-9)
    for piece in range(first, last):
        start, stop = np.uint64(piece * CHUNK), np.uint64(min((piece + 1) * CHUNK, p.size))
        sound = True
        for i in range(start, stop):
            sound &= _is_sound(p[i], value, cost, success_rate, i)
            gross, price = expected_return(p[i], value, success_rate, i), stake_at(cost, i)
            mark = CONTESTED + np.int64(gross < low * price) - np.int64(gross > high * price)
            marks[i] = mark if gross > price else DECLINED
        spent[piece] = _cost_of_chosen(marks, cost, start, stop)
        if not sound:
            unsound[0] = True


@summing_helper
def _cost_of_chosen(marks: Array, cost: Any, start: int, stop: int) -> float:
    total = 0.0
    for i in range(start, stop):
        total += masked(stake_at(cost, i), marks[i] == CHOSEN)
    return total


@kernel
def appraise(cases: Array, p: Array, value: Any, cost: Any, success_rate: Any) -> Array:
    """The return per cost and the cost of some cases, as two rows."""
    table = floats((2, cases.size))
    for k, i in enumerate(cases):
        table[1, k] = stake_at(cost, i)
        table[0, k] = expected_return(p[i], value, success_rate, i) / table[1, k]
    return table


@kernel
def spend(cases: Array, table: Array, left: float, marks: Array) -> float:
    """Choose appraised cases, best first, passing over any that does not fit; give what is left.

    This is a stable quicksort that never splits a stretch which fits whole or not at all.
    """
    ratios, prices = table[0], table[1]
    queue, spare = np.empty(cases.size, np.uint64), np.empty((2, cases.size), np.uint64)
    for k in range(cases.size):
        queue[k] = k
    stretches, pick = [(0, cases.size, False)], 1
    while len(stretches):
        start, stop, tied = stretches.pop()
        stretch, total, least = queue[start:stop], 0.0, np.inf
        for k in stretch:
            total, least = total + prices[k], smaller(least, prices[k])
        if least > left:
            continue
        if tied or total <= left:
            spent = lost = 0.0
            for k in stretch:
                if spent + (lost + prices[k]) <= left:
                    marks[cases[k]] = CHOSEN
                    # Kahan's sum, so that a million costs of 0.1 fit in 100,000.
                    owed = prices[k] + lost
                    spent, lost = spent + owed, owed - ((spent + owed) - spent)
            left = max(left - spent - lost, 0.0)
            continue
        pick = pick * 48271 % 2147483647
        better, equal = _partition(stretch, ratios, ratios[stretch[pick % stretch.size]], spare)
        stretches.append((start + better + equal, stop, False))
        stretches.append((start + better, start + better + equal, True))
        stretches.append((start, start + better, False))
    return left


@inline
def _partition(stretch: Array, ratios: Array, pivot: float, spare: Array) -> tuple[int, int]:
    """Reorder as better than the pivot, equal and worse; count the first two."""
    better = equal = worse = 0
    for k in stretch:
        stretch[np.uint64(better)] = spare[0, np.uint64(equal)] = spare[1, np.uint64(worse)] = k
        better += ratios[k] > pivot
        equal += ratios[k] == pivot
        worse += ratios[k] < pivot
    for j in range(equal):
        stretch[np.uint64(better + j)] = spare[0, j]
    for j in range(worse):
        stretch[np.uint64(better + equal + j)] = spare[1, j]
    return better, equal
