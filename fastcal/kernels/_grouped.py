"""Sums for each group in one pass, and rows laid out group by group.

A row's slot is its ``index`` less ``base``. Slot 0 takes the rows whose key is missing.
"""

from typing import Any

import numpy as np

from fastcal.kernels._histogram import CELLS, SQUARED_ERROR, bin_index
from fastcal.kernels._jit import Array, helper, inline, kernel
from fastcal.kernels._memory import borrowed, floats, integers
from fastcal.kernels._scan import HEADER, TOTAL, counts, load_tile, part, tile_weights
from fastcal.kernels._vector import TILE, add_pair, clip, log, smaller, square, weight_at

NO_LOSS, SQUARED_LOSS, LOG_LOSS = range(3)
LOSS = SQUARED_ERROR
"""Where a group's row of sums holds its loss."""


@inline
def _slot(index: Any, base: int, n_slots: int) -> int:
    return clip(np.int64(index) - base, 0, n_slots - 1)


@helper
def _add_losses(y: Array, p: Array, w: Any, slots: Array, loss: int, eps: float, to: Array) -> None:
    """Overwrites ``p``."""
    if loss == LOG_LOSS:
        for i in range(p.size):
            p[i] = -log(clip(p[i] if y[i] > 0.0 else 1.0 - p[i], eps, 1.0 - eps))
    else:
        for i in range(p.size):
            p[i] = square(p[i] - y[i])
    for i in range(p.size):
        add_pair(to, 2 * slots[i], weight_at(w, i), weight_at(w, i) * p[i])


@helper
def _add_cells(
    y: Array, p: Array, w: Any, slots: Array, places: Array, bins: Any, to: Array
) -> None:
    n_bins, closed_right, dropped_bits = bins
    for i in range(p.size):
        cell = slots[i] * n_bins + bin_index(p[i], n_bins, closed_right, dropped_bits)
        places[i] = 4 * cell + 2 * (y[i] > 0.0)
    for i in range(p.size):
        add_pair(to, places[i], weight_at(w, i), weight_at(w, i) * p[i])


@kernel
def sum_groups(
    first: int, last: int, y: Array, p: Array, w: Any, domain: int, index: Array, base: int,
    chunk: int, bins: Any, loss: int, eps: float, headers: Array, losses: Array, cells: Array,
) -> None:  # fmt: skip
    """Add one model's rows to each piece's zeroed header, (weight, loss) pairs and histograms.

    ``bins`` is ``(n_bins, closed_right, dropped_bits)``, with no bins for no histograms.
    """
    tile, slots, places = floats((3, TILE + 8)), integers(TILE + 1), integers(TILE)
    y, p, w, index, headers, losses, cells = borrowed((y, p, w, index, headers, losses, cells))
    n_slots = losses.shape[1] // 2
    for piece in range(first, last):
        stop = smaller((piece + 1) * chunk, index.size)
        for at in range(piece * chunk, stop, TILE):
            end = smaller(at + TILE, stop)
            labels, values, given, keys = (
                y[0, at:end],
                p[0, at:end],
                part(w, 0, at, end),
                index[at:],
            )
            n = load_tile(labels, values, given, domain, tile, headers[piece])
            if n == end - at:
                for i in range(n):
                    slots[i] = _slot(keys[i], base, n_slots)
            else:
                kept = 0
                for i in range(end - at):
                    slots[kept] = _slot(keys[i], base, n_slots)
                    kept += counts(labels[i], values[i], weight_at(given, i))
            weights = tile_weights(w, tile, n)
            if bins[0]:
                _add_cells(tile[0, :n], tile[1, :n], weights, slots, places, bins, cells[piece])
            if loss != NO_LOSS:
                _add_losses(tile[0, :n], tile[1, :n], weights, slots, loss, eps, losses[piece])


@kernel
def merge_groups(headers: Array, losses: Array, cells: Array) -> Array:
    """A row of sums for each slot, laid out as the histogram's. Row 0 is the whole's header."""
    n_slots = losses.shape[1] // 2
    width = cells.shape[1] // n_slots
    sums = floats((n_slots, CELLS + width))
    for piece in range(headers.shape[0]):
        for k in range(HEADER):
            sums[0, k] += headers[piece, k]
        for slot in range(1, n_slots):
            own, given, weight = sums[slot, CELLS:], cells[piece, slot * width :], 0.0
            for k in range(width):
                own[k] += given[k]
            for k in range(width // 2):
                weight += given[2 * k]
            sums[slot, TOTAL] += weight if width else losses[piece, 2 * slot]
            sums[slot, LOSS] += losses[piece, 2 * slot + 1]
    return sums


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
