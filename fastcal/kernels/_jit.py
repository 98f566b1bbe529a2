"""The decorators that every kernel is compiled with.

Kernels import each other as ``from fastcal.kernels.NAME import ...``, which the cache follows.
Every flag is named, because a callee inherits from its first caller whatever it leaves unset.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from fastcal.kernels._cache import KernelCache
from fastcal.kernels._linking import HelperCompiler

Array = NDArray[Any]
Kernel = Any  # a Numba dispatcher

signed: Any = np.int64
"""A cast whose result mixes with ``int``, in type checking as it does in compiled code."""

_ALWAYS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": True,
    "forceinline": False,
}
_REORDER = {"reassoc", "contract", "nsz"}


def _decorator(*, cached: bool = True, **options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    def compile_lazily(function: Callable[..., Any]) -> Kernel:
        dispatcher: Kernel = numba.njit(**_ALWAYS | options)(function)
        if cached:
            dispatcher._cache = KernelCache(function)
        return dispatcher

    return compile_lazily


kernel = _decorator(fastmath=False)
"""Strict IEEE arithmetic."""

summing_kernel = _decorator(fastmath=_REORDER)
"""May reorder sums, so that they vectorise. NaN and infinity keep their meaning."""

_HELPER: dict[str, Any] = {
    "cached": False,
    "pipeline_class": HelperCompiler,
    "no_cpython_wrapper": True,
    "forceinline": True,
    "_nrt": False,
}

helper = _decorator(fastmath=False, **_HELPER)
summing_helper = _decorator(fastmath=_REORDER, **_HELPER)
"""The same two for what only kernels call, which is inlined into them. Python cannot call it.

Helpers count no references, which makes them quicker to compile and to run. So they cannot
allocate, and may return no array but a borrowed one.
"""

driver = _decorator(fastmath=False, parallel=True)
