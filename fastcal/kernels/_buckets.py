"""Counts rows into fine buckets of score, and keeps the rows of chosen buckets.

Outcomes, scores and weights are one model's, of shape (1, n), and have been checked.
"""

from typing import Any

import numpy as np

from fastcal.kernels._chart import Chart, fill_buckets
from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._launcher import locate_piece
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._scan import part
from fastcal.kernels._vector import TILE, shift_right, smaller, to_bits, weight_at

_RECENT_BITS = 13  # kept scores are remembered in a table this large, for their repeats to join
_MIXER = 0x61C8864680B583EB  # Knuth's multiplicative hash


@kernel
def count_rows(
    first: int, last: int, y: Array, x: Array, w: Any, chunk: int, chart: Chart, cells: Array
) -> None:
    """Fill ``cells[piece, 2 * bucket + outcome]`` with the weight there."""
    buckets, rest = integers(TILE + 8), integers(TILE + 8)
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, x.shape[1], chunk)
        own = cells[piece]
        for i in range(own.size):
            own[i] = 0
        for at in range(start, stop, TILE):
            end = smaller(at + TILE, stop)
            _count_tile(y[0, at:end], x[0, at:end], part(w, 0, at, end), chart, buckets, rest, own)


@helper
def _count_tile(
    y: Array, x: Array, w: Any, chart: Chart, buckets: Array, rest: Array, cells: Array
) -> None:
    fill_buckets(chart, y, x, w, buckets, rest)
    for i in range(x.size):
        cells[np.uint64(2 * buckets[i] + (y[i] > 0))] += 1 if w is None else w[i]


KEPT_SCORE, KEPT_NON_EVENTS, KEPT_EVENTS, KEPT_WIDTH = range(4)


@kernel
def keep_rows(
    first: int, last: int, y: Array, x: Array, w: Any, chunk: int, chart: Chart, marked: Array,
    runs: Array, scale: float, kept: Array, n_kept: Array, moments: Array,
) -> None:  # fmt: skip
    """Fill each piece's ``kept`` rows and their number, which is -1 where they do not fit.

    Unless ``runs`` is empty, each weighted score times ``scale`` is added to the piece's zeroed
    ``moments`` at ``runs[bucket]``.
    """
    buckets, chosen = integers(TILE + 8), integers(TILE + 8)
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, x.shape[1], chunk)
        recent, totals, used = integers(1 << _RECENT_BITS), floats((moments.shape[1], 4)), 0
        for at in range(start, stop, TILE):
            end = smaller(at + TILE, stop)
            labels, scores, weights = y[0, at:end], x[0, at:end], part(w, 0, at, end)
            fill_buckets(chart, labels, scores, weights, buckets, chosen)
            n = 0
            for i in range(scores.size):
                chosen[np.uint64(n)] = i
                n += marked[np.uint64(buckets[i])]
            for i in range(scores.size if runs.size else 0):  # four totals, so that none waits
                run = np.uint64(runs[np.uint64(buckets[i])])
                totals[run, np.uint64(i & 3)] += weight_at(weights, i) * (scores[i] * scale)
            if used + n > kept.shape[1]:
                used = -1
                break
            used = _keep(labels, scores, weights, chosen[:n], recent, kept[piece], used)
        n_kept[piece] = used
        for run in range(moments.shape[1]):
            moments[piece, run] = totals[run, 0] + totals[run, 1] + totals[run, 2] + totals[run, 3]


@helper
def _keep(y: Array, x: Array, w: Any, chosen: Array, recent: Array, kept: Array, used: int) -> int:
    for index in chosen:
        i = np.uint64(index)
        place = np.uint64(shift_right(to_bits(x[i]) * _MIXER, 64 - _RECENT_BITS))
        row = np.uint64(recent[place])
        if used == 0 or kept[row, KEPT_SCORE] != x[i]:
            row, recent[place], used = np.uint64(used), used, used + 1
            kept[row, KEPT_SCORE] = x[i]
            kept[row, KEPT_NON_EVENTS] = kept[row, KEPT_EVENTS] = 0.0
        kept[row, np.uint64(KEPT_NON_EVENTS + (y[i] > 0))] += weight_at(w, index)
    return used


@kernel
def join_runs(counts: Array, marked: Array) -> tuple[Array, Array, Array]:
    """Pool each run of unmarked buckets that holds any weight.

    Gives every bucket's run, from 1, or else 0; each run's first bucket and the one after its last;
    and its row, laid out as a kept one but with no score yet.
    """
    most = np.count_nonzero(marked) + 1
    runs, ends, rows = np.zeros(marked.size, np.int32), integers((most, 2)), floats((most, 3))
    n, running = 0, False
    for bucket in range(counts.shape[0]):
        if marked[bucket]:
            running = False
            continue
        if not running and counts[bucket, 0] + counts[bucket, 1] > 0.0:
            ends[n, 0], n, running = bucket, n + 1, True
        if running:
            runs[bucket], ends[n - 1, 1] = n, bucket + 1
            rows[n - 1, KEPT_NON_EVENTS] += counts[bucket, 0]
            rows[n - 1, KEPT_EVENTS] += counts[bucket, 1]
    return runs, ends[:n], rows[:n]


@kernel
def spell_out(kept: Array) -> tuple[Array, Array, Array]:
    """Outcomes, scores and weights of shape (1, n), with a row for each outcome that a score has."""
    y, x, w = np.empty(2 * len(kept), np.uint8), floats(2 * len(kept)), floats(2 * len(kept))
    n = 0
    for row in range(len(kept)):
        for outcome in range(2):
            y[n], x[n], w[n] = outcome, kept[row, KEPT_SCORE], kept[row, KEPT_NON_EVENTS + outcome]
            n += w[n] > 0.0
    return y[None, :n], x[None, :n], w[None, :n]
