"""Checks on the options that several functions share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

MAX_BINS = 1_000_000
SMALLEST_EPS = 1e-300


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a value that is not one of the choices."""
    if type(value) is str and value in choices:
        return
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_flag(name: str, value: Any) -> bool:
    """True or False, and nothing that merely converts to one, such as the text "False"."""
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def check_count(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """A whole number within its limits, as a Python int."""
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if not least <= int(value) <= most:
        limits = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be {limits}; got {value!r}")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """A number in an interval, as a Python float. ``ends`` is "[]", "[)", "(]" or "()"."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number; got {value!r}")
    number = float(value)
    if not (
        low < number < high or (number, ends[0]) == (low, "[") or (number, ends[1]) == (high, "]")
    ):
        raise ValueError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}; got {value!r}")
    return number


def check_clamp(eps: Any) -> float:
    """How far probabilities are kept from 0 and 1 before a logarithm that must stay finite."""
    return check_number("eps", eps, SMALLEST_EPS, 0.5, "[)")


def omits_missing(nan_policy: Any) -> bool:
    """Whether missing values are to be dropped."""
    if nan_policy == "raise":
        return False
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    return True


def uses_sampling_weights(weighted: bool, weight_kind: Any, purpose: str) -> bool:
    """Whether weights are sampling weights, where ``purpose`` depends on what they mean."""
    if weight_kind is not None:
        check_choice("weight_kind", weight_kind, ("frequency", "sampling"))
    elif weighted:
        raise ValueError(
            f'with sample_weight, {purpose} needs weight_kind="frequency" (a weight counts '
            'identical rows) or weight_kind="sampling" (a row stands for others not observed)'
        )
    return weighted and weight_kind == "sampling"
