"""Temperature scaling."""

from typing import Any, ClassVar, Self

import numpy as np

from fastcal._elementwise import transform
from fastcal._inputs import Sample, as_array, as_floats, is_dask, named_columns, read
from fastcal._inputs.class_labels import Labels
from fastcal._inputs.class_reading import MAX_CLASSES, read_classes, refuse_swapped
from fastcal._inputs.classes import PLAIN_FROM, Classes
from fastcal._inputs.options import SMALLEST_EPS, check_clamp, check_count, check_flag, check_number
from fastcal._logistic import idle_eps
from fastcal._ordering import survey, value_range
from fastcal._records import record
from fastcal.calibrators._classes import check_as_fitted, predict_classes, saved_flag, saved_labels
from fastcal.calibrators._saving import Fitted
from fastcal.calibrators._temperature_search import (
    SCALE_LIMIT,
    BinaryRows,
    MatrixRows,
    Rows,
    best_scale,
    likeliest_eps,
)
from fastcal.kernels import _curves
from fastcal.kernels._class_rows import ENDS
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import PROBABILITIES, RANKS, TOTAL
from fastcal.kernels._survey import EVENTS, NON_EVENTS, SQUARED_WEIGHT

__all__ = ["TemperatureCalibrator", "fit_temperature"]

_DISTINCT_FROM = 30
"""Fewer different logits than this might all fall in [0, 1] by chance."""


@record
class TemperatureCalibrator(Fitted):
    """``softmax(z / temperature)``, or ``sigmoid(z / temperature)`` for one logit a row."""

    kind: ClassVar[str] = "temperature"
    temperature: float
    n_classes: int | None
    """None where each row has one logit."""
    from_logits: bool
    eps: float
    """How far a probability is kept from 0 before its logarithm; 0 for logits."""
    labels: Labels | None

    def predict(
        self, logits: Any, *, from_logits: bool | None = None, nan_policy: str = "raise"
    ) -> Any:
        """Calibrated probabilities, as float64 in the shape of ``logits``.

        Parameters
        ----------
        logits
            Logits or probabilities, whichever were fitted. Columns named after the labels may come
            in any order, and the result has the order of the fit.
        from_logits
            True vouches for logits that look like probabilities. It must agree with the fit.
        nan_policy
            ``"raise"``, or ``"omit"`` to give NaN for a row with anything missing.
        """
        if self.n_classes is not None:
            return predict_classes(self, self._apply, logits, from_logits, nan_policy)
        check_as_fitted(self, from_logits)
        if self.from_logits and from_logits is None and not is_dask(logits):
            _refuse_probabilities(logits := as_floats(logits, "logits"))
        domain = RANKS if self.from_logits else PROBABILITIES
        settings = np.array([[1 / self.temperature, 0.0, self.eps]])
        return transform(_curves.platt, settings, logits, domain, nan_policy, "logits")

    def _apply(self, classes: Classes) -> Array:
        return classes.softmax(0, classes.n, 1 / self.temperature, self.eps)

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        limits = 0.5 / SCALE_LIMIT, 2 * SCALE_LIMIT
        temperature = check_number("'temperature'", saved["temperature"], *limits)
        n_classes, logits = saved["n_classes"], saved_flag(saved, "from_logits")
        if n_classes is not None:
            check_count("'n_classes'", n_classes, 2, MAX_CLASSES)
        eps = check_number("'eps'", saved["eps"], *((0, 0) if logits else (SMALLEST_EPS, 0.5)))
        return cls(temperature, n_classes, logits, eps, saved_labels(saved, n_classes))


def _refuse_probabilities(logits: Array) -> None:
    """Raise if too many different values lie in [0, 1], and none outside, to be logits."""
    if logits.size < _DISTINCT_FROM or logits.item(0) < 0 or logits.item(0) > 1:
        return
    head = logits.flat[:1000]
    if ((head < 0) | (head > 1)).any() or len(np.unique(head)) < _DISTINCT_FROM:
        return
    if np.nanmin(logits) >= 0 and np.nanmax(logits) <= 1:
        raise ValueError(
            "these values look like probabilities, but this was fitted to logits; pass their "
            "logits, or from_logits=True if they really are logits"
        )


def _is_one_column(values: Any) -> tuple[bool, Any]:
    """Whether each row has one value, and the values, which need no converting again."""
    if type(values) is not np.ndarray and (table := named_columns(values)):
        columns = table[1]
        return (True, columns[0]) if len(columns) == 1 else (False, values)
    array = as_array(values, "logits")
    return array.ndim < 2 or array.shape[1:] == (1,), values if hasattr(values, "shape") else array


def _binary_rows(sample: Sample) -> tuple[Rows, Array, float]:
    """The rows, their survey, and how near they come to 0 or 1: negative if they pass either."""
    sample = sample.converted()
    surveyed = survey(sample)[0]
    low, high = value_range(surveyed)
    return BinaryRows(sample), surveyed, min(low, 1 - high)


def _look_like_percentages(surveyed: Array, n: int) -> bool:
    """Whether values that all lie in [0, 100] make no sense as one logit a row."""
    low, high = value_range(surveyed)
    if low < 0 or high > 100:
        return False
    # As logits they would all favour the event, and one of 20 leaves a doubt of 2e-9.
    return high > 20 or (n >= PLAIN_FROM and surveyed[EVENTS] < surveyed[NON_EVENTS])


def _matrix_rows(classes: Classes) -> tuple[MatrixRows, Array, float]:
    """The same for a matrix. Only probabilities have their least value found."""
    classes.convert()
    found, ends = classes.measure(ENDS, 0, classes.n, depth=2 if classes.logits else 3)
    w = classes.weights(0, classes.n)
    sample = read(found, ends[0], w, None, None, "omit", RANKS)
    sums = survey(sample)[0]
    rows = MatrixRows(classes, ends, w)
    if (sums[TOTAL] < classes.n) if w is None else not (w.all() and ends[0].max() < np.inf):
        present = ~np.isnan(ends[0])
        rows = rows.take(np.flatnonzero(present if w is None else present & (w > 0)), None)
    return rows, sums, -1.0 if classes.logits else float(rows.ends[2].min())


def fit_temperature(
    y_true: Any,
    logits: Any,
    *,
    from_logits: bool | None = None,
    eps: float | None = None,
    labels: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    nan_policy: str = "raise",
) -> TemperatureCalibrator:
    """Find the ``T > 0`` for which ``softmax(logits / T)`` has the least log loss.

    The order of the classes within a row is kept, and the loss is never above its value at
    ``T = 1``. If no row is wrong the loss has no minimum: Platt's targets then replace the
    outcomes, and ``T`` is at most 1. Logits no better than chance get a ``T`` so large that every
    class is equally likely.

    Parameters
    ----------
    y_true
        Classes as for `fastcal.multiclass.ece`; for one logit a row, outcomes as for `fastcal.ece`.
    logits
        Of shape (n, classes), or 1-D for ``sigmoid(z / T)``. ``-inf`` rules a class out.
    from_logits
        By default the values are logits, and plain probabilities or percentages raise. False takes
        probabilities; True takes the values as logits whatever they look like.
    eps
        With ``from_logits=False``, the clamp before the logarithm. By default, chosen by likelihood
        if there is an exact 0.
    labels
        The class of each column.
    pos_label
        For one logit a row, the label of the event.
    sample_weight, nan_policy
        As for `fastcal.multiclass.ece`.

    References
    ----------
    Guo, Pleiss, Sun and Weinberger (2017), On Calibration of Modern Neural Networks.

    Examples
    --------
    >>> fitted = fit_temperature([0, 0, 0, 1], [[2, 0]] * 4)
    >>> round(fitted.temperature, 4)
    1.8205
    >>> fitted.predict([[2, 0]]).round(4)
    array([[0.75, 0.25]])
    """
    as_logits = from_logits is None or check_flag("from_logits", from_logits)
    if eps is not None and as_logits:
        raise ValueError(
            "eps clamps a probability before its logarithm, so it needs from_logits=False"
        )
    eps = None if eps is None else check_clamp(eps)
    binary, values = _is_one_column(logits)
    if (labels if binary else pos_label) is not None:
        raise ValueError("one logit a row takes pos_label=, and a matrix of classes takes labels=")
    rows: Rows
    if binary:
        refuse_swapped(y_true, values)
        domain = RANKS if as_logits else PROBABILITIES
        sample = read(y_true, values, sample_weight, None, pos_label, nan_policy, domain, "logits")
        rows, surveyed, nearest = _binary_rows(sample)
        n_classes, plain = None, from_logits is None and nearest >= 0
        percentages = from_logits is None and _look_like_percentages(surveyed, sample.n)
    else:
        name = "logits" if as_logits else "y_prob"
        classes = read_classes(y_true, values, sample_weight, labels, nan_policy, as_logits, name)
        rows, surveyed, nearest = _matrix_rows(classes)
        n_classes, labels = classes.n_classes, classes.labels
        plain = from_logits is None and rows.classes.holds_probabilities()
        percentages = from_logits is None and rows.classes.holds_percentages()
    if plain:
        raise ValueError(
            "these values look like probabilities, not logits; pass from_logits=False to take "
            "probabilities, or from_logits=True if they really are logits"
        )
    if percentages:
        raise ValueError(
            "these values look like percentages, not logits; divide them by 100 and pass "
            "from_logits=False, or pass from_logits=True if they really are logits"
        )
    total = surveyed.item(TOTAL)
    size = max(total, total**2 / surveyed.item(SQUARED_WEIGHT))
    if as_logits:
        eps = 0.0
    elif eps is None and nearest > 0:
        eps = idle_eps(nearest)
    elif eps is None:
        eps = likeliest_eps(rows, total, size)
    scale = best_scale(rows, eps, total, size)
    return TemperatureCalibrator(1 / scale, n_classes, as_logits, eps, labels)
