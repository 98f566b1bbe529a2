"""Cells of unequal width."""

import numpy as np

from fastcal._elementwise import transform
from fastcal.calibrators._binary import knot_settings
from fastcal.kernels._curves import look_up
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import RANKS

QUANTILES = 2048


class Cuts:
    """Ascending edges, each of which begins a cell. One more cell lies below them."""

    def __init__(self, edges: Array) -> None:
        self.n_cells = len(edges) + 1
        self._steps = knot_settings(np.append(-np.inf, edges), np.arange(self.n_cells))

    def cells(self, scores: Array) -> Array:
        """The cell of each score, found many times sooner than by ``searchsorted``."""
        return transform(look_up, self._steps, scores, RANKS, "raise").astype(np.intp)


def thinned(values: Array, most: int = QUANTILES) -> Array:
    """The distinct values, or ``most`` quantiles if there are more."""
    ordered = np.sort(values[:: 1 + len(values) // (512 * QUANTILES)])
    firsts = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
    if np.count_nonzero(firsts) <= most:
        return ordered[firsts]
    return np.unique(ordered[np.arange(most) * len(ordered) // most])
