"""Counts rows into fine buckets of score, and keeps the rows of chosen buckets.

Outcomes, scores and weights are one model's, of shape (1, n), and have been checked. A row's cell
is twice its bucket plus its outcome.
"""

from typing import Any

import numpy as np

from fastcal.kernels._chart import Chart, fill_buckets
from fastcal.kernels._jit import Array, helper, kernel, signed
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._memory import floats, integers
from fastcal.kernels._vector import MIXER, TILE, shift_right, smaller, to_bits, weight_at
from fastcal.kernels._views import part

KEPT_OUTCOME, KEPT_SCORE, KEPT_WEIGHT, KEPT_HEIGHT = range(4)

_COPIES = 16  # of each total, so that no addition waits for the last
_RECENT_BITS = 12  # kept scores are remembered in a table this large, for their repeats to join


@kernel
def place_rows(
    first: int, last: int, y: Array, x: Array, w: Any, chart: Chart, cells: Array
) -> None:
    """Fill ``cells`` with each row's cell."""
    buckets, rest = integers(TILE + 8), integers(TILE + 8)
    for start in range(first * CHUNK, smaller(last * CHUNK, cells.size), TILE):
        stop = smaller(start + TILE, cells.size)
        labels, out = y[0, start:stop], cells[start:stop]
        fill_buckets(chart, labels, x[0, start:stop], part(w, 0, start, stop), buckets, rest)
        for i in range(out.size):
            out[i] = 2 * buckets[i] + (labels[i] > 0)


@kernel
def count_rows(first: int, last: int, cells: Array, w: Any, chunk: int, counts: Array) -> None:
    """Fill ``counts[piece]`` with the weight in each cell."""
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, cells.size, chunk)
        _count_piece(cells[start:stop], part(w, 0, start, stop), counts[piece])


@helper
def _count_piece(cells: Array, w: Any, counts: Array) -> None:
    for i in range(counts.size):
        counts[i] = 0
    for i in range(cells.size):
        counts[cells[i]] += 1 if w is None else w[i]


@kernel
def keep_rows(
    first: int, last: int, cells: Array, x: Array, w: Any, chunk: int, marked: Array, runs: Array,
    scale: float, kept: Array, n_kept: Array, moments: Array,
) -> None:  # fmt: skip
    """Fill each piece's ``kept`` rows and their number, which is -1 where they do not fit.

    Unless ``runs`` is empty, ``moments[piece, runs[bucket]]`` sums each weighted score times
    ``scale``.
    """
    chosen = integers(TILE + 8)
    for piece in range(first, last):
        _, start, stop = locate_piece(piece, cells.size, chunk)
        recent, totals, used = integers(1 << _RECENT_BITS), floats(moments.shape[1] * _COPIES), 0
        for at in range(start, stop, TILE):
            end = smaller(at + TILE, stop)
            own, scores, weights = cells[at:end], x[0, at:end], part(w, 0, at, end)
            n = 0
            for i in range(own.size):
                chosen[np.uint64(n)] = i
                n += signed(marked[np.uint64(own[i] >> 1)])
            if runs.size:
                _add_moments(own, scores, weights, runs, scale, totals)
            if used + n > kept.shape[2]:
                used = -1
                break
            used = _keep(own, scores, weights, chosen[:n], recent, kept[piece], used)
        n_kept[piece] = used
        for run in range(moments.shape[1]):
            moments[piece, run] = 0.0
            for copy in range(_COPIES):
                moments[piece, run] += totals[run * _COPIES + copy]


@helper
def _add_moments(cells: Array, x: Array, w: Any, runs: Array, scale: float, totals: Array) -> None:
    for i in range(cells.size):
        at = np.uint64(runs[np.uint64(cells[i] >> 1)] * _COPIES + (i & (_COPIES - 1)))
        totals[at] += weight_at(w, i) * (x[i] * scale)


@helper
def _keep(
    cells: Array, x: Array, w: Any, chosen: Array, recent: Array, kept: Array, used: int
) -> int:
    outcomes, scores, weights = kept[KEPT_OUTCOME], kept[KEPT_SCORE], kept[KEPT_WEIGHT]
    # Fetching the scores first lets their cache misses overlap.
    fetched = scores[used:]
    for i in range(chosen.size):
        fetched[i] = x[np.uint64(chosen[i])]
    for i in range(chosen.size):
        score, outcome = fetched[i], signed(cells[np.uint64(chosen[i])] & 1)
        place = np.uint64(shift_right(to_bits(score) * MIXER, 64 - _RECENT_BITS) ^ outcome)
        row = np.uint64(recent[place])
        if used == 0 or scores[row] != score or outcomes[row] != outcome:
            row, recent[place], used = np.uint64(used), used, used + 1
            outcomes[row], scores[row], weights[row] = outcome, score, 0.0
        weights[row] += weight_at(w, chosen[i])
    return used


@kernel
def join_runs(counts: Array, marked: Array) -> tuple[Array, Array, Array]:
    """Pool each run of unmarked buckets that holds any weight.

    Gives every bucket's run, from 1, or else 0; each run's first bucket and the one after its last;
    and its weight of non-events and events.
    """
    most = 1
    for bucket in range(marked.size):
        most += marked[bucket]
    runs, ends, weights = np.zeros(marked.size, np.uint32), integers((most, 2)), floats((most, 2))
    n, running = 0, False
    for bucket in range(counts.shape[0]):
        if marked[bucket]:
            running = False
            continue
        if not running and counts[bucket, 0] + counts[bucket, 1] > 0.0:
            ends[n, 0], n, running = bucket, n + 1, True
        if running:
            runs[bucket], ends[n - 1, 1] = n, bucket + 1
            weights[n - 1, 0] += counts[bucket, 0]
            weights[n - 1, 1] += counts[bucket, 1]
    return runs, ends[:n], weights[:n]
