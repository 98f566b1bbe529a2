"""The parts of a figure around its curves: guides, limits, the legend and the density of scores."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.metrics import reliability_curve
from fastcal.plot._style import Axes, guide, plain

POINTS = 500
"""A long curve is thinned to about twice this many points."""

_SMALLEST_REACH = 1e-4
_LEGEND_ROWS = 6


def reach_of(models: Iterable[Any]) -> float:
    """Where the probability axis ends: 1, or a round number that fits rare events."""
    highest = max(_SMALLEST_REACH, *(float(np.max(p)) for p in models))
    decade = 10 ** math.floor(math.log10(highest))
    reach = next(step * decade for step in (1, 2, 5, 10) if step * decade >= highest)
    return reach if reach < 0.5 else 1.0


def histogram(y: Array, p: Array, w: Array | None, n_bins: int, reach: float) -> Array:
    """The weight of non-events and of events in ``n_bins`` bins from 0 to ``reach``."""
    curve = reliability_curve(
        y, p, n_bins=round(n_bins / reach), sample_weight=w, weight_kind="frequency"
    )
    events = np.nan_to_num(curve.frequency) * curve.count
    weights = np.array([curve.count - events, events])
    return np.add.reduceat(weights, np.arange(n_bins), axis=1)  # the last bin holds the reach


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


def finish(ax: Axes, xlabel: str, ylabel: str, n_dropped: int = 0) -> Axes:
    """Name the axes where the user has not, and draw the legend."""
    ax.set_xlabel(ax.get_xlabel() or xlabel)
    ax.set_ylabel(ax.get_ylabel() or ylabel)
    handles, labels = ax.get_legend_handles_labels()
    title = f"{n_dropped:,} incomplete {'row' if n_dropped == 1 else 'rows'} left out"
    if not handles and not n_dropped:
        return ax
    options: dict[str, Any] = {"title": title, "title_fontsize": "small"} if n_dropped else {}
    if len(handles) > _LEGEND_ROWS:  # it would hide the curves
        options |= {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    ax.legend(handles, labels, **options)
    return ax
