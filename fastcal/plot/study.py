"""Figures of a study or a sweep. Each takes ``ax=`` and returns the axes; `save` writes them."""

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastcal._files import write_bytes
from fastcal._inputs.options import check_choice
from fastcal.plot._style import Axes, axes, guide, next_look, plain, pyplot
from fastcal.study import Study, Sweep
from fastcal.study._profiles import BASELINE, TRUE_RISK
from fastcal.study._results import STAGES

__all__ = ["decomposition", "errors", "recalibration", "save", "sweep", "win_rates"]

_GUIDES = {BASELINE: "--", TRUE_RISK: ":"}
_STAGES = {
    "all": "",
    "raw": ", held out",
    "platt": " after Platt, held out",
    "isotonic": " after isotonic, held out",
}
_METRICS = {
    "ece": "ECE",
    "win_rate": f"Win rate against {BASELINE}",
    "cohens_d": "Cohen's d",
    "mce": "MCE",
    "brier": "Brier score",
    "reliability": "Reliability",
    "resolution": "Resolution",
}
_SETTINGS = {
    "n_replicates": "Replicates",
    "n_samples": "Cases in a replicate",
    "n_models": "Models",
    "n_bins": "Bins",
    "n_calibration": "Cases to fit on",
}
_MOST_FIGURES = 12


def errors(study: Study, *, ax: Axes = None) -> Axes:
    """Each method's mean ECE, with the range of the middle 90% of replicates."""
    names = sorted(_checked(study, Study).methods, key=lambda name: study.methods[name].ece.mean())
    ax = _listing(ax, names, f"ECE on {study.settings.n_samples:,} cases")
    for label, kind in (("Ensemble", study.settings.pools), ("Model", study.settings.distortions)):
        rows = [row for row, name in enumerate(names) if name in kind]
        _ranges(ax, rows, [study.methods[names[row]].ece for row in rows], label, next_look(ax))
    truth = {"color": guide()["color"], "marker": "D"}
    _ranges(ax, [names.index(TRUE_RISK)], [study.methods[TRUE_RISK].ece], "Noise alone", truth)
    ax.axvline(study.methods[BASELINE].ece.mean(), **guide())
    ax.set_xlim(left=0)
    ax.legend(title="Mean, and 90% of replicates", loc="upper right")
    return ax


def win_rates(study: Study, *, ax: Axes = None) -> Axes:
    """How often each ensemble has a lower ECE than the baseline on the same cases."""
    summary = _checked(study, Study).summary()
    rates = {name: summary[name].win_rate or 0.0 for name in study.settings.pools}
    names = sorted(rates, key=lambda name: -rates[name])
    ax = _listing(ax, names, f"Replicates with a lower ECE than {BASELINE}")
    bars = ax.barh(range(len(names)), [rates[n] for n in names], 0.6, color=next_look(ax)["color"])
    ax.bar_label(bars, [plain(f"{rates[name]:.1%}") for name in names], padding=3)
    ax.axvline(0.5, **guide())
    ax.set_xlim(0, 1.1)
    ax.xaxis.set_major_formatter(_percent)
    return ax


def decomposition(study: Study, *, ax: Axes = None) -> Axes:
    """The two parts of the Brier score that a forecast controls, for the baseline and ensembles."""
    summary = _checked(study, Study).summary()
    names = sorted([TRUE_RISK, BASELINE, *study.settings.pools], key=lambda n: summary[n].brier)
    ax = _listing(ax, names, "Part of the Brier score; the best score is at the top")
    for shift, part, better in ((-0.19, "reliability", "lower"), (0.19, "resolution", "higher")):
        ax.barh(
            np.arange(len(names)) + shift,
            [getattr(summary[name], part) for name in names],
            0.36,
            color=next_look(ax)["color"],
            label=f"{_METRICS[part]}: {better} is better",
        )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def recalibration(study: Study, *, ax: Axes = None) -> Axes:
    """Each ensemble's ECE on the same held-out cases, raw and recalibrated, with 95% intervals."""
    names = list(_checked(study, Study).settings.pools)
    cases = f"{study.settings.n_held_out:,} held-out cases"
    ax = _listing(ax, names, f"ECE on the same {cases}, with 95% intervals")
    for shift, stage in zip((-0.22, 0.0, 0.22), STAGES, strict=True):
        summary, look = study.summary(stage), next_look(ax) | {"linestyle": ""}
        rows = np.arange(len(names)) + shift
        mean, low, high = (
            np.array([getattr(summary[name], part) for name in names], float)
            for part in ("ece", "ece_low", "ece_high")
        )
        ax.hlines(rows, low, high, color=look["color"])
        ax.plot(mean, rows, label=stage.capitalize(), **look)
    for name, linestyle in _GUIDES.items():
        ax.axvline(study.held_out[name]["raw"].ece.mean(), label=plain(name), **guide(linestyle))
    ax.set_xlim(left=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def sweep(
    result: Sweep,
    setting: str | None = None,
    *,
    metric: str = "ece",
    stage: str = "all",
    ax: Axes = None,
    **held: Any,
) -> Axes:
    """Each ensemble's score against one setting, beside the baseline and the true risks.

    Parameters
    ----------
    setting
        One of ``result.varied``; needed only if there are several.
    metric
        A column of the rows: ``"ece"`` (with 95% intervals), ``"win_rate"``, ``"brier"``, etc.
    stage
        ``"all"`` cases, or the held-out ones: ``"raw"``, after ``"platt"`` or ``"isotonic"``.
    held
        In a crossed sweep, the value of each other varied setting.
    """
    varied = _checked(result, Sweep).varied
    setting = varied[0] if setting is None and len(varied) == 1 else setting
    check_choice("setting", setting, varied)
    check_choice("metric", metric, tuple(_METRICS))
    check_choice("stage", stage, tuple(_STAGES))
    assert setting is not None
    rows = _cells(result, setting, held)
    values = sorted({row[setting] for row in rows})
    ax = axes(ax)
    places = _place(ax, setting, values)
    for name in [*dict.fromkeys(row["method"] for row in rows if row["kind"] == "pool"), *_GUIDES]:
        # Only ensembles are recalibrated; the guides are scored raw on the same cases.
        wanted = name, "raw" if name in _GUIDES and stage != "all" else stage
        own = {row[setting]: row for row in rows if (row["method"], row["stage"]) == wanted}
        score, low, high = (
            np.array([own[value][column] for value in values], float)
            for column in (metric, "ece_low", "ece_high")
        )
        look = guide(_GUIDES[name]) if name in _GUIDES else next_look(ax) | {"markersize": 4}
        if np.isnan(score).all():
            continue
        ax.plot(places, score, label=plain(name), **look)
        if metric == "ece" and name not in _GUIDES:
            ax.vlines(places, low, high, color=look["color"], linewidth=1)
            ax.update_datalim([(places[0], 0.0)])  # or noise would fill the axes
    if metric == "win_rate":
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(_percent)
    ax.set_xlabel(plain(_SETTINGS.get(setting, setting.replace("_", " ").capitalize())))
    ax.set_ylabel(plain(_METRICS[metric] + _STAGES[stage]))
    if ax.lines:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def save(result: Study | Sweep, folder: str | os.PathLike[str]) -> list[Path]:
    """Write every figure of a study or a sweep as PNG, as ``--plot`` does, and return the paths.

    A sweep has a figure for each varied setting. If it is crossed, it has one for each combination
    of the others too, or for 12 of them, evenly spread, where there are more.
    """
    pyplot()
    figures = _of_sweep(result) if isinstance(result, Sweep) else _of_study(_checked(result, Study))
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for name, figure in figures:
        figure.savefig(image := io.BytesIO(), format="png", dpi=120)
        paths.append(Path(folder, f"{name}.png"))
        write_bytes(paths[-1], image.getvalue())
    return paths


def _checked(result: Any, kind: type) -> Any:
    if not isinstance(result, kind):
        maker = "run" if kind is Study else "sweep"
        raise TypeError(f"expected what fastcal.study.{maker} returns; got {type(result).__name__}")
    return result


def _percent(value: float, _: Any) -> str:
    return plain(f"{value:.0%}")


def _listing(ax: Axes, names: Sequence[str], label: str) -> Axes:
    """Axes with a row for each name, from the top down."""
    ax = axes(ax)
    ax.set_yticks(range(len(names)), [plain(name) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlabel(plain(label))
    ax.locator_params("x", nbins=6)  # long names leave little room
    return ax


def _ranges(ax: Axes, rows: list[int], scores: list[Any], label: str, look: dict[str, Any]) -> None:
    ax.hlines(rows, *np.quantile(scores, [0.05, 0.95], axis=1), color=look["color"])
    ax.plot(np.mean(scores, axis=1), rows, label=label, **look | {"linestyle": ""})


def _others(result: Sweep, setting: str) -> list[str]:
    return [name for name in result.varied if result.crossed and name != setting]


def _cells(result: Sweep, setting: str, held: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows along one setting, with the others at the values given."""
    rows, others = result.rows, _others(result, setting)
    if unknown := held.keys() - set(others):
        raise TypeError(f"{min(unknown)} is not another setting that this sweep crosses")
    for name in others:
        values = list(dict.fromkeys(row[name] for row in rows))
        value = held.get(name, values[0] if len(values) == 1 else None)
        if value not in values:
            raise ValueError(f"the sweep also varies {name}: pass {name}= one of {values}")
        rows = [row for row in rows if row[name] == value]
    return [row for row in rows if result.crossed or row["varied"] == setting]


def _place(ax: Axes, setting: str, values: list[Any]) -> list[Any]:
    """Scale and mark the x axis, and return where each value lies on it."""
    labels = [_short(value) for value in values]
    unordered = setting in ("profiles", "seed")
    positive = [] if unordered else [value for value in values if value > 0]
    wide = bool(positive) and positive[-1] >= 20 * positive[0] and setting != "prevalence"
    if unordered or (wide and values[0] == 0):  # a log scale has no place for 0
        values = list(range(len(values)))
    elif wide:
        ax.set_xscale("log")
    else:
        if isinstance(values[0], int):
            ax.xaxis.get_major_locator().set_params(integer=True)
        return values
    along, kept = ax.xaxis.get_transform().transform(np.array(values, float)), [0]
    for index in range(1, len(values)):  # labels any closer would run together
        if along[index] - along[kept[-1]] >= 0.125 * (along[-1] - along[0]):
            kept.append(index)
    ax.set_xticks([values[index] for index in kept], [labels[index] for index in kept])
    ax.set_xticks([], minor=True)
    return values


def _short(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # not pyplot's: no window opens, and nothing is kept

    return Figure((width, height), layout="constrained")


def _of_study(study: Study) -> Iterator[tuple[str, Any]]:
    for draw in (errors, win_rates, decomposition, recalibration):
        n_rows = len(study.methods) if draw is errors else len(study.settings.pools) + 2
        figure = _figure(7.5, min(1.5 + 0.35 * n_rows, 40))
        draw(study, ax=figure.subplots())
        yield draw.__name__, figure


def _of_sweep(result: Sweep) -> Iterator[tuple[str, Any]]:
    for setting in result.varied:
        others = _others(result, setting)
        found = list(dict.fromkeys(tuple(row[name] for name in others) for row in result.rows))
        for index in np.linspace(0, len(found) - 1, min(len(found), _MOST_FIGURES)).round():
            held = dict(zip(others, found[int(index)], strict=True))
            words = [f"{name}={value}" for name, value in held.items()]
            yield "-".join([setting, *words]), _panels(result, setting, held)


def _panels(result: Sweep, setting: str, held: dict[str, Any]) -> Any:
    figure = _figure(11, 7)
    panels = figure.subplots(2, 2)
    shown = [("ece", "all"), ("win_rate", "all"), ("brier", "all"), ("ece", "platt")]
    if setting == "n_calibration":  # it moves nothing that is not fitted
        shown = [(metric, stage) for metric in ("ece", "brier") for stage in STAGES[1:]]
        for left, right in panels:
            right.sharey(left)
    for ax, (metric, stage) in zip(panels.flat, shown, strict=True):
        sweep(result, setting, metric=metric, stage=stage, ax=ax, **held).get_legend().remove()
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside right center", frameon=False)
    if held:
        figure.suptitle(plain(", ".join(f"{name} {_short(v)}" for name, v in held.items())))
    return figure
