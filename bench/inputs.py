"""Seeded inputs for the cases. Options that a maker does not know become keywords of the call."""

from functools import lru_cache

import numpy as np

from bench.table import call, vary

SCORES = {
    "beta": lambda rng, n: rng.beta(2, 3, n),
    "sorted": lambda rng, n: np.sort(rng.beta(2, 3, n)),
    "tied": lambda rng, n: (rng.binomial(19, 0.4, n) + 0.37) / 20,
    "rare": lambda rng, n: rng.beta(0.5, 4000, n),  # 99.5% below .001
    "piled": lambda rng, n: rng.beta(0.05, 0.05, n),  # at 0 and 1, some exactly 1
}

BINARY_VARIANTS = vary(
    dtype=["float32"],
    outcome=["bool", "int8", "float64"],
    weighted=[True],
    form=["strided", "pandas", "polars"],
    scores=["sorted", "tied", "rare", "piled"],
)
BATCH_VARIANTS = [{"n": 546, "rows": 500}, {"n": 30, "rows": 10_000}, {"n": 200_000, "rows": 5}]


@lru_cache(maxsize=8)
def forecasts(n, scores="beta"):
    """int64 outcomes and float64 probabilities that are a little too high. Shared: do not write."""
    rng = np.random.default_rng(0)
    p = SCORES[scores](rng, n)
    return (rng.random(n) < p**1.1).astype(np.int64), p


@lru_cache(maxsize=2)
def model_forecasts(n, models=5, scores="beta"):
    """`(models, n)` probabilities, scattered on the logit scale around those of `forecasts`."""
    p = forecasts(n, scores)[1]
    tilted = np.random.default_rng(1).uniform(0.5, 2, (models, n))
    tilted *= p
    tilted /= tilted + (1 - p)
    return tilted


def weights(n):
    return np.random.default_rng(2).uniform(0.5, 1.5, n)


def held_as(values, form):
    """The same values in another layout or container. A data frame has a column per row given."""
    if form == "numpy":
        return values
    if form == "strided":
        return np.repeat(values, 2, axis=-1)[..., ::2]
    if form == "fortran":
        return np.asfortranarray(values)
    if form == "list":
        return [row.copy() for row in values] if values.ndim > 1 else values.tolist()
    if form not in ("pandas", "polars"):
        raise ValueError(f"unknown form {form!r}")
    library = __import__(form)
    if values.ndim == 1:
        return library.Series(values)
    return library.DataFrame({f"model{k}": row for k, row in enumerate(values)})


def binary(n, scores="beta", dtype="float64", outcome="int64", form="numpy", weighted=False, **kw):
    """`f(y, p)`, or with the option `rows` a `batch`."""
    if "rows" in kw:
        return batch(n, form=form, **kw)
    y, p = forecasts(n, scores)
    if weighted:
        kw["sample_weight"] = held_as(weights(n), form)
    y, p = y.astype(outcome, copy=False), p.astype(dtype, copy=False)
    return call(held_as(y, form), held_as(p, form), **kw)


def batch(n, rows, form="numpy", **kw):
    """`f(y, P, axis=-1)` on `rows` forecasters of `n` cases, each with its own outcomes."""
    y, p = (held_as(values.reshape(rows, n), form) for values in forecasts(rows * n))
    return call(y, p, axis=-1, **kw)


def ensemble(n, models=5, scores="beta", dtype="float64", form="numpy", weighted=False, **kw):
    """`f(P)`"""
    if weighted:
        kw["weights"] = weights(models)
    return call(held_as(model_forecasts(n, models, scores).astype(dtype, copy=False), form), **kw)
