"""Fits a pool's weights and clamp."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcal import pooling
from fastcal._inputs.options import check_choice, check_clamp, check_count, check_number
from fastcal._logistic import CLAMPS, least_loss
from fastcal.calibrators.pool import _weights
from fastcal.calibrators.pool._rows import DEFAULT_EPS, Rows, read_rows
from fastcal.calibrators.pool.fitted import CLAMPING, FIXED, WEIGHTED, FittedPool
from fastcal.kernels import _pool_loss as losses
from fastcal.kernels._jit import Array
from fastcal.metrics import brier_score, log_loss

MAX_WEIGHTS = 1000
"""The most models whose weights can be fitted: the work grows with the square of their number."""

SCORES: dict[str, Callable[..., Any]] = {"brier": brier_score, "log": log_loss}

_KINDS = {
    ("best", "brier"): losses.EACH_BRIER,
    ("linear", "brier"): losses.LINEAR_BRIER,
    ("linear", "log"): losses.LINEAR_LOG,
    ("logit", "brier"): losses.LOGIT_BRIER,
    ("logit", "log"): losses.LOGIT_LOG,
}


def read_scoring(scoring: Any) -> str:
    """``"brier"`` or ``"log"``, given that, the metric or the metric's name."""
    for name, metric in SCORES.items():
        if scoring is metric or (isinstance(scoring, str) and scoring in (name, metric.__name__)):
            return name
    raise ValueError(
        f'scoring must be a proper score, "brier" or "log"; got '
        f"{getattr(scoring, '__name__', scoring)!r}. A constant forecast can minimise a "
        "calibration error, and a measure of ranking ignores calibration."
    )


def _score(rows: Rows, scoring: str, p: Array) -> Any:
    y, w = rows.sample.y, rows.sample.w
    return SCORES[scoring](y[0], p, sample_weight=None if w is None else w[0], axis=-1)


def _best_eps(rows: Rows, method: str, scoring: str) -> float:
    pool = getattr(pooling, method)
    scores = [_score(rows, scoring, pool(rows.sample.p, eps=eps)) for eps in CLAMPS.tolist()]
    return CLAMPS.item(least_loss(np.array(scores)))


def fit_pool(
    y_true: Any,
    P: Any,
    *,
    method: str = "linear",
    scoring: Any = None,
    k: int = 3,
    eps: float | None = None,
    proportion: float = 0.2,
    sample_weight: Any = None,
    model_axis: int = 0,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> FittedPool:
    """Find the weights, none negative and summing to 1, whose pool has the least proper score.

    Give it predictions for rows that the models were not trained on. The pool is not recalibrated;
    `select_strategy` finds out whether it should be.

    Parameters
    ----------
    P
        An array, a list of arrays, a mapping of names to arrays, or a data frame of models.
    method
        ``"linear"`` is ``sum(w * p)``, ``"logit"`` is ``sigmoid(sum(w * logit(p)))``, and
        ``"best"`` is the mean of the ``k`` models that score best alone. The name of a plain pool,
        such as ``"geometric_mean"``, keeps equal weights and fits only ``eps``.
    scoring
        ``"brier"`` or ``"log"``. By default the log loss for a method that takes logarithms, and
        otherwise the Brier score.
    eps
        The clamp before a logarithm. By default 1e-7, or chosen by the score if that would clamp
        any prediction.
    proportion
        For ``"trimmed_mean"``.
    nan_policy
        ``"raise"``, or ``"omit"`` to fit on the rows that every model has; ``.n_dropped`` counts
        the others.
    model_axis, sample_weight, pos_label
        As for `arithmetic_mean` and `ece`.

    Examples
    --------
    >>> models = {"low": [0.1, 0.1, 0.1, 0.1], "high": [0.7, 0.7, 0.7, 0.7]}
    >>> pool = fit_pool([0, 0, 0, 1], models)
    >>> pool.weights.round(4)
    array([0.75, 0.25])
    >>> pool.predict({"high": [0.8], "low": [0.4]}).round(4)
    array([0.5])
    """
    check_choice("method", method, WEIGHTED + FIXED)
    clamps = method in CLAMPING
    scoring = ("log" if clamps else "brier") if scoring is None else read_scoring(scoring)
    if eps is not None:
        if not clamps:
            raise ValueError(f"eps clamps before a logarithm, and method={method!r} takes none")
        eps = check_clamp(eps)
    trims = method == "trimmed_mean"
    proportion = check_number("proportion", proportion, 0, 0.5, "[)") if trims else 0.0
    rows = read_rows(y_true, P, sample_weight, model_axis, pos_label, nan_policy)
    n_models, kind = rows.sample.n_rows, _KINDS.get((method, scoring), losses.CHECK)
    if method == "best":
        k = check_count("k", k, 1, n_models)
    elif method in WEIGHTED and n_models > MAX_WEIGHTS:
        raise ValueError(
            f"method={method!r} weighs at most {MAX_WEIGHTS:,} models, but there are "
            f'{n_models:,}; method="best" takes any number'
        )

    weights = np.full(n_models, 1 / n_models)
    # Where the Brier score is a sum of squares, the pass that checks the rows also fits them.
    rows, sums = rows.checked(kind if kind <= losses.LINEAR_BRIER else losses.CHECK, weights)
    if eps is None and not (clamps and sums[losses.CLAMPED]):
        eps = DEFAULT_EPS if clamps else 0.0
    if method == "best":
        alone = sums[losses.DERIVATIVES :]
        if scoring != "brier":
            alone = _score(rows, scoring, rows.sample.p)
        weights = np.zeros(n_models)
        weights[alone.argsort(kind="stable")[:k]] = 1 / k
    elif kind == losses.LINEAR_BRIER:
        weights = _weights.step(sums, np.zeros(n_models))[0]
    elif kind != losses.CHECK and eps is None:
        weights, eps = _weights.fit_weights_and_eps(rows, kind, weights)
    elif kind != losses.CHECK and eps is not None:
        weights = _weights.fit_weights(rows, kind, eps, weights)
    if eps is None:
        eps = _best_eps(rows, method, scoring)
    return FittedPool(method, weights, rows.names, eps, rows.n_dropped, proportion, rows.model_axis)
