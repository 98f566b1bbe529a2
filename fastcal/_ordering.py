"""The one ordering step, behind isotonic fits, equal-mass bins, AUC and profit curves."""

import math
from collections.abc import Callable

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.sample import frozen
from fastcal._reduce import reduce, scan
from fastcal._sifting import sift
from fastcal.kernels import _buckets, _isotonic, _order, _survey
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._order import Ordered
from fastcal.kernels._scan import HEADER, RANKS

CONDENSE_FROM = 1 << 15
"""From this many rows, counting into buckets is quicker than sorting everything."""

_EXAMPLES = 1 << 13
_MAX_BUCKETS = 1 << 17

Marker = Callable[[Array], Array]
"""From the buckets' counts, says which buckets must keep their rows."""


def survey(sample: Sample) -> Array:
    """Check the sample; give each outcome's weight and range of values for each model."""
    return reduce(_survey.survey, sample, _survey.SURVEY_WIDTH)


def value_range(surveyed: Array) -> tuple[float, float]:
    """The least and greatest value in one row of a survey."""
    high_0, high_1, minus_low_0, minus_low_1 = surveyed[_survey.HIGH_0 :].tolist()
    return -max(minus_low_0, minus_low_1), max(high_0, high_1)


def order(sample: Sample, surveyed: Array, *, positions: bool = False) -> Ordered:
    """Each model's rows in ascending order of value. Logits must be converted beforehand."""
    sample = sample.converted()
    n, shape = sample.n, (sample.n_rows, sample.n)
    n_pieces, cost = sample.n_rows * count_chunks(n), 2 * sample.n_rows * n
    keys = np.empty(shape)
    launch(_order.make_keys, n_pieces, cost, sample.y, sample.p, sample.w, surveyed, keys)
    keys.sort()
    ordered = Ordered(
        keys,
        np.empty(shape, np.uint8),
        None if sample.w is None else np.empty(shape),
        np.empty(shape, np.intp) if positions else None,
    )
    stuck = np.empty(n_pieces, np.intp)
    launch(_order.follow_keys, n_pieces, cost, sample.p, sample.w, ordered, stuck)
    if n > CHUNK or np.count_nonzero(stuck):
        for row in range(sample.n_rows) if n > CHUNK else np.flatnonzero(stuck).tolist():
            _finish_settling(ordered, row, surveyed[row])
    return ordered


def _finish_settling(ordered: Ordered, row: int, surveyed: Array) -> None:
    """Settle across pieces, and sort any long run of scores that share their leading bits."""
    score = ordered.score[row]
    start = 0
    while place := _order.settle(ordered, row, start, score.size):
        least, greatest = _order.shared_range(surveyed, score.size, score[place])
        run = slice(score.searchsorted(least), start := int(score.searchsorted(greatest, "right")))
        permutation = score[run].argsort()
        for array in ordered:
            if array is not None:
                array[row, run] = array[row, run][permutation]


def _keep_marked(sample: Sample, chart: _buckets.Chart, slots: Array) -> Array | None:
    """The kept rows of a converted sample; None if they are too many to be worth it."""
    chunk = max(CHUNK, sample.n // 8 + 1)
    n_pieces = count_chunks(sample.n, chunk)
    kept = np.empty((n_pieces, chunk // 4, _buckets.KEPT_WIDTH))
    n_kept = np.empty(n_pieces, np.intp)
    job = sample.y, sample.p, sample.w, sample.domain, chunk, chart, slots, kept, n_kept
    launch(_buckets.keep_rows, n_pieces, 4 * sample.n, *job)
    if n_kept.min() < 0:
        return None
    return np.concatenate([rows[:n] for rows, n in zip(kept, n_kept, strict=True)])


def condense(sample: Sample, surveyed: Array, mark: Marker, rows_per_bucket: int) -> Sample:
    """One model's sample, with rows pooled wherever ``mark`` says that order is of no account."""
    low, high = value_range(surveyed[0])
    if not high - low < 1e150:  # moments could overflow
        return sample
    examples = sample.p[0, :: sample.n // _EXAMPLES | 1].astype(np.float64)
    n_buckets = min(sample.n // rows_per_bucket + 2, _MAX_BUCKETS)
    chart = _buckets.draw_chart(examples[examples == examples], low, high, n_buckets)
    counts = scan(_buckets.bucket_counts, sample, HEADER + 2 * n_buckets, chart, cost=4)
    slots = _buckets.number_slots(mark(counts[0, HEADER:].reshape(-1, 2)))
    kept = _keep_marked(sample, chart, slots)
    if kept is None:
        return sample
    y, p, w = map(frozen, _buckets.pool_runs(kept, int(slots[-1]) + 1))
    return sample.replace(y=y, p=p, w=w, n=p.shape[1], domain=RANKS)


def order_where_marked(
    sample: Sample, surveyed: Array, mark: Marker, rows_per_bucket: int
) -> Ordered:
    """As `order`, but long rows are condensed first."""
    sample = sample.converted()
    if sample.n < CONDENSE_FROM:
        return order(sample, surveyed)
    rows = []
    for index in range(sample.n_rows):
        own = surveyed[index : index + 1]
        rows.append(order(condense(sample.row(index), own, mark, rows_per_bucket), own))
    return rows[0] if len(rows) == 1 else _stack(rows)


def order_sifted(sample: Sample, surveyed: Array, mark: Marker, n_buckets: int) -> Ordered:
    """As `order_where_marked`, for a lazy sample."""
    rows = [
        order(sift(sample.row(index), *value_range(own), mark, n_buckets), own[None])
        for index, own in enumerate(surveyed)
    ]
    return rows[0] if len(rows) == 1 else _stack(rows)


def _stack(rows: list[Ordered]) -> Ordered:
    shape = len(rows), max(row.score.size for row in rows)
    stacked = Ordered(np.full(shape, np.nan), np.zeros(shape, np.uint8), np.ones(shape), None)
    for index, row in enumerate(rows):
        for target, source in zip(stacked, row, strict=True):
            if source is not None:
                target[index, : source.size] = source[0]
    return stacked


def isotonic_blocks(sample: Sample, surveyed: Array, centred: bool = False) -> tuple[Array, Array]:
    """The blocks of each model's isotonic regression, and how many each has."""
    if sample.lazy:  # counts say little unless a bucket's rows are under the cube root of n
        n_buckets = int(4 * sample.n ** (2 / 3))
        ordered = order_sifted(sample, surveyed, _buckets.mark_block_boundaries, n_buckets)
    else:
        ordered = order_where_marked(sample, surveyed, _buckets.mark_block_boundaries, 16)
    return find_blocks(ordered, centred)


def find_blocks(ordered: Ordered, centred: bool = False) -> tuple[Array, Array]:
    """As `isotonic_blocks`, for rows already in order."""
    n_rows, n = ordered.score.shape
    n_blocks = np.empty(n_rows, np.intp)
    room = 32 + 2 * math.isqrt(n)  # about twice the cube root of n is usual
    while True:
        blocks = np.empty((n_rows, room, _isotonic.BLOCK_WIDTH))
        launch(_isotonic.find_blocks, n_rows, 4 * n_rows * n, ordered, centred, blocks, n_blocks)
        if min(n_blocks.tolist()) >= 0:
            return blocks, n_blocks
        room = min(8 * room, n)
