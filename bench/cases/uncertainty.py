"""Intervals, tests and noise floors, with 1,000 draws. Peers draw other random numbers."""

import math
from functools import partial
from operator import attrgetter

import numpy as np

import fastcal
from bench.inputs import binary, forecasts
from bench.peers import binned
from bench.peers.ordered import by_score
from bench.table import Case, Peer, call, vary

DRAWS, N_BINS, TAILS = 1000, 10, [0.025, 0.975]
BIASED = "a percentile interval lies too high; confidence_interval_percentile checks this peer"
limits = attrgetter("low", "high")


def with_groups(n, group_size=None, **options):
    if group_size:
        options["groups"] = np.arange(n) // group_size
    return binary(n, **options)


def two_models(n):
    y, p = forecasts(n)
    return call(y, p, p**1.3)


def unlabelled(n):
    return call(forecasts(n)[1])


def bins_of(p):
    return np.minimum((p * N_BINS).astype(np.intp), N_BINS - 1)


def blocks(n):
    """Numbers of draws that keep the working arrays in the processor's cache."""
    return np.diff(np.r_[0 : DRAWS : max(2**16 // n, 1), DRAWS]).tolist()


def resampled_eces(y, *models, groups=None):
    """Rows are binned once, and groups summed once."""
    rng, draws = np.random.default_rng(0), []
    entries = [(bins_of(p), y - p) for p in models]
    if groups is not None:
        ((bins, residual),), sizes = entries, np.bincount(groups)
        sums = np.bincount(groups * N_BINS + bins, residual, len(sizes) * N_BINS)
        sums, n = np.column_stack([sums.reshape(-1, N_BINS), sizes]), len(sizes)
        times = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(DRAWS))
        totals = np.array([own @ sums for own in times])
        return abs(totals[:, :-1]).sum(1) / totals[:, -1]
    for count in blocks(len(y)):
        rows, offsets = rng.integers(len(y), size=(count, len(y))), np.arange(count) * N_BINS
        sums = [
            np.bincount((b[rows] + offsets[:, None]).ravel(), r[rows].ravel(), count * N_BINS)
            for b, r in entries
        ]
        draws.append(np.subtract.reduce(abs(np.reshape(sums, (-1, count, N_BINS))).sum(2)))
    return np.concatenate(draws) / len(y)


def numpy_interval(y, *models, groups=None):
    return np.quantile(resampled_eces(y, *models, groups=groups), TAILS)


def scipy_interval(y, p):
    from scipy.stats import bootstrap

    options = {"n_resamples": DRAWS, "method": "percentile", "batch": blocks(len(y))[0], "rng": 0}
    return bootstrap((y, p), binned.ece, paired=True, **options).confidence_interval


def numpy_brier_interval(y, p):
    losses = (y - p) ** 2
    return losses.mean() + np.array([-1.96, 1.96]) * losses.std(ddof=1) / math.sqrt(len(y))


def scipy_brier_interval(y, p):
    from scipy.stats import ttest_1samp

    return ttest_1samp((y - p) ** 2, 0).confidence_interval()


def numpy_delong(y, p):
    events, others = np.sort(p.compress(y > 0)), np.sort(p.compress(y == 0))
    beats = others.searchsorted(events) / len(others)
    beaten = events.searchsorted(others) / len(events)
    error = math.sqrt(beats.var() / len(events) + beaten.var() / len(others))
    return beats.mean() - 1.96 * error, beats.mean() + 1.96 * error


def simulated_events(p):
    """Each bin's events in every draw, then its expected events and its rows."""
    rng, p = np.random.default_rng(0), np.sort(p).astype(np.float32)
    starts = np.flatnonzero(np.diff(bins_of(p), prepend=-1))
    events = [
        np.add.reduceat(rng.random((count, len(p)), np.float32) < p, starts, 1, np.int32)
        for count in blocks(len(p))
    ]
    return np.vstack(events), np.add.reduceat(p, starts, 0, float), np.diff(starts, append=len(p))


def simulated_eces(p):
    events, expected, _ = simulated_events(p)
    return abs(events - expected).sum(1) / len(p)


def numpy_floor(p):
    draws = simulated_eces(p)
    return draws.mean(), *np.quantile(draws, TAILS)


def numpy_band(p):
    events, _, rows = simulated_events(p)
    return np.quantile(events, TAILS, axis=0)[:, :8] / rows[:8]


def numpy_test(y, p):
    value = binned.ece(y, p)
    return value, (np.count_nonzero(simulated_eces(p) >= value) + 1) / (DRAWS + 1)


def numpy_spiegelhalter(y, p):
    tilt = 1 - 2 * p
    z = tilt @ (y - p) / math.sqrt((tilt * tilt) @ (p - p * p))
    return z, math.erfc(abs(z) / math.sqrt(2))


def numpy_kuiper(y, p):
    y, p = by_score(y, p)
    path = (y - p).cumsum()
    return (max(path.max(), 0) - min(path.min(), 0)) / math.sqrt(p.sum() - p @ p)


resampling = partial(Case, base={"n": 100_000}, sizes=[{"n": 546}, {"n": 10_000}])
CASES = [
    resampling(
        "confidence_interval",
        with_groups,
        {
            "scipy": Peer(scipy_interval, differs=BIASED),
            "numpy": Peer(numpy_interval, differs=BIASED),
        },
        ours=lambda *arrays, **options: fastcal.confidence_interval(
            fastcal.ece, *arrays, **options
        ),
        target=("scipy", 20),
        variants=vary(n=100_000, dtype=["float32"], scores=["tied", "rare"], group_size=[10]),
    ),
    resampling(
        "confidence_interval_percentile",
        with_groups,
        {"scipy": scipy_interval, "numpy": numpy_interval},
        ours=lambda *arrays, **options: fastcal.confidence_interval(
            fastcal.ece, *arrays, method="percentile", **options
        ),
        variants=vary(n=100_000, group_size=[10]),
        result=limits,
        rtol=0.1,
    ),
    Case(
        "confidence_interval_brier",
        binary,
        {"numpy": numpy_brier_interval, "scipy": scipy_brier_interval},
        ours=lambda y, p: fastcal.confidence_interval(fastcal.brier_score, y, p),
        result=limits,
        rtol=0.01,  # ours leaves room for one more surprise
    ),
    Case(
        "confidence_interval_auc",
        binary,
        {"numpy": numpy_delong},
        ours=lambda y, p: fastcal.confidence_interval(fastcal.roc_auc, y, p),
        result=limits,
        rtol=0.01,
    ),
    resampling(
        "compare",
        two_models,
        {"numpy": Peer(numpy_interval, differs=BIASED)},
        ours=lambda *arrays: fastcal.compare(fastcal.ece, *arrays),
    ),
    resampling(
        "noise_floor",
        unlabelled,
        {"numpy": numpy_floor},
        ours=lambda p: fastcal.noise_floor(fastcal.ece, p),
        result=attrgetter("mean", "low", "high"),
        rtol=0.1,
    ),
    resampling(
        "consistency_band",
        unlabelled,
        {"numpy": numpy_band},
        result=lambda band: [band.lower[:8], band.upper[:8]],  # the last bins hold few rows
        atol=0.05,
    ),
    resampling(
        "calibration_test",
        binary,
        {"numpy": numpy_test},
        result=attrgetter("statistic", "p_value"),
        atol=0.05,
    ),
    Case(
        "calibration_test_spiegelhalter",
        binary,
        {"numpy": numpy_spiegelhalter},
        ours=lambda y, p: fastcal.calibration_test(y, p, method="spiegelhalter"),
        result=attrgetter("statistic", "p_value"),
        one_pass=True,
    ),
    Case(
        "calibration_test_kuiper",
        binary,
        {"numpy": numpy_kuiper},
        ours=lambda y, p: fastcal.calibration_test(y, p, method="kuiper"),
        result=attrgetter("statistic"),
    ),
]
