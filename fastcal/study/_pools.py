"""The ensembles that a study can compare."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fastcal
from fastcal._inputs.options import SMALLEST_EPS
from fastcal.kernels._jit import Array


class Cases(NamedTuple):
    """A batch of replicates. Along the last axis, the scored cases precede any fresh ones."""

    risk: Array
    y: Array
    P: Array
    """Of shape (models, replicates, cases)."""
    n_scored: int
    eps: float
    """The clamp that leaves the floor in charge."""


def _fitted(method: str) -> Callable[[Cases], Array]:
    def pool(cases: Cases) -> Array:
        fresh, pooled = slice(cases.n_scored, None), np.empty(cases.y.shape)
        options: dict[str, Any] = {"k": min(3, len(cases.P))} if method == "best" else {}
        for row, y in enumerate(cases.y):
            P = cases.P[:, row]
            fit = fastcal.fit_pool(y[fresh], P[:, fresh].copy(), method=method, **options)
            pooled[row] = fit.predict(P.copy())
        return pooled

    return pool


def _geometric(cases: Cases) -> Array:
    pooled = fastcal.geometric_mean(cases.P, eps=cases.eps)
    # With no floor, one model's 0 makes the mean 0, where a clamp would leave it a trace.
    return pooled if cases.eps > SMALLEST_EPS else pooled * cases.P.all(axis=0)


_PAPER: dict[str, Callable[[Cases], Array]] = {
    "mean": lambda cases: fastcal.arithmetic_mean(cases.P),
    "trimmed_mean": lambda cases: fastcal.trimmed_mean(cases.P),
    "median": lambda cases: fastcal.median(cases.P),
    "geometric_mean": _geometric,
    "best3": lambda cases: fastcal.arithmetic_mean(cases.P[:3]),
}
FITTED = {
    "fitted_linear": _fitted("linear"),
    "fitted_logit": _fitted("logit"),
    "fitted_best3": _fitted("best"),
}
BUILT_IN = {
    **_PAPER,
    "logit_mean": lambda cases: fastcal.logit_mean(cases.P, eps=cases.eps),
    **FITTED,
}

PAPER_POOLS = tuple(_PAPER)
"""The names of the paper's five ensembles."""

POOLS = tuple(BUILT_IN)
"""The names of all the built-in ensembles."""
