"""A report's words and tables, which the text and the HTML both show."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from fastcal.reporting import _sentences
from fastcal.reporting._numbers import as_level, counted, decimals_for, fixed, percents, shown, span
from fastcal.reporting.findings import UNNAMED, Estimate, Measure, ModelReport, Money, Recalibration

if TYPE_CHECKING:
    from fastcal.reporting.results import Report

TITLE = "Calibration report"

_METRICS = {
    "ece": "ECE",
    "ace": "ACE",
    "smooth_ece": "Smooth ECE",
    "brier_score": "Brier score",
    "log_loss": "Log loss",
    "roc_auc": "ROC AUC",
    "slope": "Slope",
    "in_the_large": "In the large",
}
_IDEALS = {"slope": "ideal: 1", "in_the_large": "ideal: 0"}

Table = list[list[str]]
"""The heads, and then the rows."""


class Section(NamedTuple):
    """One model."""

    name: str | None
    verdict: str
    summary: str
    money: str | None
    notes: tuple[str, ...]
    metrics: Table
    advice: str | None
    gains: Table | None
    code: str | None


class Layout(NamedTuple):
    sample: str
    overview: Table | None
    sections: list[Section]
    guide: list[tuple[str, str]]


def lay_out(report: "Report") -> Layout:
    overview = _overview(report) if len(report.models) > 1 else None
    named = bool(overview) or report.models[0].name != UNNAMED
    sections = [_section(model, report.level, named) for model in report.models]
    return Layout(_sample(report), overview, sections, list(_guide(report)))


def _sample(report: "Report") -> str:
    words = counted(report.n_rows, "row")
    if report.n_groups is not None:
        words += f" in {counted(report.n_groups, 'group')}"
    if (weight := report.total_weight) is not None:
        words += f", of total weight {fixed(weight, decimals_for(weight, 3) * (weight % 1 > 0))}"
    words += f". The event occurred in {percents(report.event_rate)[0]}."
    if report.n_dropped:
        words += f" Left out for a missing value: {counted(report.n_dropped, 'row')}."
        words += " Every model is judged on the same rows." * (len(report.models) > 1)
    if report.stakes:
        terms = (
            f"{name.replace('_', ' ')} {x if isinstance(x, str) else format(x, ',.12g')}"
            for name, x in report.stakes.items()
            if (name, x) != ("success_rate", 1)
        )
        words += f" Decisions assume {' and '.join(terms)}."
    return words


def _decimals(*estimates: Estimate) -> int:
    """Three, or more where that would hide an interval's width."""
    widths = [(x.high or 0) - (x.low or 0) or abs(x.estimate or 0) for x in estimates]
    return max(3, decimals_for(max(widths)))


def _overview(report: "Report") -> Table:
    models = report.models
    columns = {
        "Model": [shown(model.name) for model in models],
        "Verdict": [_sentences.VERDICTS[model.verdict] for model in models],
    }
    for key in ("ece", "brier_score") if report.stakes else ("ece", "brier_score", "roc_auc"):
        measures = [model.metrics[key] for model in models]
        columns[_METRICS[key]] = [fixed(each.estimate, _decimals(*measures)) for each in measures]
    if report.stakes:
        columns["Money lost"] = [_lost(model.money) if model.money else "-" for model in models]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _lost(money: Money) -> str:
    figure = fixed(money.lost.estimate, _sentences.money_decimals(money))
    unclear = (money.lost.low or 0) < 0 < (money.lost.high or 0)
    return f"{figure} (unclear)" if unclear else figure


def _section(model: ModelReport, level: float, named: bool) -> Section:
    interval, found = f"{as_level(level)} interval", model.recalibration
    metrics = [_metric(key, measure) for key, measure in model.metrics.items()]
    return Section(
        shown(model.name) if named else None,
        model.verdict,
        model.summary,
        _sentences.money(model.money, model.verdict, level) if model.money else None,
        model.notes,
        [["Metric", "Value", interval, "Noise floor"], *metrics],
        _sentences.advice(model),
        [["Metric", "Gain", interval], *_gains(found)] if found else None,
        f"calibrator = {found.call}" if found else None,
    )


def _row(key: str, found: Estimate) -> list[str]:
    decimals = _decimals(found)
    decimals += bool(found.low and not round(found.low, decimals))  # so that its sign shows
    return [_METRICS[key], fixed(found.estimate, decimals), span(found.low, found.high, decimals)]


def _metric(key: str, measure: Measure) -> list[str]:
    floor = measure.noise_floor
    words = span(floor.low, floor.high, _decimals(measure)) if floor else _IDEALS.get(key, "-")
    return [*_row(key, measure), words]


def _gains(found: Recalibration) -> Table:
    return [_row("brier_score", found.brier_gain), _row("log_loss", found.log_loss_gain)]


def _guide(report: "Report") -> Iterator[tuple[str, str]]:
    who = "any calibrated model here" if len(report.models) > 1 else "a calibrated model"
    yield (
        "Verdict",
        f"The chance that {who} is called miscalibrated is at most {as_level(1 - report.level)}. "
        "Each interval stands alone, so now and then one will disagree with the verdict. All of "
        "it assumes that no model was trained on these rows.",
    )
    yield (
        "Noise floor",
        f"What the same predictions would score, {as_level(report.level)} of the time, if events "
        "occurred just as often as predicted.",
    )
    yield (
        "Metrics",
        f"ECE and ACE are the mean gap between prediction and frequency, in {report.n_bins:,} bins "
        "of equal width or of equal count; smooth ECE needs no bins. For those, Brier score and "
        "log loss, lower is better. ROC AUC measures ranking alone. A slope under 1 means that "
        "predictions are too extreme. In the large is the shift in log-odds that would make them "
        "right overall: under 0, they are too high.",
    )
    if any(model.recalibration for model in report.models):
        yield (
            "Gain",
            f"How far recalibrating lowers the score, in {report.cv:,}-fold cross-validation. "
            "To apply it, call calibrator.predict on new probabilities.",
        )
