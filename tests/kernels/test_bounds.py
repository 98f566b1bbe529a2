"""Extreme values are refused or give numbers. With NUMBA_BOUNDSCHECK=1, no index may stray."""

from contextlib import suppress

import numpy as np
import pytest

import fastcal
from fastcal._logistic import WARM_START_FROM
from fastcal._ordering import CONDENSE_FROM
from fastcal.kernels._vector import TILE
from tests.support import FITS, METRICS, POOLS, call, forecasts

EXTREMES = [np.nan, np.inf, -np.inf, -1, -0.0, 0, 5e-324, 1, 1 + 2**-52, 1e19, 1.7e308, -1.7e308]
SIZES = 1, 2, 5, TILE + 3, max(WARM_START_FROM, CONDENSE_FROM) + 1


def extreme_scores(n):
    p = forecasts(n)[1]
    yield p
    for value in EXTREMES:
        yield np.full(n, value, float)
        yield np.where(np.arange(n) % 3 == 0, value, p)
    yield np.resize(EXTREMES, n)
    yield np.resize([-1.7e308, 1.7e308, 0.0], n)
    yield np.resize([0.0, 5e-324], n)


def assert_are_probabilities(values):
    assert np.all((values >= 0) & (values <= 1))


@pytest.mark.parametrize("name", METRICS + FITS)
def test_metrics_and_fits(name):
    results = []
    for n in SIZES:
        y = forecasts(n)[0]
        for score in extreme_scores(n):
            for w in (None, np.resize([1.0, 0.0, 1e-200, 3.0], n)):
                with suppress(ValueError):  # a bounds check raises IndexError
                    results.append(call(name, y, score, sample_weight=w, nan_policy="omit"))
    results = np.concatenate(results)
    if name in FITS:
        assert_are_probabilities(results)
    elif name == "reliability_curve":  # whose empty bins are NaN
        assert not np.any(np.isinf(results) | (results < 0))
    else:
        assert np.all(np.isfinite(results))


@pytest.mark.parametrize("name", POOLS)
def test_pools(name):
    for n in SIZES[:-1]:
        for score in extreme_scores(n):
            for n_models in (1, 5, 200):
                P = np.resize(score, (n_models, n))
                if np.any((P < 0) | (P > 1)):
                    with pytest.raises(ValueError, match=r"\[0, 1\]"):
                        getattr(fastcal, name)(P, nan_policy="omit")
                else:
                    pooled = getattr(fastcal, name)(P, nan_policy="omit")
                    assert_are_probabilities(pooled[~np.isnan(score)])


@pytest.mark.parametrize("name", FITS)
def test_predictions(name):
    fitted = getattr(fastcal, name)(*forecasts(100))
    for score in extreme_scores(TILE + 3):
        if name in ("fit_platt", "fit_beta"):
            score = score.clip(0, 1)
        assert_are_probabilities(fitted.predict(score, nan_policy="omit")[~np.isnan(score)])


def test_pav():
    fits = []
    for values in extreme_scores(TILE + 3):
        with suppress(ValueError):
            fits.append(fastcal.pav(values))
    assert np.all(np.isfinite(fits))
    assert np.all(np.diff(fits) >= 0)
