"""The random draws, in the paper's order, and the predictions made from them."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from fastcal._inputs.options import SMALLEST_EPS
from fastcal.kernels._draws import draw_replicates, stream
from fastcal.kernels._jit import Array
from fastcal.study._pools import BUILT_IN, Cases
from fastcal.study._profiles import calibrated_belief, risk_shape, unchanged
from fastcal.study._settings import Settings

BATCH = 200_000
"""Predictions scored at a time. The last batch is the only one that no drawing overlaps."""


class Draws(NamedTuple):
    """The random numbers of a run of replicates."""

    first: int
    risk: Array
    y: Array
    errors: Array
    """Standard normal, of shape (models, replicates, cases)."""
    splits: dict[int, Array]
    """The order of the cases in each recalibrated replicate, by its row in this batch."""


def draw(settings: Settings) -> Iterator[Draws]:
    """Every replicate's draws, a batch at a time."""
    n, n_models = settings.n_samples, settings.n_models
    every = min(settings.recalibrate_every, settings.n_replicates)
    shape, width = risk_shape(settings.prevalence), n + settings.n_fresh
    # Fresh cases have their own stream, so that asking for them changes nothing else.
    main, fresh = stream(settings.seed), stream([settings.seed, 1])
    step = max(BATCH // (max(n_models, 5) * max(width, settings.n_bins)), 1)
    for first in range(0, settings.n_replicates, step):
        size = min(step, settings.n_replicates - first)
        rows = range(-first % every, size, every)
        risk, y = np.empty((size, width)), np.empty((size, width), bool)
        errors, orders = np.empty((n_models, size, width)), np.empty((len(rows), n), np.intp)
        drawn = risk, y, errors, orders
        draw_replicates(main, *shape, 0, n, drawn, rows.start, every)
        draw_replicates(fresh, *shape, n, width, drawn, size, every)
        yield Draws(first, risk, y, errors, dict(zip(rows, orders, strict=True)))


def draw_ahead(settings: Settings) -> Generator[Draws, None, None]:
    """As `draw`, on a thread that stays a batch ahead. One stream cannot be shared out further."""
    batches = draw(settings)
    batch = next(batches)
    with ThreadPoolExecutor(1) as thread:  # which starts only if there is a second batch
        while batch.first + len(batch.y) < settings.n_replicates:
            coming = thread.submit(next, batches)
            yield batch
            batch = coming.result()
    yield batch


def predict(settings: Settings, draws: Draws) -> Cases:
    """Each model's predictions, which overwrite the errors."""
    risk, P, floor = draws.risk, draws.errors, settings.floor
    for own, (name, distort) in zip(P, cycle(settings.distortions.items())):
        label = f"the distortion {name!r}"
        if settings.profiles == "paper":
            own *= settings.noise
            own += _call(label, distort, risk.flatten()).reshape(own.shape)
        else:
            belief = calibrated_belief(risk, own, settings.prevalence, settings.noise)
            own[:] = _call(label, distort, belief.ravel()).reshape(own.shape)
            if distort is unchanged:  # clipping would miscalibrate it
                continue
        np.clip(own, floor, 1.0 - floor, out=own)
    return Cases(risk, draws.y, P, settings.n_samples, max(floor, SMALLEST_EPS))


def pool(name: str, how: Callable[[Array], Any] | str, cases: Cases) -> Array:
    """One ensemble's predictions, of shape (replicates, cases)."""
    if isinstance(how, str):
        return BUILT_IN[how](cases)
    label = f"the pool {name!r}"
    pooled = np.array([_call(label, how, P.copy()) for P in cases.P.swapaxes(0, 1)])
    if (outside := pooled[(pooled < -1e-12) | (pooled > 1.0 + 1e-12)]).size:
        raise ValueError(f"{label} returned {outside[0]:g}, which is not a probability")
    return pooled.clip(0.0, 1.0)


def _call(label: str, function: Callable[[Array], Any], values: Array) -> Array:
    """Call what may be a user's function, and check that it gives a number for each case."""
    try:
        result = np.asarray(function(values), np.float64)
    except Exception as error:
        raise ValueError(f"{label} failed: {type(error).__name__}: {error}") from error
    if result.shape != values.shape[-1:]:
        raise ValueError(
            f"{label} was given shape {values.shape} and returned {result.shape}, "
            f"not {values.shape[-1:]}"
        )
    if not np.isfinite(result).all():
        raise ValueError(f"{label} returned NaN or infinity")
    return result
