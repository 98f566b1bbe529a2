"""Figures of what decisions are worth."""

from typing import Any, NamedTuple

import numpy as np

from fastcal import decisions
from fastcal._inputs import domain_of
from fastcal.kernels._jit import Array
from fastcal.plot._compared import Compared, read_compared
from fastcal.plot._frame import (
    ENTRIES_INSIDE,
    POINTS,
    axes_for,
    finish,
    label_of,
    once,
    reach_of,
    rule,
    spaced_markers,
)
from fastcal.plot._style import Axes, next_look
from fastcal.plot._words import amount


class ProfitTrace(NamedTuple):
    """One model's profit curve, thinned for drawing."""

    points: Array
    """Rows of rising thresholds from 0, and of the profit from the last threshold up to each."""
    best: tuple[float, float]
    rule_profit: float


def profit(
    y_true: Any,
    y_prob: Any,
    *,
    value: Any,
    cost: Any,
    success_rate: Any = 1.0,
    label: Any = None,
    ax: Axes = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Axes:
    """`profit_curve`, with a marker at its peak and a line at the threshold of `decide`.

    A calibrated model peaks near that line. The legend gives what following `decide` earns, and
    the peak, which takes hindsight. ``value``, ``cost`` and ``success_rate`` are those of `decide`,
    and the other parameters those of `reliability`.

    Examples
    --------
    >>> ax = profit([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2], value=100, cost=30)
    >>> ax.get_legend_handles_labels()[1]
    ['Model (rule earns 110; peak 110)', 'Rule: act above 0.3']
    """
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label, stakes=(value, cost, success_rate),
    )  # fmt: skip
    traces = {name: trace_profit(data, p) for name, p in data.models.items()}
    return draw_profit(axes_for(ax, len(traces) + 1), traces, break_even(data), data.n_dropped)


def break_even(data: Compared) -> float | None:
    """The risk above which acting pays, if all cases share one."""
    value, cost, success_rate = data.stakes.values()
    shared = all(isinstance(stake, float) for stake in data.stakes.values())
    return cost / (value * success_rate) if shared and cost < value * success_rate else None


def trace_profit(data: Compared, p: Array) -> ProfitTrace:
    """Keeps the peak, and points evenly spaced both in threshold and in rank."""
    curve = decisions.profit_curve(data.y, p, sample_weight=data.w, **data.stakes)
    thresholds, profits = curve.thresholds[:0:-1], curve.profit[:0:-1]
    if len(thresholds) > 2 * POINTS:
        wanted = np.append(np.linspace(0, thresholds[-1], POINTS), curve.best_threshold)
        ranks = np.linspace(0, len(thresholds) - 1, POINTS).astype(np.intp)
        places = np.union1d(thresholds.searchsorted(wanted).clip(max=ranks[-1]), ranks)
        thresholds, profits = thresholds[places], profits[places]
    points = np.array([np.r_[0, thresholds, 1], np.r_[profits[0], profits, 0]])
    return ProfitTrace(points, (curve.best_threshold, curve.best_profit), curve.rule_profit)


def draw_profit(
    ax: Axes, traces: dict[str, ProfitTrace], risk: float | None, n_dropped: int = 0
) -> Axes:
    """Draw traces, and the break-even ``risk``."""
    for name, (points, (threshold, peak), earned) in traces.items():
        best = f"peak {amount(peak)}" if peak > 0 else "no threshold pays"
        label = label_of(name or "Model", f"rule earns {amount(earned)}; {best}")
        top = [1 + int(points[0, 1:].searchsorted(threshold))] if peak > 0 else []
        ax.plot(*points, drawstyle="steps-pre", markevery=top, label=label, **next_look(ax))
    rule(ax, "zero", ax.axhline, 0, "-")
    if risk is not None:
        rule(ax, f"risk {risk}", ax.axvline, risk, "--", f"Rule: act above {risk:.4g}")
    curves = [line.get_xydata().T for line in ax.lines if line.get_drawstyle() == "steps-pre"]
    reach = reach_of([risk or 0, *(x[:-1] for x, _ in curves)])
    ax.set_xlim(0, reach)
    ax.set_ylim(_profit_limits(curves, risk))
    ax.yaxis.set_major_formatter(lambda tick, _: amount(tick))
    return finish(ax, "Threshold: act at or above this probability", "Profit", n_dropped)


def _profit_limits(curves: list[Array], risk: float | None) -> tuple[float, float]:
    """A range that holds the peaks, what the rule earns, and the legend."""
    least, most = min(y.min() for _, y in curves), max(y.max() for _, y in curves)
    if most > 0:  # acting on everyone can lose so much that the peaks would look flat
        at_rule = [] if risk is None else [y[x.searchsorted(risk, "right")] for x, y in curves]
        least = max(least, 1.1 * min([-most / 2, *at_rule]))
    headroom = 0.15 + 0.08 * len(curves) if len(curves) < ENTRIES_INSIDE else 0.05
    span = most - least or 1
    return least - 0.03 * span, most + headroom * span


def net_benefit(
    y_true: Any,
    y_prob: Any,
    *,
    thresholds: Any = None,
    label: Any = None,
    ax: Axes = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Axes:
    """Decision curves: `fastcal.net_benefit` beside treating everyone and treating nobody.

    Parameters
    ----------
    thresholds
        By default 100 equal steps from 0 up to 1, or over less where all predictions are small.

    The others are those of `reliability`.

    Examples
    --------
    >>> ax = net_benefit([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2])
    >>> ax.get_legend_handles_labels()[1]
    ['Model', 'Treat all', 'Treat none']
    """
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label,
    )  # fmt: skip
    if thresholds is None and (reach := reach_of(data.models.values())) < 1:
        thresholds = np.arange(100) / round(100 / reach)
    curves = {
        name: decisions.net_benefit(data.y, p, thresholds=thresholds, sample_weight=data.w)
        for name, p in data.models.items()
    }
    ax = axes_for(ax, len(curves) + 2)
    for name, curve in curves.items():
        rising = curve.thresholds.argsort()[:: len(curve.thresholds) // (2 * POINTS) + 1]
        look = spaced_markers(ax, name) if len(rising) > 1 else next_look(ax)
        x = curve.thresholds[rising]
        ax.plot(x, curve.net_benefit[rising], label=label_of(name or "Model"), **look)
    once(ax, "treat all", x, curve.treat_all[rising], label="Treat all")
    rule(ax, "zero", ax.axhline, 0, ":", "Treat none")
    if (most := ax.dataLim.ymax) > 0:  # treating all falls without bound
        ax.set_ylim(-0.2 * most, 1.08 * most)
    return finish(ax, "Threshold probability", "Net benefit", data.n_dropped)
