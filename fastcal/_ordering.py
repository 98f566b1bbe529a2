"""The one ordering step, behind isotonic fits, equal-mass bins, AUC and profit curves."""

import math

import numpy as np

from fastcal._inputs import Sample
from fastcal._reduce import reduce
from fastcal._sifting import Marker, sift
from fastcal._sorting import sorted_keys
from fastcal._ties import pool_ties
from fastcal.kernels import _isotonic, _order, _survey
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._marks import mark_block_boundaries
from fastcal.kernels._order import Ordered

CONDENSE_FROM = 1 << 15
"""From this many rows, counting into buckets is quicker than sorting everything."""


def survey(sample: Sample) -> Array:
    """Check the sample; give each outcome's weight and range of values for each model."""
    return reduce(_survey.survey, sample, _survey.SURVEY_WIDTH, cost=2)


def value_range(surveyed: Array) -> tuple[float, float]:
    """The least and greatest value in one row of a survey."""
    high_0, high_1, minus_low_0, minus_low_1 = surveyed[_survey.HIGH_0 :].tolist()
    return -max(minus_low_0, minus_low_1), max(high_0, high_1)


def order(sample: Sample, surveyed: Array, *, positions: bool = False) -> Ordered:
    """Each model's rows in ascending order of value. Logits must be converted beforehand."""
    sample = sample.converted()
    n_rows, n = shape = sample.n_rows, sample.n
    by_position = positions or sample.w is not None
    keys = sorted_keys(sample, surveyed, by_position)
    ordered = Ordered(
        keys,
        np.empty(shape, np.uint8),
        None if sample.w is None else np.empty(shape),
        np.empty(shape, np.intp) if positions else None,
    )
    job = sample.p, sample.w, surveyed, by_position, *ordered
    stuck = launch(_order.follow_keys, n_rows * count_chunks(n), 2 * keys.size, *job)
    if stuck or n > CHUNK:
        step = 1 if stuck else CHUNK  # settled pieces can disagree only at their seams
        falls = (keys[:, step::step] < keys[:, step - 1 : -1 : step]).any(axis=1)
        for row in np.flatnonzero(falls).tolist():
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


def order_pooled(sample: Sample, surveyed: Array) -> Ordered:
    """As `order`, but a long sample's equal scores may be pooled into one weighted row."""
    if sample.n < CONDENSE_FROM:
        return order(sample, surveyed)
    sample, rows = sample.converted(), []
    for index, own in enumerate(surveyed):
        if (short := pool_ties(sample.row(index))) is None:
            return order(sample, surveyed)
        rows.append(order(short, own[None]))
    return _stack(rows)


def order_where_marked(
    sample: Sample, surveyed: Array, mark: Marker, n_buckets: int, means: bool
) -> Ordered:
    """As `order_pooled`, but any other long sample is first cut down by `sift`."""
    if not sample.lazy and sample.n < max(CONDENSE_FROM, 4 * n_buckets):
        return order_pooled(sample, surveyed)
    sample, rows = sample.for_passes(), []
    for index, own in enumerate(surveyed):
        model = sample.row(index)
        short = None if model.lazy else pool_ties(model)
        rows.append(
            order(short or sift(model, *value_range(own), mark, n_buckets, means), own[None])
        )
    return _stack(rows)


def _stack(rows: list[Ordered]) -> Ordered:
    if len(rows) == 1:
        return rows[0]
    shape = len(rows), max(row.score.size for row in rows)
    stacked = Ordered(np.full(shape, np.nan), np.zeros(shape, np.uint8), np.ones(shape), None)
    for index, row in enumerate(rows):
        for target, source in zip(stacked, row, strict=True):
            if source is not None:
                target[index, : source.size] = source[0]
    return stacked


def isotonic_blocks(sample: Sample, surveyed: Array, centred: bool = False) -> tuple[Array, Array]:
    """The blocks of each model's isotonic regression, and how many each has."""
    # Counts say little unless a bucket's rows are well under the cube root of n.
    n_buckets = int(5 * sample.n ** (2 / 3))
    ordered = order_where_marked(sample, surveyed, mark_block_boundaries, n_buckets, centred)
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
