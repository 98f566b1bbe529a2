"""The pass that every prediction shares: load a tile of scores, check it, transform it."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, Kernel, helper, kernel
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._memory import borrowed, floats
from fastcal.kernels._scan import bounds, named_after
from fastcal.kernels._vector import TILE, larger, smaller

CLEAN, HAS_MISSING, HAS_INVALID = range(3)


@helper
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

    ``transform(tile, out, settings, row)`` fills ``out``, may overwrite the tile, and must survive
    NaN and infinity. A missing score gives NaN, and each piece's state is the worst that it saw.
    """

    def work(
        first: int, last: int, scores: Array, domain: int, settings: Any, out: Array, states: Array
    ) -> None:
        tile = floats(TILE)
        scores, settings, out = borrowed((scores, settings, out))
        for piece in range(first, last):
            row, start, stop = locate_piece(piece, scores.shape[1], CHUNK)
            own, worst = scores[row % scores.shape[0]], CLEAN
            for at in range(start, stop, TILE):
                end = smaller(at + TILE, stop)
                source, target = own[at:end], out[row, at:end]
                state = _load(source, domain, tile)
                transform(tile[: end - at], target, settings, row)
                worst = larger(worst, state)
                for i in range(0 if state == CLEAN else end - at):
                    target[i] = target[i] if source[i] == source[i] else np.nan
            states[piece] = worst

    return kernel(named_after(transform, work))
