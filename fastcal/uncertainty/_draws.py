"""Seeded draws in batches, which bound the memory and return to Python for Ctrl-C."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastcal._inputs.options import check_count, check_number
from fastcal._progress import progress
from fastcal.kernels._jit import Array
from fastcal.kernels._resampling import DRAWS

MAX_RESAMPLES = 1_000_000
_BATCH_VALUES = 1 << 21
_BATCH_COST = 1 << 28


def check_level(level: Any) -> float:
    """The chance of a miss that a confidence level allows."""
    return 1 - check_number("level", level, 0, 0.9999, "(]")


def check_resamples(n_resamples: Any, alpha: float = 1.0) -> int:
    """Enough draws for one to fall in each tail."""
    return check_count("n_resamples", n_resamples, round(2 / alpha), MAX_RESAMPLES)


def draw_keys(rng: np.random.Generator, count: int) -> Array:
    """Seeds for the kernels, one for each draw."""
    return rng.integers(1 << 63, size=count)


def in_lanes(keys: Array, n_cells: int) -> tuple[Array, Array]:
    """The keys, padded to rows of `DRAWS`, and zeroed sums in the kernels' layout."""
    n_pieces = -(-len(keys) // DRAWS)
    return np.resize(keys, (n_pieces, DRAWS)), np.zeros((n_pieces, n_cells, DRAWS))


def by_draw(sums: Array, count: int) -> Array:
    """From the kernels' layout to (draws, cells). Draws stay adjacent, which NumPy sums faster."""
    return sums.transpose(1, 0, 2).reshape(sums.shape[1], -1)[:, :count].T


def in_batches(draw: Callable[[int], Array], count: int, most: int) -> Array:
    """Join the results of ``draw(k)`` along their first axis, with ``k`` at most ``most``."""
    parts, n_batches = [], -(-count // most)
    with progress("Resampling", count) as advance:
        for batch in range(n_batches):
            parts.append(draw(size := (count + batch) // n_batches))
            advance(size)
    return np.concatenate(parts) if parts[1:] else parts[0]


def batch_size(size: int, cost: int = 1, least: int = 2 * DRAWS) -> int:
    """How many draws to make at once, if each holds ``size`` values and takes ``cost`` steps."""
    return max(min(_BATCH_VALUES // size, _BATCH_COST // cost), least)


def quantiles(draws: Array, *shares: float) -> list[Any]:
    """Quantiles along the first axis, such that a new draw falls below with that chance."""
    ordered, last = np.sort(draws, axis=0), len(draws) - 1
    places = [min(max(share * (last + 2) - 1, 0), last) for share in shares]
    pairs = [(ordered[math.floor(x)], ordered[math.ceil(x)], x % 1) for x in places]
    return [below + (above - below) * part for below, above, part in pairs]


def defined(draws: Array) -> Array:
    """The draws on which the metric has a value; a resample may lack a class, for one."""
    if np.isinf(draws).any():
        raise ValueError("the metric is infinite on some resamples; clip the probabilities")
    kept = draws[~np.isnan(draws)]
    if len(kept) < 0.9 * len(draws):
        raise ValueError(
            f"the metric is undefined on {1 - len(kept) / len(draws):.0%} of the resamples; "
            "there are too few rows or events"
        )
    return kept
