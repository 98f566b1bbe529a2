"""Pools and predictions stay lazy, and compute to the in-memory result."""

import numpy as np
import pandas as pd
import pytest

import fastcal
from tests.support import FITS, POOLS, forecasts

dask = pytest.importorskip("dask")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

Y, P = forecasts(500)
MODELS = np.stack([P, P**2, P**0.5])
TABLE = pd.DataFrame(MODELS.T, columns=["a", "b", "c"], index=np.arange(500) * 2)


def check(function, lazy, in_memory, **options):
    """The call computes nothing, and its result is what it says it will be."""

    def refuse(*args, **keywords):
        raise AssertionError("computed too early")

    with dask.config.set(scheduler=refuse):
        result = function(lazy, **options)
    expected, computed = function(in_memory, **options), result.compute()
    np.testing.assert_allclose(computed, expected, rtol=1e-14)
    assert result.ndim == np.ndim(expected)
    if isinstance(result, da.Array) and not np.isnan(sum(result.shape)):
        assert result.shape == np.shape(expected)
    return computed


@pytest.mark.parametrize("name", POOLS)
def test_pools(name):
    pool = getattr(fastcal, name)
    check(pool, da.from_array(MODELS, (1, (0, 200, 0, 300))), MODELS)
    check(pool, da.from_array(MODELS.T, 77), MODELS.T, model_axis=1)
    check(pool, [da.from_array(MODELS[0], 90), da.from_array(MODELS[1], 120), MODELS[2]], MODELS)


def test_a_table_of_models_gives_a_series_with_its_index():
    frame = dd.from_pandas(TABLE, 3)
    weights = {"c": 1, "a": 2, "b": 3}
    for lazy in (frame, {name: frame[name] for name in "abc"}):
        pooled = check(fastcal.logit_mean, lazy, TABLE, weights=weights)
        assert pooled.index.equals(TABLE.index)
    check(fastcal.median, frame[frame.a > 0.97], TABLE[TABLE.a > 0.97])
    check(fastcal.median, [frame.a, dd.from_pandas(TABLE.b, 3)], MODELS[:2])


def test_classes_are_normalised_across_chunks():
    P = np.random.default_rng(0).dirichlet(np.ones(4), (3, 50))
    check(fastcal.geometric_mean, da.from_array(P, (2, 20, 3)), P, normalize=True)
    check(fastcal.median, list(da.from_array(P, (2, 20, 3))), P, normalize=True)
    moved = np.moveaxis(P, 0, -1)
    check(fastcal.median, da.from_array(moved, 2), moved, normalize=True, model_axis=-1)


@pytest.mark.parametrize("name", FITS)
def test_predict(name):
    fitted = getattr(fastcal, name)(Y, P)
    lazy = da.from_array(P, 90)
    check(fitted.predict, da.from_array(MODELS, (2, 90)), MODELS)
    check(fitted.predict, lazy[lazy > 0.97], P[P > 0.97])
    assert check(fitted.predict, dd.from_pandas(TABLE.a, 3), P).index.equals(TABLE.index)


def test_fitted_pools_and_multiclass_calibrators():
    check(fastcal.fit_pool(Y, TABLE).predict, dd.from_pandas(TABLE[["c", "a", "b"]], 3), TABLE)
    classes = np.column_stack([1 - P, P])
    check(fastcal.multiclass.fit(Y, classes).predict, da.from_array(classes, (90, 1)), classes)
    logits = np.log(classes)
    check(fastcal.fit_temperature(Y, logits).predict, da.from_array(logits, (90, 1)), logits)


def test_adjust_prior():
    check(fastcal.adjust_prior, dd.from_pandas(TABLE, 2), TABLE, from_rate=0.5, to_rate=0.1)


def test_a_batch_of_calibrators():
    by_row, by_name = fastcal.fit_platt(Y, MODELS, axis=-1), fastcal.fit_platt(Y, TABLE)
    check(by_row.predict, da.from_array(MODELS, (1, 90)), MODELS)
    check(by_row.predict, da.from_array(P, 90), P)
    check(by_row.predict, dd.from_pandas(TABLE.a, 3), P)
    shuffled = TABLE[["c", "a", "b"]]
    assert list(check(by_name.predict, dd.from_pandas(shuffled, 3), shuffled)) == ["a", "b", "c"]


def test_a_lazy_prediction_goes_back_into_a_metric():
    frame = dd.from_pandas(TABLE.assign(y=Y), 4)
    fitted = fastcal.fit_isotonic(frame.y, fastcal.median(frame[["a", "b", "c"]]))
    expected = fastcal.brier_score(Y, fitted.predict(P))
    assert fastcal.brier_score(frame.y, fitted.predict(frame.a)) == pytest.approx(expected, 1e-12)


def test_bad_options_and_shapes_are_refused_at_once():
    lazy = da.from_array(MODELS, 100)
    with pytest.raises(ValueError, match="there are 3 models"):
        fastcal.arithmetic_mean(lazy, weights=[1, 2])
    with pytest.raises(ValueError, match=r"one model has shape \(1,\)"):
        fastcal.median([lazy[0], lazy[1, :1]])
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fastcal.median([lazy[0][lazy[0] > 0], lazy[1].rechunk(250)])
    with pytest.raises(ValueError, match="at least two classes"):
        fastcal.median(dd.from_pandas(TABLE, 2), normalize=True)


def test_bad_values_are_refused_when_computed():
    with pytest.raises(ValueError, match=r"must lie in \[0, 1\]"):
        fastcal.median(da.from_array(3 * MODELS, 100)).compute()
