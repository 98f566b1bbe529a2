"""Beta calibration."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fastcal._inputs import read
from fastcal._inputs.options import SMALLEST_EPS
from fastcal._logistic import Regression, require_converged
from fastcal._records import Values, record
from fastcal.calibrators._binary import BinaryCalibrator, layout_of, saved_parameters
from fastcal.kernels import _curves
from fastcal.kernels._jit import Array, Kernel
from fastcal.kernels._logistic import BETA, CONVERGED
from fastcal.kernels._newton import ALWAYS, IF_UNBOUNDED
from fastcal.kernels._scan import PROBABILITIES

# The best monotone fit is the free one, or else lies where a, b or both are zero.
_FACES = [(1, 0.0)], [(2, 0.0)], [(1, 0.0), (2, 0.0)]


@record
class BetaCalibrator(BinaryCalibrator):
    """``sigmoid(a * log(p) - b * log(1 - p) + c)``, with ``p`` clamped to ``[eps, 1 - eps]``."""

    kind: ClassVar[str] = "beta"
    a: Values
    b: Values
    c: Values
    eps: Values

    @property
    def _shape(self) -> tuple[int, ...]:
        return getattr(self.a, "shape", ())

    @cached_property
    def _curve(self) -> tuple[Kernel, Any, int]:
        settings = np.array([self.a, self.b, self.c, self.eps]).reshape(4, -1).T.copy()
        return _curves.beta, settings, PROBABILITIES

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        shape, real = (0.0, 1e300), (-math.inf, math.inf)
        return cls(**saved_parameters(saved, a=shape, b=shape, c=real, eps=(SMALLEST_EPS, 0.5)))


def _monotone_loss(fits: Array) -> Array:
    usable = (fits["status"] == CONVERGED) & (fits["result"][:, 1:].min(axis=1) >= 0)
    return np.where(usable, fits["loss"], np.inf)


def _monotone_fits(regression: Regression, smooth: int) -> Array:
    fits = regression.solve(smooth)
    pending = _monotone_loss(fits) == np.inf
    for held in _FACES if pending.any() else ():
        face = regression.solve(smooth, held)
        stalled = pending & (face["status"] != CONVERGED)
        better = stalled | (pending & (_monotone_loss(face) < _monotone_loss(fits)))
        fits[better], pending = face[better], pending & ~stalled
    return fits


def fit_beta(
    y_true: Any,
    y_prob: Any,
    *,
    eps: float | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
) -> BetaCalibrator:
    """Fit ``sigmoid(a * log(p) - b * log(1 - p) + c)`` by maximum likelihood, with a, b >= 0.

    For one class or separable data there is no maximum, and Platt's targets replace the outcomes.

    Parameters
    ----------
    eps
        The clamp before the logarithms. By default, chosen by likelihood if there is a 0 or 1.
    sample_weight, axis, pos_label, nan_policy
        As for `ece`.

    References
    ----------
    Kull, Silva Filho and Flach (2017), Beta calibration.

    Examples
    --------
    >>> fitted = fit_beta([0, 0, 0, 1, 0, 1, 1, 1], [0.4] * 4 + [0.6] * 4)
    >>> fitted.predict([0.4, 0.6]).round(4)
    array([0.25, 0.75])
    """
    sample = read(y_true, y_prob, sample_weight, axis, pos_label, nan_policy).converted()
    sample.logit_cure = "turn them into probabilities first"
    regression = Regression(sample, BETA, IF_UNBOUNDED, eps)
    fits = _monotone_fits(regression, IF_UNBOUNDED)
    # Rounding can tie scores in one feature alone, which then separates the classes.
    if (stalled := fits["status"] != CONVERGED).any():
        fits[stalled] = _monotone_fits(regression, ALWAYS)[stalled]
    require_converged(sample, fits, "")
    c, a, b = map(sample.result, fits["result"].T)
    return BetaCalibrator(a, b, c, sample.result(fits["eps"]), **layout_of(sample))
