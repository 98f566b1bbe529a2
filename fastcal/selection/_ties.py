"""Which differences in score could be chance."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array


def row_losses(y: Array, p: Array, scoring: str) -> Array:
    """The terms that `brier_score` or `log_loss` averages."""
    given = np.abs(p - ~y)
    return np.square(1 - given) if scoring == "brier" else -np.log(given.clip(1e-15, 1 - 1e-15))


class Units:
    """The independent parts of the held-out rows.

    ``unit`` says which part each row belongs to, or is None if each is its own. ``copies`` says how
    many identical units each part stands for.
    """

    def __init__(self, weights: Array, unit: Array | None, copies: Array | None) -> None:
        self.share, self.unit, self.copies = weights / weights.sum(), unit, copies
        masses = self._totals(self.share[None])
        self.count = 1 / (masses * masses / (1 if copies is None else copies)).sum()
        """Kish's effective number of them."""

    def _totals(self, rows: Array) -> Array:
        return rows if self.unit is None else np.array([np.bincount(self.unit, x) for x in rows])

    def standard_errors(self, differences: Array) -> Any:
        """Of the weighted mean of each row of differences, which it overwrites."""
        if self.count < 1 + 1e-9:
            return np.inf
        differences -= np.einsum("kn,n->k", differences, self.share)[:, None]
        differences *= self.share
        totals = self._totals(differences)
        squares = np.einsum(
            "ku,ku->k", totals, totals if self.copies is None else totals / self.copies
        )
        return np.sqrt(squares * self.count / (self.count - 1))

    def tied(self, scores: Array, errors: Array, level: float) -> Any:
        """Where a one-sided paired t-test cannot reject that a strategy is as good as the best.

        The best is picked from many, so the level is shared among all the rivals.
        """
        from scipy.special import stdtrit

        critical = -stdtrit(max(self.count - 1, 1), (1 - level) / max(len(scores) - 1, 2))
        return scores - scores.min() <= critical * errors + 1e-9 * scores.min()
