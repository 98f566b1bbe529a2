"""Figures, drawn with matplotlib. Each function takes ``ax=`` and returns the axes."""

from fastcal.plot import study
from fastcal.plot._decisions import net_benefit, profit
from fastcal.plot._reliability import reliability
from fastcal.plot._scores import bin_sensitivity, distribution, roc

__all__ = [
    "bin_sensitivity",
    "distribution",
    "net_benefit",
    "profit",
    "reliability",
    "roc",
    "study",
]
