"""Where a reliability curve would lie if the forecasts were perfectly calibrated."""

from typing import Any

import numpy as np

from fastcal._inputs.options import check_choice, check_number
from fastcal._records import record
from fastcal.calibrators import pav
from fastcal.kernels._jit import Array
from fastcal.metrics import smooth_ece
from fastcal.uncertainty._draws import check_level, check_resamples, quantiles
from fastcal.uncertainty._gap_tables import Bins, Cumulative, Gaps, Smooth
from fastcal.uncertainty._reading import each_model, gather, read_rows
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._simulation import simulate

MAX_BAND_VALUES = 1 << 27

_CORP_POINTS = 256
_BANDWIDTH, _LEAST_BANDWIDTH = 0.05, 0.02


@record
class ConsistencyBand:
    """What `consistency_band` returns. The last axis runs along the curve, with NaN for no data."""

    mean_prob: Array
    lower: Array
    upper: Array
    frequency: Array | None
    level: float


def consistency_band(
    y_prob: Any,
    *,
    y_true: Any = None,
    strategy: str = "uniform",
    n_bins: int = 10,
    closed: str = "left",
    bandwidth: float | None = None,
    level: float = 0.95,
    n_resamples: int = 1000,
    groups: Any = None,
    weight_kind: str | None = None,
    seed: Any = 0,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> ConsistencyBand:
    """The range of a reliability curve at each point, over outcomes drawn from the forecasts.

    Plot ``lower`` and ``upper`` against ``mean_prob``. The band is pointwise: at level 0.95 a
    calibrated curve leaves it at about one point in twenty.

    Parameters
    ----------
    y_true
        If given, ``frequency`` is the observed curve at the same points. See also `noise_floor`.
    strategy
        ``"uniform"`` or ``"quantile"`` for the bins of `reliability_curve`; ``"corp"`` for the
        isotonic curve, at up to 256 points; ``"smooth"`` for the kernel of `smooth_ece`.
    bandwidth
        For ``"smooth"``, from 0.002 to 1. By default the smooth ECE but at least 0.02, or without
        ``y_true`` 0.05.

    The others are those of `confidence_interval` and `ece`.

    Examples
    --------
    >>> band = consistency_band([0.2] * 100 + [0.7] * 100, n_bins=2)
    >>> band.lower.round(1), band.upper.round(1)
    (array([0.1, 0.6]), array([0.3, 0.8]))
    """
    check_choice("strategy", strategy, ("uniform", "quantile", "corp", "smooth"))
    alpha = check_level(level)
    n_draws = check_resamples(n_resamples, alpha)
    if bandwidth is not None:
        check_number("bandwidth", bandwidth, 0.002, 1)
        if strategy != "smooth":
            raise ValueError('bandwidth needs strategy="smooth"')
    reading = {
        "sample_weight": sample_weight, "weight_kind": weight_kind, "axis": axis,
        "pos_label": pos_label, "nan_policy": nan_policy, "from_logits": from_logits,
    }  # fmt: skip
    sample, models = read_rows(y_true, y_prob, reading, groups)
    bands = []
    for rows in each_model(models):
        table: Gaps
        if strategy == "smooth":
            table = Smooth(rows.unseen(), bandwidth or _choose_bandwidth(rows))
        elif strategy == "corp":
            table = Cumulative(rows.unseen())
        else:
            table = Bins(rows.unseen(), n_bins, strategy, closed)
        bands.append(_band(table, rows, alpha, n_draws, seed))
    padded = np.full((len(bands), 4, max(band.shape[1] for band in bands)), np.nan)
    for target, band in zip(padded, bands, strict=True):
        target[:, : band.shape[1]] = band
    mean_prob, lower, upper, frequency = gather(sample, list(padded))
    observed = None if y_true is None else frequency
    return ConsistencyBand(mean_prob, lower, upper, observed, float(level))


def _choose_bandwidth(rows: Rows) -> float:
    if rows.y is None:
        return _BANDWIDTH
    return max(smooth_ece(rows.y, rows.p[:, 0], sample_weight=rows.w), _LEAST_BANDWIDTH)


def _band(table: Gaps, rows: Rows, alpha: float, n_draws: int, seed: Any) -> Array:
    """The mean forecast, the two limits and the observed curve."""
    n_points = min(table.n_cells, _CORP_POINTS) if isinstance(table, Cumulative) else table.n_cells
    if n_points * n_draws > MAX_BAND_VALUES:
        raise ValueError(f"{n_draws:,} resamples of {n_points:,} points are too many to hold")
    weights, expected, seen = table.total(
        lambda span: (1.0, rows.forecasts(span), rows.residuals(span))
    )
    points = np.linspace(0, table.n_cells - 1, n_points).round().astype(np.intp)
    if isinstance(table, Smooth):
        divisor = table.smooth(weights, table.bandwidth)
        # Two bandwidths from the nearest forecast, the curve would only repeat that one.
        divisor[table.smooth(1.0 * (weights > 0), table.bandwidth) < table.peak * np.exp(-2)] = (
            np.nan
        )
    else:
        divisor = np.where(weights > 0, weights, np.nan)

    def curve(sums: Array, _: Any = None) -> Array:
        events = sums + expected
        if isinstance(table, Smooth):
            return table.smooth(events, table.bandwidth) / divisor
        rates = events / divisor
        if isinstance(table, Cumulative):
            return pav(rates, sample_weight=weights, axis=-1)[:, points]
        return rates

    limits = quantiles(simulate(table, rows, n_draws, seed, curve), alpha / 2, 1 - alpha / 2)
    mean_prob, frequency = curve(np.stack([np.zeros_like(seen), seen]))
    # Rounded, so that a frequency on a limit is not pushed past it by the order of a sum.
    return np.vstack([mean_prob, np.round([*limits, frequency], 12)]).clip(0, 1) + 0.0
