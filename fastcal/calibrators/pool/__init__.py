"""Pools whose weights and clamp are fitted to outcomes."""

from fastcal.calibrators.pool.fitted import FittedPool
from fastcal.calibrators.pool.fitting import fit_pool

__all__ = ["FittedPool", "fit_pool"]
