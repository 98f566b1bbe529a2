"""Arguments with an entry for each row, where no kernel will read and check them."""

from typing import Any

from fastcal._inputs import faults
from fastcal._inputs.containers import FLOAT64, as_column, as_floats, is_dask
from fastcal.kernels._jit import Array


def is_per_row(value: Any, n: int) -> bool:
    """Whether a keyword's value is to be cut along with ``n`` rows."""
    if is_dask(value):  # whose length would take a pass; it is refused when read
        return True
    is_array = bool(getattr(value, "shape", hasattr(value, "__array__")))
    return (is_array or isinstance(value, list | tuple)) and len(value) == n


def read_weights(sample_weight: Any, n: int, beside: str) -> Array:
    """Checked weights for the ``n`` rows of the argument named ``beside``."""
    w = as_floats(as_column(sample_weight, "sample_weight"), "sample_weight")
    if len(w) != n:
        raise ValueError(f"sample_weight has {len(w)} rows but {beside} has {n}")
    faults.check_weights(w, "sample_weight", faults.locator(w.shape))
    return w.astype(FLOAT64, copy=False)
