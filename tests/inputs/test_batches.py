"""Several models in one call give what they give one at a time."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastcal
from tests.support import FITS, METRICS, NEW_SCORES, assert_matches, call, forecasts

N = 300
OUTCOMES, MODELS = map(np.array, zip(*(forecasts(N, seed) for seed in range(6)), strict=True))
Y = OUTCOMES[0]
WEIGHTS = np.random.default_rng(1).integers(0, 4, (6, N)).astype(float)
NAMED = dict(zip("abcdef", MODELS, strict=True))
every_metric = pytest.mark.parametrize("name", METRICS)


def fields(name, y, p, **options):
    if name in ("reliability_curve", "calibration_line") and "sample_weight" in options:
        options["weight_kind"] = "frequency"
    result = getattr(fastcal, name)(y, p, **options)
    parts = vars(result) if hasattr(result, "__dict__") else {name: result}
    return {field: x for field, x in parts.items() if field != "edges" and x is not None}


def assert_is_stacked(batch, singles, shape=(6,)):
    for field, values in batch.items():
        expected = np.array([single[field] for single in singles])
        assert_matches(values, expected.reshape(shape + expected.shape[1:]), rtol=1e-8)


@every_metric
def test_one_outcome_and_weight_for_every_model(name):
    singles = [fields(name, Y, p, sample_weight=WEIGHTS[0]) for p in MODELS]
    assert_is_stacked(fields(name, Y, MODELS, axis=-1, sample_weight=WEIGHTS[0]), singles)


@every_metric
def test_outcomes_and_weights_of_their_own(name):
    rows = zip(OUTCOMES, MODELS, WEIGHTS, strict=True)
    singles = [fields(name, y, p, sample_weight=w) for y, p, w in rows]
    assert_is_stacked(fields(name, OUTCOMES, MODELS, axis=1, sample_weight=WEIGHTS), singles)


@every_metric
def test_the_sample_axis_in_the_middle_with_outcomes_broadcast(name):
    models = MODELS.reshape(2, 3, N).transpose(0, 2, 1)
    singles = [fields(name, OUTCOMES[k // 3], p) for k, p in enumerate(MODELS)]
    assert_is_stacked(fields(name, OUTCOMES[:2, :, None], models, axis=1), singles, (2, 3))


@every_metric
def test_a_frames_columns_and_a_mappings_values_are_models(name):
    singles = [fields(name, Y, p) for p in MODELS]
    for models in (NAMED, pd.DataFrame(NAMED), pl.DataFrame(NAMED), pa.table(NAMED)):
        assert_is_stacked(fields(name, Y, models), singles)


@every_metric
def test_omit_drops_rows_for_each_model_apart(name):
    models = np.where(WEIGHTS > 0, MODELS, np.nan)
    singles = [fields(name, Y[p == p], p[p == p]) for p in models]
    assert_is_stacked(fields(name, Y, models, axis=-1, nan_policy="omit"), singles)


@pytest.mark.parametrize("name", FITS)
def test_a_batch_of_fits(name):
    fits = getattr(fastcal, name)(Y, MODELS, axis=-1)
    singles = [call(name, Y, p) for p in MODELS]
    assert_matches(fits.predict(np.tile(NEW_SCORES, (6, 1))), singles, rtol=1e-8)


@pytest.mark.parametrize("name", METRICS + FITS)
def test_a_matrix_without_an_axis_points_to_the_cures(name):
    with pytest.raises(ValueError, match=r"P\[:, 1\].*axis=.*fastcal\.multiclass"):
        call(name, Y, np.c_[1 - MODELS[0], MODELS[0]])


def test_a_square_batch_follows_the_axis():
    y, models = Y[:6], MODELS[:, :6]
    assert_matches(fastcal.brier_score(y, models, axis=0), ((models.T - y) ** 2).mean(axis=1))
    assert_matches(fastcal.brier_score(y, models, axis=1), ((models - y) ** 2).mean(axis=1))


@every_metric
def test_a_fault_names_its_model(name):
    models = MODELS.copy()
    models[4, 17] = np.nan
    with pytest.raises(ValueError, match="position 17 for model 4"):
        call(name, Y, models, axis=-1)
    with pytest.raises(ValueError, match="position 17 for model 'e'"):
        call(name, Y, dict(zip(NAMED, models, strict=True)))


@pytest.mark.parametrize(
    ("y", "p", "axis", "cause"),
    [
        (Y, MODELS, 0, "along axis 0"),
        (Y, MODELS, 2, "axis"),
        (Y, MODELS[0], 1, "axis"),
        (OUTCOMES[:2], MODELS, 1, "shape"),
        (OUTCOMES, MODELS[0], None, "shape"),
        (Y, pd.DataFrame(NAMED), 1, "columns"),
        (Y, {"a": MODELS[0], "b": MODELS[1, 1:]}, None, "'b' has 299"),
        (Y, {}, None, "no models"),
    ],
)
def test_shapes_that_do_not_line_up(y, p, axis, cause):
    with pytest.raises(ValueError, match=cause):
        fastcal.ece(y, p, axis=axis)
