"""No index leaves its array, whatever the input holds."""

import contextlib
import itertools

import numpy as np

import fastcal
from tests.support import FITS, METRICS, POOLS, call, forecasts, run_python

HOSTILE = [np.nan, np.inf, -np.inf, -1.0, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, 1e19, 1.7e308, -1.7e308]


def hostile_scores(n):
    p = forecasts(n)[1]
    yield p
    for value in HOSTILE:
        yield np.full(n, value)
        yield np.where(np.arange(n) % 3 == 0, value, p)
    yield np.resize(HOSTILE, n)
    yield np.resize([-1.7e308, 1.7e308, 0.0], n)
    yield np.resize([0.0, 5e-324], n)


def feed_hostile_values():
    """Bad values may be refused, with ValueError. A bounds check raises IndexError."""
    refusable = contextlib.suppress(ValueError)
    for n in (1, 2, 5, 515, 140_001):
        y, p = forecasts(n)
        w = np.resize([1.0, 0.0, 1e-200, 3.0], n)
        fits = [getattr(fastcal, name)(y, p) for name in FITS]
        for score in hostile_scores(n):
            for name, weights in itertools.product(METRICS + FITS, (None, w)):
                with refusable:
                    call(name, y, score, sample_weight=weights, nan_policy="omit")
            for name, n_models in itertools.product(POOLS, (1, 5, 200)):
                with refusable:
                    getattr(fastcal, name)(np.resize(score, (n_models, min(n, 515))), nan_policy="omit")
            for fit in fits:
                with refusable:
                    fit.predict(score, nan_policy="omit")
            with refusable:
                fastcal.pav(score)


def test_hostile_values_under_bounds_checks():
    code = """
        import numba
        from tests.kernels.test_bounds import feed_hostile_values
        assert numba.config.BOUNDSCHECK
        feed_hostile_values()
    """
    # Without optimisation the same checks compile sooner.
    run_python(code, NUMBA_BOUNDSCHECK=1, NUMBA_OPT=0)
