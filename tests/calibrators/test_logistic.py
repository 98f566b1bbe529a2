"""Platt scaling, beta calibration and the change of prior."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from sklearn.calibration import _sigmoid_calibration
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict, train_test_split

import fastcal
from fastcal import reference
from fastcal._logistic import CLAMPS
from tests.support import NEW_SCORES, assert_matches, forecasts, probabilities, samples

LOGIT_FITS = [fastcal.fit_platt, fastcal.fit_beta]
hundredths = st.integers(0, 100).map(lambda k: k / 100)
EXTREMES = np.r_[0, 5e-324, 10.0 ** np.arange(-300, -2), NEW_SCORES, 1 - 1e-9, 1 - 2**-53, 1]


def assert_same_at_the_fitted_rows(name, y, score, w, **options):
    ours = getattr(fastcal, name)(y, score, sample_weight=w, **options)
    twin = getattr(reference, name)(y, score, sample_weight=w, **options)
    fitted = score if w is None else score[w > 0]
    assert_matches(ours.predict(fitted), twin.predict(fitted), atol=1e-7)


@given(samples(hundredths))
def test_platt_on_the_logit_matches_the_twin(sample):
    assert_same_at_the_fitted_rows("fit_platt", *sample, eps=1e-4)


@given(samples(st.integers(-1000, 1000).map(float)), st.sampled_from([1e-12, 1, 1e12]))
def test_platt_on_any_score_matches_the_twin(sample, scale):
    y, score, w = sample
    assert_same_at_the_fitted_rows("fit_platt", y, score * scale, w, transform="identity")


@given(samples(hundredths))
def test_beta_matches_the_twin(sample):
    assert_same_at_the_fitted_rows("fit_beta", *sample, eps=1e-4)


@pytest.mark.parametrize("name", ["fit_platt", "fit_beta"])
@pytest.mark.parametrize("lowest", [0, 1e-40, 1e-3])
def test_the_default_clamp_matches_the_twin(name, lowest):
    y, p = forecasts(600, decimals=1)
    assert_same_at_the_fitted_rows(name, y, p.clip(lowest, 0.95), None)


def test_smooth_platt_is_scikit_learns():
    y, p = forecasts(2000)
    a, b = _sigmoid_calibration(p, y)  # CalibratedClassifierCV's fit, of 1 / (1 + exp(a s + b))
    fit = fastcal.fit_platt(y, p, transform="identity")
    assert (fit.slope, fit.intercept) == approx((-a, -b), rel=1e-4)


def test_plain_platt_is_statsmodels_logistic_regression():
    y, p = forecasts(2000)
    peer = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=False)
    fit = fastcal.fit_platt(y, p, smooth=False)
    assert (fit.intercept, fit.slope) == approx(tuple(peer.params), rel=1e-8)
    assert_matches(fit.predict(p), peer.predict(), rtol=1e-8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "truth",
    [lambda p: 0.1 + 0.7 * p, lambda p: 0.6 * (p - 0.3) ** 2 + 0.2 * p**4 + 0.2],
    ids=["free", "held monotone"],
)
def test_beta_is_betacals(truth):
    betacal = pytest.importorskip("betacal")
    rng = np.random.default_rng(0)
    p = rng.random(3000)
    y = (rng.random(3000) < truth(p)).astype(int)
    peer = betacal.BetaCalibration(parameters="abm").fit(p, y)
    ours = fastcal.fit_beta(y, p)
    # betacal stops at scikit-learn's default tolerance, so ours must be close and no less likely.
    assert ours.predict(NEW_SCORES) == approx(peer.predict(NEW_SCORES), abs=2e-3)
    assert reference.log_loss(y, ours.predict(p)) <= reference.log_loss(y, peer.predict(p)) + 1e-12


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e9, 0), (1e-9, 0), (1, 1e6), (1e200, 0)])
def test_separable_scores_at_any_scale_reach_platts_targets(scale, offset):
    score = np.array([-1.0, -1, 1, 1]) * scale + offset
    fit = fastcal.fit_platt([0, 0, 1, 1], score, transform="identity")
    assert fit.predict(score) == approx([0.25, 0.25, 0.75, 0.75], abs=1e-8)


def test_a_calibrated_model_is_left_alone():
    p = np.repeat([0.02, 0.1, 0.5], [50, 20, 10])
    y = np.repeat([1, 0, 1, 0, 1, 0], [1, 49, 2, 18, 5, 5])
    fit = fastcal.fit_platt(y, p, smooth=False)
    assert (fit.slope, fit.intercept) == approx((1, 0), abs=1e-9)
    assert fastcal.fit_beta(y, p).predict(p) == approx(p, abs=1e-8)


def test_constant_scores_give_the_rate():
    y, p, new = [0, 0, 0, 1], [0.6] * 4, [0.1, 0.6]
    assert fastcal.fit_beta(y, p).predict(new) == approx([0.25] * 2)
    # Platt's targets are 2/3 for the one positive and 1/5 for the three negatives.
    assert fastcal.fit_platt(y, p).predict(new) == approx([(2 / 3 + 3 / 5) / 4] * 2)


@pytest.mark.parametrize("fit", LOGIT_FITS)
def test_one_class_and_separable_data_give_platts_targets(fit):
    assert fit([0, 0, 1, 1], [0.2, 0.2, 0.6, 0.6]).predict([0.2, 0.6]) == approx([0.25, 0.75])
    assert fit([1, 1, 1], [0.2, 0.5, 0.6]).predict([0.1, 0.9]) == approx([0.8, 0.8])


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8]),
        ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8]),
        ([1, 1, 1], [0.1, 0.5, 0.8]),
    ],
    ids=["separable", "separable but for a tie", "one class"],
)
def test_maximum_likelihood_that_does_not_exist_points_to_smoothing(y, p):
    with pytest.raises(ValueError, match="smooth"):
        fastcal.fit_platt(y, p, smooth=False)


@pytest.mark.parametrize("fit", LOGIT_FITS)
@given(samples(probabilities))
def test_predictions_are_finite_and_monotone_whatever_the_data(fit, sample):
    y, p, w = sample
    predicted = fit(y, p, sample_weight=w).predict(EXTREMES)
    assert np.all((predicted >= 0) & (predicted <= 1))
    steps = np.diff(predicted)
    assert np.all(steps >= -1e-15) or (fit is fastcal.fit_platt and np.all(steps <= 1e-15))


def test_beta_where_rounding_lets_one_feature_separate_the_classes():
    p = [0.5, 2.0**-54, 2.0**-55]  # 1 - p is the same for the last two
    # No rising curve beats the flat one, at the mean of Platt's targets.
    assert fastcal.fit_beta([0, 1, 0], p).predict(p) == pytest.approx([(2 / 4 + 2 / 3) / 3] * 3)
    low, *_, high = fastcal.fit_beta([1, 0, 1], p).predict(sorted(p))
    assert 0.1 < low < high < 0.9


@pytest.mark.parametrize(("name", "options"), [("fit_platt", {"smooth": False}), ("fit_beta", {})])
@pytest.mark.parametrize("true_eps", [0.03, 0.002])
def test_the_clamp_is_chosen_by_likelihood_and_kept(name, options, true_eps):
    rng = np.random.default_rng(0)
    p = rng.beta(0.3, 0.3, 3000).round(1)
    y = (rng.random(3000) < np.clip(p, true_eps, 1 - true_eps)).astype(int)
    ours = getattr(fastcal, name)(y, p, **options)
    twins = [getattr(reference, name)(y, p, eps=eps, **options) for eps in CLAMPS]
    assert ours.eps == min(twins, key=lambda twin: reference.log_loss(y, twin.predict(p))).eps
    assert ours.predict([0, ours.eps / 2]).tolist() == ours.predict([ours.eps] * 2).tolist()
    assert getattr(fastcal, name)(y, p, eps=1e-6).eps == 1e-6


def test_a_forests_exact_zeros_do_not_wreck_platt(shared_data):
    table = pd.read_csv(shared_data / "telco_churn.csv", index_col="customerID", na_values=" ")
    y, features = table.pop("Churn").eq("Yes").to_numpy(), pd.get_dummies(table).fillna(0)
    forest = RandomForestClassifier(100, random_state=0)
    p = cross_val_predict(forest, features, y, cv=3, method="predict_proba")[:, 1]
    y_fit, y_new, p_fit, p_new = train_test_split(y, p, test_size=0.5, random_state=0, stratify=y)
    assert np.mean(p_fit == 0) > 0.05

    def held_out_loss(**options):
        return reference.log_loss(y_new, fastcal.fit_platt(y_fit, p_fit, **options).predict(p_new))

    chosen = held_out_loss()
    assert chosen == approx(0.433, abs=0.01)
    assert held_out_loss(eps=1e-15) > chosen + 0.03
    p_fit[np.argmin(p_fit)] = 1e-17
    assert held_out_loss() == approx(chosen, abs=1e-6)


@given(samples(), st.floats(0.001, 0.999), st.floats(0.001, 0.999))
def test_adjust_prior_matches_the_twin(sample, from_rate, to_rate):
    p, rates = sample[1], {"from_rate": from_rate, "to_rate": to_rate}
    assert_matches(fastcal.adjust_prior(p, **rates), reference.adjust_prior(p, **rates))


def test_adjust_prior_shifts_the_logit_and_keeps_certainty():
    p = np.array([0, 0.2, 0.5, 0.9, 1])
    adjusted = fastcal.adjust_prior(p, from_rate=0.5, to_rate=0.1)
    assert_matches(adjusted, expit(logit(p) + logit(0.1)))
    assert (adjusted[0], adjusted[-1]) == (0, 1)


@pytest.mark.parametrize("rate", [0, 1, 30, np.nan])
@pytest.mark.parametrize("name", ["from_rate", "to_rate"])
def test_adjust_prior_refuses_an_impossible_rate(name, rate):
    with pytest.raises(ValueError, match=name):
        fastcal.adjust_prior([0.5], **{"from_rate": 0.5, "to_rate": 0.5, name: rate})


@pytest.mark.parametrize("n", [100, 5000, 40_000])
@pytest.mark.parametrize("scores", [(0.0, 1.0), (0.2, 0.7)])
def test_beta_between_two_distinct_scores_does_not_depend_on_rounding(scores, n):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        high = rng.random(n) < 0.5
        y, p = rng.random(n) < 0.25 + 0.5 * high, np.where(high, *scores[::-1])
        ours, twin = (home.fit_beta(y, p, eps=0.01) for home in (fastcal, reference))
        assert (ours.a, ours.b, ours.c) == pytest.approx((twin.a, twin.b, twin.c), abs=1e-7)


def test_platt_converges_where_events_hold_next_to_none_of_the_weight():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        score, y, w = rng.random(3000), np.arange(3000) < 3, np.exp(9 * rng.normal(size=3000))
        p = fastcal.fit_platt(y, score, transform="identity", sample_weight=w).predict(score)
        events, others = w[y].sum(), w[~y].sum()
        residuals = w * (np.where(y, (events + 1) / (events + 2), 1 / (others + 2)) - p)
        assert [residuals.sum(), residuals @ score] == pytest.approx([0, 0], abs=1e-6 * (w @ p))
