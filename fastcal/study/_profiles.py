"""The simulated models: how each turns true risks and noise into predictions."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from types import MappingProxyType

import numpy as np

from fastcal._inputs.options import SMALLEST_EPS
from fastcal.kernels._jit import Array

Distortion = Callable[[Array], Array]

BASELINE = "well_calibrated"
TRUE_RISK = "true_risk"

_LOGITS_PER_PROBABILITY = 4.0  # the slope of the logit at one half


def _sigmoid(z: Array) -> Array:
    return 1.0 / (1.0 + np.exp(-z))


def _odds(power: float, factor: float) -> Distortion:
    def distort(p: Array) -> Array:
        event = factor * p**power
        return event / (event + (1.0 - p) ** power)

    return distort


def unchanged(p: Array) -> Array:
    """The baseline's distortion."""
    return p


PROFILES: Mapping[str, Mapping[str, Distortion]] = {
    "paper": MappingProxyType(
        {
            BASELINE: unchanged,
            "overconfident": lambda p: _sigmoid(3.0 * (p - 0.5)),
            "underconfident": lambda p: _sigmoid(0.5 * (p - 0.5)) + 0.25,
            "shifted_high": lambda p: np.clip(p + 0.15, 0.0, 1.0),
            "shifted_low": lambda p: np.clip(p - 0.15, 0.0, 1.0),
        }
    ),
    "logit": MappingProxyType(
        {
            BASELINE: unchanged,
            "overconfident": _odds(2.0, 1.0),
            "underconfident": _odds(0.5, 1.0),
            "shifted_high": _odds(1.0, 2.0),
            "shifted_low": _odds(1.0, 0.5),
        }
    ),
}
"""The distortions of each profile set, by model."""


def risk_shape(prevalence: float) -> tuple[float, float]:
    """The beta distribution of the true risks: Beta(2, 5) at the paper's prevalence."""
    return 7.0 * prevalence, 7.0 - 7.0 * prevalence


@lru_cache
def _corrections(prevalence: float, spread: float) -> tuple[Array, Array]:
    """Noisy logits, and what to add to each to reach the logit of the risk expected given it."""
    a, b = risk_shape(prevalence)
    seen = np.linspace(-40.0, 40.0, 1601)  # past these the correction is constant
    reach, step = 8.0 + (a + b + 1.0) * spread, 0.4 / max(spread, 1.0)
    error = np.arange(-reach, reach, step)
    truth = seen[:, None] - spread * error
    log_event, log_no_event = -np.logaddexp(0.0, -truth), -np.logaddexp(0.0, truth)
    log_weight = a * log_event + b * log_no_event - error**2 / 2
    event, no_event = (
        np.logaddexp.reduce(log_weight + part, axis=1) for part in (log_event, log_no_event)
    )
    return seen, event - no_event - seen


def calibrated_belief(risk: Array, errors: Array, prevalence: float, noise: float) -> Array:
    """The expected risk, given its logit plus noise. By Bayes' rule it is exactly calibrated."""
    spread = _LOGITS_PER_PROBABILITY * noise
    risk = np.clip(risk, SMALLEST_EPS, 1.0 - 2.0**-53)
    seen = np.log(risk / (1.0 - risk)) + spread * errors
    belief = seen + np.interp(seen, *_corrections(prevalence, spread))
    return _sigmoid(np.maximum(belief, -700.0))
