"""Sizes on both sides of every point where a kernel changes its way of working."""

import numpy as np
import pytest
from scipy.special import expit

import fastcal
from fastcal import reference
from fastcal._inputs.containers import BLOCK
from fastcal._logistic import WARM_START_FROM
from fastcal._ordering import CONDENSE_FROM
from fastcal.kernels._histogram import MAX_COPIED_BINS
from fastcal.kernels._lanes import LANES
from fastcal.kernels._launcher import CHUNK, PARALLEL_COST
from fastcal.kernels._vector import TILE
from tests.support import POOLS, around, assert_matches, forecasts

# A value costs 1, 2 or 4, depending on the kernel.
SIZES = around(
    4,
    LANES,
    5 * LANES,
    TILE,
    2 * TILE,
    CHUNK,
    2 * CHUNK,
    *(PARALLEL_COST // cost for cost in (1, 2, 4)),
)


def assert_is_the_twin(name, y, p, rtol=1e-9, **options):
    ours, twin = getattr(fastcal, name)(y, p, **options), getattr(reference, name)(y, p, **options)
    if hasattr(twin, "predict"):
        assert_matches(ours.predict(p), twin.predict(p), atol=3e-7 if "strict" in options else 1e-8)
    else:
        assert_matches(ours, twin, rtol=rtol)


def with_weights(n):
    return {"sample_weight": np.random.default_rng(n).integers(0, 4, n) + (np.arange(n) < 2)}


@pytest.mark.parametrize("n", SIZES)
def test_one_pass_metrics(n):
    y, p = forecasts(n, n)
    for name in ("binned_metrics", "brier_score", "log_loss"):
        assert_is_the_twin(name, y, p)
        assert_is_the_twin(name, y, p, **with_weights(n))


@pytest.mark.parametrize("n", around(TILE, CHUNK, 2 * CHUNK))
def test_smooth_ece_of_many_rows_is_that_of_their_counts(n):
    y, p = forecasts(n, n, decimals=2)
    (few_y, few_p), counts = np.unique([y, p], axis=1, return_counts=True)
    twin = reference.smooth_ece(few_y, few_p, sample_weight=counts)
    assert fastcal.smooth_ece(y, p) == pytest.approx(twin, abs=1e-5)


@pytest.mark.parametrize("n", sorted({*SIZES, *around(CONDENSE_FROM)}))
def test_ordered_rows(n):
    y, p = forecasts(n, n, decimals=4)
    y[:2] = 0, 1
    for name in ("ace", "roc_auc", "average_precision", "corp_decomposition", "fit_isotonic"):
        assert_is_the_twin(name, y, p)
        assert_is_the_twin(name, y, p, **with_weights(n))


@pytest.mark.parametrize("n", around(TILE, WARM_START_FROM))
def test_newton(n):
    y, p = forecasts(n, n)
    assert_is_the_twin("fit_platt", y, p)
    assert_is_the_twin("fit_platt", y, p, transform="identity", **with_weights(n))
    assert_is_the_twin("fit_beta", y, p)
    assert_is_the_twin("calibration_line", y, p, rtol=1e-5)


@pytest.mark.parametrize("n", SIZES)
def test_pools_and_pav(n):
    P = np.random.default_rng(n).random((5, n))
    for name in POOLS:
        assert_matches(getattr(fastcal, name)(P), getattr(reference, name)(P))
    rising = P[0] + np.linspace(0, 3, n)
    assert_matches(fastcal.pav(rising), reference.pav(rising))


@pytest.mark.parametrize("n", around(BLOCK))
def test_converted_blocks(n):
    y, p = forecasts(n)
    assert fastcal.binned_metrics(y, p.astype(">f8")) == fastcal.binned_metrics(y, p)


@pytest.mark.parametrize("n_bins", [*around(MAX_COPIED_BINS), 50_000])
def test_many_bins_over_several_chunks(n_bins):
    y, p = forecasts(5 * CHUNK + 3)
    assert_is_the_twin("binned_metrics", y, p, n_bins=n_bins)


@pytest.mark.parametrize(("n_models", "n"), [(PARALLEL_COST // 100, 101), (3, 2 * CHUNK + 1)])
@pytest.mark.parametrize("name", ["ece", "ace", "roc_auc", "log_loss"])
def test_batches_spread_over_threads(name, n_models, n):
    y, p = (values.reshape(n_models, n) for values in forecasts(n_models * n))
    singles = [getattr(fastcal, name)(*row) for row in zip(y, p, strict=True)]
    assert_matches(getattr(fastcal, name)(y, p, axis=1), singles)


N = CONDENSE_FROM + 5000
AWKWARD = {
    "sorted": lambda u: np.sort(u),
    "two values": lambda u: np.where(u < 0.3, 0.2, 0.6),
    "constant": lambda u: np.full(N, 0.3),
    "half exactly 0": lambda u: np.maximum(2 * u - 1, 0),
    "a heavy value in the middle": lambda u: np.where(abs(u - 0.5) < 0.1, 0.5, u),
    "piled at both ends": lambda u: expit(80 * (u - 0.5)),
    "300 orders of magnitude": lambda u: 10 ** (-300 * u),
    "neighbouring floats": lambda u: 0.5 + np.floor(5000 * u) * 2.0**-53,
    "neighbouring floats and outliers": lambda u: np.r_[
        0, 1, 0.5 + np.floor(5000 * u[2:]) * 2.0**-53
    ],
    "periodic": lambda u: np.where(np.arange(N) % 5 == 0, 0.9, u / 100),
}


@pytest.mark.parametrize("shape", AWKWARD)
@pytest.mark.parametrize("signal", ["none", "rising", "falling", "separable", "rare"])
def test_buckets_are_exact_for_awkward_scores(monkeypatch, shape, signal):
    monkeypatch.setattr("fastcal._sifting._crowded_share", lambda *_: 0.0)  # so none skips them
    rng = np.random.default_rng(0)
    p = AWKWARD[shape](rng.random(N))
    rank = p.argsort().argsort() / N
    chance = {"none": 0.4, "rising": rank, "falling": 1 - rank, "separable": rank > 0.6}
    y = (rng.random(N) < chance.get(signal, rank / 2000)).astype(np.int64)
    for name in ("roc_auc", "ace", "fit_isotonic"):
        assert_is_the_twin(name, y, p)
    assert_is_the_twin("fit_isotonic", y, p, sample_weight=rng.exponential(size=N))


def test_more_isotonic_blocks_than_usual():
    p = np.linspace(0, 1, 3000).repeat(2)
    y = np.tile([0, 1], 3000)
    assert_is_the_twin("fit_isotonic", y, p, sample_weight=np.where(y, p, 1 - p) + 0.01)
