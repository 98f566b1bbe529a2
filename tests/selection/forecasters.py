"""Several models' forecasts of the same outcomes."""

import numpy as np
from scipy.special import expit


def forecasters(n, n_models=4, seed=0, decimals=None):
    """Outcomes, and models with their own noise and bias; `decimals` brings exact 0 and 1."""
    rng = np.random.default_rng(seed)
    z = rng.normal(-0.3, 1.5, n)
    y = (rng.random(n) < expit(z)).astype(np.int64)
    slope, shift, noise = rng.uniform([0.6, -0.6, 0.4], [1.8, 0.6, 1.2], (n_models, 3)).T[..., None]
    P = expit(slope * z + shift + noise * rng.normal(size=(n_models, n)))
    return y, P if decimals is None else P.round(decimals)


def named(P):
    return dict(zip("abcdefgh", P, strict=False))
