"""Finds the ``scale = 1 / temperature`` of least log loss.

The loss is convex in the scale. Its slope is the true class's shortfall from the greatest logit,
which is constant, less the shortfall that the softmax expects, which falls as the scale grows.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.classes import Classes
from fastcal._inputs.sample import frozen
from fastcal._logistic import CLAMPS, least_loss
from fastcal._reduce import scan
from fastcal.kernels import _temperature as passes
from fastcal.kernels._class_sweep import tile_rows
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import count_chunks, launch
from fastcal.kernels._scan import HEADER

SCALE_LIMIT = 1e300

_FEW_ROWS, _FEW_VALUES = 1 << 11, 1 << 15
_FLAT = 1e-6


class BinaryRows(NamedTuple):
    """A converted and checked sample of one model."""

    sample: Sample
    n_classes: int = 2

    @property
    def n(self) -> int:
        return self.sample.n

    def moments(self, scale: float, eps: float) -> list[float]:
        sums = scan(passes.binary_pass, self.sample, HEADER + passes.MOMENTS_WIDTH, (scale, eps), 4)
        return sums[0, HEADER:].tolist()

    def true_probabilities(self) -> Array:
        return np.where(self.sample.y[0] == 1, self.sample.p[0], 1 - self.sample.p[0])

    def take(self, index: Array, factor: Array | None) -> Self:
        y, p, w = self.sample.y[:, index], self.sample.p[:, index], self.sample.w
        w = _reweigh(None if w is None else w[0], index, factor)
        w = None if w is None else w[None]
        return type(self)(self.sample.replace(y=frozen(y), p=frozen(p), w=w, n=len(index)))


class MatrixRows(NamedTuple):
    """Converted rows that are complete and have weight, with their greatest and true values."""

    classes: Classes
    ends: Array
    w: Array | None

    @property
    def n(self) -> int:
        return self.classes.n

    @property
    def n_classes(self) -> int:
        return self.classes.n_classes

    def moments(self, scale: float, eps: float) -> list[float]:
        ((_, matrix),) = self.classes.matrices(0, self.n)
        step = tile_rows(self.n_classes, matrix[1])
        sums = np.empty((count_chunks(self.n, step), passes.MOMENTS_WIDTH))
        work = passes.probability_pass if eps else passes.logit_pass
        job = matrix, step, self.ends, None if self.w is None else self.w[None], (scale, eps), sums
        launch(work, len(sums), 4 * self.n * self.n_classes, *job)
        with np.errstate(over="ignore"):
            return np.add.reduce(sums).tolist()

    def true_probabilities(self) -> Array:
        return self.ends[1]

    def take(self, index: Array, factor: Array | None) -> Self:
        ends = self.ends.take(index, axis=1)
        return type(self)(self.classes.subset(index), ends, _reweigh(self.w, index, factor))


Rows = BinaryRows | MatrixRows


def _reweigh(w: Array | None, index: Array, factor: Any) -> Array | None:
    if w is None:
        return None if factor is None else frozen(factor)
    return frozen(w[index] * (1.0 if factor is None else factor))


def _halley_step(ratio: float, spread: float, variance: float, skew: float) -> float:
    """The relative change of scale that takes ``log(ratio)`` to 0; NaN if there is no telling."""
    if not (0 < ratio < math.inf and variance > 0):
        return math.nan
    slope = variance / spread
    newton = math.log(ratio) / slope
    return newton / max(1 + 0.5 * newton * (skew / variance + slope), 0.5)


def _search(
    rows: Rows, eps: float, total: float, size: float, scale: float, tolerance: float
) -> tuple[float, float]:
    """The best scale, and the summed loss at the last one tried. ``total`` is the whole weight."""
    low, high, target = 0.0, math.inf, 0.0
    for attempt in range(200):
        shortfall, spread, variance, skew, log_total = rows.moments(scale, eps)
        loss = log_total + scale * shortfall
        if shortfall == math.inf:
            raise ValueError(
                "a true class is ruled out by an infinite logit, so the log loss is infinite at "
                "every temperature; pass probabilities with from_logits=False, which are clamped"
            )
        if attempt == 0:
            target = shortfall
            if shortfall == 0:
                # No row is wrong, so the loss falls for ever. Aim at Platt's targets, but no lower
                # than a scale of 1.
                target, low = rows.moments(1e-100, eps)[passes.SPREAD] * 1e100 * 2 / (size + 2), 1.0
            if target == 0:
                return 1.0, loss
            # No softmax expects a scaled shortfall above log(classes).
            high = max(min(1.001 * total * math.log(rows.n_classes) / target, SCALE_LIMIT), low)
        ratio = spread / scale / target
        if ratio > 1:
            low = max(low, scale)
        elif scale * target < _FLAT * total and variance < _FLAT * spread:
            return min(scale, 1.0), loss  # no better than chance, and by now uniform
        else:
            high = min(high, max(scale, low))
        step = _halley_step(ratio, spread, variance, skew)
        if abs(step) < tolerance and low <= scale:
            return max(scale * (1 + step), low), loss
        if high <= low * (1 + 1e-12):
            return low, loss
        scale *= 1 + step
        if not low < scale < high:
            scale = math.sqrt(low) * math.sqrt(high) if low else high / 4
        scale = max(scale, 1 / SCALE_LIMIT)
    return scale, loss


def _thinning(rows: Rows, n_values: int) -> int:
    # Odd, so that labels which alternate are both seen.
    return rows.n // max(_FEW_ROWS, n_values // rows.n_classes) | 1


def best_scale(rows: Rows, eps: float, total: float, size: float) -> float:
    """The scale of least log loss, for rows of this total weight and effective number."""
    step = min(_thinning(rows, _FEW_VALUES), 129)
    if step < 5:
        return _search(rows, eps, total, size, 1.0, 1e-5)[0]
    few = rows.take(np.arange(0, rows.n, step), None)
    start, _ = _search(few, eps, total / step, size, 1.0, 0.03)
    # Each step cubes the error, so a last one of 1e-3 leaves about 1e-9.
    return _search(rows, eps, total, size, start, 1e-3)[0]


def likeliest_eps(rows: Rows, total: float, size: float) -> float:
    """The clamp that gives the least loss, each at its own temperature."""
    if (step := _thinning(rows, 8 * _FEW_VALUES)) > 1:
        # The few rows that nearly ruled out the truth decide, so they are thinned apart.
        surprising = rows.true_probabilities() < 1e-6
        rare = np.flatnonzero(surprising)
        rare_step = len(rare) // (rows.n // step) | 1
        parts = np.flatnonzero(~surprising)[::step], rare[::rare_step]
        factor = np.repeat([float(step), rare_step], list(map(len, parts)))
        rows = rows.take(np.concatenate(parts), factor)
    clamps = CLAMPS[1 / rows.n_classes > CLAMPS].tolist()  # the top class stays on top
    scale, losses = 1.0, []
    for eps in clamps:
        scale, loss = _search(rows, eps, total, size, scale, 1e-4)
        losses.append(loss)
    return clamps[least_loss(np.array(losses))]
