"""Cross-validated choice of a strategy, one fit at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference.calibrators import fit_beta, fit_isotonic, fit_platt, fit_venn_abers
from fastcal.reference.fitted_pools import fit_pool, row_losses
from fastcal.reference.metrics import ece
from fastcal.reference.temperature import fit_temperature

POOLS = ["arithmetic_mean", "trimmed_mean", "median", "geometric_mean", "logit_mean"]
POOLS += ["linear", "logit", "best"]
FITS: dict[str, Any] = {
    "temperature": partial(fit_temperature, from_logits=False),
    "platt": fit_platt,
    "beta": fit_beta,
    "isotonic": fit_isotonic,
    "venn_abers": fit_venn_abers,
}


def _stratified(y: np.ndarray, n_folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Shuffle the rows, put the events last, and deal them out in turn."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    deck = np.concatenate([shuffled[y[shuffled] != 1], shuffled[y[shuffled] == 1]])
    return [(np.setdiff1d(deck, deck[k::n_folds]), deck[k::n_folds]) for k in range(n_folds)]


def select_strategy(
    y_true: ArrayLike,
    P: ArrayLike,
    *,
    cv: Any = 5,
    scoring: str = "brier",
    pools: Sequence[str] = POOLS,
    calibrators: Sequence[str | None] = (None, *FITS),
    k: int = 3,
    n_bins: int = 10,
    level: float = 0.95,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int = 0,
) -> SimpleNamespace:
    """Every strategy's held-out score, and a paired t-test of its distance from the best.

    Weights are sampling weights. With ``groups``, give ``cv`` as (train, test) pairs.
    """
    from scipy.stats import t

    y, P = np.asarray(y_true), np.asarray(P, float)
    w = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    splits = _stratified(y, cv, seed) if isinstance(cv, int) else list(cv)

    def fit_source(source: Any, rows: np.ndarray) -> Callable[[Any], np.ndarray]:
        if isinstance(source, int):
            return lambda new: np.asarray(new)[source]
        options: Any = {"scoring": scoring, "k": min(k, len(P)), "sample_weight": w[rows]}
        return fit_pool(y[rows], P[:, rows], method=source, **options).predict

    def calibrated(pool: Callable, name: str | None, rows: np.ndarray) -> Callable:
        if name is None:
            return pool
        curve = FITS[name](y[rows], pool(P[:, rows]), sample_weight=w[rows])
        return lambda new: curve.predict(pool(new))

    held_out = np.concatenate([test for _, test in splits])
    outcomes, share = y[held_out], w[held_out] / w[held_out].sum()
    table = []
    for source in [*range(len(P)), *pools]:
        folds = [(fit_source(source, train), train, test) for train, test in splits]
        for name in calibrators:
            p = np.concatenate([calibrated(f, name, a)(P[:, b]) for f, a, b in folds])
            losses = row_losses(outcomes, p, scoring)
            row = SimpleNamespace(source=source, calibrator=name, losses=losses)
            row.score = share @ losses
            row.ece = ece(outcomes, p, n_bins=n_bins, sample_weight=share)
            table.append(row)
    table.sort(key=lambda row: row.score)

    best = table[0]
    keys = held_out if groups is None else np.asarray(groups)[held_out]
    unit = np.unique(keys, return_inverse=True)[1]
    n_units = 1 / np.square(np.bincount(unit, share)).sum()
    critical = t.isf((1 - level) / max(len(table) - 1, 2), n_units - 1)
    for row in table:
        row.difference = row.score - best.score
        totals = np.bincount(unit, share * (row.losses - best.losses - row.difference))
        row.standard_error = np.sqrt(totals @ totals * n_units / (n_units - 1))
        row.tied = row.difference <= critical * row.standard_error + 1e-9 * best.score
    everything = np.arange(len(y))
    predict = calibrated(fit_source(best.source, everything), best.calibrator, everything)
    return SimpleNamespace(table=table, best=SimpleNamespace(predict=predict))
