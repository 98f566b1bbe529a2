"""Recognises the built-in metrics, and says how each is read and tabulated."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastcal import metrics
from fastcal.uncertainty._gap_tables import Bins, Smooth
from fastcal.uncertainty._reading import READING, Options
from fastcal.uncertainty._rows import Rows
from fastcal.uncertainty._score_tables import Loss, Ranks
from fastcal.uncertainty._tables import Table

_ERRORS = ("ece", "ace", "mce", "smooth_ece")
_RANKS = ("roc_auc", "average_precision")
_NAMES = (*_ERRORS, *_RANKS, "brier_score", "log_loss")


class Metric:
    """A user's metric with its keywords. ``name`` is None unless it is built in."""

    def __init__(self, function: Any, options: Options) -> None:
        if not callable(function):
            kind = type(function).__name__
            raise TypeError(f"metric must be a function such as fastcal.ece, not a {kind}")
        if isinstance(function, partial) and not function.args:
            given = {key: value for key, value in options.items() if value is not None}
            function, options = function.func, {**options, **function.keywords, **given}
        self.function: Callable[..., Any] = function
        self.options = options
        name = getattr(function, "__name__", "")
        self.multiclass = str(getattr(function, "__module__", "")).startswith("fastcal.multiclass")
        if self.multiclass:
            from fastcal import multiclass
        home = multiclass if self.multiclass else metrics
        own = getattr(home, name, None) is function
        if own and name not in _NAMES:
            raise ValueError(
                f"{name} does not return one number; the metrics are {', '.join(_NAMES)}"
            )
        self.name = name if own else None
        self.settings = {**function.__kwdefaults__, **options} if own else {}

    @property
    def is_error(self) -> bool:
        """Whether this is a calibration error, whose estimate is biased upward."""
        return self.name in _ERRORS

    def form(self, need_probabilities: bool = False) -> str:
        """How `read_rows` is to read the predictions."""
        if self.multiclass:
            return "top_label" if self.settings.get("kind") == "top_label" else "classes"
        return "scores" if self.name in _RANKS and not need_probabilities else "probabilities"

    def __call__(self, y: Any, p: Any, **changes: Any) -> Any:
        options = {**self.options, **changes}
        if not self.settings.get("debias"):
            options.pop("weight_kind", None)
        if self.name is None:  # it only ever sees complete rows
            options.pop("nan_policy", None)
        if options.get("sample_weight") is None:
            options.pop("sample_weight", None)
        return self.function(y, p, **options)

    def check_settings(self, rows: Rows) -> None:
        """Have the metric check its own keywords, where there are no outcomes to call it on."""
        options = {key: value for key, value in self.options.items() if key not in READING}
        if options:
            y, p = np.arange(rows.n) % 2, rows.p if rows.width > 1 else rows.p[:, 0]
            top_label = self.form() == "top_label"
            function = getattr(metrics, str(self.name)) if top_label else self.function
            if top_label:
                options.pop("kind", None)
            if self.settings.get("debias"):
                options["weight_kind"] = self.options.get("weight_kind")
            function(y, p, sample_weight=rows.w, **options)

    def table(self, rows: Rows, estimate: float = 0.0, exact: bool = False) -> Table:
        """``estimate`` sets the smooth ECE's grid, and ``exact`` keeps all scores apart."""
        get = self.settings.get
        if self.name == "smooth_ece":
            return Smooth(rows, estimate)
        if self.name in _RANKS:
            return Ranks(rows, self.name == "average_precision", exact)
        if not self.is_error:
            return Loss(rows, get("eps"))
        return Bins(
            rows, self.settings["n_bins"], get("strategy", "quantile"),  # only ace lacks one
            get("closed", "left"), get("norm", "max"),  # and only mce
            get("debias", False), get("min_count", 1),
        )  # fmt: skip
