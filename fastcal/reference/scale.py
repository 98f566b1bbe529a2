"""The accumulator and metrics by group, by keeping every row and calling the metric."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcal.reference import metrics


class Accumulator:
    """Keeps all its batches, and measures them as one."""

    def __init__(
        self, n_bins: int = 10, *, closed: str = "left", eps: float = 1e-15,
        weight_kind: str | None = None,
    ) -> None:  # fmt: skip
        self.n_bins, self.closed, self.eps, self.weight_kind = n_bins, closed, eps, weight_kind
        self.batches: list[tuple[Any, Any, Any]] = []

    def update(
        self, y_true: ArrayLike, y_prob: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> None:
        """Keep a batch."""
        w = np.ones(np.size(y_prob)) if sample_weight is None else sample_weight
        self.batches.append((np.array(y_true), np.array(y_prob), np.array(w)))

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Keep the other's batches too."""
        self.batches += other.batches
        return self

    def reset(self) -> None:
        """Forget every batch."""
        self.batches = []

    def result(self, *, level: float = 0.95) -> SimpleNamespace:
        """The metrics of all the rows."""
        y, p, w = map(np.concatenate, zip(*self.batches, strict=True))
        bins: dict[str, Any] = {"n_bins": self.n_bins, "closed": self.closed, "sample_weight": w}
        return SimpleNamespace(
            **vars(metrics.binned_metrics(y, p, **bins)),
            log_loss=metrics.log_loss(y, p, eps=self.eps, sample_weight=w),
            smooth_ece=metrics.smooth_ece(y, p, sample_weight=w),
            count=w.sum(),
            curve=metrics.reliability_curve(
                y, p, level=level, weight_kind=self.weight_kind, **bins
            ),
        )


def by_group(
    metric: Callable[..., Any], y_true: ArrayLike, y_prob: ArrayLike, groups: ArrayLike, *,
    sample_weight: ArrayLike | None = None, **options: Any,
) -> SimpleNamespace:  # fmt: skip
    """The metric of the rows of each key that has any weight."""
    y, p, groups = np.asarray(y_true), np.asarray(y_prob), np.asarray(groups)
    w = np.ones(len(p)) if sample_weight is None else np.asarray(sample_weight)
    keys, counts, values = np.unique(groups[w > 0]), [], []
    for key in keys:
        rows = groups == key
        weights = {} if sample_weight is None else {"sample_weight": w[rows]}
        counts.append(w[rows].sum())
        values.append(metric(y[rows], p[rows], **weights, **options))
    return SimpleNamespace(groups=keys, count=np.array(counts), value=np.array(values))
