"""A short weighted sample that stands for a long one in a logistic fit."""

import math
from typing import NamedTuple

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.sample import frozen
from fastcal._ordering import value_range
from fastcal._reduce import scan
from fastcal.kernels._cells import CELL_WIDTH, FARTHEST, Grid, cell_moments, stand_ins
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import HEADER, PROBABILITIES

_MOST_BITS = 6  # finer cells would not stay in the nearest cache
_OPEN_OCTAVES = 16  # how far cells shrink towards the origin of unbounded scores


class Coarse(NamedTuple):
    """The short sample, and the cells that it was made from."""

    sample: Sample
    sums: Array
    grid: Grid


def _frame(low: float, high: float, bounded: bool, eps: float) -> tuple[float, ...]:
    if bounded:
        nearest = max(min(low, 1.0 - high), eps)
        return 0.5, 1.0, math.ldexp(0.25, math.frexp(nearest)[1]), eps
    origin = min(max(0.0, low), high)
    exponent = math.frexp(max(high - origin, origin - low))[1]
    return origin, math.ldexp(FARTHEST, min(-exponent, 1023)), FARTHEST / 2**_OPEN_OCTAVES, 0.0


def coarsen(sample: Sample, surveyed: Array, eps: Array, most_cells: int) -> Coarse:
    """One pass over a checked sample. Probabilities are to be clamped at each model's ``eps``."""
    bounded = sample.domain == PROBABILITIES
    pairs = zip(surveyed, eps.tolist(), strict=True)
    frames = np.array([_frame(*value_range(own), bounded, clamp) for own, clamp in pairs])
    octaves = round(math.log2(FARTHEST / frames[:, 2].min()))
    bits = min(max(most_cells // octaves, 1).bit_length() - 1, _MOST_BITS)
    grid = Grid(frames, bounded, bits, (octaves << bits) + 1)
    sums = scan(cell_moments, sample, HEADER + CELL_WIDTH * grid.n_cells, grid, 2)
    y, p, w = frozen(stand_ins(sums, grid))
    short = Sample().replace(y=y, p=p, w=w, n=p.shape[1], n_rows=len(p), domain=sample.domain)
    return Coarse(short, sums, grid)
