"""Per-cell sums under resampled rows, random signs and simulated outcomes.

Row ``i`` has one entry for each column ``c`` of its forecast, which falls in ``cells[i, c]``.
Random numbers are hashes of a draw's key and a counter, so no generator is shared.
"""

from typing import Any

import numpy as np

from fastcal.kernels._access import load, store
from fastcal.kernels._histogram import bin_index
from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._lanes import LANES
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._vector import (
    add_pair,
    from_bits,
    multiply_add,
    shift_right,
    smaller,
    to_bits,
    weight_at,
)
from fastcal.kernels._views import part

DRAWS = 64
"""Draws that are made side by side, so that the loop over them vectorises."""


@helper
def random_bits(key: int, counter: int) -> int:
    """Output number ``counter`` of the SplitMix64 generator seeded with ``key``."""
    z = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return signed(z ^ (z >> np.uint64(31)))


@helper
def uniform(key: int, counter: int) -> float:
    """A number in [0, 1)."""
    return from_bits(to_bits(1.0) | shift_right(random_bits(key, counter), 12)) - 1.0


@kernel
def equal_width_cells(p: Array, n_bins: int, closed_right: bool, dropped_bits: int) -> Array:
    """The bin of each value."""
    cells = np.empty(p.size, np.intp)
    for i in range(p.size):
        cells[i] = bin_index(p[i], n_bins, closed_right, dropped_bits)
    return cells


@kernel
def add_by_cell(cells: Array, weights: Any, entries: Array, sums: Array) -> None:
    """Add each row's ``entries[k, i, c]``, times its weight, to ``sums[cells[i, c], k]``."""
    for k in range(entries.shape[0]):
        for c in range(cells.shape[1]):
            for i in range(cells.shape[0]):
                sums[np.uint64(cells[i, c]), k] += weight_at(weights, i) * entries[k, i, c]


@kernel
def resample_units(
    first: int, last: int, keys: Array, starts: Array, cells: Array, entries: Array, sums: Array
) -> None:
    """Draw units with replacement; unit ``u`` is entries ``starts[u]`` to ``starts[u + 1] - 1``.

    ``entries`` and each row of ``sums`` hold pairs: a weighted value, then the weight.
    """
    n_units = starts.size - 1
    for draw in range(first, last):
        key, own = keys[draw], sums[draw]
        if n_units == cells.size:
            for step in range(n_units):
                i = np.uint64(uniform(key, step) * n_units)
                add_pair(own, 2 * cells[i], entries[i, 0], entries[i, 1])
        else:
            for step in range(n_units):
                unit = int(uniform(key, step) * n_units)
                for row in range(starts[unit], starts[unit + 1]):
                    add_pair(own, 2 * cells[row], entries[row, 0], entries[row, 1])


@kernel
def resample_totals(first: int, last: int, keys: Array, totals: Array, sums: Array) -> None:
    """As `resample_units`, where each unit is a row of ``totals`` laid out as those of ``sums``.

    Rows are padded to whole lanes. Counting the picks first lets four draws share one read of them.
    """
    n_units, width = totals.shape
    counts, picks = floats((n_units, 4)), integers(n_units)
    for head in range(first, last, 4):
        n_draws = smaller(last - head, 4)
        for draw in range(n_draws):
            key = keys[head + draw]
            for step in range(n_units):
                counts[step, draw], picks[step] = 0.0, np.int32(uniform(key, step) * n_units)
            for step in range(n_units):
                counts[np.uint64(picks[step]), draw] += 1.0
        for at in range(0, width, LANES):
            a = b = c = d = load(0.0, 0)
            for unit in range(n_units):
                own = load(part(totals, unit, 0, width), at)
                a, b = multiply_add(own, counts[unit, 0], a), multiply_add(own, counts[unit, 1], b)
                c, d = multiply_add(own, counts[unit, 2], c), multiply_add(own, counts[unit, 3], d)
            for draw in range(n_draws):
                store(part(sums, head + draw, 0, width), at, (a, b, c, d)[draw])


@kernel
def flip_signs(first: int, last: int, keys: Array, terms: Array, sums: Array) -> None:
    """Add up the rows of ``terms`` under random signs, into ``sums[piece, column, lane]``."""
    signs = np.empty(DRAWS)
    for piece in range(first, last):
        own = sums[piece]
        for i in range(terms.shape[0]):
            bits = random_bits(keys[piece, 0], i)
            for lane in range(DRAWS):
                signs[lane] = from_bits(to_bits(1.0) | (shift_right(bits, lane) << 63))
            for column in range(terms.shape[1]):
                term = terms[i, column]
                if term != 0.0:
                    for lane in range(DRAWS):
                        own[column, lane] += term * signs[lane]


@kernel
def simulate_outcomes(
    first: int, last: int, keys: Array, start: int, cells: Array, gains: Array, cumulative: Array,
    sums: Array,
) -> None:  # fmt: skip
    """Draw each row's outcome, and add that column's gain to ``sums[piece, cell, lane]``."""
    n, width = cells.shape
    for piece in range(first, last):
        own, lane_keys = sums[piece], keys[piece]
        if width == 1:
            for i in range(n):
                lanes, gain, chance = own[cells[i, 0]], gains[i, 0], cumulative[i, 0]
                for lane in range(lanes.size):
                    lanes[lane] += gain if uniform(lane_keys[lane], start + i) < chance else 0.0
        else:
            for i in range(n):
                for lane in range(DRAWS):
                    target, column, left = uniform(lane_keys[lane], start + i), 0, width
                    while left > 1:
                        half = left >> 1
                        column += half if cumulative[i, column + half - 1] <= target else 0
                        left -= half
                    own[cells[i, column], lane] += gains[i, column]
