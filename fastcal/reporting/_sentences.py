"""A model's findings in plain words."""

from collections.abc import Iterator

from fastcal.reporting._evidence import Evidence
from fastcal.reporting._numbers import as_level, counted, decimals_for, fixed, percents, span
from fastcal.reporting._verdict import ENOUGH_EVENTS, effective_events
from fastcal.reporting.findings import (
    MISCALIBRATED,
    NO_EVIDENCE,
    TOO_LITTLE_DATA,
    Estimate,
    Measure,
    ModelReport,
    Money,
    Range,
)

VERDICTS = {
    MISCALIBRATED: "Miscalibrated",
    NO_EVIDENCE: "No sign of miscalibration",
    TOO_LITTLE_DATA: "Too little data to tell",
}
METHODS = {
    "platt": "Platt scaling",
    "beta": "beta calibration",
    "isotonic": "isotonic regression",
}
_SCORES = {"brier_score": "Brier score", "log_loss": "log loss"}
_SHAPES = {"too_low too_high": ": overconfident", "too_high too_low": ": underconfident"}


def summary(model: ModelReport, rows: Evidence, obstacle: str | None) -> str:
    """The verdict, and then where the model is off or how far off it could still be."""
    verdict = VERDICTS[model.verdict]
    if model.verdict == MISCALIBRATED:
        directions = " ".join(each.direction for each in model.ranges)
        shape = "" if _is_reversed(model.metrics) else _SHAPES.get(directions, "")
        return " ".join([f"{verdict}{shape}.", *map(_range, model.ranges)])
    if obstacle:
        return f"{verdict}: {obstacle}. Nor can any gain or loss be estimated."
    bound = 100 * max(model.metrics[key].high or 0 for key in ("ece", "ace"))
    points = f"{fixed(bound, decimals_for(bound))} percentage points"
    if model.verdict == NO_EVIDENCE:
        confidence = f"With {as_level(rows.level)} confidence"
        return f"{verdict}. {confidence}, predictions are off by at most {points} on average."
    events = effective_events(rows)
    rarer = "event" if events[0] <= events[1] else "non-event"
    plain = rows.groups is None and (rows.w is None or rows.counts)
    have = counted(int(min(events)), rarer if plain else f"independent {rarer}")
    return (
        f"{verdict}. The data {'hold' if plain else 'are worth'} {have}, and a check needs about "
        f"{ENOUGH_EVENTS}. Predictions could be off by as much as {points} on average."
    )


def _range(found: Range) -> str:
    mean, frequency = percents(found.mean_prob, found.frequency)
    low, high = percents(found.low, found.high)
    fault = f"({counted(found.n_cases, 'case')}) are {found.direction.replace('_', ' ')}"
    if found.low == found.high or low == high:
        return f"Predictions of {mean} {fault}: the event occurred in {frequency}."
    return (
        f"Predictions from {low} to {high} {fault}: they average {mean}, but the event occurred "
        f"in {frequency}."
    )


def _is_reversed(metrics: dict[str, Measure]) -> bool:
    return (high := metrics["roc_auc"].high) is not None and high < 0.5


def notes(rows: Evidence, metrics: dict[str, Measure], gaps: dict[str, str]) -> Iterator[str]:
    """Likely mistakes in the input, and what had to be left out."""
    if _is_reversed(metrics):
        yield (
            "Events get lower predictions than non-events. Are these the probabilities of the "
            "other class?"
        )
    if ((rows.p == 0) | (rows.p == 1)).all():
        yield "Every prediction is 0 or 1. Are these class labels, in place of probabilities?"
    elif wrong := rows.n_cases(rows.p == 1 - rows.y):
        yield (
            f"A prediction of exactly 0 or 1 was wrong in {counted(wrong, 'case')}. The log loss "
            "is finite only because it clips them at 1e-15."
        )
    for what, reason in gaps.items():
        if what != "verdict" and reason != gaps.get("verdict"):
            yield f"No {what}: {reason.rstrip('.')}."


def advice(model: ModelReport) -> str | None:
    """Whether to recalibrate."""
    if (found := model.recalibration) is None:
        return None
    method, gains = METHODS[found.method], (found.brier_gain, found.log_loss_gain)
    if model.verdict != MISCALIBRATED:
        return f"These data do not call for recalibration. The best method tried was {method}."
    if any(map(is_gain, gains)):
        cuts = [
            f"the {words} by {percents(gain.estimate / raw)[0]}"
            for words, gain, key in zip(_SCORES.values(), gains, _SCORES, strict=True)
            if is_gain(gain) and gain.estimate and (raw := model.metrics[key].estimate)
        ]
        return f"Recalibrating with {method} lowers {' and '.join(cuts)} on held-out rows."
    return f"The best method tried was {method}, but it shows no clear gain on held-out rows."


def is_gain(gain: Estimate) -> bool:
    return (gain.low or 0) > 0


def money(found: Money, verdict: str, level: float) -> str:
    """What miscalibration costs. Only the verdict may say that there is any."""
    lost, decimals = found.lost, money_decimals(found)
    raw, new = (fixed(x, decimals) for x in (found.raw_profit, found.recalibrated_profit))
    if not found.n_changed:
        return f"Recalibrating changes no decision, so the profit stays at {raw}."
    interval = f"{as_level(level)} interval {span(lost.low, lost.high, decimals)}"
    figure = f"{fixed(lost.estimate, decimals)} on these cases ({interval})"
    if is_gain(lost):
        subject = "Miscalibration loses" if verdict == MISCALIBRATED else "Recalibrating gains"
        opening = f"{subject} {figure}."
    elif (lost.high or 0) < 0:
        opening = f"Recalibrating would lower the profit: the difference is {figure}."
    else:
        opening = f"No clear loss from miscalibration: the estimate is {figure}."
    return (
        f"{opening} Acting on the raw predictions earns {raw}, and on recalibrated ones {new}; "
        f"the decision changes in {counted(found.n_changed, 'case')}."
    )


def money_decimals(found: Money) -> int:
    sizes = found.lost.low or 0, found.lost.high or 0
    return decimals_for(max(map(abs, sizes)) or abs(found.raw_profit), 3)
