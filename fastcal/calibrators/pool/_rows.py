"""The rows on which several models are compared."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastcal._inputs import Sample, as_floats, read
from fastcal._inputs.containers import FLOATS
from fastcal._inputs.models import Models
from fastcal._inputs.sample import frozen
from fastcal._ordering import survey
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._pool_loss import CHECK, DERIVATIVES, EACH_BRIER, UNUSABLE, pool_pass, side_of

DEFAULT_EPS = 1e-7
"""That of `geometric_mean` and `logit_mean`."""

_PARTIAL_SUMS = 1 << 22  # how many may wait to be merged


@dataclass
class Rows:
    """Outcomes and weights of shape (1, n), and predictions of shape (models, n)."""

    sample: Sample
    names: tuple[str, ...] | None
    model_axis: int
    kept: Array | None = None
    """Which of the user's rows these are, if not all."""
    n_dropped = 0

    def sums(self, kind: int, eps: float, weights: Array, stride: int = 1) -> Array:
        """The sums of `pool_pass`."""
        sample = self.sample
        side = 1 if kind in (CHECK, EACH_BRIER) else side_of(sample.n_rows)
        width = DERIVATIVES + (sample.n_rows if kind == EACH_BRIER else side * side)
        chunk = max(CHUNK * stride, sample.n // (_PARTIAL_SUMS // width))
        parts = np.zeros((count_chunks(sample.n, chunk), width))
        job = sample.y, sample.p, sample.w, chunk, stride, kind, eps, weights, side, parts
        launch(pool_pass, len(parts), sample.p.size * side // stride, *job)
        return parts[0] if len(parts) == 1 else np.add.reduce(parts)

    def checked(self, kind: int, weights: Array) -> tuple["Rows", Array]:
        """The rows that have weight, an outcome and every prediction, and a pass over them."""
        sums = self.sums(kind, DEFAULT_EPS, weights)
        if sums[UNUSABLE]:
            return self._complete().checked(kind, weights)
        self.sample.check(sums[None])
        return self, sums

    def _complete(self) -> "Rows":
        sample = self.sample
        survey(sample)  # raises for whatever may not be left out
        kept = ~(np.isnan(sample.p).any(axis=0) | np.isnan(sample.y[0]))
        counted = np.ones(sample.n, bool) if sample.w is None else sample.w[0] > 0
        kept &= counted
        if not kept.any():
            raise ValueError("no rows are left: none has an outcome and every model's prediction")
        y, p, w = (
            None if array is None else frozen(array.compress(kept, axis=1))
            for array in (sample.y, sample.p, sample.w)
        )
        rows = replace(self, sample=sample.replace(y=y, p=p, w=w, n=int(kept.sum())), kept=kept)
        rows.n_dropped = int(counted.sum()) - rows.sample.n
        return rows


def _matrix(models: Models, P: Any) -> Array:
    if not isinstance(models.rows, list):
        return as_floats(models.rows, "P")
    if hasattr(P, "iloc") and all(row.dtype in FLOATS for row in models.rows):
        return as_floats(P, "P").T  # no copy, where pandas holds the columns together
    labels = models.names or range(len(models.rows))
    pairs = zip(models.rows, labels, strict=True)
    return np.array([as_floats(row, f"model {label!r}") for row, label in pairs])


def read_rows(
    y: Any, P: Any, sample_weight: Any, model_axis: int, pos_label: Any, nan_policy: str
) -> Rows:
    """Line up a user's arguments. Their values are unchecked until `Rows.checked`."""
    models = Models(P, model_axis)
    if not models.shape:
        raise ValueError("P must hold several models' predictions; for a single model pass [p]")
    if models.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"each model's predictions have shape {models.shape}, but must be one probability "
            "for each case; for the output of predict_proba pass its column [:, 1]"
        )
    names = None if models.names is None else tuple(map(str, models.names))
    if names and len(set(names)) < len(names):
        raise ValueError(f"two models are named {max(names, key=names.count)!r}")
    matrix = _matrix(models, P)
    if hasattr(y, "__len__") and np.shape(y)[:1] == matrix.shape[:1] != matrix.shape[1:]:
        raise ValueError(
            f"y_true has {len(y)} rows but P has {matrix.shape[1]} for each of {len(matrix)} "
            f"models; if its models lie along the other axis, pass model_axis={int(not model_axis)}"
        )
    sample = read(y, matrix[0], sample_weight, None, pos_label, nan_policy).converted()
    sample.p, sample.n_rows, sample.shape = frozen(matrix), len(matrix), (len(matrix),)
    sample.names, sample.logit_cure = models.names, "turn them into probabilities first"
    return Rows(sample, names, -1 if model_axis and names is None else 0)
