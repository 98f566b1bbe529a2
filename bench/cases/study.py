"""The study, a sweep, and the command line. Whole processes are timed in `bench/startup.py`."""

import io
import json
from contextlib import redirect_stdout

import numpy as np

from bench.peers import binned, logistic, ordered, pools
from bench.table import Case, call


def draws(rng, n, index):
    p = rng.beta(2, 5, n)
    y, noise = rng.binomial(1, p), rng.normal(0, 0.1, (5, n))
    return p, y, noise, rng.permutation(n) if index % 10 == 0 else None


def forecasts(p, noise, floor):
    """The five models, then the five ensembles."""
    P = np.array(
        [
            p,
            1 / (1 + np.exp(-3 * (p - 0.5))),
            1 / (1 + np.exp(-0.5 * (p - 0.5))) + 0.25,
            np.minimum(p + 0.15, 1),
            np.maximum(p - 0.15, 0),
        ]
    )
    P += noise
    P.clip(floor, 1 - floor, out=P)
    flat = P.reshape(5, -1)
    pooled = [
        flat.mean(0),
        pools.trimmed_mean(flat),
        pools.median(flat),
        flat.prod(0) ** 0.2,
        flat[:3].mean(0),
    ]
    return [*P, *(q.reshape(p.shape) for q in pooled)]


def isotonic(y, p, new):
    from scipy.optimize import isotonic_regression

    y, p = ordered.by_score(y, p)
    return np.interp(new, p, isotonic_regression(y).x)


def metrics_bin_by_bin(y, p):
    """The six metrics from one loop over the bins, as such a study is usually written."""
    ece = mce = reliability = resolution = 0.0
    rate, index = y.mean(), np.minimum((p * 10).astype(int), 9)
    for b in range(10):
        inside = index == b
        if inside.any():
            share, frequency = inside.mean(), y[inside].mean()
            gap = abs(frequency - p[inside].mean())
            ece, mce = ece + share * gap, max(mce, gap)
            reliability += share * gap**2
            resolution += share * (frequency - rate) ** 2
    return ece, mce, np.mean((p - y) ** 2), reliability, resolution, rate * (1 - rate)


def numpy_loop(n_replicates, n_samples, floor=0.01):
    rng, whole, halves = np.random.RandomState(42), [], []
    for index in range(n_replicates):
        p, y, noise, order = draws(rng, n_samples, index)
        methods = forecasts(p, noise, floor)
        whole.append([metrics_bin_by_bin(y, q) for q in methods])
        if order is not None:
            fit, test = np.split(order, [n_samples // 2])
            for q in methods[5:]:
                line = logistic.platt(y[fit], q[fit], "identity", smooth=False)
                platt = logistic.sigmoid_of_line(q[test], *line)
                stages = q[test], platt, isotonic(y[fit], q[fit], q[test])
                halves.append([metrics_bin_by_bin(y[test], s)[0] for s in stages])
    return np.r_[np.mean(whole, 0).ravel(), np.reshape(halves, (-1, 15)).mean(0)]


def numpy_vectorised(n_replicates, n_samples, floor=0.01):
    rng = np.random.RandomState(42)
    p, y, noise, orders = zip(*(draws(rng, n_samples, i) for i in range(n_replicates)), strict=True)
    y, methods = np.array(y, float), forecasts(np.array(p), np.stack(noise, 1), floor)
    whole = [np.mean(binned.binned_metrics(y, q), 1) for q in methods]

    def halves(values):
        return np.split(np.take_along_axis(values[::10], order, 1), [n_samples // 2], 1)

    order, errors = np.array(orders[::10]), []
    y_fit, y_test = halves(y)
    for fit, test in map(halves, methods[5:]):
        slope, intercept = logistic.platt(y_fit, fit, "identity", smooth=False)
        platt = logistic.sigmoid_of_line(test, slope[:, None], intercept[:, None])
        stages = test, platt, np.array(list(map(isotonic, y_fit, fit, test)))
        errors += [binned.ece(y_test, s).mean() for s in stages]
    return np.r_[np.ravel(whole), errors]


def numpy_sweep(n_replicates, n_samples, floor):
    return [numpy_vectorised(n_replicates, n_samples, each)[:60:6] for each in floor]


def means(document):
    metrics = ("ece", "mce", "brier", "reliability", "resolution", "uncertainty")
    return [own[name] for own in document["methods"].values() for name in metrics] + [
        error for own in document["recalibration"].values() for error in own.values()
    ]


def swept_errors(sweep):
    errors = [row["ece"] for row in sweep.rows if row["stage"] == "all" and row["kind"] != "truth"]
    return np.reshape(errors, (sweep.n_cells, -1))


def command(n_replicates, n_samples):
    from fastcal.cli import main

    with redirect_stdout(io.StringIO()) as printed:
        main(["study", "--json", f"--replicates={n_replicates}", f"--samples={n_samples}"])
    return json.loads(printed.getvalue())


def design(replicates, samples, floors=None):
    varied = {"floor": np.geomspace(1e-6, 0.01, floors).tolist()} if floors else {}
    return call(n_replicates=replicates, n_samples=samples, **varied)


PAPER = {"replicates": 500, "samples": 546}
# Newton's method stops at different points, which moves a mean ECE by less than this.
SHARED = {"inputs": design, "sizes": [{"replicates": 20}], "atol": 1e-8}

CASES = [
    Case(
        "study",
        ours="study.run",
        peers={"numpy loop": numpy_loop, "numpy": numpy_vectorised},
        base=PAPER,
        target=("numpy loop", 20),
        variants=[{"replicates": 5000, "samples": 200}, {"replicates": 20, "samples": 100_000}],
        result=lambda study: means(study.to_dict()),
        **SHARED,
    ),
    Case(
        "sweep",
        ours="study.sweep",
        peers={"numpy": numpy_sweep},
        base=PAPER | {"floors": 8},
        result=swept_errors,
        **SHARED,
    ),
    Case(
        "study_command",
        ours=command,
        peers={"numpy": numpy_vectorised},
        base=PAPER,
        result=means,
        **SHARED,
    ),
]
