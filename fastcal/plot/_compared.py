"""One or several named models, checked and cut to the rows that they share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcal._inputs import read
from fastcal._inputs.groups import read_groups
from fastcal._ordering import survey
from fastcal.decisions._stakes import NAMES, Stakes, check_stakes, read_stakes
from fastcal.kernels._jit import Array
from fastcal.uncertainty._rows import Rows

MAX_MODELS = 100

_FLOAT_TYPES = {29: np.float32, 42: np.float16}  # by the bits that they lack


@dataclass(frozen=True)
class Compared:
    """Complete rows of positive weight."""

    y: Array
    """0 or 1."""
    models: dict[str, Array]
    """A lone model without a name goes under ``""``."""
    w: Array | None
    groups: Array | None
    stakes: dict[str, Any]
    """Keywords for `decide`, if any were given."""
    n_dropped: int

    def shows_noise(self, weight_kind: str | None) -> bool:
        """Whether there are enough rows or groups for sampling noise to be estimated."""
        counts = self.w is not None and weight_kind == "frequency"
        p = next(iter(self.models.values()))[:, None]
        try:
            Rows(self.y, p, self.w, counts=counts, groups=self.groups).settled()
        except ValueError:
            return False
        return True


def read_compared(
    y_true: Any, y_prob: Any, sample_weight: Any, axis: int | None, pos_label: Any,
    nan_policy: str, domain: int, *, label: Any = None, groups: Any = None,
    stakes: Stakes | None = None, name: str = "y_prob",
) -> Compared:  # fmt: skip
    """Check a user's arguments. ``stakes`` is (value, cost, success rate)."""
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain, name
    ).converted()
    names = _names(sample.names or _lone_name(y_prob, sample.n_rows), sample.shape, label)
    survey(sample)
    if len(sample.y) > 1 or (sample.weighted and len(sample.w) > 1):
        raise ValueError("the models must share one y_true and one sample_weight")
    sample = sample.as_probabilities()
    codes = None if groups is None else read_groups(groups, sample.n)[1]
    terms = () if stakes is None else read_stakes(*stakes, n=sample.n)
    w = sample.w[0] if sample.weighted else None

    counted = np.ones(sample.n, bool) if w is None else w > 0
    kept = counted.copy()
    if terms and (missing := check_stakes(terms, sample.omit, sample.w)) is not None:
        kept &= ~missing
    if sample.omit:
        kept &= ~(np.isnan(sample.p).any(axis=0) | np.isnan(sample.y[0]))
    if not (n_kept := int(np.count_nonzero(kept))):
        raise ValueError("no rows are left: none has an outcome and every model's prediction")

    def cut(column: Any) -> Any:
        return column[kept] if n_kept < sample.n and isinstance(column, np.ndarray) else column

    # Each model keeps its own float type, by which bin edges are rounded.
    bits = np.broadcast_to(sample.dropped_bits, len(names)).tolist()
    models = {
        name: cut(p).astype(_FLOAT_TYPES.get(lacking, p.dtype), copy=False)
        for name, p, lacking in zip(names, sample.p, bits, strict=True)
    }
    return Compared(
        (cut(sample.y[0]) > 0).view(np.uint8),
        models,
        cut(w),
        codes if codes is None or n_kept == sample.n else np.unique_inverse(codes[kept])[1],
        dict(zip(NAMES, map(cut, terms), strict=False)),
        int(np.count_nonzero(counted)) - n_kept,
    )


def _lone_name(y_prob: Any, n_models: int) -> list[Any] | None:
    """The name of a data frame's only column, or of a series."""
    columns = getattr(y_prob, "column_names", getattr(y_prob, "columns", None))
    name = getattr(y_prob, "name", None) if columns is None else columns[0]
    return [name] if n_models == 1 and isinstance(name, str) else None


def _names(given: list[Any] | None, shape: tuple[int, ...], label: Any) -> list[str]:
    if len(shape) > 1:
        raise ValueError(f"the models must lie along one axis, but have shape {shape}")
    count = shape[0] if shape else 1
    if count > MAX_MODELS:
        raise ValueError(
            f"{count:,} models are too many to show; the limit is {MAX_MODELS}. "
            "If these are the rows, axis= names the wrong axis"
        )
    if label is not None:
        given = list(label) if isinstance(label, list | tuple) else [label]
        if len(given) != count:
            raise ValueError(f"label must be a list of {count} names, one for each model")
    names = list(map(str, given or ([f"model {k}" for k in range(count)] if shape else [""])))
    if len(set(names)) < count:
        raise ValueError(f"two models are named {max(names, key=names.count)!r}")
    return names
