"""Shrinks a long sample, in memory or in Dask's chunks, to the rows whose exact order matters.

Rows are counted into buckets, and the counts mark those that could hold a block boundary or a
quantile. While the marked buckets hold too many rows, they are split and counted again. A last pass
keeps their rows, and each run of other buckets becomes one score.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastcal._inputs import Sample
from fastcal._ties import as_rows, short_sample
from fastcal.kernels import _buckets
from fastcal.kernels._buckets import KEPT_HEIGHT
from fastcal.kernels._chart import Chart, draw_chart, find_buckets, last_scores_before
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, count_threads, launch
from fastcal.kernels._vector import TILE

MAX_BUCKETS = 1 << 22
MAX_KEPT = 1 << 22
"""The most distinct scores that any Dask task or its client is sent."""

_EXAMPLES = 1 << 15
_MAX_LEVELS = 6
_PIECES = 8
_SPLITTABLE_FROM = 1 << 20  # fewer rows are soon sorted, and the extra buckets would cost a tenth
_NO_RUNS = np.empty(0, np.uint32)

Marker = Callable[[Array], Array]
"""From the buckets' counts, says which buckets must keep their rows."""

Kept = tuple[list[Array], Array] | None
"""Blocks of kept rows, and the runs' moments; None where the rows were too many."""


def _place(chart: Chart, sample: Sample) -> tuple[Sample, Array]:
    """The converted sample, and each row's cell."""
    sample, cells = sample.converted(), np.empty(sample.n, np.uint32)
    job = sample.y, sample.p, sample.w, chart, cells
    launch(_buckets.place_rows, count_chunks(sample.n), 3 * sample.n, *job)
    return sample, cells


def _count(chart: Chart, sample: Sample, cells: Array) -> Array:
    """Each bucket's weight of non-events and events."""
    width = 2 * int(chart.starts[-1])
    # Every piece has its own counts, so there are few. Only sums of weights depend on how many.
    n_pieces = min(sample.n // (4 * width) + 1, 8) if sample.weighted else count_threads()
    chunk = min(count_chunks(sample.n, n_pieces + n_pieces % 2 * sample.weighted), 1 << 31)
    n_pieces = count_chunks(sample.n, chunk)
    counts = np.empty((n_pieces, width), np.float64 if sample.weighted else np.uint32)
    launch(_buckets.count_rows, n_pieces, 2 * sample.n, cells, sample.w, chunk, counts)
    return np.add.reduce(counts[:, :-2], dtype=np.float64).reshape(-1, 2)


def _narrow(counts: Array, weighted: bool) -> Array:
    """Counts for a journey, in the smallest type that holds them: usually a byte, not eight."""
    return counts if weighted else counts.astype(np.min_scalar_type(int(counts.max())))


def _count_chunk(chart: Chart, chunk: Sample) -> Array:
    return _narrow(_count(chart, *_place(chart, chunk)), chunk.weighted)


def _add_counts(parts: list[Array]) -> Array:
    return _narrow(sum(parts, np.zeros(parts[0].shape)), parts[0].dtype.kind == "f")


def _keep(
    marked: Array, runs: Array, scale: float, share: float, sample: Sample, cells: Array
) -> Kept:
    """The marked buckets' rows, if they are no more than a ``share`` of any piece."""
    chunk = max(CHUNK, count_chunks(sample.n, _PIECES))
    n_pieces = count_chunks(sample.n, chunk)
    kept = np.empty((n_pieces, KEPT_HEIGHT, int(chunk * share) + TILE))
    n_kept, moments = np.empty(n_pieces, np.intp), np.empty((n_pieces, runs.max(initial=0) + 1))
    job = cells, sample.p, sample.w, chunk, marked, runs, scale, kept, n_kept, moments
    launch(_buckets.keep_rows, n_pieces, 2 * sample.n, *job)
    if n_kept.min() < 0:
        return None
    blocks = [own[:, :n] for own, n in zip(kept, n_kept.tolist(), strict=True)]
    return blocks, moments[:, 1:].sum(axis=0)


def _keep_chunk(chart: Chart, keep: Callable[..., Kept], limit: int, chunk: Sample) -> Kept:
    return _join_kept(limit, [keep(*_place(chart, chunk))])


def _join_kept(limit: int, parts: list[Kept]) -> Kept:
    whole = [part for part in parts if part is not None]
    if len(whole) < len(parts):
        return None
    outcomes, scores, weights = np.hstack([block for blocks, _ in whole for block in blocks])
    scores, index = np.unique(scores, return_inverse=True)
    if len(scores) > limit:
        return None
    weights = np.bincount(2 * index + (outcomes > 0), weights, 2 * len(scores)).reshape(-1, 2)
    return [as_rows(scores, weights)], np.sum([moments for _, moments in whole], axis=0)


def _split(chart: Chart, counts: Array, marked: Array, n_buckets: int) -> tuple[Chart, Array]:
    """Add a level that splits marked buckets and joins the others; say which are still marked."""
    weights = counts.sum(axis=1) * marked[:-1]
    parts = np.append(weights / weights.sum() * n_buckets, 0).astype(np.int32)
    parts += marked | np.append(marked[1:-1], [True, True])  # a run shares its last one's bucket
    starts = np.concatenate([chart.starts, [0], parts.cumsum()], dtype=np.int32)
    finer = chart._replace(starts=starts, levels=np.append(chart.levels, len(chart.starts)))
    return finer, marked.repeat(parts)


def _shares_kept(chart: Chart, marked: Array, examples: Array) -> tuple[float, float]:
    """About what share of the rows is marked, and what share is so and has no tie to join."""
    chosen = np.sort(examples[marked[find_buckets(chart, examples)]])
    differs, n = chosen[1:] != chosen[:-1], max(len(examples), 1)
    return (len(chosen) + 8) / n, np.count_nonzero(differs[1:] & differs[:-1]) / n


def _crowded_share(chart: Chart, examples: Array) -> float:
    """About what share of the rows is in buckets that are far too full of distinct scores."""
    some = np.sort(examples[:: len(examples) // 256 | 1])
    buckets = find_buckets(chart, some)
    crowded = (buckets[4:] == buckets[:-4]) & (some[4:] != some[:-4])
    return np.count_nonzero(crowded) / max(len(some), 1)


def sift(
    sample: Sample, low: float, high: float, mark: Marker, n_buckets: int, means: bool
) -> Sample:
    """One model's checked sample as a short one in memory, for which ``mark``'s result is the same.

    Input in memory comes back whole if it does not shrink. Pooled rows stand at their mean score
    if ``means``, and otherwise at any score among them.
    """
    n_buckets = min(n_buckets, MAX_BUCKETS)
    examples = sample.examples(max(sample.n // _EXAMPLES, 32) | 1)
    examples = examples[(examples >= low) & (examples <= high)]
    splittable = sample.lazy or sample.n >= _SPLITTABLE_FROM
    chart = draw_chart(examples, low, high, n_buckets, int(splittable))
    in_doubt = np.ones(chart.starts[-1], bool)
    affordable = MAX_KEPT / 2 / sample.n if sample.lazy else 1 / 6
    if not sample.lazy and _crowded_share(chart, examples) > affordable:
        return sample  # one sort is quicker than splitting again and again
    cells = None
    for level in range(1, _MAX_LEVELS + 1):
        if sample.lazy:
            counts = sample.fold(partial(_count_chunk, chart), _add_counts).astype(np.float64)
        else:
            sample, cells = _place(chart, sample)
            counts = _count(chart, sample, cells)
        marked = np.append(mark(counts), False) & in_doubt
        at_most, likely = _shares_kept(chart, marked, examples)
        gather = partial(_gather, chart, sample, cells, at_most)
        worth_trying = level == _MAX_LEVELS or likely <= affordable
        if worth_trying and (short := _shorten(gather, chart, counts, marked, (low, high), means)):
            return short
        chart, in_doubt = _split(chart, counts, marked, n_buckets)
    if sample.lazy:
        raise ValueError(
            f"an exact result depends on the order of more than {MAX_KEPT:,} distinct scores, "
            "too many to gather from Dask; round the scores, use fewer bins, or call .compute()"
        )
    return sample


def _gather(
    chart: Chart, sample: Sample, cells: Array | None, share: float, keep: Callable[..., Kept]
) -> Kept:
    """Apply ``keep`` to a sample in memory, whose ``cells`` are known, or to Dask's chunks."""
    if cells is not None:  # in sorted input, one piece may hold the whole marked share
        return keep(min(1.5 * _PIECES * share, 1 / 4), sample, cells)
    job = partial(_keep_chunk, chart, partial(keep, 1.0), MAX_KEPT)
    return sample.fold(job, partial(_join_kept, MAX_KEPT))


def _shorten(
    gather: Callable[..., Kept], chart: Chart, counts: Array, marked: Array,
    limits: tuple[float, float], means: bool,
) -> Sample | None:  # fmt: skip
    """The marked buckets' rows and one score for each run of the others; None if too many."""
    runs, ends, weights = _buckets.join_runs(counts, marked)
    scale = 1.0 if max(map(abs, limits)) < 1e150 else 2.0**-530  # so that no moment overflows
    if (kept := gather(partial(_keep, marked, runs if means else _NO_RUNS, scale))) is None:
        return None
    scores = last_scores_before(chart, ends[:, 1].copy(), limits[1])
    if means:
        first = np.nextafter(last_scores_before(chart, ends[:, 0].copy(), limits[1]), np.inf)
        scores = np.minimum(np.maximum(kept[1] / weights.sum(axis=1) / scale, first), scores)
    return short_sample(np.concatenate([*kept[0], as_rows(scores, weights)], axis=1))
