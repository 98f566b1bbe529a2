"""Fast probability calibration: metrics, intervals, pools and calibrators."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "metrics": "ece mce ace smooth_ece brier_score log_loss roc_auc average_precision "
    "binned_metrics brier_decomposition corp_decomposition reliability_curve calibration_line",
    "uncertainty": "confidence_interval compare calibration_test noise_floor consistency_band",
    "pooling": "arithmetic_mean trimmed_mean median geometric_mean logit_mean",
    "calibrators": "fit_platt fit_isotonic pav fit_beta fit_venn_abers adjust_prior",
    "calibrators.temperature": "fit_temperature",
    "calibrators.pool": "fit_pool",
    "selection": "select_strategy",
    "loading": "load",
    "decisions": "decide profit_curve net_benefit",
    "reporting": "report",
    "streaming": "Accumulator",
    "grouping": "by_group",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_MODULES = ("kernels", "multiclass", "plot", "reference", "sklearn", "study")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fastcal.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcal' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"fastcal.{_HOMES[name]}"), name)
    return value
