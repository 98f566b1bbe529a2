"""Labels, ranges, missing values and limits, in every function that they apply to."""

import enum
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy.special import logit

import fastcal
from fastcal._inputs.containers import BLOCK
from tests.support import (
    BINNED,
    FITS,
    METRICS,
    TAKE_PROBABILITIES,
    assert_matches,
    call,
    forecasts,
)

Y, P = forecasts(700)
every_function = pytest.mark.parametrize("name", METRICS + FITS)


def changed(values, position, value):
    values = values.astype(np.result_type(values, value))
    values[position] = value
    return values


@every_function
def test_any_two_labels(name):
    expected = call(name, Y, P)
    assert_matches(call(name, 2 * Y - 1, P), expected)
    assert_matches(call(name, Y.astype(bool), P), expected)
    assert_matches(call(name, np.where(Y, "fraud", "ok"), P, pos_label="fraud"), expected)
    assert_matches(call(name, Y + 1, P, pos_label=2), expected)
    assert_matches(call(name, 1 - Y, P, pos_label=0), expected)
    assert_matches(call(name, Y == 0, P, pos_label=False), expected)


@every_function
def test_the_positive_label_is_never_guessed(name):
    for y in (np.where(Y, "fraud", "ok"), Y + 1, np.where(Y, "1", "0")):
        with pytest.raises(ValueError, match="pos_label"):
            call(name, y, P)


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pd.Series,
        pd.Categorical,
        lambda y: pd.Series(y, dtype="string"),
        lambda y: np.array(y, np.dtypes.StringDType(na_object=None)),
        pl.Series,
        lambda y: pl.Series(y, dtype=pl.Categorical),
        pa.array,
        lambda y: pa.array(y).dictionary_encode(),
        lambda y: pa.table({"y": pa.array(y).dictionary_encode()}),
        lambda y: pa.table({"y": pa.array(y).dictionary_encode()})["y"],
    ],
)
def test_text_labels_in_any_container(hold):
    y, p = hold(["fraud", "ok", None]), [0.9, 0.2, 0.5]
    loss = fastcal.log_loss(y, p, pos_label="fraud", nan_policy="omit")
    assert loss == approx(0.164252, abs=1e-6)  # -ln(0.9 * 0.8) / 2
    with pytest.raises(ValueError, match=r"missing.*position 2"):
        fastcal.log_loss(y, p, pos_label="fraud")


@pytest.mark.parametrize(
    ("y", "pos_label", "cause"),
    [
        (["a", "b", "c"], "a", "more than two"),
        (["a", "b", "b"], "A", "neither"),
        ([0, 1, 1], "1", "neither"),
        (["1", "1", "1"], 1, "pos_label"),
        ([1, 1, 1], "1", "pos_label"),
        ([b"a"] * 3, "a", "differs in type"),
        (["True"] * 3, True, "differs in type"),
        ([True] * 3, "True", "differs in type"),
        ([enum.Enum("Outcome", "EVENT").EVENT] * 3, 1, "differs in type"),
        (["a", "b", "b"], ["a"], "pos_label"),
        (["a", "b", "b"], ["a", "b", "b"], "pos_label"),
        (["a"] * 3, {"a"}, "pos_label"),
        ([1, 1, 1], np.nan, "pos_label"),
        ([1, 1, 1], pd.NA, "pos_label"),
        ([0, 1, -1], None, "-1 and 0"),
        ([0, 1, 2], None, "multiclass"),
        ([0, 1, 0.5], None, "fractions"),
    ],
)
def test_labels_that_cannot_be_meant(y, pos_label, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastcal.brier_score(y, [0.1, 0.5, 0.9], pos_label=pos_label)


@pytest.mark.parametrize("base", [object, str, int])
def test_enum_members_as_labels(base):
    outcome = enum.Enum("Outcome", {"EVENT": 7, "NONE": 8}, type=None if base is object else base)
    for y, expected in ((list(outcome), 0.025), ([outcome.EVENT] * 2, 0.325)):
        assert fastcal.brier_score(y, [0.9, 0.2], pos_label=outcome.EVENT) == approx(expected)


@pytest.mark.parametrize("pos_label", [2, 2.0, np.int8(2), np.float32(2), np.array(2)])
@pytest.mark.parametrize("dtype", [int, float, object])
def test_a_number_is_one_label_in_any_type(pos_label, dtype):
    assert fastcal.brier_score(np.array([2, 1], dtype), [0.9, 0.2], pos_label=pos_label) == approx(
        0.025
    )


def test_the_negative_label_alone_is_one_class():
    assert fastcal.brier_score(["ok", "ok"], [0.1, 0.3], pos_label="fraud") == approx(0.05)


def test_labels_are_checked_across_blocks():
    p, half = np.full(2 * BLOCK, 0.5), BLOCK
    with pytest.raises(ValueError, match="-1 and 0"):
        fastcal.ece(np.repeat([0, -1], half), p)
    with pytest.raises(ValueError, match=r"'a'.*'b'"):
        fastcal.ece(np.repeat(["a", "b"], half), p, pos_label="c")


@pytest.mark.parametrize("name", sorted({*METRICS, *FITS} - {"roc_auc", "calibration_line"}))
def test_one_class_is_valid_where_the_quantity_is_defined(name):
    result = call(name, np.ones_like(Y), P)
    assert np.all(np.isfinite(result))


@pytest.mark.parametrize("name", TAKE_PROBABILITIES)
@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
@pytest.mark.parametrize("bad", [-5e-324, 1 + 2**-52, 3.0, np.inf, -np.inf])
def test_the_first_bad_probability_is_named(name, nan_policy, bad):
    p = changed(changed(P, 613, bad), 650, 7.0)
    with pytest.raises(ValueError, match=r"\[0, 1\]") as error:
        call(name, Y, p, nan_policy=nan_policy)
    assert f"{bad} at position 613" in str(error.value)


@pytest.mark.parametrize("name", TAKE_PROBABILITIES)
def test_hints(name):
    for y, p, hint in ((Y, logit(P), "logits"), (Y, 100 * P, "percent"), (P, Y, "swapped")):
        with pytest.raises(ValueError, match=hint):
            call(name, y, p)
    with pytest.raises(ValueError, match="logits"):
        call(name, [0, 1], [0.4, 3])


@pytest.mark.parametrize("name", ["roc_auc", "fit_isotonic"])
def test_swapped_arguments_where_any_score_is_valid(name):
    with pytest.raises(ValueError, match="swapped"):
        call(name, P, Y)


def test_a_bad_value_deep_in_a_long_array():
    y, p = forecasts(3 * BLOCK)
    p[2 * BLOCK + 5] = 1.5
    for held in (p, pl.Series(p)):
        with pytest.raises(ValueError, match=f"1.5 at position {2 * BLOCK + 5}"):
            fastcal.ece(y, held)


@pytest.mark.parametrize("name", METRICS)
def test_from_logits(name):
    ours, expected = call(name, Y, logit(P), from_logits=True), call(name, Y, P)
    assert_matches(ours, expected, rtol=1e-8)


@pytest.mark.parametrize("name", ["ece", "ace", "brier_score", "log_loss", "smooth_ece", "roc_auc"])
def test_infinite_logits_are_0_and_1(name):
    z, p = changed(logit(P), 0, -np.inf), changed(P, 0, 0.0)
    z[1], p[1] = np.inf, 1
    assert_matches(call(name, Y, z, from_logits=True), call(name, Y, p))


@every_function
def test_missing_values_raise_or_are_dropped(name):
    y, p = changed(Y, [3, 600], np.nan), changed(P, [5, 600, 699], np.nan)
    with pytest.raises(ValueError, match=r"y_true.*position 3.*nan_policy"):
        call(name, y, P)
    with pytest.raises(ValueError, match=r"position 5.*nan_policy"):
        call(name, Y, p)
    kept = ~np.isnan(y + p)
    assert_matches(call(name, y, p, nan_policy="omit"), call(name, Y[kept], P[kept]), rtol=1e-8)
    with pytest.raises(ValueError, match="missing"):
        call(name, Y, P * np.nan, nan_policy="omit")


@pytest.mark.parametrize(
    "hold",
    [
        list,
        lambda x: [pd.NA if value is None else value for value in x],
        lambda x: np.ma.array([value or 0 for value in x], mask=[value is None for value in x]),
        pd.array,
        pd.Categorical,
        lambda x: pd.Series(x).convert_dtypes(dtype_backend="pyarrow"),
        pl.Series,
        pa.array,
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: pa.array(x).dictionary_encode(null_encoding="encode"),
        lambda x: pa.chunked_array([pa.array(x).dictionary_encode()]),
        lambda x: pa.chunked_array([pa.array(x[:2]), pa.array(x[2:])]).dictionary_encode(),
        lambda x: pa.table({"x": pa.array(x).dictionary_encode()}),
        lambda x: pa.record_batch({"x": pa.array(x).dictionary_encode()}),
        lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x).dictionary_encode())),
        lambda x: pd.DataFrame(
            {"x": pd.arrays.ArrowExtensionArray(pa.array(x).dictionary_encode())}
        ),
        lambda x: pd.DataFrame({"x": pd.Categorical(x)}),
        lambda x: pl.DataFrame({"x": x}),
    ],
)
@pytest.mark.parametrize("y", [[1, None, 0, 1], [True, None, False, True]])
def test_every_spelling_of_missing(hold, y):
    y, p = hold(y), hold([0.9, 0.5, 0.3, None])
    assert fastcal.brier_score(y, p, nan_policy="omit") == approx((0.1**2 + 0.3**2) / 2)
    with pytest.raises(ValueError, match="missing"):
        fastcal.brier_score(y, [0.5] * 4)
    with pytest.raises(ValueError, match="missing"):
        fastcal.brier_score([1] * 4, p)


def test_nulls_in_a_long_dictionary_column():
    p = pa.chunked_array([pa.array([0.5] * BLOCK + [None, 0.9]).dictionary_encode()])
    with pytest.raises(ValueError, match=f"missing.*position {BLOCK}"):
        fastcal.brier_score(np.ones(len(p), bool), p)


@pytest.mark.parametrize("name", FITS)
def test_predict_never_turns_a_missing_score_into_a_number(name):
    fit = getattr(fastcal, name)(Y, P)
    for score in ([0.2, np.nan], [0.2, None], np.ma.array([0.2, 0.3], mask=[0, 1])):
        with pytest.raises(ValueError, match=r"missing.*position 1"):
            fit.predict(score)
        assert_matches(fit.predict(score, nan_policy="omit"), [fit.predict([0.2])[0], np.nan])


@pytest.mark.parametrize("name", ["fit_platt", "fit_beta"])
def test_predict_checks_probabilities(name):
    with pytest.raises(ValueError, match=r"3\.0 at position 1"):
        getattr(fastcal, name)(Y, P).predict([0.4, 3])


@every_function
def test_empty_and_unequal_input(name):
    with pytest.raises(ValueError, match="empty"):
        call(name, [], [])
    with pytest.raises(ValueError, match=r"699.*700"):
        call(name, Y[1:], P)


@pytest.mark.parametrize("name", BINNED)
@pytest.mark.parametrize("n_bins", [0, -1, 1_000_001, 10**12, 10**30, 2.5, "10", True, None])
def test_a_bin_count_that_cannot_be_meant(name, n_bins):
    with pytest.raises((TypeError, ValueError), match="n_bins"):
        call(name, Y, P, n_bins=n_bins)


def test_the_most_bins_allowed():
    y, p = Y[:50], P[:50]  # each row is alone in its bin
    assert fastcal.ece(y, p, n_bins=np.int32(1_000_000)) == approx(np.abs(y - p).mean())
    assert fastcal.ace(y, p, n_bins=1_000_000) == approx(np.abs(y - p).mean())


@pytest.mark.parametrize("name", ["ece", "reliability_curve"])
def test_too_many_models_times_bins_is_refused_before_allocating(name):
    with pytest.raises(ValueError, match="too many"):
        call(name, Y[:2], np.full((100_000, 2), 0.5), n_bins=1_000_000, axis=-1)


@pytest.mark.parametrize("name", [*METRICS, *FITS, "fit_temperature"])
@pytest.mark.parametrize("from_logits", [False, True])
def test_an_error_names_the_argument_as_the_signature_does(name, from_logits):
    function = getattr(fastcal, name)
    parameters = list(inspect.signature(function).parameters)
    options = {"from_logits": from_logits} if "from_logits" in parameters else {}
    with pytest.raises(ValueError, match=f"^{parameters[1]} is missing"):
        function([0, 1, 1], [0.2, np.nan, 0.7], **options)


def test_so_does_an_error_without_outcomes():
    with pytest.raises(ValueError, match=r"^values is missing"):
        fastcal.pav([1, np.nan])
    with pytest.raises(ValueError, match=r"^y_prob is missing"):
        fastcal.adjust_prior([0.5, np.nan], from_rate=0.5, to_rate=0.1)
