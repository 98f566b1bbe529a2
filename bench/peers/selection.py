"""Fitted pools, and the cross-validation loop that `select_strategy` replaces."""

import numpy as np

from bench.peers import logistic, ordered, pools


def on_simplex(matrix):
    """The weights that minimise `w @ matrix @ w`, as non-negative least squares."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(matrix / matrix.trace() + 1).T
    weights = nnls(root, np.linalg.solve(root.T, np.ones(len(root))))[0]
    return weights / weights.sum()


def linear(y, P, sample_weight=None):
    P, y = pools.matrix(P), np.asarray(y, float)
    if sample_weight is None:
        gram, cross, constant = P @ P.T, P @ y, y @ y
    else:
        weighted = P * sample_weight
        gram, cross, constant = weighted @ P.T, weighted @ y, y @ sample_weight
    return on_simplex(gram - cross - cross[:, None] + constant)


def logit_by_newton(y, P, method="logit"):
    Z = logistic.logit(pools.matrix(P), 1e-7)
    weights, step = np.full(len(Z), 1 / len(Z)), 1.0
    while step > logistic.TOLERANCE:
        q = logistic.sigmoid_of_line(weights @ Z, 1.0, 0.0)
        hessian = Z * (q - q * q) @ Z.T
        cross = hessian @ weights - Z @ (q - y)
        constant = cross @ np.linalg.solve(hessian, cross)
        target = on_simplex(hessian - cross - cross[:, None] + constant)
        weights, step = target, np.abs(target - weights).max()
    return weights


def logit_by_slsqp(y, P, method="logit"):
    from scipy.optimize import LinearConstraint, minimize

    Z = logistic.logit(pools.matrix(P), 1e-7)

    def loss(weights):
        z = weights @ Z
        odds = np.exp(z)
        return (np.log1p(odds).sum() - y @ z) / len(y), Z @ (odds / (1 + odds) - y) / len(y)

    ones = np.ones(len(Z))
    simplex = {"bounds": [(0, 1)] * len(Z), "constraints": LinearConstraint(ones, 1, 1)}
    return minimize(loss, ones / len(Z), jac=True, method="SLSQP", tol=1e-14, **simplex).x


def best(y, P, method="best"):
    P = pools.matrix(P)
    weights = np.zeros(len(P))
    weights[(np.vecdot(P, P) - 2 * (P @ np.asarray(y, float))).argsort()[:3]] = 1 / 3
    return weights


def _numpy_curves(y, p, new):
    slope, intercept = logistic.platt(y, p)
    platt = logistic.sigmoid_of_line(logistic.logit(new), slope, intercept)
    return new, platt, np.interp(new, *ordered.isotonic(y, p))


def _sklearn_curves(y, p, new):
    from sklearn.calibration import _SigmoidCalibration
    from sklearn.isotonic import IsotonicRegression

    bounds = {"y_min": 1 / (len(y) - y.sum() + 2), "y_max": (y.sum() + 1) / (y.sum() + 2)}
    platt = _SigmoidCalibration().fit(logistic.logit(p), y).predict(logistic.logit(new))
    return new, platt, IsotonicRegression(out_of_bounds="clip", **bounds).fit(p, y).predict(new)


def _cross_validate(y, P, cv, curves):
    """Each strategy's Brier score, ECE, and the standard error of its distance from the best."""
    fixed = pools.arithmetic_mean, pools.trimmed_mean, pools.median_by_sort
    fixed += pools.geometric_by_product, pools.logit_by_product
    sources, folds = [*P, *(pool(P) for pool in fixed)], []
    for train, test in cv:
        known, rows = y[train], P.take(train, axis=1)
        fitted = [fit(known, rows) @ P for fit in (linear, best)]
        folds.append([q for p in sources + fitted for q in curves(known, p[train], p[test])])
    held_out, outcomes = np.concatenate(folds, axis=1), y[np.concatenate([t for _, t in cv])]
    gaps = held_out - outcomes
    # SciPy's PAV can leave a plateau such as 3/10 a rounding error below its bin's edge.
    bins = (held_out * (10 + 1e-11)).astype(np.intp).clip(max=9)
    eces = [np.abs(np.bincount(*pair)).sum() / len(y) for pair in zip(bins, gaps, strict=True)]
    gaps *= gaps
    scores = gaps.mean(axis=1)
    return scores, eces, (gaps - gaps[scores.argmin()]).std(axis=1, ddof=1) / len(y) ** 0.5


def numpy_selection(y, P, cv, pools, calibrators):
    return _cross_validate(y, P, cv, _numpy_curves)


def sklearn_selection(y, P, cv, pools, calibrators):
    return _cross_validate(y, P, cv, _sklearn_curves)
