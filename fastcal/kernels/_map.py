"""The pass that every prediction shares: load a tile of scores, check it, transform it."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, Kernel, kernel
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._scan import bounds, named_after
from fastcal.kernels._vector import TILE

CLEAN, HAS_MISSING, HAS_INVALID = range(3)


@kernel
def _load(scores: Array, domain: int, tile: Array) -> int:
    low, high = bounds(domain)
    outside = 0
    for i in range(scores.size):
        tile[i] = score = np.float64(scores[i])
        outside += not (score >= low) & (score <= high)
    if outside == 0:
        return CLEAN
    for i in range(scores.size):
        outside -= tile[i] != tile[i]
    return HAS_INVALID if outside else HAS_MISSING


def mapper(transform: Kernel) -> Kernel:
    """Make a job ``(first, last, scores, domain, settings, out, states)`` for the launcher.

    ``transform(tile, out, settings, row)`` fills ``out`` and must survive NaN and infinity.
    A missing score gives NaN, and each piece's state is the worst that it saw.
    """

    def work(
        first: int, last: int, scores: Array, domain: int, settings: Any, out: Array, states: Array
    ) -> None:
        tile = np.empty(TILE)
        for piece in range(first, last):
            row, start, stop = locate_piece(piece, scores.shape[1], CHUNK)
            worst = CLEAN
            for at in range(start, stop, TILE):
                target = out[row, at : min(at + TILE, stop)]
                state = _load(scores[row % scores.shape[0], at : at + target.size], domain, tile)
                transform(tile[: target.size], target, settings, row)
                if state != CLEAN:
                    worst = max(worst, state)
                    for i in range(target.size):
                        target[i] = target[i] if tile[i] == tile[i] else np.nan
            states[piece] = worst

    return kernel(named_after(transform, work))
