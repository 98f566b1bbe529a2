"""Cox's calibration slope and intercept."""

from typing import Any

import numpy as np

from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.groups import read_groups
from fastcal._inputs.options import uses_sampling_weights
from fastcal._logistic import Regression, require_converged
from fastcal._records import Values, record
from fastcal.kernels._jit import Array
from fastcal.kernels._logistic import IDENTITY, LOGIT
from fastcal.kernels._newton import NEVER
from fastcal.kernels._scan import LOGITS, SCORES


@record
class CalibrationLine:
    """What `calibration_line` returns."""

    slope: Values
    intercept: Values
    in_the_large: Values
    slope_se: Values
    intercept_se: Values
    in_the_large_se: Values


def calibration_line(
    y_true: Any,
    y_prob: Any,
    *,
    eps: float | None = None,
    groups: Any = None,
    weight_kind: str | None = None,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> CalibrationLine:
    """Logistic regression of the outcome on the logit, with standard errors.

    A calibrated model has slope 1 and intercept 0; a slope under 1 means that its predictions are
    too extreme. ``in_the_large`` is the intercept with the slope held at 1, and is negative where
    the predictions are too high overall.

    Parameters
    ----------
    eps
        The clamp before the logit. By default, chosen by likelihood if there is an exact 0 or 1.
    groups
        Keys of rows that belong together. Standard errors are then cluster-robust.
    weight_kind
        ``"frequency"``, or ``"sampling"`` for robust standard errors; needed with weights.

    The others are those of `ece`.

    Examples
    --------
    >>> line = calibration_line([0, 1, 0, 1], [0.5, 0.5, 0.8, 0.8])
    >>> round(line.in_the_large, 4)
    -0.6931
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    ).converted()
    sampling = uses_sampling_weights(sample.weighted, weight_kind, "a standard error")
    link = LOGIT
    if sample.domain == LOGITS:
        if eps is None and not np.isinf(sample.p).any():
            sample, link = sample.replace(domain=SCORES), IDENTITY
        else:
            sample = sample.as_probabilities()
    regression = Regression(sample, link, NEVER, eps)
    joint = regression.solve(NEVER, tolerance=1e-7)
    require_converged(sample, joint, "")
    if not (varies := joint["free"][:, 1]).all():
        which = sample.which(int(varies.argmin()))
        raise ValueError(f"the predictions are all equal{which}, so they have no slope")
    scale = joint["scale"] if link == IDENTITY else 1.0
    shift = regression.solve(NEVER, [(1, 1 / scale)], 1e-7)
    require_converged(sample, shift, "")

    if sampling or groups is not None:
        codes = None if groups is None else read_groups(groups, sample.n)[1]
        pairs = enumerate(zip(joint, shift, strict=True))
        errors = np.transpose([_robust_errors(sample.row(k), *fits, codes) for k, fits in pairs])
    else:
        level, tilt = 1 / joint["curvature"].T[:2]
        variances = tilt * scale**2, level + tilt * joint["centre"][:, 1] ** 2
        errors = np.sqrt([*variances, 1 / shift["curvature"][:, 0]])
    estimates = joint["result"][:, 1], joint["result"][:, 0], shift["result"][:, 0]
    return CalibrationLine(*map(sample.result, (*estimates, *errors)))


def _robust_errors(sample: Sample, joint: Any, shift: Any, codes: Array | None) -> Array:
    """Sandwich standard errors of the slope, the intercept and the intercept in the large."""
    from scipy.special import expit

    y, x = sample.y[0], sample.p[0].astype(np.float64)
    w = sample.w[0] if sample.weighted else np.ones(sample.n)
    present = (y == y) & (x == x) & (w > 0)
    y, x, w, scale = y[present] > 0, x[present], w[present], joint["scale"]
    if joint["link"] == LOGIT:
        eps, scale = joint["eps"], 1.0
        x = np.log(x.clip(eps, 1 - eps) / (1 - x).clip(eps, 1 - eps))
    residual = w * (y - expit(joint["result"][0] + joint["result"][1] * x))
    tilt = residual * (x * scale - joint["centre"][1]) / joint["curvature"][1]
    influences = [
        tilt * scale,
        residual / joint["curvature"][0] - tilt * joint["centre"][1],
        w * (y - expit(shift["result"][0] + x)) / shift["curvature"][0],
    ]
    if codes is None:
        return np.linalg.norm(influences, axis=1)
    n_groups = np.count_nonzero(np.bincount(codes[present]))
    if n_groups < 3:
        raise ValueError(f"standard errors need at least 3 groups; there are {n_groups}")
    by_group = [np.bincount(codes[present], influence) for influence in influences]
    return np.linalg.norm(by_group, axis=1) * np.sqrt(n_groups / (n_groups - 1))
