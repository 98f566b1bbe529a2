"""A disk cache for compiled kernels that is never stale and never required.

Numba's own cache misses edits to callees in other files, ignores the bounds-check setting, raises
at import when nothing is writable, and lets two processes claim one file for two signatures. It
also raises at a damaged file, or runs the damaged code.
"""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize
from numba.core.runtime import rtsys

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
        self._stamp: str | None = None
        # Read at import: by the time of the first call, an upgrade may have replaced the source.
        with suppress(OSError):
            self._stamp = _source_stamp(function.__module__.rpartition(".")[2])

    def _entry(self, signature: Any, codegen: Any) -> tuple[Any, Any]:
        """Numba's serialiser, and the file for this signature. RuntimeError if there is none."""
        if (stamp := self._stamp) is None:
            raise RuntimeError("the kernel's source is not installed")
        serialiser = caching.CompileResultCacheImpl(self._function)
        arguments = [str(argument) for argument in getattr(signature, "args", signature)]
        variant = (arguments, codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT)
        name = f"{serialiser.filename_base}.{stamp}.{_digest(repr(variant).encode())}"
        file = caching.IndexDataCacheFile(serialiser.locator.get_cache_path(), name, stamp)
        return serialiser, file

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Compiled code needs the runtime alone. Loading the whole compiler would double start-up.
        rtsys.initialize(target_context)
        with suppress(Exception):  # an absent or damaged entry can raise anything
            serialiser, file = self._entry(signature, target_context.codegen())
            digest, content = file.load("kernel")
            if _digest(content) == digest:
                return serialiser.rebuild(target_context, pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(RuntimeError, OSError):
            serialiser, file = self._entry(signature, compiled.codegen)
            if not serialiser.check_cachable(compiled):
                return
            content = serialize.dumps(serialiser.reduce(compiled))
            file.flush()  # saving reads the index, which may be damaged
            file.save("kernel", (_digest(content), content))
            name = serialiser.filename_base.rpartition("-")[0]
            for old in Path(serialiser.locator.get_cache_path()).glob(f"{name}-*.nb[ic]"):
                if f".{self._stamp}." not in old.name:
                    old.unlink()
