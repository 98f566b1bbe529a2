"""The kernels that a user's own compiled code may call."""

import numba
import numpy as np
import pytest

from fastcal import kernels, reference
from tests.support import assert_matches, forecasts

Y, P = map(np.array, zip(*(forecasts(700, seed, 2) for seed in range(5)), strict=True))


def test_from_a_users_njit_function():
    @numba.njit
    def everything(y, p, models):
        return (
            kernels.binned_metrics(y, p, 15),
            kernels.ece(y, p, 15),
            kernels.trimmed_mean(models, 0.2),
            kernels.geometric_mean(models, 1e-7),
            kernels.pav(p, y + 1.0),
            kernels.platt(y, p),
        )

    y, p = Y[0], P[0]
    binned, ece, trimmed, geometric, fitted, line = everything(y, p, P)
    assert_matches(binned, reference.binned_metrics(y, p, n_bins=15))
    assert_matches(ece, reference.ece(y, p, n_bins=15))
    assert_matches(trimmed, reference.trimmed_mean(P))
    assert_matches(geometric, reference.geometric_mean(P))
    assert_matches(fitted, reference.pav(p, sample_weight=y + 1.0))
    twin = reference.fit_platt(y, p, transform="identity", smooth=False)
    assert tuple(line) == pytest.approx((twin.slope, twin.intercept), rel=1e-8)


def test_from_a_users_prange_loop():
    @numba.njit(parallel=True)
    def recalibrated_ece(y, p):
        out = np.empty(len(y))
        for k in numba.prange(len(y)):
            slope, intercept = kernels.platt(y[k], p[k])
            out[k] = kernels.ece(y[k], 1 / (1 + np.exp(-slope * p[k] - intercept)), 10)
        return out

    expected = [
        reference.ece(y, reference.fit_platt(y, p, transform="identity", smooth=False).predict(p))
        for y, p in zip(Y, P, strict=True)
    ]
    assert_matches(recalibrated_ece(Y, P), expected, rtol=1e-6)


def test_float32_keeps_its_own_bin_edges():
    assert kernels.ece(np.array([True, False]), np.float32([0.7, 0.75]), 10) == pytest.approx(0.225)


def test_whole_numbers_serve_as_scores_and_votes():
    score, votes = (100 * P[0]).astype(int), Y.astype(np.int8)
    assert kernels.platt(Y[0], score) == kernels.platt(Y[0], 1.0 * score)
    assert_matches(kernels.trimmed_mean(votes, 0.2), reference.trimmed_mean(Y))
