"""Isotonic regression."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastcal._inputs import NO_OUTCOMES, read
from fastcal._inputs.options import check_flag
from fastcal._ordering import isotonic_blocks, survey
from fastcal._records import record
from fastcal.calibrators._binary import BinaryCalibrator, knot_settings, layout_of, saved_knots
from fastcal.kernels import _curves
from fastcal.kernels._isotonic import place_knots
from fastcal.kernels._jit import Array, Kernel
from fastcal.kernels._launcher import launch
from fastcal.kernels._pav import fit_sequences
from fastcal.kernels._scan import RANKS, SCORES


@record
class IsotonicCalibrator(BinaryCalibrator):
    """Straight lines through the knots ``(x, y)``, and flat past the ends."""

    kind: ClassVar[str] = "isotonic"
    x: Array
    y: Array

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.x.shape[:-1]

    @cached_property
    def _curve(self) -> tuple[Kernel, Any, int]:
        knots, levels, guide = knot_settings(self.x, self.y)
        return _curves.interpolate, (knots, _curves.draw_lines(knots, levels), guide), RANKS

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved_knots(saved, "y"))


def fit_isotonic(
    y_true: Any,
    score: Any,
    *,
    smooth: bool = True,
    strict: bool = False,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> IsotonicCalibrator:
    """Fit the non-decreasing curve of least squared error.

    It is flat within a block, linear between blocks and flat past the ends. Any finite scores will
    do, and only exactly equal ones are tied.

    Parameters
    ----------
    smooth
        Bound the fit by Platt's targets ``1 / (N- + 2)`` and ``(N+ + 1) / (N+ + 2)``, so that it
        never claims certainty. False is plain PAV, as in scikit-learn.
    strict
        Join the blocks' centres instead, so that the curve rises throughout the fitted range and
        keeps the ranking. Beyond the outermost centres it rises by 1e-7.
    sample_weight, axis, pos_label, nan_policy
        As for `ece`.

    Examples
    --------
    >>> score = [0.1, 0.4, 0.4, 0.9]
    >>> fit_isotonic([0, 0, 1, 1], score).predict(score)
    array([0.25, 0.5 , 0.5 , 0.75])
    """
    smooth, strict = check_flag("smooth", smooth), check_flag("strict", strict)
    sample = read(
        y_true, score, sample_weight, axis, pos_label, nan_policy, SCORES, "score"
    ).for_passes()
    surveyed = survey(sample)
    x, y = place_knots(*isotonic_blocks(sample, surveyed, strict), surveyed, smooth, strict)
    return IsotonicCalibrator(sample.result(x), sample.result(y), **layout_of(sample))


def pav(
    values: Any, *, sample_weight: Any = None, axis: int | None = None, nan_policy: str = "raise"
) -> Array:
    """The non-decreasing sequence nearest to ``values`` in weighted least squares.

    An entry without weight takes the fit of the next one that has some, or else of the last.
    With ``nan_policy="omit"``, a missing entry stays NaN.

    Examples
    --------
    >>> pav([1, 3, 2, 4])
    array([1. , 2.5, 2.5, 4. ])
    """
    sample = read(
        NO_OUTCOMES, values, sample_weight, axis, None, nan_policy, SCORES, "values"
    ).converted()
    fitted, clean = np.empty((sample.n_rows, sample.n)), np.empty(sample.n_rows, np.bool_)
    outputs = fitted, np.empty((sample.n_rows, 2, sample.n)), clean
    launch(fit_sequences, sample.n_rows, 8 * fitted.size, sample.p, sample.w, *outputs)
    if not all(clean.tolist()):
        survey(sample)  # names the cause, unless it is missing values that may be left out
        missing = np.isnan(sample.p)
        weights = (
            np.ones(fitted.shape)
            if sample.w is None
            else sample.w[np.arange(len(fitted)) % len(sample.w)]
        )
        weights[missing] = 0.0
        present = np.where(weights > 0, sample.p, 0.0)
        fit_sequences(0, sample.n_rows, present, weights, *outputs)
        if not clean.all():
            raise ValueError("the weighted sums of these values overflow; rescale them")
        fitted[missing] = np.nan
    return np.moveaxis(sample.result(fitted), -1, sample.axis) if sample.shape else fitted[0]
