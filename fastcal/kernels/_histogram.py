"""Equal-width bins: the weight and the weighted probability of each outcome in each bin."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, inline, summing_helper
from fastcal.kernels._memory import as_integers
from fastcal.kernels._scan import HEADER, reducer
from fastcal.kernels._vector import (
    ROUNDER,
    TILE,
    add_pair,
    clip,
    larger,
    multiply_add,
    shift_right,
    square,
    to_bits,
    weight_at,
)

# After the header: the sums of (p - y)^2 and p^2, then cells[bin, outcome] = (weight, weight * p).
SQUARED_ERROR, SQUARED_PROB, CELLS = HEADER, HEADER + 1, HEADER + 2

MAX_COPIED_BINS = 1024


def histogram_width(n_bins: int) -> int:
    """The length of a row of sums."""
    return CELLS + 4 * n_bins


@inline
def _copy_gap(n_bins: int) -> int:
    # Neighbouring rows go to four copies, so that an addition need not wait for the last.
    return 4 * (n_bins + 2) if n_bins <= MAX_COPIED_BINS else 0


@inline
def _scratch_size(settings: Any) -> int:
    return TILE + 4 * (settings[0] + 2) + 3 * _copy_gap(settings[0])


@inline
def _open_bin(p: float, n_bins: int, closed_right: bool, dropped_bits: int) -> int:
    """As `bin_index`, but -1 or ``n_bins`` for the end that the bins leave open."""
    shifted = multiply_add(p, n_bins, ROUNDER)
    # Against the nearest edge, in units of the last place. Half a unit of p's own type decides
    # which way the edge rounds, and a tie rounds up.
    half = (1 << dropped_bits) >> 1
    margin = -half if closed_right else larger(half, 1)
    below = to_bits((shifted - ROUNDER) / n_bins) - to_bits(abs(p)) >= margin
    return to_bits(shifted) - to_bits(ROUNDER) - below


@inline
def bin_index(p: float, n_bins: int, closed_right: bool, dropped_bits: int) -> int:
    """The bin of ``p``, whose own float type has ``dropped_bits`` fewer bits than float64."""
    return clip(_open_bin(p, n_bins, closed_right, dropped_bits), 0, n_bins - 1)


@summing_helper
def _fold_histogram(
    y: Array, p: Array, w: Any, sums: Array, scratch: Array, settings: Any, row: int
) -> None:
    n_bins, closed_right, dropped_bits = settings
    dropped = np.int64(dropped_bits[row % dropped_bits.size])
    places, cells = as_integers(scratch), scratch[TILE:]
    squared_error = 0.0
    for i in range(p.size):
        event = shift_right(to_bits(y[i]), 61)
        places[i] = 4 * (_open_bin(p[i], n_bins, closed_right, dropped) + 1) + 2 * event
        squared_error += weight_at(w, i) * square(p[i] - y[i])
    sums[SQUARED_ERROR - HEADER] += squared_error
    gap = _copy_gap(n_bins)
    for quad in range(p.size >> 2):
        for copy in range(4):
            at = np.uint64(4 * quad + copy)
            add_pair(cells, places[at] + copy * gap, weight_at(w, at), weight_at(w, at) * p[at])
    for i in range(p.size & -4, p.size):
        add_pair(cells, places[i], weight_at(w, i), weight_at(w, i) * p[i])


@helper
def _merge_copies(scratch: Array, sums: Array, settings: Any) -> None:
    n_bins, gap = settings[0], _copy_gap(settings[0])
    cells, squared_prob = scratch[TILE:], sums[SQUARED_ERROR - HEADER]
    second, third, fourth = cells[gap:], cells[2 * gap :], cells[3 * gap :]
    for i in range(gap):
        cells[i] += second[i] + third[i] + fourth[i]
    for index in range(n_bins + 2):
        target, own = CELLS - HEADER + 4 * clip(index - 1, 0, n_bins - 1), cells[4 * index :]
        add_pair(sums, target, own[0], own[1])
        add_pair(sums, target + 2, own[2], own[3])
        squared_prob += 2.0 * own[3] - own[2]
    for i in range(4 * (n_bins + 2) + 3 * gap):
        cells[i] = 0.0
    sums[SQUARED_PROB - HEADER] = squared_prob


histogram = reducer(_fold_histogram, scratch_size=_scratch_size, flush=_merge_copies)
"""Settings: ``(n_bins, closed_right, dropped_bits)``, the last an array with an entry per row."""
