"""Pools of `(models, n)` arrays, lists of arrays, and data frames with a column per model."""

from functools import reduce

import numpy as np

from bench.table import Skip


def matrix(P):
    return P.to_numpy().T if hasattr(P, "columns") else np.asarray(P)


def _rows(P):
    return P if isinstance(P, list) else matrix(P)


def arithmetic_mean(P, weights=None):
    if isinstance(P, list):
        return reduce(np.ndarray.__iadd__, P[2:], P[0] + P[1]) / len(P)
    P = matrix(P)
    if weights is None:
        return np.full(len(P), 1 / len(P), P.dtype) @ P
    return (weights / weights.sum()) @ P


def trimmed_by_sort(P):
    P = np.sort(matrix(P), axis=0)
    cut = int(0.2 * len(P))
    return P[cut : len(P) - cut].sum(0) / (len(P) - 2 * cut)


def trimmed_mean(P):
    P = matrix(P)
    if len(P) < 5:
        return arithmetic_mean(P)
    if len(P) >= 10:
        raise Skip("more than one model is cut from each end")
    return (P.sum(0) - P.max(0) - P.min(0)) / (len(P) - 2)


def median_by_sort(P):
    P = np.sort(matrix(P), axis=0)
    middle = len(P) // 2
    return P[middle] if len(P) % 2 else (P[middle - 1] + P[middle]) / 2


def median(P):
    P, low, high = _rows(P), np.minimum, np.maximum
    if len(P) == 5:
        a, b, c, d, e = P
        P = high(low(a, b), low(c, d)), low(high(a, b), high(c, d)), e
    if len(P) != 3:
        raise Skip("there are neither 3 nor 5 models")
    a, b, c = P
    return high(low(a, b), low(high(a, b), c))


def geometric_by_logs(P, eps=1e-7, weights=None):
    logs = np.maximum(matrix(P), eps)
    return np.exp(arithmetic_mean(np.log(logs, out=logs), weights))


def _without_underflow(P):
    P = matrix(P)
    if len(P) > (5 if P.dtype == np.float32 else 40):
        raise Skip("the product could underflow")
    return P


def geometric_by_product(P, eps=1e-7):
    P = _without_underflow(P)
    return np.exp(np.log(np.maximum(P, eps).prod(0)) / len(P))


def logit_by_logs(P, weights=None):
    P = matrix(P).clip(1e-7, 1 - 1e-7)
    P /= 1 - P
    return 1 / (1 + np.exp(-arithmetic_mean(np.log(P, out=P), weights)))


def logit_by_product(P):
    P = _without_underflow(P).clip(1e-7, 1 - 1e-7)
    return 1 / (1 + np.exp(np.log((1 - P).prod(0) / P.prod(0)) / len(P)))
