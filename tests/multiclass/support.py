"""Classifiers' outputs for the multiclass tests."""

import numpy as np
from scipy.special import softmax


def network(n, n_classes, seed=0):
    """Labels, and logits that are about twice too confident."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    z = rng.standard_normal((n, n_classes))
    z[np.arange(n), y] += 1.5
    return y, 3 * z


def classifier(n, n_classes, seed=0):
    """The same with probabilities."""
    y, z = network(n, n_classes, seed)
    return y, softmax(z, axis=1)


def counts(n):
    """Whole weights, some of them 0."""
    return np.random.default_rng(1).integers(0, 4, n).astype(float) + (np.arange(n) == 0)


def cifar(folder):
    table = np.loadtxt(folder / "cifar10_vgg_probs.csv", delimiter=",", skiprows=1)
    return table[:, 0].astype(int), table[:, 1:].astype(np.float32)
