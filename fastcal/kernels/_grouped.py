"""Sums for each group in one pass, and rows laid out group by group.

A row's slot is its ``index`` less ``base``. Slot 0 takes the rows whose key is missing.
"""

import math
from typing import Any

import numpy as np

from fastcal.kernels._elementary import log
from fastcal.kernels._histogram import bin_index
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats, integers, tiles
from fastcal.kernels._scan import counts, load_tile
from fastcal.kernels._vector import TILE, add_pair, clip, larger, smaller, square, weight_at
from fastcal.kernels._views import borrowed, part, unless_none

# What is measured: the mean of a loss, or a norm of the gaps in bins.
SQUARED_LOSS, LOG_LOSS, MEAN_GAP, ROOT_MEAN_SQUARE_GAP, LARGEST_GAP = range(5)

CELLS = 8
"""Where the cells begin after the header: an even place, so that none spans two cache lines."""


@helper
def _slot(index: Any, base: int, n_slots: int) -> int:
    return clip(np.int64(index) - base, 0, n_slots - 1)


@helper
def _add_tile(y: Array, p: Array, w: Any, places: Array, settings: Any, cells: Array) -> None:
    """Overwrites ``p`` and ``places``, which holds the rows' slots."""
    measure, n_bins, closed_right, dropped_bits, eps = settings
    if measure == SQUARED_LOSS:
        for i in range(p.size):
            p[i] = square(p[i] - y[i])
    elif measure == LOG_LOSS:
        for i in range(p.size):
            p[i] = -log(clip(p[i] if y[i] > 0.0 else 1.0 - p[i], eps, 1.0 - eps))
    else:
        for i in range(p.size):
            places[i] = places[i] * n_bins + bin_index(p[i], n_bins, closed_right, dropped_bits)
            p[i] -= y[i]
    for i in range(p.size):
        add_pair(cells, 2 * places[i], weight_at(w, i), weight_at(w, i) * p[i])


@kernel
def sum_groups(
    first: int, last: int, y: Array, p: Array, w: Any, domain: int, index: Array, base: int,
    chunk: int, settings: Any, sums: Array,
) -> None:  # fmt: skip
    """Add one model's rows to each piece's zeroed sums.

    From `CELLS` on, these hold a weight and a weighted loss or gap for each slot and bin.
    Settings: ``(measure, n_bins, closed_right, dropped_bits, eps)``, with one bin for a loss.
    """
    tile, slots = tiles(3), integers(TILE)
    y, p, w, index, sums = borrowed((y, p, w, index, sums))
    n_slots = (sums.shape[1] - CELLS) // (2 * settings[1])
    for piece in range(first, last):
        stop, own = smaller((piece + 1) * chunk, index.size), sums[piece]
        for at in range(piece * chunk, stop, TILE):
            end, keys = smaller(at + TILE, stop), index[at:]
            labels, values, given = part(y, 0, at, end), part(p, 0, at, end), part(w, 0, at, end)
            n = load_tile(labels, values, given, domain, tile, own)
            if n == end - at:
                for i in range(n):
                    slots[i] = _slot(keys[i], base, n_slots)
            else:
                kept = 0
                for i in range(end - at):
                    slots[kept] = _slot(keys[i], base, n_slots)
                    kept += counts(labels[i], values[i], weight_at(given, i))
            weights = unless_none(w, part(tile, 2, 0, n))
            _add_tile(tile[0, :n], tile[1, :n], weights, slots, settings, own[CELLS:])


@kernel
def measure_groups(sums: Array, measure: int, n_bins: int, min_count: float) -> Array:
    """Merge the pieces into the first; give each key's weight, and its measure or NaN."""
    merged = sums[0]
    for piece in range(1, sums.shape[0]):
        for k in range(merged.size):
            merged[k] += sums[piece, k]
    out = floats((2, (merged.size - CELLS) // (2 * n_bins) - 1))
    for key in range(out.shape[1]):
        weight, total, largest = 0.0, 0.0, -1.0
        for index in range(n_bins):
            at = np.uint64(CELLS + 2 * ((key + 1) * n_bins + index))
            count, amount = merged[at], abs(merged[at + np.uint64(1)])
            weight += count
            if measure < ROOT_MEAN_SQUARE_GAP:
                total += amount
            elif count > 0.0 and count >= min_count:
                total += count * square(amount / count)
                largest = larger(largest, amount / count)
        value = total / weight
        if measure == ROOT_MEAN_SQUARE_GAP:
            value = math.sqrt(value)
        elif measure == LARGEST_GAP:
            value = largest if largest >= 0.0 else np.nan
        out[0, key], out[1, key] = weight, value
    return out


@kernel
def count_slots(first: int, last: int, index: Array, base: int, chunk: int, sizes: Array) -> None:
    """Add to zeroed ``sizes`` the number of rows that each piece has in each slot."""
    for piece in range(first, last):
        keys, own = index[piece * chunk : (piece + 1) * chunk], sizes[piece]
        for i in range(keys.size):
            own[np.uint64(_slot(keys[i], base, own.size))] += 1


@kernel
def deal_rows(
    first: int, last: int, y: Array, p: Array, w: Any, index: Array, base: int, chunk: int,
    cursors: Array, outcomes: Array, values: Array, weights: Any,
) -> None:  # fmt: skip
    """Copy one model's rows that count to their slots' cursors, which move on."""
    for piece in range(first, last):
        start, stop, own = piece * chunk, smaller((piece + 1) * chunk, index.size), cursors[piece]
        labels, given, keys = y[0, start:stop], p[0, start:stop], index[start:stop]
        given_weights = part(w, 0, start, stop)
        for i in range(keys.size):
            if counts(labels[i], given[i], weight_at(given_weights, i)):
                slot = np.uint64(_slot(keys[i], base, own.size))
                at = np.uint64(smaller(own[slot], values.size - 1))
                own[slot] += 1
                outcomes[at], values[at] = labels[i] > 0, given[i]
                if weights is not None:
                    weights[at] = weight_at(given_weights, i)
