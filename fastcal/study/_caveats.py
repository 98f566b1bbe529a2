"""Two quick side runs that show what the paper's conclusions rest on."""

from dataclasses import replace

import numpy as np

import fastcal
from fastcal.kernels._serial import serial_kernels
from fastcal.study._profiles import TRUE_RISK
from fastcal.study._results import Summary, summarise
from fastcal.study._settings import Settings
from fastcal.study._simulation import draw, predict

FLOORS = (0.01, 1e-3, 1e-6)
N_REPLICATES = 500
LARGE_SAMPLE = 100_000


@serial_kernels()
def across_floors(settings: Settings) -> list[tuple[float, Summary, Summary]]:
    """(floor, the geometric mean, the baseline), from one set of the study's own draws."""
    count = min(settings.n_replicates, N_REPLICATES)
    unclipped = replace(settings, floor=0.0, n_replicates=count, pools="geometric_mean")
    batches = [predict(unclipped, draws) for draws in draw(unclipped)]
    y = np.concatenate([cases.y for cases in batches])
    P = np.concatenate([cases.P for cases in batches], axis=1)
    rows = []
    for floor in sorted(FLOORS):
        P.clip(floor, 1.0 - floor, out=P)
        pooled, baseline = (
            fastcal.binned_metrics(y, p, n_bins=settings.n_bins, axis=-1)
            for p in (fastcal.geometric_mean(P, eps=floor), P[0])
        )
        own, alone = summarise([pooled, baseline], baseline)
        rows.append((floor, own, alone))
    return rows[::-1]


@serial_kernels()
def large_sample_ece(settings: Settings) -> dict[str, float]:
    """The ECE of the true risks and of each model, on so many cases that little of it is noise."""
    large = replace(settings, n_replicates=1, n_samples=LARGE_SAMPLE, pools="mean")
    cases = predict(large, next(draw(large)))
    forecasts = zip([TRUE_RISK, *large.distortions], [cases.risk, *cases.P], strict=False)
    return {name: fastcal.ece(cases.y[0], p[0], n_bins=large.n_bins) for name, p in forecasts}
