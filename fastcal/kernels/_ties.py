"""Totals the weight of each outcome at each distinct score, as long as there are few of them."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, kernel, signed
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import floats, tiles
from fastcal.kernels._scan import HEADER, RANKS, load_tile
from fastcal.kernels._vector import MIXER, TILE, add_pair, shift_right, smaller, to_bits, weight_at
from fastcal.kernels._views import part, unless_none

_BITS = 13
SLOTS = 1 << _BITS

MOST_DISTINCT = SLOTS // 4
"""A fuller table would have too many collisions, each of them a mispredicted branch."""


@kernel
def tally_ties(
    first: int, last: int, y: Array, x: Array, w: Any, chunk: int, scores: Array, weights: Array
) -> int:
    """Fill a hash table for each piece of one model's checked rows; 1 if there are too many scores.

    ``scores`` starts as NaN. ``weights`` starts as zeros, and has two for each slot.
    """
    tile, header = tiles(3), floats((1, HEADER))
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, x.shape[1], chunk)
        known = part(scores, piece, 0, SLOTS)
        totals = part(weights, piece, 0, 2 * SLOTS)
        n_known = 0
        for at in range(start, stop, TILE):
            end = smaller(at + TILE, stop)
            labels, values, given = part(y, 0, at, end), part(x, 0, at, end), part(w, 0, at, end)
            n = load_tile(labels, values, given, signed(RANKS), tile, header[0])
            own = unless_none(w, part(tile, 2, 0, n))
            for i in range(n):
                score = tile[1, i]
                slot = shift_right(to_bits(score) * MIXER, 64 - _BITS)
                while known[np.uint64(slot)] != score:
                    if known[slot] == known[slot]:
                        slot = (slot + 1) & (SLOTS - 1)
                    else:
                        known[slot], n_known = score, n_known + 1
                events = weight_at(own, i) * tile[0, i]
                add_pair(totals, 2 * slot, weight_at(own, i) - events, events)
            if n_known > MOST_DISTINCT:
                return 1
    return 0
