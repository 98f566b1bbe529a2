"""A study as tables for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fastcal.study._caveats import LARGE_SAMPLE, N_REPLICATES, across_floors, large_sample_ece
from fastcal.study._profiles import BASELINE, TRUE_RISK
from fastcal.study._published import beside_published, follows_paper
from fastcal.study._results import STAGES, Study, Summary

_METRIC_NAMES = {
    "ece": "ECE",
    "mce": "MCE",
    "cohens_d": "Cohen's d",
    "platt": "ECE after Platt",
}


def _show(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def _interval(summary: Summary) -> str:
    return "-" if summary.ece_low is None else f"{summary.ece_low:.4f} to {summary.ece_high:.4f}"


def _section(
    title: str, heads: Sequence[str], rows: Iterable[Sequence[Any]], note: str, n_labels: int = 1
) -> Iterator[RenderableType]:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, head in enumerate(heads):
        table.add_column(head, justify="left" if index < n_labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))  # as Text, a name is never markup
    yield from (Text(f"\n{title}", "bold"), table, Text(note, "dim"))


def tables(study: Study) -> Iterator[RenderableType]:
    """Everything that ``fastcal study`` prints."""
    settings = study.settings
    yield Text(
        f"{settings.n_replicates:,} replicates of {settings.n_samples:,} cases, "
        f"seed {settings.seed}, floor {settings.floor:g}, {settings.n_bins:,} bins\n"
        f"{settings.n_models:,} models with the {settings.profiles} profiles, "
        f"noise {settings.noise:g}, prevalence {settings.prevalence:.3g}"
    )
    yield from _scores(study)
    yield from _recalibration(study)
    if follows_paper(settings):
        yield from _published(study)
        yield from _caveats(study)


def _scores(study: Study) -> Iterator[RenderableType]:
    summaries = study.summary().items()
    yield from _section(
        "Calibration error",
        ["Method", "ECE", "95% interval", "Win rate", "Cohen's d", "MCE"],
        (
            [
                name,
                _show(own.ece),
                _interval(own),
                _show(own.win_rate, ".1%"),
                _show(own.cohens_d, "+.2f"),
                _show(own.mce),
            ]
            for name, own in summaries
        ),
        f"Win rate and d compare ECE with {BASELINE}; a negative d is better.\n"
        f"{TRUE_RISK} is perfectly calibrated: its ECE is sampling noise alone.",
    )
    columns = ("brier", "brier_sd", "reliability", "resolution", "uncertainty")
    yield from _section(
        "Brier score and its decomposition",
        ["Method", "Brier", "SD", "Reliability", "Resolution", "Uncertainty"],
        ([name, *(_show(getattr(own, c), ".4f") for c in columns)] for name, own in summaries),
        "SD is the spread over replicates. Higher is better only for resolution.",
    )


def _recalibration(study: Study) -> Iterator[RenderableType]:
    settings, whole = study.settings, study.summary()
    stages = [study.summary(stage) for stage in STAGES]
    n_splits = len(study.held_out[BASELINE]["raw"].ece)
    note = f"Fitted on {settings.n_fitting:,} other cases, in {n_splits:,} of the replicates."
    if study.n_smoothed:
        note += f"\n{study.n_smoothed:,} Platt fits had no finite maximum, and were smoothed."
    yield from _section(
        f"Recalibration: ECE on the same {settings.n_held_out:,} held-out cases",
        ["Method", "Raw", "Platt", "Isotonic"],
        (
            [name, *(_show(stage[name].ece if name in stage else None) for stage in stages)]
            for name in (TRUE_RISK, BASELINE, *settings.pools)
        ),
        note,
    )
    yield from _section(
        "Ranking of strategies, on the held-out cases",
        ["Rank", "Strategy", "ECE", "95% interval", "Brier", "ECE, all cases"],
        (
            [
                rank,
                name if stage == "raw" else f"{name} + {stage}",
                _show(own.ece),
                _interval(own),
                _show(own.brier, ".4f"),
                _show(whole[name].ece if stage == "raw" else None),
            ]
            for rank, (name, stage, own) in enumerate(study.ranking(), 1)
        ),
        "More cases give a lower ECE, so the last column cannot be set against the rest.",
        n_labels=2,
    )


def _published(study: Study) -> Iterator[RenderableType]:
    yield from _section(
        "Beside the published figures",
        ["Figure", "Method", "Paper", "Ours", "Agrees"],
        (
            [
                _METRIC_NAMES.get(figure.metric, figure.metric.replace("_", " ").capitalize()),
                figure.method,
                figure.published,
                _show(figure.ours, f".{figure.digits + 2}f"),
                "yes" if figure.agrees else "no",
            ]
            for figure in beside_published(study)
        ),
        "The paper has 500 replicates, seed 42 and floor 0.01. Its 0.188 for the baseline\n"
        "comes of rounding twice. Its MCE does not follow from its definition, and its\n"
        "Platt fits came from a grid search that it does not describe.",
        n_labels=2,
    )


def _caveats(study: Study) -> Iterator[RenderableType]:
    yield from _section(
        "The geometric mean's lead depends on the floor",
        ["Floor", "ECE", f"ECE of {BASELINE}", "Win rate"],
        (
            [
                f"{floor:g}",
                _show(own.ece),
                _show(baseline.ece),
                _show(own.win_rate, ".1%"),
            ]
            for floor, own, baseline in across_floors(study.settings)
        ),
        f"In up to {N_REPLICATES} replicates. The paper states no floor; 0.01 gives its figures.",
    )
    large, risks = large_sample_ece(study.settings), np.linspace(0.0, 1.0, 1001)
    curves = {name: distort(risks) for name, distort in study.settings.distortions.items()}
    yield from _section(
        "The profiles are not what their names say",
        ["Model", "f(0.1)", "f(0.5)", "f(0.9)", "Steepest slope", f"ECE, {LARGE_SAMPLE:,} cases"],
        (
            [
                name,
                *(_show(value, ".2f") for value in curve[[100, 500, 900]]),
                _show(np.gradient(curve, risks).max(), ".2f"),
                _show(large[name]),
            ]
            for name, curve in curves.items()
        ),
        f"A slope under 1 compresses. Noise miscalibrates {BASELINE} at any size:\n"
        f"on as many cases the true risks score {large[TRUE_RISK]:.3f}.",
    )
