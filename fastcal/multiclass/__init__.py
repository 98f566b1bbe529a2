"""Calibration of a classifier with several classes, from an (n, classes) matrix."""

from fastcal.multiclass.metrics import (
    ace,
    brier_score,
    ece,
    log_loss,
    mce,
    reliability_curve,
    top_label,
)
from fastcal.multiclass.one_vs_rest import OneVsRestCalibrator, fit

__all__ = [
    "OneVsRestCalibrator",
    "ace",
    "brier_score",
    "ece",
    "fit",
    "log_loss",
    "mce",
    "reliability_curve",
    "top_label",
]
