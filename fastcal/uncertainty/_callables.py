"""The slower path: any callable, called once for each draw."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from fastcal._inputs import as_array
from fastcal._inputs.containers import find_missing
from fastcal._inputs.faults import OMIT_HINT
from fastcal._inputs.groups import read_groups
from fastcal._inputs.options import omits_missing
from fastcal._inputs.per_row import read_per_row
from fastcal.kernels._jit import Array
from fastcal.uncertainty._draws import in_batches
from fastcal.uncertainty._metrics import Metric
from fastcal.uncertainty._reading import read_rows, shared_rows
from fastcal.uncertainty._rows import Rows

_NEVER_PER_ROW = ("labels", "sample_weight")


class Caller:
    """Calls a metric on chosen rows of the user's arrays, with its per-row keywords."""

    def __init__(self, metric: Metric, n: int) -> None:
        self.metric = metric
        self.per_row = read_per_row(metric.options, n, _NEVER_PER_ROW)

    def __call__(self, y: Array, p: Array, index: Array, w: Any) -> float:
        """``y`` and ``p`` already hold the rows at ``index``."""
        own = {key: value[index] for key, value in self.per_row.items()}
        value = self.metric(y, p, **own, sample_weight=w)
        if not (isinstance(value, Real) or getattr(value, "ndim", None) == 0):
            raise TypeError(f"the metric must return one number, not a {type(value).__name__}")
        return float(value)


def numbered_rows(options: Any, groups: Any, arrays: dict[str, Array]) -> tuple[Rows, int]:
    """The complete rows, whose ``y`` is their position; and how many had a missing value."""
    omit, n = omits_missing(options.get("nan_policy", "raise")), len(next(iter(arrays.values())))
    if options.get("axis") is not None:
        raise ValueError("axis= needs a built-in metric; pass one model at a time")
    weights = {key: options.get(key) for key in ("sample_weight", "weight_kind")}
    rows = read_rows(None, np.zeros(n), weights, None)[1][0]
    missing = np.zeros(n, bool)
    for name, array in arrays.items():
        if len(array) != n:
            raise ValueError(f"{name} has {len(array)} rows but {next(iter(arrays))} has {n}")
        missing |= find_missing(array).reshape(n, -1).any(1) & (rows.weights(slice(None)) > 0)
        if missing.any() and not omit:
            raise ValueError(f"{name} is missing at position {missing.argmax()}; {OMIT_HINT}")
    codes = None if groups is None else read_groups(groups, n)[1]
    (rows,), _ = shared_rows(Rows(np.arange(n), rows.p, rows.w, missing, 0, rows.counts, codes))
    return rows, int(missing.sum())


def as_arrays(**containers: Any) -> dict[str, Array]:
    """The containers as arrays with rows along the first axis."""
    arrays = {name: as_array(container, name) for name, container in containers.items()}
    for name, array in arrays.items():
        if array.ndim == 0:
            raise ValueError(f"{name} must be an array or a list with an entry for each row")
    return arrays


def one_at_a_time(draw: Callable[[], float], n_draws: int) -> Array:
    """The cost of a callable is unknown, so progress advances after each draw."""
    return in_batches(lambda count: np.array([draw()]), n_draws, 1)


def resample_callable(
    evaluate: Callable[[Array, Any], float], rows: Rows, n_draws: int, seed: Any
) -> Array:
    """Draws of ``evaluate(index, weights)``, which scores the user's rows at ``index``."""
    rng = np.random.default_rng(seed)

    def draw() -> float:
        if rows.counts:
            counts = rng.multinomial(round(rows.total), rows.w / rows.total)
            return evaluate(rows.y[counts > 0], counts[counts > 0].astype(float))
        index = rng.integers(rows.n_units, size=rows.n_units)
        if rows.groups is not None:
            times = np.bincount(index, minlength=rows.n_units)[rows.groups]
            index = np.repeat(np.arange(rows.n), times)
        return evaluate(rows.y[index], None if rows.w is None else rows.w[index])

    return one_at_a_time(draw, n_draws)
