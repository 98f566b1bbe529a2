"""Where the predictions of a miscalibrated model are off, and in which direction."""

import numpy as np

from fastcal.kernels._jit import Array
from fastcal.metrics import reliability_curve
from fastcal.reporting._evidence import Evidence, draws_for
from fastcal.reporting._measures import optional
from fastcal.reporting.findings import Range
from fastcal.uncertainty import calibration_test
from fastcal.uncertainty._cuts import Cuts

_QUANTILES = 20
_ROUND_EDGES = np.r_[0.01, 0.05, np.arange(1, 10) / 10, 0.95, 0.99]


def locate(rows: Evidence) -> tuple[Range, ...]:
    """The clearest range; and on each side of it the clearest one that goes the other way, if
    the rows on that side fail a test of their own."""
    edges = _edges(rows)
    cells = Cuts(edges).cells(rows.p)
    residuals = rows.y - rows.p.astype(np.float64)
    # Expected and seen variance together: either alone vanishes in some cells of rare events.
    spreads = residuals**2 + rows.p * (1 - rows.p)
    sums, spreads = (
        np.r_[0, np.bincount(cells, rows.weighted(x), len(edges) + 1).cumsum()]
        for x in (residuals, spreads)
    )

    def clearest(start: int, stop: int) -> tuple[int, int, float]:
        first, last = np.add(np.triu_indices(stop - start + 1, 1), start)
        spread = spreads[last] - spreads[first]
        scores = (sums[last] - sums[first]) / np.sqrt(np.where(spread > 0, spread, np.inf))
        best = abs(scores).argmax()
        return first[best], last[best], scores[best]

    def within(start: int, stop: int) -> Array:
        return (start <= cells) & (cells < stop)

    start, stop, score = clearest(0, len(edges) + 1)
    found = [(start, stop)] if score else []
    for side in (0, start), (stop, len(edges) + 1):
        if side[0] < side[1]:
            first, last, own = clearest(*side)
            if own * score < 0 and _fails(rows.take(within(*side))):
                found.append((first, last))
    return tuple(_describe(rows.take(within(*ends))) for ends in sorted(found))


def _edges(rows: Evidence) -> Array:
    """Quantiles, for where the predictions are many, and round numbers, for where they are few."""
    curve = reliability_curve(
        rows.y, rows.p, n_bins=_QUANTILES, strategy="quantile", sample_weight=rows.w,
        weight_kind=rows.weight_kind,
    )  # fmt: skip
    return np.unique(np.r_[curve.edges[1:-1], _ROUND_EDGES].astype(rows.p.dtype))


def _fails(rows: Evidence) -> bool:
    alpha = (1 - rows.level) / 2
    options = rows.drawing(draws_for(alpha))
    with optional("test", {}):
        return bool(calibration_test(rows.y, rows.p, method="kuiper", **options).p_value <= alpha)
    return False


def _describe(rows: Evidence) -> Range:
    mean_prob, frequency = rows.mean(rows.p), rows.mean(rows.y)
    direction = "too_high" if mean_prob > frequency else "too_low"
    n_cases = rows.n_cases(np.ones(len(rows.y), bool))
    return Range(direction, float(rows.p.min()), float(rows.p.max()), n_cases, mean_prob, frequency)
