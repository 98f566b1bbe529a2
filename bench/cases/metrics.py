"""The binary metrics."""

from operator import attrgetter

import numpy as np

import fastcal
from bench.inputs import BATCH_VARIANTS, BINARY_VARIANTS, binary
from bench.peers import binned, logistic, ordered
from bench.table import SIZES, Case, Peer, call, prepared, vary


def binary_or_logits(**options):
    (y, p), keywords = binary(**options)
    return call(y, logistic.logit(p) if "from_logits" in keywords else p, **keywords)


def numpy_brier(y, p, sample_weight=None, axis=None):
    residual = np.asarray(p) - np.asarray(y)
    if sample_weight is None:
        return np.vecdot(residual, residual) / residual.shape[-1]
    return (residual * residual) @ sample_weight / sample_weight.sum()


def numpy_log_loss(y, p, sample_weight=None, axis=None, from_logits=False):
    y, p = np.asarray(y), np.asarray(p)
    if from_logits:
        return (np.log1p(np.exp(p)).sum() - y @ p) / len(p)
    given = p - (y == 0)  # the probability given to what happened, up to its sign
    np.log(np.maximum(np.abs(given, out=given), 1e-15, out=given), out=given)
    if sample_weight is None:
        return -given.sum(-1) / given.shape[-1]
    return -(given @ sample_weight) / sample_weight.sum()


def library(module, name, **peer):
    """A peer that is `module.name(y, p)`, with or without weights."""

    @prepared
    def function(y, p, sample_weight=None):
        metric = getattr(__import__(module, fromlist=[name]), name)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return lambda: metric(y, p, **weights)

    return Peer(function, **peer)


def scikit_learn(name):
    return library("sklearn.metrics", name, slow=True)


def rapidstats_brier(y, p):
    import rapidstats.metrics

    return rapidstats.metrics.brier_loss(y, p)


def sklearn_curve(y, p):
    from sklearn.calibration import calibration_curve

    return calibration_curve(y, p, n_bins=10, strategy="uniform")[::-1]


def sklearn_ece(y, p):
    mean_prob, frequency = sklearn_curve(y, p)
    count = np.histogram(p, 10, (0, 1))[0]
    return count[count > 0] @ np.abs(mean_prob - frequency) / len(p)


def sklearn_ace(y, p):
    from sklearn.calibration import calibration_curve

    frequency, mean_prob = calibration_curve(y, p, n_bins=10, strategy="quantile")
    return np.abs(mean_prob - frequency).mean()


def torchmetrics(norm):
    @prepared
    def function(y, p):
        import torch
        from torchmetrics.functional.classification import binary_calibration_error

        y, p = torch.from_numpy(y), torch.from_numpy(p)
        return lambda: binary_calibration_error(p, y, n_bins=10, norm=norm)

    return Peer(function, slow=True, atol=1e-6)


def relplot_smooth_ece(y, p):
    import relplot

    return relplot.smECE(p, y)


def statsmodels_line(y, p):
    from statsmodels.api import Logit

    s, ones = logistic.logit(p), np.ones_like(p)
    line = Logit(y, np.column_stack([s, ones])).fit(disp=False)
    shift = Logit(y, ones, offset=s).fit(disp=False)
    return *line.params, *shift.params, *line.bse, *shift.bse


def after_blas(ece):
    """Forty rounds of scoring a model just after BLAS, whose threads then spin, has run it."""

    @prepared
    def rounds(y, p):
        features, coefficients = np.repeat(p[:, None], 8, axis=1), np.eye(8)[0]
        return lambda: [ece(y, features @ coefficients) for _ in range(40)]

    return rounds


def filled_bins(curve):
    columns = np.array([curve.mean_prob, curve.frequency, curve.lower, curve.upper])
    return columns[:, curve.count > 0]


ECE_ALONE = Peer(binned.ece, base_only=True, differs="computes only the ECE")
BINS = vary(n_bins=[15, 100, 1000])
LOGITS = vary(from_logits=[True])
UNWEIGHTED = [variant for variant in BINARY_VARIANTS if "weighted" not in variant]
# The histogram's other users share ECE's kernel, so they need fewer variants than it has.
FEW = vary(weighted=[True], form=["pandas"], n_bins=[1000])
ONE_PASS = {"one_pass": True, "bytes_per_row": 0}

CASES = [
    Case(
        "ece",
        binary_or_logits,
        {
            "numpy": binned.ece,
            "scikit-learn": Peer(sklearn_ece, slow=True),
            "torchmetrics": torchmetrics("l1"),
        },
        target=("numpy", 10),
        variants=[
            *BINARY_VARIANTS,
            *BINS,
            *BATCH_VARIANTS,
            *LOGITS,
            *vary(n=100_000, form=["list"]),
            {"n": 546, "rows": 500, "form": "fortran"},
            {"n": 200_000, "rows": 5, "form": "fortran"},
        ],
        **ONE_PASS,
    ),
    Case(
        "ece_after_blas",
        binary,
        {"numpy": after_blas(binned.ece)},
        ours=after_blas(fastcal.ece),
        base={"n": 100_000},
        sizes=[],
    ),
    Case(
        "mce",
        binary,
        {"numpy": binned.mce, "numpy ECE": ECE_ALONE, "torchmetrics": torchmetrics("max")},
        target=("numpy ECE", 10),
        variants=FEW + BATCH_VARIANTS[:1],
        **ONE_PASS,
    ),
    Case(
        "binned_metrics",
        binary,
        {"numpy": binned.binned_metrics, "numpy ECE": ECE_ALONE},
        target=("numpy ECE", 10),
        variants=FEW + BATCH_VARIANTS[:1],
        result=attrgetter("ece", "mce", "brier", "reliability", "resolution", "uncertainty"),
        **ONE_PASS,
    ),
    Case(
        "brier_decomposition",
        binary,
        {"numpy": binned.brier_decomposition},
        variants=FEW,
        result=attrgetter(
            *("brier", "reliability", "resolution", "uncertainty"),
            *("within_bin_variance", "within_bin_covariance"),
        ),
        atol=1e-10,  # the peer's within-bin terms are differences of large sums
        **ONE_PASS,
    ),
    Case(
        "reliability_curve",
        binary,
        {
            "numpy": binned.reliability_curve,
            "scikit-learn": Peer(sklearn_curve, slow=True, differs="gives no intervals"),
        },
        variants=FEW[1:],
        result=filled_bins,
        **ONE_PASS,
    ),
    Case(
        "brier_score",
        binary,
        {
            "numpy": numpy_brier,
            "rapidstats": rapidstats_brier,
            "scikit-learn": scikit_learn("brier_score_loss"),
        },
        target=("numpy", 5),
        variants=BINARY_VARIANTS + BATCH_VARIANTS,
        **ONE_PASS,
    ),
    Case(
        "log_loss",
        binary_or_logits,
        {"numpy": numpy_log_loss, "scikit-learn": scikit_learn("log_loss")},
        target=("numpy", 10),
        variants=BINARY_VARIANTS + BATCH_VARIANTS + LOGITS,
        **ONE_PASS,
    ),
    Case(
        "smooth_ece",
        binary,
        {
            "numpy": binned.smooth_ece,
            # It halves the kernel's weight at 0 and 1, and bisects the bandwidth only ten times.
            "relplot": Peer(relplot_smooth_ece, slow=True, atol=1e-3),
        },
        target=("relplot", 100),
        variants=BINARY_VARIANTS,
        atol=1e-4,  # NumPy's grid moves each score by up to 5e-4
        **ONE_PASS,
    ),
    Case(
        "ace",
        binary,
        {
            "numpy": ordered.ace,
            # Its interpolated quantiles move a row across an edge, 2 / 546 at most for each bin.
            "scikit-learn": Peer(sklearn_ace, slow=True, atol=5e-3),
        },
        target=("scikit-learn", 20),
        variants=BINARY_VARIANTS + BINS + BATCH_VARIANTS,
        bytes_per_row=16,
    ),
    Case(
        "roc_auc",
        binary,
        {
            "numpy": ordered.roc_auc,
            "rapidstats": library("rapidstats.metrics", "roc_auc"),
            "scikit-learn": scikit_learn("roc_auc_score"),
        },
        target=("rapidstats", 8),
        variants=BINARY_VARIANTS + BATCH_VARIANTS[::2],
        bytes_per_row=16,
    ),
    Case(
        "average_precision",
        binary,
        {
            "numpy": ordered.average_precision,
            "rapidstats": library("rapidstats.metrics", "average_precision", slow=True),
            "scikit-learn": scikit_learn("average_precision_score"),
        },
        base={"n": 1_000_000},
        sizes=(*SIZES, {"n": 10_000_000}),
        variants=BINARY_VARIANTS,
        bytes_per_row=16,
    ),
    Case(
        "corp_decomposition",
        binary,
        {"numpy": ordered.corp_decomposition},
        variants=BINARY_VARIANTS,
        result=attrgetter("score", "miscalibration", "discrimination", "uncertainty"),
        bytes_per_row=16,
    ),
    Case(
        "calibration_line",
        binary,
        {"numpy": logistic.calibration_line, "statsmodels": Peer(statsmodels_line, slow=True)},
        base={"n": 1_000_000},
        sizes=(*SIZES, {"n": 10_000_000}),
        variants=[v | {"eps": 1e-6} if v.get("scores") == "piled" else v for v in UNWEIGHTED],
        result=attrgetter(
            "slope", "intercept", "in_the_large", "slope_se", "intercept_se", "in_the_large_se"
        ),
        rtol=1e-4,  # the peer's standard errors are from before its last step
    ),
]
