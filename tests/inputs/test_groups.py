"""Keys of any ordinary type, in any container, mark the same groups."""

import datetime
import decimal
import enum
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastcal._inputs.groups import HASH_FROM, read_groups, read_slots

SIZES = [300, HASH_FROM + 7]
DAY = np.datetime64("2020-01-01")


def text(codes):
    return np.char.add("site é", np.char.zfill(codes.astype(str), 6))


def halves(array):
    return pa.chunked_array([array[:100], array[100:]])


# Each turns codes into keys that have the same order.
KEYS = {
    "small": lambda c: c,
    "negative int8": lambda c: (c - 20).astype(np.int8),
    "all of int8": lambda c: (c * 5 - 128).astype(np.int8),
    "far from zero": lambda c: c + 10**12,
    "sparse": lambda c: (c - 20) << 57,
    "top of uint64": lambda c: c.astype(np.uint64) + np.uint64(2**64 - 60),
    "swapped bytes": lambda c: c.astype(">i4"),
    "strided": lambda c: (c << 20).repeat(2)[::2],
    "both zeros": lambda c: np.where(c, c / 7, np.resize([0.0, -0.0], len(c))),
    "float16": lambda c: c.astype(np.float16),
    "text": text,
    "bytes": lambda c: np.char.encode(text(c)),
    "variable-width text": lambda c: text(c).astype("T"),
    "dates": lambda c: DAY + c,
    "list": lambda c: text(c).tolist(),
    "date objects": lambda c: (DAY + c).tolist(),
    "decimals": lambda c: [decimal.Decimal(k) / 8 for k in c.tolist()],
    "uuids": lambda c: [uuid.UUID(int=k) for k in c.tolist()],
    "tuples": lambda c: [(k // 7, "abcdefg"[k % 7]) for k in c.tolist()],
    "pandas text": lambda c: pd.Series(text(c)),
    "pandas index": lambda c: pd.Index(text(c)),
    "pandas categories": lambda c: pd.Categorical(c, np.arange(60)[::-1]),
    "pandas intervals": lambda c: pd.cut(pd.Series(c), np.arange(-1, 60)),
    "pandas zoned times": lambda c: pd.Series(DAY + c).dt.tz_localize("UTC"),
    "pandas periods": lambda c: pd.Series(DAY + c).dt.to_period("D"),
    "pandas multi-index": lambda c: pd.MultiIndex.from_arrays([c // 7, c % 7]),
    "pandas frame": lambda c: pd.DataFrame({"a": text(c // 7), "b": DAY + c % 7}),
    "polars text": lambda c: pl.Series(text(c)),
    "polars categories": lambda c: pl.Series(text(c)).cast(pl.Categorical),
    "polars enum": lambda c: pl.Series(text(c)).cast(pl.Enum(text(np.arange(60)))),
    "polars dates": lambda c: pl.Series(DAY + c),
    "polars frame": lambda c: pl.DataFrame({"a": c // 14, "b": text(c // 2 % 7), "c": c % 2 > 0}),
    "arrow text": lambda c: halves(pa.array(text(c))),
    "arrow dictionaries": lambda c: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in np.split(text(c), [100])]
    ),
    "one column": lambda c: pa.table({"a": c}),
    "list of columns": lambda c: [c // 7, pd.Series(text(c % 7))],
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("kind", KEYS)
def test_every_kind_of_key(kind, n):
    codes = np.random.default_rng(0).choice(np.r_[0:9, 12:50], n)
    keys, index = read_groups(KEYS[kind](codes), n)
    distinct, expected = np.unique(codes, return_inverse=True)
    np.testing.assert_array_equal(index, expected)
    assert len(keys) == len(distinct)


@pytest.mark.parametrize("kind", ["sparse", "text"])
def test_many_distinct_keys(kind):
    codes = np.random.default_rng(0).integers(0, 400_000, 600_000)
    given = codes * 7919 if kind == "sparse" else text(codes)
    keys, index = read_groups(given, len(codes))
    np.testing.assert_array_equal(keys[index], given)
    assert (keys[1:] > keys[:-1]).all()


@pytest.mark.parametrize("outlier", [-1, 15_000, 2**62, -(2**63)])
def test_one_key_far_from_the_rest(outlier):
    given = np.arange(100_000) % 9000
    given[50_001] = outlier
    keys, index = read_groups(given, len(given))
    assert keys.tolist() == sorted([*range(9000), outlier])
    np.testing.assert_array_equal(keys[index], given)


LARGE = 2**62  # its neighbours are one float
HOLDERS = {
    "list": list,
    "masked": lambda v: np.ma.array([k or 0 for k in v], mask=[k is None for k in v]),
    "pandas": lambda v: pd.Series(v, dtype="Int64"),
    "pandas categories": lambda v: pd.Series(v, dtype="Int64").astype("category"),
    "pandas on arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v))),
    "polars": pl.Series,
    "arrow": lambda v: halves(pa.array(v)),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode("encode"),
}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("holder", HOLDERS)
def test_large_integers_with_nulls_stay_apart(holder, n):
    groups = HOLDERS[holder](([LARGE + 1, None, LARGE] * n)[:n])
    slots = read_slots(groups, n, omit=True)
    assert slots.keys.tolist() == [LARGE, LARGE + 1]
    np.testing.assert_array_equal(slots.codes(), np.resize([1, -1, 0], n))
    with pytest.raises(ValueError, match=r"groups is missing at position 1$"):
        read_groups(groups, n)


@pytest.mark.parametrize(
    "groups",
    [
        ["a", np.nan, "b"],
        np.array([1, np.nan, 2]),
        np.array([DAY, "NaT", "2020-01-02"], "M8[D]"),
        pd.Series(["a", None, "b"]),
        pl.Series(["a", None, "b"], dtype=pl.Categorical),
        pl.Series([False, None, True]),
        pl.Series([datetime.date(2020, 1, 1), None, datetime.date(2020, 1, 2)]),
        pa.array([1, np.nan, 2]),
        {"site": ["a", "a", "b"], "day": [1, None, 1]},
        {"site": ["a", None, "b"], "day": [1, 1, 1]},
    ],
)
def test_every_spelling_of_missing(groups):
    assert (read_slots(groups, 3, omit=True).codes() < 0).tolist() == [False, True, False]
    with pytest.raises(ValueError, match="groups is missing at position 1"):
        read_groups(groups, 3)


def test_keys_keep_their_values():
    keys, _ = read_groups({"site": ["b", "a", "b"], "new": [True, False, True]}, 3)
    assert keys.dtype.names == ("site", "new")
    assert keys.tolist() == [("a", False), ("b", True)]


def test_keys_without_an_order_come_as_they_appear():
    Arm = enum.Enum("Arm", "control treated")
    keys, index = read_groups([Arm.treated, Arm.control, Arm.treated], 3)
    assert (keys.tolist(), index.tolist()) == ([Arm.treated, Arm.control], [0, 1, 0])


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, "1"], r"cannot be compared \(int, str\)"), (pd.Series([[1], [2]]), "cannot be a key")],
)
def test_keys_that_cannot_be_meant(groups, message):
    with pytest.raises(TypeError, match=message):
        read_groups(groups, 2)


def test_polars_text_whose_hashes_collide_stays_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda column: column.str.len_bytes())
    keys, index = read_groups(pl.Series(["ab", "cd", "e", "ab"]), 4)
    assert (keys.tolist(), index.tolist()) == (["ab", "cd", "e"], [0, 1, 2, 0])
