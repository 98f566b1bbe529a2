"""Intervals for calibration errors, whose estimates are biased upward.

An error is a norm of the cells' mean residuals. Noise adds to it in cells whose true gap is near
zero and averages out elsewhere, and the data cannot say exactly which cells are which. So the
lower bound is drawn as if the bias were the largest that the data allow, and the upper bound as
if it were the smallest.
"""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.kernels._spread import FORECAST, MODEL_VARIANCE, SQUARED_WEIGHT
from fastcal.metrics.binned import normal_quantile
from fastcal.uncertainty._draws import batch_size, draw_keys, in_batches, quantiles
from fastcal.uncertainty._gap_tables import Bins, Smooth
from fastcal.uncertainty._noise import UNSEEN_EVENTS, Noise, flip
from fastcal.uncertainty._tables import ratio

_CLEAR = 2.25  # standard errors; a smaller gap may be nothing but noise
_DEVIATES = np.linspace(-4, 8, 49)


class _Norm:
    """One model's error as the norm of a vector, and draws of how far its bounds lie from it."""

    order: float
    by_cell: float
    """The power of a cell's own weight that divides its sum; the total weight has the rest."""

    def __init__(self, table: Any, noise: Noise) -> None:
        self.table, self.noise = table, noise
        self.total = noise.weights.sum()
        filled = np.count_nonzero(np.bincount(noise.pools, noise.weights))
        self.clear = max(_CLEAR, np.sqrt(2 * np.log(filled)))  # the reach of the largest noise
        self.gaps = ratio(noise.sums, noise.weights)
        self.centred = noise.batch_sums - self.by_cell * self.gaps * noise.batch_weights
        self.terms = np.column_stack([self.centred, noise.batch_weights.sum(1)])
        self.unseen = noise.unseen()

    def headroom(self, alpha: float) -> float:
        """Room above for rare events that did not come, as in a Poisson count's upper bound."""
        noise, z = self.noise, normal_quantile(1 - alpha)
        lopsided = abs(1 - 2 * ratio(noise.totals[FORECAST], noise.weights))
        variance = noise.totals[MODEL_VARIANCE] + 1e-9 * noise.totals[SQUARED_WEIGHT]
        seen = ((noise.batch_sums**2).sum() + (self.unseen**2).sum()) / noise.step**2
        # The Cornish-Fisher shift, and the variance of one more event.
        events = (2 * z * z + 1) / 6 + z / (np.sqrt(seen + 1) + np.sqrt(seen))
        return events * np.average(lopsided, weights=variance) ** 2 * noise.step / noise.rows.total

    def draw(self, keys: Array, normals: Array) -> Array:
        """Draws of the noise in the cells' sums."""
        sums, shares = flip(self.terms, keys), (1 - self.by_cell) * self.noise.sums / self.total
        unseen = normals[:, : len(shares)] * self.unseen
        return sums[:, :-1] + unseen - np.outer(shares, sums[:, -1]).T

    def place(self, sums: Array) -> Array:
        """From cell sums to the vector whose norm is the error."""
        raise NotImplementedError

    def bounds(self, noise: Array, alpha: float) -> tuple[Array, Array]:
        """A lower and an upper bound for each draw of the vector's noise."""
        raise NotImplementedError

    def size(self, vectors: Array) -> Array:
        return np.linalg.norm(vectors, self.order, axis=-1)


class _Absolute(_Norm):
    order, by_cell = 1, 0.0

    def place(self, sums: Array) -> Array:
        return sums / self.total

    def bounds(self, noise: Array, alpha: float) -> tuple[Array, Array]:
        vector = self.place(self.noise.sums)
        gaps, outward = abs(vector), noise * np.where(vector < 0, -1, 1)
        errors = np.sqrt((noise**2).mean(0))

        def bound(truth: Array) -> Array:
            return truth.sum() - self.size(truth + outward)

        # At the lower bound, what cannot be noise stays, and the rest sits in the clearest cells.
        shrunk = np.maximum(gaps - self.clear * errors, 0)
        scores = ratio(gaps, errors)
        clearest = gaps * (scores >= 0.9 * scores.max())
        spare = gaps.sum() + quantiles(bound(shrunk), alpha / 2)[0] - shrunk.sum()
        shrunk = shrunk + ratio(clearest, clearest.sum()) * max(spare, 0)
        # At the upper bound the gaps are larger by the interval's reach, shared among them.
        spread = max(noise.sum(1).std(), outward.sum(1).std())
        reach = normal_quantile(1 - alpha) * float(ratio(spread, errors.sum()))
        return bound(shrunk), bound(gaps + max(reach, self.clear / 4) * errors)


class _Smoothed(_Absolute):
    """The bandwidth stays at the estimate. The error falls as the bandwidth grows, so the true
    fixed point lies between the estimate and the true error at this bandwidth."""

    def place(self, sums: Array) -> Array:
        return self.table.smooth(sums / self.total, self.table.bandwidth)

    def bounds(self, noise: Array, alpha: float) -> tuple[Array, Array]:
        low, high = super().bounds(noise, alpha)
        # A higher error means a wider kernel, which takes back part of the rise.
        rises = np.r_[0, np.geomspace(1 / 16, 1, 9) * max(high.max(), 1e-12)]
        wider = self.table.smooth(
            self.noise.sums / self.total, self.table.bandwidth + rises[:, None]
        )
        needed = rises + self.size(wider[0]) - self.size(wider)
        return low, np.minimum(high, np.interp(high, needed, rises))


class _Squared(_Norm):
    order, by_cell = 2, 0.5

    def place(self, sums: Array) -> Array:
        return ratio(sums, np.sqrt(self.noise.weights * self.total))

    def bounds(self, noise: Array, alpha: float) -> tuple[Array, Array]:
        vector = self.place(self.noise.sums)
        size = self.size(vector)
        direction = vector / size if size else np.sqrt(self.noise.weights / self.total)
        along, whole = (noise * direction).sum(1), self.size(noise)
        # The length t at which t * direction + noise has the norm that was observed.
        length = np.sqrt(np.maximum(size**2 - whole**2 + along**2, 0)) - along
        return np.where(whole < size, length, 0) - size, -along


class _Largest(_Norm):
    """Binomial bounds for each cell: simultaneous below, and one at a time above."""

    order, by_cell = np.inf, 1.0

    def __init__(self, table: Bins, noise: Noise) -> None:
        super().__init__(table, noise)
        self.weights = noise.weights * table.counted(noise.weights)
        self.gaps = self.place(noise.sums)
        steps = ratio(noise.totals[SQUARED_WEIGHT], noise.weights) * noise.design_effect
        self.unseen = np.sqrt(UNSEEN_EVENTS) * steps
        seen = (self.centred**2).sum(0)
        self.errors = self.place(np.sqrt(seen + self.unseen**2))

        forecast = ratio(noise.totals[FORECAST], noise.weights)
        rate, n = np.clip(forecast + self.gaps, 0, 1), ratio(noise.weights, steps)
        if not noise.rows.plain:  # Korn and Graubard's effective size
            implied = ratio(rate * (1 - rate) * noise.weights**2, seen)
            n = np.where(implied > 1e-6, np.minimum(n, implied), n)
        forecast, rate, n = (x[self.weights > 0] for x in (forecast, rate, n))

        def ends(continuity: float) -> tuple[Array, Array]:
            below, above = (_least_rate(x, n, continuity) for x in (rate, 1 - rate))
            return below - forecast, 1 - above - forecast

        below, above = ends(0.5)
        self.least = np.maximum(below, -above).max(1) - self.size(self.gaps)
        below, above = ends(0.2)
        self.most = np.maximum(above, -below).max(1) - self.size(self.gaps)

    def headroom(self, alpha: float) -> float:
        return 0.0

    def place(self, sums: Array) -> Array:
        return ratio(sums, self.weights)

    def bounds(self, noise: Array, alpha: float) -> tuple[Array, Array]:
        outward = ratio(np.where(self.gaps < 0, -noise, noise), self.errors)
        certain = abs(self.gaps) > self.clear * self.errors
        worst = np.where(certain, outward, abs(outward)).max(1)
        top = np.where(self.weights > 0, abs(self.gaps), -1).argmax()
        low = np.interp(worst, _DEVIATES, self.least)
        return low, np.interp(-outward[:, top], _DEVIATES, self.most)


def _least_rate(rate: Array, n: Array, continuity: float) -> Array:
    """Anscombe's arcsine bound with a continuity correction, at each of `_DEVIATES`."""
    angle = np.arcsin(np.sqrt(np.maximum(rate * n + 3 / 8 - continuity, 0) / (n + 3 / 4)))
    return np.sin(np.clip(angle - _DEVIATES[:, None] / np.sqrt(4 * n + 2), 0, np.pi / 2)) ** 2


def _norm_of(table: Any, noise: Noise) -> _Norm:
    kinds = {"l1": _Absolute, "l2": _Squared, "max": _Largest}
    return (_Smoothed if isinstance(table, Smooth) else kinds[table.norm])(table, noise)


def error_interval(
    tables: list[Any], estimates: list[float], alpha: float, n_draws: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The bounds for one model's error or for the first minus the second, and a p-value."""
    rows, n_cells, key = tables[0].rows, max(t.n_cells for t in tables), draw_keys(rng, 1)[0]
    norms = [_norm_of(table, Noise(table, table.rows, key, n_cells)) for table in tables]
    vectors = [norm.place(norm.noise.sums) for norm in norms]
    sizes = [
        float(norm.size(vector)) if norm.order == 2 else estimate
        for norm, vector, estimate in zip(norms, vectors, estimates, strict=True)
    ]
    alike = len(norms) == 2 and vectors[0].shape == vectors[1].shape
    units = rows.effective_units

    def draw(count: int) -> Array:
        keys, normals = draw_keys(rng, count), rng.standard_normal((n_cells, count)).T
        student = np.sqrt(units / rng.chisquare(units - 1, (count, 1)))
        noises = [norm.place(student * norm.draw(keys, normals)) for norm in norms]
        bounds = [
            size + np.array(norm.bounds(noise, alpha))
            for norm, noise, size in zip(norms, noises, sizes, strict=True)
        ]
        apart = norms[0].size(noises[0] - noises[1]) if alike else np.zeros(count)
        return np.vstack([bounds[0] - bounds[1][::-1] if bounds[1:] else bounds[0], apart]).T

    lows, highs, apart = in_batches(draw, n_draws, batch_size(n_cells)).T
    # Where the two bounds assume different biases, the truth can be near only one of them, so
    # each may spend more than half of alpha (Imbens and Manski 2004).
    doubt = ratio(highs.mean() - lows.mean(), max(lows.std(), highs.std()))
    share = 0.5 + 0.25 * min(max(float(doubt), 0), 1)
    highs = highs + norms[0].headroom(alpha)
    lows = lows - sum(norm.headroom(alpha) for norm in norms[1:])
    (low,), (high,) = quantiles(lows, share * alpha), quantiles(highs, 1 - share * alpha)
    if alike:  # by the triangle inequality, similar models have similar errors
        limit = norms[0].size(vectors[0] - vectors[1]) + quantiles(apart, 1 - alpha / 10)[0]
        low, high = max(low, -limit), min(high, limit)
    beyond = np.count_nonzero(lows <= 0 if estimates[0] > estimates[-1] else highs >= 0)
    return float(low), float(high), min((beyond + 1) / (n_draws + 1) / share, 1.0)
