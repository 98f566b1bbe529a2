"""Frozen results with a readable ``repr``."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

import numpy as np

T = TypeVar("T")

Values = Any
"""A float for one model; an array in the batch's shape for several."""


def _show(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=4, separator=", ", threshold=24, max_line_width=999)
    return repr(value)


def _repr(self: Any) -> str:
    parts = [f"{f.name}={_show(getattr(self, f.name))}" for f in fields(self) if f.repr]
    line = f"{type(self).__name__}({', '.join(parts)})"
    if len(line) <= 100 and "\n" not in line:
        return line
    body = "".join(f"    {part},\n".replace("\n ", "\n     ") for part in parts)
    return f"{type(self).__name__}(\n{body})"


def _equal(self: Any, other: Any) -> bool:
    def same(a: Any, b: Any) -> bool:
        if isinstance(a, np.ndarray | float):
            return np.array_equal(a, b, equal_nan=np.asarray(a).dtype.kind == "f")
        return bool(a == b)

    return type(other) is type(self) and all(
        same(getattr(self, f.name), getattr(other, f.name)) for f in fields(self) if f.compare
    )


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A frozen dataclass that prints briefly and compares arrays by value."""
    for name, method in (("__repr__", _repr), ("__eq__", _equal), ("__hash__", None)):
        if name not in vars(cls):
            setattr(cls, name, method)
    return dataclass(frozen=True, repr=False, eq=False)(cls)
