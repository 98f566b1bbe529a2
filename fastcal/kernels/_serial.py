"""Keeps kernels off Numba's threads while a caller uses the cores in its own way."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastcal.kernels import _launcher


@contextmanager
def serial_kernels() -> Iterator[None]:
    """Take the launcher's turn, so that every launch meanwhile stays on its caller's thread."""
    lock = _launcher._one_at_a_time
    taken = lock.acquire(blocking=False)
    try:
        yield
    finally:
        if taken:
            lock.release()
