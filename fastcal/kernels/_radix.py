"""Sorts many keys by their leading bits, which takes a fixed number of steps for each.

A long row is dealt into buckets that fit in the cache. A bucket is spread over about one cell a
key, and a few rounds of vector minima and maxima then order every cell at once. A crowded cell is
spread again.

Places are found in one loop and written to in another: a store to a place that was only just loaded
holds up the loads after it, which more than doubles the time.
"""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import integers, tiles
from fastcal.kernels._sort_keys import (
    ABSENT,
    LEAST,
    Frame,
    as_key,
    bit_length,
    fill_keys,
    key_frame,
)
from fastcal.kernels._vector import (
    TILE,
    clip,
    exchange,
    from_bits,
    highest,
    larger,
    lowest,
    shift_right,
    smaller,
    to_bits,
)
from fastcal.kernels._views import as_integers, borrowed, part

TOP_HEADS = 512
"""Heads beyond a power of two. They part scores piled below the greatest, as confident ones are."""

_EXAMPLES = 256
_ROUNDS = 8  # of odd-even transposition, which order a cell of as many keys


@helper
def _usual_range(y: Array, x: Array, w: Any, frame: Frame, tile: Array) -> tuple[int, int]:
    """The keys of a subsample's second least and second greatest distinct score.

    A range that reached an outlier or a heap of zeros would crowd the rest into one bucket.
    """
    least, low, high, greatest = signed(ABSENT), signed(ABSENT), signed(LEAST), signed(LEAST)
    one = part(tile, 0, 0, 1)
    for at in range(0, x.shape[1], x.shape[1] // _EXAMPLES | 1):
        fill_keys(y, x, w, signed(0), at, frame, one)
        key = as_key(one[0]) & -1 << frame[2]
        if key < ABSENT and key != least and key != greatest:
            low, high = clip(key, least, low), clip(key, high, greatest)
            least, greatest = smaller(least, key), larger(greatest, key)
    # With few distinct scores the two meet or cross, and all of them are wanted.
    return (low, high) if low < high else (smaller(least, greatest), greatest)


@helper
def _nearness(distance: int) -> int:
    """From 0 to under `TOP_HEADS`, rising by 8 each time that a distance below 2**51 halves."""
    as_float = from_bits(to_bits(2.0**52) + distance + 1) - 2.0**52
    return shift_right(to_bits(2.0**51) - to_bits(as_float), 49)


@kernel
def deal_keys(
    first: int, last: int, y: Array, x: Array, w: Any, survey: Array, positions: bool, chunk: int,
    buckets: Array, cursors: Array, keys: Array,
) -> None:  # fmt: skip
    """Put one model's keys at each piece's ``cursors`` for their buckets, which move on.

    ``buckets`` has the bucket of each head, a number that rises with the key's leading bits. While
    it is empty, each head has its own cursor, and the keys are only counted.
    """
    frame, n_heads = key_frame(survey, x.shape[1], positions), buckets.size or cursors.shape[1]
    tile = tiles(2)
    heads, (low, high) = as_integers(tile[1]), _usual_range(y, x, w, frame, tile)
    shift = larger(bit_length(high - low) + 1 - bit_length(n_heads - TOP_HEADS), 0)
    spare_bits = larger(bit_length(high - low) - 51, 0)
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, x.shape[1], chunk)
        own = part(cursors, piece, 0, cursors.shape[1])
        for at in range(start, stop, TILE):
            made = part(tile, 0, 0, smaller(TILE, stop - at))
            fill_keys(y, x, w, signed(0), at, frame, made)
            for i in range(made.size):
                key = clip(as_key(made[i]), low, high)
                nearness = _nearness(shift_right(high - key, spare_bits))
                heads[i] = shift_right(key - low, shift) + nearness
            for i in range(0 if buckets.size else made.size):
                own[np.uint64(heads[i])] += 1
            for i in range(made.size if buckets.size else 0):
                bucket = buckets[np.uint64(heads[i])]
                place = own[bucket]
                own[bucket], heads[i] = place + 1, smaller(place, keys.size - 1)
            for i in range(made.size if buckets.size else 0):
                keys[np.uint64(heads[i])] = made[i]


@kernel
def plan_buckets(counts: Array, room: int) -> tuple[Array, Array, Array]:
    """From `deal_keys`' counts, its buckets and cursors, and each bucket's start and stop.

    Neighbouring heads share a bucket while it has ``room``.
    """
    n_pieces, n_heads = counts.shape
    buckets, cursors = np.empty(n_heads, np.uint32), integers((n_pieces, n_heads))
    bucket = held = 0
    for head in range(n_heads):
        size = 0
        for piece in range(n_pieces):
            size += counts[piece, head]
        if held > 0 and size > 0 and held + size > room:
            bucket, held = bucket + 1, 0
        buckets[head], held = bucket, held + size
        for piece in range(n_pieces):
            cursors[piece, bucket] += counts[piece, head]
    edges, passed = integers(bucket + 2), 0
    for bucket in range(edges.size - 1):
        for piece in range(n_pieces):
            cursors[piece, bucket], passed = passed, passed + cursors[piece, bucket]
        edges[bucket + 1] = passed
    return buckets, cursors, edges


@helper
def _sort_stretch(keys: Array, start: int, stop: int, work: tuple[Array, ...], top: int) -> int:
    """Sort a stretch but for its crowded cells, which join the stack; give its new height."""
    spare, cells, cursors, stack = work
    own, n = keys[start:stop], stop - start
    low, high = np.inf, -np.inf
    for i in range(n):
        low, high = lowest(low, own[i]), highest(high, own[i])
    if not low < high:
        return top
    base = as_key(low)
    shift = larger(bit_length(as_key(high) - base) - bit_length(n), 0)
    n_cells, passed = shift_right(as_key(high) - base, shift) + 1, 0
    for i in range(n):  # clipped, or input that changed between passes could write anywhere
        cells[i] = clip(shift_right(as_key(own[i]) - base, shift), 0, n_cells - 1)
    for cell in range(n_cells):
        cursors[cell] = 0
    for i in range(n):
        cursors[cells[i]] += 1
    for cell in range(n_cells):
        size, cursors[cell] = signed(cursors[cell]), passed
        if _ROUNDS < size < n and shift:
            stack[top], stack[top + 1], top = start + passed, start + passed + size, top + 2
        passed += size
    # Even places fill the first half and odd ones the second, so that neighbours share a lane.
    half = (n + 1) >> 1
    for i in range(n):
        cell = cells[i]
        place = cursors[cell]
        cursors[cell], cells[i] = place + 1, place
    for i in range(n):
        cells[i] = (cells[i] >> 1) + (half if cells[i] & 1 else 0)
    for i in range(n):
        spare[cells[i]] = own[i]
    for step in range(_ROUNDS if shift else 0):
        odd = step & 1
        exchange(spare, odd * half, 1 if odd else half, (n - odd) >> 1)
    for i in range(n >> 1):
        own[2 * i], own[2 * i + 1] = spare[i], spare[np.uint64(half + i)]
    if n & 1:
        own[n - 1] = spare[half - 1]
    return top


@kernel
def sort_buckets(
    first: int, last: int, keys: Array, edges: Array, shares: Array, most: int
) -> None:
    """Sort the keys between neighbouring ``edges``, unless there are more than ``most``.

    Piece ``k`` has the buckets from ``shares[k]`` to the next.
    """
    cells, cursors = np.empty(most, np.uint32), np.empty(2 * most, np.uint32)
    stack = integers(2 * most // _ROUNDS + 2)
    keys, work = borrowed(keys), (np.empty(most), cells, cursors, stack)
    for bucket in range(shares[first], shares[last]):
        stack[0], stack[1] = edges[bucket], edges[bucket + 1]
        top = 2 if stack[1] - stack[0] <= most else 0
        while top:
            top = _sort_stretch(keys, stack[top - 2], stack[top - 1], work, top - 2)
