"""The calibration slope and its two intercepts."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import logit

import fastcal
from fastcal import reference
from tests.support import assert_matches, forecasts

Y, P = forecasts(600)
COUNTS = np.random.default_rng(1).integers(1, 5, 600)
PATIENTS = np.random.default_rng(2).integers(0, 150, 600)


def assert_is_statsmodels(line, weights, correction=1, **covariance):
    z, binomial = logit(P), sm.families.Binomial()
    joint = sm.GLM(Y, sm.add_constant(z), binomial, **weights).fit(tol=1e-13, **covariance)
    shift = sm.GLM(Y, np.ones_like(z), binomial, offset=z, **weights).fit(tol=1e-13, **covariance)
    estimates = [line.intercept, line.slope, line.in_the_large]
    assert estimates == approx([*joint.params, *shift.params], rel=1e-7)
    errors = [line.intercept_se, line.slope_se, line.in_the_large_se]
    assert errors == approx(np.r_[joint.bse, shift.bse] * np.sqrt(correction))


def test_is_statsmodels_logistic_regression():
    assert_is_statsmodels(fastcal.calibration_line(Y, P), {})


def test_frequency_weights_are_statsmodels():
    line = fastcal.calibration_line(Y, P, sample_weight=COUNTS, weight_kind="frequency")
    assert_is_statsmodels(line, {"freq_weights": COUNTS})


def test_sampling_weights_get_sandwich_errors():
    line = fastcal.calibration_line(Y, P, sample_weight=COUNTS * 100, weight_kind="sampling")
    assert_is_statsmodels(line, {"var_weights": COUNTS * 100}, cov_type="HC0")


def test_groups_get_cluster_robust_errors():
    line = fastcal.calibration_line(Y, P, groups=PATIENTS)
    n_groups = len(set(PATIENTS))
    clusters = {"groups": PATIENTS, "use_correction": False}
    assert_is_statsmodels(
        line, {}, n_groups / (n_groups - 1), cov_type="cluster", cov_kwds=clusters
    )


@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("groups", [None, PATIENTS], ids=["rows", "groups"])
def test_matches_the_twin(kind, decimals, groups):
    y, p = forecasts(600, decimals=decimals)
    options = {"groups": groups, "sample_weight": COUNTS - 1 if kind else None, "weight_kind": kind}
    ours = fastcal.calibration_line(y, p, **options)
    assert_matches(ours, reference.calibration_line(y, p, **options), rtol=1e-6)


def test_the_two_intercepts_differ():
    # Both groups are half positive, so the line is flat. A shift of -ln 2 gives 1/3 and 2/3.
    line = fastcal.calibration_line([0, 1, 0, 1], [0.5, 0.5, 0.8, 0.8])
    assert (line.slope, line.intercept, line.in_the_large) == approx((0, 0, -np.log(2)), abs=1e-9)


def test_repeated_rows_do_not_pass_for_evidence():
    y, p, patient = Y[:100], P[:100], np.arange(100)
    once = fastcal.calibration_line(y, p, groups=patient)
    tenfold = fastcal.calibration_line(y.repeat(10), p.repeat(10), groups=patient.repeat(10))
    assert tenfold.slope_se == approx(once.slope_se, rel=0.01)
    assert tenfold.in_the_large_se == approx(once.in_the_large_se, rel=0.01)


@pytest.mark.parametrize(
    ("y", "p", "cause"),
    [
        ([1, 1, 1], [0.2, 0.5, 0.7], "class"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8], "separa"),
        ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8], "separa"),
        ([0, 1, 0, 1], [0.3] * 4, "constant|same|equal"),
    ],
)
def test_a_line_that_does_not_exist_is_an_error(y, p, cause):
    with pytest.raises(ValueError, match=cause):
        fastcal.calibration_line(y, p)
