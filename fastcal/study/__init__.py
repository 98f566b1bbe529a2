"""A Monte Carlo study of what pooling does to calibration, and sweeps over its settings."""

from fastcal.study._pools import PAPER_POOLS, POOLS
from fastcal.study._profiles import PROFILES
from fastcal.study._results import Study, Summary
from fastcal.study._run import run
from fastcal.study._settings import Settings
from fastcal.study._sweep import LIMITS, Sweep, sweep

__all__ = [
    "LIMITS",
    "PAPER_POOLS",
    "POOLS",
    "PROFILES",
    "Settings",
    "Study",
    "Summary",
    "Sweep",
    "run",
    "sweep",
]
