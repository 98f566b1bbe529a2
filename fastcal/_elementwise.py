"""Runs a checked curve over scores of any shape."""

from typing import Any

import numpy as np

from fastcal._inputs import as_floats, faults, is_dask
from fastcal._inputs.options import omits_missing
from fastcal._inputs.sample import frozen
from fastcal.kernels._jit import Array, Kernel
from fastcal.kernels._launcher import count_chunks, launch
from fastcal.kernels._scan import CLEAN, HAS_MISSING

_LOGIT_CURE = (
    'turn them into probabilities, or fit with transform="identity" or isotonic regression'
)


def transform_rows(
    curve: Kernel, settings: Any, rows: Array, n_rows: int, domain: int, nan_policy: str,
    shape: tuple[int, ...], name: str = "score",
) -> Array:  # fmt: skip
    """Apply row ``k`` of the settings to row ``k`` of the scores, which may repeat.

    ``shape`` and ``name`` only word errors.
    """
    omit = omits_missing(nan_policy)
    out = np.empty((n_rows, rows.shape[1]))
    n_pieces = n_rows * count_chunks(rows.shape[1])
    status = launch(curve, n_pieces, 4 * out.size, frozen(rows), domain, settings, out)
    if status > (HAS_MISSING if omit else CLEAN):
        faults.check_values(rows, name, domain, omit, faults.locator(shape), _LOGIT_CURE)
    return out


def transform(
    curve: Kernel, settings: Any, scores: Any, domain: int, nan_policy: str, name: str = "score"
) -> Any:
    """Apply one curve to every score; a single number gives a float."""
    if type(scores) is not np.ndarray and is_dask(scores):
        from fastcal._inputs.lazy.mapping import Job, map_chunks

        job = Job(transform, curve, settings, domain=domain, nan_policy=nan_policy, name=name)
        return map_chunks(job, scores, name)
    array = as_floats(scores, name)
    rows = array[None] if array.ndim == 1 else array.reshape(1, -1)
    out = transform_rows(curve, settings, rows, 1, domain, nan_policy, array.shape, name)
    if array.ndim == 1:
        return out[0]
    return out.reshape(array.shape) if array.ndim else out.item()
