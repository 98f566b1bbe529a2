"""Figures of the predictions themselves: their distribution, their ranking and their bins."""

from typing import Any

import numpy as np

from fastcal._inputs import as_array, domain_of, read
from fastcal._inputs.options import MAX_BINS, check_count, check_flag
from fastcal._ordering import order, survey
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import RANKS
from fastcal.metrics import ace, ece, roc_auc
from fastcal.plot._compared import Compared, read_compared
from fastcal.plot._frame import (
    MAX_DRAWN_BINS,
    MOST_SHADED,
    POINTS,
    axes_for,
    caption,
    finish,
    histogram,
    label_of,
    once,
    reach_of,
    rule,
    spaced_markers,
)
from fastcal.plot._style import Axes, next_look

_BIN_COUNTS = 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100
_NAMED_TICKS = 12


def distribution(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 20,
    label: Any = None,
    ax: Axes = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Axes:
    """Histograms of the predictions: upward for events and downward for non-events.

    Each sums to 1, so that a rare class shows as well as a common one.

    Parameters
    ----------
    n_bins
        From 1 to 1,000 bins, across the range that is shown.

    The others are those of `reliability`.

    Examples
    --------
    >>> ax = distribution([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=2)
    >>> ax.patches[0].get_data().values  # of the events
    array([0.5, 0.5])
    """
    n_bins = check_count("n_bins", n_bins, 1, MAX_DRAWN_BINS)
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label,
    )  # fmt: skip
    reach = max(reach_of(data.models.values()), n_bins / MAX_BINS)
    ax = axes_for(ax, len(data.models))
    for name, p in data.models.items():
        weights = histogram(data.y, p, data.w, n_bins, reach)
        totals = weights.sum(axis=1, keepdims=True)
        non_events, events = weights / np.where(totals > 0, totals, 1)
        edges, colour = np.arange(len(events) + 1) * reach / n_bins, next_look(ax)["color"]
        look = {"color": colour, "edgecolor": colour, "facecolor": (colour, 0.15), "linewidth": 1.5}
        look["fill"] = len(data.models) <= MOST_SHADED
        ax.stairs(events, edges, label=label_of(name), **look)
        ax.stairs(-non_events, edges, **look)
    rule(ax, "zero", ax.axhline, 0, "-")
    caption(ax, "Events", 0.5, 0.96, ha="center")
    caption(ax, "Non-events", 0.5, 0.04, ha="center")
    tallest = 1.2 * abs(ax.dataLim.intervaly).max()
    ax.set_ylim(-tallest, tallest)
    ax.yaxis.set_major_formatter(lambda tick, _: f"{abs(round(tick, 12)):g}")
    return finish(ax, "Predicted probability", "Share of the class", data.n_dropped)


def bin_sensitivity(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: Any = _BIN_COUNTS,
    label: Any = None,
    ax: Axes = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Axes:
    """`ece` and `ace` against the number of bins. Noise alone makes both rise.

    Parameters
    ----------
    n_bins
        The numbers of bins to try, at most 1,000 of them.

    The others are those of `reliability`.

    Examples
    --------
    >>> ax = bin_sensitivity([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=[1, 2, 4])
    >>> ax.lines[0].get_ydata().round(4)
    array([0.0875, 0.0875, 0.1375])
    """
    if not (hasattr(n_bins, "__len__") and 0 < len(n_bins) <= MAX_DRAWN_BINS):
        raise ValueError(f"n_bins must list from 1 to {MAX_DRAWN_BINS:,} numbers of bins to try")
    listed = as_array(n_bins, "n_bins").tolist()
    counts = sorted({check_count("n_bins", count, 1, MAX_BINS) for count in listed})
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label,
    )  # fmt: skip
    ax = axes_for(ax, 2 * len(data.models))
    for name, p in data.models.items():
        look = next_look(ax) | {"markersize": 4}
        adaptive = (look if name else look | next_look(ax)) | {"linestyle": "--", "mfc": "none"}
        for metric, words, own in ((ece, "equal width", look), (ace, "equal mass", adaptive)):
            errors = np.array([metric(data.y, p, n_bins=k, sample_weight=data.w) for k in counts])
            entry = metric.__name__.upper() + ("" if name else f", {words}")
            ax.plot(counts, errors, label=label_of(name, entry), **own)
    if len(counts) <= _NAMED_TICKS:
        ax.set_xscale("log")
        ax.set_xticks(counts, [f"{count:,}" for count in counts])
        ax.set_xticks([], minor=True)
    ax.set_ylim(0, 1.08 * ax.dataLim.ymax or None)
    return finish(ax, "Number of bins", "Calibration error", data.n_dropped)


def roc(
    y_true: Any,
    score: Any,
    *,
    label: Any = None,
    ax: Axes = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Axes:
    """The share of events against the share of non-events at or above each threshold.

    Any real scores will do. The parameters are those of `reliability`.

    Examples
    --------
    >>> roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).get_legend_handles_labels()[1]
    ['AUC 0.750', 'Chance']
    """
    check_flag("from_logits", from_logits)
    data = read_compared(
        y_true, score, sample_weight, axis, pos_label, nan_policy, RANKS, label=label, name="score"
    )
    areas = [roc_auc(data.y, p, sample_weight=data.w) for p in data.models.values()]
    ax = axes_for(ax, len(areas) + 1, square=True)
    for (name, p), area in zip(data.models.items(), areas, strict=True):
        look = spaced_markers(ax, name)
        ax.plot(*_roc_points(data, p), label=label_of(name, f"AUC {area:.3f}"), **look)
    once(ax, "diagonal", [0, 1], [0, 1], label="Chance")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return finish(ax, "False positive rate", "True positive rate", data.n_dropped)


def _roc_points(data: Compared, score: Array) -> Array:
    """The curve's corners, or those on either side of evenly spaced places along it."""
    sample = read(data.y, score, data.w, domain=RANKS).converted()
    ordered = order(sample, survey(sample))
    outcome, ranked = ordered.outcome[0, ::-1], ordered.score[0, ::-1]
    weight = 1.0 if ordered.weight is None else ordered.weight[0, ::-1]
    corners = np.append(ranked[1:] != ranked[:-1], True)
    false, true = ((weight * hits).cumsum()[corners] for hits in (1 - outcome, outcome))
    if len(true) > 2 * POINTS:
        places = (false / false[-1] + true / true[-1]).searchsorted(np.linspace(0, 2, POINTS))
        places = np.union1d(places, places[places > 0] - 1)
        false, true = false[places], true[places]
    return np.array([np.append(0, false / false[-1]), np.append(0, true / true[-1])])
