"""How far a logistic fit to the rows that stand for cells can be from the fit to all the rows."""

import math

from fastcal.kernels._cells import Grid, score_at
from fastcal.kernels._elementary import lesser_share
from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._logistic import IDENTITY, features
from fastcal.kernels._memory import floats
from fastcal.kernels._scan import HEADER
from fastcal.kernels._vector import larger, smaller, square

_GAUSS_ERROR = 1 / (24 * 64)  # times the fourth derivative and the fourth power of the width
_ROUNDING = 2.0**-53


@kernel
def cell_errors(fits: Array, sums: Array, grid: Grid) -> Array:
    """For each converged fit, a generous estimate of the typical error in its logits.

    A row's pull on the fit is its residual times its standardised features. Across a cell, the
    first changes at the rate of the logit, and logarithms bend at the rate of the features. A
    cell that spans few floats, as next to 1, also has its two rows moved by rounding.
    """
    errors = floats(fits.size)
    for row in range(fits.size):
        fit, total = fits[row], 0.0
        bends = 0.0 if fit.link == IDENTITY else 1.0
        per_u = fit.free[1] * math.sqrt(fit.curvature[0] / fit.curvature[1])
        per_v = fit.free[2] * math.sqrt(fit.curvature[0] / fit.curvature[2])
        for place in range(0, sums.shape[1] - HEADER, 8):
            weight = sums[row, HEADER + place] + sums[row, HEADER + place + 4]
            if weight > 0.0:
                near, far = score_at(grid, row, place, -0.5), score_at(grid, row, place, 0.5)
                (u, v), (far_u, far_v) = features(fit, near), features(fit, far)
                du, dv = abs(far_u - u), abs(far_v - v)
                dz = abs(fit.trial[1]) * du + abs(fit.trial[2]) * dv
                z = (
                    fit.trial[0]
                    + fit.trial[1] * (u - fit.centre[1])
                    + fit.trial[2] * (v - fit.centre[2])
                )
                rate, leverage = dz + bends * (du + dv), per_u * du + per_v * dv
                error = _GAUSS_ERROR * rate * square(rate) * (rate + 4.0 * leverage)
                error += (dz + leverage) * smaller(_ROUNDING * abs(near / (far - near)), 1.0)
                total += weight * lesser_share(larger(abs(z) - dz, 0.0)) * square(error)
        errors[row] = math.sqrt(total / fit.curvature[0])
    return errors
