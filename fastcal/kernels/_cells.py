"""A few thousand weighted rows that stand for any number, in a sum of a smooth function of score.

Scores fall into cells whose width is in proportion to their distance from an end: from 0 or 1 for
probabilities, and otherwise from an origin. Each outcome in each cell is replaced by two rows with
the same first four moments. That is Gauss's quadrature, whose error is of fourth order.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcal.kernels._access import load, store
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._lanes import LANES, pick_lanes, repeated
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import HEADER, Context, look_ahead, reducer
from fastcal.kernels._vector import (
    clip,
    from_bits,
    larger,
    shift_right,
    smaller,
    square,
    to_bits,
    weight_at,
    where,
)
from fastcal.kernels._views import as_integers, padded

FARTHEST = 0.5
"""No scaled distance is greater."""

CELL_WIDTH = 16
"""Four moments, for each outcome, on each side."""

_MANTISSA = (1 << 52) - 1
_LEAST_VARIANCE = 1e-9  # in cell widths squared; rounding alone can leave nearly this much


class Grid(NamedTuple):
    """Where the cells lie. ``frames`` has each model's origin, scale, first edge and clamp."""

    frames: Array
    bounded: bool
    """Whether the scores are probabilities."""
    bits: int
    """Each doubling of the distance has ``2 ** bits`` cells."""
    n_cells: int


@intrinsic
def _add_powers(typing_context: Any, cells: Any, index: Any, weight: Any, x: Any) -> Any:
    """Add ``weight * x ** k`` to ``cells[index + k]`` for k up to 3, with one load and store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(cells)(context, builder, values[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(
                context, builder, builder.or_(values[1], values[1].type(3)), array.nitems
            )
        weights, firsts = (
            pick_lanes(builder, repeated(builder, value), [0] * 4) for value in values[2:]
        )
        ones, choice = firsts.type([1.0] * 4), ir.VectorType(ir.IntType(32), 4)
        odd = builder.shuffle_vector(ones, firsts, choice([0, 5, 2, 7]))
        even = builder.shuffle_vector(ones, builder.fmul(firsts, firsts), choice([0, 1, 6, 7]))
        place = builder.bitcast(builder.gep(array.data, [values[1]]), ones.type.as_pointer())
        terms = builder.fmul(builder.fmul(weights, odd), even, flags=["contract"])
        builder.store(
            builder.fadd(builder.load(place, align=8), terms, flags=["contract"]), place, align=8
        )

    return types.void(cells, types.intp, types.float64, types.float64), generate


@helper
def _fold_cells(y: Array, x: Array, w: Any, sums: Array, context: Context) -> None:
    frames, bounded, bits, _ = context.settings
    frame, places, offsets = frames[context.row], as_integers(context.spare[0]), context.spare[1]
    origin, scale, first_edge, eps = frame[0], frame[1], frame[2], frame[3]
    for at in range(0, x.size, LANES):
        score = load(padded(x), at)
        if bounded:  # whatever is clamped has the first cell to itself
            distance = smaller(score, 1.0 - score)
            distance = larger(where(distance > eps, distance, 0.0), first_edge)
        else:
            distance = smaller(abs(score - origin) * scale, FARTHEST) + first_edge
        position = to_bits(distance) - to_bits(first_edge)
        side_and_outcome = where(score > origin, 8, 0) + (
            shift_right(to_bits(load(padded(y), at)), 59) & 4
        )
        store(places, at, (shift_right(position, 52 - bits) << 4) + side_and_outcome)
        store(offsets, at, from_bits(((position << bits) & _MANTISSA) | to_bits(1.0)) - 1.5)
    for at in range(0, x.size & -LANES, LANES):
        look_ahead(context, w, at)
        for lane in range(LANES):
            i = np.uint64(at + lane)
            _add_powers(context.scratch, places[i], weight_at(w, i), offsets[i])
    for last in range(x.size & -LANES, x.size):
        _add_powers(context.scratch, places[last], weight_at(w, last), offsets[last])


@helper
def _scratch_size(grid: Grid) -> int:
    return CELL_WIDTH * grid.n_cells


@helper
def _hand_over(sums: Array, context: Context) -> None:
    # The scratch starts on a cache line, so that no cell spans two.
    for i in range(sums.size):
        sums[i], context.scratch[i] = context.scratch[i], 0.0


cell_moments = reducer(_fold_cells, scratch_size=_scratch_size, flush=_hand_over)
"""Settings: a `Grid`."""


@helper
def score_at(grid: Grid, row: int, place: int, offset: float) -> float:
    """The score at an offset from -0.5 to 0.5 in the cell whose moments begin at ``place``."""
    frame, shift = grid.frames[row], 52 - grid.bits
    edge = to_bits(frame[2]) + (place // CELL_WIDTH << shift)
    distance = from_bits(edge) + (offset + 0.5) * (from_bits(edge + (1 << shift)) - from_bits(edge))
    if grid.bounded:
        return 1.0 - distance if place & 8 else distance
    return frame[0] + (distance - frame[2]) / (frame[1] if place & 8 else -frame[1])


@helper
def _two_points(moments: Array) -> tuple[float, float, float]:
    """Two offsets with these moments, and the share of the weight that the second takes."""
    mean, second, third = moments[1] / moments[0], moments[2] / moments[0], moments[3] / moments[0]
    variance = second - square(mean)
    if not variance > _LEAST_VARIANCE:
        return mean, mean, 0.5
    lean = (third - mean * (3.0 * variance + square(mean))) / (2.0 * variance)
    reach = math.sqrt(square(lean) + variance)
    low, high = clip(mean + lean - reach, -0.5, mean), clip(mean + lean + reach, mean, 0.5)
    return low, high, (mean - low) / (high - low)


@kernel
def stand_ins(sums: Array, grid: Grid) -> Array:
    """Outcomes, scores and weights, as (3, models, n). Shorter rows end in weights of 0."""
    most = 0
    for row in range(sums.shape[0]):
        n = 0
        for at in range(HEADER, sums.shape[1], 4):
            n += 2 * (sums[row, at] > 0.0)
        most = larger(most, n)
    rows = floats((3, sums.shape[0], most))
    for row in range(sums.shape[0]):
        n = 0
        for place in range(0, sums.shape[1] - HEADER, 4):
            weight = sums[row, HEADER + place]
            if weight > 0.0:
                low, high, share = _two_points(sums[row, HEADER + place :])
                for offset, own in ((low, 1.0 - share), (high, share)):
                    rows[0, row, n], rows[1, row, n] = (
                        place >> 2 & 1,
                        score_at(grid, row, place, offset),
                    )
                    rows[2, row, n], n = weight * own, n + 1
    return rows
