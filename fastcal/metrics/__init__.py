"""Measures of calibration and discrimination for binary outcomes."""

from fastcal.metrics.binned import (
    BinnedMetrics,
    BrierDecomposition,
    ReliabilityCurve,
    ace,
    binned_metrics,
    brier_decomposition,
    ece,
    mce,
    reliability_curve,
)
from fastcal.metrics.line import CalibrationLine, calibration_line
from fastcal.metrics.ranking import average_precision, roc_auc
from fastcal.metrics.scores import CorpDecomposition, brier_score, corp_decomposition, log_loss
from fastcal.metrics.smooth import smooth_ece

__all__ = [
    "BinnedMetrics",
    "BrierDecomposition",
    "CalibrationLine",
    "CorpDecomposition",
    "ReliabilityCurve",
    "ace",
    "average_precision",
    "binned_metrics",
    "brier_decomposition",
    "brier_score",
    "calibration_line",
    "corp_decomposition",
    "ece",
    "log_loss",
    "mce",
    "reliability_curve",
    "roc_auc",
    "smooth_ece",
]
