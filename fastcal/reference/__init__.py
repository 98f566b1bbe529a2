"""Plain NumPy twins of the numerical functions, under the same names.

They are there to be read and to be tested against. They take clean arrays, one forecaster at a
time, check nothing, and share no code with the rest of the package.

>>> from fastcal import reference
>>> round(reference.ece([1, 0], [0.92, 1.0]), 6)
0.46
"""

from fastcal.reference import multiclass, study
from fastcal.reference.calibrators import (
    adjust_prior,
    fit_beta,
    fit_isotonic,
    fit_platt,
    fit_venn_abers,
    pav,
)
from fastcal.reference.decisions import decide, net_benefit, profit_curve
from fastcal.reference.fitted_pools import fit_pool
from fastcal.reference.metrics import (
    ace,
    average_precision,
    binned_metrics,
    brier_decomposition,
    brier_score,
    calibration_line,
    corp_decomposition,
    ece,
    log_loss,
    mce,
    reliability_curve,
    roc_auc,
    smooth_ece,
)
from fastcal.reference.pooling import (
    arithmetic_mean,
    geometric_mean,
    logit_mean,
    median,
    trimmed_mean,
)
from fastcal.reference.reporting import report
from fastcal.reference.scale import Accumulator, by_group
from fastcal.reference.selection import select_strategy
from fastcal.reference.temperature import fit_temperature
from fastcal.reference.uncertainty import (
    calibration_test,
    compare,
    confidence_interval,
    consistency_band,
    noise_floor,
)

__all__ = [
    "Accumulator",
    "ace",
    "adjust_prior",
    "arithmetic_mean",
    "average_precision",
    "binned_metrics",
    "brier_decomposition",
    "brier_score",
    "by_group",
    "calibration_line",
    "calibration_test",
    "compare",
    "confidence_interval",
    "consistency_band",
    "corp_decomposition",
    "decide",
    "ece",
    "fit_beta",
    "fit_isotonic",
    "fit_platt",
    "fit_pool",
    "fit_temperature",
    "fit_venn_abers",
    "geometric_mean",
    "log_loss",
    "logit_mean",
    "mce",
    "median",
    "multiclass",
    "net_benefit",
    "noise_floor",
    "pav",
    "profit_curve",
    "reliability_curve",
    "report",
    "roc_auc",
    "select_strategy",
    "smooth_ece",
    "study",
    "trimmed_mean",
]
