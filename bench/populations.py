"""Populations whose metrics are known exactly, and ways to sample them, for `bench.coverage`.

A population is a list of equally likely cases, each with its forecasts and its true chances. A
metric's population value is its value on every outcome of every case, weighted by its chance.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from fastcal.reference import metrics, multiclass

N_CASES = 8000
N_CLASSES = 4


class Population(NamedTuple):
    chances: np.ndarray
    """Each case's true chance of every outcome."""
    models: tuple[np.ndarray, ...]
    """The forecasts of one model, or of two to be compared."""

    def value(self, metric: Callable, n_models: int = 1) -> float:
        """The metric of the first model, or of the first minus the second."""
        n, width = self.chances.shape
        y, weights = np.tile(np.arange(width), n), self.chances.ravel()
        first, *others = (
            metric(y, p.repeat(width, axis=0), sample_weight=weights)
            for p in self.models[:n_models]
        )
        return first - sum(others)

    def outcomes(self, cases: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return (uniforms[:, None] > self.chances[cases, :-1].cumsum(1)).sum(1)


def _binary(chance: np.ndarray, *models: np.ndarray) -> Population:
    return Population(np.column_stack([1 - chance, chance]), models)


def _beta(a: float, b: float, n: int = N_CASES) -> np.ndarray:
    return stats.beta.ppf((np.arange(n) + 0.5) / n, a, b)


def _pulled(p: np.ndarray, towards: np.ndarray | float) -> Callable[[float], Population]:
    return lambda pull: _binary(p + pull * (towards - p), p)


def _pair(second_is_calibrated: bool) -> Callable[[float], Population]:
    """Two overconfident models, each of which knows something that the other does not."""
    centre = _beta(2, 2, N_CASES // 4).repeat(4)
    signs = np.tile([[1, 1, -1, -1], [1, -1, 1, -1]], N_CASES // 4)
    first, second = 0.4 * np.minimum(centre, 1 - centre) * signs

    def build(pull: float) -> Population:
        true_centre = centre + pull * (0.5 - centre)
        rival = (true_centre if second_is_calibrated else centre) + second
        return _binary(true_centre + first + second, centre + first, rival)

    return build


def _classes() -> Callable[[float], Population]:
    p = np.random.default_rng(0).dirichlet([0.5] * N_CLASSES, N_CASES)
    return lambda pull: Population(p + pull * (1 / N_CLASSES - p), (p,))


SHAPES = {
    "overconfident": lambda: _pulled(_beta(2, 2), 0.5),
    "too low": lambda: _pulled(_beta(2, 5), 1.0),
    "too high": lambda: _pulled(_beta(2, 5), 0.0),
    "rare": lambda: _pulled(_beta(0.5, 10), 1.0),
    "local": lambda: _pulled(p := _beta(1, 1), np.where(p < 0.7, p, 0.0)),
    "equal pair": lambda: _pair(False),
    "unequal pair": lambda: _pair(True),
    "classes": _classes,
}


@cache
def population(shape: str, true_ece: float) -> Population:
    """The shape, pulled off calibration until its (top-label) ECE over 10 bins is `true_ece`."""
    build = SHAPES[shape]()
    ece = multiclass.ece if shape == "classes" else metrics.ece
    if true_ece == 0:
        return build(0.0)
    return build(optimize.brentq(lambda pull: build(pull).value(ece) - true_ece, 0, 0.9))


class Drawn(NamedTuple):
    cases: np.ndarray
    y: np.ndarray
    keywords: dict


def independent(people: Population, n: int, rng: np.random.Generator) -> Drawn:
    cases = rng.integers(N_CASES, size=n)
    return Drawn(cases, people.outcomes(cases, rng.random(n)), {})


def identical_groups(people: Population, n: int, rng: np.random.Generator) -> Drawn:
    """Ten identical visits for each patient."""
    groups = np.arange(n) // 10
    cases, y, _ = independent(people, groups[-1] + 1, rng)
    return Drawn(cases[groups], y[groups], {"groups": groups})


def correlated_groups(people: Population, n: int, rng: np.random.Generator) -> Drawn:
    """Groups of uneven size, 4 on average. Half the variance behind a row is its group's."""
    groups = rng.integers(n // 4, size=n)
    normals = rng.standard_normal((2, n // 4))[:, groups] + rng.standard_normal((2, n))
    position, uniforms = special.ndtr(normals / np.sqrt(2))
    cases = (position * N_CASES).astype(np.intp)
    return Drawn(cases, people.outcomes(cases, uniforms), {"groups": groups})


def survey_weights(people: Population, n: int, rng: np.random.Generator) -> Drawn:
    """Higher forecasts are up to ten times as likely to be sampled."""
    odds = np.geomspace(1, 10, N_CASES)
    cases = rng.choice(N_CASES, n, p=odds / odds.sum())
    keywords = {"sample_weight": 1 / odds[cases], "weight_kind": "sampling"}
    return Drawn(cases, people.outcomes(cases, rng.random(n)), keywords)


def case_control(people: Population, n: int, rng: np.random.Generator) -> Drawn:
    """One non-event in four is kept, with a weight of 4."""
    odds = (people.chances * [1, 4]).ravel()
    cases, y = np.divmod(rng.choice(odds.size, n, p=odds / odds.sum()), 2)
    return Drawn(cases, y, {"sample_weight": 4.0 - 3 * y, "weight_kind": "sampling"})


DESIGNS = {
    "": independent,
    "identical groups": identical_groups,
    "correlated groups": correlated_groups,
    "survey weights": survey_weights,
    "case-control": case_control,
}
