"""Fitted objects as versioned JSON. docs/file-format.md describes the format."""

import json
import math
import os
import reprlib
from contextlib import suppress
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np

from fastcal._files import write_bytes
from fastcal.kernels._jit import Array

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 26

_KINDS: dict[str, type["Fitted"]] = {}


class Fitted:
    """The base of every record that can be saved. A subclass names its ``kind``."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        """Build from saved fields, raising ValueError for any that no fit could have produced."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if type(value) is np.ndarray:
                value.setflags(write=False)

    def __getstate__(self) -> dict[str, Any]:
        return _fields_of(self)  # without the kernels that predicting has cached

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Fitted.__post_init__(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file for `fastcal.load`. A file already there is replaced in one step."""
        try:
            content = json.dumps(to_document(self), allow_nan=False).encode() + b"\n"
            parse(content)  # a good file is never replaced by one that would not load
        except (TypeError, ValueError) as error:
            raise ValueError(f"cannot save {path}: {error}") from None
        write_bytes(path, content)


def _fields_of(fitted: Any) -> dict[str, Any]:
    return {field.name: getattr(fitted, field.name) for field in fields(fitted)}


def _encode(value: Any) -> Any:
    if isinstance(value, Fitted):
        return {"kind": value.kind} | {name: _encode(x) for name, x in _fields_of(value).items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_encode(item) for item in value] if isinstance(value, tuple | list) else value


def to_document(fitted: Fitted) -> dict[str, Any]:
    """What is written to a file."""
    return {"format": "fastcal", "version": FORMAT_VERSION, **_encode(fitted)}


def parse(content: bytes) -> Any:
    """The fitted object in a file's bytes. Whatever is wrong with them raises ValueError."""
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    if not content.strip():
        raise ValueError("it is empty, as a truncated file can be")
    try:
        return from_document(json.loads(content, object_pairs_hook=_without_repeats))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated or not JSON ({error})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # JSON readers disagree about which of two values for one key counts.
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"the field {reprlib.repr(name)} appears twice")
        found[name] = value
    return found


def _as_integer(value: Any) -> Any:
    # JSON has one type of number, and some programs write every 1 back as 1.0.
    return int(value) if type(value) is float and value.is_integer() else value


def from_document(document: Any) -> Any:
    """The inverse of `to_document`, with every field checked."""
    if not isinstance(document, dict) or document.get("format") != "fastcal":
        raise ValueError("it is not a saved calibrator or pool, whose 'format' is 'fastcal'")
    version = _as_integer(document.get("version"))
    if type(version) is not int or version < 1:
        raise ValueError(f"'version' must be a positive integer; got {reprlib.repr(version)}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"its format version, {version}, is newer than this fastcal reads; upgrade fastcal"
        )
    return restore({k: v for k, v in document.items() if k not in ("format", "version")})


def restore(saved: Any) -> Any:
    """A fitted object from its ``kind`` and fields, whether nested in another or not."""
    if not isinstance(saved, dict) or "kind" not in saved:
        raise ValueError(f"the field 'kind' is missing from {reprlib.repr(saved)}")
    kind = saved["kind"]
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(f"its kind, {reprlib.repr(kind)}, is unknown to this version of fastcal")
    cls: Any = _KINDS[kind]
    expected = {"kind", *(field.name for field in fields(cls))}
    if absent := expected - saved.keys():
        raise ValueError(f"the field {min(absent)!r} is missing")
    if extra := saved.keys() - expected:
        raise ValueError(f"the field {reprlib.repr(min(extra))} does not belong to kind {kind!r}")
    integers = (field.name for field in fields(cls) if field.type in (int, int | None))
    return cls._restore(saved | {name: _as_integer(saved[name]) for name in integers})


def saved_numbers(
    saved: dict[str, Any], name: str, low: float = -math.inf, high: float = math.inf
) -> Array:
    """A saved number or rectangular array as float64, finite and within its bounds."""
    items = np.array(saved[name], dtype=object)
    if items.size == 0 or items.ndim > 32 or not set(map(type, items.flat)) <= {int, float}:
        raise ValueError(f"{name!r} must be a number or a rectangular array of numbers")
    with suppress(OverflowError):  # from an integer that no float64 can hold
        values = items.astype(np.float64)
        if (np.isfinite(values) & (values >= low) & (values <= high)).all():
            return values
    bounds = "" if (low, high) == (-math.inf, math.inf) else f" and within [{low:g}, {high:g}]"
    raise ValueError(f"{name!r} must be finite{bounds}")


def saved_names(saved: dict[str, Any], count: int) -> tuple[str, ...] | None:
    """The saved names of ``count`` models, if they have any."""
    names = saved["names"]
    if names is None:
        return None
    if not isinstance(names, list) or len(names) != count or set(map(type, names)) != {str}:
        raise ValueError(f"'names' must be null or a list of {count} strings")
    return tuple(names)
