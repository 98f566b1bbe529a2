"""The study itself: pool, recalibrate and score each batch of replicates."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import fields
from typing import Any

import numpy as np

import fastcal
from fastcal._progress import progress
from fastcal.kernels._jit import Array
from fastcal.kernels._serial import serial_kernels
from fastcal.metrics.binned import BinnedMetrics
from fastcal.study._pools import PAPER_POOLS, Cases
from fastcal.study._profiles import TRUE_RISK
from fastcal.study._results import STAGES, Study
from fastcal.study._settings import Settings
from fastcal.study._simulation import draw_ahead, pool, predict

_METRICS = [field.name for field in fields(BinnedMetrics)]


def run(
    n_replicates: int = 500,
    n_samples: int = 546,
    seed: int = 42,
    floor: float = 0.01,
    *,
    prevalence: float = 2 / 7,
    n_models: int | None = None,
    n_bins: int = 10,
    noise: float = 0.1,
    n_calibration: int | None = None,
    recalibrate_every: int = 10,
    profiles: str = "paper",
    distortions: Any = None,
    pools: Any = PAPER_POOLS,
) -> Study:
    """Simulate miscalibrated models, pool them, and score models and ensembles on the same cases.

    The defaults reproduce "Does Ensembling Improve Calibration?". Each replicate draws true risks
    ``p``, outcomes, and for each model ``clip(f(p) + normal(0, noise), floor, 1 - floor)``.

    Parameters
    ----------
    n_replicates, n_samples
        How many data sets, and the cases in each.
    seed
        For one ``numpy.random.RandomState`` that serves all replicates.
    floor
        How far predictions are kept from 0 and 1.
    prevalence
        The mean of the true risks, which are ``Beta(7 * prevalence, 7 * (1 - prevalence))``.
    n_models
        By default one for each distortion. More repeat the distortions in turn with new noise, and
        are pooled but not listed; fewer take the first ones.
    n_bins
        Equal-width bins, for every metric.
    noise
        The standard deviation of each model's error.
    n_calibration
        Fit calibrators on this many fresh cases, instead of half of the sample. They are scored on
        the other half either way. Fitted pools always learn from as many fresh cases.
    recalibrate_every
        Platt scaling and isotonic regression are tried in one replicate out of this many.
    profiles
        ``"paper"``, or ``"logit"``: each model sees ``logit(p) + normal(0, 4 * noise)``, forms the
        exactly calibrated probability, and distorts its odds. The floor spares the undistorted one.
    distortions
        Functions ``f(p)`` of a 1-D array, listed or by name, in place of the four distorted models.
        ``well_calibrated`` stays first, as the baseline. `PROFILES` holds the built-in ones.
    pools
        Names from `POOLS` and functions from shape (models, cases) to (cases,), listed or by name.

    Examples
    --------
    >>> summary = run().summary()["geometric_mean"]
    >>> round(summary.ece, 3), summary.win_rate
    (0.048, 0.672)
    """
    settings = Settings(**locals())
    with progress("Replicates", settings.n_replicates) as advance:
        return simulate(settings, advance)


def simulate(settings: Settings, advance: Callable[[int], None]) -> Study:
    """Run a study, calling ``advance(replicates)`` after each batch."""
    n, every = settings.n_samples, settings.recalibrate_every
    names = [TRUE_RISK, *settings.distortions, *settings.pools]
    n_raw, n_pools = len(names), len(settings.pools)
    whole = np.empty((len(_METRICS), n_raw, settings.n_replicates))
    halves = np.empty((len(_METRICS), n_raw + 2 * n_pools, -(-settings.n_replicates // every)))
    n_smoothed = 0
    # Drawing takes longer than scoring, so more threads for the kernels would only hinder it.
    with serial_kernels(), closing(draw_ahead(settings)) as batches:
        for draws in batches:
            cases = predict(settings, draws)
            split: list[Array] = []
            y, rows = np.ascontiguousarray(cases.y[:, :n]), _split_rows(settings, draws.splits)
            for columns, p in _forecasts(settings, cases):
                scores = _score(y, np.ascontiguousarray(p[..., :n]), settings.n_bins)
                whole[:, columns, draws.first : draws.first + len(y)] = scores
                split.extend(p.reshape(len(p), -1).take(rows, axis=1))
            if draws.splits:
                first = -(-draws.first // every)
                scores, smoothed = _recalibrate(settings, cases.y.take(rows), split)
                halves[:, :, first : first + len(rows)] = scores
                n_smoothed += smoothed
            advance(len(y))
    held_out: dict[str, dict[str, BinnedMetrics]] = defaultdict(dict)
    keys = [(name, STAGES[0]) for name in names]
    keys += [(name, stage) for stage in STAGES[1:] for name in settings.pools]
    for column, (name, stage) in enumerate(keys):
        held_out[name][stage] = BinnedMetrics(*halves[:, column])
    methods = {name: BinnedMetrics(*whole[:, column]) for column, name in enumerate(names)}
    return Study(settings, methods, dict(held_out), n_smoothed)


def _forecasts(settings: Settings, cases: Cases) -> Iterator[tuple[slice, Array]]:
    """The true risks, the models and each ensemble, with their places among the methods."""
    first_pool = 1 + len(settings.distortions)
    yield slice(1), cases.risk[None]
    yield slice(1, first_pool), cases.P[: first_pool - 1]
    for column, (name, how) in enumerate(settings.pools.items(), first_pool):
        yield slice(column, column + 1), pool(name, how, cases)[None]


def _score(y: Array, p: Array, n_bins: int) -> list[Array]:
    metrics = fastcal.binned_metrics(y, p, n_bins=n_bins, axis=-1)
    return [getattr(metrics, name) for name in _METRICS]


def _split_rows(settings: Settings, splits: dict[int, Array]) -> Array:
    """For each recalibrated replicate, flat indices of the cases to fit on and then to score."""
    n, width = settings.n_samples, settings.n_samples + settings.n_fresh
    rows = np.empty((len(splits), settings.n_fitting + settings.n_held_out), np.intp)
    for own, (row, order) in zip(rows, splits.items(), strict=True):
        fitting = np.arange(n, width) if settings.n_calibration else order[: n // 2]
        own[:] = row * width + np.concatenate([fitting, order[n // 2 :]])
    return rows


def _recalibrate(settings: Settings, y: Array, split: list[Array]) -> tuple[list[Array], int]:
    """Held-out scores of every method, then of the ensembles after Platt and after isotonic."""
    cut, n_raw, n_pools = settings.n_fitting, len(split), len(settings.pools)
    held = np.empty((n_raw + 2 * n_pools, len(y), settings.n_held_out))
    np.stack([p[:, cut:] for p in split], out=held[:n_raw])
    y_fit, p_fit = y[:, :cut].copy(), np.array([p[:, :cut] for p in split[-n_pools:]])
    split.clear()
    raw, platt, isotonic = np.split(held[n_raw - n_pools :], 3)
    platt[:], n_smoothed = _platt(y_fit, p_fit, raw)
    isotonic[:] = fastcal.fit_isotonic(y_fit, p_fit, smooth=False, axis=-1).predict(raw)
    return _score(y[:, cut:].copy(), held, settings.n_bins), n_smoothed


def _platt(y: Array, p: Array, new: Array) -> tuple[Array, int]:
    """Maximum likelihood where it exists. Small samples can separate; those fits are smoothed."""
    y = np.broadcast_to(y, p.shape)
    overlap = np.ones(p.shape[:-1], bool)
    for lower in (y, ~y):
        overlap &= np.where(lower, p, -np.inf).max(-1) > np.where(lower, np.inf, p).min(-1)
    calibrated = np.empty(new.shape)
    for smooth, rows in ((False, overlap), (True, ~overlap)):
        if rows.any():
            fit = fastcal.fit_platt(y[rows], p[rows], transform="identity", smooth=smooth, axis=-1)
            calibrated[rows] = fit.predict(new[rows])
    return calibrated, int((~overlap).sum())
