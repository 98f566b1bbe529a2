"""Confidence intervals, paired comparisons, tests of calibration, and noise floors."""

from fastcal.uncertainty.band import ConsistencyBand, consistency_band
from fastcal.uncertainty.floor import NoiseFloor, noise_floor
from fastcal.uncertainty.intervals import Comparison, Interval, compare, confidence_interval
from fastcal.uncertainty.significance import CalibrationTest, calibration_test

__all__ = [
    "CalibrationTest",
    "Comparison",
    "ConsistencyBand",
    "Interval",
    "NoiseFloor",
    "calibration_test",
    "compare",
    "confidence_interval",
    "consistency_band",
    "noise_floor",
]
