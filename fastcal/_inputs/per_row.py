"""Arguments with an entry for each row, where no kernel will read and check them."""

from collections.abc import Mapping
from typing import Any

from fastcal._inputs import faults
from fastcal._inputs.containers import FLOAT64, as_array, as_column, as_floats, is_dask
from fastcal.kernels._jit import Array


def _is_per_row(value: Any, n: int) -> bool:
    if is_dask(value):  # whose length would take a pass; it is refused when read
        return True
    is_array = bool(getattr(value, "shape", hasattr(value, "__array__")))
    return (is_array or isinstance(value, list | tuple)) and len(value) == n


def read_per_row(options: Mapping[str, Any], n: int, never: tuple[str, ...]) -> dict[str, Array]:
    """The keywords that are to be cut along with ``n`` rows, as arrays."""
    return {
        name: as_array(value, name)
        for name, value in options.items()
        if name not in never and _is_per_row(value, n)
    }


def read_weights(sample_weight: Any, n: int, beside: str) -> Array:
    """Checked weights for the ``n`` rows of the argument named ``beside``."""
    w = as_floats(as_column(sample_weight, "sample_weight"), "sample_weight")
    if len(w) != n:
        raise ValueError(f"sample_weight has {len(w)} rows but {beside} has {n}")
    faults.check_weights(w, "sample_weight", faults.locator(w.shape))
    return w.astype(FLOAT64, copy=False)
