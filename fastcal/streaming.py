"""Calibration metrics of a stream of batches, in constant memory."""

import threading
from typing import Any, NamedTuple, Self

import numpy as np

from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.labels import NamedLabels
from fastcal._inputs.options import check_number, uses_sampling_weights
from fastcal._records import Values, record
from fastcal._reduce import reduce, scan
from fastcal.kernels._bin_summary import ECE, UNCERTAINTY
from fastcal.kernels._histogram import histogram, histogram_width
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import HEADER, LOGITS, RANKS, TOTAL
from fastcal.kernels._smooth import GRID
from fastcal.kernels._stream import add_compensated, stream
from fastcal.metrics._bins import Bins, check_bins
from fastcal.metrics.binned import BinnedMetrics, ReliabilityCurve, curve_of, summary_columns
from fastcal.metrics.smooth import smooth_ece_of

__all__ = ["AccumulatedMetrics", "Accumulator"]

_SO_FAR = Sample().replace(omit=True, may_be_empty=True)  # judges sums that may yet be added to


@record
class AccumulatedMetrics(BinnedMetrics):
    """What `Accumulator.result` returns. ``count`` is the number of rows, or their total weight."""

    log_loss: Values
    smooth_ece: Values
    count: Values
    curve: ReliabilityCurve


class _Settings(NamedTuple):
    n_bins: int
    closed: str
    eps: float
    weight_kind: str | None


class _Seen(NamedTuple):
    """What some batches held. It is replaced and never changed, so reading it needs no lock."""

    sums: Array
    """Of shape (2, models, width): the totals, and their rounding errors. A batch has no errors."""
    shape: tuple[int, ...]
    names: list[Any] | None
    labels: NamedLabels | None
    weighted: bool

    def layout(self) -> Sample:
        """A sample without rows, which shapes results and words errors."""
        sample = Sample()
        sample.shape, sample.names, sample.omit = self.shape, self.names, True
        return sample

    def plus(self, other: "_Seen") -> "_Seen":
        """Both together. Raises for whatever one call on all their rows would refuse."""
        parts = other.sums
        if (other.shape, other.names) != (self.shape, self.names):
            own, given = self.names or [], other.names or []
            if not own or other.shape != self.shape or len({*own} & {*given}) < len(own):
                raise ValueError(f"the accumulator holds {self._models()}, not {other._models()}")
            parts = parts.take([given.index(name) for name in own], axis=1)
        sums = self.sums
        for part in parts:
            sums = add_compensated(sums, part)
        labels = _join_labels(self.labels, other.labels)
        _SO_FAR.check(sums[0])
        return _Seen(sums, self.shape, self.names, labels, self.weighted or other.weighted)

    def _models(self) -> str:
        if self.names is not None:
            return f"the models {self.names}"
        return f"a batch of models of shape {self.shape}" if self.shape else "one model"


def _join_labels(held: NamedLabels | None, new: NamedLabels | None) -> NamedLabels | None:
    if held is None or new is None:
        return held or new
    if held.positive != new.positive:
        raise ValueError(f"pos_label was {held.positive!r} and is now {new.positive!r}")
    return NamedLabels.joined([held, new])


class Accumulator:
    """Binned metrics, log loss, smooth ECE and the reliability curve of any number of batches.

    It keeps sums and no rows, about 34 kB a model at 10 bins. However the rows are split among
    updates, threads or merged accumulators, the result is that of one call to 1e-12. It pickles.

    Parameters
    ----------
    n_bins, closed
        The equal-width bins, as in `ece`.
    eps
        As in `log_loss`.
    weight_kind
        ``"frequency"`` or ``"sampling"``. With weights and without this, the curve's ``lower`` and
        ``upper`` are NaN.

    Examples
    --------
    >>> accumulator = Accumulator(n_bins=2)
    >>> accumulator.update([0, 1], [0.1, 0.3])
    >>> accumulator.update([0, 1], [0.6, 0.8])
    >>> result = accumulator.result()
    >>> round(result.ece, 4), round(result.brier, 4), result.count
    (0.25, 0.225, 4.0)
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        closed: str = "left",
        eps: float = 1e-15,
        weight_kind: str | None = None,
    ) -> None:
        n_bins, eps = check_bins(n_bins, closed)[0], check_number("eps", eps, 0, 0.5, "[)")
        uses_sampling_weights(False, weight_kind, "a curve's interval")
        self._settings = _Settings(n_bins, closed, eps, weight_kind)
        self._seen: _Seen | None = None
        self._lock = threading.Lock()

    def update(
        self,
        y_true: Any,
        y_prob: Any,
        *,
        sample_weight: Any = None,
        axis: int | None = None,
        pos_label: Any = None,
        nan_policy: str = "raise",
        from_logits: bool = False,
    ) -> None:
        """Add a batch, which may be empty. One that raises adds nothing.

        The parameters are those of `ece`. Every batch must hold the same models.
        """
        domain = domain_of(from_logits)
        labels = None if pos_label is None else NamedLabels(pos_label)
        try:
            sample = read(y_true, y_prob, sample_weight, axis, labels, nan_policy, domain)
            sums = self._scan(sample)
        except ValueError as fault:
            if str(fault).endswith(" is empty"):
                return
            raise
        self._add(_Seen(sums[None], sample.shape, sample.names, labels, sample.weighted))

    def _scan(self, sample: Sample) -> Array:
        """The batch's checked sums; for sampling weights, then the histogram of their squares."""
        n_bins, closed, eps, weight_kind = self._settings
        bins, width = (n_bins, closed == "right", sample.dropped_bits), histogram_width(n_bins)
        logits, sample.may_be_empty = sample.domain == LOGITS, True
        as_given = sample.replace(domain=RANKS) if logits else sample
        sums = reduce(stream, as_given, width + GRID + 2, (*bins, logits, eps), 6)
        if weight_kind != "sampling":
            return sums
        squares = scan(histogram, sample.squared(), width, bins, 2) if sample.weighted else sums
        return np.hstack([sums, squares[:, :width]])

    def _add(self, new: _Seen) -> None:
        with self._lock:
            held = self._seen or new._replace(sums=np.zeros((2, *new.sums.shape[1:])))
            self._seen = held.plus(new)

    def merge(self, other: "Accumulator") -> Self:
        """Add all that another accumulator with the same settings holds, and return this one."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"only an Accumulator can be merged; got a {type(other).__name__}")
        for name, own, theirs in zip(
            _Settings._fields, self._settings, other._settings, strict=True
        ):
            if own != theirs:
                raise ValueError(f"cannot merge {name}={theirs!r} into {name}={own!r}")
        if seen := other._seen:
            self._add(seen)
        return self

    def reset(self) -> None:
        """Forget every batch, and keep the settings."""
        with self._lock:
            self._seen = None

    def result(self, *, level: float = 0.95) -> AccumulatedMetrics:
        """The metrics of the rows so far. ``level`` is that of the curve's intervals."""
        level = check_number("level", level, 0, 1, "()")
        if (seen := self._seen) is None:
            raise ValueError("the accumulator is empty; call update() first")
        layout, sums = seen.layout(), seen.sums[0] + seen.sums[1]
        layout.check(sums)
        n_bins, _, _, weight_kind = self._settings
        cuts = histogram_width(n_bins) + np.array([0, 1, GRID + 2])
        cells, loss, grid, squares = map(np.ascontiguousarray, np.hsplit(sums, cuts))
        bins = Bins(cells, squares if weight_kind == "sampling" and seen.weighted else None)
        curve = curve_of(layout, bins, level)
        if seen.weighted and weight_kind is None:
            curve.lower[...] = curve.upper[...] = np.nan
        total = sums[:, TOTAL].copy()
        others = loss[:, 0] / total, smooth_ece_of(np.hstack([sums[:, :HEADER], grid])), total
        binned = summary_columns(layout, bins, ECE, UNCERTAINTY + 1)
        values: list[Any] = [*binned, *map(layout.result, others), curve]
        return AccumulatedMetrics(*values)

    def __getstate__(self) -> tuple[_Settings, _Seen | None]:
        return self._settings, self._seen

    def __setstate__(self, state: tuple[_Settings, _Seen | None]) -> None:
        self._settings, self._seen = state
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self._settings._asdict().items())
        return f"Accumulator({', '.join(settings)})"
