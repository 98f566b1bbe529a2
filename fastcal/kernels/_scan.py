"""The pass that every mergeable kernel shares: load a tile, check it, fold it into sums.

Outcomes ``y``, values ``p`` and weights ``w`` arrive as 2-D arrays with the sample axis last. An
array with fewer rows than the batch repeats, so one row of outcomes serves many models.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcal.kernels._access import Trail, first_lanes, load, load_some, prefetch, store, trail
from fastcal.kernels._elementary import sigmoid
from fastcal.kernels._jit import Array, Kernel, helper, kernel, signed
from fastcal.kernels._lanes import LANES, as_floats, sum_lanes
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import floats, tiles
from fastcal.kernels._vector import TILE, larger, smaller, weight_at, where
from fastcal.kernels._views import borrowed, keep_alive, part, unless_none

# What the values are. Logits are turned into probabilities; only RANKS and LOGITS may be infinite.
PROBABILITIES, LOGITS, SCORES, RANKS = range(4)

# Every row of sums starts with these; the first four are positive once the thing has been seen.
INVALID, MISSING, SAW_ZERO, SAW_MINUS_ONE, TOTAL, HEADER = range(6)

# A job's status. The last may be a false alarm, which the wrapper's own look at the input settles.
CLEAN, HAS_MISSING, SUSPECT = range(3)

LEAST_TOTAL, MOST_TOTAL = 1e-150, 1e150
"""The limits of the total weight, within which its square is finite and not zero."""

LARGEST = float(np.finfo(np.float64).max)


@helper
def bounds(domain: int) -> tuple[float, float]:
    """The least and greatest value allowed."""
    if domain == PROBABILITIES:
        return 0.0, 1.0
    return (-LARGEST, LARGEST) if domain == SCORES else (-np.inf, np.inf)


@helper
def counts(y: Any, value: float, weight: float) -> bool:
    """Whether a row takes part: it is complete and has weight."""
    return (y == y) & (value == value) & (weight > 0.0)


@helper
def _load_with_care(y: Array, p: Array, w: Any, domain: int, tile: Array, sums: Array) -> int:
    """Copy the rows that count, note what is wrong with the others, and say how many were kept."""
    low, high = bounds(domain)
    kept, invalid, missing, total, magnitude = 0, False, False, 0.0, 0.0
    for i in range(p.size):
        label, value, weight = np.float64(y[i]), np.float64(p[i]), weight_at(w, i)
        present = counts(label, value, weight)
        valid = (value >= low) & (value <= high) & ((label == 0.0) | (abs(label) == 1.0))
        # A branch, since a place that depends on the last row would hold up the next row's loads.
        if present & valid & (weight <= LARGEST):
            tile[0, kept], tile[1, kept], tile[2, kept] = larger(label, 0.0), value, weight
            kept, total, magnitude = kept + 1, total + label, magnitude + abs(label)
        else:
            invalid |= present | (not 0.0 <= weight <= LARGEST)
            missing |= (weight > 0.0) & ~present
    for i in range(kept, (kept + LANES - 1) & -LANES):
        tile[0, i] = tile[1, i] = tile[2, i] = 0.0
    sums[INVALID] += invalid
    sums[MISSING] += missing
    sums[SAW_ZERO] += magnitude < kept
    sums[SAW_MINUS_ONE] += total < magnitude
    return kept


@helper
def load_tile(y: Array, p: Array, w: Any, domain: int, tile: Array, sums: Array) -> int:
    """Fill ``tile`` with outcomes, values and weights as float64; return how many rows count.

    Zeros follow them, up to whole lanes.
    """
    low, high = bounds(domain)
    outcomes, values, weights = tile[0], tile[1], tile[2]
    # Until a -1 turns up the negative label is taken to be 0, which keeps this loop short.
    negative = -1 if sums[SAW_MINUS_ONE] else 0
    n = p.size
    negatives = passed = 0  # counted downwards, as a true comparison is -1 to the processor
    for at in range(0, n, LANES):
        label, value = load_some(y, at, n - at, negative), as_floats(load_some(p, at, n - at, 0))
        store(outcomes, at, where(label == 1, 1.0, 0.0))
        store(values, at, value)
        negatives += where(label == negative, -1, 0)
        passed += (
            where(label == 1, -1, 0) + where(value >= low, -1, 0) + where(value <= high, -1, 0)
        )
        if w is not None:
            weight = load_some(w, at, n - at, 0.0)
            store(weights, at, weight)
            passed += where(weight > 0.0, -1, 0) + where(weight <= LARGEST, -1, 0)
    padding = -n & (LANES - 1)
    expected = 3 * (n + padding) + (0 if w is None else 2 * n + padding)
    if -sum_lanes(passed + negatives) == expected:
        sums[SAW_ZERO] += (-sum_lanes(negatives) - padding) * (1 + negative)
    else:
        n = _load_with_care(y, p, w, domain, tile, sums)
    if w is None:
        sums[TOTAL] += n
    else:
        total = 0.0
        for at in range(0, n, LANES):
            total += load(weights, at)
        sums[TOTAL] += sum_lanes(total)
    if domain == LOGITS:
        for at in range(0, n, LANES):
            store(values, at, where(first_lanes(n - at), sigmoid(load(values, at)), 0.0))
    return n


class Context(NamedTuple):
    """What a fold is given besides its tile and sums."""

    settings: Any
    row: int
    """Which model of the batch this is."""
    spare: Array
    """Two rows of `tiles`, to work in."""
    scratch: Array
    """Zeros at first, and kept from tile to tile."""
    length: int
    """The number of rows in the piece."""
    trails: tuple[Trail, Trail, Trail]
    """Where the tile's outcomes, values and weights came from."""


@helper
def look_ahead(context: Context, w: Any, at: int) -> None:
    """Fetch the lanes a tile further on. In a fold's loop, this hides the wait for memory."""
    prefetch(context.trails[0], at + TILE)
    prefetch(context.trails[1], at + TILE)
    if w is not None:
        prefetch(context.trails[2], at + TILE)


@helper
def _is_plain(sums: Array) -> bool:
    flags = sums[INVALID] + sums[MISSING] + sums[SAW_MINUS_ONE]
    return (flags == 0.0) & (sums[TOTAL] >= LEAST_TOTAL) & (sums[TOTAL] <= MOST_TOTAL)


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

    ``fold(outcomes, values, weights, sums, context)`` adds a tile to ``sums``, which excludes the
    header. It may overwrite the tile. ``weights`` is None where there are none. The `Context` has
    ``scratch_size(settings)`` of scratch, and ``flush(sums, context)`` ends each piece.
    """

    def work(
        first: int, last: int, y: Array, p: Array, w: Any, domain: int, chunk: int, sums: Array,
        settings: Any,
    ) -> int:  # fmt: skip
        owner = floats(0 if scratch_size is None else scratch_size(settings))
        scratch, settings = borrowed((owner, settings))
        tile, spare, width, plain = tiles(3), tiles(2), sums.shape[1], True
        for piece in range(first, last):
            row, start, stop = locate_piece(piece, p.shape[1], chunk)
            header, own = part(sums, piece, 0, width), part(sums, piece, HEADER, width)
            for slot in range(width):
                header[slot] = 0.0 if slot < width - n_peaks else -np.inf
            for at in range(start, stop, TILE):
                end = smaller(at + TILE, stop)
                labels = part(y, row, at, end)
                values = part(p, row, at, end)
                given = part(w, row, at, end)
                n = load_tile(labels, values, given, domain, tile, header)
                trails = trail(labels), trail(values), trail(given)
                context = Context(settings, row, spare, scratch, stop - start, trails)
                weights = unless_none(w, part(tile, 2, 0, n))
                fold(part(tile, 0, 0, n), part(tile, 1, 0, n), weights, own, context)
                if flush is not None and end == stop:
                    flush(own, context)
            plain &= _is_plain(header)
        keep_alive(owner)
        return signed(CLEAN if plain else SUSPECT)

    return Reducer(kernel(named_after(fold, work)), n_peaks)


def named_after(inner: Kernel, outer: Any) -> Any:
    """Give a closure its own module and name, which is how the disk cache tells kernels apart."""
    outer.__module__ = inner.__module__
    outer.__name__ = outer.__qualname__ = f"run{inner.__name__}"
    return outer
