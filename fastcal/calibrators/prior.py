"""Correction for a change of prevalence."""

from typing import Any

from fastcal._elementwise import transform
from fastcal._inputs.options import check_number
from fastcal.kernels._curves import scale_odds
from fastcal.kernels._scan import PROBABILITIES


def adjust_prior(
    y_prob: Any, *, from_rate: float, to_rate: float, nan_policy: str = "raise"
) -> Any:
    """Multiply each probability's odds by the odds of ``to_rate`` over those of ``from_rate``.

    This is exact after resampling the classes, or wherever only the prevalence has changed.

    Parameters
    ----------
    from_rate, to_rate
        The share of events in the training data and in use, each strictly between 0 and 1.
    nan_policy
        ``"raise"``, or ``"omit"`` to give NaN for a missing probability.

    Examples
    --------
    >>> adjust_prior([0.5, 0.9], from_rate=0.5, to_rate=0.1).round(4)
    array([0.1, 0.5])
    """
    old = check_number("from_rate", from_rate, 1e-150, 1, "[)")
    new = check_number("to_rate", to_rate, 1e-150, 1, "[)")
    factor = new * (1 - old) / (old * (1 - new))
    return transform(scale_odds, factor, y_prob, PROBABILITIES, nan_policy, "y_prob")
