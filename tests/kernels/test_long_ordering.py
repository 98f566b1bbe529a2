"""The steps that only a long sample's ordering takes: pooling ties, and dealing keys."""

import numpy as np
import pytest

import fastcal
from fastcal import _ordering, _sorting, reference
from fastcal._inputs import read
from fastcal._ties import pool_ties
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._scan import RANKS
from fastcal.kernels._ties import MOST_DISTINCT
from tests.support import assert_matches, forecasts

N = 150_001
ORDERED = ["ace", "roc_auc", "average_precision", "corp_decomposition"]


def assert_are_the_twins(y, p, **options):
    for name in ORDERED:
        assert_matches(*(getattr(home, name)(y, p, **options) for home in (fastcal, reference)))
    fits = (home.fit_isotonic(y, p, **options) for home in (fastcal, reference))
    assert_matches(*(fit.predict(p) for fit in fits))
    stakes = {"value": 10, "cost": 3, **options}
    assert_matches(*(home.profit_curve(y, p, **stakes) for home in (fastcal, reference)), atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_few_distinct_scores_are_pooled_whole(weighted):
    y, p = forecasts(N, decimals=2)
    p[:50], p[-1] = -0.0, 0.123456  # the other zero, and a score that no example shows
    w = np.arange(N) % 3 * 1.0 if weighted else None
    short = pool_ties(read(y, p, w))
    assert short.n < 1000 and short.w.sum() == (w.sum() if weighted else N)
    assert_are_the_twins(y, p, sample_weight=w)


def test_a_heavy_tie_among_many_distinct_scores_is_not_pooled():
    y, p = forecasts(N)
    p[: -2 * MOST_DISTINCT] = 0.5
    assert pool_ties(read(y, p)) is None
    assert_are_the_twins(y, p)


@pytest.mark.parametrize("name", ORDERED[:3])
def test_each_model_of_a_batch_is_pooled_or_not_on_its_own_rows(name):
    (y, p), metric = forecasts(N), getattr(fastcal, name)
    gaps = np.where(np.arange(N) % 7, p.round(1), np.nan)
    for P in ([p.round(2), gaps], [gaps, p]):
        alone = [getattr(reference, name)(y[own == own], own[own == own]) for own in P]
        assert_matches(metric(y, P, axis=-1, nan_policy="omit"), alone)


@pytest.mark.parametrize("crowded", [False, True])
def test_scores_piled_below_1_are_sorted_whole(monkeypatch, crowded):
    y, p = forecasts(N)
    p = 1 - p**40 if crowded else p
    lengths, order = [], _ordering.order
    monkeypatch.setattr(_ordering, "order", lambda own, *a: lengths.append(own.n) or order(own, *a))
    assert_matches(fastcal.ace(y, p), reference.ace(y, p))
    assert lengths == [N] if crowded else lengths[0] < N / 6


SHAPES = {
    "uniform": lambda x: x,
    "rising": np.sort,
    "falling": lambda x: -np.sort(x),
    "logits": lambda x: np.log(x / (1 - x)),
    "constant": np.ones_like,
    "two": np.round,
    "rounded": lambda x: x.round(4),
    "neighbours": lambda x: 0.5 + (x * 1000).round() * 2.0**-53,
    "clusters within clusters": lambda x: 1 - x**40,
    "narrow beside zeros": lambda x: np.where(x < 0.1, 0.0, 0.5 + x / 1000),
    "narrow beside negatives": lambda x: np.where(x < 0.02, -x, 3 + x / 100),
    "infinite": lambda x: np.select([x < 0.01, x > 0.99], [-np.inf, np.inf], x - 0.5),
    "half missing": lambda x: np.where(x < 0.5, np.nan, x),
    "nearly all missing": lambda x: np.where(x < 0.9999, np.nan, x),
}


@pytest.mark.parametrize("n_threads", [1, 5])
@pytest.mark.parametrize("positions", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_dealt_keys_are_in_numpys_order(monkeypatch, shape, positions, n_threads):
    rng = np.random.default_rng(0)
    scores = SHAPES[shape](rng.random((2, 9 * CHUNK + 5)))
    sample = read(rng.random(scores.shape) < 0.5, scores, None, -1, None, "omit", RANKS)
    job = sample, _ordering.survey(sample), positions
    monkeypatch.setattr(_sorting, "count_threads", lambda cost: n_threads)
    dealt = _sorting.sorted_keys(*job)
    monkeypatch.setattr(_sorting, "DEAL_FROM", np.inf)
    np.testing.assert_array_equal(dealt, _sorting.sorted_keys(*job))
