"""What a report finds out about one model."""

from fastcal._records import record
from fastcal.uncertainty import NoiseFloor

MISCALIBRATED, NO_EVIDENCE, TOO_LITTLE_DATA = "miscalibrated", "no_evidence", "too_little_data"
UNNAMED = "model"


@record
class Estimate:
    """A number and its confidence interval. What the data cannot give is None."""

    estimate: float | None
    low: float | None
    high: float | None


@record
class Measure(Estimate):
    """A metric with its interval, and what calibrated predictions would score on these rows."""

    noise_floor: NoiseFloor | None


@record
class Range:
    """Predictions from ``low`` to ``high``, both included, that are off in one direction."""

    direction: str
    """``"too_high"`` or ``"too_low"``."""
    low: float
    high: float
    n_cases: float
    mean_prob: float
    frequency: float


@record
class Recalibration:
    """The calibrator that cross-validation chose. A gain is the raw score less the new one."""

    method: str
    call: str
    """Code that fits it, where ``y`` and ``p`` are the arguments of `report`."""
    brier_gain: Estimate
    log_loss_gain: Estimate


@record
class Money:
    """The profit of `decide` over all the cases, before and after cross-validated recalibration."""

    raw_profit: float
    recalibrated_profit: float
    lost: Estimate
    """The second less the first."""
    n_changed: float
    """In how many cases the decision changes."""


@record
class ModelReport:
    """One model's part of a `Report`."""

    name: str
    verdict: str
    """``"miscalibrated"``, ``"no_evidence"`` or ``"too_little_data"``."""
    summary: str
    """The verdict in plain words."""
    p_value: float | None
    """Of the hypothesis that it is calibrated, adjusted for the number of tests and of models."""
    ranges: tuple[Range, ...]
    mean_prob: float
    metrics: dict[str, Measure]
    recalibration: Recalibration | None
    money: Money | None
    notes: tuple[str, ...]
