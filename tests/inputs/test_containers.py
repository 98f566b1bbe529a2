"""However the numbers are held, the result is that of clean arrays."""

import array
import dataclasses
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastcal
from fastcal._inputs.containers import BLOCK
from tests.support import FITS, METRICS, assert_matches, call, forecasts

Y, P = forecasts(90, decimals=2)
W = np.random.default_rng(1).integers(1, 4, 90).astype(float)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def tensor(values):
    torch = pytest.importorskip("torch")
    return torch.tensor(values, requires_grad=values.dtype.kind == "f")


HOLDERS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "array.array": lambda x: array.array(x.dtype.char, x),
    "object": lambda x: x.astype(object),
    "Decimal": lambda x: [Decimal(str(value)) for value in x],
    "swapped bytes": lambda x: x.astype(x.dtype.newbyteorder()),
    "read-only": read_only,
    "column": lambda x: x[:, None],
    "list of one-item lists": lambda x: x[:, None].tolist(),
    "nothing masked": lambda x: np.ma.array(x, mask=False),
    "pandas": pd.Series,
    "pandas, shuffled index": lambda x: pd.Series(x, np.random.default_rng().permutation(len(x))),
    "pandas index": pd.Index,
    "pandas nullable": pd.array,
    "pandas categorical": lambda x: pd.Series(x, dtype="category"),
    "pandas on Arrow": lambda x: pd.Series(x, dtype=pd.ArrowDtype(pa.from_numpy_dtype(x.dtype))),
    "pandas sparse": lambda x: pd.Series(pd.arrays.SparseArray(x, fill_value=0)),
    "pandas, one column": lambda x: pd.DataFrame({"x": x}),
    "Polars": pl.Series,
    "Polars, one column": lambda x: pl.DataFrame({"x": x}),
    "Arrow": pa.array,
    "Arrow chunks": lambda x: pa.chunked_array([x[:7], x[7:]]),
    "Arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "Arrow, one column": lambda x: pa.table({"x": x}),
    "tensor": tensor,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_container_in_every_function(holder):
    hold = HOLDERS[holder]
    for name in METRICS + FITS:
        held = call(name, hold(Y), hold(P), sample_weight=hold(W))
        np.testing.assert_array_equal(held, call(name, Y, P, sample_weight=W), err_msg=name)


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_container_in_functions_of_one_array(holder):
    functions = [getattr(fastcal, name)(Y, P).predict for name in FITS]
    functions += [fastcal.pav, lambda p: fastcal.adjust_prior(p, from_rate=0.5, to_rate=0.1)]
    for function in functions:
        np.testing.assert_array_equal(np.ravel(function(HOLDERS[holder](P))), function(P))


@pytest.mark.parametrize("holder", sorted(set(HOLDERS) - {"Decimal", "list of one-item lists"}))
def test_long_input_converted_in_blocks_gives_the_same_bits(holder):
    y, p = forecasts(BLOCK + 77, decimals=3)
    assert fastcal.ece(HOLDERS[holder](y), HOLDERS[holder](p)) == fastcal.ece(y, p)


@pytest.mark.parametrize("name", METRICS + FITS)
def test_strided_bool_and_float32(name):
    single = (np.round(P * 64) / 64).astype(np.float32)  # exact in both types
    y, p = Y.astype(bool)[::-2], single[::-2]
    assert_matches(call(name, y, p), call(name, Y[::-2].copy(), p.astype(float)))


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float16, np.longdouble])
def test_other_types_of_outcome_and_weight(dtype):
    ours = fastcal.ece(Y.astype(dtype), P, sample_weight=W.astype(dtype))
    assert ours == fastcal.ece(Y, P, sample_weight=W)


def test_memory_mapped_and_unaligned(tmp_path):
    np.save(tmp_path / "p.npy", P)
    unaligned = np.frombuffer(b"\0" + P.tobytes(), offset=1)
    for p in (np.load(tmp_path / "p.npy", mmap_mode="r"), unaligned):
        assert fastcal.ece(Y, p) == fastcal.ece(Y, P)


def test_sums_of_float32_are_float64():
    p = np.full(3_000_000, 0.1, np.float32)
    y = np.zeros(len(p), bool)
    assert fastcal.ece(y, p) == pytest.approx(float(p[0]), rel=1e-11)
    assert fastcal.brier_score(y, p) == pytest.approx(float(p[0]) ** 2, rel=1e-11)


@pytest.mark.parametrize(
    "hold",
    [
        lambda p: pd.Series(p, dtype="Float32"),
        lambda p: pd.Series(p, dtype="float32[pyarrow]"),
        lambda p: pl.Series(p, dtype=pl.Float32),
        lambda p: pa.array(p, pa.float32()),
        lambda p: np.ma.masked_invalid(np.array(p, np.float32)),
        lambda p: np.array(p, ">f4"),
        lambda p: np.array(p, np.float16),
        lambda p: pd.DataFrame({"single": np.array(p, np.float32), "double": np.array(p, float)}),
        lambda p: tensor(np.array(p, float)).bfloat16(),
    ],
)
def test_a_typed_edge_stays_in_its_bin_in_every_float_type(hold):
    p = hold([0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, None])
    for closed, empty in (("left", [0, 5]), ("right", [4, 9])):
        curve = fastcal.reliability_curve([0] * 9, p, closed=closed, nan_policy="omit")
        assert np.all(curve.count == np.isin(np.arange(10), empty, invert=True))


@pytest.mark.parametrize("name", METRICS + FITS)
def test_input_is_left_as_it_was(name):
    y, p, w = Y.copy(), P.copy(), W.copy()
    call(name, y, p)
    call(name, y, p, sample_weight=w)
    for used, original in ((y, Y), (p, P), (w, W)):
        np.testing.assert_array_equal(used, original)
        assert used.flags.writeable


@pytest.mark.parametrize("name", METRICS + FITS)
def test_a_result_is_a_float_or_a_frozen_record(name):
    result = getattr(fastcal, name)(Y, P)
    if type(result) is not float:
        assert repr(result).startswith(type(result).__name__ + "(")
        assert len(repr(result)) < 1000
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, dataclasses.fields(result)[0].name, 0)


@pytest.mark.parametrize("name", METRICS + FITS)
def test_options_are_keyword_only(name):
    with pytest.raises(TypeError, match="positional"):
        getattr(fastcal, name)(Y, P, 10)


@pytest.mark.parametrize(
    ("p", "cause"),
    [
        (["0.1", "0.9"], "text"),
        (pd.Series(["10%", "90%"]), "text"),
        ([0.1 + 0j, 0.9], "real"),
        (np.array(["2020", "2021"], "datetime64[Y]"), "real"),
        ({0.1, 0.9}, "set"),
        ((p for p in [0.1, 0.9]), "generator"),
        (None, "None"),
        (0.5, "array"),
        (pl.LazyFrame({"p": [0.1, 0.9]}), "collect"),
        ([0.1, 0.5, 0.9], "2 rows.*3"),
        ([[0.1], [0.5, 0.9]], "length"),
    ],
)
def test_what_is_not_an_array_of_numbers_is_named(p, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastcal.ece([0, 1], p)
