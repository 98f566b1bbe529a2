"""Buckets between explicit edges, which can be split again wherever rows still matter.

Bucket k holds the scores from ``edges[k]`` up to, but not including, ``edges[k + 1]``. Outcomes,
scores and weights are one model's 1-D arrays, already checked.
"""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._scan import counts
from fastcal.kernels._vector import TILE, from_sort_key, sort_key, weight_at


@kernel
def _find(edges: Array, scores: Array, buckets: Array) -> None:
    # A whole tile halves its range at each step, so that no search waits for its own last load.
    buckets[:] = 0
    size = edges.size
    while size > 1:
        half = np.uint64(size >> 1)
        for i in range(scores.size):
            buckets[i] += half * np.uint64(edges[buckets[i] + half] <= scores[i])
        size -= size >> 1


@kernel
def tally(y: Array, x: Array, w: Any, edges: Array) -> Array:
    """For each bucket: the weight of non-events, of events, and how many rows `sift` would keep."""
    cells, buckets = np.zeros((edges.size, 4)), np.empty(TILE, np.uint64)
    for start in range(0, x.size, TILE):
        scores = x[start : start + TILE]
        _find(edges, scores, buckets)
        for i in range(scores.size):
            bucket, weight = buckets[i], weight_at(w, start + i)
            if counts(y[start + i], scores[i], weight):
                cells[bucket, np.uint64(y[start + i] > 0)] += weight
                cells[bucket, 2] += (cells[bucket, 2] == 0.0) | (cells[bucket, 3] != scores[i])
                cells[bucket, 3] = scores[i]
    return cells[:, :3]


@kernel
def sift(
    y: Array, x: Array, w: Any, edges: Array, marked: Array, scale: float
) -> tuple[Array, Array]:
    """The marked buckets' rows as (score, non-events, events), and each other bucket's moment.

    A score that repeats the last in its bucket joins that row. A moment is the weighted distance
    from the bucket's edge, times ``scale``.
    """
    kept, moments = np.empty((x.size, 3)), np.zeros(edges.size)  # untouched pages cost nothing
    latest, buckets, used = np.full(edges.size, -1), np.empty(TILE, np.uint64), 0
    for start in range(0, x.size, TILE):
        scores = x[start : start + TILE]
        _find(edges, scores, buckets)
        for i in range(scores.size):
            bucket, score, weight = buckets[i], np.float64(scores[i]), weight_at(w, start + i)
            if not counts(y[start + i], score, weight):
                continue
            if not marked[bucket]:
                moments[bucket] += weight * (score * scale - edges[bucket] * scale)
                continue
            if latest[bucket] < 0 or kept[latest[bucket], 0] != score:
                kept[used, 0], kept[used, 1], kept[used, 2] = score, 0.0, 0.0
                latest[bucket], used = used, used + 1
            kept[latest[bucket], 1 + (y[start + i] > 0)] += weight
    return kept[:used], moments


@kernel
def split(edges: Array, high: float, n_parts: Array) -> tuple[Array, Array]:
    """Cut each bucket evenly in its scores' bit patterns: the new edges, and each one's parent.

    The last bucket ends with ``high``. A bucket is never cut finer than float64 can tell apart.
    """
    finer, parents, used = np.empty(n_parts.sum()), np.empty(n_parts.sum(), np.int64), 0
    for bucket in range(edges.size):
        first = sort_key(edges[bucket])
        stop = sort_key(edges[bucket + 1]) if bucket + 1 < edges.size else sort_key(high) + 1
        span = np.uint64(stop - first)
        parts = min(np.uint64(n_parts[bucket]), span)
        for k in range(np.int64(parts)):
            edge = from_sort_key(first + k * np.int64(span // parts)) + 0.0
            if used == 0 or edge > finer[used - 1]:  # the two zeros are one score
                finer[used], parents[used] = edge, bucket
                used += 1
            else:
                parents[used - 1] = bucket
    return finer[:used], parents[:used]
