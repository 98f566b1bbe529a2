"""Drives the Newton solver behind Platt scaling, beta calibration and the calibration line."""

from collections.abc import Sequence

import numpy as np

from fastcal._coarse import coarsen
from fastcal._inputs import Sample
from fastcal._inputs.options import SMALLEST_EPS, check_clamp
from fastcal._ordering import survey, value_range
from fastcal._reduce import scan
from fastcal.kernels import _logistic as logistic
from fastcal.kernels import _newton as newton
from fastcal.kernels._cell_error import cell_errors
from fastcal.kernels._jit import Array

WARM_START_FROM = 1 << 15
"""From this many rows, a short stand-in is fitted first and few full passes remain."""

ROUGH_FROM = 1 << 19
"""From this many rows, a fit's logits are exact to 1e-6 and not 1e-12. Their noise is 1e-3."""

CLAMPS = np.array([
    0.1, 0.05, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 1e-15
])  # fmt: skip
"""The values of ``eps`` that likelihood chooses among."""

_FEW_CELLS, _MANY_CELLS = 256, 4096
_GOOD_START, _GOOD_FIT = 0.1, 1e-7  # errors in the logits of the stand-in's fit


class Regression:
    """A checked sample and each model's clamp, for any number of fits with one link."""

    def __init__(self, sample: Sample, link: int, smooth: int, eps: float | None) -> None:
        self.sample, self._link = sample.for_passes(), link
        self._surveyed = survey(self.sample)
        self._eps = self._choose_eps(smooth, eps)
        self._coarse = None
        if (n := self.sample.n) >= WARM_START_FROM:
            n_cells = _FEW_CELLS if n < ROUGH_FROM else _MANY_CELLS
            self._coarse = coarsen(self.sample, self._surveyed, self._eps, n_cells)

    def solve(
        self, smooth: int, held: Sequence[tuple[int, float]] = (), tolerance: float = 1e-6
    ) -> Array:
        """Fit each model. ``held`` fixes coefficients, as (1 or 2, value) pairs."""
        fits = self._begin(self._surveyed, smooth, self._eps)
        for index, value in held:
            fits["free"][:, index], fits["trial"][:, index] = 0.0, value
        if self._coarse is None:
            return self._iterate(self.sample, fits, tolerance)
        rough = self._iterate(self._coarse.sample, fits.copy(), tolerance)
        errors = cell_errors(rough, self._coarse.sums, self._coarse.grid)
        errors[rough["status"] != logistic.CONVERGED] = np.inf
        for field in ("trial", "centre"):
            np.copyto(fits[field], rough[field], where=errors[:, None] <= _GOOD_START)
        if self.sample.n >= ROUGH_FROM:
            np.copyto(fits, rough, where=errors <= _GOOD_FIT)
            tolerance *= 1000
        running = (fits["status"] == logistic.RUNNING).any()
        return self._iterate(self.sample, fits, tolerance) if running else fits

    def _begin(self, surveyed: Array, smooth: int, eps: Array) -> Array:
        """A fit for each clamp, at the flat curve."""
        fits = np.zeros(len(eps), logistic.FIT)
        newton.begin(fits, surveyed, self._link, smooth, eps)
        return fits

    def _iterate(self, sample: Sample, fits: Array, tolerance: float) -> Array:
        """Step until no fit is running."""
        one_pass = logistic.beta_pass if self._link == logistic.BETA else logistic.line_pass
        while newton.advance(fits, scan(one_pass, sample, logistic.PASS_WIDTH, fits, 4), tolerance):
            pass
        return fits

    def _choose_eps(self, smooth: int, eps: float | None) -> Array:
        """As given; by likelihood for a model that has a 0 or 1; or else out of the way."""
        chosen = np.zeros(self.sample.n_rows)
        if self._link == logistic.IDENTITY:
            return chosen
        if eps is not None:
            return chosen + check_clamp(eps)
        for row, own in enumerate(self._surveyed):
            low, high = value_range(own)
            if low > 0.0 and high < 1.0:
                chosen[row] = idle_eps(min(low, 1.0 - high))
            else:
                chosen[row] = self._likeliest_eps(self.sample.row(row), own[None], smooth)
        return chosen

    def _likeliest_eps(self, model: Sample, surveyed: Array, smooth: int) -> float:
        short = coarsen(model, surveyed, CLAMPS[-1:], _FEW_CELLS).sample.replace(n_rows=len(CLAMPS))
        # Every clamp is judged against the same targets.
        smooth = newton.ALWAYS if smooth == newton.IF_UNBOUNDED else smooth
        fits = self._iterate(short, self._begin(surveyed, smooth, CLAMPS), 1e-3)
        loss = np.where(fits["status"] == logistic.CONVERGED, fits["loss"], np.inf)
        return CLAMPS.item(-1 if loss.min() == np.inf else least_loss(loss))


def idle_eps(nearest: float) -> float:
    """A clamp that leaves alone probabilities which come this near to 0 or 1."""
    return max(min(CLAMPS.item(-1), nearest), SMALLEST_EPS)


def least_loss(losses: Array) -> int:
    """Which of CLAMPS to take: the widest of those that only rounding tells from the best."""
    return int(np.argmax(losses <= losses.min() * (1 + 1e-6)))


def require_converged(sample: Sample, fits: Array, cure: str) -> None:
    """Raise, with the cause, unless every fit has converged."""
    for row, status in enumerate(fits["status"].tolist()):
        if status == logistic.STALLED:
            raise ValueError(
                f"the fit did not converge{sample.which(row)}: the scores or weights span too "
                "many orders of magnitude; rescale them or drop the outliers"
            )
        if status != logistic.CONVERGED:
            cause = (
                "y_true holds one class only"
                if status == logistic.ONE_CLASS
                else "the scores separate the two classes perfectly"
            )
            raise ValueError(f"no finite fit exists{sample.which(row)}: {cause}{cure}")
