"""Keys that mark rows as belonging together."""

from typing import Any

import numpy as np

from fastcal._inputs.containers import as_column, find_missing
from fastcal.kernels._jit import Array


def read_groups(groups: Any, n: int) -> tuple[Array, Array]:
    """The distinct keys in order, and each row's index into them."""
    keys = as_column(groups, "groups")
    if len(keys) != n:
        raise ValueError(f"groups has {len(keys)} rows but the predictions have {n}")
    if (missing := find_missing(keys)).any():
        raise ValueError(f"groups is missing at position {missing.argmax()}")
    try:
        return np.unique(np.ma.getdata(keys), return_inverse=True)
    except TypeError:
        raise TypeError("groups mixes types of key that cannot be compared") from None
