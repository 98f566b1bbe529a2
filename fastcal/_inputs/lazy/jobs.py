"""Calls that travel to Dask's workers."""

import sys
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from fastcal.kernels._scan import Reducer
from fastcal.kernels._serial import serial_kernels


class Job(partial[Any]):
    """A partial call that runs on one thread, and whose kernels are pickled by name.

    Numba would pickle a kernel's code, and each worker would compile it without the disk cache.
    """

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        with serial_kernels():
            return super().__call__(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.func, _by_name(self.args), self.keywords)


def _rebuild(function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Job:
    return Job(function, *args, **keywords)


class _Global:
    """Unpickles as the value of a module's variable."""

    def __init__(self, module: str, value: Any) -> None:
        name = next(name for name, held in vars(sys.modules[module]).items() if held is value)
        self.path = f"{module}:{name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (self.path,)


def _by_name(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_by_name, value))
    kernel = value.work if isinstance(value, Reducer) else value
    return _Global(kernel.__module__, value) if hasattr(kernel, "py_func") else value
