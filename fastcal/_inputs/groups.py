"""Keys that mark rows as belonging together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastcal._inputs.containers import as_column, find_missing, library_of, named_columns
from fastcal._inputs.faults import OMIT_HINT
from fastcal._inputs.sample import frozen
from fastcal.kernels._jit import Array
from fastcal.kernels._keys import number_keys, renumber
from fastcal.kernels._launcher import count_chunks, count_threads, launch, launch_calls

HASH_FROM = 1 << 15
"""From this many rows, keys are hashed and only the distinct ones are sorted."""

_EXAMPLES = 4096
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Slots(NamedTuple):
    """Row i has the key ``keys[places[i] - low]``, or none where that position is -1."""

    keys: Array
    """Distinct and in order. Some may belong to no row."""
    places: Array
    low: int = 0
    complete: bool = True
    """Whether every row is known to have a key."""

    def codes(self) -> Array:
        """Each row's position in ``keys``."""
        return np.subtract(self.places, self.low, dtype=np.intp, casting="unsafe")


def read_groups(groups: Any, n: int) -> tuple[Array, Array]:
    """The distinct keys in order, and each row's index into them."""
    slots = read_slots(groups, n)
    codes = slots.codes()
    used = np.bincount(codes, minlength=len(slots.keys)) > 0
    return (slots.keys, codes) if used.all() else (slots.keys[used], (used.cumsum() - 1)[codes])


def read_slots(groups: Any, n: int, omit: bool | None = None) -> Slots:
    """One column of keys, or several that make a key between them.

    Missing keys are refused unless ``omit``, which is None where the caller has no such option.
    """
    table = None if type(groups) is np.ndarray else _key_columns(groups)
    if table is None:
        slots = _read_column(groups, n)
    else:
        parts = [_read_column(column, n) for column in table[1]]
        slots = parts[0] if len(parts) == 1 else _combine(table[0], parts)
    if not (omit or slots.complete) and (missing := slots.places < slots.low).any():
        cure = "" if omit is None else f"; {OMIT_HINT}"
        raise ValueError(f"groups is missing at position {missing.argmax()}{cure}")
    return slots


def _key_columns(groups: Any) -> tuple[list[Any], list[Any]] | None:
    if isinstance(groups, list | tuple) and groups and _is_column(groups[0]):
        return [f"f{k}" for k in range(len(groups))], list(groups)
    if (table := named_columns(groups)) and not table[1]:
        raise ValueError("groups has no columns")
    return table


def _is_column(item: Any) -> bool:
    """Whether a list's item is a column of keys. A tuple is one key."""
    is_key = isinstance(item, str | bytes | tuple | frozenset) or getattr(item, "ndim", 1) == 0
    return hasattr(item, "__len__") and not is_key


def _read_column(column: Any, n: int) -> Slots:
    if isinstance(column, str):
        raise TypeError(f"groups must hold a key for each row, not a name; pass table[{column!r}]")
    encoded = None if type(column) is np.ndarray else _encode_in_its_library(column)
    if encoded is None:
        tuples = isinstance(column, list | tuple) and column and isinstance(column[0], tuple)
        column = np.fromiter(column, object) if tuples else as_column(column, "groups")
    if len(column) != n:
        raise ValueError(f"groups has {len(column)} rows but the predictions have {n}")
    return _rank(*encoded) if encoded else _read_array(column)


def _encode_in_its_library(column: Any) -> tuple[Array, Array] | None:
    """Keys, and each row's index into them or -1, where NumPy would be slow or lose digits.

    It would make an object of each piece of text, and floats of integers that have nulls.
    """
    library = library_of(column)
    if library == "pandas" and not isinstance(column.dtype, np.dtype):
        values = getattr(column, "array", column)
        if hasattr(values, "categories"):
            return np.asarray(values.categories), values.codes
        codes, keys = values.factorize()
        return np.asarray(keys), codes
    if library == "pyarrow":
        return _encode_arrow(column)
    return _encode_polars(column) if library == "polars" else None


def _encode_arrow(column: Any) -> tuple[Array, Array]:
    encoded = column.dictionary_encode()
    encoded = encoded.combine_chunks() if hasattr(encoded, "chunks") else encoded
    codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
    valid = np.asarray(encoded.dictionary.is_valid())
    if not valid.all():
        codes = np.append(np.where(valid, valid.cumsum() - 1, -1), -1)[codes]
    return np.asarray(encoded.dictionary.drop_null()), codes


def _encode_polars(column: Any) -> tuple[Array, Array] | None:
    import polars as pl

    if column.dtype == pl.String:
        # Polars hashes text many times sooner than it encodes it.
        hashes = _read_array(column.hash().to_numpy())
        codes, examples = hashes.codes(), np.zeros(len(hashes.keys), np.intp)
        examples[codes] = np.arange(len(codes))
        if (distinct := column.gather(examples)).gather(codes).equals(column):
            return distinct.to_numpy(), codes
        column = column.cast(pl.Categorical)
    if column.dtype in (pl.Categorical, pl.Enum):
        distinct = column.unique().drop_nulls()
        places = distinct.to_physical().to_numpy()
        keys = np.full(int(places.max(initial=0)) + 1, None)
        keys[places] = distinct.to_numpy()
        return keys, column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    if column.has_nulls() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
        keys = column.drop_nulls().unique().sort().to_numpy()
        return keys, (column.rank("dense").cast(pl.Int64).fill_null(0) - 1).to_numpy()
    return None


def _read_array(keys: Array) -> Slots:
    if isinstance(keys, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(keys)
        slots, index = _read_array(keys.data[present]), np.full(len(keys), -1)
        index[present] = slots.codes()
        return Slots(slots.keys, index, complete=False)
    kind, n = keys.dtype.kind, len(keys)
    if kind in "OT":
        return _read_objects(keys.tolist())
    if kind in "biu" and n and keys.dtype.isnative and (dense := _read_dense(keys)):
        return dense
    if n >= HASH_FROM and keys.itemsize and not keys.dtype.hasobject:
        return _read_hashed(np.ascontiguousarray(keys))
    distinct, index = _sort(keys)
    return Slots(distinct, index, complete=False)


def _read_dense(keys: Array) -> Slots | None:
    """Whole numbers that lie close together are their own index."""
    index = keys.view(np.uint8) if keys.dtype.kind == "b" else keys
    n = len(keys)
    few = max(n >> 7, 64)  # so many slots cost little, even if most go unused
    # Read as unsigned, a negative key is large; so one pass settles the usual case.
    low, high = 0, _greatest(index.view(_UNSIGNED[index.itemsize]))
    if high > few or high >> (8 * index.itemsize - 1):
        examples = np.unique(index[:: max(n // _EXAMPLES, 1)])
        least, greatest = int(examples[0]), int(examples[-1])
        span = greatest - least
        if span > few and (span > n or 2 * len(examples) < min(span, _EXAMPLES)):
            return None
        if high > 2 * span or high >> (8 * index.itemsize - 1):
            low, high = int(index.min()), int(index.max())
        if high - low > max(few, 2 * span) or max(-low, high) >= 1 << 62:
            return None
    return Slots(np.arange(low, high + 1).astype(keys.dtype, copy=False), frozen(index), low)


def _greatest(values: Array) -> int:
    if len(values) < HASH_FROM:
        return int(values.item(values.argmax()))  # sooner than max, which is slow to start
    n_parts = min(count_threads(), count_chunks(len(values), 16 * HASH_FROM))
    calls = [part.max for part in np.array_split(values, n_parts)]
    return int(max(launch_calls(calls, len(values))))


def _read_objects(items: list[Any]) -> Slots:
    try:
        numbers = dict.fromkeys(items)
    except TypeError as fault:
        raise TypeError(f"groups holds a value that cannot be a key ({fault})") from None
    numbers = {key: code for code, key in enumerate(numbers)}
    codes = np.fromiter(map(numbers.__getitem__, items), np.intp, len(items))
    return _rank(np.fromiter(numbers, object, len(numbers)), codes)


def _read_hashed(keys: Array) -> Slots:
    n, size = len(keys), np.gcd(keys.itemsize, 8)
    chunk = min(count_chunks(n, count_threads()), 1 << 30)
    n_pieces = count_chunks(n, chunk)
    codes, n_found = np.empty(n, np.int32), np.empty(n_pieces, np.intp)
    firsts = np.empty((n_pieces, chunk), np.int32)
    words = frozen(keys.view(f"i{size}").reshape(n, -1))
    launch(number_keys, n_pieces, 4 * n, words, chunk, codes, firsts, n_found)
    rows = [firsts[k, :found] + np.intp(k * chunk) for k, found in enumerate(n_found)]
    distinct, ranks = _sort(keys[np.concatenate(rows)])
    launch(renumber, n_pieces, n, frozen(codes), chunk, n_found.cumsum() - n_found, ranks, codes)
    return Slots(distinct, frozen(codes), complete=bool(ranks.min() >= 0))


def _rank(keys: Array, codes: Array) -> Slots:
    """From keys in any order, and each row's index into them or -1."""
    distinct, ranks = _sort(keys)
    table, n = np.append(np.int32(-1), ranks), len(codes)
    if n < HASH_FROM:
        return Slots(distinct, frozen(table[codes.astype(np.intp) + 1]), complete=False)
    index, starts = np.empty(n, np.int32), np.ones(count_chunks(n, HASH_FROM), np.intp)
    launch(renumber, len(starts), n, frozen(codes), HASH_FROM, starts, table, index)
    return Slots(distinct, frozen(index), complete=False)


def _sort(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and each one's place among them: -1 if it is missing."""
    present = ~find_missing(keys)
    ranks, keys = np.full(len(keys), -1, np.int32), keys[present]
    try:
        distinct, ranks[present] = np.unique(keys, return_inverse=True)
    except TypeError:
        kinds = sorted({type(key).__name__ for key in keys})
        if len(kinds) > 1 or kinds == ["tuple"]:
            raise TypeError(
                f"groups mixes types of key that cannot be compared ({', '.join(kinds)})"
            ) from None
        # Such as the members of an Enum: these stay in order of appearance.
        distinct, ranks[present] = keys, np.arange(len(keys))
    return distinct, frozen(ranks)


def _combine(names: Sequence[Any], parts: list[Slots]) -> Slots:
    """A structured key for each combination that the columns hold."""
    slots, fields = parts[0], [parts[0].keys]
    for part in parts[1:]:
        left, right, width = slots.codes(), part.codes(), max(len(part.keys), 1)
        pairs = np.where((left < 0) | (right < 0), -1, left * width + right)
        slots = _read_array(pairs)
        if slots.keys[0] < 0:
            slots = Slots(slots.keys[1:], slots.places, slots.low + 1, complete=False)
        fields = [*(field[slots.keys // width] for field in fields), part.keys[slots.keys % width]]
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"the columns of groups need different names; got {list(names)}")
    keys = np.rec.fromarrays(
        fields, [(str(name), own.dtype) for name, own in zip(names, fields, strict=True)]
    )
    return slots._replace(keys=np.asarray(keys))
