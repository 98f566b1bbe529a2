"""Serial, unchecked kernels that your own ``@njit`` or ``prange`` code can call.

Everything in this package but the names below is private.

Examples
--------
>>> import numba, numpy as np
>>> from fastcal import kernels
>>> @numba.njit
... def pooled_ece(y, P):
...     return kernels.ece(y, kernels.geometric_mean(P, 1e-7), 2)
>>> round(pooled_ece(np.array([0, 1]), np.array([[0.1, 0.9], [0.4, 0.4]])), 4)
0.3
"""

from fastcal.kernels._public import binned_metrics, ece, geometric_mean, pav, platt, trimmed_mean

__all__ = ["binned_metrics", "ece", "geometric_mean", "pav", "platt", "trimmed_mean"]
