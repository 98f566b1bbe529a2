"""The smooth ECE: a kernel in place of bins, with a bandwidth that the data settle."""

from typing import Any

import numpy as np

from fastcal._inputs import domain_of, read
from fastcal._records import Values
from fastcal._reduce import reduce
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import launch
from fastcal.kernels._smooth import GRID_WIDTH, residual_grid
from fastcal.kernels._smooth_error import fixed_points


def smooth_ece_of(sums: Array) -> Array:
    """The smooth ECE for each row of the residual grid's sums."""
    errors = np.empty(len(sums))
    launch(fixed_points, len(sums), 16 * sums.size, sums, errors)
    return errors


def smooth_ece(
    y_true: Any,
    y_prob: Any,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """The integral of the absolute smoothed residual, at the bandwidth that equals it.

    Residuals ``y - p`` are smoothed by a Gaussian reflected at 0 and 1, so that every row keeps its
    whole weight. They are first spread on a grid of 2,048 steps, so values under about 0.001 are
    approximate. The parameters are those of `ece`.

    References
    ----------
    Błasiok and Nakkiran (2023), Smooth ECE: Principled Reliability Diagrams via Kernel Smoothing.

    Examples
    --------
    >>> round(smooth_ece([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8]), 4)
    0.1595
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    return sample.result(smooth_ece_of(reduce(residual_grid, sample, GRID_WIDTH, cost=2)))
