"""Maps scores to buckets of about equal numbers of rows, which can be split again and again."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._scan import counts
from fastcal.kernels._sort_keys import bit_length
from fastcal.kernels._vector import from_sort_key, larger, shift_right, smaller, sort_key, weight_at

_CELL_BITS = 13
_ENOUGH_EXAMPLES = 32  # to judge a density by


class Chart(NamedTuple):
    """A non-decreasing map from scores to buckets. Rows that do not count go in the last one.

    The leading bits of a score's key give its cell. Each level then shares out every bucket of the
    level before among buckets of its own, evenly in the bits that are left.
    """

    base: int
    shift: int
    """A key, less ``base`` and shifted left by this, stays below the last cell."""
    starts: Array
    """Level after level: where each earlier bucket starts, and where the last one stops."""
    levels: Array
    """Where each level begins in ``starts``."""


@intrinsic
def _scale_fraction(typing_context: Any, fraction: Any, factor: Any) -> Any:
    """The whole and the fractional part of ``factor`` times an unsigned 64-bit fraction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        halves = builder.lshr(product, wide(64)), product
        parts = [builder.trunc(half, values[0].type) for half in halves]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.int64, 2)(types.int64, types.int64), generate


@helper
def fill_buckets(chart: Chart, y: Array, x: Array, w: Any, buckets: Array, rest: Array) -> None:
    """Put each row's bucket in ``buckets``; ``rest`` is working space."""
    base, shift = chart.base, chart.shift & 63
    for i in range(x.size):
        score = np.float64(x[i])
        place = (sort_key(score) - base) << shift if counts(y[i], score, weight_at(w, i)) else -1
        buckets[i], rest[i] = shift_right(place, 64 - _CELL_BITS), place << _CELL_BITS
    for level in chart.levels:
        starts, stops = chart.starts[level:], chart.starts[level + 1 :]
        for i in range(x.size):
            parent = np.uint64(buckets[i])
            offset, rest[i] = _scale_fraction(rest[i], stops[parent] - starts[parent])
            buckets[i] = starts[parent] + offset


@kernel
def find_buckets(chart: Chart, scores: Array) -> Array:
    """The bucket of each score. They are all within the chart, or NaN."""
    buckets = integers(scores.size)
    fill_buckets(chart, scores, scores, None, buckets, integers(scores.size))
    return buckets


@kernel
def draw_chart(examples: Array, low: float, high: float, n_buckets: int, least: int) -> Chart:
    """A chart of one level for scores from ``low`` to ``high``, of which these are examples.

    Each cell has at ``least`` so many buckets. One that has none can never be split.
    """
    n_cells, base = 1 << _CELL_BITS, sort_key(low)
    shift = larger(63 - bit_length(sort_key(high) - base), 0)
    seen = integers(n_cells)
    for score in examples:
        seen[shift_right((sort_key(score) - base) << shift, 64 - _CELL_BITS)] += 1
    starts, each = np.zeros(n_cells + 1, np.int32), n_buckets / larger(examples.size, 1)
    top = shift_right((sort_key(high) - base) << shift, 64 - _CELL_BITS)
    first = placed = waiting = 0
    for cell in range(top + 1):
        waiting += seen[cell]
        if larger(waiting, seen[cell + 1]) >= _ENOUGH_EXAMPLES or cell == top:
            for k in range(1, cell + 2 - first):
                share = placed + waiting * k / (cell + 1 - first)
                starts[first + k] = least * (first + k) + share * each
            first, placed, waiting = cell + 1, placed + waiting, 0
    for cell in range(top + 2, n_cells + 1):
        starts[cell] = starts[top + 1] + 1 + (cell == n_cells)
    return Chart(base, shift, starts, integers(1))


@kernel
def last_scores_before(chart: Chart, buckets: Array, high: float) -> Array:
    """For each bucket, the greatest score up to ``high`` that falls before it, by bisection."""
    span = np.uint64(sort_key(high) - chart.base)
    offsets, trials, scores = integers(buckets.size), integers(buckets.size), floats(buckets.size)
    found, rest = integers(buckets.size), integers(buckets.size)
    for bit in range(bit_length(np.int64(span)) - 1, -1, -1):
        for i in range(buckets.size):
            trials[i] = smaller(np.uint64(offsets[i] | 1 << bit), span)
            scores[i] = from_sort_key(chart.base + trials[i])
        fill_buckets(chart, scores, scores, None, found, rest)
        for i in range(buckets.size):
            offsets[i] = trials[i] if found[i] < buckets[i] else offsets[i]
    for i in range(buckets.size):
        scores[i] = from_sort_key(chart.base + offsets[i])
    return scores
