"""Decides when kernels may use Numba's threads, and when they must stay on the caller's."""

import math
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numba

from fastcal import _IMPORT_PID

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC

# Where a core is taken, as by BLAS spinning after its own call, a launch waits some milliseconds
# for its last thread. After such a stall, short jobs stay serial for long enough to repay it.
_STALL, _PAUSE = 0.001, 0.05
_OUTLASTS_A_STALL = 1 << 24


def _openmp_started() -> bool:
    try:
        return numba.threading_layer() == "omp"
    except ValueError:
        return False


def _may_be_forked() -> bool:
    """Whether a fork may have come before this module was imported, unseen by `_after_fork`."""
    # Only Linux knows of a bare fork before `import fastcal`. Sandboxes may hide the flag.
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        if int(flags) & _FORKED_WITHOUT_EXEC:
            return True
    return os.getpid() != _IMPORT_PID or multiprocessing.parent_process() is not None


# GNU OpenMP kills a forked child at its first parallel call.
_threads_are_safe = not (_openmp_started() and _may_be_forked())
_one_at_a_time = threading.Lock()
_serial_blocks: set[object] = set()
_paused_until = -math.inf


def _after_fork() -> None:
    global _one_at_a_time, _threads_are_safe
    _threads_are_safe = not _openmp_started()
    _one_at_a_time = threading.Lock()
    _serial_blocks.clear()  # the threads that would have ended them are gone


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def serial_kernels() -> Iterator[None]:
    """Keep every launch in the process on its own thread, while a caller uses the cores itself.

    Blocks may nest and overlap. Threads are used again when the last one ends.
    """
    block = object()
    try:
        _serial_blocks.add(block)
        yield
    finally:
        _serial_blocks.discard(block)


def note_delay(seconds: float) -> None:
    """Take note that a launch finished this much later than one thread alone would have."""
    global _paused_until
    if seconds > _STALL:
        _paused_until = time.monotonic() + _PAUSE


def count_threads(cost: float = math.inf) -> int:
    """How many threads a launch of this cost would use, were they free."""
    paused = cost < _OUTLASTS_A_STALL and time.monotonic() < _paused_until
    return numba.get_num_threads() if _threads_are_safe and not (_serial_blocks or paused) else 1


def launch_lock() -> threading.Lock:
    """Held during a launch. The workqueue layer aborts when two threads enter it."""
    return _one_at_a_time
