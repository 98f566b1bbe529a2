"""Makes and sorts the keys of each model's rows."""

from functools import partial

import numpy as np

from fastcal._inputs import Sample
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import count_chunks, count_threads, launch, launch_calls
from fastcal.kernels._radix import TOP_HEADS, deal_keys, plan_buckets, sort_buckets
from fastcal.kernels._sort_keys import make_keys

DEAL_FROM = 1 << 15
"""From this many rows, dealing keys into buckets is quicker than NumPy's sort."""

_SHARE = 1 << 14  # the fewest keys that are worth a thread
_BUCKET, _MOST_BUCKETS = 1 << 12, 1 << 10  # more buckets than this leave the cache as they fill
_CROWDED = 1 << 17  # NumPy sorts a larger bucket sooner, and in place
_UNPLANNED, _NO_KEYS = np.empty(0, np.uint32), np.empty(0)


def sorted_keys(sample: Sample, surveyed: Array, positions: bool) -> Array:
    """A row of ascending keys for each model of a converted sample."""
    n_rows, n = shape = sample.n_rows, sample.n
    keys = np.empty(shape)
    if n >= DEAL_FROM * min(n_rows, 4):  # in a batch, threads can take whole rows instead
        for row in range(n_rows):
            _sort_long(sample.row(row), surveyed[row], positions, keys[row])
        return keys
    job = sample.y, sample.p, sample.w, surveyed, positions, keys
    launch(make_keys, n_rows * count_chunks(n), 2 * keys.size, *job)
    if keys.size < 2 * _SHARE:
        keys.sort()
    else:
        cost = 16 * keys.size
        launch_calls([rows.sort for rows in np.array_split(keys, count_threads(cost))], cost)
    return keys


def _sort_long(model: Sample, surveyed: Array, positions: bool, keys: Array) -> None:
    n, cost = model.n, 16 * model.n
    # The keys end in one order however they are dealt, so the pieces may follow the threads.
    chunk = max(count_chunks(n, count_threads(cost)), _SHARE)
    n_pieces, job = count_chunks(n, chunk), (model.y, model.p, model.w, surveyed, positions, chunk)
    counts = np.zeros((n_pieces, TOP_HEADS + (1 << min(n.bit_length() - 5, 15))), np.intp)
    launch(deal_keys, n_pieces, cost, *job, _UNPLANNED, counts, _NO_KEYS)
    room = max(_BUCKET, n // _MOST_BUCKETS)
    buckets, cursors, edges = plan_buckets(counts, room)
    launch(deal_keys, n_pieces, cost, *job, buckets, cursors, keys)
    _sort_dealt(keys, edges, n_pieces, min(_CROWDED, n // 4))


def _sort_dealt(keys: Array, edges: Array, n_pieces: int, most: int) -> None:
    sizes, cost = edges[1:] - edges[:-1], 16 * len(keys)
    middles, largest = edges[:-1] + sizes // 2, sizes.item(sizes.argmax())
    shares = middles.searchsorted(np.arange(n_pieces + 1) * len(keys) // n_pieces)
    job = keys, edges, shares, min(largest, most)
    if largest <= most:
        launch(sort_buckets, n_pieces, cost, *job)
        return

    def sort_share(piece: int) -> None:
        sort_buckets(piece, piece + 1, *job)
        for k in range(shares[piece], shares[piece + 1]):
            if sizes[k] > most:
                keys[edges[k] : edges[k + 1]].sort()

    launch_calls([partial(sort_share, piece) for piece in range(n_pieces)], cost)
