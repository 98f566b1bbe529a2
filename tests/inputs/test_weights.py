"""What a weight means, in every metric and fit."""

import numpy as np
import pandas as pd
import pytest

import fastcal
from tests.support import FITS, METRICS, assert_matches, call, forecasts

Y, P = forecasts(700)
COUNTS = np.random.default_rng(1).integers(0, 4, 700)
every_function = pytest.mark.parametrize("name", METRICS + FITS)
WITH_ERROR_BARS = ["reliability_curve", "calibration_line"]


@every_function
@pytest.mark.parametrize("decimals", [None, 1])
def test_an_integer_weight_repeats_the_row(name, decimals):
    y, p = forecasts(700, decimals=decimals)
    repeated = call(name, y.repeat(COUNTS), p.repeat(COUNTS))
    assert_matches(call(name, y, p, sample_weight=COUNTS), repeated, rtol=1e-6)


@every_function
def test_weight_zero_drops_the_row_whatever_it_holds(name):
    y, p = np.r_[Y, 1, 0, 7, 1, 1], np.r_[P, 0, 1, 0.5, np.nan, -1e300]
    w = np.r_[np.ones(700), np.zeros(5)]
    assert_matches(call(name, y, p, sample_weight=w), call(name, Y, P), rtol=1e-8)


@pytest.mark.parametrize("name", sorted({*METRICS, *FITS} - {*WITH_ERROR_BARS}))
@pytest.mark.parametrize("weight", [1 / 700, 1e-100])
def test_small_equal_weights_change_nothing(name, weight):
    assert_matches(
        call(name, Y, P, sample_weight=np.full(700, weight)), call(name, Y, P), rtol=1e-8
    )


@pytest.mark.parametrize("name", WITH_ERROR_BARS)
def test_sampling_weights_have_no_scale(name):
    def fields_but_counts(scale):
        options = {"sample_weight": COUNTS * scale, "weight_kind": "sampling"}
        result = vars(getattr(fastcal, name)(Y, P, **options))
        return np.hstack([x for field, x in result.items() if field != "count" and x is not None])

    assert_matches(fields_but_counts(1e-6), fields_but_counts(1e6), rtol=1e-7)


@every_function
@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
def test_a_bad_weight_is_named(name, bad, nan_policy):
    w = np.ones(700)
    w[613] = bad
    with pytest.raises(ValueError, match=f"sample_weight.*{bad} at position 613"):
        call(name, Y, P, sample_weight=w, nan_policy=nan_policy)


@every_function
def test_weights_that_cannot_be_used(name):
    for w, cause in (
        (np.zeros(700), "zero"),
        (np.ones(699), "699"),
        (np.full(700, 1e308), "rescale"),
    ):
        with pytest.raises(ValueError, match=cause):
            call(name, Y, P, sample_weight=w)


@pytest.mark.parametrize("name", WITH_ERROR_BARS)
def test_error_bars_need_to_know_the_kind_of_weight(name):
    with pytest.raises(ValueError, match=r"frequency.*sampling"):
        getattr(fastcal, name)(Y, P, sample_weight=COUNTS)


@pytest.mark.parametrize("w", [[1, -1], [0, 0], [1, np.nan], [1, np.inf], [1]])
def test_pav_checks_its_weights(w):
    with pytest.raises(ValueError, match="weight"):
        fastcal.pav([2.0, 1.0], sample_weight=w)


def test_pav_repeats_rows_too():
    repeated = fastcal.pav(P.repeat(COUNTS))
    assert_matches(fastcal.pav(P, sample_weight=COUNTS).repeat(COUNTS), repeated)


@pytest.mark.parametrize(
    ("names", "index", "expected"),
    [
        ("ab", ["b", "a"], 0.4),
        ([0, 1], [1, 0], 0.4),
        ([0, 1], ["1", "0"], 0.4),
        ("ab", [0, 1], 0.2),
        ("ab", [7, 3], 0.2),
    ],
)
def test_a_series_of_model_weights_goes_by_name_unless_it_has_row_numbers(names, index, expected):
    models = pd.DataFrame([[0.1, 0.5]], columns=list(names))
    assert_matches(fastcal.arithmetic_mean(models, weights=pd.Series([3, 1], index)), [expected])


@pytest.mark.parametrize("index", [["b", "c"], ["b", "b"], ["b", "a", "c"]])
def test_model_weights_under_other_names_are_refused(index):
    with pytest.raises(ValueError, match=r"\['a', 'b'\].*given \['b'"):
        fastcal.arithmetic_mean({"a": [0.1], "b": [0.5]}, weights=pd.Series(1.0, index))
