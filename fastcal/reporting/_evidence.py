"""One model's rows, with what is needed to judge their noise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.uncertainty._draws import MAX_RESAMPLES
from fastcal.uncertainty._scores import t_quantile

_LEAST_DRAWS, _DRAWS_IN_TAIL = 1000, 10


def draws_for(alpha: float) -> int:
    """Enough resamples to see a tail of this size."""
    return min(max(_LEAST_DRAWS, round(_DRAWS_IN_TAIL / alpha)), MAX_RESAMPLES)


@dataclass(frozen=True)
class Evidence:
    """Complete rows of positive weight."""

    y: Array
    p: Array
    w: Array | None
    groups: Array | None
    weight_kind: str | None
    level: float
    seed: Any

    @property
    def counts(self) -> bool:
        """Whether a weight counts identical rows."""
        return self.w is not None and self.weight_kind == "frequency"

    @property
    def design(self) -> dict[str, Any]:
        """The keywords that say how the rows were sampled."""
        given = {"sample_weight": self.w, "weight_kind": self.weight_kind, "groups": self.groups}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def resampling(self) -> dict[str, Any]:
        """The keywords for an interval or a noise floor."""
        return self.drawing(draws_for(1 - self.level)) | {"level": self.level}

    def drawing(self, n_resamples: int) -> dict[str, Any]:
        """The keywords for a test."""
        return self.design | {"n_resamples": n_resamples, "seed": self.seed}

    def take(self, index: Array) -> "Evidence":
        w, groups = (x if x is None else x[index] for x in (self.w, self.groups))
        return replace(self, y=self.y[index], p=self.p[index], w=w, groups=groups)

    def weighted(self, values: Array) -> Array:
        return values if self.w is None else values * self.w

    def total(self, values: Array) -> float:
        return float(self.weighted(values).sum(dtype=np.float64))

    def mean(self, values: Array) -> float:
        return float(np.average(values.astype(np.float64, copy=False), weights=self.w))

    def n_cases(self, chosen: Array) -> float:
        """How many observed cases a mask picks out."""
        return self.total(chosen) if self.counts else float(np.count_nonzero(chosen))

    def row_variance(self, variances: Array) -> float:
        """The variance of a weighted total of independent cases."""
        return self.total(variances if self.counts else self.weighted(variances))

    def variance(self, deviations: Array) -> float:
        """The variance of a weighted total, from the deviations that its rows or groups show."""
        if self.groups is None:
            return self.row_variance(deviations**2)
        return float((np.bincount(self.groups, self.weighted(deviations)) ** 2).sum())

    def design_effect(self, deviations: Array) -> float:
        """How many times the variance of independent rows the groups have; at least 1."""
        independent = 0.0 if self.groups is None else self.row_variance(deviations**2)
        return max(self.variance(deviations) / independent, 1.0) if independent else 1.0

    def n_units(self) -> float:
        """Kish's effective number of independent cases or groups."""
        ones = np.ones(len(self.y))
        return self.total(ones) ** 2 / self.variance(ones)

    def quantile(self) -> float:
        """How many standard errors an interval reaches each way."""
        return t_quantile(self.n_units() - 1, (1 + self.level) / 2)
