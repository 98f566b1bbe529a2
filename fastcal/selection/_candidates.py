"""Fits every strategy inside each fold, and predicts the rows held out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastcal.calibrators import fit_beta, fit_isotonic, fit_platt, fit_venn_abers
from fastcal.calibrators.pool import FittedPool, fit_pool
from fastcal.calibrators.pool.fitted import SINGLE
from fastcal.calibrators.temperature import fit_temperature
from fastcal.kernels._jit import Array
from fastcal.selection._splits import Part, Split

CALIBRATORS: dict[str, Callable[..., Any]] = {
    "temperature": partial(fit_temperature, from_logits=False),
    "platt": fit_platt,
    "beta": fit_beta,
    "isotonic": fit_isotonic,
    "venn_abers": fit_venn_abers,
}

_BATCH = 1 << 20  # predictions calibrated in one call; more would only take memory


def _fit_each(name: str, y: Array, pooled: Array, w: Array | None) -> Callable[[Array], Any]:
    """Fit a calibrator to each row of ``pooled``, and return what applies them all."""
    fit = partial(CALIBRATORS[name], y, sample_weight=w)
    if name != "temperature":
        return fit(pooled, axis=-1).predict
    each = [fit(p) for p in pooled]  # it would take a matrix for classes
    return lambda new: np.array([fitted.predict(p) for fitted, p in zip(each, new, strict=True)])


@dataclass
class Candidates:
    """Each source, which is a model's index or a pool's method, with each calibrator or None."""

    y: Array
    P: Array
    sources: Sequence[int | str]
    calibrators: Sequence[str | None]
    scoring: str
    k: int

    def __post_init__(self) -> None:
        size = max(_BATCH // len(self.y), 1)
        self.batches = [slice(at, at + size) for at in range(0, len(self.sources), size)]

    def fit_source(self, source: int | str, y: Array, P: Array, w: Array | None) -> FittedPool:
        if isinstance(source, str):
            return fit_pool(y, P, method=source, scoring=self.scoring, k=self.k, sample_weight=w)
        return FittedPool(SINGLE, np.eye(1, len(P), source)[0])

    def fit_fold(self, train: Part) -> "Fold":
        y, P, w = self.y[train.index], self.P.take(train.index, axis=1), train.weights
        fold = Fold([self.fit_source(source, y, P, w) for source in self.sources], {})
        names = [name for name in self.calibrators if name is not None]
        for batch in self.batches if names else ():
            pooled = fold.pooled(batch, P)
            for name in names:
                fold.calibrators[batch.start, name] = _fit_each(name, y, pooled, w)
        return fold

    def held_out(self, folds: list["Fold"], splits: list[Split]) -> Iterator[tuple[Any, Array]]:
        """Predictions for all the folds' test rows, end to end, for a batch of sources at a time.

        Each comes with its place in an array of shape (calibrators, sources).
        """
        tests = [self.P.take(test.index, axis=1) for _, test in splits]
        for batch in self.batches:
            pooled = [fold.pooled(batch, P) for fold, P in zip(folds, tests, strict=True)]
            for row, name in enumerate(self.calibrators):
                parts = [
                    p if name is None else fold.calibrators[batch.start, name](p)
                    for fold, p in zip(folds, pooled, strict=True)
                ]
                yield (row, batch), np.concatenate(parts, axis=1)


@dataclass
class Fold:
    """All that was fitted to one fold's training rows."""

    pools: list[FittedPool]
    calibrators: dict[tuple[int, str], Any]

    def pooled(self, batch: slice, P: Array) -> Array:
        rows = [
            P[pool.weights.argmax()] if pool.method == SINGLE else pool.predict(P)
            for pool in self.pools[batch]
        ]
        return np.array(rows, np.float64)
