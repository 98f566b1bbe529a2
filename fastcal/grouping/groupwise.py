"""Chooses the way to a metric's value for each group, and names the result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from fastcal import metrics
from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.groups import Slots, read_slots
from fastcal._inputs.labels import plain
from fastcal._inputs.sample import frozen
from fastcal._records import record
from fastcal.grouping._batched import EMPTY_BIN, batched
from fastcal.grouping._looped import looped
from fastcal.grouping._summed import Measure, measure_of, summed
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import RANKS


@record
class GroupedMetric:
    """What `by_group` returns. The first axis of each array runs over the groups."""

    groups: Array
    count: Array
    value: Any


def by_group(
    metric: Callable[..., Any], y_true: Any, y_prob: Any, groups: Any, **options: Any
) -> GroupedMetric:
    """``metric(y_true[groups == key], y_prob[groups == key])`` for each key.

    fastcal's binary metrics are computed for all groups at once, and are NaN for a group that they
    would refuse, such as one with a single class for `roc_auc`. Any other callable is called on
    each group in turn.

    Parameters
    ----------
    metric
        Such as ``fastcal.ece``, or a `functools.partial` of it.
    y_true, y_prob
        As in `ece`. Several models give ``count`` and ``value`` further axes.
    groups
        A key for each row: numbers, text, dates or any other hashable values. A data frame or a
        mapping of columns makes one key of each combination.
    **options
        The metric's own keywords, such as ``n_bins`` or ``sample_weight``. ``nan_policy="omit"``
        also drops rows without a key.

    Returns
    -------
    GroupedMetric
        ``groups``, the sorted keys that have any weight; ``count``, their number of rows or total
        weight; and ``value``, an array, or the metric's own record of arrays.

    Examples
    --------
    >>> from fastcal import brier_score
    >>> result = by_group(brier_score, [0, 1, 1], [0.1, 0.7, 0.5], ["north", "north", "east"])
    >>> result.groups.tolist(), result.count.tolist(), result.value.round(4).tolist()
    (['east', 'north'], [1, 2], [0.25, 0.05])
    """
    if not callable(metric):
        raise TypeError(f"metric must be a function such as fastcal.ece; got {metric!r}")
    if isinstance(metric, partial) and not metric.args:
        options, metric = metric.keywords | options, metric.func
    name = getattr(metric, "__name__", "")
    if getattr(metrics, name, None) is not metric or options.get("groups") is not None:
        return GroupedMetric(*looped(metric, y_true, y_prob, groups, options))

    take = options.pop
    domain = domain_of(take("from_logits", False))
    sample = read(
        y_true, y_prob, take("sample_weight", None), take("axis", None), take("pos_label", None),
        take("nan_policy", "raise"), RANKS if name in ("roc_auc", "average_precision") else domain,
    ).converted()  # fmt: skip
    slots = read_slots(groups, sample.n, sample.omit)
    models = [sample.row(k) for k in range(sample.n_rows)] if sample.shape else [sample]
    measure = measure_of(metric, options, sample.domain, len(slots.keys))
    passes = [summed(measure or Measure(), model, slots) for model in models]
    headers, weights, values = zip(*passes, strict=True)
    sample.check(np.concatenate(headers) if sample.shape else headers[0])
    if measure is None:
        values = tuple(
            batched(metric, options, model, slots, own.nonzero()[0])
            for model, own in zip(models, weights, strict=True)
        )
    used = sum(weights[1:], weights[0]).nonzero()[0]
    if len(used) == 0:
        raise ValueError("no rows are left: every row has a missing value or key")
    if isinstance(values[0], np.ndarray):
        main = value = _stack(sample, values)[used]
    else:
        kind: Any = type(values[0])
        keys = [field.name for field in fields(kind)]
        columns = [_stack(sample, [getattr(own, key) for own in values], key)[used] for key in keys]
        main, value = columns[0], kind(*columns)
    if math.isnan(main.item(0)) and np.isnan(main).all():
        _explain_refusal(metric, options, models[0], slots, used[0])
    count = _stack(sample, weights)[used]
    return GroupedMetric(slots.keys[used], count if sample.weighted else count.astype(int), value)


def _stack(sample: Sample, arrays: Sequence[Array], field: str = "") -> Array:
    """Each model's array, with the batch's axes after that of the groups."""
    if not sample.shape:
        return arrays[0]
    if arrays[0].ndim > 1:  # equal-mass curves differ in length
        most = max(array.shape[1] for array in arrays)
        fill = EMPTY_BIN.get(field, np.nan)
        arrays = [
            np.pad(array, [(0, 0), (0, most - array.shape[1])], constant_values=fill)
            for array in arrays
        ]
    return np.stack(arrays, axis=1).reshape(len(arrays[0]), *sample.shape, *arrays[0].shape[1:])


def _explain_refusal(
    metric: Callable[..., Any], options: dict[str, Any], model: Sample, slots: Slots, slot: int
) -> None:
    """Raise the metric's own error for one group, where it has refused them all."""
    rows = slots.codes() == slot
    y, p, w = (a if a is None else frozen(a.compress(rows, 1)) for a in (model.y, model.p, model.w))
    try:
        metric(None, model.replace(y=y, p=p, w=w, n=int(rows.sum())), **options)
    except ValueError as fault:
        key = plain(slots.keys[slot])
        raise ValueError(
            f"{metric.__name__} has no value for any group; in {key!r}, {fault}"
        ) from None
