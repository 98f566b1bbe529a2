"""Equal-width bins: the weight and the weighted probability of each outcome in each bin."""

from typing import Any

import numpy as np

from fastcal.kernels._access import load, store
from fastcal.kernels._jit import Array, helper, signed
from fastcal.kernels._lanes import LANES, sum_lanes
from fastcal.kernels._scan import HEADER, Context, look_ahead, reducer
from fastcal.kernels._vector import (
    ROUNDER,
    add_pair,
    clip,
    larger,
    multiply_add,
    shift_right,
    to_bits,
    weight_at,
    where,
)
from fastcal.kernels._views import as_integers, padded

# After the header: the sums of (p - y)^2 and p^2, then cells[bin, outcome] = (weight, weight * p).
SQUARED_ERROR, SQUARED_PROB, CELLS = HEADER, HEADER + 1, HEADER + 2

MAX_COPIED_BINS = 1024

_LAG = 4 * LANES  # how far the additions run behind the search for their bins


def histogram_width(n_bins: int) -> int:
    """The length of a row of sums."""
    return CELLS + 4 * n_bins


@helper
def _copy_gap(n_bins: int, length: int) -> int:
    # Neighbouring rows go to four copies, so that an addition need not wait for the last.
    return 4 * (n_bins + 2) if (n_bins <= MAX_COPIED_BINS) & (length > 16 * n_bins) else 0


@helper
def _scratch_size(settings: Any) -> int:
    return 4 * (settings[0] + 2) * (4 if settings[0] <= MAX_COPIED_BINS else 1)


@helper
def _open_bin(p: Any, n_bins: int, closed_right: bool, dropped_bits: int) -> Any:
    """As `bin_index`, but -1 or ``n_bins`` for the end that the bins leave open."""
    shifted = multiply_add(p, n_bins, ROUNDER)
    # Against the nearest edge, in units of the last place. Half a unit of p's own type decides
    # which way the edge rounds, and a tie rounds up.
    half = (1 << dropped_bits) >> 1
    margin = -half if closed_right else larger(half, 1)
    below = to_bits((shifted - ROUNDER) / n_bins) - to_bits(abs(p)) > margin - 1
    return to_bits(shifted) - to_bits(ROUNDER) + where(below, -1, 0)


@helper
def bin_index(p: float, n_bins: int, closed_right: bool, dropped_bits: int) -> int:
    """The bin of ``p``, whose own float type has ``dropped_bits`` fewer bits than float64."""
    return clip(_open_bin(p, n_bins, closed_right, dropped_bits), 0, n_bins - 1)


@helper
def _fold_histogram(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    n_bins, closed_right, dropped_bits = context.settings[:3]
    dropped = signed(dropped_bits[context.row % dropped_bits.size if dropped_bits.size > 1 else 0])
    places = as_integers(context.spare[0])
    cells = context.scratch
    gap = _copy_gap(n_bins, context.length)
    squared_error, added = 0.0, 0
    # Finding bins keeps the vector units busy, and adding to them the memory's. One loop does both.
    for at in range(0, p.size, LANES):
        outcome, value = load(padded(y), at), load(padded(p), at)
        found = _open_bin(value, n_bins, closed_right, dropped) + 1
        store(places, at, (found << 2) + (shift_right(to_bits(outcome), 60) & 2))
        miss = value - outcome
        squared_error = multiply_add(load(padded(w), at) * miss, miss, squared_error)
        look_ahead(context, w, at)
        if at >= _LAG:
            for lane in range(LANES):
                i = np.uint64(at - _LAG + lane)
                add_pair(
                    cells, places[i] + (lane & 3) * gap, weight_at(w, i), weight_at(w, i) * p[i]
                )
            added = at - _LAG + LANES
    for step in range(added, p.size):
        i = np.uint64(step)
        add_pair(cells, places[i] + (step & 3) * gap, weight_at(w, i), weight_at(w, i) * p[i])
    sums[SQUARED_ERROR - HEADER] += sum_lanes(squared_error)


@helper
def _merge_copies(sums: Array, context: Context) -> None:
    n_bins, cells = context.settings[0], context.scratch
    gap, squared_prob = _copy_gap(n_bins, context.length), sums[SQUARED_ERROR - HEADER]
    for index in range(n_bins + 2):
        target = CELLS - HEADER + 4 * clip(index - 1, 0, n_bins - 1)
        for copy in range(4 if gap else 1):
            own = cells[np.uint64(4 * index + copy * gap) :]
            add_pair(sums, target, own[0], own[1])
            add_pair(sums, target + 2, own[2], own[3])
            squared_prob += 2.0 * own[3] - own[2]
            own[0] = own[1] = own[2] = own[3] = 0.0
    sums[SQUARED_PROB - HEADER] = squared_prob


histogram = reducer(_fold_histogram, scratch_size=_scratch_size, flush=_merge_copies)
"""Settings: ``(n_bins, closed_right, dropped_bits)``, the last an array with an entry per row."""
