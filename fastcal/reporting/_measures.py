"""A model's metrics, each with whatever interval and noise floor the data allow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastcal import metrics, uncertainty
from fastcal.reporting._evidence import Evidence
from fastcal.reporting.findings import Measure

_BINNED = "ece", "ace"
_WITH_FLOOR = *_BINNED, "smooth_ece", "brier_score", "log_loss"
_LINE = "slope", "in_the_large"


@contextmanager
def optional(what: str, gaps: dict[str, str]) -> Iterator[None]:
    """Leave out a part that these rows cannot support, and keep the reason.

    The arguments have been checked by now, so a refusal is about the rows alone.
    """
    try:
        yield
    except ValueError as refusal:
        gaps[what] = str(refusal)


def measure(rows: Evidence, n_bins: int, gaps: dict[str, str]) -> dict[str, Measure]:
    """Every metric, by the name of its function or of its field in `calibration_line`."""
    found = {name: _metric(name, rows, n_bins, gaps) for name in (*_WITH_FLOOR, "roc_auc")}
    found |= dict.fromkeys(_LINE, Measure(None, None, None, None))
    with optional("calibration line", gaps):
        found |= _line(rows, with_interval=found["ece"].low is not None)
    return found


def _metric(name: str, rows: Evidence, n_bins: int, gaps: dict[str, str]) -> Measure:
    metric = getattr(metrics, name)
    bins: dict[str, Any] = {"n_bins": n_bins} if name in _BINNED else {}
    if name == "roc_auc" and rows.y.min() == rows.y.max():
        gaps["ROC AUC"] = "the outcomes are all the same"
        return Measure(None, None, None, None)
    with optional("intervals", gaps):
        options, floor = rows.resampling | bins, None
        interval = uncertainty.confidence_interval(metric, rows.y, rows.p, **options)
        if name in _WITH_FLOOR:
            floor = uncertainty.noise_floor(metric, rows.p, y_true=rows.y, **options)
        return Measure(interval.estimate, interval.low, interval.high, floor)
    return Measure(metric(rows.y, rows.p, sample_weight=rows.w, **bins), None, None, None)


def _line(rows: Evidence, with_interval: bool) -> dict[str, Measure]:
    line, found = metrics.calibration_line(rows.y, rows.p, **rows.design), {}
    errors = rows.quantile() if with_interval else None
    for name in _LINE:
        value, error = getattr(line, name), getattr(line, f"{name}_se")
        low, high = (value - errors * error, value + errors * error) if errors else (None, None)
        found[name] = Measure(value, low, high, None)
    return found
