"""Which buckets must keep their rows. Counts are each bucket's weight of non-events and events."""

import numpy as np

from fastcal.kernels._equal_mass import SLACK
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._memory import floats
from fastcal.kernels._pav import pool_violators
from fastcal.kernels._vector import larger


@helper
def _mark_from(marked: Array, counts: Array, bucket: int, step: int) -> None:
    """Mark the first bucket in one direction that holds any row."""
    while 0 <= bucket < marked.size:
        if counts[bucket, 0] + counts[bucket, 1] > 0.0:
            marked[bucket] = True
            return
        bucket += step


@kernel
def mark_block_boundaries(counts: Array) -> Array:
    """The buckets that could hold the first or last score of an isotonic block."""
    n = counts.shape[0]
    rates, weights = np.empty(n), np.empty(n)
    for bucket in range(n):
        weights[bucket] = counts[bucket, 0] + counts[bucket, 1]
        rates[bucket] = counts[bucket, 1] / larger(weights[bucket], 5e-324)
    events, totals, ends = np.empty(n), np.empty(n), np.empty(n, np.int64)
    marked, start = np.zeros(n, np.bool_), 0
    for block in range(pool_violators(rates, weights, None, (events, totals, ends))):
        rate, margin = events[block] / totals[block], totals[block] * 1e-9
        # The cumulative events' height above their convex minorant. It is lowest within a bucket
        # if all its non-events come first, and only by reaching zero can it make a new boundary.
        height = 0.0
        for bucket in range(start, ends[block] if 0.0 < rate < 1.0 else start):
            fall = rate * counts[bucket, 0]
            marked[bucket] = height <= fall + margin
            height += (1.0 - rate) * counts[bucket, 1] - fall
        _mark_from(marked, counts, start, 1)
        _mark_from(marked, counts, ends[block] - 1, -1)
        start = ends[block]
    return marked


@kernel
def mark_quantiles(counts: Array, n_bins: int) -> Array:
    """The buckets that could hold an edge of the equal-mass bins."""
    through = floats(counts.shape[0] + 1)
    for bucket in range(counts.shape[0]):
        through[bucket + 1] = through[bucket] + (counts[bucket, 0] + counts[bucket, 1])
    share, slack = through[-1] / n_bins, 4.0 * through[-1] * SLACK
    marked = np.zeros(counts.shape[0], np.bool_)
    for bucket in range(marked.size):
        boundary = np.floor((through[bucket + 1] + slack) / share) * share
        if boundary >= through[bucket] - slack and counts[bucket, 0] + counts[bucket, 1] > 0.0:
            # An edge may be the score just before or after this bucket's.
            marked[bucket] = True
            _mark_from(marked, counts, bucket - 1, -1)
            _mark_from(marked, counts, bucket + 1, 1)
    return marked
