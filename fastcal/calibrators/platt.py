"""Platt scaling."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastcal._inputs import read
from fastcal._inputs.options import SMALLEST_EPS, check_choice, check_flag
from fastcal._logistic import Regression, require_converged
from fastcal._records import Values, record
from fastcal.calibrators._binary import BinaryCalibrator, layout_of, saved_parameters
from fastcal.kernels import _curves
from fastcal.kernels._jit import Kernel
from fastcal.kernels._logistic import IDENTITY, LOGIT
from fastcal.kernels._newton import ALWAYS, NEVER
from fastcal.kernels._scan import PROBABILITIES, SCORES

_TRANSFORMS = ("logit", "identity")


@record
class PlattCalibrator(BinaryCalibrator):
    """``sigmoid(slope * s + intercept)``, where ``s`` is the score or its clamped logit."""

    kind: ClassVar[str] = "platt"
    slope: Values
    intercept: Values
    transform: str
    eps: Values
    """How far a probability is kept from 0 and 1; 0 where the transform is the identity."""

    @property
    def _shape(self) -> tuple[int, ...]:
        return getattr(self.slope, "shape", ())

    @cached_property
    def _curve(self) -> tuple[Kernel, Any, int]:
        settings = np.array([self.slope, self.intercept, self.eps]).reshape(3, -1).T.copy()
        return _curves.platt, settings, PROBABILITIES if self.transform == "logit" else SCORES

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        check_choice("'transform'", saved["transform"], _TRANSFORMS)
        real = -math.inf, math.inf
        eps = (SMALLEST_EPS, 0.5) if saved["transform"] == "logit" else (0.0, 0.0)
        numbers = saved_parameters(saved, slope=real, intercept=real, eps=eps)
        return cls(transform=saved["transform"], **numbers)


def fit_platt(
    y_true: Any,
    score: Any,
    *,
    transform: str = "logit",
    smooth: bool = True,
    eps: float | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> PlattCalibrator:
    """Fit ``sigmoid(slope * s + intercept)`` by Newton's method.

    Parameters
    ----------
    transform
        With ``"logit"``, ``s`` is the logit of a probability, so a calibrated model is left alone.
        ``"identity"`` takes any real score as it is.
    smooth
        Fit to Platt's targets ``(N+ + 1) / (N+ + 2)`` and ``1 / (N- + 2)``, which always gives a
        finite fit. False is plain maximum likelihood, and raises for one class or separable data.
    eps
        The clamp before the logit. By default, chosen by likelihood if there is an exact 0 or 1.
    sample_weight, axis, pos_label, nan_policy
        As for `ece`.

    Examples
    --------
    >>> fitted = fit_platt([0, 0, 1, 1], [-1, -1, 1, 1], transform="identity")
    >>> fitted.predict([-1, 0, 1]).round(4)
    array([0.25, 0.5 , 0.75])
    """
    check_choice("transform", transform, _TRANSFORMS)
    link, domain = (LOGIT, PROBABILITIES) if transform == "logit" else (IDENTITY, SCORES)
    if eps is not None and link == IDENTITY:
        raise ValueError('eps clamps a probability before its logit, so it needs transform="logit"')
    targets = ALWAYS if check_flag("smooth", smooth) else NEVER
    sample = read(y_true, score, sample_weight, axis, pos_label, nan_policy, domain, "score")
    sample.logit_cure = 'pass transform="identity"'
    fits = Regression(sample, link, targets, eps).solve(targets)
    require_converged(sample, fits, "; smooth=True always gives one")
    result = fits["result"]
    slope, intercept, clamp = map(sample.result, (result[:, 1], result[:, 0], fits["eps"]))
    return PlattCalibrator(slope, intercept, transform, clamp, **layout_of(sample))
