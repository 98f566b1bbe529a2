"""The accumulator's pass: the histogram, the log loss and the residual grid from one read."""

from typing import Any

import numpy as np

from fastcal.kernels._elementary import sigmoid
from fastcal.kernels._histogram import CELLS, _fold_histogram, _merge_copies, _scratch_size
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._scan import HEADER, Context, reducer
from fastcal.kernels._scores import _fold_log_loss, _fold_logit_loss
from fastcal.kernels._smooth import _fold_residuals
from fastcal.kernels._vector import masked
from fastcal.kernels._views import part


@helper
def _fold_stream(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    n_bins, _, _, logits, _ = context.settings
    copy, loss = part(context.spare, 1, 0, p.size), sums[CELLS - HEADER + 4 * n_bins :]
    for i in range(p.size):
        copy[i] = p[i]
    if logits:
        _fold_logit_loss(y, copy, w, loss, context)
        for i in range(p.size):
            p[i] = sigmoid(p[i])
    else:
        _fold_log_loss(y, copy, w, loss, context)
    _fold_histogram(y, p, w, sums, context)
    _fold_residuals(y, p, w, loss[1:], context)  # last, as it overwrites the tile


stream = reducer(_fold_stream, scratch_size=_scratch_size, flush=_merge_copies)
"""Sums: the histogram's, the log loss, and then the grid's without their header.

Settings: the histogram's three, whether the values are logits to be read as RANKS, and ``eps``.
"""


@kernel
def add_compensated(held: Array, sums: Array) -> Array:
    """``held + sums``, where ``held[0]`` is a running total and ``held[1]`` its rounding error."""
    out, width = np.empty(held.shape), sums.shape[1]
    for row in range(sums.shape[0]):
        old, errors, new = held[0, row], held[1, row], sums[row]
        totals, new_errors = out[0, row], out[1, row]
        for i in range(width):
            totals[i] = total = old[i] + new[i]
            from_new = total - old[i]
            lost = (old[i] - (total - from_new)) + (new[i] - from_new)  # NaN if a loss is infinite
            new_errors[i] = errors[i] + masked(lost, lost == lost)
    return out
