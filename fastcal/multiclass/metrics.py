"""Calibration errors, curves and proper scores of class probabilities."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.class_reading import read_classes
from fastcal._inputs.classes import Classes
from fastcal._inputs.options import check_choice, check_number
from fastcal._reduce import reduce
from fastcal.kernels import _bin_summary as summary
from fastcal.kernels._class_rows import CONFIDENCE, MEAN_WIDTH, weighted_sum
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import HEADER, TOTAL
from fastcal.metrics import binned
from fastcal.metrics._bins import fill_bins
from fastcal.multiclass._samples import classwise_sample, loss_sample, top_label_sample


def _binary(classes: Classes, kind: str) -> Sample:
    if kind == "top_label":
        return top_label_sample(classes)
    check_choice("kind", kind, ("top_label", "classwise"))
    return classwise_sample(classes)


def _mean(sample: Sample) -> float:
    sums = reduce(weighted_sum, sample, MEAN_WIDTH)
    return sums.item(HEADER) / sums.item(TOTAL)


def ece(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "top_label",
    n_bins: int = 10,
    strategy: str = "uniform",
    norm: str = "l1",
    debias: bool = False,
    closed: str = "left",
    weight_kind: str | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> float:
    """Expected calibration error: ``sum(share * abs(frequency - mean_prob))`` over bins.

    Parameters
    ----------
    y_true
        The true class of each row: its column number, or one of ``labels``.
    y_prob
        Probabilities of shape (n, classes), whose rows sum to 1.
    kind
        ``"top_label"`` compares the largest probability with how often its class is right.
        ``"classwise"`` scores each class against the rest and takes the mean, or with
        ``norm="l2"`` the root mean square.
    labels
        The class of each column. A data frame's column names serve if they are the labels.
    nan_policy
        ``"raise"``, or ``"omit"`` to drop each row that has anything missing.
    from_logits
        Whether ``y_prob`` holds logits, whose softmax is scored.
    n_bins, strategy, norm, debias, closed, weight_kind, sample_weight
        As for `fastcal.ece`.

    Examples
    --------
    >>> P = [[0.7, 0.2, 0.1], [0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.1, 0.8, 0.1]]
    >>> round(ece([0, 0, 2, 1], P), 4)
    0.25
    >>> round(ece([0, 0, 2, 1], P, kind="classwise"), 4)
    0.1667
    """
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    errors = binned.ece(
        None, _binary(classes, kind), n_bins=n_bins, strategy=strategy, norm=norm, debias=debias,
        closed=closed, weight_kind=weight_kind,
    )  # fmt: skip
    if kind == "top_label":
        return errors
    each = errors.tolist()
    return sum(each) / len(each) if norm == "l1" else math.hypot(*each) / math.sqrt(len(each))


def ace(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "top_label",
    n_bins: int = 10,
    norm: str = "l1",
    debias: bool = False,
    closed: str = "left",
    weight_kind: str | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> float:
    """Adaptive calibration error: `ece` over bins of equal mass, with the same parameters.

    With ``kind="classwise"`` each class has its own bins.

    Examples
    --------
    >>> P = [[0.6, 0.3, 0.1], [0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.0, 0.9, 0.1]]
    >>> round(ace([0, 1, 2, 1], P, n_bins=2), 4)
    0.15
    """
    return ece(
        y_true, y_prob, kind=kind, n_bins=n_bins, strategy="quantile", norm=norm, debias=debias,
        closed=closed, weight_kind=weight_kind, labels=labels, sample_weight=sample_weight,
        nan_policy=nan_policy, from_logits=from_logits,
    )  # fmt: skip


def mce(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "top_label",
    n_bins: int = 10,
    min_count: float = 1,
    strategy: str = "uniform",
    closed: str = "left",
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> float:
    """Maximum calibration error: the largest ``abs(frequency - mean_prob)`` of any bin and class.

    Parameters
    ----------
    min_count
        Leave out bins with less weight than this. At 1, every occupied bin counts.
    y_true, y_prob, kind, n_bins, strategy, closed, labels, sample_weight, nan_policy, from_logits
        As for `ece`.

    Examples
    --------
    >>> P = [[0.7, 0.2, 0.1], [0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.1, 0.9, 0.0]]
    >>> round(mce([0, 0, 2, 1], P), 4)
    0.3
    """
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    least = check_number("min_count", min_count, 0, math.inf, "[)")
    bins = fill_bins(_binary(classes, kind), n_bins, strategy, closed)
    # A class with no bin that is full enough gives NaN, and the others decide.
    gaps = summary.summarise(bins.sums, 0.0 if least == 1 else least, None)[:, summary.MCE]
    worst = float(np.fmax.reduce(gaps))
    if math.isnan(worst):
        raise ValueError(f"no bin reaches min_count={min_count}; lower it or use fewer bins")
    return worst


def reliability_curve(
    y_true: Any,
    y_prob: Any,
    *,
    kind: str = "top_label",
    n_bins: int = 10,
    strategy: str = "uniform",
    level: float = 0.95,
    closed: str = "left",
    weight_kind: str | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> binned.ReliabilityCurve:
    """Each bin's weight, mean probability and observed frequency, with a Wilson interval.

    With ``kind="classwise"`` the arrays have a row for each class. The parameters are those of
    `ece` and `fastcal.reliability_curve`.

    Examples
    --------
    >>> P = [[0.4, 0.3, 0.3], [0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.1, 0.9, 0.0]]
    >>> reliability_curve([1, 0, 2, 1], P, n_bins=2).frequency
    array([0., 1.])
    >>> reliability_curve([1, 0, 2, 1], P, n_bins=2, kind="classwise").count.shape
    (3, 2)
    """
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    return binned.reliability_curve(
        None, _binary(classes, kind), n_bins=n_bins, strategy=strategy, level=level, closed=closed,
        weight_kind=weight_kind,
    )  # fmt: skip


def brier_score(
    y_true: Any,
    y_prob: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> float:
    """The mean over rows of ``sum((p - one_hot) ** 2)``, from 0 to 2.

    With two classes it is twice `fastcal.brier_score`. The parameters are those of `ece`.

    Examples
    --------
    >>> round(brier_score([0, 2], [[0.8, 0.1, 0.1], [0.2, 0.3, 0.5]]), 4)
    0.22
    """
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    return _mean(loss_sample(classes, "brier"))


def log_loss(
    y_true: Any,
    y_prob: Any,
    *,
    eps: float = 1e-15,
    labels: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> float:
    """The mean of ``-log(q)``, where ``q`` is the probability given to the true class.

    Parameters
    ----------
    eps
        ``q`` is clipped to ``[eps, 1 - eps]``, whatever the dtype. At 0 the loss may be infinite.
    y_true, y_prob, labels, sample_weight, nan_policy, from_logits
        As for `ece`.

    Examples
    --------
    >>> round(log_loss(["win", "lose"], [[0.8, 0.2], [0.3, 0.7]], labels=["win", "lose"]), 6)
    0.289909
    """
    classes = read_classes(y_true, y_prob, sample_weight, labels, nan_policy, from_logits)
    return _mean(loss_sample(classes, "log", check_number("eps", eps, 0, 0.5, "[)")))


def top_label(
    y_true: Any,
    y_prob: Any,
    *,
    labels: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> tuple[Array, Array]:
    """Whether each row's likeliest class is right, and that class's probability.

    The pair suits any binary function. Of tied classes the first is chosen, as by ``argmax``.
    Confidences keep the input's float type, so that they fall into the same bins. With
    ``nan_policy="omit"`` an incomplete row keeps its place and has a confidence of NaN.
    The parameters are those of `ece`.

    Examples
    --------
    >>> top_label([0, 1], [[0.8, 0.1, 0.1], [0.2, 0.3, 0.5]])
    (array([ True, False]), array([0.8, 0.5]))
    """
    classes = read_classes(y_true, y_prob, None, labels, nan_policy, from_logits)
    correct, (confidence,) = classes.measure(CONFIDENCE, 0, classes.n)
    if classes.dropped_bits and not classes.logits:
        confidence = confidence.astype(np.float16 if classes.dropped_bits == 42 else np.float32)
    return correct.view(bool), confidence
