"""Applying a fitted calibrator, and `adjust_prior`."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fastcal
from bench.cases.calibrators import betacal, sklearn_isotonic, two_columns, venn_abers
from bench.inputs import binary, forecasts
from bench.peers import logistic, ordered
from bench.table import SIZES, Case, Peer, call, prepared, vary


def new_scores(n, scores="beta", fit_rows=1_000_000, **options):
    """The data to fit, untimed, and the scores to predict."""
    return call(forecasts(min(n, fit_rows), scores), binary(n, scores, **options).args[1])


def fitted(fit, method="predict"):
    return prepared(lambda data, p: partial(getattr(fit(*data), method), p))


def ours(name, method="predict", **options):
    return fitted(lambda y, p: getattr(fastcal, name)(y, p, **options), method)


@prepared
def numpy_interp(data, p):
    return partial(np.interp, p, *ordered.isotonic(*data))


@prepared
def numpy_platt_identity(data, p):
    slope, intercept = map(float, logistic.platt(*data, "identity"))
    return lambda: logistic.sigmoid_of_line(np.asarray(p), slope, intercept)


@prepared
def numpy_platt_logit(data, p):
    slope, intercept = map(float, logistic.platt(*data))
    return lambda: logistic.sigmoid_of_line(logistic.logit(p), slope, intercept)


@prepared
def numpy_beta(data, p):
    a, b, c = map(float, logistic.beta(*data))

    def predict():
        q = np.asarray(p)
        return logistic.sigmoid_of_line(np.log(q), a, c - b * np.log(1 - q))

    return predict


@prepared
def package_venn_abers(data, p):
    return partial(venn_abers(*data)().predict_proba, two_columns(p))


def numpy_venn_abers(interval):
    """A search among only the scores where the fit steps; the benchmark's are not tied to them."""

    @prepared
    def function(data, p):
        fit = venn_abers(*data)()
        bounds = np.stack([fit.p0[:, 1], fit.p1[:, 1]])
        steps = (np.abs(np.diff(bounds)) > 1e-12).any(0)
        knots, (low, high) = fit.c[steps], bounds[:, np.concatenate([[True], steps])]
        merged = high / (1 - low + high)

        def predict():
            index = knots.searchsorted(p)
            return (low[index], high[index]) if interval else merged[index]

        return predict

    return function


def unseen_scores(n, **options):
    """As `new_scores`, with a fit small enough for the venn-abers package and no shared score."""
    (y, fit_p), p = new_scores(n, fit_rows=10_000, **options).args
    return call((y, fit_p * (1 - 1e-9)), p)


def probabilities(**options):
    return call(binary(**options).args[1], from_rate=0.5, to_rate=0.1)


def numpy_adjust_prior(p, from_rate, to_rate):
    p, k = np.asarray(p), from_rate * (1 - to_rate) / (to_rate * (1 - from_rate))
    denominator = p * (1 - k)
    denominator += k
    return np.divide(p, denominator, out=denominator)


FORMS = vary(dtype=["float32"], form=["strided", "pandas", "polars"])
MAP = {"one_pass": True, "bytes_per_row": 0}
SMOOTH = {"inputs": new_scores, "variants": FORMS, "atol": 1e-7, **MAP}
VENN_ABERS = {"base": {"n": 1_000_000}, "sizes": (*SIZES, {"n": 10_000_000}), **MAP}


def from_a_file(write, read):
    """From a saved isotonic fit to its first predictions."""

    @prepared
    def function(data, p):
        folder = tempfile.TemporaryDirectory()  # removed along with the call, which holds it
        write(data, Path(folder.name, "fit"))
        return lambda: read(Path(folder.name, "fit")).predict(p[:10])

    return function


def pickle_sklearn(data, path):
    path.write_bytes(pickle.dumps(sklearn_isotonic(*data)))


CASES = [
    Case(
        "load",
        new_scores,
        {"pickle": from_a_file(pickle_sklearn, lambda path: pickle.loads(path.read_bytes()))},
        ours=from_a_file(lambda data, path: fastcal.fit_isotonic(*data).save(path), fastcal.load),
        base={"n": 100_000},
        sizes=[],
    ),
    Case(
        "isotonic.predict",
        new_scores,
        {"np.interp": numpy_interp, "scikit-learn": Peer(fitted(sklearn_isotonic), slow=True)},
        ours=ours("fit_isotonic"),
        target=("np.interp", 20),
        variants=FORMS + vary(scores=["sorted", "tied", "rare", "piled"]),
        **MAP,
    ),
    Case(
        "platt.predict identity",
        peers={"numpy": numpy_platt_identity},
        ours=ours("fit_platt", transform="identity"),
        **SMOOTH,
    ),
    Case(
        "platt.predict logit", peers={"numpy": numpy_platt_logit}, ours=ours("fit_platt"), **SMOOTH
    ),
    Case(
        "beta.predict",
        # betacal's L-BFGS stops early.
        peers={"numpy": numpy_beta, "betacal": Peer(fitted(betacal), slow=True, atol=5e-3)},
        ours=ours("fit_beta"),
        **SMOOTH,
    ),
    Case(
        "venn_abers.predict",
        unseen_scores,
        {
            "numpy": numpy_venn_abers(interval=False),
            "venn-abers": Peer(package_venn_abers, lambda both: both[0][:, 1], slow=True),
        },
        ours=ours("fit_venn_abers"),
        variants=vary(scores=["rare"]),
        **VENN_ABERS,
    ),
    Case(
        "venn_abers.predict_interval",
        unseen_scores,
        {
            "numpy": numpy_venn_abers(interval=True),
            "venn-abers": Peer(package_venn_abers, lambda both: both[1].T, slow=True),
        },
        ours=ours("fit_venn_abers", "predict_interval"),
        result=tuple,
        **VENN_ABERS,
    ),
    Case("adjust_prior", probabilities, {"numpy": numpy_adjust_prior}, variants=FORMS, **MAP),
]
