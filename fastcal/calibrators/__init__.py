"""Calibrators: fits that map a model's scores to better probabilities."""

from fastcal.calibrators.beta import BetaCalibrator, fit_beta
from fastcal.calibrators.isotonic import IsotonicCalibrator, fit_isotonic, pav
from fastcal.calibrators.platt import PlattCalibrator, fit_platt
from fastcal.calibrators.prior import adjust_prior
from fastcal.calibrators.venn_abers import VennAbersCalibrator, fit_venn_abers

__all__ = [
    "BetaCalibrator",
    "IsotonicCalibrator",
    "PlattCalibrator",
    "VennAbersCalibrator",
    "adjust_prior",
    "fit_beta",
    "fit_isotonic",
    "fit_platt",
    "fit_venn_abers",
    "pav",
]
