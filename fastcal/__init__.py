"""Fast probability calibration: metrics, intervals, pools and calibrators."""

import os as _os
import typing as _typing
from importlib import import_module as _import_module

__version__ = "0.1.2"

_IMPORT_PID = _os.getpid()  # tells kernels, which load later, of a fork in between

# A module is imported when one of its names is first used.
_EXPORTS = {
    "metrics": "ece mce ace smooth_ece brier_score log_loss roc_auc average_precision "
    "binned_metrics brier_decomposition corp_decomposition reliability_curve calibration_line "
    "BinnedMetrics BrierDecomposition CorpDecomposition ReliabilityCurve CalibrationLine",
    "uncertainty": "confidence_interval compare calibration_test noise_floor consistency_band "
    "Interval Comparison CalibrationTest NoiseFloor ConsistencyBand",
    "pooling": "arithmetic_mean trimmed_mean median geometric_mean logit_mean",
    "calibrators": "fit_platt fit_isotonic pav fit_beta fit_venn_abers adjust_prior "
    "PlattCalibrator IsotonicCalibrator BetaCalibrator VennAbersCalibrator",
    "calibrators.temperature": "fit_temperature TemperatureCalibrator",
    "calibrators.pool": "fit_pool FittedPool",
    "selection": "select_strategy Selection Strategy Table Candidate",
    "loading": "load",
    "decisions": "decide profit_curve net_benefit ProfitCurve NetBenefit",
    "reporting": "report Report",
    "streaming": "Accumulator AccumulatedMetrics",
    "grouping": "by_group GroupedMetric",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_MODULES = ("kernels", "multiclass", "plot", "reference", "sklearn", "study")

if _typing.TYPE_CHECKING:  # A star will do where the module's `__all__` is its entry above.
    from fastcal import kernels as kernels
    from fastcal import multiclass as multiclass
    from fastcal import plot as plot
    from fastcal import reference as reference
    from fastcal import sklearn as sklearn
    from fastcal import study as study
    from fastcal.calibrators import *  # noqa: F403
    from fastcal.calibrators.pool import *  # noqa: F403
    from fastcal.calibrators.temperature import TemperatureCalibrator as TemperatureCalibrator
    from fastcal.calibrators.temperature import fit_temperature as fit_temperature
    from fastcal.decisions import *  # noqa: F403
    from fastcal.grouping import *  # noqa: F403
    from fastcal.loading import *  # noqa: F403
    from fastcal.metrics import *  # noqa: F403
    from fastcal.pooling import arithmetic_mean as arithmetic_mean
    from fastcal.pooling import geometric_mean as geometric_mean
    from fastcal.pooling import logit_mean as logit_mean
    from fastcal.pooling import median as median
    from fastcal.pooling import trimmed_mean as trimmed_mean
    from fastcal.reporting import Report as Report
    from fastcal.reporting import report as report
    from fastcal.selection import *  # noqa: F403
    from fastcal.streaming import *  # noqa: F403
    from fastcal.uncertainty import *  # noqa: F403
else:  # A type checker that saw `__getattr__` would accept any misspelt name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name in _MODULES or name in _EXPORTS:
            return _import_module(f"fastcal.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'fastcal' has no attribute {name!r}")
        globals()[name] = value = getattr(_import_module(f"fastcal.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        # help() fetches all that is listed, and `sklearn` raises without its optional package.
        return sorted({*globals(), *__all__, *(name for name in _MODULES if name != "sklearn")})
