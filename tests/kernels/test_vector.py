"""Hand-written mathematics against NumPy's; exp and log over every exponent of a float64."""

import numba
import numpy as np
from scipy import special

from fastcal.kernels import _elementary, _vector
from fastcal.kernels._cosines import cosine_sums
from fastcal.kernels._smooth import GRID

EDGES = np.array([0.0, -0.0, 5e-324, 2.0**-1022, 1.0, np.finfo(float).max, np.inf, np.nan])


def elementwise(function):
    @numba.njit(error_model="numpy")
    def loop(values):
        out = np.empty_like(values)
        for i in range(len(values)):
            out[i] = function(values[i])
        return out

    return loop


def every_kind_of_float(n=1_000_000):
    """Random bit patterns, so both signs of all 2,048 exponents, subnormals and NaNs."""
    patterns = np.random.default_rng(0).integers(0, 2**64, n, dtype=np.uint64)
    return np.concatenate([patterns.view(float), EDGES, -EDGES])


def with_neighbours(values):
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def assert_within_ulps(ours, exact, ulps):
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(ours[~finite], exact[~finite])
    np.testing.assert_array_max_ulp(ours[finite], exact[finite], ulps)


@np.errstate(all="ignore")
def test_exp():
    reduction_changes = (np.arange(-1080, 1030) + 0.5) * np.log(2)
    overflow_and_underflow = np.log([np.finfo(float).max, 2.0**-1022, 5e-324])
    x = np.concatenate(
        [
            every_kind_of_float(),
            np.linspace(-750, 715, 1_000_000),
            with_neighbours(np.r_[reduction_changes, overflow_and_underflow]),
        ]
    )
    assert_within_ulps(elementwise(_elementary.exp)(x), np.exp(x), 2)


@np.errstate(all="ignore")
def test_log():
    powers = 2.0 ** np.arange(-1074, 1024)
    x = np.concatenate(
        [
            every_kind_of_float(),
            np.linspace(0.5, 2, 1_000_000),
            1 + np.arange(-1000, 1000) * 2.0**-53,
            with_neighbours(np.r_[powers, powers * np.sqrt(0.5)]),
        ]
    )
    assert_within_ulps(elementwise(_elementary.log)(x), np.log(x), 2)


def test_sigmoid_keeps_its_precision_in_the_tails():
    z = np.r_[np.linspace(-700, 700, 100_001), -np.inf, np.inf, np.nan]
    assert_within_ulps(elementwise(_elementary.sigmoid)(z), special.expit(z), 4)


def test_sort_keys_order_as_their_values_do_and_invert():
    x = every_kind_of_float(10_000)
    x = np.sort(x[~np.isnan(x)])
    keys = numba.njit(lambda x: [_vector.sort_key(value) for value in x])(x)
    np.testing.assert_array_equal(np.sign(np.diff(np.array(keys, object))), x[1:] > x[:-1])
    restored = numba.njit(lambda keys: [_vector.from_sort_key(key) for key in keys])(np.array(keys))
    np.testing.assert_array_equal(restored, x)


def test_cosine_sums():
    transform = numba.njit(lambda *arguments: cosine_sums(*arguments))
    for n in (32, 256, GRID):
        for n_terms in (1, 2, n // 5, n + 1):
            terms = np.random.default_rng(n).normal(size=n + 1)
            angles = np.pi * np.outer(np.arange(n + 1), np.arange(n_terms)) / n
            expected = np.cos(angles) @ terms[:n_terms]
            transform(terms, n_terms, n, np.empty((4, n)))
            np.testing.assert_allclose(terms, expected, atol=1e-9)
