"""A progress bar for long jobs, shown only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.5


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield ``advance(steps)``. The bar appears once the job has run for half a second."""
    started, done = time.monotonic(), 0
    bar = task = None

    def advance(steps: int) -> None:
        nonlocal bar, task, done
        done += steps
        waited = time.monotonic() - started > _QUIET_SECONDS
        if bar is None and waited and done < total and sys.stderr and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = bar.add_task(description, total=total)
        if bar is not None and task is not None:
            bar.update(task, completed=done)

    with ExitStack() as stack:
        yield advance
