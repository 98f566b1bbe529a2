"""Isotonic fits and equal-mass bins are exact in Dask, and move a bounded number of rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcal
from fastcal import _sifting, reference
from tests.support import assert_matches, forecasts, real_scores, samples

da = pytest.importorskip("dask.array")

N = 200_000


def in_chunks(*arrays, size=N // 7):
    return [None if array is None else da.from_array(array, size) for array in arrays]


@given(samples(real_scores), st.integers(5, 40), st.booleans())
def test_isotonic_agrees_with_its_twin(sample, size, strict):
    y, score, w = sample
    *lazy, weights = in_chunks(y, score, w, size=size)
    ours = fastcal.fit_isotonic(*lazy, sample_weight=weights, strict=strict)
    in_memory = fastcal.fit_isotonic(y, score, sample_weight=w, strict=strict)
    twin = in_memory if strict else reference.fit_isotonic(y, score, sample_weight=w)
    assert_matches(ours.predict(score), twin.predict(score))


@given(samples(), st.integers(5, 40), st.integers(1, 12))
def test_ace_agrees_with_its_twin(sample, size, n_bins):
    y, p, w = sample
    *lazy, weights = in_chunks(y, p, w, size=size)
    ours = fastcal.ace(*lazy, sample_weight=weights, n_bins=n_bins)
    assert_matches(ours, reference.ace(y, p, sample_weight=w, n_bins=n_bins))


def hidden_from_the_subsample(p):
    """Nearly all rows lie within 1e-9 of each other, and none of those that are sampled."""
    scores = 0.5 + 1e-9 * p
    for start in range(0, N, N // 7):
        scores[start : start + N // 7 : max(N // _sifting._EXAMPLES, 32) | 1] = 0.9
    return scores


SHAPES = {
    "spread": lambda p: p,
    "tied": lambda p: p.round(2),
    "half at one value": lambda p: np.where((p > 0.2) & (p < 0.6), 0.4, p),
    "tiny": lambda p: p**200,
    "hidden cluster": hidden_from_the_subsample,
    "constant": lambda p: np.full(N, 0.3),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_few_rows_decide_a_long_sample(shape, monkeypatch):
    monkeypatch.setattr(_sifting, "MAX_KEPT", N // 50)
    y, p = forecasts(N)
    p = SHAPES[shape](p)
    assert fastcal.fit_isotonic(*in_chunks(y, p)) == fastcal.fit_isotonic(y, p)
    ours = fastcal.reliability_curve(*in_chunks(y, p), strategy="quantile")
    expected = fastcal.reliability_curve(y, p, strategy="quantile")
    np.testing.assert_array_equal(ours.edges, expected.edges)
    np.testing.assert_array_equal(ours.count, expected.count)
    np.testing.assert_allclose(ours.mean_prob, expected.mean_prob, rtol=1e-11)


def test_sorted_scores_of_both_signs_near_the_largest_float():
    y, p = forecasts(N)
    order = p.argsort()
    y, score = y[order], (2 * p[order] - 1) * 1.7e308
    assert fastcal.fit_isotonic(*in_chunks(y, score)) == fastcal.fit_isotonic(y, score)


def test_data_whose_every_row_matters_is_refused_rather_than_gathered(monkeypatch):
    # Outcomes alternate along the scores, so no count can rule out a boundary anywhere.
    y, p = np.arange(N) % 2, np.linspace(0, 1, N)
    assert fastcal.fit_isotonic(*in_chunks(y, p)) == fastcal.fit_isotonic(y, p)
    monkeypatch.setattr(_sifting, "MAX_KEPT", N // 10)
    with pytest.raises(ValueError, match="more than 20,000 distinct scores"):
        fastcal.fit_isotonic(*in_chunks(y, p))
