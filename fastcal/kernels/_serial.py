"""Decides when kernels may use Numba's threads, and when they must stay on the caller's."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numba

from fastcal import _IMPORT_PID

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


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


def count_threads() -> int:
    """How many threads a launch would use, were they free."""
    return numba.get_num_threads() if _threads_are_safe and not _serial_blocks else 1


@contextmanager
def claim_threads(n_pieces: int) -> Iterator[int]:
    """How many threads may share the pieces, while the block lasts."""
    # The workqueue layer aborts when two threads enter it. On any layer, the cores are then busy.
    lock = _one_at_a_time
    if not lock.acquire(blocking=False):
        yield 1
        return
    try:
        yield min(n_pieces, count_threads())
    finally:
        lock.release()
