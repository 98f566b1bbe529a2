import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcal
from fastcal import fit_pool, reference
from fastcal._logistic import WARM_START_FROM
from fastcal.calibrators.pool.fitting import MAX_WEIGHTS
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._vector import TILE
from fastcal.reference.fitted_pools import row_losses
from tests.selection.forecasters import forecasters, named
from tests.support import POOLS, around, assert_matches, probabilities, run_python

Y, P = forecasters(400)
METHODS = ["linear", "logit", "best", *POOLS]
OPTIMISED = [(method, scoring) for method in ("linear", "logit") for scoring in ("brier", "log")]


def loss(pool, y, P, scoring):
    return row_losses(y, pool.predict(P), scoring).mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scoring", ["brier", "log"])
@pytest.mark.parametrize("decimals", [None, 1])
def test_against_the_twin(method, scoring, decimals):
    y, P = forecasters(300, 5, decimals=decimals)
    weights = np.random.default_rng(0).uniform(0.1, 2, 300) if decimals else None
    options = {"method": method, "scoring": scoring, "sample_weight": weights}
    ours, twin = fit_pool(y, P, **options), reference.fit_pool(y, P, **options)
    assert ours.eps == twin.eps
    assert_matches(ours.weights, twin.weights, atol=2e-6)
    assert_matches(ours.predict(P), twin.predict(P), atol=2e-6)


@pytest.mark.parametrize("n", around(TILE // 2, CHUNK, WARM_START_FROM))
def test_sizes_around_each_threshold(n):
    y, P = forecasters(n, 2)
    gap = P[0] - P[1]
    assert fit_pool(y, P).weights[0] == pytest.approx(gap @ (y - P[1]) / (gap @ gap), abs=1e-9)
    # Where both weights are free, the log loss has no slope between them.
    pool = fit_pool(y, P, method="logit", eps=1e-12)
    logits = np.log(P / (1 - P))
    assert np.mean((pool.predict(P) - y) * (logits[0] - logits[1])) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("n_models", [1, 2, 3, 6, 11, 12, 40])
def test_any_number_of_models_meets_the_conditions_for_a_minimum(n_models):
    y, P = forecasters(500, n_models)
    weights = fit_pool(y, P).weights
    slopes = P @ (weights @ P - y) / 500
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert_matches(slopes[weights > 0], np.full((weights > 0).sum(), slopes.min()), atol=1e-9)


@pytest.mark.parametrize(("method", "scoring"), OPTIMISED[:2] + OPTIMISED[3:])
@given(st.lists(st.tuples(st.integers(0, 1), *[probabilities] * 3), min_size=1, max_size=20))
def test_a_convex_fit_is_no_worse_than_any_model_or_equal_weights(method, scoring, rows):
    y, *P = map(np.array, zip(*rows, strict=True))
    pool = fit_pool(y, P, method=method, scoring=scoring)
    mean = fastcal.arithmetic_mean
    if method == "logit":
        mean = lambda P, weights: fastcal.logit_mean(P, weights=weights, eps=pool.eps)  # noqa: E731
    rivals = [row_losses(y, mean(P, weights=w), scoring).mean() for w in [*np.eye(3), np.ones(3)]]
    assert pool.weights.min() >= 0 and pool.weights.sum() == pytest.approx(1)
    assert loss(pool, y, P, scoring) <= min(rivals) * (1 + 1e-6) + 1e-9


@pytest.mark.parametrize(("method", "scoring"), OPTIMISED)
def test_copies_of_a_model_share_its_weight(method, scoring):
    alone = fit_pool(Y, P, method=method, scoring=scoring)
    top = alone.weights.argmax()
    twice = fit_pool(Y, [*P, P[top]], method=method, scoring=scoring)
    assert_matches(twice.weights[[top, -1]], np.full(2, alone.weights[top] / 2), atol=1e-3)
    assert_matches(twice.predict([*P, P[top]]), alone.predict(P), atol=1e-6)


@pytest.mark.parametrize("method", ["linear", "logit", "best", "geometric_mean"])
@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_weights_repeat_or_drop_rows_at_any_scale(method, scale):
    counts, rounded = np.arange(len(Y)) % 4, P.round(1)
    weighted = fit_pool(Y, rounded, method=method, sample_weight=counts * scale)
    repeated = fit_pool(Y.repeat(counts), rounded.repeat(counts, axis=1), method=method)
    assert (weighted.eps, weighted.n_dropped) == (repeated.eps, 0)
    assert_matches(weighted.weights, repeated.weights, atol=1e-7)


@pytest.mark.parametrize(
    "hold",
    [list, named, np.ndarray.tolist, np.asfortranarray, lambda P: P.astype(">f8")]
    + [lambda P, table=table: table(named(P)) for table in (pd.DataFrame, pl.DataFrame, pa.table)]
    + [lambda P: pd.DataFrame(named(P)).astype("Float64"), lambda P: [p[:, None] for p in P]],
)
def test_every_container_gives_the_same_fit(hold):
    pool, expected = fit_pool(pd.Series(Y), hold(P)), fit_pool(Y, P)
    assert_matches(pool.weights, expected.weights)
    assert_matches(np.ravel(pool.predict(hold(P))), expected.predict(P))


def test_labels_and_the_model_axis():
    expected = fit_pool(Y, P)
    assert fit_pool(2 * Y - 1, P) == expected
    assert fit_pool(np.where(Y, "flare", "quiet"), P, pos_label="flare") == expected
    by_column = fit_pool(Y, P.T, model_axis=1)
    assert_matches(by_column.predict(P.T), expected.predict(P))
    assert_matches(by_column.predict(P, model_axis=0), expected.predict(P))
    assert by_column.predict(P[:, 0]) == pytest.approx(expected.predict(P)[0])


def test_models_are_matched_by_name():
    pool = fit_pool(Y, named(P))
    assert_matches(pool.predict(pd.DataFrame(named(P))[list("dcba")]), pool.predict(P))
    case = pd.DataFrame(named(P))[list("dcba")].iloc[0]
    assert pool.predict(case) == pytest.approx(pool.predict(P)[0])
    with pytest.raises(ValueError, match="expected the models"):
        pool.predict(dict(zip("abcx", P, strict=True)))
    with pytest.raises(ValueError, match="4 models, but was given 3"):
        pool.predict(P[:3])


def test_missing_values():
    holed = P.copy()
    holed[0, :10] = holed[1, 5:20] = np.nan
    with pytest.raises(ValueError, match="nan_policy"):
        fit_pool(Y, holed)
    pool = fit_pool(Y, holed, nan_policy="omit")
    assert pool.n_dropped == 20
    assert_matches(pool.weights, fit_pool(Y[20:], P[:, 20:]).weights)
    best = fit_pool([1], [[0.9], [0.5], [0.1]], method="best", k=1)
    assert best.predict([0.7, np.nan, np.nan]) == 0.7
    cases = [[0.7, np.nan, np.nan], [np.nan, 0.2, np.nan], [0.1, 0.4, np.nan]]
    assert_matches(best.predict(cases, nan_policy="omit"), [0.7, 0.3, np.nan])


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((Y, P.T), {}, "model_axis=1"),
        ((Y, P[0]), {}, r"pass \[p\]"),
        ((Y[1:], P), {}, "399"),
        ((Y, [np.c_[1 - p, p] for p in P]), {}, r"\[:, 1\]"),
        ((Y, named([P[0], P[1] * 9 - 4])), {}, "'b'.*logits"),
        ((Y + 1, P), {}, "pos_label"),
        ((Y, {1: P[0], "1": P[1]}), {}, "two models are named"),
        ((Y, P * np.nan), {"nan_policy": "omit"}, "no rows"),
        ((Y, P), {"sample_weight": 0 * Y}, "zero"),
        ((Y, P), {"sample_weight": Y - 1}, "negative"),
        ((Y, P), {"method": "stack"}, "method"),
        ((Y, P), {"scoring": fastcal.ece}, "proper score"),
        ((Y, P), {"eps": 0.01}, "takes none"),
        ((Y, P), {"method": "best", "k": 5}, "from 1 to 4"),
        (([0, 1], np.zeros((MAX_WEIGHTS + 1, 2))), {}, "at most 1,000"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=f"(?s){cause}"):
        fit_pool(*arguments, **options)


def test_the_same_bits_at_any_thread_count():
    code = """
        import fastcal
        from tests.selection.forecasters import forecasters
        print(fastcal.fit_pool(*forecasters(300_000), method="logit").weights.tobytes().hex())
    """
    assert run_python(code, NUMBA_NUM_THREADS=1) == run_python(code, NUMBA_NUM_THREADS=3)
