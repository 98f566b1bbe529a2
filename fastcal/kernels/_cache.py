"""A disk cache for compiled kernels that is never stale and never required.

Numba's own cache misses edits to callees in other files, ignores the bounds-check setting, raises
at import when nothing is writable, and lets two processes claim one file for two signatures.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from numba.core import caching, config

_KERNEL_IMPORT = re.compile(rb"^from fastcal\.kernels\.(\w+) import", re.MULTILINE)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@cache
def _source_stamp(module: str) -> str:
    """A digest of one kernel module and of every kernel module that it imports."""
    source = files("fastcal.kernels").joinpath(f"{module}.py").read_bytes()
    imported = (_source_stamp(name.decode()) for name in _KERNEL_IMPORT.findall(source))
    return _digest(source + "".join(imported).encode())


class KernelCache(caching.NullCache):
    """Keeps one file for each source version, signature, CPU and compiler setting."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _entry(self, signature: Any, codegen: Any) -> tuple[Any, Any, str]:
        """Numba's serialiser, the file for this signature, and the source version."""
        function = self._function
        serialiser = caching.CompileResultCacheImpl(function)
        stamp = _source_stamp(function.__module__.rpartition(".")[2])
        arguments = [str(argument) for argument in getattr(signature, "args", signature)]
        variant = (arguments, codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT)
        name = f"{serialiser.filename_base}.{stamp}.{_digest(repr(variant).encode())}"
        file = caching.IndexDataCacheFile(serialiser.locator.get_cache_path(), name, stamp)
        return serialiser, file, stamp

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            serialiser, file, _ = self._entry(signature, target_context.codegen())
            payload = file.load("kernel")
        except (RuntimeError, OSError):  # Numba found no folder that it may use
            return None
        return payload and serialiser.rebuild(target_context, payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(RuntimeError, OSError):
            serialiser, file, stamp = self._entry(signature, compiled.codegen)
            if not serialiser.check_cachable(compiled):
                return
            file.save("kernel", serialiser.reduce(compiled))
            name = serialiser.filename_base.rpartition("-")[0]
            for old in Path(serialiser.locator.get_cache_path()).glob(f"{name}-*.nb[ic]"):
                if stamp not in old.name:
                    old.unlink()
