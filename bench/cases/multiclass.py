"""Metrics and calibrators of several classes."""

from functools import lru_cache, partial

import numpy as np

import fastcal
from bench.inputs import forecasts, held_as, weights
from bench.peers import logistic, ordered
from bench.peers import multiclass as peers
from bench.table import SMALL, Case, Peer, call, prepared, vary

WIDE = {"n": 50_000, "classes": 1000, "dtype": "float32"}
NARROW = {"n": 1_000_000, "classes": 10, "dtype": "float32"}
SIZES = [
    {"n": SMALL, "classes": 10, "dtype": "float64"},
    {"n": 100_000, "classes": 100},
    NARROW,
    {"n": 2_000_000, "classes": 3, "dtype": "float64"},
]
LAYOUTS = [{"form": "fortran"}, {"dtype": "float64"}, NARROW | {"form": "fortran"}]
LOGITS = [{"from_logits": True}, NARROW | {"from_logits": True}]


@lru_cache(maxsize=1)
def network(n, classes, dtype):
    """Labels and float logits whose best temperature is about 1.5. Shared: do not write."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    z = rng.standard_normal((n, classes), dtype)
    # Given unit Gaussian evidence with this shift, the true log odds are the shift times it.
    shift = float(1 + np.sqrt(2 * np.log(classes)))
    z[np.arange(n), y] += shift
    z *= 1.5 * shift
    return y, z


def matrix(n, classes, dtype, form="numpy", weighted=False, logits=False, **kw):
    """`f(y, P)`, or `f(y, logits)`. No classes means one logit a row."""
    if classes is None:
        y, p = forecasts(n)
        return call(y, (1.5 * logistic.logit(p)).astype(dtype), **kw)
    y, z = network(n, classes, dtype)
    if weighted:
        kw["sample_weight"] = weights(n)
    return call(y, held_as(z if kw.get("from_logits", logits) else peers.softmax(z), form), **kw)


def torchmetrics(norm):
    @prepared
    def function(y, P, from_logits=False):
        import torch
        from torchmetrics.functional.classification import multiclass_calibration_error

        y, P = torch.from_numpy(y), torch.from_numpy(P)
        return partial(multiclass_calibration_error, P, y, P.shape[1], n_bins=10, norm=norm)

    # It sums confidences in float32, and gives those of exactly 1 a bin of their own.
    return Peer(function, slow=True, atol=1e-3)


def sklearn_score(name, **options):
    def function(y, P):
        from sklearn import metrics

        return getattr(metrics, name)(y, P, labels=np.arange(P.shape[1]), **options)

    return function


def sklearn_temperature(y, logits):
    from sklearn.calibration import _TemperatureScaling  # what CalibratedClassifierCV calls

    return _TemperatureScaling().fit(logits, y)


def filled_bins(curve):
    return np.array([curve.mean_prob, curve.frequency, curve.lower, curve.upper])[
        :, curve.count > 0
    ]


def numpy_one_vs_rest(y, P):
    return [ordered.isotonic(y == k, p) for k, p in enumerate(P.T)]


def sklearn_one_vs_rest(y, P):
    from sklearn.isotonic import IsotonicRegression

    return [IsotonicRegression(out_of_bounds="clip").fit(p, y == k) for k, p in enumerate(P.T)]


def interpolate(curves, P):
    out = np.array([np.interp(p, *knots) for p, knots in zip(P.T, curves, strict=True)])
    out /= out.sum(axis=0)
    return out.T


def new_rows(classes):
    return peers.softmax(3 * np.random.default_rng(3).standard_normal((50, classes)))


def applied(fit):
    return prepared(lambda y, values: partial(fit(y, values).predict, values))


@prepared
def numpy_softmax(y, logits):
    scale = 1 / peers.temperature(y, logits)
    return lambda: peers.softmax(logits.astype(float, copy=False), scale)


def metric(name, peers, variants=(), **more):
    return Case(
        f"multiclass.{name}", matrix, peers, base=WIDE, sizes=SIZES, variants=variants,
        one_pass=True, **more,
    )  # fmt: skip


CASES = [
    metric(
        "ece",
        {"numpy": peers.ece, "torchmetrics": torchmetrics("l1")},
        [
            *LAYOUTS,
            *LOGITS,
            *vary(None, weighted=[True], kind=["classwise"]),
            NARROW | {"kind": "classwise"},
            SIZES[0] | {"kind": "classwise"},
        ],
        target=("torchmetrics", 10),
        bytes_per_row=0,
    ),
    metric("mce", {"numpy": peers.mce}),
    metric("ace", {"numpy": peers.ace}),
    metric("reliability_curve", {"numpy": peers.reliability_curve}, result=filled_bins),
    metric("top_label", {"numpy": peers.top_label}),
    metric(
        "brier_score",
        {
            "numpy": peers.brier_score,
            "scikit-learn": Peer(sklearn_score("brier_score_loss", scale_by_half=False), slow=True),
        },
    ),
    metric(
        "log_loss",
        {
            "numpy": peers.log_loss,
            "scikit-learn": Peer(sklearn_score("log_loss"), slow=True, differs="clips by dtype"),
        },
        LOGITS,
    ),
    Case(
        "fit_temperature",
        partial(matrix, logits=True),
        {
            "numpy": peers.temperature,
            # It searches on the loss in the logits' own type, which in float32 is flat to 1e-3.
            "scikit-learn": Peer(sklearn_temperature, lambda f: 1 / f.beta_, slow=True, atol=5e-3),
        },
        base=WIDE,
        target=("scikit-learn", 20),
        sizes=SIZES,
        variants=[
            *LAYOUTS,
            *vary(None, from_logits=[False], weighted=[True]),
            {"n": 10_000_000, "classes": None, "dtype": "float64"},
        ],
        result=lambda fitted: fitted.temperature,
        rtol=1e-5,
    ),
    Case(
        "temperature.predict",
        partial(matrix, logits=True),
        {"numpy": numpy_softmax},
        ours=applied(lambda y, z: fastcal.fit_temperature(y, z)),
        base=WIDE | {"n": 10_000},
        sizes=SIZES,
        atol=1e-5,  # each applies its own fit
    ),
    Case(
        "multiclass.fit",
        matrix,
        {
            "numpy": Peer(numpy_one_vs_rest, lambda fit: interpolate(fit, new_rows(len(fit)))),
            "scikit-learn": Peer(sklearn_one_vs_rest, slow=True, differs="merges close scores"),
        },
        base=NARROW,
        sizes=SIZES,
        variants=[WIDE | {"n": 10_000}],
        result=lambda fitted: fitted.predict(new_rows(fitted.n_classes)),
    ),
    Case(
        "one_vs_rest.predict",
        matrix,
        {"numpy": prepared(lambda y, P: partial(interpolate, numpy_one_vs_rest(y, P), P))},
        ours=applied(lambda y, P: fastcal.multiclass.fit(y, P)),
        base=NARROW,
        sizes=SIZES,
    ),
]
