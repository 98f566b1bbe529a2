"""Other libraries' numbers on real forecasts, with their ties and their values near 0 and 1."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import logit
from sklearn import metrics
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression

import fastcal
from fastcal import reference
from tests.support import assert_matches

FORECASTERS = ["NOAA", "SIDC", "ASSA", "MCSTAT", "DAFFS"]


@pytest.fixture(scope="module", params=[*FORECASTERS, "CIFAR-10 top label", "CIFAR-10 cat"])
def sample(request, shared_data):
    if request.param in FORECASTERS:
        flares = pd.read_csv(shared_data / "solar_flares_c1.csv")[["y", request.param]].dropna()
        return flares.y.to_numpy(), flares[request.param].to_numpy()
    table = pd.read_csv(shared_data / "cifar10_vgg_probs.csv").to_numpy()
    label, P = table[:, 0], table[:, 1:]
    if request.param == "CIFAR-10 cat":
        return (label == 3).astype(int), P[:, 3].copy()
    return (P.argmax(axis=1) == label).astype(int), P.max(axis=1)


def within(sample, margin):
    """The rows that are further than `margin` from 0 and 1, where conventions differ."""
    y, p = sample
    kept = (p > margin) & (p < 1 - margin)
    return y[kept], p[kept]


def test_scores_are_scikit_learns(sample):
    assert_matches(fastcal.brier_score(*sample), metrics.brier_score_loss(*sample))
    assert_matches(fastcal.log_loss(*sample, eps=np.finfo(float).eps), metrics.log_loss(*sample))
    assert_matches(fastcal.roc_auc(*sample), metrics.roc_auc_score(*sample))
    assert_matches(fastcal.average_precision(*sample), metrics.average_precision_score(*sample))


def test_smooth_ece_is_relplots(sample):
    y, p = within(sample, 0.01)
    assert fastcal.smooth_ece(y, p) == approx(pytest.importorskip("relplot").smECE(p, y), abs=0.002)


def test_the_calibration_line_is_statsmodels(sample):
    y, p = within(sample, 1e-15)
    peer = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=False)
    line = fastcal.calibration_line(y, p)
    ours = [line.intercept, line.slope, line.intercept_se, line.slope_se]
    assert ours == approx([*peer.params, *peer.bse], rel=1e-6)


def test_platt_is_scikit_learns(sample):
    y, p = sample
    fit = fastcal.fit_platt(y, p, transform="identity")
    assert (-fit.slope, -fit.intercept) == approx(_sigmoid_calibration(p, y), rel=1e-4)


def test_isotonic_is_scikit_learns(sample):
    y, p = sample
    peer = IsotonicRegression(out_of_bounds="clip").fit(p[::2], y[::2])
    assert_matches(fastcal.fit_isotonic(y[::2], p[::2], smooth=False).predict(p), peer.predict(p))


@pytest.mark.filterwarnings("ignore")
def test_beta_is_betacals(sample):
    y, p = within(sample, 1e-15)
    peer = pytest.importorskip("betacal").BetaCalibration(parameters="abm").fit(p, y).predict(p)
    ours = fastcal.fit_beta(y, p).predict(p)
    # betacal stops at scikit-learn's default tolerance, so ours must be close and no less likely.
    assert ours == approx(peer, abs=2e-3)
    assert reference.log_loss(y, ours) <= reference.log_loss(y, peer) + 1e-12


@pytest.mark.filterwarnings("ignore:All-NaN slice")
def test_venn_abers_is_the_venn_abers_packages(sample):
    y, p = (values[:2000] for values in sample)
    peer, both_classes = pytest.importorskip("venn_abers").VennAbers(), np.c_[1 - p, p]
    peer.fit(both_classes[::2], y[::2])
    merged, interval = peer.predict_proba(both_classes)
    ours = fastcal.fit_venn_abers(y[::2], p[::2])
    assert_matches(np.transpose(tuple(ours.predict_interval(p))), interval)
    assert_matches(ours.predict(p), merged[:, 1])
