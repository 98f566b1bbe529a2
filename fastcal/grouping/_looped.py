"""Any other callable, called once for each group."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from fastcal._inputs import as_array, faults, named_columns
from fastcal._inputs.containers import find_missing
from fastcal._inputs.groups import read_slots
from fastcal._inputs.labels import plain
from fastcal._inputs.options import omits_missing
from fastcal._inputs.per_row import read_per_row, read_weights
from fastcal.kernels._jit import Array

_NEVER_PER_ROW = ("labels", "thresholds")


def _with_rows(container: Any, name: str) -> Array:
    array = as_array(container, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must have an entry for each row; pass one model at a time")
    return array


def _take(container: Any, rows: Array) -> Any:
    """Rows of an array or a data frame, which keeps its columns' names."""
    if hasattr(container, "take") and not isinstance(container, np.ndarray):
        return container.take(rows)
    return container[rows]


def looped(
    function: Callable[..., Any], y_true: Any, y_prob: Any, groups: Any, options: dict[str, Any]
) -> tuple[Array, Array, Array]:
    """The keys, their counts, and what ``function`` makes of the rows of each that count."""
    if options.pop("axis", None) is not None:
        raise ValueError("axis= needs one of fastcal's binary metrics; pass one model at a time")
    omit = omits_missing(options.pop("nan_policy", "raise"))
    y, p = _with_rows(y_true, "y_true"), _with_rows(y_prob, "y_prob")
    if len(y) != (n := len(p)):
        raise ValueError(f"y_true has {len(y)} rows but y_prob has {n}")
    if p.size == 0:
        raise ValueError("y_prob is empty")
    slots, w = read_slots(groups, n, omit), options.pop("sample_weight", None)
    per_row = read_per_row(options, n, _NEVER_PER_ROW)
    codes = slots.codes()
    if w is not None:
        per_row["sample_weight"] = w = read_weights(w, n, "y_prob")
        codes[w == 0] = -1
    for name, array in (("y_true", y), ("y_prob", p)):
        missing = find_missing(array).reshape(n, -1).any(axis=1) & (codes >= 0)
        if missing.any() and not omit:
            raise ValueError(
                f"{name} is missing at position {missing.argmax()}; {faults.OMIT_HINT}"
            )
        codes[missing] = -1
    sizes = np.bincount(codes + 1, minlength=len(slots.keys) + 1)
    used = sizes[1:] > 0
    if not used.any():
        raise ValueError("no rows are left: each has a missing value or no weight")
    members = np.split(codes.argsort(kind="stable")[sizes[0] :], sizes[1:][used].cumsum()[:-1])
    predictions, values = y_prob if named_columns(y_prob) else p, []
    for key, rows in zip(slots.keys[used], members, strict=True):
        own = {name: array[rows] for name, array in per_row.items()}
        try:
            values.append(function(y[rows], _take(predictions, rows), **options | own))
        except Exception as fault:
            fault.add_note(f"This was in group {plain(key)!r}; any position counts within it.")
            raise
    counts = sizes if w is None else np.bincount(codes + 1, w, len(sizes))
    numbers = all(isinstance(v, Real) or getattr(v, "ndim", None) == 0 for v in values)
    return slots.keys[used], counts[1:][used], np.fromiter(values, float if numbers else object)
