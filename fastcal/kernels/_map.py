"""The pass that every prediction shares: load a tile of scores, check it, transform it."""

from typing import Any

import numpy as np

from fastcal.kernels._access import load_some, store
from fastcal.kernels._jit import Array, Kernel, helper, kernel, signed
from fastcal.kernels._lanes import LANES, sum_lanes
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._memory import tiles
from fastcal.kernels._scan import CLEAN, HAS_MISSING, SUSPECT, bounds, named_after
from fastcal.kernels._vector import TILE, larger, smaller, where
from fastcal.kernels._views import borrowed, part


@helper
def _load(scores: Array, domain: int, tile: Array) -> int:
    low, high = bounds(domain)
    passed = 0  # counted downwards, as in `load_tile`
    for at in range(0, scores.size, LANES):
        score = load_some(scores, at, scores.size - at, 0.0)
        store(tile, at, score)
        passed += where(score >= low, -1, 0) + where(score <= high, -1, 0)
    unexplained = 2 * ((scores.size + LANES - 1) & -LANES) + sum_lanes(passed)
    if unexplained == 0:
        return CLEAN
    for i in range(scores.size):
        unexplained -= 2 * (tile[i] != tile[i])
    return SUSPECT if unexplained else HAS_MISSING


def mapper(transform: Kernel) -> Kernel:
    """Make a job ``(first, last, scores, domain, settings, out)`` for the launcher.

    ``transform(tile, out, settings, row)`` fills ``out``, may overwrite the tile, and must survive
    NaN and infinity. A missing score gives NaN.
    """

    def work(first: int, last: int, scores: Array, domain: int, settings: Any, out: Array) -> int:
        tile, settings, worst = tiles(1), borrowed(settings), signed(CLEAN)
        for piece in range(first, last):
            row, start, stop = locate_piece(piece, scores.shape[1], CHUNK)
            for at in range(start, stop, TILE):
                end = smaller(at + TILE, stop)
                source, target = part(scores, row, at, end), part(out, row, at, end)
                status = _load(source, domain, tile[0])
                transform(part(tile, 0, 0, end - at), target, settings, row)
                worst = larger(worst, status)
                for i in range(0 if status == CLEAN else end - at):
                    target[i] = target[i] if source[i] == source[i] else np.nan
        return worst

    return kernel(named_after(transform, work))
