"""Data, comparisons and subprocesses that several test modules share."""

import dataclasses
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import fastcal

ROOT = Path(__file__).resolve().parents[1]
NEW_SCORES = np.linspace(0.01, 0.99, 23)

METRICS = [
    "ece",
    "mce",
    "ace",
    "smooth_ece",
    "brier_score",
    "log_loss",
    "roc_auc",
    "average_precision",
    "binned_metrics",
    "brier_decomposition",
    "corp_decomposition",
    "reliability_curve",
    "calibration_line",
]
FITS = ["fit_platt", "fit_isotonic", "fit_beta", "fit_venn_abers"]
POOLS = ["arithmetic_mean", "trimmed_mean", "median", "geometric_mean", "logit_mean"]
BINNED = ["ece", "mce", "ace", "binned_metrics", "brier_decomposition", "reliability_curve"]
TAKE_ANY_SCORE = ["roc_auc", "average_precision", "fit_isotonic", "fit_venn_abers"]
TAKE_PROBABILITIES = [name for name in METRICS + FITS if name not in TAKE_ANY_SCORE]


def forecasts(n, seed=0, decimals=None):
    """Outcomes and overconfident probabilities; `decimals` brings ties and exact 0 and 1."""
    rng = np.random.default_rng(seed)
    p = rng.beta(0.9, 1.3, n)
    y = (rng.random(n) < 0.1 + 0.7 * p).astype(np.int64)
    return y, p if decimals is None else p.round(decimals)


def around(*thresholds):
    """The sizes just below, at and just above each threshold."""
    return sorted({threshold + step for threshold in thresholds for step in (-1, 0, 1)} - {0})


probabilities = st.one_of(
    st.floats(0, 1),
    st.integers(0, 20).map(lambda k: k / 20),
    st.sampled_from([0.0, 5e-324, 1e-300, 1e-17, np.nextafter(0.3, 0), 1 - 2**-53, 1.0]),
)
real_scores = st.one_of(
    st.floats(-1e6, 1e6), st.integers(-3, 3).map(float), st.sampled_from([-0.0, 1e-300, -1e300])
)


@st.composite
def samples(draw, scores=probabilities, both_classes=False):
    """Outcomes, scores, and either no weights or multiples of 1/4, which add up exactly."""
    row = st.tuples(st.integers(0, 1), scores, st.integers(0, 12))
    rows = draw(st.lists(row, max_size=60))
    labels = (0, 1) if both_classes else (draw(st.integers(0, 1)),)
    rows += [(label, draw(scores), 4) for label in labels]
    y, score, quarters = map(np.array, zip(*rows, strict=True))
    return y, score, quarters / 4 if draw(st.booleans()) else None


def assert_matches(ours, twin, rtol=1e-10, atol=1e-12):
    """Compare numbers, arrays, or every field of a twin's namespace."""
    if not hasattr(twin, "__dict__"):
        assert np.shape(ours) == np.shape(twin)
        np.testing.assert_allclose(ours, twin, rtol=rtol, atol=atol)
        return
    for field, expected in vars(twin).items():
        actual = getattr(ours, field)
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, err_msg=field)


def numbers(result):
    """Everything that a result says, as one flat array. A fit is asked for predictions."""
    if hasattr(result, "predict"):
        return np.ravel(result.predict(NEW_SCORES))
    if dataclasses.is_dataclass(result):
        fields = [getattr(result, field.name) for field in dataclasses.fields(result)]
        return np.concatenate([np.ravel(x) for x in fields if not isinstance(x, str | None)])
    return np.ravel(result)


def call(name, y, p, **options):
    """The numbers from a public metric or fit. Weights are counts unless stated otherwise."""
    needs_kind = name in ("reliability_curve", "calibration_line")
    if needs_kind and options.get("sample_weight") is not None:
        options.setdefault("weight_kind", "frequency")
    return numbers(getattr(fastcal, name)(y, p, **options))


def run_python(code, *, cwd=ROOT, **environment):
    """What `code` prints in a new interpreter, which must exit cleanly."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout.strip()
