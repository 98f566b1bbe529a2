"""Both kinds of bin, in the histogram's layout."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.options import MAX_BINS, check_choice, check_count
from fastcal._ordering import order, order_where_marked, survey
from fastcal._reduce import reduce, scan
from fastcal.kernels._equal_mass import fill_equal_mass
from fastcal.kernels._histogram import histogram, histogram_width
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._marks import mark_quantiles


class Bins(NamedTuple):
    """A row of sums for each model."""

    sums: Array
    squares: Array | None = None
    """The same with squared weights, if asked for."""
    edges: Array | None = None
    """Equal-mass edges. A model with fewer bins than another ends in empty ones."""


def check_bins(n_bins: int, closed: str) -> tuple[int, bool]:
    """The number of bins, and whether they are closed on the right."""
    if closed != "left":
        check_choice("closed", closed, ("left", "right"))
    return check_count("n_bins", n_bins, 1, MAX_BINS), closed == "right"


def fill_bins(
    sample: Sample, n_bins: int, strategy: str = "uniform", closed: str = "left",
    squares: bool = False,
) -> Bins:  # fmt: skip
    """Check the sample and sort it into bins."""
    n_bins, closed_right = check_bins(n_bins, closed)
    if strategy != "uniform":
        check_choice("strategy", strategy, ("uniform", "quantile"))
        return _equal_mass(sample.as_probabilities(), n_bins, closed_right, squares)
    width, settings = histogram_width(n_bins), (n_bins, closed_right, sample.dropped_bits)
    sums = reduce(histogram, sample, width, settings, 2)
    return Bins(sums, scan(histogram, sample.squared(), width, settings, 2) if squares else None)


def _equal_mass(sample: Sample, n_bins: int, closed_right: bool, squares: bool) -> Bins:
    if squares and sample.lazy:
        raise TypeError('equal-mass bins with weight_kind="sampling" need in-memory input')
    surveyed, mark = survey(sample), partial(mark_quantiles, n_bins=n_bins)
    if squares:  # pooling rows would lose their separate weights
        ordered = order(sample, surveyed)
    else:
        n_buckets = 2 * math.isqrt(n_bins * sample.n)  # balances counting against sorting
        ordered = order_where_marked(sample, surveyed, mark, n_buckets, means=True)
    n_rows, n = ordered.score.shape
    n_used = np.empty(n_rows, np.intp)
    for room in (min(n_bins, n), min(2 * n_bins, n)):  # only heavy ties need the second
        sums, edges = np.zeros((n_rows, histogram_width(room))), np.empty((n_rows, room + 1))
        squared = np.zeros(sums.shape) if squares else None
        job = ordered, n_bins, closed_right, sums, squared, edges, n_used
        if not launch(fill_equal_mass, n_rows, n_rows * n, *job):
            break
    if (used := n_used.item(n_used.argmax())) == room:
        return Bins(sums, squared, edges)
    span = np.s_[:, : histogram_width(used)]
    return Bins(
        sums[span].copy(), None if squared is None else squared[span].copy(), edges[:, : used + 1]
    )
