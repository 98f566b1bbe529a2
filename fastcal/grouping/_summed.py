"""Metrics that are sums over rows: one pass adds each row to its group's sums."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.groups import Slots
from fastcal._inputs.options import check_choice, check_number
from fastcal.kernels import _grouped
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._scan import HEADER, LOGITS
from fastcal.metrics._bins import check_bins

MOST_SUMS = 1 << 22
"""The most sums that all the pieces of a pass may hold, unless there is one piece."""

_OPTIONS = {
    "ece": {"n_bins", "closed", "norm"},
    "mce": {"n_bins", "closed", "min_count"},
    "brier_score": set(),
    "log_loss": {"eps"},
}


class Measure(NamedTuple):
    """A metric, with its options checked. By default, the Brier score."""

    kind: int = _grouped.SQUARED_LOSS
    n_bins: int = 1
    closed_right: bool = False
    eps: float = 0.0
    min_count: float = 0.0


def measure_of(metric: Any, options: dict[str, Any], domain: int, n_keys: int) -> Measure | None:
    """How to sum this metric; None if it or one of its options needs more than that."""
    name, given = metric.__name__, metric.__kwdefaults__ | options
    if name not in _OPTIONS or not options.keys() <= _OPTIONS[name]:
        return None
    if name == "brier_score":
        return Measure()
    if name == "log_loss":
        eps = check_number("eps", given["eps"], 0, 0.5, "[)")
        return None if domain == LOGITS else Measure(_grouped.LOG_LOSS, eps=eps)
    bins = check_bins(given["n_bins"], given["closed"])
    if bins[0] > 32 and 2 * bins[0] * n_keys > MOST_SUMS:
        return None
    if name == "mce":
        least = check_number("min_count", given["min_count"], 0, math.inf, "[)")
        return Measure(_grouped.LARGEST_GAP, *bins, min_count=0.0 if least == 1 else least)
    if given["norm"] == "l1":
        return Measure(_grouped.MEAN_GAP, *bins)
    check_choice("norm", given["norm"], ("l1", "l2"))
    return Measure(_grouped.ROOT_MEAN_SQUARE_GAP, *bins)


def cut(n: int, size: int) -> tuple[int, int]:
    """The length and number of the pieces of ``n`` rows, where each piece fills ``size`` sums."""
    if n < 2 * CHUNK:
        return n, 1
    most = min(n // max(2 * size, CHUNK), MOST_SUMS // size)
    chunk = count_chunks(n, 1 << max(most.bit_length() - 1, 0))  # a power of two shares out evenly
    return chunk, count_chunks(n, chunk)


def summed(measure: Measure, model: Sample, slots: Slots) -> tuple[Array, Array, Array]:
    """One model's unchecked header, and each key's weight and value."""
    kind, n_bins, closed_right, eps, min_count = measure
    size = _grouped.CELLS + 2 * n_bins * (len(slots.keys) + 1)
    chunk, n_pieces = cut(model.n, size)
    sums = np.zeros((n_pieces, size))
    settings = kind, n_bins, closed_right, model.dropped_bits.item(0), eps
    job = model.y, model.p, model.w, model.domain, slots.places, slots.low - 1, chunk, settings
    launch(_grouped.sum_groups, n_pieces, 4 * model.n, *job, sums)
    found = _grouped.measure_groups(sums, kind, n_bins, min_count)
    return sums[:1, :HEADER].copy(), found[0], found[1]
