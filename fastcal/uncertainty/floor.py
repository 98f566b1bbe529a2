"""What a metric would be if the forecasts were perfectly calibrated."""

from typing import Any

import numpy as np

from fastcal._records import Values, record
from fastcal.kernels._jit import Array
from fastcal.uncertainty._callables import Caller, as_arrays, numbered_rows, one_at_a_time
from fastcal.uncertainty._draws import check_level, check_resamples, defined, quantiles
from fastcal.uncertainty._metrics import Metric
from fastcal.uncertainty._reading import each_model, gather, read_rows
from fastcal.uncertainty._simulation import simulate


@record
class NoiseFloor:
    """What `noise_floor` returns."""

    mean: Values
    low: Values
    high: Values
    level: float


def noise_floor(
    metric: Any,
    y_prob: Any,
    *,
    y_true: Any = None,
    level: float = 0.95,
    n_resamples: int = 1000,
    groups: Any = None,
    weight_kind: str | None = None,
    seed: Any = 0,
    **options: Any,
) -> NoiseFloor:
    """The mean and central range of ``metric(y, p)`` when ``y`` is drawn from ``p`` itself.

    A score inside the range is what a perfectly calibrated model would get on these rows.

    Parameters
    ----------
    metric
        A built-in metric, or any ``f(y_true, y_prob)``. It gets 0 or 1, or the class's column.
    y_true
        Needed with ``groups``, and with sampling weights that depend on the outcome, as when
        non-events were thinned out. The size of the noise is then read from the residuals.
    level
        The share of calibrated samples that score from ``low`` to ``high``.

    The others are those of `confidence_interval`.

    Examples
    --------
    >>> import fastcal
    >>> round(noise_floor(fastcal.ece, [0.5] * 100).mean, 2)
    0.04
    """
    own, alpha = Metric(metric, {**options, "weight_kind": weight_kind}), check_level(level)
    n_draws = check_resamples(n_resamples, alpha)

    def summary(draws: Array) -> tuple[float, float, float]:
        low, high = quantiles(draws := defined(draws), alpha / 2, 1 - alpha / 2)
        return float(draws.mean()), float(low), float(high)

    if own.name is None:
        return NoiseFloor(*summary(_by_calling(own, y_true, y_prob, groups, n_draws, seed)), level)
    sample, models = read_rows(y_true, y_prob, own.options, groups, own.form(True))
    results = []
    for rows in each_model(models):
        own.check_settings(rows)
        results.append(summary(simulate(own.table(rows.unseen()), rows, n_draws, seed)))
    mean, low, high = gather(sample, results)
    return NoiseFloor(mean, low, high, float(level))


def _by_calling(metric: Metric, y: Any, p: Any, groups: Any, n_draws: int, seed: Any) -> Array:
    arrays, rng = as_arrays(y_prob=p), np.random.default_rng(seed)
    rows, _ = numbered_rows(metric.options, groups, arrays)
    if groups is not None or rows.counts or (y is not None and not rows.plain):
        raise ValueError(
            "outcomes can be drawn for a callable only one row at a time and independently; "
            "groups, large or fractional counts and y_true with weights need a built-in metric"
        )
    given, call = arrays["y_prob"], Caller(metric, len(arrays["y_prob"]))
    form = "classes" if given.ndim == 2 and given.shape[1] > 1 else "probabilities"
    chances = read_rows(None, p, metric.options, None, form)[1][0].p[rows.y].cumsum(1, dtype=float)

    def draw() -> float:
        below = rng.random((rows.n, 1)) < chances
        outcomes = below[:, 0] if form == "probabilities" else (~below[:, :-1]).sum(1)
        return call(outcomes.astype(np.int64), given[rows.y], rows.y, rows.w)

    return one_at_a_time(draw, n_draws)
