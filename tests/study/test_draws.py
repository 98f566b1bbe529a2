"""The compiled draws are those of ``numpy.random.RandomState``."""

import numpy as np
import pytest

from fastcal.study import Settings
from fastcal.study._simulation import draw


@pytest.mark.parametrize(
    "options",
    [
        {"n_replicates": 90},
        # Odd sizes leave a spare deviate, and permutations leave the stream at an odd word.
        {"n_replicates": 700, "n_samples": 3, "n_models": 1, "recalibrate_every": 1},
        {"n_replicates": 50, "n_samples": 2049, "n_models": 3, "recalibrate_every": 7},
        {"n_replicates": 2, "n_samples": 65_537, "seed": 2**32 - 1, "recalibrate_every": 10**30},
        # Gamma shapes below, at and just above 1, on both sides; extremes give risks of 0 and 1.
        *(
            {"n_replicates": 11, "n_samples": 257, "prevalence": prevalence, "seed": 0}
            for prevalence in (1e-6, 0.02, 1 / 7, 0.143, 0.5, 6 / 7, 0.95, 1 - 1e-6)
        ),
    ],
    ids=str,
)
def test_the_draws_are_numpys(options):
    settings = Settings(**options)
    rng, n, a = np.random.RandomState(settings.seed), settings.n_samples, 7 * settings.prevalence
    seen = 0
    for batch in draw(settings):
        assert batch.first == seen
        for row, risk in enumerate(batch.risk):
            expected = rng.beta(a, 7 - a, n)
            np.testing.assert_allclose(risk, expected, rtol=1e-9)
            np.testing.assert_array_equal(batch.y[row], rng.binomial(1, expected))
            errors = rng.standard_normal((settings.n_models, n))
            np.testing.assert_allclose(batch.errors[:, row], errors, rtol=1e-9)
            if seen % settings.recalibrate_every == 0:
                np.testing.assert_array_equal(batch.splits.pop(row), rng.permutation(n))
            seen += 1
        assert not batch.splits
    assert seen == settings.n_replicates
