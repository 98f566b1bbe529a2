"""The ensemble study, one replicate at a time, with the paper's profiles and pools.

>>> from fastcal.reference import study
>>> round(float(study.run(n_replicates=1).methods["mean"].ece[0]), 3)
0.1...
"""

from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from fastcal.reference.calibrators import fit_isotonic, fit_platt, sigmoid
from fastcal.reference.metrics import binned_metrics
from fastcal.reference.pooling import arithmetic_mean, geometric_mean, median, trimmed_mean

MODELS = {
    "well_calibrated": lambda p: p,
    "overconfident": lambda p: sigmoid(3 * (p - 0.5)),
    "underconfident": lambda p: sigmoid(0.5 * (p - 0.5)) + 0.25,
    "shifted_high": lambda p: np.clip(p + 0.15, 0, 1),
    "shifted_low": lambda p: np.clip(p - 0.15, 0, 1),
}
POOLS: dict[str, Callable] = {
    "mean": arithmetic_mean,
    "trimmed_mean": trimmed_mean,
    "median": median,
    "geometric_mean": lambda P: geometric_mean(P, eps=0),
    "best3": lambda P: arithmetic_mean(P[:3]),
}


def _columns(replicates: list[SimpleNamespace]) -> SimpleNamespace:
    names = vars(replicates[0])
    return SimpleNamespace(**{k: np.array([vars(r)[k] for r in replicates]) for k in names})


def run(
    n_replicates: int = 500,
    n_samples: int = 546,
    seed: int = 42,
    floor: float = 0.01,
    *,
    prevalence: float = 2 / 7,
    n_models: int = 5,
    n_bins: int = 10,
    noise: float = 0.1,
    n_calibration: int | None = None,
    recalibrate_every: int = 10,
) -> SimpleNamespace:
    """Per-replicate scores: ``.methods[name]`` on all cases, and ``.held_out[name][stage]``."""

    def replicate(rng: np.random.RandomState, n: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        p = rng.beta(7 * prevalence, 7 - 7 * prevalence, n)
        y = rng.binomial(1, p)
        distortions = [list(MODELS.values())[k % len(MODELS)] for k in range(n_models)]
        P = np.clip([f(p) + rng.normal(0, noise, n) for f in distortions], floor, 1 - floor)
        models = dict(zip(MODELS, P, strict=False))
        return y, {"true_risk": p} | models | {name: pool(P) for name, pool in POOLS.items()}

    rng, fresh = np.random.RandomState(seed), np.random.RandomState([seed, 1])
    methods = defaultdict(list)
    held_out: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for index in range(n_replicates):
        y, forecasts = replicate(rng, n_samples)
        y_fit, fitting = replicate(fresh, n_calibration) if n_calibration else (y, forecasts)
        for name, p in forecasts.items():
            methods[name].append(binned_metrics(y, p, n_bins=n_bins))
        if index % recalibrate_every:
            continue
        first, second = np.split(rng.permutation(n_samples), [n_samples // 2])
        used = slice(None) if n_calibration else first
        for name, p in forecasts.items():
            stages = {"raw": p[second]}
            if name in POOLS:
                data = y_fit[used], fitting[name][used]
                platt = fit_platt(*data, transform="identity", smooth=False)
                stages["platt"] = platt.predict(p[second])
                stages["isotonic"] = fit_isotonic(*data, smooth=False).predict(p[second])
            for stage, q in stages.items():
                held_out[name][stage].append(binned_metrics(y[second], q, n_bins=n_bins))
    return SimpleNamespace(
        methods={name: _columns(own) for name, own in methods.items()},
        held_out={
            name: {stage: _columns(own) for stage, own in stages.items()}
            for name, stages in held_out.items()
        },
    )
