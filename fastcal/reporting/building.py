"""Puts a report together."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastcal._folds import MAX_FOLDS
from fastcal._inputs import as_array, domain_of, named_columns
from fastcal._inputs.labels import plain
from fastcal._inputs.options import check_count, check_number, uses_sampling_weights
from fastcal.plot._compared import Compared, read_compared
from fastcal.reporting import _figures, _money, _recalibration, _sentences, _verdict
from fastcal.reporting._evidence import Evidence
from fastcal.reporting._measures import measure, optional
from fastcal.reporting._ranges import locate
from fastcal.reporting.findings import MISCALIBRATED, UNNAMED, ModelReport
from fastcal.reporting.results import Report

MAX_REPORT_BINS = 1000


def report(
    y_true: Any,
    y_prob: Any,
    *,
    value: Any = None,
    cost: Any = None,
    success_rate: Any = 1.0,
    level: float = 0.95,
    n_bins: int = 10,
    cv: int = 5,
    label: Any = None,
    groups: Any = None,
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
    seed: Any = 0,
) -> Report:
    """Say whether predictions are miscalibrated, where, and what recalibrating would gain.

    The result prints as text, renders as HTML in a notebook, and has ``.save("x.html")`` and
    ``.to_dict()``. The money lost is ``profit(decide(q)) - profit(decide(p))``, where ``q`` holds
    the cross-validated recalibrated probabilities.

    Parameters
    ----------
    y_true, y_prob
        Outcomes, and predictions for rows that the model was not trained on. A mapping or a data
        frame holds several models, which are judged on the rows that they share.
    value, cost, success_rate
        As for `decide`. With the first two, the report gives the money that miscalibration loses.
    level
        From 0.5 to 0.999: the level of the intervals. The chance that any calibrated model is
        called miscalibrated is at most ``1 - level``, however many models there are.
    n_bins
        For ECE, ACE and the diagram; at most 1,000.
    cv
        The number of folds in which calibrators are tried.
    label
        The model's name, or a list of names.
    groups, weight_kind, seed
        As for `confidence_interval`. A group is never split between folds.

    The others are those of `ece`.

    Examples
    --------
    >>> y, p = [0, 0, 0, 1, 0, 1, 1, 1] * 100, ([0.25] * 4 + [0.95] * 4) * 100
    >>> result = report(y, p)
    >>> print(result[0].summary)
    Miscalibrated. Predictions of 95% (400 cases) are too high: the event occurred in 75%.
    >>> result[0].recalibration.call
    'fastcal.fit_platt(y, p)'
    """
    level = check_number("level", level, 0.5, 0.999)
    n_bins = check_count("n_bins", n_bins, 1, MAX_REPORT_BINS)
    cv = check_count("cv", cv, 2, MAX_FOLDS)
    seed = _fixed(seed)
    uses_sampling_weights(sample_weight is not None, weight_kind, "a report")
    data = read_compared(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits),
        label=label, groups=groups, stakes=_stakes(value, cost, success_rate),
    )  # fmt: skip
    models = [
        Evidence(data.y, p, data.w, data.groups, weight_kind, level, seed)
        for p in data.models.values()
    ]
    keywords = {
        "sample_weight=sample_weight": sample_weight is not None,
        f"pos_label={plain(pos_label)!r}": pos_label is not None,
        "nan_policy='omit'": nan_policy == "omit",
    }
    scores = _scores_in_code(y_prob, axis, len(models), from_logits)
    arguments = [", ".join(["y", p, *filter(keywords.get, keywords)]) for p in scores]

    gaps: dict[str, str] = {}
    p_values: list[Any] = [None] * len(models)
    splits = None
    gain = "gain or money lost" if data.stakes else "gain from recalibrating"
    with optional("verdict", gaps):
        p_values = _verdict.adjusted_p_values(models, n_bins)
        with optional(gain, gaps):
            splits = _recalibration.split(models[0], cv)
    parts = [
        _assess(*own, data, splits, n_bins, dict(gaps))
        for own in zip(data.models, models, p_values, arguments, strict=True)
    ]
    return Report(
        models=tuple(model for model, _ in parts),
        n_rows=len(data.y),
        n_dropped=data.n_dropped,
        n_groups=None if data.groups is None else len(np.unique(data.groups)),
        total_weight=None if data.w is None else float(data.w.sum()),
        event_rate=models[0].mean(data.y),
        stakes={name: "per case" if np.ndim(x) else x for name, x in data.stakes.items()} or None,
        level=level,
        n_bins=n_bins,
        cv=cv,
        _drawings=tuple(drawing for _, drawing in parts),
    )


def _fixed(seed: Any) -> Any:
    """A seed that gives every model the same draws, so that their order does not matter."""
    rng = np.random.default_rng(seed)
    return seed if isinstance(seed, int | np.integer) else int(rng.integers(1 << 63))


def _stakes(value: Any, cost: Any, success_rate: Any) -> tuple[Any, Any, Any] | None:
    if value is not None and cost is not None:
        return value, cost, success_rate
    if value is not None or cost is not None or np.ndim(success_rate) or success_rate != 1:
        raise ValueError("the money lost needs both value= and cost=")
    return None


def _scores_in_code(y_prob: Any, axis: int | None, n_models: int, from_logits: bool) -> list[str]:
    """How a user would write each model's probabilities, having named the argument ``p``."""
    if table := named_columns(y_prob):
        scores = [f"p[{plain(key)!r}]" for key in table[0]]
    elif axis is None or as_array(y_prob, "y_prob").ndim == 1:
        scores = ["p"]
    else:
        scores = [f"p[:, {k}]" if axis in (0, -2) else f"p[{k}]" for k in range(n_models)]
    return [f"scipy.special.expit({p})" for p in scores] if from_logits else scores


def _assess(
    name: str, rows: Evidence, p_value: float | None, arguments: str,
    data: Compared, splits: Any, n_bins: int, gaps: dict[str, str],
) -> tuple[ModelReport, _figures.Drawing]:  # fmt: skip
    metrics, verdict = measure(rows, n_bins, gaps), _verdict.judge(rows, p_value)
    ranges = locate(rows) if verdict == MISCALIBRATED else ()
    drawing = _figures.trace(data, rows, n_bins, with_band=p_value is not None)

    recalibration = money = None
    if splits is not None:
        with optional("recalibration", gaps):
            held_out = _recalibration.cross_validate(rows, splits)
            recalibration = _recalibration.gains(held_out, arguments)
        if recalibration and data.stakes:
            stakes = _money.stakes_of(held_out, data.stakes)
            money = _money.appraise(held_out, stakes)
            drawing = _figures.with_profit(drawing, data, held_out, stakes)

    model = ModelReport(
        name or UNNAMED, verdict, "", p_value, ranges, rows.mean(rows.p), metrics, recalibration,
        money, tuple(_sentences.notes(rows, metrics, gaps)),
    )  # fmt: skip
    summary = _sentences.summary(model, rows, gaps.get("verdict"))
    return replace(model, summary=summary), drawing
