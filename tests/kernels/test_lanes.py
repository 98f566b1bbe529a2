"""Lanes against NumPy, for every kind of array that kernels read."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from fastcal.kernels._access import load, load_some, store_some
from fastcal.kernels._elementary import sigmoid
from fastcal.kernels._lanes import LANES, any_lane, as_floats, sum_lanes, top_lane
from fastcal.kernels._vector import larger, smaller, where
from fastcal.kernels._views import part


@numba.njit
def copy_with_padding(values, out, padded):
    for at in range(0, len(values), LANES):
        lanes = as_floats(load_some(values, at, len(values) - at, 7))
        store_some(out, at, len(values) - at, lanes)
        store_some(padded, at, LANES, lanes)


@pytest.mark.parametrize("step", [1, -3])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "int64", "float32", "float64"])
def test_a_tail_touches_nothing_beyond_it(dtype, step):
    for n in range(2, 2 * LANES + 2):
        values = np.arange(-20, 100).astype(dtype)[::step][:n]
        out, padded = np.full(3 * LANES, np.nan), np.full(n + -n % LANES, np.nan)
        copy_with_padding(values, out, padded)
        np.testing.assert_array_equal(out, np.r_[values, [np.nan] * (len(out) - n)])
        np.testing.assert_array_equal(padded, np.r_[values, [7] * (-n % LANES)])


def test_operators_treat_nan_and_infinity_as_numpy_does():
    @numba.njit(error_model="numpy")
    def apply(x, y, out):
        a, b = load(x, 0), load(y, 0)
        results = (
            a + b, 2 - a, a * 0.5, a / b, -a, abs(a), where(a < b, a, 9.0), where(a >= b, 1.0, b),
            where(a == b, 1.0, 0.0), larger(a, b), smaller(a, b), sigmoid(a),
        )  # fmt: skip
        for row in range(len(results)):
            store_some(out[row], 0, LANES, results[row])

    a = np.array([np.nan, 1.0, -np.inf, np.inf, 0.0, -2.5, 3.0, 1e-310])
    b = np.array([1.0, np.nan, 0.0, np.inf, -0.0, 4.0, 3.0, -1.0])
    with np.errstate(all="ignore"):
        expected = [
            a + b, 2 - a, a * 0.5, a / b, -a, abs(a), np.where(a < b, a, 9), np.where(a >= b, 1, b),
            a == b, np.where(a > b, a, b), np.where(a < b, a, b), 1 / (1 + np.exp(-a)),
        ]  # fmt: skip
    apply(a, b, out := np.empty((len(expected), LANES)))
    np.testing.assert_allclose(out, np.array(expected, float), rtol=1e-15)


def test_reductions_see_every_lane():
    @numba.njit
    def reduce(whole, real):
        return sum_lanes(load(whole, 0)), any_lane(load(whole, 0)), top_lane(load(real, 0))

    powers = 1 << np.arange(LANES)
    for shift in range(LANES):
        assert reduce(powers, np.roll(-1.0 * powers, shift)) == (powers.sum(), powers.sum(), -1)


def test_a_fraction_is_never_cut_to_fit_whole_numbers():
    with pytest.raises(TypingError):
        numba.njit(lambda whole: sum_lanes(load(whole, 0) * 0.5))(np.arange(LANES))


@pytest.mark.parametrize("order", "CF")
def test_the_rows_of_a_part_repeat(order):
    copy = numba.njit(lambda array, row: part(array, row, 1, 4).copy())
    for height in (1, 2, 3):
        array = np.arange(5.0 * height).reshape(height, 5).copy(order)
        for row in range(8):
            np.testing.assert_array_equal(copy(array, row), array[row % height, 1:4])
