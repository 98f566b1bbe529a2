"""Seeded cross-validation folds."""

from typing import Any

import numpy as np

from fastcal._inputs.options import check_count
from fastcal.kernels._jit import Array

MAX_FOLDS = 10_000


def assign_folds(outcomes: Array, n_folds: int, seed: Any, groups: Array | None = None) -> Array:
    """Each row's fold, with every fold given a like share of the rows and of the events.

    ``outcomes`` are 0 or 1. ``groups`` are integer keys, and rows that share one stay together.
    """
    n_folds = check_count("cv", n_folds, 2, MAX_FOLDS)
    if groups is None:
        rates: Array = np.asarray(outcomes, np.uint8)
    else:
        groups = np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(groups)
        rates = np.bincount(groups, outcomes) / sizes
    if len(rates) < n_folds:
        unit = "rows" if groups is None else "groups"
        raise ValueError(
            f"cv={n_folds} needs at least {n_folds} {unit}, but there are {len(rates)}"
        )
    order = np.random.default_rng(seed).permutation(len(rates))
    order = order[rates[order].argsort(kind="stable")]
    folds = np.empty(len(rates), np.intp)
    # Dealt in turn like cards, so that neighbours in the order of event rate go to different folds.
    folds[order] = np.arange(len(rates)) % n_folds
    return folds if groups is None else folds[groups]
