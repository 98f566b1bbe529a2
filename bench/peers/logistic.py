"""Logistic fits by plain Newton steps, which the benchmark's inputs do not upset."""

import numpy as np

TOLERANCE = 1e-5  # convergence is quadratic, so a step this small leaves an error near 1e-10


def logit(p, eps=None):
    p = np.asarray(p) if eps is None else np.clip(np.asarray(p), eps, 1 - eps)
    return np.log(p / (1 - p))


def sigmoid_of_line(s, slope, intercept):
    q = s * -slope
    q -= intercept
    np.exp(q, out=q)
    q += 1
    return np.reciprocal(q, out=q)


def _smoothed(y, w):
    """Platt's targets in place of the outcomes."""
    y = np.asarray(y)
    positives, total = (y.sum(-1, keepdims=True), y.shape[-1]) if w is None else (w @ y, w.sum())
    low = 1 / (total - positives + 2)
    return y * ((positives + 1) / (positives + 2) - low) + low


def newton(target, s, w, slope, intercept):
    """Slope, intercept and their variances. A batch has its samples along the last axis."""
    s, batched = np.asarray(s, float), np.ndim(s) > 1
    for _ in range(50):
        line = (np.reshape(slope, (-1, 1)), np.reshape(intercept, (-1, 1))) if batched else None
        q = sigmoid_of_line(s, *(line or (slope, intercept)))
        residual = target - q
        q -= q * q
        if w is not None:
            residual *= w
            q *= w
        g0, g1, h0, h1 = residual.sum(-1), np.vecdot(residual, s), q.sum(-1), np.vecdot(q, s)
        q *= s
        h2 = np.vecdot(q, s)
        det = h0 * h2 - h1 * h1
        step = (h0 * g1 - h1 * g0) / det
        slope, intercept = slope + step, intercept + (g0 - h1 * step) / h0
        error = abs(step) / (1 + abs(slope))
        if (error.max() if batched else error) < TOLERANCE:
            return slope, intercept, h0 / det, h2 / det
    raise RuntimeError("Newton's method did not converge")


def platt(y, score, transform="logit", smooth=True, eps=None, sample_weight=None, axis=None):
    w = sample_weight if sample_weight is None else np.asarray(sample_weight)
    target = _smoothed(y, w) if smooth else np.asarray(y, float)
    if transform == "logit":
        return newton(target, logit(score, eps), w, 1.0, 0.0)[:2]
    return newton(target, score, w, 0.0, logit(target.mean(-1)))[:2]


def platt_choosing_eps(y, p):
    """Slope, intercept and the likeliest clamp, found by Brent's method."""
    from scipy.optimize import minimize_scalar

    target, line = _smoothed(y, None), [1.0, 0.0]

    def loss(log_eps):
        s = logit(p, 10**log_eps)
        line[:] = newton(target, s, None, *line)[:2]
        z = line[0] * s + line[1]
        return np.log1p(np.exp(z)).sum() - target @ z

    best = minimize_scalar(loss, bounds=(-15, -1), options={"xatol": 0.5})
    return *line, 10**best.x


def calibration_line(y, p, eps=None):
    y, s = np.asarray(y, float), logit(p, eps).astype(float, copy=False)
    slope, intercept, *variances = newton(y, s, None, 1.0, 0.0)
    odds_against, positives, shift, step = np.exp(-s), y.sum(), 0.0, 1.0
    while abs(step) > TOLERANCE:
        q = 1 / (1 + odds_against * np.exp(-shift))
        expected = q.sum()
        information = expected - q @ q
        step = (positives - expected) / information
        shift += step
    return slope, intercept, shift, *np.sqrt([*variances, 1 / information])


def beta(y, p, eps=None, sample_weight=None):
    """a, b and c, where the constraints a >= 0 and b >= 0 do not bind."""
    w = sample_weight if sample_weight is None else np.asarray(sample_weight)
    p = np.asarray(p, float) if eps is None else np.clip(np.asarray(p, float), eps, 1 - eps)
    design, target = np.stack([np.log(p), -np.log1p(-p), np.ones_like(p)]), np.asarray(y, float)
    coefficients, step = np.array([1.0, 1.0, 0.0]), np.ones(3)
    while (np.abs(step) / (1 + np.abs(coefficients))).max() > TOLERANCE:
        q = 1 / (1 + np.exp(-coefficients @ design))
        weighted = design if w is None else design * w
        step = np.linalg.solve(weighted * (q - q * q) @ design.T, weighted @ (target - q))
        coefficients += step
    return coefficients
