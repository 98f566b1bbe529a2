"""Temperature scaling: the optimum, the cases that have none, and probabilities as input."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, log_softmax, softmax

from fastcal import fit_temperature, multiclass, reference
from tests.multiclass.support import cifar, classifier, counts, network
from tests.support import assert_matches, forecasts


def assert_like_twin(y, values, **options):
    ours, twin = (fit(y, values, **options) for fit in (fit_temperature, reference.fit_temperature))
    assert ours.temperature == pytest.approx(twin.temperature, rel=1e-8)
    assert_matches(ours.predict(values), twin.predict(values), rtol=1e-6)


@pytest.mark.parametrize("shape", [(50, 2), (513, 10), (70, 32), (45, 1001)])
@pytest.mark.parametrize("order", "CF")
def test_twin(shape, order):
    y, z = network(*shape)
    z = np.asarray(z, order=order)
    assert_like_twin(y, z)
    assert_like_twin(y, z.astype(np.float32))
    assert_like_twin(y, z, sample_weight=counts(len(y)))
    assert_like_twin(y, softmax(z, axis=1), from_logits=False, eps=1e-4)


def test_one_logit_a_row():
    y, z = network(300, 2)
    margin = z[:, 1] - z[:, 0]
    assert_like_twin(y, margin)
    assert_like_twin(y, margin, sample_weight=counts(300))
    assert_like_twin(y, expit(margin), from_logits=False, eps=1e-4)
    expected = fit_temperature(y, z).temperature
    assert_matches(fit_temperature(2 * y - 1, margin[:, None]).temperature, expected)
    named = np.array(["ok", "fraud"])[y]
    assert_matches(fit_temperature(named, margin, pos_label="fraud").temperature, expected)


@pytest.mark.parametrize("arrangement", ["shuffled", "by label", "by error"])
def test_a_start_from_a_subsample_reaches_the_optimum(arrangement):
    y, z = network(45_000, 4)
    keys = {"shuffled": 0 * y, "by label": y, "by error": z.argmax(axis=1) != y}[arrangement]
    y, z = (array[keys.argsort(kind="stable")] for array in (y, z))
    residual = fit_temperature(y, z).predict(z) - np.eye(4)[y]
    assert abs((residual * z).sum(axis=1).mean()) < 1e-8


def test_a_subsample_without_errors_is_only_a_start():
    y = np.zeros(200_000, int)
    y[1:3] = 1
    expected = 2 / math.log(99_999)
    assert_matches(fit_temperature(y, np.tile([2.0, 0], (len(y), 1))).temperature, expected, 1e-8)
    assert_matches(fit_temperature(y, np.full(len(y), -2.0)).temperature, expected, 1e-8)


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9, 1e-200, 1e200])
def test_the_optimiser_does_not_stop_early(scale):
    for logits in ([[2 * scale, 0]] * 4, [-2 * scale] * 4):
        fitted = fit_temperature([0, 0, 0, 1], logits)
        assert fitted.temperature == pytest.approx(2 * scale / math.log(3), rel=1e-10, abs=0)


def test_an_offset_or_normalised_weights_change_nothing():
    y, z = network(200, 5)
    expected = fit_temperature(y, z).temperature
    assert_matches(fit_temperature(y, z + 1e6).temperature, expected, rtol=1e-8)
    for labels in (y, z.argmax(axis=1)):
        weighted = fit_temperature(labels, z, sample_weight=np.full(200, 1 / 200))
        assert_matches(weighted.temperature, fit_temperature(labels, z).temperature)


@given(st.data(), st.integers(1, 12), st.integers(2, 5), st.sampled_from([1e-3, 1, 50, 1e6]))
def test_the_loss_never_ends_above_its_value_at_1(data, n, n_classes, scale):
    z = scale * data.draw(arrays(float, (n, n_classes), elements=st.integers(-3, 3).map(float)))
    y = data.draw(arrays(int, n, elements=st.integers(0, n_classes - 1)))
    temperature = fit_temperature(y, z, from_logits=True).temperature
    before, after = (-log_softmax(z / t, axis=1)[np.arange(n), y].mean() for t in (1, temperature))
    assert 0 < temperature < math.inf
    assert after <= before + 1e-12


def test_no_wrong_row_gives_platts_targets_and_never_softens():
    fitted = fit_temperature([0] * 8, [[0.1, -0.1]] * 8)
    assert_matches(fitted.predict([[0.1, -0.1]]), [[0.9, 0.1]])
    assert fit_temperature([0] * 8, [[9, 0]] * 8).temperature == 1
    _, z = network(100, 5)
    assert_like_twin(z.argmax(axis=1), z / 10)


def test_logits_worse_than_chance_become_uniform():
    y, z = network(200, 4)
    assert_matches(fit_temperature(y, -z).predict(z), np.full(z.shape, 0.25), atol=1e-5)
    assert fit_temperature(y, np.full(z.shape, 3.0)).temperature == 1


def test_a_class_that_is_ruled_out():
    y, z = network(200, 4)
    masked = np.c_[z, np.full(200, -np.inf)]
    fitted = fit_temperature(y, masked)
    assert_matches(fitted.temperature, fit_temperature(y, z).temperature)
    assert not fitted.predict(masked)[:, 4].any()
    with pytest.raises(ValueError, match="ruled out"):
        fit_temperature(np.r_[4, y[1:]], masked)


@pytest.mark.parametrize("mask", [-1e4, -1e9, float(np.finfo(np.float32).min)])
def test_a_class_masked_with_a_large_number(mask):
    y, z = network(200, 4)
    masked = np.c_[z, np.full(200, mask)]
    assert_matches(fit_temperature(y, masked).temperature, fit_temperature(y, z).temperature)


def test_probabilities_are_not_taken_for_logits():
    y, P = classifier(100, 3)
    one_faulty = np.r_[P[:-1], [[0.5, 0.1, 0.1]]]
    for data in ((y, P), (y[:3], P[:3]), (y, P.round(1)), (y, one_faulty), forecasts(100)):
        with pytest.raises(ValueError, match="from_logits=False"):
            fit_temperature(*data)
    fitted = fit_temperature(y, np.log(P))
    assert_matches(fit_temperature(y, P, from_logits=False).temperature, fitted.temperature)
    assert_like_twin(y, expit(network(100, 3)[1]))
    with pytest.raises(ValueError, match="fitted to logits"):
        fitted.predict(P)
    assert_matches(fitted.predict(P, from_logits=True), softmax(P / fitted.temperature, axis=1))
    with pytest.raises(ValueError, match="fitted with from_logits=True"):
        fitted.predict(P, from_logits=False)


@pytest.mark.parametrize("n", [2000, 200_000])
def test_exact_zeros_get_a_clamp_chosen_by_likelihood(n):
    y, z = network(2 * n, 4)
    votes = np.random.default_rng(0).multinomial(20, softmax(z / 1.5, axis=1)) / 20
    chosen, tiny = (
        fit_temperature(y[:n], votes[:n], from_logits=False, eps=eps) for eps in (None, 1e-15)
    )
    losses = [multiclass.log_loss(y[n:], fitted.predict(votes[n:])) for fitted in (chosen, tiny)]
    assert 1e-3 <= chosen.eps <= 0.05
    assert losses[0] < losses[1] - 0.1


@pytest.mark.parametrize(
    ("logits", "options", "cause"),
    [
        ([[2, 0], [0, 2]], {"eps": 0.01}, "from_logits=False"),
        ([[2, 0], [0, 2]], {"pos_label": 1}, "labels="),
        ([2, -2], {"labels": [0, 1]}, "pos_label="),
        ([2, -2], {"from_logits": False}, "logits"),
        ([2, np.nan], {}, "missing"),
    ],
)
def test_the_cause_is_named(logits, options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_temperature([0, 1], logits, **options)


@pytest.mark.parametrize("decimals", [0, 6])
def test_percentages_are_not_taken_for_logits(decimals):
    y, z = network(500, 6)
    shares = (100 * softmax(z, axis=1)).round(decimals)
    rare = np.arange(500) % 20 == 0, np.linspace(0, 10, 500).round(decimals)
    for outcomes, values in ((y, shares), (y == 0, shares[:, 0]), rare):
        with pytest.raises(ValueError, match="look like percentages"):
            fit_temperature(outcomes, values)
        assert fit_temperature(outcomes, values, from_logits=True).temperature > 0
    with pytest.raises(ValueError, match="percentages"):
        fit_temperature(y, z).predict(shares)


def test_a_fit_to_one_logit_a_row_does_not_predict_from_probabilities():
    fitted, p = fit_temperature([1, 1, 1, 0], [2] * 4), np.linspace(0, 1, 2000)
    with pytest.raises(ValueError, match="look like probabilities"):
        fitted.predict(p)
    assert_matches(fitted.predict(p, from_logits=True), expit(p / fitted.temperature))
    for logits in (p[:20], np.full(100, 0.4), 1.5 * p):
        assert_matches(fitted.predict(logits), expit(logits / fitted.temperature))


def test_logits_that_are_all_positive_are_still_logits():
    y, z = network(500, 6)
    expected = fit_temperature(y, z).temperature
    assert fit_temperature(y, z - z.min()).temperature == pytest.approx(expected)
    assert fit_temperature([1, 1, 1, 0] * 5, [2] * 20).temperature == pytest.approx(2 / math.log(3))


def test_scikit_learn():
    calibration = pytest.importorskip("sklearn.calibration")
    if not hasattr(calibration, "_TemperatureScaling"):
        pytest.skip("this scikit-learn has no temperature scaling")
    y, z = network(500, 6)
    theirs = calibration._TemperatureScaling().fit(z, y, counts(500))
    ours = fit_temperature(y, z, sample_weight=counts(500))
    assert_matches(ours.predict(z), theirs.predict(z), rtol=1e-5)


def test_cifar_10(shared_data):
    y, P = cifar(shared_data)
    with pytest.raises(ValueError, match="look like probabilities"):
        fit_temperature(y, P)
    fitted = fit_temperature(y, P, from_logits=False)
    assert round(fitted.temperature, 2) == 1.69
    assert_like_twin(y, P, from_logits=False, eps=fitted.eps)
    assert (fitted.predict(P).argmax(axis=1) == P.argmax(axis=1)).all()
