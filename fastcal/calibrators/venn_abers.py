"""Inductive Venn-Abers prediction."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastcal._elementwise import transform_rows
from fastcal._inputs import as_floats, read
from fastcal._ordering import find_blocks, order, survey
from fastcal._records import record
from fastcal.calibrators._binary import BinaryCalibrator, knot_settings, layout_of, saved_knots
from fastcal.kernels import _curves
from fastcal.kernels._jit import Array, Kernel
from fastcal.kernels._scan import RANKS, SCORES, TOTAL
from fastcal.kernels._search import Guide
from fastcal.kernels._venn_abers import venn_abers_steps

_HEAVY = 1e7
"""Beside a greater total weight, rounding shows in the weight of one test case."""


@record
class VennAbersCalibrator(BinaryCalibrator):
    """Two step functions: ``lower[i]`` and ``upper[i]`` hold from ``x[i]`` up to ``x[i + 1]``.

    `predict` gives ``upper / (1 - lower + upper)``, which has the least regret in log loss.
    """

    kind: ClassVar[str] = "venn_abers"
    x: Array
    lower: Array
    upper: Array

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.x.shape[:-1]

    def _steps(self, levels: Array) -> tuple[Kernel, Any, int]:
        return _curves.look_up, knot_settings(self.x, levels), RANKS

    @cached_property
    def _curve(self) -> tuple[Kernel, Any, int]:
        return self._steps(self.upper / (1 - self.lower + self.upper))

    @cached_property
    def _bounds(self) -> list[tuple[Kernel, Any, int]]:
        return [self._steps(self.lower), self._steps(self.upper)]

    @cached_property
    def _both_bounds(self) -> tuple[Array, Array, Guide]:
        return knot_settings(np.array([self.x, self.x]), np.array([self.lower, self.upper]))

    def predict_interval(
        self, score: Any, *, axis: int | None = None, nan_policy: str = "raise"
    ) -> tuple[Any, Any]:
        """The lower and the upper probability of each score. Parameters are as for `predict`."""
        if type(score) is np.ndarray and score.ndim == self.x.ndim == 1:  # a batch of two curves
            rows = as_floats(score, "score")[None]
            both = transform_rows(
                _curves.look_up, self._both_bounds, rows, 2, RANKS, nan_policy, score.shape
            )
            return both[0], both[1]
        lower, upper = (self._apply(curve, score, axis, nan_policy) for curve in self._bounds)
        return lower, upper

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        knots = saved_knots(saved, "lower", "upper")
        if (knots["lower"] > knots["upper"]).any():
            raise ValueError("'lower' must not exceed 'upper'")
        return cls(**knots)


def _make_sums_exact(weights: Array, totals: Array) -> None:
    """Round weights to the last bit of their total, so that no sum's error rivals the test case."""
    unit = np.spacing(2 * totals)
    np.copyto(weights, np.maximum(np.rint(weights / unit), 1) * unit, where=totals > _HEAVY)


def fit_venn_abers(
    y_true: Any,
    score: Any,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> VennAbersCalibrator:
    """Fit isotonic regression with the test case added, once as a non-event and once as an event.

    The two fits bracket the probability, more widely where data are scarce. All test scores are
    worked out at once: the fit takes n log n steps and a prediction log n. Any finite scores will
    do, and the other parameters are as for `ece`.

    References
    ----------
    Vovk, Petej and Fedorova (2015), Large-scale probabilistic predictors with and without
    guarantees of validity.

    Examples
    --------
    >>> fitted = fit_venn_abers([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9])
    >>> [round(bound, 4) for bound in fitted.predict_interval(0.8)]
    [0.5, 1.0]
    """
    sample = read(
        y_true, score, sample_weight, axis, pos_label, nan_policy, SCORES, "score"
    ).converted()
    surveyed = survey(sample)
    ordered = order(sample, surveyed)
    if ordered.weight is not None and surveyed[:, TOTAL].max() > _HEAVY:
        _make_sums_exact(ordered.weight, surveyed[:, TOTAL, None])
    blocks, n_blocks = find_blocks(ordered)
    rows = []
    for row, scores in enumerate(ordered.score):
        present = scores[: scores.searchsorted(np.inf)]
        weights = None if ordered.weight is None else ordered.weight[row]
        own = blocks[row, : n_blocks[row]]
        rows.append(venn_abers_steps(present, ordered.outcome[row], weights, own, surveyed[row]))
    if not sample.shape:
        return VennAbersCalibrator(*rows[0])
    places = np.arange(max(steps.shape[1] for steps in rows))
    padded = np.stack([steps.take(places, axis=1, mode="clip") for steps in rows], axis=1)
    return VennAbersCalibrator(*map(sample.result, padded), **layout_of(sample))
