"""Shrinks a long sample to the few rows whose exact order matters.

One pass counts rows into fine buckets of score. The counts show which buckets could hold a block
boundary or a quantile. A second pass keeps those rows, and pools each run of the other buckets.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcal.kernels._equal_mass import SLACK
from fastcal.kernels._jit import Array, inline, kernel
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._order import bit_length
from fastcal.kernels._pav import pool_violators
from fastcal.kernels._scan import HEADER, load_tile, part, reducer, tile_weights
from fastcal.kernels._vector import TILE, add_pair, clip, shift_right, sort_key, weight_at

_CELL_BITS = 12
_PLACE_BITS = 24  # of a score's place within its cell


class Chart(NamedTuple):
    """A non-decreasing map from scores to buckets that hold about the same number of rows.

    It is linear, in a score's bit pattern, within each of a few thousand cells.
    """

    low: float
    high: float
    shift: int
    starts: Array
    """The first bucket of each cell."""


@inline
def _place(chart: Chart, score: float) -> int:
    offset = sort_key(clip(score, chart.low, chart.high)) - sort_key(chart.low)
    return shift_right(offset, chart.shift)


@kernel
def draw_chart(examples: Array, low: float, high: float, n_buckets: int) -> Chart:
    """A chart for scores between ``low`` and ``high`` that are spread as ``examples`` are."""
    span_bits = bit_length(sort_key(high) - sort_key(low))
    starts = np.zeros((1 << _CELL_BITS) + 1, np.int32)
    chart = Chart(low, high, max(span_bits - _CELL_BITS - _PLACE_BITS, 0), starts)
    for score in examples:
        starts[1 + (_place(chart, score) >> _PLACE_BITS)] += 1
    seen = 0
    for cell in range(starts.size):
        seen += starts[cell]
        starts[cell] = seen * (n_buckets - 1) // max(examples.size, 1)
    return chart


@kernel
def _find_buckets(chart: Chart, scores: Array, buckets: Array) -> None:
    for i in range(scores.size):
        buckets[i] = _place(chart, scores[i])
    for i in range(scores.size):
        cell, within = np.uint64(buckets[i] >> _PLACE_BITS), buckets[i] & ((1 << _PLACE_BITS) - 1)
        start, stop = chart.starts[cell], chart.starts[cell + np.uint64(1)]
        buckets[i] = start + ((within * (stop - start)) >> _PLACE_BITS)


@kernel
def _fold_counts(
    y: Array, x: Array, w: Any, sums: Array, scratch: Array, chart: Chart, row: int
) -> None:
    buckets = scratch.view(np.int64)
    _find_buckets(chart, x, buckets)
    for i in range(x.size):
        add_pair(sums, 2 * buckets[i], weight_at(w, i) * (1.0 - y[i]), weight_at(w, i) * y[i])


bucket_counts = reducer(_fold_counts)
"""Settings: a `Chart`. Sums: the weight of non-events and of events, for each bucket."""


@inline
def _mark_from(marked: Array, counts: Array, bucket: int, step: int) -> None:
    """Mark the first bucket in one direction that holds any row."""
    while 0 <= bucket < marked.size:
        marked[bucket] = True
        if counts[bucket, 0] + counts[bucket, 1] > 0.0:
            return
        bucket += step


@kernel
def mark_block_boundaries(counts: Array) -> Array:
    """The buckets that could hold the first or last score of an isotonic block."""
    n = counts.shape[0]
    rates, weights = np.zeros(n), np.empty(n)
    for bucket in range(n):
        weights[bucket] = counts[bucket, 0] + counts[bucket, 1]
        if weights[bucket] > 0.0:
            rates[bucket] = counts[bucket, 1] / weights[bucket]
    events, totals, ends = np.empty(n), np.empty(n), np.empty(n, np.int64)
    marked, start = np.zeros(n, np.bool_), 0
    for block in range(pool_violators(rates, weights, None, (events, totals, ends))):
        rate, margin = events[block] / totals[block], totals[block] * 1e-9
        _mark_from(marked, counts, start, 1)
        _mark_from(marked, counts, ends[block] - 1, -1)
        # The cumulative events' height above their convex minorant. It is lowest within a bucket
        # if all its non-events come first, and only by reaching zero can it make a new boundary.
        height = 0.0
        for bucket in range(start, ends[block]):
            lowest = height - rate * counts[bucket, 0]
            marked[bucket] |= 0.0 < rate < 1.0 and lowest <= margin
            height = lowest + (1.0 - rate) * counts[bucket, 1]
        start = ends[block]
    _mark_neighbours(marked, counts)
    return marked


@kernel
def _mark_neighbours(marked: Array, counts: Array) -> None:
    """Mark the next occupied bucket on each side: a boundary may fall at a bucket's very end."""
    was_marked = marked.copy()
    for bucket in range(marked.size):
        if was_marked[bucket]:
            if bucket > 0 and not was_marked[bucket - 1]:
                _mark_from(marked, counts, bucket - 1, -1)
            if bucket + 1 < marked.size and not was_marked[bucket + 1]:
                _mark_from(marked, counts, bucket + 1, 1)


@kernel
def mark_quantiles(counts: Array, n_bins: int) -> Array:
    """The buckets that could hold an edge of the equal-mass bins."""
    total = counts.sum()
    share, slack = total / n_bins, 4.0 * total * SLACK
    marked, below = np.zeros(counts.shape[0], np.bool_), 0.0
    for bucket in range(marked.size):
        through = below + counts[bucket, 0] + counts[bucket, 1]
        marked[bucket] = np.floor((through + slack) / share) * share >= below - slack
        below = through
    _mark_neighbours(marked, counts)
    return marked


@kernel
def number_slots(marked: Array) -> Array:
    """An odd slot for each marked bucket, and a shared even one for each run of the others."""
    slots, n_marked = np.empty(marked.size, np.int32), 0
    for bucket in range(marked.size):
        slots[bucket] = 2 * n_marked + marked[bucket]
        n_marked += marked[bucket]
    return slots


KEPT_SCORE, KEPT_CODE, KEPT_WEIGHT, KEPT_MOMENT, KEPT_WIDTH = range(5)


@kernel
def keep_rows(
    first: int, last: int, y: Array, x: Array, w: Any, domain: int, chunk: int, chart: Chart,
    slots: Array, kept: Array, n_kept: Array,
) -> None:  # fmt: skip
    """Fill each piece's ``kept`` rows and their number, which is -1 where they do not fit.

    A kept row stands for rows of one code, ``2 * slot + outcome``: in an odd slot for a repeated
    score, in an even one for them all. Its moment is their weighted distance from its score.
    """
    tile, header = np.empty((3, TILE)), np.zeros(HEADER)
    buckets, latest = np.empty(TILE, np.int64), np.empty(2 * slots[-1] + 2, np.int64)
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, x.shape[1], chunk)
        latest[:] = -1
        used = 0
        for at in range(start, stop, TILE):
            end = min(at + TILE, stop)
            n = load_tile(y[0, at:end], x[0, at:end], part(w, 0, at, end), domain, tile, header)
            if used + n > kept.shape[1]:
                used = -1
                break
            _find_buckets(chart, tile[1, :n], buckets)
            weights, rows = tile_weights(w, tile, n), kept[piece].reshape(-1)
            used = _keep_tile(tile[0, :n], tile[1, :n], weights, buckets, slots, latest, rows, used)
        n_kept[piece] = used


@kernel
def _keep_tile(
    y: Array, x: Array, w: Any, codes: Array, slots: Array, latest: Array, rows: Array, used: int
) -> int:
    for i in range(x.size):
        codes[i] = 2 * slots[np.uint64(codes[i])] + (y[i] > 0.0)
    for i in range(x.size):
        code = np.uint64(codes[i])
        at = latest[code]
        if at < 0 or (codes[i] & 2 and rows[np.uint64(at)] != x[i]):
            at = latest[code] = KEPT_WIDTH * used
            rows[at + KEPT_SCORE], rows[at + KEPT_CODE] = x[i], codes[i]
            rows[at + KEPT_WEIGHT] = rows[at + KEPT_MOMENT] = 0.0
            used += 1
        weight = weight_at(w, i)
        add_pair(rows, at + KEPT_WEIGHT, weight, weight * (x[i] - rows[np.uint64(at)]))
    return used


@kernel
def pool_runs(kept: Array, n_slots: int) -> tuple[Array, Array, Array]:
    """Outcomes, scores and weights of kept rows, with each run placed at its mean score."""
    anchor, weight, moment = np.empty(n_slots), np.zeros(n_slots), np.zeros(n_slots)
    for row in kept:
        slot = int(row[KEPT_CODE]) >> 1
        if weight[slot] == 0.0:
            anchor[slot] = row[KEPT_SCORE]
        weight[slot] += row[KEPT_WEIGHT]
        moment[slot] += row[KEPT_MOMENT] + row[KEPT_WEIGHT] * (row[KEPT_SCORE] - anchor[slot])
    n = kept.shape[0]
    y, x, w = np.empty((1, n), np.uint8), np.empty((1, n)), np.empty((1, n))
    for i in range(n):
        slot, y[0, i] = divmod(int(kept[i, KEPT_CODE]), 2)
        x[0, i] = kept[i, KEPT_SCORE] if slot & 1 else anchor[slot] + moment[slot] / weight[slot]
        w[0, i] = kept[i, KEPT_WEIGHT]
    return y, x, w
