"""The pass that every mergeable kernel shares: load a tile, check it, fold it into sums.

Outcomes ``y``, values ``p`` and weights ``w`` arrive as 2-D arrays with the sample axis last. An
array with fewer rows than the batch repeats, so one row of outcomes serves many models.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from fastcal.kernels._elementary import sigmoid
from fastcal.kernels._jit import INLINE, Array, Kernel, helper, inline, kernel, summing_helper
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import as_integers, borrowed, floats
from fastcal.kernels._vector import TILE, smaller, to_bits, weight_at

# What the values are. Logits are turned into probabilities; only RANKS and LOGITS may be infinite.
PROBABILITIES, LOGITS, SCORES, RANKS = range(4)

# Every row of sums starts with these; the first four are positive once the thing has been seen.
INVALID, MISSING, SAW_ZERO, SAW_MINUS_ONE, TOTAL, HEADER = range(6)

LARGEST = float(np.finfo(np.float64).max)


@inline
def bounds(domain: int) -> tuple[float, float]:
    """The least and greatest value allowed."""
    if domain == PROBABILITIES:
        return 0.0, 1.0
    return (-LARGEST, LARGEST) if domain == SCORES else (-np.inf, np.inf)


def part(array: Any, row: int, start: int, stop: int) -> Any:
    """A stretch of one row of an array that may repeat, or None for None. For kernels only."""


@overload(part, jit_options=INLINE, strict=False)
def _compile_part(array: Any, row: Any, start: Any, stop: Any) -> Any:
    # A test for None in the body would give an optional array, to be tested again at every use.
    if isinstance(array, types.NoneType):
        return lambda array, row, start, stop: None
    return lambda array, row, start, stop: array[row % array.shape[0], start:stop]


@inline
def counts(y: Any, value: float, weight: float) -> bool:
    """Whether a row takes part: it is complete and has weight."""
    return (y == y) & (value == value) & (weight > 0.0)


@helper
def _load_with_care(y: Array, p: Array, w: Any, domain: int, tile: Array, sums: Array) -> int:
    """Copy the rows that count, note what is wrong with the others, and say how many were kept."""
    low, high = bounds(domain)
    kept, invalid, missing, zero, minus_one = 0, False, False, False, False
    for i in range(p.size):
        label, value, weight = np.float64(y[i]), np.float64(p[i]), weight_at(w, i)
        present = counts(label, value, weight)
        valid = (value >= low) & (value <= high) & ((label == 0.0) | (abs(label) == 1.0))
        invalid |= (present & ~valid) | (not 0.0 <= weight <= LARGEST)
        missing |= (weight > 0.0) & ~present
        zero |= present & (label == 0.0)
        minus_one |= present & (label == -1.0)
        tile[0, kept], tile[1, kept], tile[2, kept] = label > 0.0, value, weight
        kept += present & valid
    sums[INVALID] += invalid
    sums[MISSING] += missing
    sums[SAW_ZERO] += zero
    sums[SAW_MINUS_ONE] += minus_one
    return kept


@summing_helper
def load_tile(y: Array, p: Array, w: Any, domain: int, tile: Array, sums: Array) -> int:
    """Fill ``tile`` with outcomes, values and weights as float64; return how many rows count."""
    low, high = bounds(domain)
    # Outcomes are written as bits: outside vector code, a choice between floats is a branch.
    outcomes, values, weights = as_integers(tile[0]), tile[1], tile[2]
    # Until a -1 turns up the negative label is taken to be 0, which keeps this loop short.
    negative = -1 if sums[SAW_MINUS_ONE] else 0
    n = p.size
    positives = negatives = good = 0
    for i in range(n):
        label, value = y[i], np.float64(p[i])
        outcomes[i], values[i] = to_bits(1.0) if label == 1 else 0, value
        positives += label == 1
        negatives += label == negative
        good += (value >= low) & (value <= high)
    if w is not None:
        for i in range(n):
            weights[i] = w[i]
            good -= not (w[i] > 0.0) & (w[i] <= LARGEST)
    if good == n == positives + negatives:
        sums[SAW_ZERO] += negatives * (1 + negative)
    else:
        n = _load_with_care(y, p, w, domain, tile, sums)
    total = 1.0 * n
    if w is not None:
        total = 0.0
        for i in range(n):
            total += weights[i]
    sums[TOTAL] += total
    if domain == LOGITS:
        for i in range(n):
            values[i] = sigmoid(values[i])
    return n


def tile_weights(w: Any, tile: Array, n: int) -> Any:
    """The weights that `load_tile` loaded, or None if ``w`` is None. For kernels only."""


@overload(tile_weights, jit_options=INLINE, strict=False)
def _compile_tile_weights(w: Any, tile: Any, n: Any) -> Any:
    if isinstance(w, types.NoneType):
        return lambda w, tile, n: None
    return lambda w, tile, n: tile[2, :n]


@inline
def _nothing_to_flush(scratch: Array, sums: Array, settings: Any) -> None:
    pass


class Reducer(NamedTuple):
    """A mergeable kernel, made by `reducer`."""

    work: Kernel
    """A job for the launcher: ``(first, last, y, p, w, domain, chunk, sums, settings)``."""
    n_peaks: int
    """This many sums, at the end of the row, are merged by taking the largest."""


def reducer(
    fold: Kernel, *, scratch_size: Kernel = None, flush: Kernel = None, n_peaks: int = 0
) -> Reducer:
    """Make a checked, mergeable kernel out of a function of one clean tile.

    ``fold(outcomes, values, weights, sums, scratch, settings, row)`` adds a tile to ``sums``, which
    excludes the header. It may overwrite the tile. ``weights`` is None where there are none.
    ``scratch`` has ``scratch_size(settings)`` zeros, and is kept from tile to tile.
    ``flush(scratch, sums, settings)`` runs at the end of each piece.
    """
    scratch_size, flush = scratch_size or _one_tile, flush or _nothing_to_flush

    def work(
        first: int, last: int, y: Array, p: Array, w: Any, domain: int, chunk: int, sums: Array,
        settings: Any,
    ) -> None:  # fmt: skip
        tile, scratch = floats((3, TILE + 8)), floats(scratch_size(settings))
        y, p, w, sums, settings = borrowed((y, p, w, sums, settings))
        for piece in range(first, last):
            row, start, stop = locate_piece(piece, p.shape[1], chunk)
            own, labels, values = sums[piece], y[row % y.shape[0]], p[row % p.shape[0]]
            for slot in range(own.size):
                own[slot] = 0.0 if slot < own.size - n_peaks else -np.inf
            for at in range(start, stop, TILE):
                end = smaller(at + TILE, stop)
                given = part(w, row, at, end)
                n = load_tile(labels[at:end], values[at:end], given, domain, tile, own)
                weights = tile_weights(w, tile, n)
                fold(tile[0, :n], tile[1, :n], weights, own[HEADER:], scratch, settings, row)
            flush(scratch, own[HEADER:], settings)

    return Reducer(kernel(named_after(fold, work)), n_peaks)


def named_after(inner: Kernel, outer: Any) -> Any:
    """Give a closure its own module and name, which is how the disk cache tells kernels apart."""
    outer.__module__ = inner.__module__
    outer.__name__ = outer.__qualname__ = f"run{inner.__name__}"
    return outer


@inline
def _one_tile(settings: Any) -> int:
    return TILE
