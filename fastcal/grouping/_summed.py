"""Metrics that are sums over rows: one pass adds each row to its group's sums."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.groups import Slots
from fastcal._inputs.options import check_choice, check_number
from fastcal.kernels import _bin_summary as summary
from fastcal.kernels._grouped import LOG_LOSS, LOSS, NO_LOSS, SQUARED_LOSS, merge_groups, sum_groups
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._scan import HEADER, LOGITS, TOTAL
from fastcal.metrics._bins import check_bins
from fastcal.metrics.binned import BinnedMetrics

OPTIONS = {
    "ece": {"n_bins", "closed", "norm"},
    "mce": {"n_bins", "closed", "min_count"},
    "binned_metrics": {"n_bins", "closed"},
    "brier_score": set(),
    "log_loss": {"eps"},
}
"""The metrics that can be summed, and the options with which they still can."""

MOST_SUMS = 1 << 22
"""The most sums that all the pieces of a pass may hold, unless there is one piece."""


def cut(n: int, size: int) -> tuple[int, int]:
    """The length and number of the pieces of ``n`` rows, where each piece fills ``size`` sums."""
    most = min(n // max(4 * size, CHUNK), MOST_SUMS // size)
    chunk = count_chunks(n, 1 << max(most.bit_length() - 1, 0))  # a power of two shares out evenly
    return chunk, count_chunks(n, chunk)


def sum_by_slot(
    model: Sample, slots: Slots, loss: int = SQUARED_LOSS, eps: float = 0.0, n_bins: int = 0,
    closed_right: bool = False,
) -> Array:  # fmt: skip
    """One model's unchecked header, and then a row of sums for each key."""
    n_slots = len(slots.keys) + 1
    chunk, n_pieces = cut(model.n, n_slots * (2 + 4 * n_bins))
    headers, losses = np.zeros((n_pieces, HEADER)), np.zeros((n_pieces, 2 * n_slots))
    cells = np.zeros((n_pieces, 4 * n_bins * n_slots))
    bins = n_bins, closed_right, model.dropped_bits.item(0)
    job = model.y, model.p, model.w, model.domain, slots.index, slots.low - 1, chunk, bins
    launch(sum_groups, n_pieces, 4 * model.n, *job, loss, eps, headers, losses, cells)
    return merge_groups(headers, losses, cells)


def can_be_summed(name: str, options: dict[str, Any], sample: Sample, slots: Slots) -> bool:
    """Whether `summed` serves this call."""
    if name not in OPTIONS or not options.keys() <= OPTIONS[name]:
        return False
    if name in ("brier_score", "log_loss"):
        return name == "brier_score" or sample.domain != LOGITS
    n_bins = check_bins(options.get("n_bins", 10), "left")[0]
    return 4 * n_bins * len(slots.keys) <= max(MOST_SUMS, sample.n)


def summed(name: str, options: dict[str, Any], model: Sample, slots: Slots) -> tuple[Array, Any]:
    """The sums of `sum_by_slot`, and the metric for each key."""
    if name in ("brier_score", "log_loss"):
        eps = check_number("eps", options.get("eps", 1e-15), 0, 0.5, "[)")
        sums = sum_by_slot(model, slots, LOG_LOSS if name == "log_loss" else SQUARED_LOSS, eps)
        weight = sums[1:, TOTAL]
        return sums, sums[1:, LOSS] / np.where(weight > 0, weight, np.nan)
    bins = check_bins(options.get("n_bins", 10), options.get("closed", "left"))
    least = 1.0
    if "min_count" in options:
        least = check_number("min_count", options["min_count"], 0, math.inf, "[)")
    if "norm" in options:
        check_choice("norm", options["norm"], ("l1", "l2"))
    loss = SQUARED_LOSS if name == "binned_metrics" else NO_LOSS
    sums = sum_by_slot(model, slots, loss, 0.0, *bins)
    table = summary.summarise(sums[1:], 0.0 if least == 1 else least, None)
    if name == "binned_metrics":
        return sums, BinnedMetrics(*table.T[: summary.UNCERTAINTY + 1])
    if options.get("norm") == "l2":
        return sums, np.sqrt(table[:, summary.RELIABILITY])
    return sums, table[:, summary.MCE if name == "mce" else summary.ECE]
