"""Turns ``cv`` into rows to fit on and rows to score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from fastcal._folds import MAX_FOLDS, assign_folds
from fastcal._inputs.options import check_count
from fastcal.calibrators.pool._rows import Rows
from fastcal.kernels._jit import Array

_MOST_DEALT = 1 << 22  # beyond this many copies of rows, their folds are drawn and not dealt


@dataclass(frozen=True)
class Part:
    """Some of the usable rows, and their weights."""

    index: Array
    weights: Array | None


Split = tuple[Part, Part]


def _part(index: Array, w: Array | None) -> Part:
    return Part(index, None if w is None else w[index])


def seeded_splits(y: Array, w: Array | None, cv: int, seed: Any, groups: Any) -> list[Split]:
    """Stratified folds that keep each row, and each group, whole."""
    folds = assign_folds(y, cv, seed, groups)
    held_out = (folds == fold for fold in range(cv))
    return [(_part(np.flatnonzero(~out), w), _part(np.flatnonzero(out), w)) for out in held_out]


def splits_of_counts(y: Array, counts: Array, cv: int, seed: Any) -> list[Split]:
    """Folds of the rows that the counts stand for, so that one row's copies may be parted."""
    cv = check_count("cv", cv, 2, MAX_FOLDS)
    if counts.sum() <= _MOST_DEALT:
        row = np.arange(len(y)).repeat(counts.astype(np.intp))
        folds = assign_folds(y[row], cv, seed)
        held_out: Any = (np.bincount(row, folds == fold) for fold in range(cv))
    else:
        shares = np.full(cv, 1 / cv)
        held_out = np.random.default_rng(seed).multinomial(counts.astype(np.int64), shares).T * 1.0
    pairs = ((counts - out, out) for out in held_out)
    return [(_part(np.flatnonzero(a), a), _part(np.flatnonzero(b), b)) for a, b in pairs]


def _pairs(cv: Any, whole: Rows, groups: Any) -> Iterator[Any]:
    if hasattr(cv, "get_n_splits"):
        cv = cv.split(whole.sample.p.T, (whole.sample.y[0] > 0).astype(int), groups)
    elif isinstance(cv, str | bytes) or not isinstance(cv, Iterable):
        raise TypeError(
            "cv must be a number of folds, a scikit-learn splitter, or (train, test) pairs of "
            f"row numbers; got {cv!r}"
        )
    return iter(cv)


def _positions(rows: Any, n: int, number: int) -> Array:
    index = np.asarray(rows)
    if index.dtype == bool and index.shape == (n,):
        return np.flatnonzero(index)
    if index.ndim != 1 or (
        index.size and (index.dtype.kind not in "iu" or index.min() < 0 or index.max() >= n)
    ):
        raise ValueError(f"split {number} of cv must hold row numbers from 0 to {n - 1}, or masks")
    return index.astype(np.intp, copy=False)


def given_splits(cv: Any, whole: Rows, usable: Rows, groups: Any) -> list[Split]:
    """A splitter's folds. It sees all the user's rows, so that positions keep their meaning."""
    n, splits = whole.sample.n, []
    w = None if usable.sample.w is None else usable.sample.w[0]
    kept = np.ones(n, bool) if usable.kept is None else usable.kept
    renumbered = kept.cumsum() - 1
    for number, pair in enumerate(islice(_pairs(cv, whole, groups), MAX_FOLDS + 1)):
        if number == MAX_FOLDS:
            raise ValueError(f"cv gives more than {MAX_FOLDS:,} splits")
        if isinstance(pair, Integral) or len(pair) != 2:
            raise ValueError(
                "cv must give (train, test) pairs; for fold numbers use PredefinedSplit"
            )
        train, test = (_positions(rows, n, number) for rows in pair)
        if (shared := np.isin(test, train, kind="table")).any():
            raise ValueError(f"split {number} of cv both fits and scores row {test[shared][0]}")
        train, test = (renumbered[rows[kept[rows]]] for rows in (train, test))
        if test.size and not train.size:
            raise ValueError(f"split {number} of cv has no complete row with weight to fit on")
        if test.size:
            splits.append((_part(train, w), _part(test, w)))
    if not splits:
        raise ValueError("cv holds out no complete row with weight")
    return splits
