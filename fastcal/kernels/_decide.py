"""Whether to act on each case. Each of the stakes is a number, or an array with one per case."""

from typing import Any

import numpy as np

from fastcal.kernels._access import load_some, store_some
from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._lanes import LANES, any_lane, sum_lanes
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._models import doubtful
from fastcal.kernels._scan import CLEAN, LARGEST, SUSPECT
from fastcal.kernels._vector import TILE, larger, smaller, where

DECLINED, CHOSEN, CONTESTED, OUTRANKED = range(4)

_EACH_BYTE = 0x0101010101010101


@helper
def stake_at(stake: Any, i: int) -> float:
    """One case's value, cost or success rate. Numba compiles only the branch that applies."""
    if isinstance(stake, float):
        return stake
    else:
        return np.float64(stake[np.uint64(i)])


@helper
def expected_return(p: Any, value: Any, success_rate: Any) -> Any:
    """What acting brings in on average, before its cost."""
    return p * value * success_rate


@helper
def _doubt(stake: Any, lanes: Any, most: float) -> Any:
    """As `doubtful`. A single number has been checked already."""
    if isinstance(stake, float):
        return 0
    else:
        return doubtful(lanes, most)


@helper
def _weigh(p: Array, value: Any, cost: Any, success_rate: Any, at: int, left: int) -> Any:
    """Lanes of cases' expected return and cost, and of doubt about what they were made from."""
    chance, worth = load_some(p, at, left, 0.0), load_some(value, at, left, 0.0)
    price, rate = load_some(cost, at, left, 0.0), load_some(success_rate, at, left, 0.0)
    doubt = doubtful(chance, 1.0) | _doubt(value, abs(worth), LARGEST)
    doubt |= _doubt(cost, price, LARGEST) | _doubt(success_rate, rate, 1.0)
    return expected_return(chance, worth, rate), price, doubt


@kernel
def choose(
    first: int, last: int, p: Array, value: Any, cost: Any, success_rate: Any, act: Array
) -> int:
    """Mark the cases that pay, and give their status."""
    stop, doubts = smaller(last * CHUNK, p.size), 0
    for at in range(first * CHUNK, stop, LANES):
        gross, price, doubt = _weigh(p, value, cost, success_rate, at, stop - at)
        store_some(act, at, stop - at, gross > price)
        doubts |= doubt
    return signed(SUSPECT if any_lane(doubts) < 0 else CLEAN)


@kernel
def sift(
    first: int, last: int, p: Array, value: Any, cost: Any, success_rate: Any, low: float,
    high: float, marks: Array, spent: Array,
) -> int:  # fmt: skip
    """As `choose`, but a case that pays is marked by its return per cost: chosen above ``high``,
    outranked below ``low`` and contested between. Each piece totals the cost of those chosen."""
    # Products spare a division. Widened, so that their rounding cannot part cases tied at a limit.
    low, high, doubts = low * (1.0 - 1e-9), high * (1.0 + 1e-9), 0
    for piece in range(first, last):
        stop, total = smaller((piece + 1) * CHUNK, p.size), 0.0
        for at in range(piece * CHUNK, stop, LANES):
            gross, price, doubt = _weigh(p, value, cost, success_rate, at, stop - at)
            mark = CONTESTED + where(gross < low * price, 1, 0) - where(gross > high * price, 1, 0)
            store_some(marks, at, stop - at, where(gross > price, mark, DECLINED))
            total += where(gross > larger(high * price, price), price, 0.0)
            doubts |= doubt
        spent[piece] = sum_lanes(total)
    return signed(SUSPECT if any_lane(doubts) < 0 else CLEAN)


@kernel
def appraise(cases: Array, p: Array, value: Any, cost: Any, success_rate: Any) -> Array:
    """The return per cost and the cost of some cases, as two rows."""
    table = floats((2, cases.size))
    for k, i in enumerate(cases):
        table[1, k] = stake_at(cost, i)
        gross = expected_return(np.float64(p[i]), stake_at(value, i), stake_at(success_rate, i))
        table[0, k] = gross / table[1, k]
    return table


@kernel
def _find_marked(marks: Array, mark: int) -> Array:
    """Where a mark is. NumPy's ``nonzero`` mispredicts a branch at each one."""
    total = 0
    for i in range(marks.size):
        total += marks[i] == mark
    cases, busy, found = integers(total + 1), integers(TILE), 0
    words = marks[: marks.size & -8].view(np.int64)
    for start in range(0, words.size, TILE):
        own, n_busy = words[start : start + TILE], 0
        for k in range(own.size):
            differs = own[k] ^ mark * _EACH_BYTE  # marks have two bits
            busy[np.uint64(n_busy)] = 8 * (start + k)
            n_busy += (differs | differs >> 1) & _EACH_BYTE != _EACH_BYTE
        for k in range(n_busy):
            found = _list_marked(marks, mark, busy[k], 8, cases, found)
    _list_marked(marks, mark, 8 * words.size, marks.size & 7, cases, found)
    return cases[:total]


@helper
def _list_marked(marks: Array, mark: int, start: int, n: int, cases: Array, found: int) -> int:
    for k in range(n):
        cases[np.uint64(found)] = start + k
        found += marks[np.uint64(start + k)] == mark
    return found


@kernel
def spend(
    marks: Array, mark: int, left: float, p: Array, value: Any, cost: Any, success_rate: Any
) -> float:
    """Choose cases of one mark, best first, passing over any that does not fit; give what is left.

    This is a stable quicksort that never splits a stretch which fits whole or not at all.
    """
    cases = _find_marked(marks, mark)
    table = appraise(cases, p, value, cost, success_rate)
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


@helper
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
