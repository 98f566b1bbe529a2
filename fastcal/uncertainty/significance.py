"""Tests of the hypothesis that the forecasts are calibrated."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.options import check_choice
from fastcal._ordering import order, survey
from fastcal._records import Values, record
from fastcal._reduce import reduce
from fastcal.kernels import _significance as kernels
from fastcal.kernels._scan import TOTAL
from fastcal.metrics import ece
from fastcal.uncertainty._draws import check_resamples
from fastcal.uncertainty._gap_tables import Cumulative
from fastcal.uncertainty._metrics import Metric
from fastcal.uncertainty._reading import each_model, gather, read_rows
from fastcal.uncertainty._rows import MIN_ROWS, Rows
from fastcal.uncertainty._score_tables import Loss
from fastcal.uncertainty._simulation import score_error, simulate
from fastcal.uncertainty._tables import Table

_METHODS = ("resample", "spiegelhalter", "kuiper")
_KUIPER_CELLS = 256
_LEAST_VARIANCE, _LEAST_STEPS = 10, 50  # below these, Kuiper's limit is too far off


@record
class CalibrationTest:
    """What `calibration_test` returns."""

    statistic: Values
    p_value: Values
    method: str


def calibration_test(
    y_true: Any,
    y_prob: Any,
    *,
    method: str = "resample",
    n_resamples: int = 1000,
    groups: Any = None,
    weight_kind: str | None = None,
    seed: Any = 0,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
    **options: Any,
) -> CalibrationTest:
    """Could these outcomes have come from these probabilities? A small p-value says no.

    Parameters
    ----------
    method
        ``"resample"``: the ECE, against its values on outcomes drawn from the forecasts.
        ``"spiegelhalter"``: ``sum((y - p) * (1 - 2 * p))`` over its standard deviation, two-sided.
        ``"kuiper"``: the range of the running sum of ``y - p`` in order of ``p``, over the root of
        ``sum(p * (1 - p))``.
    n_resamples
        A simulated p-value is at least ``1 / (n_resamples + 1)``.
    **options
        With ``"resample"``, keywords of `ece` such as ``n_bins``.

    The others are those of `confidence_interval` and `ece`. With groups or sampling weights, the
    noise is read from the residuals.

    Examples
    --------
    >>> y, p = [0, 0, 1, 1] * 25, [0.2] * 100
    >>> calibration_test(y, p)
    CalibrationTest(statistic=0.3, p_value=0.000999001, method='resample')
    """
    if method not in _METHODS:
        check_choice("method", method, _METHODS)
    n_draws = check_resamples(n_resamples)
    if options and method != "resample":
        raise TypeError(f"method={method!r} takes no keyword {next(iter(options))!r}")
    if method != "resample" and groups is weight_kind is sample_weight is None:
        sample = read(y_true, y_prob, None, axis, pos_label, nan_policy, domain_of(from_logits))
        if not sample.shape and (limit := _limit(sample, method)):
            return CalibrationTest(*limit, method)

    reading = {
        "sample_weight": sample_weight, "weight_kind": weight_kind, "axis": axis,
        "pos_label": pos_label, "nan_policy": nan_policy, "from_logits": from_logits,
    }  # fmt: skip
    sample, models = read_rows(y_true, y_prob, reading, groups)
    if method == "resample":
        metric = Metric(ece, reading | options)
        pairs = zip(each_model(models), np.ravel(metric(y_true, y_prob)).tolist(), strict=True)
        results = [
            (value, _simulated(metric.table(rows.unseen()), rows, value, n_draws, seed))
            for rows, value in pairs
        ]
    else:
        results = [
            (rows.plain and _limit(rows.sample(), method))
            or (_kuiper(rows, n_draws, seed) if method == "kuiper" else _spiegelhalter(rows))
            for rows in each_model(models)
        ]
    statistic, p_value = gather(sample, results)
    return CalibrationTest(statistic, p_value, method)


def _simulated(table: Table, rows: Rows, value: float, n_draws: int, seed: Any) -> float:
    """The share of calibrated samples, this one included, that score ``value`` or more."""
    draws = simulate(table, rows, n_draws, seed)
    return (np.count_nonzero(draws >= value * (1 - 1e-9) - 1e-15) + 1) / (n_draws + 1)


def _normal_test(excess: float, error: float) -> tuple[float, float]:
    if error == excess == 0:
        raise ValueError(
            "Spiegelhalter's statistic is undefined where every probability is 0, 0.5 or 1; "
            'use method="resample"'
        )
    z = excess / error if error else math.inf
    return z, math.erfc(abs(z) / math.sqrt(2))


def _limit(sample: Sample, method: str) -> tuple[float, float] | None:
    """The statistic and its asymptotic p-value for independent rows, if there are enough."""
    if method == "kuiper":
        statistic, p_value, variance, n_steps = _kuiper_range(sample)
        enough = variance >= _LEAST_VARIANCE and n_steps >= _LEAST_STEPS
        return (statistic, p_value) if enough else None
    total, excess, variance = _spiegelhalter_sums(sample)
    return _normal_test(excess, variance**0.5) if total >= MIN_ROWS else None


def _spiegelhalter_sums(sample: Sample) -> list[float]:
    return reduce(kernels.spiegelhalter, sample, kernels.SPIEGELHALTER_WIDTH).tolist()[0][TOTAL:]


def _spiegelhalter(rows: Rows) -> tuple[float, float]:
    """The numerator is the Brier score's excess over its expectation, so it has the same noise."""
    excess = _spiegelhalter_sums(rows.sample())[1]
    return _normal_test(excess, score_error(Loss(rows), rows, True) * rows.total)


def _kuiper_range(sample: Sample) -> tuple[float, float, float, float]:
    sample = sample.as_probabilities()
    ordered = order(sample, survey(sample))
    return kernels.kuiper(ordered.score, ordered.outcome, ordered.weight)


def _kuiper(rows: Rows, n_draws: int, seed: Any) -> tuple[float, float]:
    table = Cumulative(rows.unseen(), _KUIPER_CELLS)
    value = float(table.finish(*table.total(lambda span: (rows.residuals(span), 1.0))))
    statistic = _kuiper_range(rows.sample())[0] / math.sqrt(rows.step)  # free of the weights' scale
    return statistic, _simulated(table, rows, value, n_draws, seed)
