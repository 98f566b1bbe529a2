"""The five pools."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pytest import approx
from scipy import special, stats

import fastcal
from fastcal import reference
from tests.support import POOLS, assert_matches, probabilities

WEIGHTED = ["arithmetic_mean", "geometric_mean", "logit_mean"]
shapes = array_shapes(min_dims=1, max_dims=3, max_side=7)
P = np.random.default_rng(0).random((5, 700))


def assert_is_the_twin(name, P, ours_only=None, **options):
    ours = getattr(fastcal, name)(P, **options, **(ours_only or {}))
    assert_matches(ours, getattr(reference, name)(P, **options), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("name", POOLS)
@given(arrays(float, shapes, elements=probabilities), st.data())
def test_matches_the_twin_along_any_axis(name, P, data):
    assert_is_the_twin(name, P, model_axis=data.draw(st.integers(-P.ndim, P.ndim - 1)))


@pytest.mark.parametrize("name", POOLS)
@given(arrays(float, shapes, elements=probabilities | st.just(np.nan)))
def test_omit_pools_the_models_that_are_present(name, P):
    assert_is_the_twin(name, P, {"nan_policy": "omit"})


@pytest.mark.parametrize("name", WEIGHTED)
@given(arrays(float, (4, 9), elements=probabilities | st.just(np.nan)), st.data())
def test_weights_match_the_twin(name, P, data):
    weights = data.draw(
        st.lists(st.sampled_from([0, 0.1, 1, 7]), min_size=4, max_size=4).filter(any)
    )
    assert_is_the_twin(name, P, {"nan_policy": "omit"}, weights=weights)
    assert_is_the_twin(name, np.nan_to_num(P), weights=weights)


@pytest.mark.parametrize("name", POOLS)
def test_every_number_of_models(name):
    rng = np.random.default_rng(0)
    for n_models in [*range(1, 70), 127, 128, 129, 255, 256, 257, 1000, 5000]:
        assert_is_the_twin(name, rng.random((n_models, 37)).round(2))


@pytest.mark.parametrize("n_models", range(1, 15))
def test_order_statistics_of_every_pattern_of_zeros_and_ones(n_models):
    """A comparison network that is right for all of these is right for any input."""
    P = (np.arange(2**n_models) >> np.arange(n_models)[:, None] & 1).astype(float)
    assert_is_the_twin("median", P)
    for proportion in (0, 0.1, 0.2, 0.3, 0.4, 0.49):
        assert_is_the_twin("trimmed_mean", P, proportion=proportion)


def test_pools_are_scipys():
    weights = [1, 2, 3, 4, 5]
    assert_matches(fastcal.trimmed_mean(P), stats.trim_mean(P, 0.2))
    assert_matches(fastcal.trimmed_mean(P, proportion=0.39), stats.trim_mean(P, 0.39))
    assert_matches(fastcal.geometric_mean(P), stats.gmean(P))
    assert_matches(fastcal.geometric_mean(P, weights=weights), stats.gmean(P.T, 1, weights=weights))
    assert_matches(fastcal.logit_mean(P), special.expit(special.logit(P).mean(axis=0)))
    np.testing.assert_array_equal(fastcal.median(P), np.median(P, axis=0))


@pytest.mark.parametrize("name", ["geometric_mean", "logit_mean"])
@pytest.mark.parametrize("eps", [1e-300, 1e-100, 1e-15, 1e-7, 0.1])
@pytest.mark.parametrize("n_models", [2, 5, 45, 2000])
def test_no_underflow(name, eps, n_models):
    pool = getattr(fastcal, name)
    assert pool(np.zeros((n_models, 3)), eps=eps) == approx([eps] * 3, rel=1e-10, abs=0)
    mixed = np.random.default_rng(0).choice([0, 1e-200, 0.5, 1], (n_models, 20))
    assert_matches(pool(mixed, eps=eps), getattr(reference, name)(mixed, eps=eps), atol=0)


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize("n_models", [3, 6, 7, 9, 11, 49])
def test_unanimous_certainty_stays_a_probability(name, n_models):
    pool, certain = getattr(fastcal, name), np.ones((n_models, 1))
    assert 1 - 1e-6 < pool(certain)[0] <= 1
    if name in WEIGHTED:
        for weights in np.random.default_rng(0).random((20, n_models)):
            assert pool(certain, weights=weights)[0] <= 1


@pytest.mark.parametrize("name", POOLS)
def test_normalize_gives_class_probabilities(name):
    classes = np.random.default_rng(0).dirichlet([1, 1, 1], (5, 40))
    assert_is_the_twin(name, classes, normalize=True)
    assert_is_the_twin(name, np.moveaxis(classes, 0, 1), normalize=True, model_axis=1)


def test_nan_is_not_trimmed_as_a_large_value():
    p = [0.1, 0.2, 0.3, 0.9, np.nan]
    with pytest.raises(ValueError, match="nan_policy"):
        fastcal.trimmed_mean(p)
    assert fastcal.trimmed_mean(p, nan_policy="omit") == approx(0.375)  # four models: none trimmed


NAMED = {f"model {k}": row for k, row in enumerate(P)}


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize(
    "models",
    [
        list(P),
        tuple(P),
        P.tolist(),
        [pd.Series(row) for row in P],
        NAMED,
        pd.DataFrame(NAMED),
        pd.DataFrame(NAMED).convert_dtypes(),
        pl.DataFrame(NAMED),
        pa.table(NAMED),
        np.asfortranarray(P),
        P.astype(">f8"),
        P.repeat(2, axis=1)[:, ::2],
    ],
    ids=lambda models: type(models).__module__.split(".")[0] + "." + type(models).__name__,
)
def test_any_way_of_holding_the_models(name, models):
    assert_matches(getattr(fastcal, name)(models), getattr(reference, name)(P))


@pytest.mark.parametrize("hold", [dict, pd.Series])
def test_weights_that_name_their_models(hold):
    pooled = fastcal.arithmetic_mean({"a": [0.1], "b": [0.5]}, weights=hold({"b": 3, "a": 1}))
    assert pooled == approx([0.4])


@pytest.mark.parametrize("name", POOLS)
def test_float32_is_summed_in_float64(name):
    single = P.astype(np.float32)
    assert_matches(getattr(fastcal, name)(single), getattr(reference, name)(single))


@pytest.mark.parametrize("name", POOLS)
def test_input_is_neither_modified_nor_returned(name):
    for models in (P.copy(), P[:1].copy()):
        pooled = getattr(fastcal, name)(models)
        np.testing.assert_array_equal(models, P[: len(models)])
        assert not np.shares_memory(pooled, models)


@pytest.mark.parametrize("name", POOLS)
def test_masked_and_null_entries_are_missing(name):
    pool, expected = getattr(fastcal, name), getattr(reference, name)([[0.2, np.nan], [0.4, 0.6]])
    masked = np.ma.array([[0.2, 0.9], [0.4, 0.6]], mask=[[0, 1], [0, 0]])
    columns = {"a": [0.2, None], "b": [0.4, 0.6]}
    for models in (masked, list(masked), columns, pl.DataFrame(columns), pa.table(columns)):
        assert_matches(pool(models, nan_policy="omit"), expected)
        with pytest.raises(ValueError, match="nan_policy"):
            pool(models)


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
@pytest.mark.parametrize("bad", [-0.25, -5e-324, 1 + 2**-52, 1.25, 2.0, np.inf])
def test_a_bad_value_is_reported_even_if_it_would_be_trimmed(name, nan_policy, bad):
    models = P.copy()
    models[3, 613] = bad
    with pytest.raises(ValueError, match=rf"(?s)(?=.*613)(?=.*{bad})"):
        getattr(fastcal, name)(models, nan_policy=nan_policy)


@pytest.mark.parametrize(
    ("name", "models", "options", "cause"),
    [
        ("median", [], {}, "empty|no model|at least one"),
        ("median", [[0.1, 0.2], [0.3]], {}, "length|shape"),
        ("median", P, {"model_axis": 2}, "axis"),
        ("trimmed_mean", P, {"proportion": 0.6}, "proportion"),
        ("trimmed_mean", P, {"proportion": -0.1}, "proportion"),
        ("trimmed_mean", P, {"proportion": np.nan}, "proportion"),
        ("geometric_mean", P, {"eps": -1}, "eps"),
        ("logit_mean", P, {"eps": 0.7}, "eps"),
        ("arithmetic_mean", P, {"weights": [1, 2]}, "weights"),
        ("arithmetic_mean", P, {"weights": [1, 2, 3, 4, -1]}, "weights"),
        ("geometric_mean", P, {"weights": [0] * 5}, "weights"),
        ("logit_mean", P, {"weights": [1, 1, 1, 1, np.nan]}, "weights"),
    ],
)
def test_bad_arguments_are_named(name, models, options, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(fastcal, name)(models, **options)
