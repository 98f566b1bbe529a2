"""Metrics and fits of an (n, classes) matrix, in the matrix's own float type and unchecked."""

import numpy as np

from bench.peers import binned, logistic, ordered

TOLERANCE = 1e-3  # Newton's last step; it leaves an error near 1e-6, which is float32's


def softmax(z, scale=1.0):
    z = np.asarray(z)
    e = z - z.max(axis=1, keepdims=True)
    if scale != 1:
        e *= scale
    np.exp(e, out=e)
    e /= (e @ np.ones(e.shape[1], e.dtype))[:, None]
    return e


def _of_class(P, classes):
    return P[np.arange(len(P)), classes]


def top_label(y, P, from_logits=False):
    P = np.asarray(P)
    best = P.argmax(axis=1)
    top = _of_class(P, best)
    if from_logits:
        e = P - top[:, None]
        top = 1 / (np.exp(e, out=e) @ np.ones(e.shape[1], e.dtype))
    return best == y, top


def ece(y, P, kind="top_label", sample_weight=None, from_logits=False):
    if kind == "top_label":
        return binned.ece(*top_label(y, P, from_logits), sample_weight=sample_weight)
    k = P.shape[1]
    index = np.minimum((P * 10).astype(np.intp), 9)
    index += 10 * np.arange(k)
    gaps = np.bincount(index.ravel(), P.ravel(), 10 * k)
    gaps -= np.bincount(_of_class(index, y), None, 10 * k)
    return np.abs(gaps).sum() / P.size


def mce(y, P):
    return binned.mce(*top_label(y, P))


def ace(y, P):
    correct, top = top_label(y, P)
    return ordered.ace(correct, top)


def reliability_curve(y, P):
    return binned.reliability_curve(*top_label(y, P))


def brier_score(y, P):
    return (np.vecdot(P, P) - 2 * _of_class(P, y)).mean(dtype=float) + 1


def log_loss(y, P, from_logits=False):
    if not from_logits:
        return -np.log(_of_class(P, y).clip(1e-15)).mean(dtype=float)
    e = P - P.max(axis=1, keepdims=True)
    own = _of_class(e, y)
    return (np.log(np.exp(e, out=e) @ np.ones(e.shape[1], e.dtype)) - own).mean(dtype=float)


def temperature(y, logits, from_logits=True, sample_weight=None):
    """Newton's method on the logarithm of 1 / T."""
    z = np.asarray(logits) if from_logits else np.log(logits)
    if z.ndim == 1:
        return _binary_temperature(y, z)
    z = z - z.max(axis=1, keepdims=True)
    own, ones, e = _of_class(z, y), np.ones(z.shape[1], z.dtype), np.empty_like(z)
    w, scale = np.ones(len(z)) if sample_weight is None else sample_weight, 1.0
    for _ in range(50):
        np.exp(np.multiply(z, scale, out=e), out=e)
        total = e @ ones
        e *= z
        mean, square = e @ ones / total, np.vecdot(e, z) / total
        step = float(w @ (own - mean) / (w @ (square - mean * mean)) / scale)
        scale *= float(np.exp(max(step, -0.5)))
        if abs(step) < TOLERANCE:
            return 1 / scale
    raise RuntimeError("Newton's method did not converge")


def _binary_temperature(y, z):
    target, square, scale = y @ z, z * z, 1.0
    for _ in range(50):
        q = logistic.sigmoid_of_line(z, scale, 0.0)
        step = float((target - q @ z) / ((q - q * q) @ square) / scale)
        scale *= float(np.exp(max(step, -0.5)))
        if abs(step) < TOLERANCE:
            return 1 / scale
    raise RuntimeError("Newton's method did not converge")
