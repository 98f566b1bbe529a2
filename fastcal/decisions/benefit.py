"""Decision curve analysis."""

from functools import partial
from typing import Any

import numpy as np

from fastcal._inputs import Sample, as_floats, domain_of, faults, read
from fastcal._inputs.containers import as_column
from fastcal._inputs.options import MAX_BINS
from fastcal._records import record
from fastcal._reduce import merge, scan
from fastcal.kernels._benefit import between_edges, trace_benefit
from fastcal.kernels._histogram import CELLS
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import HEADER
from fastcal.kernels._search import draw_guide
from fastcal.metrics._bins import fill_bins

_PERCENTS = np.arange(100)


@record
class NetBenefit:
    """What `net_benefit` returns. The last axis runs over thresholds."""

    thresholds: Array
    net_benefit: Array
    treat_all: Array
    """The net benefit of treating everyone. That of treating nobody is 0."""


def net_benefit(
    y_true: Any,
    y_prob: Any,
    *,
    thresholds: Any = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> NetBenefit:
    """``(true_positives - false_positives * t / (1 - t)) / n``, treating the cases with p >= t.

    Parameters
    ----------
    thresholds
        Risks in [0, 1) at which treating breaks even, in any order; by default 0, 0.01, ... 0.99.
        Like bin edges, they are rounded to the float type of ``y_prob`` for the comparison.

    The others are those of `ece`.

    Examples
    --------
    >>> curve = net_benefit([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1], thresholds=[0.2, 0.5])
    >>> curve.net_benefit, curve.treat_all
    (array([0.4375, 0.    ]), array([0.375, 0.   ]))
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    if thresholds is None:
        thresholds, cells = _PERCENTS / 100, _PERCENTS
        weights = fill_bins(sample, 100).sums[:, CELLS::2]
    else:
        thresholds = _read_thresholds(thresholds)
        ascending = np.concatenate([[0.0], np.sort(thresholds)])
        cells = ascending.searchsorted(thresholds, "right") - 1
        sample.check(sums := sample.fold(partial(_weigh_between, ascending), _add_up))
        weights = sums[:, HEADER:]
    benefit = trace_benefit(weights, cells, thresholds)
    return NetBenefit(thresholds, sample.result(benefit[0]), sample.result(benefit[1]))


def _read_thresholds(thresholds: Any) -> Array:
    array = as_column(np.atleast_1d(as_floats(thresholds, "thresholds")), "thresholds")
    if not 0 < len(array) <= MAX_BINS:
        raise ValueError(f"there must be from 1 to {MAX_BINS:,} thresholds; got {len(array):,}")
    if not 0 <= array.min() <= array.max() < 1:
        bad = ~((array >= 0) & (array < 1))
        raise ValueError(
            f"thresholds must lie in [0, 1), but position {bad.argmax()} is "
            f"{faults.first(array, bad)}"
        )
    return array.astype(np.float64)


def _weigh_between(ascending: Array, chunk: Sample) -> Array:
    """The sums of one chunk, whose own float type rounds the thresholds."""
    edges = _rounded(ascending, chunk.dropped_bits)
    return scan(between_edges, chunk, HEADER + 2 * len(ascending), (edges, draw_guide(edges)), 4)


def _add_up(parts: list[Array]) -> Array:
    return merge(between_edges, np.stack(parts, axis=1))


def _rounded(edges: Array, dropped_bits: Array) -> Array:
    """A row of the edges for each float type among the models."""
    if not np.count_nonzero(dropped_bits):
        return edges[None]
    unit = 1 << dropped_bits[:, None].astype(np.int64)
    return ((edges.view(np.int64) + unit // 2) & -unit).view(np.float64)
