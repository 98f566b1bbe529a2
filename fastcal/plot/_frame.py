"""The parts of a figure around its curves: guides, limits, the legend and histograms."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.metrics import reliability_curve
from fastcal.plot._style import Axes, axes, guide, next_look, plain, pyplot

MAX_DRAWN_BINS = 1000

POINTS = 500
"""A long curve is thinned to about twice this many points."""

ENTRIES_INSIDE = 7
"""A longer legend would hide the curves, and goes beside the axes."""

MOST_SHADED = 3
"""The bands or filled histograms of more models would cover each other."""

_SMALLEST_REACH = 1e-4
_LEGEND_ROWS, _LEGEND_INCHES = 20, 2.2


def axes_for(ax: Axes, n_entries: int, square: bool = False) -> Axes:
    """The axes given, or new ones of the style's size or area, with room for their legend."""
    width, height = pyplot().rcParams["figure.figsize"]
    if square:
        width = height = math.sqrt(width * height)
    if n_entries > ENTRIES_INSIDE:
        width += _LEGEND_INCHES * math.ceil(n_entries / _LEGEND_ROWS)
    return axes(ax, figsize=(width, height))


def reach_of(models: Iterable[Any]) -> float:
    """Where the probability axis ends: 1, or a round number that fits rare events."""
    highest = max(_SMALLEST_REACH, *(float(np.max(p)) for p in models))
    decade = 10 ** math.floor(math.log10(highest))
    reach = next(step * decade for step in (1, 2, 5, 10) if step * decade >= highest)
    return reach if reach < 0.5 else 1.0


def histogram(y: Array, p: Array, w: Array | None, n_bins: int, reach: float) -> Array:
    """The weight of non-events and of events in ``n_bins`` bins from 0 to ``reach``.

    One more bin follows if it is not empty, since a prediction equal to the reach falls there.
    """
    curve = reliability_curve(
        y, p, n_bins=round(n_bins / reach), sample_weight=w, weight_kind="frequency"
    )
    shown = slice(n_bins + int(curve.count[n_bins : n_bins + 1].any()))
    events = np.nan_to_num(curve.frequency[shown]) * curve.count[shown]
    return np.array([curve.count[shown] - events, events])


def spaced_markers(ax: Axes, name: str) -> dict[str, Any]:
    """The next look. Named models get staggered markers, so that curves which coincide all show."""
    spacing = {"markersize": 5, "markevery": (0.07 * len(ax.lines) % 0.2, 0.2)}
    return next_look(ax) | (spacing if name else {"marker": ""})


def caption(ax: Axes, words: str, x: float, y: float, **look: Any) -> None:
    """Write at a place given as shares of the axes, unless an earlier call has."""
    if not any(text.get_gid() == words for text in ax.texts):
        ax.text(x, y, words, gid=words, transform=ax.transAxes, va="center", **look)


def has_line(ax: Axes, name: str) -> bool:
    return any(line.get_gid() == name for line in ax.lines)


def once(ax: Axes, name: str, x: Any, y: Any, linestyle: str = "--", label: str = "") -> None:
    """Draw a guide line, unless an earlier call has."""
    if not has_line(ax, name):
        ax.plot(x, y, gid=name, label=label or None, zorder=1.5, **guide(linestyle))


def rule(ax: Axes, name: str, draw: Any, at: float, linestyle: str, label: str = "") -> None:
    """As `once`, where ``draw`` is ``ax.axhline`` or ``ax.axvline``."""
    if not has_line(ax, name):
        draw(at, gid=name, label=label or None, zorder=1.5, **guide(linestyle))


def label_of(name: str, detail: str = "") -> str | None:
    """A legend entry; None where there is nothing to say."""
    return plain(f"{name} ({detail})" if name and detail else name or detail) or None


def finish(ax: Axes, xlabel: str, ylabel: str, n_dropped: int = 0, floor: float = 0) -> Axes:
    """Name the axes where the user has not, and draw the legend: models, then guides.

    The legend stays above ``floor``, a share of the height.
    """
    ax.set_xlabel(ax.get_xlabel() or xlabel)
    ax.set_ylabel(ax.get_ylabel() or ylabel)
    handles, labels = ax.get_legend_handles_labels()
    entries = sorted(zip(handles, labels, strict=True), key=lambda pair: bool(pair[0].get_gid()))
    notes = ax.get_legend().get_title().get_text().splitlines() if ax.get_legend() else []
    if n_dropped:
        notes.append(f"{n_dropped:,} incomplete {'row' if n_dropped == 1 else 'rows'} left out")
    if not entries and not notes:
        return ax
    options: dict[str, Any] = {"title": "\n".join(dict.fromkeys(notes)), "title_fontsize": "small"}
    options["bbox_to_anchor"] = 0, floor, 1, 1 - floor
    if len(entries) > ENTRIES_INSIDE:
        options |= {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
        options |= {"ncols": math.ceil(len(entries) / _LEGEND_ROWS), "fontsize": "small"}
    ax.legend([handle for handle, _ in entries], [label for _, label in entries], **options)
    return ax
