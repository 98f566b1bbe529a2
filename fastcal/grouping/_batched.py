"""Any built-in metric: groups of like size are padded to one length and scored as a batch."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.groups import Slots
from fastcal._inputs.options import check_number
from fastcal._inputs.sample import frozen
from fastcal._ordering import survey
from fastcal.grouping._summed import cut
from fastcal.kernels import _survey
from fastcal.kernels._grouped import count_slots, deal_rows
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._scan import RANKS
from fastcal.kernels._smooth import GRID

BATCH_VALUES = 1 << 20
"""About the most values, or sums, in one batch of several groups."""

_SIZES_PER_DOUBLING = 4  # so under a fifth is padding
_FREE_PADDING = 1 << 12  # so few values cost less than a second batch
EMPTY_BIN = {"edges": 1.0, "count": 0.0}

Part = tuple[Array, Any]
"""Some groups' positions among the keys, and the metric of them as a batch."""


def _plan(sizes: Array, wanted: Array, n_sums: int) -> Iterator[tuple[Array, int]]:
    """The groups of each batch, and their padded length."""
    members = wanted[sizes[wanted].argsort(kind="stable")]
    if len(members) == 0:
        return
    cuts = []
    if len(members) * sizes[members[-1]] > _FREE_PADDING:
        classes = np.floor(_SIZES_PER_DOUBLING * np.log2(sizes[members]))
        cuts = (np.flatnonzero(np.diff(classes)) + 1).tolist()
    for start, stop in pairwise([0, *cuts, len(members)]):
        step = max(BATCH_VALUES // max(sizes[members[stop - 1]], n_sums), 1)
        for at in range(start, stop, step):
            own = members[at : min(at + step, stop)]
            yield own, int(sizes[own[-1]])


def _batch(model: Sample, y: Array, p: Array, w: Array | None) -> Sample:
    return model.replace(
        y=frozen(y), p=frozen(p), w=None if w is None else frozen(w), n=p.shape[1], n_rows=len(p),
        shape=(len(p),), axis=-1, names=None, omit=True,
    )  # fmt: skip


def _batches(
    model: Sample, slots: Slots, wanted: Array, n_sums: int
) -> Iterator[tuple[Array, Sample]]:
    n_slots = len(slots.keys) + 1
    chunk, n_pieces = cut(model.n, 8 * n_slots)
    keys, by_piece = (slots.places, slots.low - 1, chunk), np.zeros((n_pieces, n_slots), np.intp)
    launch(count_slots, n_pieces, model.n, *keys, by_piece)
    sizes = by_piece.sum(axis=0)
    plan = list(_plan(sizes[1:], wanted, n_sums))
    # Rows without a key come first. Any other slot that is not in the plan has no row that counts.
    starts, end = np.zeros(n_slots, np.intp), int(sizes[0])
    for members, length in plan:
        starts[members + 1] = end + length * np.arange(len(members))
        end += length * len(members)
    y, p = np.zeros(end, np.uint8), np.full(end, np.nan, model.p.dtype)
    w = np.zeros(end) if model.weighted else None
    cursors = starts + by_piece.cumsum(axis=0) - by_piece
    launch(deal_rows, n_pieces, 4 * model.n, model.y, model.p, model.w, *keys, cursors, y, p, w)
    for members, length in plan:
        start = starts[members[0] + 1]
        span = slice(start, start + length * len(members))
        own: list[Any] = [a if a is None else a[span].reshape(-1, length) for a in (y, p, w)]
        yield members, _batch(model, *own)


def _subset(batch: Sample, rows: Any) -> Sample:
    return _batch(batch, batch.y[rows], batch.p[rows], batch.w[rows] if batch.weighted else None)


def _may_be_defined(name: str, batch: Sample) -> Array:
    """False for groups that the metric is sure to refuse, which spares finding them one by one."""
    if name not in ("roc_auc", "average_precision", "calibration_line"):
        return np.ones(batch.n_rows, bool)
    ends = survey(batch.replace(domain=RANKS)).T
    if name == "calibration_line":  # the classes must overlap
        return (ends[_survey.HIGH_0] > -ends[_survey.MINUS_LOW_1]) & (
            ends[_survey.HIGH_1] > -ends[_survey.MINUS_LOW_0]
        )
    return (ends[_survey.EVENTS] > 0) & ((ends[_survey.NON_EVENTS] > 0) | (name != "roc_auc"))


def _score(metric: Callable[[Sample], Any], members: Array, batch: Sample) -> Iterator[Part]:
    """The rows and options have been checked, so an error means that some group has no value."""
    try:
        yield members, metric(batch)
    except ValueError:
        if (half := len(members) // 2) > 0:
            for rows in (slice(half), slice(half, None)):
                yield from _score(metric, members[rows], _subset(batch, rows))


def batched(
    function: Callable[..., Any], options: dict[str, Any], model: Sample, slots: Slots,
    wanted: Array,
) -> Any:  # fmt: skip
    """The metric for each key of one checked model: NaN unless it is ``wanted`` and defined."""

    def metric(batch: Sample) -> Any:
        return function(None, batch, **options)

    name, parts = function.__name__, list[Part]()
    if options:
        _try_options(function, options, model)
    n_sums = GRID if name == "smooth_ece" else 4 * options.get("n_bins", 10)
    for members, batch in _batches(model, slots, wanted, n_sums):
        if (defined := _may_be_defined(name, batch)).all():
            parts += _score(metric, members, batch)
        elif defined.any():
            parts += _score(metric, members[defined], _subset(batch, defined))
    template = parts[0][1] if parts else _try_options(function, options, model)
    if not is_dataclass(template):
        return _collect("", template, parts, len(slots.keys))
    columns = {
        field.name: _collect(
            field.name,
            getattr(template, field.name),
            [(members, getattr(value, field.name)) for members, value in parts],
            len(slots.keys),
        )
        for field in fields(template)
    }
    kind: Any = type(template)
    return kind(**columns)


def _try_options(function: Callable[..., Any], options: dict[str, Any], model: Sample) -> Any:
    """The metric of a group for which it is always defined, so that only bad options raise."""
    y, p = np.array([[0, 1, 0, 1]], np.uint8), np.array([[0.2, 0.4, 0.6, 0.8]], model.p.dtype)
    if "min_count" in options:
        least = check_number("min_count", options["min_count"], 0, np.inf, "[)")
        options = {**options, "min_count": min(least, 1)}
    return function(
        None, _batch(model, y, p, np.ones((1, 4)) if model.weighted else None), **options
    )


def _collect(field: str, template: Array, parts: list[Part], n_keys: int) -> Array:
    """One of the metric's fields for every key. Shorter curves end in empty bins."""
    if field == "edges" and template.ndim == 1:  # equal-width bins are the same for all
        return np.broadcast_to(template, (n_keys, len(template)))
    shape = max((value.shape[1:] for _, value in parts), default=template.shape[1:])
    out = np.full((n_keys, *shape), EMPTY_BIN.get(field, np.nan))
    for members, value in parts:
        place: Any = members, *map(slice, value.shape[1:])
        out[place] = value
    return out
