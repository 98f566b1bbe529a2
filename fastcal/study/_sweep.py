"""The study over a grid of settings."""

import csv
import io
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import field
from itertools import islice, product
from math import prod
from typing import Any

from fastcal._files import write_text
from fastcal._inputs.options import check_count
from fastcal._progress import progress
from fastcal._records import record
from fastcal.kernels._serial import serial_kernels
from fastcal.study._results import STAGES, Study
from fastcal.study._run import simulate
from fastcal.study._settings import MAX_PREDICTIONS, Settings

MAX_CELLS = 10_000

LIMITS: dict[str, tuple[Any, ...]] = {
    "floor": (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1),
    "prevalence": (0.02, 0.05, 0.1, 0.2, 2 / 7, 0.4, 0.5, 0.7, 0.9),
    "n_samples": (100, 273, 546, 2000, 10_000),
    "n_models": (2, 3, 5, 10, 25, 50),
    "n_bins": (2, 5, 10, 20, 50, 100),
    "noise": (0.0, 0.025, 0.05, 0.1, 0.15, 0.2),
    "n_calibration": (25, 50, 100, 273, 1000, 5000),
}
"""The values that `sweep` tries, one setting at a time, when it is given no list."""

_NEVER_VARIED = ("distortions", "pools")


@record
class Sweep:
    """What `sweep` returns."""

    varied: tuple[str, ...]
    crossed: bool
    """Whether the settings were combined in every way, rather than varied one at a time."""
    n_cells: int
    rows: list[dict[str, Any]] = field(repr=False)
    """One for each cell, method and stage; ``pandas.DataFrame(rows)`` takes them as they are."""

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The rows as CSV text, also written to ``path`` in one step if that is given.

        A name that a spreadsheet could take for a formula or a number gets a leading apostrophe.
        """
        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.rows[0]), lineterminator="\n")
        writer.writeheader()
        for row in self.rows:
            name = row["method"]
            writer.writerow(row if name[0].isalpha() else row | {"method": f"'{name}"})
        if path is not None:
            write_text(path, text.getvalue())
        return text.getvalue()


def sweep(*, n_jobs: int | None = None, **settings: Any) -> Sweep:
    """Run the study in every combination of the settings that are given as lists.

    With no list, each setting in `LIMITS` that is not given is varied in turn. Every cell uses the
    same seed, and gives exactly what `run` gives with its settings.

    Parameters
    ----------
    n_jobs
        How many cells run at once, on threads; by default one for each core.
    settings
        The arguments of `run`. ``distortions`` and ``pools`` are the same in every cell.

    Examples
    --------
    >>> rows = sweep(floor=[0.01, 1e-6], pools=["geometric_mean"]).rows
    >>> [r["win_rate"] for r in rows if (r["method"], r["stage"]) == ("geometric_mean", "all")]
    [0.672, 0.1...]
    """
    n_jobs = (os.cpu_count() or 1) if n_jobs is None else check_count("n_jobs", n_jobs, 1)
    lists = {
        name: list(islice(values, MAX_CELLS + 1))
        for name, values in settings.items()
        if isinstance(values, Iterable) and not isinstance(values, str)
    }
    for name in _NEVER_VARIED:
        listed = lists.pop(name, None)
        if isinstance(settings.get(name), Iterator):  # every cell reads it again
            settings[name] = listed
    varied = lists or {name: list(LIMITS[name]) for name in LIMITS if name not in settings}
    grids = [lists] if lists or not varied else [{name: varied[name]} for name in varied]
    cells = [
        (" ".join(grid), Settings(**settings | changes))
        for grid in grids
        for changes in _combinations(grid)
    ]
    return Sweep(tuple(varied), bool(lists), len(cells), _run_cells(cells, n_jobs))


def _combinations(grid: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name, values in grid.items():
        if not values:
            raise ValueError(f"{name} is an empty list")
    if prod(map(len, grid.values())) > MAX_CELLS:
        raise ValueError(f"a sweep has at most {MAX_CELLS:,} cells; these lists give more")
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def _run_cells(cells: list[tuple[str, Settings]], n_jobs: int) -> list[dict[str, Any]]:
    # Together the running cells hold no more than the largest single study may.
    n_jobs = min(n_jobs, MAX_PREDICTIONS // max(cell.n_predictions for _, cell in cells))
    total = sum(cell.n_replicates * cell.n_predictions for _, cell in cells)
    stopped, drawing = threading.Event(), threading.Lock()

    def run_cell(varied: str, cell: Settings) -> list[dict[str, Any]]:
        def step(replicates: int) -> None:
            if stopped.is_set():
                raise CancelledError
            with drawing:
                advance(replicates * cell.n_predictions)

        return _tidy(varied, simulate(cell, step))

    with progress("Cells", total) as advance, serial_kernels():
        threads = ThreadPoolExecutor(n_jobs)
        try:
            # The longest start first, so that none is left to run alone at the end.
            order = sorted(range(len(cells)), key=lambda index: -cells[index][1].n_predictions)
            jobs = {index: threads.submit(run_cell, *cells[index]) for index in order}
            for job in as_completed(jobs.values()):
                job.result()
        finally:
            stopped.set()
            threads.shutdown(cancel_futures=True)
    return [row for index in range(len(cells)) for row in jobs[index].result()]


def _tidy(varied: str, study: Study) -> list[dict[str, Any]]:
    settings = study.settings
    cell = {name: value for name, value in settings.to_dict().items() if name not in _NEVER_VARIED}
    return [
        {
            "varied": varied,
            **cell,
            "n_calibration": settings.n_fitting,
            "n_smoothed": study.n_smoothed,
            "method": name,
            "kind": "pool"
            if name in settings.pools
            else "model"
            if name in settings.distortions
            else "truth",
            "stage": stage or "all",
            **vars(summary),
        }
        for stage in (None, *STAGES)
        for name, summary in study.summary(stage).items()
    ]
