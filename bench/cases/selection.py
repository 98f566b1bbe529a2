"""Fitted pools and the choice of a strategy."""

from operator import attrgetter

import numpy as np

from bench.inputs import forecasts, held_as, model_forecasts, weights
from bench.peers import selection
from bench.table import SMALL, Case, Peer, call, vary

FIXED = ["arithmetic_mean", "trimmed_mean", "median", "geometric_mean", "logit_mean"]


def models_and_outcomes(n, models=5, dtype="float64", form="numpy", weighted=False, **kw):
    if weighted:
        kw["sample_weight"] = weights(n)
    P = model_forecasts(n, models).astype(dtype, copy=False)
    return call(forecasts(n)[0], held_as(P, form), **kw)


def strategies(n):
    """The 36 strategies that the peers also try, on folds that all share."""
    folds = np.arange(n) % 5
    return models_and_outcomes(
        n,
        cv=[(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)],
        pools=[*FIXED, "linear", "best"],
        calibrators=[None, "platt", "isotonic"],
    )


def each_sorted(columns):
    return np.sort(columns, axis=1)


def table_columns(chosen):
    return each_sorted(np.transpose([(r.score, r.ece, r.standard_error) for r in chosen.table]))


POOL = {
    "inputs": models_and_outcomes,
    "ours": "fit_pool",
    "result": attrgetter("weights"),
    "atol": 1e-7,
    "bytes_per_row": 0,
}
SHAPES = [*vary(models=[3, 9], form=["pandas", "list"]), {"n": 100_000, "models": 32}]

CASES = [
    Case(
        "fit_pool",
        peers={"numpy": selection.linear},
        variants=SHAPES + vary(weighted=[True]),
        one_pass=True,
        **POOL,
    ),
    Case(
        "fit_pool_logit",
        peers={
            "numpy": selection.logit_by_newton,
            # It stops by the change in the loss, which is the square of that in the weights.
            "scipy": Peer(selection.logit_by_slsqp, slow=True, atol=1e-5),
        },
        base={"n": 10_000_000, "method": "logit"},
        variants=SHAPES,
        **POOL,
    ),
    Case(
        "fit_pool_best",
        peers={"numpy": selection.best},
        base={"n": 10_000_000, "method": "best"},
        one_pass=True,
        **POOL,
    ),
    Case(
        "select_strategy",
        strategies,
        peers={
            "numpy": Peer(selection.numpy_selection, each_sorted),
            # Its sigmoid stops short of the optimum, which can move a row to the next bin.
            "scikit-learn": Peer(selection.sklearn_selection, each_sorted, slow=True, atol=1e-4),
        },
        base={"n": 100_000},
        sizes=[{"n": SMALL}, {"n": 1_000_000}],
        result=table_columns,
        atol=1e-7,
    ),
]
