"""Reliability diagrams."""

from typing import Any, NamedTuple

import numpy as np

from fastcal import uncertainty
from fastcal._inputs import domain_of
from fastcal._inputs.options import check_choice, check_flag, check_number
from fastcal.calibrators import fit_isotonic
from fastcal.kernels._jit import Array
from fastcal.metrics import reliability_curve
from fastcal.plot._compared import Compared, read_compared
from fastcal.plot._frame import finish, has_line, histogram, label_of, once, reach_of
from fastcal.plot._style import Axes, axes, guide, next_look

_STRATEGIES = {"binned": "uniform", "equal_mass": "quantile", "corp": "corp", "smooth": "smooth"}
_STRIP, _STRIP_BINS = 0.13, 50  # the share of the height that shows where the scores lie
_MOST_BANDS = 3  # more would cover each other
_MOST_MARKERS = 50
_MARGIN, _SHADE = 1.02, 0.16

FIGURE_SIZE = 5.6, 5.6


class Options(NamedTuple):
    """The arguments of `reliability` that shape a curve."""

    kind: str
    n_bins: int
    band: str | None
    level: float
    weight_kind: str | None
    seed: int


class Trace(NamedTuple):
    """One model's diagram."""

    points: Array
    """Rows of predicted and observed values."""
    limits: Array | None
    """Rows of predicted values, and of the band's lower and upper ends."""
    shares: Array
    """The share of the predictions in equal bins from 0 to ``reach``."""
    reach: float
    options: Options

    @property
    def highest(self) -> Array:
        ends = self.points[1] if self.limits is None else np.r_[self.points[1], self.limits[2]]
        return np.nan_to_num(ends)


def reliability(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "binned",
    n_bins: int = 10,
    band: str | None = "auto",
    level: float = 0.95,
    distribution: bool = True,
    label: Any = None,
    ax: Axes = None,
    groups: Any = None,
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
    seed: int = 0,
) -> Axes:
    """Observed frequency against predicted probability. Below the diagonal, predictions are high.

    Parameters
    ----------
    kind
        ``"binned"`` or ``"equal_mass"`` for `reliability_curve`, ``"corp"`` for the isotonic fit,
        or ``"smooth"`` for a Gaussian kernel.
    band
        ``"consistency"`` shades where the curve of a calibrated model would lie; ``"confidence"``
        gives each bin its Wilson interval; None draws neither. ``"auto"`` is ``"consistency"`` for
        up to three models, where there are enough rows. Bands hold point by point.
    level
        The level of the band.
    distribution
        Whether to show a histogram of the predictions under the curve.
    label
        The model's name in the legend, or a list of names.
    ax
        The axes to draw on and return; by default those of a new figure.
    groups, seed
        As for `consistency_band`.

    The others are those of `ece`. Several models are drawn on the rows that they share.

    Examples
    --------
    >>> ax = reliability([0, 0, 1, 1, 0, 1], [0.1, 0.4, 0.35, 0.8, 0.2, 0.9], n_bins=2)
    >>> ax.get_ylabel()
    'Observed frequency'
    """
    check_choice("kind", kind, _STRATEGIES)
    check_choice("band", band, ("auto", "consistency", "confidence", None))
    level = check_number("level", level, 0, 1, "()")
    if band == "confidence" and (kind in ("corp", "smooth") or groups is not None):
        raise ValueError('band="confidence" needs bins of independent rows; use "consistency"')
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label, groups=groups,
    )  # fmt: skip
    check_flag("distribution", distribution)
    if band == "auto":
        band = "consistency" if len(data.models) <= _MOST_BANDS and data.has_spread else None
    reach = reach_of(data.models.values())
    options = Options(kind, n_bins, band, level, weight_kind, seed)
    traces = {name: trace_reliability(data, p, reach, options) for name, p in data.models.items()}
    return draw_reliability(axes(ax, figsize=FIGURE_SIZE), traces, distribution, data.n_dropped)


def trace_reliability(data: Compared, p: Array, reach: float, options: Options) -> Trace:
    """The few numbers that one model's diagram is drawn from."""
    kind, n_bins, band, level, weight_kind, seed = options
    counts = histogram(data.y, p, data.w, _STRIP_BINS, reach).sum(axis=0)
    shared: dict[str, Any] = {"sample_weight": data.w, "level": level, "n_bins": n_bins}
    shared["strategy"], limits = _STRATEGIES[kind], None
    if band is None:  # nothing then depends on what the weights mean
        weight_kind = weight_kind or "sampling"
    if band == "consistency" or kind == "smooth":
        null = uncertainty.consistency_band(
            p, y_true=data.y, weight_kind=weight_kind, groups=data.groups, seed=seed, **shared
        )
        points = np.array([null.mean_prob, null.frequency])
        limits = np.array([null.mean_prob, null.lower, null.upper]) if band else None
    if kind == "corp":
        fit = fit_isotonic(data.y, p, smooth=False, sample_weight=data.w)
        points = np.array([fit.x, fit.y])
    elif kind != "smooth":
        curve = reliability_curve(data.y, p, weight_kind=weight_kind, **shared)
        filled = curve.count > 0
        points = np.array([curve.mean_prob, curve.frequency])[:, filled]
        if band == "confidence":
            limits = np.array([curve.mean_prob, curve.lower, curve.upper])
        limits = None if limits is None else limits[:, filled]
    return Trace(points, limits, counts / counts.sum(), reach, options)


def draw_reliability(
    ax: Axes, traces: dict[str, Trace], distribution: bool = True, n_dropped: int = 0
) -> Axes:
    """Draw traces that were made with the same reach and options."""
    first = next(iter(traces.values()))
    reach, top = first.reach, reach_of([[first.reach], *(t.highest for t in traces.values())])
    if has_line(ax, "diagonal"):
        reach, top = max(reach, ax.get_xlim()[1] / _MARGIN), max(top, ax.get_ylim()[1] / _MARGIN)
    tallest = max(trace.shares.max() for trace in traces.values())
    for name, trace in traces.items():
        look = next_look(ax)
        _draw_curve(ax, name, trace, look)
        if distribution:
            _draw_strip(ax, trace, tallest, look["color"], filled=len(traces) <= _MOST_BANDS)
    once(ax, "diagonal", [0, 1], [0, 1], label="Perfect calibration")
    if first.options.band == "consistency" and not any(p.get_gid() == "key" for p in ax.patches):
        shade = look["color"] if list(traces) == [""] else guide()["color"]
        words = f"{100 * first.options.level:g}% range if calibrated"
        ax.fill([], [], gid="key", label=label_of(words), color=shade, alpha=_SHADE, linewidth=0)

    ax.set_xlim((1 - _MARGIN) * reach, _MARGIN * reach)
    ax.set_ylim(0, top)
    ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= top * _MARGIN]
    if distribution or any(patch.get_gid() == "scores" for patch in ax.patches):
        ax.set_yticks(ticks)
        ax.set_ylim(-top * (_STRIP + 0.06), top * _MARGIN)
    else:
        ax.set_ylim((1 - _MARGIN) * top, top * _MARGIN)
    return finish(ax, "Predicted probability", "Observed frequency", n_dropped)


def _draw_curve(ax: Axes, name: str, trace: Trace, look: dict[str, Any]) -> None:
    x, frequency = trace.points
    binned = trace.options.kind in ("binned", "equal_mass")
    if len(x) > (_MOST_MARKERS if binned else 1):
        look = look | {"marker": ""}
    ax.plot(x, frequency, label=label_of(name), markersize=5, **look)
    if trace.limits is None:
        return
    colour = look["color"]
    if trace.options.band == "confidence":
        ax.vlines(*trace.limits, color=colour, linewidth=1)
    elif trace.limits.shape[1] == 1:  # too narrow to shade
        ax.vlines(*trace.limits, color=colour, alpha=_SHADE, linewidth=12)
    else:
        ax.fill_between(*trace.limits, color=colour, alpha=_SHADE, linewidth=0)


def _draw_strip(ax: Axes, trace: Trace, tallest: float, colour: Any, filled: bool) -> None:
    """A histogram along the bottom, whose height is a share of the axes."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import StepPatch

    heights, edges = _STRIP * trace.shares / tallest, np.linspace(0, trace.reach, _STRIP_BINS + 1)
    look = {"edgecolor": colour, "facecolor": to_rgba(colour, 0.3), "linewidth": 0.8}
    place = ax.get_xaxis_transform()
    ax.add_artist(StepPatch(heights, edges, fill=filled, gid="scores", transform=place, **look))
