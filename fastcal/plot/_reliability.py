"""Reliability diagrams."""

from typing import Any, NamedTuple

import numpy as np

from fastcal import uncertainty
from fastcal._inputs import domain_of
from fastcal._inputs.options import check_choice, check_count, check_flag, check_number
from fastcal.calibrators import fit_isotonic
from fastcal.kernels._jit import Array
from fastcal.metrics import reliability_curve
from fastcal.plot._compared import Compared, read_compared
from fastcal.plot._frame import (
    MAX_DRAWN_BINS,
    MOST_SHADED,
    axes_for,
    caption,
    finish,
    has_line,
    histogram,
    label_of,
    once,
    reach_of,
)
from fastcal.plot._style import Axes, guide, next_look

_STRATEGIES = {"binned": "uniform", "equal_mass": "quantile", "corp": "corp", "smooth": "smooth"}
_STRIP, _STRIP_BINS = 0.14, 50  # the share of the height that shows where the scores lie
_MOST_MARKERS = 50
_MARGIN, _SHADE = 1.02, 0.16
_FINEST_BINS = 10_000  # from 0 to 1; a band draws outcomes for each, empty or not
_FINEST_BANDWIDTH, _BANDWIDTH_SHARE = 0.002, 0.04
_BULK = 0.995
_FEW_CASES, _SMALL_SHARE = 5, 0.002  # a bin under both would only put a spike in the curve


class Options(NamedTuple):
    """The arguments of `reliability` that shape a curve."""

    kind: str
    n_bins: int
    band: str | None
    level: float
    weight_kind: str | None
    seed: int
    bandwidth: float | None = None


class Trace(NamedTuple):
    """One model's diagram."""

    points: Array
    """Rows of predicted and observed values."""
    limits: Array | None
    """Rows of predicted values, and of the band's lower and upper ends."""
    shares: Array
    """The share of the predictions in equal bins, `_STRIP_BINS` of which span ``reach``."""
    reach: float
    options: Options
    sparse: Array
    """Which points stand for hardly any cases. The band leaves them out."""

    @property
    def edges(self) -> Array:
        return np.arange(len(self.shares) + 1) * self.reach / _STRIP_BINS

    @property
    def highest(self) -> float:
        """The curve's top, short of a sparse tail, where one rare event can lift it to 1."""
        x, frequency = self.points
        end = self.edges[1:][self.shares.cumsum().searchsorted(_BULK * self.shares.sum())]
        return float(frequency[: x.searchsorted(end, "right") + 1].max())


def reliability(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "binned",
    n_bins: int = 10,
    bandwidth: float | None = None,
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
    n_bins
        The number of bins. Where no prediction exceeds 0.2, the axis ends early, and equal-width
        bins divide what is shown.
    bandwidth
        Of the Gaussian kernel, from 0.002 to 1. By default the smooth ECE but at least 0.02, or a
        25th of an axis that ends early.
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
    n_bins = check_count("n_bins", n_bins, 1, MAX_DRAWN_BINS)
    if band == "confidence" and (kind in ("corp", "smooth") or groups is not None):
        raise ValueError('band="confidence" needs bins of independent rows; use "consistency"')
    if bandwidth is not None and kind != "smooth":
        raise ValueError('bandwidth needs kind="smooth"')
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label, groups=groups,
    )  # fmt: skip
    check_flag("distribution", distribution)
    if band == "auto":
        few = len(data.models) <= MOST_SHADED
        band = "consistency" if few and data.shows_noise(weight_kind) else None
    shown = list(data.models.values())
    if kind == "equal_mass":  # the last bin's mean may lie far below the highest prediction
        bins: dict[str, Any] = {
            "n_bins": n_bins,
            "strategy": "quantile",
            "weight_kind": "frequency",
        }
        curves = (reliability_curve(data.y, p, sample_weight=data.w, **bins) for p in shown)
        shown = [curve.mean_prob[curve.count > 0] for curve in curves]
    reach = reach_of(shown)
    options = Options(kind, n_bins, band, level, weight_kind, seed, bandwidth)
    traces = {name: trace_reliability(data, p, reach, options) for name, p in data.models.items()}
    ax = axes_for(ax, len(traces) + 1 + (band is not None), square=True)
    return draw_reliability(ax, traces, distribution, data.n_dropped)


def trace_reliability(data: Compared, p: Array, reach: float, options: Options) -> Trace:
    """The few numbers that one model's diagram is drawn from."""
    kind, n_bins, band, level, weight_kind, seed, bandwidth = options
    counts = histogram(data.y, p, data.w, _STRIP_BINS, reach).sum(axis=0)
    if kind == "binned":
        n_bins = min(round(n_bins / reach), _FINEST_BINS)
    if kind == "smooth" and bandwidth is None and reach < 1:
        bandwidth = max(_BANDWIDTH_SHARE * reach, _FINEST_BANDWIDTH)
    shared: dict[str, Any] = {"sample_weight": data.w, "level": level, "n_bins": n_bins}
    shared["strategy"], limits = _STRATEGIES[kind], None
    groups = data.groups
    if band is None:  # nothing then depends on what the weights mean, or on the groups
        weight_kind, groups = weight_kind or "sampling", None
    if band == "consistency" or kind == "smooth":
        null = uncertainty.consistency_band(
            p, y_true=data.y, bandwidth=bandwidth, weight_kind=weight_kind, groups=groups,
            seed=seed, **shared,
        )  # fmt: skip
        points = _filled(null.mean_prob, null.frequency)
        limits = _filled(null.mean_prob, null.lower, null.upper) if band else None
    if kind == "corp":
        fit = fit_isotonic(data.y, p, smooth=False, sample_weight=data.w)
        points = np.array([fit.x, fit.y])
    if kind in ("corp", "smooth"):
        sparse = np.zeros(points.shape[1], bool)
    else:
        curve = reliability_curve(data.y, p, weight_kind=weight_kind, **shared)
        points = _filled(curve.mean_prob, curve.frequency)
        if band == "confidence":
            limits = _filled(curve.mean_prob, curve.lower, curve.upper)
        shares = curve.count[curve.count > 0] / curve.count.sum()
        cases = shares * max(curve.count.sum(), len(p))
        sparse = (cases.round(6) < _FEW_CASES) & (shares < _SMALL_SHARE)
        sparse &= not sparse.all()
        limits = None if limits is None else limits[:, ~sparse]
    return Trace(points, limits, counts / counts.sum(), reach, options, sparse)


def _filled(x: Array, *heights: Any) -> Array:
    """The columns that have data, so that a line joins them across any that do not."""
    return np.array([x, *heights])[:, ~np.isnan(x)]


def draw_reliability(
    ax: Axes, traces: dict[str, Trace], distribution: bool = True, n_dropped: int = 0
) -> Axes:
    """Draw traces that were made with the same reach and options."""
    first = next(iter(traces.values()))
    reach, top = first.reach, reach_of([first.reach, *(t.highest for t in traces.values())])
    if has_line(ax, "diagonal"):
        reach, top = max(reach, ax.get_xlim()[1] / _MARGIN), max(top, ax.get_ylim()[1] / _MARGIN)
    alone = len(traces) == 1 and not has_line(ax, "diagonal")
    for name, trace in traces.items():
        look = next_look(ax)
        _draw_curve(ax, name or "Model", trace, look)
        if distribution:
            _draw_strip(ax, trace, look["color"])
    once(ax, "diagonal", [0, 1], [0, 1], label="Perfect calibration")
    _explain_band(ax, first.options, look["color"] if alone else guide()["color"])

    ax.set_xlim((1 - _MARGIN) * reach, _MARGIN * reach)
    ax.set_ylim(0, top)
    ticks = [tick for tick in ax.get_yticks() if 0 <= tick <= top * _MARGIN]
    floor = _STRIP if any(patch.get_gid() == "scores" for patch in ax.patches) else 0
    if floor:
        ax.set_yticks(ticks)
        ax.set_ylim(-top * (_STRIP + 0.07), top * _MARGIN)
    else:
        ax.set_ylim((1 - _MARGIN) * top, top * _MARGIN)
    return finish(ax, "Predicted probability", "Observed frequency", n_dropped, floor)


def _draw_curve(ax: Axes, name: str, trace: Trace, look: dict[str, Any]) -> None:
    if trace.sparse.any():
        faint = {"linestyle": ":", "linewidth": 0.8, "alpha": 0.5, "markerfacecolor": "none"}
        entry = None if has_line(ax, "sparse") else f"Bin of under {_FEW_CASES} cases"
        only = np.flatnonzero(trace.sparse).tolist()
        ax.plot(*trace.points, gid="sparse", label=entry, markevery=only, **look | faint)
    x, frequency = trace.points[:, ~trace.sparse]
    binned = trace.options.kind in ("binned", "equal_mass")
    is_point = np.ptp(x) < trace.reach / 200
    if not is_point and (len(x) > _MOST_MARKERS or not binned):
        look = look | {"marker": ""}
    ax.plot(x, frequency, label=label_of(name), markersize=5, **look)
    if trace.limits is None:
        return
    colour = look["color"]
    if trace.options.band == "confidence":
        ax.vlines(*trace.limits, color=colour, linewidth=1)
    elif is_point:  # too narrow to shade
        ax.vlines(*trace.limits.mean(axis=1), color=colour, alpha=_SHADE, linewidth=12)
    else:
        ax.fill_between(
            *trace.limits, facecolor=(colour, _SHADE), edgecolor=(colour, 0.4), linewidth=0.6
        )


def _explain_band(ax: Axes, options: Options, colour: Any) -> None:
    """One legend entry for the bands of all models, which replaces that of an earlier call."""
    if options.band is None:
        return
    level, look = f"{100 * options.level:g}%", {"gid": options.band, "color": colour}
    for earlier in ax.get_children():
        if earlier.get_gid() == options.band:
            earlier.remove()
    if options.band == "consistency":
        words = label_of(f"{level} range if calibrated")
        ax.fill([], [], label=words, alpha=_SHADE, linewidth=0, **look)
    else:
        words = label_of(f"{level} confidence interval")
        ax.plot([], [], label=words, linestyle="", marker="|", markersize=11, **look)


def _draw_strip(ax: Axes, trace: Trace, colour: Any) -> None:
    """Add a histogram along the bottom, where each model's has a row of equal height."""
    from matplotlib.patches import StepPatch

    look = {"edgecolor": colour, "facecolor": (colour, 0.3), "linewidth": 0.8}
    place = ax.get_xaxis_transform()
    ax.add_artist(StepPatch(trace.shares, trace.edges, gid="scores", transform=place, **look))
    rows = [patch for patch in ax.patches if patch.get_gid() == "scores"]
    for index, row in enumerate(reversed(rows)):
        tops, _, base = row.get_data()
        heights, step = (tops - base) / (tops - base).max(), _STRIP / len(rows)
        row.set_data(step * (index + 0.9 * heights), baseline=step * index)
    caption(ax, "Cases", -0.015, _STRIP / 2, ha="right", fontsize="small")
