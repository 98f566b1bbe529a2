"""PAV, isotonic regression and Venn-Abers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import isotonic_regression
from sklearn.isotonic import IsotonicRegression

import fastcal
from fastcal import reference
from fastcal.kernels._vector import TILE
from tests.support import assert_matches, forecasts, real_scores, samples

# np.interp, which the twin uses, overflows between knots that are a subnormal number apart.
spaced_scores = st.floats(-50, 50, width=32) | st.integers(-3, 3).map(float)


def probes(score):
    """The scores, the points half-way between them, and one past each end."""
    ordered = np.unique(score)
    return np.r_[ordered, ordered[:-1] / 2 + ordered[1:] / 2, ordered[0] - 1, ordered[-1] + 1]


def plain_fit(y, score, **options):
    return fastcal.fit_isotonic(y, score, smooth=False, **options)


@given(samples(st.floats(-100, 100)))
def test_pav_matches_the_twin(sample):
    _, values, w = sample
    assert_matches(fastcal.pav(values, sample_weight=w), reference.pav(values, sample_weight=w))


def test_pav_is_scipys():
    rng = np.random.default_rng(0)
    values, w = rng.normal(np.linspace(-3, 3, 5000)), rng.exponential(size=5000)
    assert_matches(fastcal.pav(values), isotonic_regression(values).x)
    assert_matches(fastcal.pav(values, sample_weight=w), isotonic_regression(values, weights=w).x)


@given(samples(spaced_scores), st.booleans(), st.booleans())
def test_isotonic_matches_the_twin(sample, smooth, strict):
    y, score, w = sample
    options = {"smooth": smooth, "strict": strict, "sample_weight": w}
    tolerance = 3e-7 if strict else 1e-9  # each tilts the flat ends by up to 1e-7 in its own way
    ours, twin = (
        fastcal.fit_isotonic(y, score, **options),
        reference.fit_isotonic(y, score, **options),
    )
    assert_matches(ours.predict(probes(score)), twin.predict(probes(score)), atol=tolerance)


@given(samples() | samples(real_scores), st.booleans(), st.booleans())
def test_isotonic_predictions_are_monotone_probabilities(sample, smooth, strict):
    y, score, w = sample
    fit = fastcal.fit_isotonic(y, score, smooth=smooth, strict=strict, sample_weight=w)
    predicted = fit.predict(np.sort(probes(score)))
    assert np.all(np.diff(predicted) >= 0)
    assert predicted[0] >= 0 and predicted[-1] <= 1
    assert not smooth or (predicted[0] > 0 and predicted[-1] < 1)


@pytest.mark.parametrize("decimals", [None, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_plain_isotonic_is_scikit_learns(decimals, weighted):
    y, p = forecasts(5000, decimals=decimals)
    w = np.random.default_rng(1).exponential(size=5000) if weighted else None
    peer = IsotonicRegression(out_of_bounds="clip").fit(p, y, sample_weight=w)
    assert_matches(plain_fit(y, p, sample_weight=w).predict(probes(p)), peer.predict(probes(p)))


@given(samples(spaced_scores))
def test_venn_abers_matches_refitting_for_every_score(sample):
    y, score, w = sample
    ours = fastcal.fit_venn_abers(y, score, sample_weight=w)
    twin = reference.fit_venn_abers(y, score, sample_weight=w)
    new = probes(score)
    assert_matches(tuple(ours.predict_interval(new)), twin.predict_interval(new))
    assert_matches(ours.predict(new), twin.predict(new))


@pytest.mark.filterwarnings("ignore:All-NaN slice")
def test_venn_abers_is_the_venn_abers_packages():
    peer = pytest.importorskip("venn_abers").VennAbers()
    (y, p), (_, new) = forecasts(800), forecasts(300, seed=1)
    peer.fit(np.c_[1 - p, p], y)
    merged, interval = peer.predict_proba(np.c_[1 - new, new])
    ours = fastcal.fit_venn_abers(y, p)
    assert_matches(np.transpose(tuple(ours.predict_interval(new))), interval)
    assert_matches(ours.predict(new), merged[:, 1])


# The values below are worked by hand.


def test_tied_scores_share_a_value():
    score = [0.1, 0.4, 0.4, 0.9]
    assert plain_fit([0, 0, 1, 1], score).predict(score) == approx([0, 0.5, 0.5, 1])


def test_close_scores_are_not_merged():
    score = np.float32([1e-7, 2e-7, 6e-7, 8e-7])
    assert plain_fit([0, 0, 1, 1], score).predict(score).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("low", [0.0, 0.3, -2.0, 1e300])
def test_neighbouring_floats_are_not_merged(low):
    score = [low, np.nextafter(low, np.inf)]
    assert plain_fit([0, 1], score).predict(score).tolist() == [0, 1]


def test_scores_whose_range_overflows():
    fit = plain_fit([0, 1], [-1.5e308, 1.5e308])
    assert fit.predict([-1.5e308, 0, 1.5e308]) == approx([0, 0.5, 1])


def test_flat_past_the_fitted_range():
    assert plain_fit([0, 1, 1], [0.3, 0.5, 0.7]).predict([0.1, 0.9]).tolist() == [0, 1]


def test_the_default_never_claims_certainty():
    score = [0.1, 0.4, 0.4, 0.9]
    assert fastcal.fit_isotonic([0, 0, 1, 1], score).predict(score) == approx(
        [0.25, 0.5, 0.5, 0.75]
    )


def test_a_row_of_weight_zero_leaves_no_knot():
    score = [0.1, 0.2, 0.3, 0.4]
    fit = plain_fit([0, 1, 0, 1], score, sample_weight=[1, 0, 1, 1])
    assert fit.predict(score).tolist() == [0, 0, 0, 1]


def test_strict_keeps_the_ranking():
    y, score = [0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8]
    assert fastcal.roc_auc(y, plain_fit(y, score, strict=True).predict(score)) == 0.75
    assert fastcal.roc_auc(y, plain_fit(y, score).predict(score)) == 0.875


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("n", [4, 30, 2000])
def test_strict_is_strictly_increasing_over_the_whole_fitted_range(smooth, n):
    for seed in range(20):
        y, p = forecasts(n, seed)
        fit = fastcal.fit_isotonic(y, p, smooth=smooth, strict=True)
        assert np.all(np.diff(fit.predict(np.linspace(p.min(), p.max(), 500))) > 0), seed


@pytest.mark.parametrize("scale", [1e6, 1e12, 1e18, 1e100])
def test_venn_abers_keeps_its_test_case_beside_huge_weights(scale):
    rng = np.random.default_rng(1)
    p, w = rng.random(500), scale * rng.exponential(size=500)
    y, new = rng.random(500) < p, np.r_[0, p[::25], rng.random(20), 1]
    expected = reference.fit_venn_abers(y[9:], p[9:], sample_weight=w[9:]).predict_interval(new)
    p[:9] = np.nan
    fitted = fastcal.fit_venn_abers(y, p, sample_weight=w, nan_policy="omit")
    np.testing.assert_allclose(fitted.predict_interval(new), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("weight", [1 / 300, 0.1, 0.7])
def test_rounding_in_weights_leaves_no_plateau_in_a_strict_fit(weight):
    rng, p = np.random.default_rng(0), np.linspace(0, 1, 300)
    Y, options = rng.random((50, 300)) < p, {"strict": True, "smooth": False}
    for y in Y:
        fitted = fastcal.fit_isotonic(y, p, sample_weight=np.full(300, weight), **options)
        assert_matches(fitted.predict(p), fastcal.fit_isotonic(y, p, **options).predict(p))
        assert (np.diff(fitted.predict(p)) > 0).all()


def test_interpolation_between_knots_a_few_subnormal_numbers_apart():
    least = 5e-324
    fit = plain_fit([0, 1], [0, 4 * least])
    assert fit.predict([-np.inf, least, 2 * least, 1e300]).tolist() == [0, 0.25, 0.5, 1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dips", [[], [0], [TILE - 1], [TILE], [2 * TILE + 40, 3 * TILE], [-1]])
@pytest.mark.parametrize("depth", [1, 100, 1e6])
def test_pav_of_a_sequence_that_nearly_always_rises(dips, depth, weighted):
    values = np.arange(4 * TILE + 7.0)
    w = 1.0 + values % 3 if weighted else None
    for sign in (-1, 1):
        changed = values.copy()
        changed[dips] += sign * depth
        expected = isotonic_regression(changed, weights=w).x
        assert_matches(fastcal.pav(changed, sample_weight=w), expected)


def test_venn_abers_bounds_are_the_same_for_any_container():
    y, p = forecasts(200)
    fit, new = fastcal.fit_venn_abers(y, p), np.append(probes(p), np.nan)
    of_list = fit.predict_interval(new.tolist(), nan_policy="omit")
    np.testing.assert_array_equal(fit.predict_interval(new, nan_policy="omit"), of_list)
    assert np.shape(fit.predict_interval(new[:0])) == (2, 0)
    with pytest.raises(ValueError, match=f"position {len(new) - 1}"):
        fit.predict_interval(new)
