"""Whom to act on."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import NO_OUTCOMES, as_floats, faults, read
from fastcal._inputs.options import check_number, omits_missing
from fastcal._inputs.sample import frozen
from fastcal.decisions._stakes import Stakes, check_stakes, read_stakes
from fastcal.kernels._decide import CHOSEN, CONTESTED, OUTRANKED, appraise, choose, sift, spend
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import count_chunks, launch
from fastcal.kernels._scan import CLEAN, PROBABILITIES

BRACKET_FROM = 1 << 13
"""From this many cases, a subsample shows roughly where a budget runs out."""

_ROUNDING = 1e-12  # so that three costs of 0.1 fit a budget of 0.3


def decide(
    y_prob: Any,
    *,
    value: Any,
    cost: Any,
    success_rate: Any = 1.0,
    budget: float | None = None,
    axis: int | None = None,
    nan_policy: str = "raise",
) -> Any:
    """True where acting pays on average: ``y_prob * value * success_rate > cost``.

    Parameters
    ----------
    y_prob
        Probabilities of the event. A single number gives a single bool.
    value
        What is gained when acting on an event succeeds: one number, or one for each case.
    cost
        The cost of acting, whatever the outcome: one number, or one for each case.
    success_rate
        The share of events on which acting succeeds: one number, or one for each case.
    budget
        The most to spend. Cases that pay are taken in order of expected gain per cost, the earlier
        of equals first, and any that no longer fits is passed over.
    axis
        The sample axis of a batch of models. Each has the whole budget.
    nan_policy
        ``"raise"``, or ``"omit"`` to act on no case that has something missing.

    Examples
    --------
    >>> decide([0.8, 0.3], value=100, cost=50)
    array([ True, False])
    >>> decide([0.8, 0.9, 0.6], value=100, cost=50, budget=100)
    array([ True,  True, False])
    """
    omit = omits_missing(nan_policy)
    if budget is not None:
        budget = check_number("budget", budget, 0, math.inf) * (1 + _ROUNDING)
    if type(y_prob) is np.ndarray and y_prob.ndim == 1 and axis is None and len(y_prob):
        p = as_floats(y_prob, "y_prob")
        return _decide(frozen(p), read_stakes(value, cost, success_rate, len(p)), budget, omit)
    if isinstance(y_prob, int | float) or getattr(y_prob, "ndim", None) == 0:
        p = frozen(as_floats(y_prob, "y_prob")[None])
        return _decide(p, read_stakes(value, cost, success_rate, 1), budget, omit).item()
    sample = read(NO_OUTCOMES, y_prob, axis=axis).converted()
    stakes = read_stakes(value, cost, success_rate, sample.n)
    rows = [_decide(p, stakes, budget, omit, sample.which(k)) for k, p in enumerate(sample.p)]
    return np.moveaxis(sample.result(np.array(rows)), -1, sample.axis) if sample.shape else rows[0]


def _decide(p: Array, stakes: Stakes, budget: float | None, omit: bool, which: str = "") -> Array:
    n = len(p)
    act = np.empty(n, np.bool_)
    if budget is None:
        status = launch(choose, count_chunks(n), n, p, *stakes, act)
    else:
        status = _ration(p, stakes, budget, act)
    if status != CLEAN:
        faults.check_values(
            p, "y_prob", PROBABILITIES, omit, lambda mask: f"position {mask.argmax()}{which}",
            "turn them into probabilities first",
        )  # fmt: skip
        check_stakes(stakes, omit)
    return act


def _ration(p: Array, stakes: Stakes, budget: float, act: Array) -> int:
    """Rank only the cases near where the budget runs out. A wrong guess costs time alone."""
    n, n_pieces = len(p), count_chunks(len(p))
    low, high = _bracket(p, stakes, budget) if n >= BRACKET_FROM else (0.0, math.inf)
    marks, spent = act.view(np.uint8), np.empty(n_pieces)
    status = launch(sift, n_pieces, 2 * n, p, *stakes, low, high, marks, spent)
    left = budget - sum(spent.tolist())
    if left < 0:
        marks[marks == CHOSEN], left = CONTESTED, budget
    left = spend(marks, CONTESTED, left, p, *stakes)
    if low > 0 and np.any(affordable := stakes[1] <= np.float64(left)):
        marks *= affordable | (marks == CHOSEN)  # declines the rest
        spend(marks, OUTRANKED, left, p, *stakes)
    np.equal(marks, CHOSEN, out=act)
    return status


def _bracket(p: Array, stakes: Stakes, budget: float) -> tuple[float, float]:
    """Two returns per cost, between which the budget probably runs out."""
    step = int(1.5 * len(p) ** (1 / 3)) | 1
    table = appraise(np.arange(0, len(p), step), p, *stakes)
    ratios, prices = table.compress(table[0] > 1, axis=1)
    best_first = ratios.argsort()[::-1]
    rank = int(prices[best_first].cumsum().searchsorted(budget / step))
    margin = 8 + 3 * math.isqrt(rank)
    low = ratios[best_first[rank + margin]] if rank + margin < len(ratios) else 0.0
    return float(low), float(ratios[best_first[rank - margin]] if rank >= margin else math.inf)
