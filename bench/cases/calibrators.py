"""Fitting the binary calibrators."""

from operator import attrgetter

import numpy as np

from bench.inputs import BATCH_VARIANTS, BINARY_VARIANTS, binary, forecasts, held_as, weights
from bench.peers import logistic, ordered
from bench.table import SIZES, Case, Peer, call, prepared, vary

# Fits are compared by what they predict here.
GRID = np.concatenate([np.geomspace(1e-6, 1e-2, 41), np.linspace(0.011, 0.991, 99)])


def predicted(fit):
    return fit.predict(GRID)


def interpolated(knots):
    return np.interp(GRID, *knots)


def sequence(n, shape="noisy", dtype="float64", form="numpy", weighted=False):
    """`pav(values)`"""
    noise, trend = forecasts(n)[1], np.linspace(0, 1, n)
    values = {"noisy": trend + noise, "rising": trend, "falling": 1 - trend}[shape]
    keywords = {"sample_weight": weights(n)} if weighted else {}
    return call(held_as(values.astype(dtype), form), **keywords)


def scipy_pav(values, sample_weight=None):
    from scipy.optimize import isotonic_regression

    return isotonic_regression(values, weights=sample_weight).x


def sklearn_pav(values):
    from sklearn.isotonic import isotonic_regression

    return isotonic_regression(values)


def sklearn_platt(y, score, transform="logit"):
    from sklearn.calibration import _sigmoid_calibration  # what CalibratedClassifierCV calls

    a, b = _sigmoid_calibration(logistic.logit(score) if transform == "logit" else score, y)
    return -a, -b


def sklearn_isotonic(y, score):
    from sklearn.isotonic import IsotonicRegression

    positives = y.sum()
    low, high = 1 / (len(y) - positives + 2), (positives + 1) / (positives + 2)
    return IsotonicRegression(y_min=low, y_max=high, out_of_bounds="clip").fit(score, y)


def betacal(y, p):
    from betacal import BetaCalibration

    return BetaCalibration().fit(p, y)


def beta_curve(coefficients):
    a, b, c = coefficients
    return 1 / (1 + np.exp(b * np.log1p(-GRID) - a * np.log(GRID) - c))


def two_columns(p):
    return np.column_stack([1 - np.asarray(p), p])


@prepared
def venn_abers(y, p):
    from venn_abers import VennAbers

    y, P = np.asarray(y), two_columns(p)
    return np.errstate(all="ignore")(lambda: VennAbers().fit(P, y))


def piled_brier(predict):
    y, p = forecasts(100_000, "piled")
    return np.mean((predict(p) - y) ** 2)


def clamped_brier(line):
    return piled_brier(lambda p: logistic.sigmoid_of_line(logistic.logit(p, line[2]), *line[:2]))


# With a fixed clamp, the peer has the same problem to solve; choosing one is a case of its own.
CLAMPED = [v | {"eps": 1e-6} if v.get("scores") == "piled" else v for v in BINARY_VARIANTS]
PLATT = {
    "inputs": binary,
    "ours": "fit_platt",
    "peers": {
        "numpy": logistic.platt,
        "scikit-learn": Peer(sklearn_platt, slow=True, atol=1e-3),  # L-BFGS stops early
    },
    "result": attrgetter("slope", "intercept"),
    "rtol": 1e-7,
    "atol": 1e-7,
}

CASES = [
    Case(
        "fit_platt identity",
        base={"n": 10_000_000, "transform": "identity"},
        target=("numpy", 50),
        variants=BINARY_VARIANTS + BATCH_VARIANTS[::2],
        **PLATT,
    ),
    Case("fit_platt logit", target=("numpy", 30), variants=CLAMPED + BATCH_VARIANTS[::2], **PLATT),
    Case(
        "fit_platt choosing eps",
        binary,
        {"numpy": Peer(logistic.platt_choosing_eps, clamped_brier)},
        ours="fit_platt",
        base={"n": 1_000_000, "scores": "piled"},
        # The likelihood is nearly flat in the clamp, so two searches agree only on the score.
        result=lambda fit: piled_brier(fit.predict),
        rtol=1e-2,
    ),
    Case(
        "fit_isotonic",
        binary,
        {
            "argsort + scipy": Peer(ordered.isotonic_by_argsort, interpolated),
            "numpy": Peer(ordered.isotonic, interpolated),
            "scikit-learn": Peer(sklearn_isotonic, predicted, slow=True),
        },
        target=("argsort + scipy", 25),
        variants=BINARY_VARIANTS,
        result=predicted,
        bytes_per_row=16,
    ),
    Case(
        "pav",
        sequence,
        {"scipy": scipy_pav, "scikit-learn": Peer(sklearn_pav, slow=True)},
        variants=vary(
            shape=["rising", "falling"], dtype=["float32"], form=["pandas"], weighted=[True]
        ),
        bytes_per_row=16,
    ),
    Case(
        "fit_beta",
        binary,
        {
            "numpy": Peer(logistic.beta, beta_curve),
            "betacal": Peer(betacal, predicted, slow=True, atol=5e-3),  # L-BFGS stops early
        },
        base={"n": 1_000_000},
        sizes=(*SIZES, {"n": 10_000_000}),
        # Scores near 0 hardly determine b, so the unconstrained peer solves another problem.
        variants=[variant for variant in CLAMPED if variant.get("scores") != "rare"],
        result=predicted,
        atol=1e-7,
    ),
    Case(
        "fit_venn_abers",
        binary,
        {"venn-abers": Peer(venn_abers, lambda fit: fit.predict_proba(two_columns(GRID))[0][:, 1])},
        base={"n": 100_000},
        sizes=SIZES[:1],
        variants=vary(n=20_000, dtype=["float32"], form=["pandas"], scores=["tied", "rare"]),
        result=predicted,
    ),
]
