"""A pool that remembers its models, weights and clamp."""

from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np

from fastcal import pooling
from fastcal._inputs.containers import holds_dask, named_values, select_columns
from fastcal._inputs.models import Models
from fastcal._inputs.options import SMALLEST_EPS, check_choice
from fastcal._records import record
from fastcal.calibrators._saving import Fitted, saved_names, saved_numbers
from fastcal.kernels._jit import Array

FIXED = ("arithmetic_mean", "trimmed_mean", "median", "geometric_mean", "logit_mean")
"""The methods that weigh every model alike."""
WEIGHTED = ("linear", "logit", "best")
CLAMPING = ("geometric_mean", "logit_mean", "logit")
SINGLE = "single"
"""One model alone, as `select_strategy` may choose."""


@record
class FittedPool(Fitted):
    """What `fit_pool` returns."""

    kind: ClassVar[str] = "pool"
    method: str
    weights: Array
    """One for each model, in the order of the fit. They sum to 1."""
    names: tuple[str, ...] | None = None
    eps: float = 0.0
    """The clamp before a logarithm; 0 where the method takes none."""
    n_dropped: int = 0
    """How many rows the fit left out for a missing value."""
    proportion: float = field(default=0.0, repr=False)
    model_axis: int = field(default=0, repr=False)

    def predict(self, P: Any, *, model_axis: int | None = None, nan_policy: str = "raise") -> Any:
        """The pooled probability of each case, as float64.

        Parameters
        ----------
        P
            The models that were fitted. Where both have names they are matched by name, and
            otherwise by position. Dask input gives a lazy result.
        model_axis
            Where an array's models lie, if not where they did in the fit.
        nan_policy
            ``"raise"``, or ``"omit"`` to pool the models present in each case. If none of those
            has weight they count alike, and if there are none the result is NaN.
        """
        model_axis = self.model_axis if model_axis is None else model_axis
        if holds_dask(P):
            from fastcal._inputs.lazy.mapping import Job, map_models

            job = Job(FittedPool.predict, self, model_axis=model_axis, nan_policy=nan_policy)
            return map_models(job, P, model_axis)
        if table := named_values(P, self.names):
            columns = select_columns(*table, self.names)
            P = columns if self.names is None else dict(zip(self.names, columns, strict=True))
            model_axis = 0
        if (count := len(Models(P, model_axis).rows)) != len(self.weights):
            raise ValueError(
                f"this pool was fitted to {len(self.weights)} models, but was given {count}"
                + ("" if table else f" along model_axis={model_axis}")
            )
        options: dict[str, Any] = {"model_axis": model_axis, "nan_policy": nan_policy}
        if self.method in CLAMPING:
            options["eps"] = self.eps
        elif self.method == "trimmed_mean":
            options["proportion"] = self.proportion
        if self.method in FIXED:
            return getattr(pooling, self.method)(P, **options)
        mean: Any = pooling.logit_mean if self.method == "logit" else pooling.arithmetic_mean
        pooled = mean(P, weights=self.weights, **options)
        if nan_policy == "omit" and self.method != SINGLE and np.isnan(pooled).any():
            return np.where(np.isnan(pooled), mean(P, **options), pooled)[()]
        return pooled

    @classmethod
    def _restore(cls, saved: dict[str, Any]) -> Self:
        method, weights = saved["method"], saved_numbers(saved, "weights", 0, 1)
        check_choice("'method'", method, (*WEIGHTED, *FIXED, SINGLE))
        if weights.ndim != 1 or abs(weights.sum() - 1) > 1e-6:
            raise ValueError("'weights' must be a list that sums to 1")
        if method in FIXED and np.ptp(weights) > 0:
            raise ValueError(f"'weights' must all be equal for method {method!r}")
        if method == SINGLE and np.count_nonzero(weights) > 1:
            raise ValueError("'weights' must pick out one model for method 'single'")
        names = saved_names(saved, len(weights))
        if names and len(set(names)) < len(names):
            raise ValueError("'names' must all differ")
        eps = _below_half(saved, "eps", SMALLEST_EPS if method in CLAMPING else None)
        proportion = _below_half(saved, "proportion", 0.0 if method == "trimmed_mean" else None)
        dropped, axis = saved["n_dropped"], saved["model_axis"]
        if type(dropped) is not int or not 0 <= dropped < 2**63:
            raise ValueError("'n_dropped' must be a count of rows")
        if type(axis) is not int or axis not in (0, -1):
            raise ValueError("'model_axis' must be 0 or -1")
        return cls(method, weights, names, eps, dropped, proportion, axis)


def _below_half(saved: dict[str, Any], name: str, least: float | None) -> float:
    """A saved number from ``least`` up to a half, or 0 where the method has no use for it."""
    value = saved_numbers(saved, name, *((0, 0) if least is None else (least, 0.5)))
    if value.ndim or value == 0.5:
        raise ValueError(f"{name!r} must be one number below 0.5")
    return value.item()
