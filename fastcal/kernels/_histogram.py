"""Equal-width bins: the weight and the weighted probability of each outcome in each bin."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, inline, kernel, summing_kernel
from fastcal.kernels._scan import HEADER, reducer
from fastcal.kernels._vector import TILE, add_pair, clip, from_bits, to_bits, weight_at

# After the header: the sums of (p - y)^2 and p^2, then cells[bin, outcome] = (weight, weight * p).
SQUARED_ERROR, SQUARED_PROB, CELLS = HEADER, HEADER + 1, HEADER + 2

_WHOLE = 2.0**52  # adding it rounds to a whole number, held in the low bits
MAX_COPIED_BINS = 1024


def histogram_width(n_bins: int) -> int:
    """The length of a row of sums."""
    return CELLS + 4 * n_bins


@inline
def _count_copies(n_bins: int) -> int:
    # Neighbouring rows go to different copies, so that an addition need not wait for the last.
    return 4 if n_bins <= MAX_COPIED_BINS else 1


@inline
def _scratch_size(settings: Any) -> int:
    return TILE + 4 * settings[0] * _count_copies(settings[0])


@inline
def bin_index(p: float, n_bins: int, closed_right: bool, dropped_bits: int) -> int:
    """The bin of ``p``, whose own float type has ``dropped_bits`` fewer bits than float64."""
    nearest = (p * n_bins + _WHOLE) - _WHOLE
    half = (1 << dropped_bits) >> 1
    edge = (to_bits(nearest / n_bins) + half) & -(1 << dropped_bits)
    # p <= edge exactly when p is below the next float up.
    index = nearest - (1.0 if p < from_bits(edge + closed_right) else 0.0)
    return to_bits(clip(index, 0.0, n_bins - 1.0) + _WHOLE) - to_bits(_WHOLE)


@summing_kernel
def _fold_histogram(
    y: Array, p: Array, w: Any, sums: Array, scratch: Array, settings: Any, row: int
) -> None:
    n_bins, closed_right, dropped_bits = settings
    dropped = np.int64(dropped_bits[row % dropped_bits.size])
    places, cells = scratch[:TILE].view(np.int64), scratch[TILE:]
    squared_error = squared_prob = 0.0
    for i in range(p.size):
        places[i] = 4 * bin_index(p[i], n_bins, closed_right, dropped) + (2 if y[i] > 0.0 else 0)
        squared_error += weight_at(w, i) * (p[i] - y[i]) ** 2
        squared_prob += weight_at(w, i) * p[i] ** 2
    sums[SQUARED_ERROR - HEADER] += squared_error
    sums[SQUARED_PROB - HEADER] += squared_prob
    gap = 4 * n_bins if _count_copies(n_bins) > 1 else 0
    for quad in range(p.size >> 2):
        for copy in range(4):
            i = 4 * quad + copy
            add_pair(cells, places[i] + copy * gap, weight_at(w, i), weight_at(w, i) * p[i])
    for i in range(p.size & -4, p.size):
        add_pair(cells, places[i], weight_at(w, i), weight_at(w, i) * p[i])


@kernel
def _merge_copies(scratch: Array, sums: Array, settings: Any) -> None:
    cells = sums[CELLS - HEADER :]
    for copy in range(_count_copies(settings[0])):
        source = scratch[TILE + copy * cells.size :]
        for i in range(cells.size):
            cells[i] += source[i]
            source[i] = 0.0


histogram = reducer(_fold_histogram, scratch_size=_scratch_size, flush=_merge_copies)
"""Settings: ``(n_bins, closed_right, dropped_bits)``, the last an array with an entry per row."""
