"""`decide`, `profit_curve` and `net_benefit`."""

import numpy as np

from bench.inputs import BINARY_VARIANTS, binary, weights
from bench.peers.ordered import by_score
from bench.table import Case, Peer, call, vary

PERCENTS = np.arange(100) / 100


def priced(n, per_case=False, **options):
    """`f(y, p, value=, cost=)`"""
    value, cost = (100 * weights(n), 30 * weights(n)[::-1]) if per_case else (100.0, 30.0)
    return binary(n, value=value, cost=cost, **options)


def unlabelled(n, budget_per_case=None, **options):
    """`f(p, value=, cost=)`"""
    (_, p), keywords = priced(n, **options)
    if budget_per_case is not None:
        keywords["budget"] = budget_per_case * n + 0.5
    return call(p, **keywords)


def at_thresholds(n, steps=None, **options):
    """`f(y, p)`, at evenly spaced thresholds up to a half if `steps` is given."""
    if steps is not None:
        options["thresholds"] = np.linspace(0.013, 0.5, steps)
    return binary(n, **options)


def numpy_decide(p, value, cost):
    return p > cost / value if np.isscalar(value) else p * value > cost


def numpy_budget(p, value, cost, budget):
    if np.isscalar(cost):
        room = int(budget // cost)
        cutoff = np.partition(p, -room)[-room]
        act = p > max(cutoff, cost / value)
        if cutoff > cost / value:
            act[np.flatnonzero(p == cutoff)[: room - np.count_nonzero(act)]] = True
        return act
    ratio = p * value / cost
    queue = np.flatnonzero(ratio > 1)
    queue = queue[ratio[queue].argsort()[::-1]]
    act = np.zeros(len(p), bool)
    while len(queue):
        taken = queue[: cost[queue].cumsum().searchsorted(budget, "right")]
        act[taken] = True
        budget -= cost[taken].sum()
        queue = queue[len(taken) :]
        queue = queue[cost[queue] <= budget]
    return act


def numpy_profit(y, p, value, cost, sample_weight=None):
    if sample_weight is None and np.isscalar(value):
        y, p = by_score(y, p)
        gain, ranked = y[::-1] * value - cost, p[::-1]
        rule_profit = gain[: len(p) - p.searchsorted(cost / value, "right")].sum()
    else:
        p, gain = np.asarray(p), np.asarray(y) * value - cost
        if sample_weight is not None:
            gain *= sample_weight
        falling, rule_profit = p.argsort()[::-1], gain @ (p * value > cost)
        gain, ranked = gain[falling], p[falling]
    profit, changes = gain.cumsum(), ranked[1:] != ranked[:-1]
    if not changes.all():
        last = np.append(changes, True)
        ranked, profit = ranked[last], profit[last]
    thresholds, profit = np.concatenate([[np.inf], ranked]), np.concatenate([[0], profit])
    best = profit.argmax()
    return thresholds, profit, thresholds[best], profit[best], rule_profit


def numpy_benefit(y, p, thresholds=None, sample_weight=None):
    y, p = np.asarray(y), np.asarray(p)
    if thresholds is None:
        thresholds, cells = PERCENTS, np.minimum((p * 100).astype(np.intp), 99)
        counts = np.bincount(2 * cells + (y > 0), sample_weight, 200).reshape(-1, 2)
        false, true = counts[::-1].cumsum(0)[::-1].T
        total = false[0] + true[0]
    else:
        everyone, events, total = np.sort(p), np.sort(p.compress(y > 0)), len(p)
        true = len(events) - events.searchsorted(thresholds)
        false = total - everyone.searchsorted(thresholds) - true
    return (true - false * thresholds / (1 - thresholds)) / total


def dcurves_benefit(y, p):
    import dcurves
    import pandas as pd

    table = dcurves.dca(pd.DataFrame({"y": y, "p": p}), "y", ["p"], list(PERCENTS))
    return table.net_benefit[table.model == "p"]


CASES = [
    Case(
        "decide",
        unlabelled,
        peers={"numpy": numpy_decide},
        variants=vary(per_case=[True], dtype=["float32"]),
        one_pass=True,
        bytes_per_row=0,
    ),
    Case(
        "decide_budget",
        unlabelled,
        ours="decide",
        peers={"numpy": numpy_budget},
        base={"n": 10_000_000, "budget_per_case": 6},
        variants=vary(per_case=[True], scores=["sorted", "tied"]),
        bytes_per_row=16,
    ),
    Case(
        "profit_curve",
        priced,
        peers={"numpy": Peer(numpy_profit, result=lambda parts: np.hstack(parts[1:]))},
        variants=[*BINARY_VARIANTS, *vary(per_case=[True])],
        result=lambda c: np.hstack([c.profit, c.best_threshold, c.best_profit, c.rule_profit]),
        atol=1e-4,  # running sums near 1e7, added in another order, pass through zero
        bytes_per_row=17,
    ),
    Case(
        "net_benefit",
        at_thresholds,
        peers={"numpy": numpy_benefit, "dcurves": Peer(dcurves_benefit, slow=True)},
        variants=[*BINARY_VARIANTS, *vary(steps=[5, 50])],
        result=lambda curve: curve.net_benefit,
        one_pass=True,
        bytes_per_row=0,
    ),
]
