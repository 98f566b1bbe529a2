"""The recipes in docs/metrics.md give the other libraries' numbers."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve

import fastcal
from tests.support import assert_matches, forecasts

Y, P = forecasts(3000)
WITH_ONES = np.r_[P[:-100], np.ones(100)]


def with_a_bin_for_one(y, p, **options):
    return sum(rows.mean() * fastcal.ece(y[rows], p[rows], **options) for rows in (p < 1, p == 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scikit_learns_log_loss_clips_by_dtype(dtype):
    p = WITH_ONES.astype(dtype)
    ours = fastcal.log_loss(Y, p, eps=np.finfo(p.dtype).eps)
    assert ours == approx(metrics.log_loss(Y, p), rel=10 * float(np.finfo(dtype).eps) + 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scikit_learns_curve(dtype):
    p = (0.75 * P).round(2).astype(dtype)  # values on the edges, and an empty bin
    curve = fastcal.reliability_curve(Y, p.astype(float), n_bins=5, closed="right")
    filled = curve.count > 0
    expected = calibration_curve(Y, p, n_bins=5, strategy="uniform")
    assert_matches((curve.frequency[filled], curve.mean_prob[filled]), expected)


def test_scikit_learns_quantile_curve():
    curve = fastcal.reliability_curve(Y, P, n_bins=5, strategy="quantile")
    expected = calibration_curve(Y, P, n_bins=5, strategy="quantile")
    assert_matches((curve.frequency, curve.mean_prob), expected)


def test_torchmetrics_calibration_error():
    functional = pytest.importorskip("torchmetrics.functional.classification")
    from torch import tensor

    def peer(p, y=Y, **options):
        return approx(functional.binary_calibration_error(tensor(p), tensor(y), **options).item())

    assert fastcal.ece(Y, P, n_bins=15) == peer(P)
    assert fastcal.ece(Y, P, n_bins=15, norm="l2") == peer(P, norm="l2")
    assert fastcal.mce(Y, P, n_bins=15) == peer(P, norm="max")
    assert fastcal.ece(Y, 8 * P - 4, n_bins=15, from_logits=True) == peer(8 * P - 4)
    y, p = np.array([1, 0]), np.array([0.95, 1])
    assert fastcal.ece(y, p, n_bins=15) != peer(p, y) == with_a_bin_for_one(y, p, n_bins=15)


def test_relplots_binned_ece():
    peer = pytest.importorskip("relplot.metrics").binnedECE
    assert fastcal.ece(Y, P) == approx(peer(P, Y))
    y, p = np.array([1, 0]), np.array([0.95, 1])
    assert fastcal.ece(y, p) != approx(peer(p, y)) == with_a_bin_for_one(y, p)


def test_relplot_halves_the_weight_of_0_and_1():
    peer = pytest.importorskip("relplot").smECE
    y, p = np.array([0, 0, 0, 1]), np.array([1, 1, 0.5, 0.5])
    halved = fastcal.smooth_ece(y, p, sample_weight=[0.5, 0.5, 1, 1])
    assert halved == approx(peer(p, y), abs=0.002)
