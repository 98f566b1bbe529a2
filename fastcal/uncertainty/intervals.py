"""Confidence intervals for one model's metric, and for the difference between two."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import read
from fastcal._inputs.options import check_choice
from fastcal._records import Values, record
from fastcal.kernels._scan import PROBABILITIES, RANKS
from fastcal.uncertainty._bootstrap import METHODS, bootstrap_interval, resample_table
from fastcal.uncertainty._callables import Caller, as_arrays, numbered_rows, resample_callable
from fastcal.uncertainty._draws import check_level, check_resamples, draw_keys
from fastcal.uncertainty._errors import error_interval
from fastcal.uncertainty._metrics import Metric
from fastcal.uncertainty._reading import each_model, gather, read_rows, shared_rows
from fastcal.uncertainty._rows import MIN_ROWS, Rows
from fastcal.uncertainty._scores import auc_interval, loss_interval, score_interval

_IN_PLACE = ("brier_score", "log_loss", "roc_auc")


@record
class Interval:
    """What `confidence_interval` returns."""

    estimate: Values
    low: Values
    high: Values
    level: float
    method: str


@record
class Comparison:
    """What `compare` returns."""

    estimate: float
    low: float
    high: float
    p_value: float
    level: float
    method: str
    n_dropped: int


class _Plan:
    """How an interval is to be made. Each way gives an estimate, two bounds and a p-value."""

    def __init__(
        self, metric: Metric, level: Any, n_resamples: Any, method: Any, seed: Any
    ) -> None:
        self.metric, self.seed, self.alpha = metric, seed, check_level(level)
        if metric.name is None and method is None:
            raise ValueError(
                'a metric that is not built in needs method="percentile" or "basic". Neither holds '
                "for a calibration error, whose estimate is biased upward: for those pass "
                "fastcal.ece, ace, mce or smooth_ece itself, or a functools.partial of it"
            )
        default = "bias_bounds" if metric.is_error else "influence"
        self.method: str = default if method is None else method
        check_choice("method", self.method, METHODS if metric.name is None else (default, *METHODS))
        alpha = 1.0 if self.method == "influence" else self.alpha
        self.n_draws = check_resamples(n_resamples, alpha)

    def built_in(self, models: list[Rows], estimates: list[float]) -> tuple[float, ...]:
        if not np.isfinite(estimates).all():
            raise ValueError("the log loss is infinite, so it has no interval; use a positive eps")
        estimate, rng = estimates[0] - sum(estimates[1:]), np.random.default_rng(self.seed)
        if self.method in METHODS:
            seed = draw_keys(rng, 1)[0]
            tables = [self.metric.table(rows, exact=True) for rows in models]
            draws = [resample_table(table, self.n_draws, seed) for table in tables]
            bounds = bootstrap_interval(
                draws[0] - sum(draws[1:]), estimate, self.alpha, self.method
            )
            return estimate, *bounds
        tables = [self.metric.table(*pair) for pair in zip(models, estimates, strict=True)]
        if self.metric.is_error:
            low, high, p_value = error_interval(tables, estimates, self.alpha, self.n_draws, rng)
        else:
            low, high, p_value = score_interval(tables, estimates, self.alpha)
        most = tables[0].most
        low, high = max(low, -most if tables[1:] else 0.0), min(high, most)
        return estimate, min(low, estimate), max(high, estimate), p_value

    def in_place(self, y: Any, p: Any) -> tuple[float, float, float] | None:
        """A shorter way for one model's Brier score, log loss or AUC, on plain rows."""
        metric = self.metric
        if metric.name not in _IN_PLACE or metric.multiclass or self.method in METHODS:
            return None
        if metric.options.keys() - {"weight_kind"}:
            return None
        is_auc, eps = metric.name == "roc_auc", metric.settings.get("eps", 0.0)
        sample = read(y, p, domain=RANKS if is_auc else PROBABILITIES).converted()
        if sample.shape or sample.n < MIN_ROWS:
            return None
        found = (
            auc_interval(sample, self.alpha)
            if is_auc
            else loss_interval(sample, eps, metric.function(None, sample), self.alpha)
        )
        most = -math.log(eps) if eps else 1.0
        return found and (found[0], max(found[1], 0.0), max(min(found[2], most), found[0]))

    def by_calling(self, groups: Any, **containers: Any) -> tuple[tuple[float, ...], int]:
        """The first container holds the outcomes. Also says how many rows were dropped."""
        arrays = as_arrays(**containers)
        rows, n_dropped = numbered_rows(self.metric.options, groups, arrays)
        y, *models = arrays.values()
        call = Caller(self.metric, len(y))

        def evaluate(index: Any, w: Any) -> float:
            values = [call(y[index], p[index], index, w) for p in models]
            return values[0] - sum(values[1:])

        estimate = evaluate(rows.y, rows.w)
        draws = resample_callable(evaluate, rows, self.n_draws, self.seed)
        return (estimate, *bootstrap_interval(draws, estimate, self.alpha, self.method)), n_dropped


def confidence_interval(
    metric: Any,
    y_true: Any,
    y_prob: Any,
    *,
    level: float = 0.95,
    n_resamples: int = 1000,
    method: str | None = None,
    groups: Any = None,
    weight_kind: str | None = None,
    seed: Any = 0,
    **options: Any,
) -> Interval:
    """An interval for the metric's value in the population that the rows came from.

    A calibration error is ``norm(gaps + noise)``, which exceeds ``norm(gaps)`` on average, so a
    percentile interval lies too high. The default lower bound allows for the most bias that the
    data leave possible, and the upper bound for the least.

    Parameters
    ----------
    metric
        A metric of `fastcal` or `fastcal.multiclass`, a ``functools.partial`` of one, or with
        ``method`` any ``f(y_true, y_prob)`` that returns a number.
    y_true, y_prob
        As the metric takes them. Several models give arrays, each as if it were alone.
    level
        The confidence level, up to 0.9999.
    n_resamples
        At least ``2 / (1 - level)``, and at most 1,000,000.
    method
        By default ``"bias_bounds"`` for a calibration error, and ``"influence"`` (a t interval from
        each row's influence) for a score. ``"percentile"`` and ``"basic"`` are the ordinary
        bootstrap, which does not hold for calibration errors.
    groups
        Keys of rows that belong together, such as one patient's visits. Needs 10 groups.
    weight_kind
        ``"frequency"`` or ``"sampling"``; needed with ``sample_weight``.
    seed
        For `numpy.random.default_rng`.
    **options
        The metric's keywords. Those with an entry for each row are resampled with their rows.

    Examples
    --------
    >>> import fastcal
    >>> y, p = [0, 0, 1, 0, 1] * 200, [0.1, 0.1, 0.1, 0.8, 0.8] * 200
    >>> interval = confidence_interval(fastcal.ece, y, p, n_bins=5)
    >>> round(interval.estimate, 2), round(interval.low, 1), round(interval.high, 1)
    (0.26, 0.2, 0.3)
    """
    own = Metric(metric, {**options, "weight_kind": weight_kind})
    plan = _Plan(own, level, n_resamples, method, seed)
    if own.name is None:
        result = plan.by_calling(groups, y_true=y_true, y_prob=y_prob)[0]
        return Interval(result[0], result[1], result[2], float(level), plan.method)
    if groups is weight_kind is None and (bounds := plan.in_place(y_true, y_prob)):
        return Interval(*bounds, float(level), plan.method)
    sample, models = read_rows(y_true, y_prob, own.options, groups, own.form())
    pairs = zip(each_model(models), np.ravel(own(y_true, y_prob)).tolist(), strict=True)
    estimate, low, high, _ = gather(sample, [plan.built_in([rows], [x]) for rows, x in pairs])
    return Interval(estimate, low, high, float(level), plan.method)


def compare(
    metric: Any,
    y_true: Any,
    y_prob_a: Any,
    y_prob_b: Any,
    *,
    level: float = 0.95,
    n_resamples: int = 1000,
    method: str | None = None,
    groups: Any = None,
    weight_kind: str | None = None,
    seed: Any = 0,
    **options: Any,
) -> Comparison:
    """``metric(a) - metric(b)`` on the same rows, with a paired interval and a two-sided p-value.

    With ``nan_policy="omit"`` both models are scored on the rows that both have, and ``n_dropped``
    counts the others. The parameters are those of `confidence_interval`.

    Examples
    --------
    >>> import fastcal
    >>> y, sharp, blunt = [0, 0, 1, 1] * 50, [0.1, 0.4, 0.6, 0.9] * 50, [0.5] * 200
    >>> difference = compare(fastcal.brier_score, y, sharp, blunt)
    >>> round(difference.estimate, 3), difference.high < 0
    (-0.165, True)
    """
    own = Metric(metric, {**options, "weight_kind": weight_kind})
    plan = _Plan(own, level, n_resamples, method, seed)
    if own.name is None:
        result, n_dropped = plan.by_calling(
            groups, y_true=y_true, y_prob_a=y_prob_a, y_prob_b=y_prob_b
        )
    else:
        sides = [
            read_rows(y_true, p, own.options, groups, own.form())[1] for p in (y_prob_a, y_prob_b)
        ]
        if len(sides[0]) > 1 or len(sides[1]) > 1:
            raise ValueError("compare takes one model on each side; pass each pair in turn")
        (a,), (b,) = sides
        if a.width != b.width:
            raise ValueError(f"y_prob_a has {a.width} classes but y_prob_b has {b.width}")
        (models, missing), changes, n_dropped = shared_rows(a, b), {}, 0
        if missing is not None:  # a row without weight is as good as absent
            kind = "frequency" if a.w is None else own.options["weight_kind"]
            changes = {"sample_weight": ~missing * a.weights(slice(None)), "weight_kind": kind}
            n_dropped = int(missing.sum())
        estimates = [np.ravel(own(y_true, p, **changes)).item() for p in (y_prob_a, y_prob_b)]
        result = plan.built_in(models, estimates)
    estimate, low, high, p_value = (float(value) + 0.0 for value in result)  # no minus zero
    return Comparison(estimate, low, high, p_value, float(level), plan.method, n_dropped)
