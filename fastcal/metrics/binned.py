"""Calibration errors, the Brier decomposition and reliability curves over bins."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.options import check_choice, check_flag, check_number, uses_sampling_weights
from fastcal._records import Values, record
from fastcal.kernels import _bin_summary as summary
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import TOTAL
from fastcal.metrics._bins import Bins, fill_bins


@record
class BinnedMetrics:
    """What `binned_metrics` returns."""

    ece: Values
    mce: Values
    brier: Values
    reliability: Values
    resolution: Values
    uncertainty: Values


@record
class BrierDecomposition:
    """What `brier_decomposition` returns."""

    brier: Values
    reliability: Values
    resolution: Values
    uncertainty: Values
    within_bin_variance: Values
    within_bin_covariance: Values


@record
class ReliabilityCurve:
    """What `reliability_curve` returns. The last axis runs over bins; an empty bin has NaN."""

    edges: Array
    count: Array
    mean_prob: Array
    frequency: Array
    lower: Array
    upper: Array


def summary_columns(sample: Sample, bins: Bins, start: int, stop: int) -> Any:
    """A run of the summary's columns, each in the batch's shape."""
    table = summary.summarise(bins.sums, 0.0, None)
    return (
        map(sample.result, table.T[start:stop].copy())
        if sample.shape
        else table[0].tolist()[start:stop]
    )


def ece(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    strategy: str = "uniform",
    norm: str = "l1",
    debias: bool = False,
    closed: str = "left",
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """Expected calibration error: ``sum(share * abs(frequency - mean_prob))`` over bins.

    Sampling noise alone makes it positive, so read it beside `noise_floor`.

    Parameters
    ----------
    y_true
        Outcomes: 0/1, bool or -1/1, or any two labels with ``pos_label``.
    y_prob
        Probabilities of the event. A data frame's columns or a mapping's values are models.
    n_bins
        From 1 to 1,000,000.
    strategy
        ``"uniform"`` for equal widths, or ``"quantile"`` for equal mass as in `ace`.
    norm
        ``"l1"``, or ``"l2"`` for the root of the mean squared gap.
    debias
        With ``"l2"``, subtract each bin's sampling variance. Bins of one row then count as zero.
    closed
        ``"left"`` for ``[a, b)``, or ``"right"`` for scikit-learn's ``(a, b]``.
    weight_kind
        ``"frequency"`` or ``"sampling"``; needed to debias with weights.
    sample_weight
        A whole number repeats a row, and 0 drops it.
    axis
        The sample axis, to score a batch of models in one call.
    pos_label
        The label of the event.
    nan_policy
        ``"raise"``, or ``"omit"`` to drop each model's missing rows.
    from_logits
        Whether ``y_prob`` holds logits.

    References
    ----------
    Kumar, Liang and Ma (2019), Verified Uncertainty Calibration, for the debiased estimate.

    Examples
    --------
    >>> round(ece([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=2), 4)
    0.0875
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    sampling = False
    if norm != "l1" or debias is not False or weight_kind is not None:
        check_choice("norm", norm, ("l1", "l2"))
        if check_flag("debias", debias) and norm != "l2":
            raise ValueError('debias=True needs norm="l2": the l1 error has no unbiased estimate')
        sampling = uses_sampling_weights(debias and sample.weighted, weight_kind, "debiasing")
    bins = fill_bins(sample, n_bins, strategy, closed, sampling)
    if norm == "l1":
        return sample.result(summary.mean_gaps(bins.sums))
    if debias and sample.weighted and not sampling and bins.sums[:, TOTAL].min() < 1.5:
        raise ValueError(
            'these weights sum to 1 or less, so count no rows; use weight_kind="sampling"'
        )
    column = summary.DEBIASED if debias else summary.RELIABILITY
    return sample.result(np.sqrt(summary.summarise(bins.sums, 0.0, bins.squares)[:, column]))


def ace(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    norm: str = "l1",
    debias: bool = False,
    closed: str = "left",
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """Adaptive calibration error: `ece` over bins of equal mass.

    Inner edge k is the smallest value whose cumulative weight exceeds ``k / n_bins`` of the total.
    Ties are never split, and a value holding ``1 / n_bins`` or more has a bin to itself.
    The parameters are those of `ece`.

    Examples
    --------
    >>> round(ace([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=2), 4)
    0.1875
    """
    return ece(
        y_true, y_prob, n_bins=n_bins, strategy="quantile", norm=norm, debias=debias,
        closed=closed, weight_kind=weight_kind, sample_weight=sample_weight, axis=axis,
        pos_label=pos_label, nan_policy=nan_policy, from_logits=from_logits,
    )  # fmt: skip


def mce(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    min_count: float = 1,
    strategy: str = "uniform",
    closed: str = "left",
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """Maximum calibration error: the largest ``abs(frequency - mean_prob)`` of any bin.

    Parameters
    ----------
    min_count
        Leave out bins with less weight than this. At 1, every occupied bin counts.

    The others are those of `ece`.

    Examples
    --------
    >>> round(mce([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=2), 4)
    0.2
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    least = check_number("min_count", min_count, 0, math.inf, "[)")
    bins = fill_bins(sample, n_bins, strategy, closed)
    worst = summary.summarise(bins.sums, 0.0 if least == 1 else least, None)[:, summary.MCE]
    if least != 1 and np.isnan(worst).any():
        which = sample.which(int(np.isnan(worst).argmax()))
        raise ValueError(f"no bin reaches min_count={min_count}{which}; lower it or use fewer bins")
    return sample.result(worst)


def binned_metrics(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    closed: str = "left",
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> BinnedMetrics:
    """ECE, MCE, the Brier score and its three classical terms, in one pass.

    The parameters are those of `ece`.

    Examples
    --------
    >>> binned_metrics([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8], n_bins=2)
    BinnedMetrics(ece=0.25, mce=0.3, brier=0.225, reliability=0.065, resolution=0, uncertainty=0.25)
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    bins = fill_bins(sample, n_bins, "uniform", closed)
    return BinnedMetrics(*summary_columns(sample, bins, summary.ECE, summary.UNCERTAINTY + 1))


def brier_decomposition(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    closed: str = "left",
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> BrierDecomposition:
    """Murphy's decomposition, with the two within-bin terms that make it add up.

    ``brier = reliability - resolution + uncertainty + within_bin_variance -
    within_bin_covariance``, where the last is twice the covariance of outcome and probability
    within bins. The parameters are those of `ece`.

    Examples
    --------
    >>> parts = brier_decomposition([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8], n_bins=2)
    >>> round(parts.reliability, 4), round(parts.within_bin_covariance, 4)
    (0.065, 0.1)
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    bins = fill_bins(sample, n_bins, "uniform", closed)
    return BrierDecomposition(*summary_columns(sample, bins, summary.BRIER, summary.COVARIANCE + 1))


def reliability_curve(
    y_true: Any,
    y_prob: Any,
    *,
    n_bins: int = 10,
    strategy: str = "uniform",
    level: float = 0.95,
    closed: str = "left",
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> ReliabilityCurve:
    """Each bin's weight, mean probability and observed frequency, with a Wilson interval.

    Parameters
    ----------
    level
        The confidence level of each bin's interval.
    weight_kind
        ``"frequency"`` or ``"sampling"``; needed with weights, for the intervals.

    The others are those of `ece`.

    Examples
    --------
    >>> curve = reliability_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], n_bins=2)
    >>> curve.count, curve.frequency.round(2)
    (array([3., 1.]), array([0.33, 1.  ]))
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    level = check_number("level", level, 0, 1, "()")
    sampling = uses_sampling_weights(sample.weighted, weight_kind, "a curve's interval")
    return curve_of(sample, fill_bins(sample, n_bins, strategy, closed, sampling), level)


def curve_of(sample: Sample, bins: Bins, level: float) -> ReliabilityCurve:
    """The reliability curve of filled bins."""
    columns = summary.trace_curve(bins.sums, normal_quantile(level), bins.squares)
    n_bins = columns.shape[2]
    edges = np.arange(n_bins + 1) / n_bins if bins.edges is None else sample.result(bins.edges)
    return ReliabilityCurve(edges, *columns.reshape(5, *sample.shape, n_bins))


@lru_cache
def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval reaches each way."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - level) / 2)
