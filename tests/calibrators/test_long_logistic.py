"""Long samples are fitted through a short stand-in, which must cost no promised accuracy."""

import numpy as np
import pytest
from scipy.special import expit, logit

import fastcal
from fastcal import _logistic, reference

N = _logistic.ROUGH_FROM
RNG = np.random.default_rng(0)
Z, U = RNG.normal(size=N), RNG.random(N)

PROBABILITIES = {
    "ordinary": RNG.beta(2, 3, N),
    "rare": RNG.beta(0.5, 4000, N),
    "piled at the ends": RNG.beta(0.05, 0.05, N),
    "tied, with 0 and 1": RNG.integers(0, 21, N) / 20,
    "within one cell": 0.3 + 1e-4 * Z,
    "down to 1e-130": expit(60 * Z),
    "a few floats from 1": 1 - RNG.beta(0.3, 1e12, N),
    "float32": expit(6 * Z).astype(np.float32),
}
SCORES = {
    "margins": 3 * Z,
    "far from zero": 1000 + Z,
    "one outlier": np.r_[0, 1000 + Z[1:]],
    "heavy tail": np.exp(3 * Z),
    "huge": 1e300 * Z,
    "tiny": 1e-300 * Z,
}


def outcomes(score, steepness):
    standard = (score - score.mean()) / score.std()
    return expit(steepness * standard - 1) > U


def assert_is_the_fit_to_every_row(monkeypatch, fit, y, score, **options):
    ours = fit(y, score, **options).predict(score)
    monkeypatch.setattr(_logistic, "WARM_START_FROM", np.inf)
    exact = fit(y, score, **options).predict(score)
    readable = (exact > 1e-7) & (exact < 1 - 1e-7)  # nearer to 1, rounding hides the logit
    np.testing.assert_allclose(logit(ours[readable]), logit(exact[readable]), rtol=0, atol=1e-6)


@pytest.mark.parametrize("steepness", [1, 12])
@pytest.mark.parametrize("name", PROBABILITIES)
@pytest.mark.parametrize("fit", [fastcal.fit_platt, fastcal.fit_beta])
def test_probabilities(monkeypatch, fit, name, steepness):
    p = PROBABILITIES[name]
    y = outcomes(logit(p.astype(float).clip(1e-300, 1 - 1e-16)), steepness)
    assert_is_the_fit_to_every_row(monkeypatch, fit, y, p)


@pytest.mark.parametrize("steepness", [1, 12])
@pytest.mark.parametrize("name", SCORES)
def test_scores(monkeypatch, name, steepness):
    y, score = outcomes(Z, steepness), SCORES[name]
    assert_is_the_fit_to_every_row(monkeypatch, fastcal.fit_platt, y, score, transform="identity")


def test_a_weighted_batch_with_missing_rows_and_a_clamp_that_bites():
    P = np.array([PROBABILITIES["ordinary"], expit(4 * Z)])
    P[1, ::5] = np.nan
    y, w = expit(Z) > U, RNG.integers(0, 3, N)
    fitted = fastcal.fit_platt(y, P, eps=0.05, sample_weight=w, axis=-1, nan_policy="omit")
    for p, slope, intercept in zip(P, fitted.slope, fitted.intercept, strict=True):
        twin = reference.fit_platt(y, np.nan_to_num(p), eps=0.05, sample_weight=w * (p == p))
        assert (slope, intercept) == pytest.approx((twin.slope, twin.intercept), abs=1e-7)


def test_an_ordinary_line_needs_no_pass_of_its_own_and_keeps_its_standard_errors(monkeypatch):
    p, scan, lengths = PROBABILITIES["ordinary"], _logistic.scan, []

    def noting_the_length(reducer, sample, *rest):
        lengths.append(sample.n)
        return scan(reducer, sample, *rest)

    monkeypatch.setattr(_logistic, "scan", noting_the_length)
    line = fastcal.calibration_line(p**1.1 > U, p)
    assert 0 < max(lengths) < N / 20
    assert vars(line) == pytest.approx(vars(reference.calibration_line(p**1.1 > U, p)), rel=1e-6)
