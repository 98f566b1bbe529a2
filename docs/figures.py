"""Draws the README's reliability diagram from generated data: `python docs/figures.py [FILE]`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from scipy.special import expit

import fastcal

TARGET = Path(__file__).parent / "images" / "reliability.png"


def draw(n=5000):
    """An overconfident model, before and after Platt scaling fitted on other rows."""
    rng = np.random.default_rng(0)
    true_logit = rng.normal(-0.2, 1.3, (2, n))
    y_fit, y = rng.random((2, n)) < expit(true_logit)
    p_fit, p = expit(2 * true_logit + 0.4)
    models = {"Overconfident": p, "Recalibrated": fastcal.fit_platt(y_fit, p_fit).predict(p)}
    named = {f"{name}, ECE {fastcal.ece(y, own):.3f}": own for name, own in models.items()}
    figure, ax = pyplot.subplots(figsize=(5.2, 4.8), layout="constrained")
    fastcal.plot.reliability(y, named, ax=ax)
    return figure


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else TARGET
    target.parent.mkdir(parents=True, exist_ok=True)
    draw().savefig(target, dpi=120, metadata={"Software": None} if target.suffix == ".png" else {})
