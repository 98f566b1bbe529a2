"""The profit of acting at or above each threshold."""

from typing import Any

import numpy as np

from fastcal._inputs import domain_of, read
from fastcal._inputs.sample import frozen
from fastcal._ordering import order, order_pooled, survey
from fastcal._records import Values, record
from fastcal.decisions._stakes import check_stakes, read_stakes
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._profit import SUMMARY_WIDTH, count_thresholds, trace_profit


@record
class ProfitCurve:
    """What `profit_curve` returns. In a batch, a shorter curve repeats its last point."""

    thresholds: Array
    """Infinity, which acts on nobody, and then every distinct probability from the top."""
    profit: Array
    best_threshold: Values
    """The highest threshold that earns ``best_profit``. Chosen with hindsight, so it flatters."""
    best_profit: Values
    rule_profit: Values
    """What following `decide` would have earned."""


def profit_curve(
    y_true: Any,
    y_prob: Any,
    *,
    value: Any,
    cost: Any,
    success_rate: Any = 1.0,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> ProfitCurve:
    """For each threshold t, ``sum(y * value * success_rate - cost)`` over the cases with p >= t.

    ``value``, ``cost`` and ``success_rate`` are those of `decide`, and the other parameters those
    of `ece`.

    Examples
    --------
    >>> curve = profit_curve([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2], value=100, cost=30)
    >>> curve.thresholds, curve.profit
    (array([inf, 0.9, 0.6, 0.4, 0.2]), array([  0.,  70.,  40., 110.,  80.]))
    >>> curve.best_threshold, curve.best_profit, curve.rule_profit
    (0.4, 110.0, 110.0)
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    ).converted()
    sample = sample.as_probabilities()
    stakes = read_stakes(value, cost, success_rate, sample.n)
    per_case = np.ndarray in map(type, stakes)
    surveyed = survey(sample)
    if per_case and (missing := check_stakes(stakes, sample.omit, sample.w)) is not None:
        sample = sample.replace(p=frozen(np.where(missing, np.nan, sample.p)))
        surveyed = survey(sample)
    ordered = (
        order(sample, surveyed, positions=True) if per_case else order_pooled(sample, surveyed)
    )
    curves = np.empty((2, sample.n_rows, count_thresholds(ordered.score)))
    summaries = np.empty((sample.n_rows, SUMMARY_WIDTH))
    launch(trace_profit, sample.n_rows, 2 * ordered.score.size, ordered, *stakes, curves, summaries)
    if not sample.shape:
        return ProfitCurve(curves[0, 0], curves[1, 0], *summaries[0].tolist())
    return ProfitCurve(*map(sample.result, (*curves, *summaries.T)))
