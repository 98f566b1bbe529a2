"""`fastcal.kernels`: unchecked and on one thread, as a user's own compiled code calls them."""

from operator import attrgetter

from bench.cases.calibrators import scipy_pav, sequence
from bench.inputs import binary, ensemble, weights
from bench.peers import binned, logistic, pools
from bench.table import Case, call


def then(inputs, *more):
    """The same arrays, with further positional arguments."""
    return lambda n: call(*inputs(n).args, *more)


KERNEL = {"base": {"n": 1_000_000}}

CASES = [
    Case("kernels.ece", then(binary, 10), {"numpy": binned.ece}, **KERNEL),
    Case(
        "kernels.binned_metrics",
        then(binary, 10),
        {"numpy": binned.binned_metrics},
        result=attrgetter("ece", "mce", "brier", "reliability", "resolution", "uncertainty"),
        **KERNEL,
    ),
    Case(
        "kernels.trimmed_mean",
        then(ensemble, 0.2),
        {"numpy min/max": lambda P, proportion: pools.trimmed_mean(P)},
        **KERNEL,
    ),
    Case(
        "kernels.geometric_mean",
        then(ensemble, 1e-7),
        {"numpy": pools.geometric_by_logs, "numpy product": pools.geometric_by_product},
        **KERNEL,
    ),
    Case(
        "kernels.pav", lambda n: call(*sequence(n).args, weights(n)), {"scipy": scipy_pav}, **KERNEL
    ),
    Case(
        "kernels.platt",
        binary,
        {"numpy": lambda y, score: logistic.platt(y, score, "identity", smooth=False)},
        rtol=1e-7,
        **KERNEL,
    ),
]
