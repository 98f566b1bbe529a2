"""Drives the Newton solver behind Platt scaling, beta calibration and the calibration line."""

from collections.abc import Sequence

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.options import SMALLEST_EPS, check_clamp
from fastcal._inputs.sample import frozen
from fastcal._ordering import survey, value_range
from fastcal._reduce import scan
from fastcal.kernels import _logistic as newton
from fastcal.kernels import _odds_cells
from fastcal.kernels._jit import Array

WARM_START_FROM = 1 << 15
"""From this many rows, a subsample is fitted first and few full passes remain."""

ONE_PASS_FROM = 1 << 19
"""From this many rows, a fit's logits are exact to 1e-6 and not 1e-12. Their noise is 1e-3."""

CLAMPS = np.array([
    0.1, 0.05, 0.02, 0.01, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 1e-15
])  # fmt: skip
"""The values of ``eps`` that likelihood chooses among."""

_NO_CLAMP = np.zeros(1)


def start(sample: Sample, surveyed: Array, link: int, smooth: int, eps: Array) -> Array:
    """A fit for each model, at the flat curve."""
    fits = np.zeros(sample.n_rows, newton.FIT)
    newton.begin(fits, surveyed, link, smooth, eps)
    return fits


def iterate(sample: Sample, fits: Array, link: int, tolerance: float) -> Array:
    """Step until no fit is running."""
    one_pass = newton.beta_pass if link == newton.BETA else newton.line_pass
    while newton.advance(fits, scan(one_pass, sample, newton.PASS_WIDTH, fits, 4), tolerance):
        pass
    return fits


def solve(
    sample: Sample, surveyed: Array, link: int, smooth: int, eps: Array,
    held: Sequence[tuple[int, float]] = (), tolerance: float = 1e-6,
) -> Array:  # fmt: skip
    """Fit each model. ``held`` fixes coefficients, as (1 or 2, value) pairs."""
    fits = start(sample, surveyed, link, smooth, eps)
    for index, value in held:
        fits["free"][:, index], fits["trial"][:, index] = 0.0, value
    if sample.n >= WARM_START_FROM:
        _warm_start(sample, fits, link)
    if sample.n >= ONE_PASS_FROM:
        tolerance *= 1000  # an error far under the fit's own, and a full pass is saved
    return iterate(sample, fits, link, tolerance)


def _warm_start(sample: Sample, fits: Array, link: int) -> None:
    """Move the fits' starting points to the fits of a subsample, itself started the same way."""
    few = sample.thinned(17, run=32 if sample.n < 1 << 22 else 256)  # runs spare cache misses
    rough = fits.copy()
    # A subsample may be separable where the whole is not.
    rough["targets"] = np.clip(rough["targets"], 1 / few.n, 1 - 1 / few.n)
    if few.n >= WARM_START_FROM:
        _warm_start(few, rough, link)
    iterate(few, rough, link, few.n**-0.25)
    found = rough["status"] == newton.CONVERGED
    for field in ("trial", "centre"):
        fits[field][found] = rough[field][found]


def choose_eps(sample: Sample, surveyed: Array, link: int, smooth: int, eps: float | None) -> Array:
    """The clamp for each model: as given; by likelihood if it has a 0 or 1; else out of the way."""
    if link == newton.IDENTITY:
        return _NO_CLAMP
    if eps is not None:
        return np.full(sample.n_rows, check_clamp(eps))
    chosen = np.empty(sample.n_rows)
    for row, own in enumerate(surveyed):
        low, high = value_range(own)
        if low > 0.0 and high < 1.0:
            chosen[row] = max(min(CLAMPS[-1], low, 1.0 - high), SMALLEST_EPS)
        else:
            chosen[row] = _likeliest_eps(sample.row(row), own[None], link, smooth)
    return chosen


def _likeliest_eps(sample: Sample, surveyed: Array, link: int, smooth: int) -> float:
    cells = scan(_odds_cells.odds_cells, sample, _odds_cells.CELLS_WIDTH, cost=2)
    y, p, w = map(frozen, _odds_cells.occupied_cells(cells[0]))
    coarse = Sample().replace(y=y, p=p, w=w, n=p.shape[1], n_rows=len(CLAMPS))
    # Every clamp is judged against the same targets.
    smooth = newton.ALWAYS if smooth == newton.IF_UNBOUNDED else smooth
    fits = iterate(coarse, start(coarse, surveyed, link, smooth, CLAMPS), link, 1e-3)
    loss = np.where(fits["status"] == newton.CONVERGED, fits["loss"], np.inf)
    if loss.min() == np.inf:
        return float(CLAMPS[-1])
    return float(CLAMPS[np.argmax(loss <= loss.min() * (1 + 1e-6))])


def prepare(
    sample: Sample, link: int, smooth: int, eps: float | None
) -> tuple[Sample, Array, Array]:
    """The sample converted and checked, its survey, and each model's clamp."""
    sample = sample.for_passes()
    surveyed = survey(sample)
    return sample, surveyed, choose_eps(sample, surveyed, link, smooth, eps)


def require_converged(sample: Sample, fits: Array, cure: str) -> None:
    """Raise, with the cause, unless every fit has converged."""
    for row, status in enumerate(fits["status"].tolist()):
        if status == newton.STALLED:
            raise ValueError(
                f"the fit did not converge{sample.which(row)}: the scores or weights span too "
                "many orders of magnitude; rescale them or drop the outliers"
            )
        if status != newton.CONVERGED:
            cause = (
                "y_true holds one class only"
                if status == newton.ONE_CLASS
                else "the scores separate the two classes perfectly"
            )
            raise ValueError(f"no finite fit exists{sample.which(row)}: {cause}{cure}")
