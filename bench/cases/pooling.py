"""The five pools."""

from bench.inputs import ensemble
from bench.peers import pools
from bench.table import Case, Peer, Skip, vary


def scipy_trimmed(P):
    from scipy.stats import trim_mean

    return trim_mean(P, 0.2)


def scipy_geometric(P):
    from scipy.stats import gmean

    return gmean(P.clip(1e-7))


def bottleneck_median(P):
    import bottleneck

    return bottleneck.median(pools.matrix(P), axis=0)


def polars_mean(P):
    if not hasattr(P, "mean_horizontal"):
        raise Skip("the input is not a Polars frame")
    return P.mean_horizontal()


VARIANTS = [
    *vary(
        models=[3, 9],
        dtype=["float32"],
        form=["fortran", "strided", "list", "pandas", "polars"],
        scores=["rare", "piled"],
    ),
    {"n": 100_000, "models": 32},
    {"n": 10_000, "models": 500},
]
WEIGHTED = VARIANTS + vary(weighted=[True])
POOL = {"inputs": ensemble, "one_pass": True, "bytes_per_row": 0}

CASES = [
    Case(
        "arithmetic_mean",
        peers={"numpy": pools.arithmetic_mean, "polars": polars_mean},
        variants=WEIGHTED,
        **POOL,
    ),
    Case(
        "trimmed_mean",
        peers={
            "np.sort": pools.trimmed_by_sort,
            "numpy min/max": pools.trimmed_mean,
            "scipy": Peer(scipy_trimmed, slow=True),
        },
        target=("np.sort", 15),
        variants=VARIANTS,
        **POOL,
    ),
    Case(
        "median",
        peers={
            "np.sort": pools.median_by_sort,
            "numpy min/max": pools.median,
            "bottleneck": bottleneck_median,
        },
        target=("np.sort", 15),
        variants=VARIANTS,
        **POOL,
    ),
    Case(
        "geometric_mean",
        peers={
            "numpy": pools.geometric_by_logs,
            "numpy product": pools.geometric_by_product,
            "scipy": Peer(scipy_geometric, slow=True),
        },
        target=("numpy", 8),
        variants=WEIGHTED,
        **POOL,
    ),
    Case(
        "logit_mean",
        peers={"numpy": pools.logit_by_logs, "numpy product": pools.logit_by_product},
        variants=WEIGHTED,
        **POOL,
    ),
]
