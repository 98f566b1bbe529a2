"""Net benefit, from the weight of each outcome between neighbouring thresholds."""

from typing import Any

import numpy as np

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._scan import Context, reducer
from fastcal.kernels._search import locate
from fastcal.kernels._vector import add_pair, weight_at
from fastcal.kernels._views import as_integers


@helper
def _fold_between(y: Array, p: Array, w: Any, sums: Array, context: Context) -> None:
    (edges, guide), places = context.settings, as_integers(context.spare[0])
    locate(edges, guide, context.row % edges.shape[0], p, places)
    for i in range(p.size):
        add_pair(sums, 2 * places[i], weight_at(w, i) * (1.0 - y[i]), weight_at(w, i) * y[i])


between_edges = reducer(_fold_between)
"""Settings: rows of ascending edges from 0, and their guide. Sums: each outcome from each edge."""


@kernel
def trace_benefit(weights: Array, cells: Array, thresholds: Array) -> Array:
    """The net benefit of each model and of treating all, as (2, models, thresholds).

    ``weights[model]`` has each cell's non-events and events in turn. A threshold treats its cell
    and all above.
    """
    n_cells = weights.shape[1] // 2
    benefit, above = np.empty((2, weights.shape[0], cells.size)), np.empty((n_cells, 2))
    for row in range(weights.shape[0]):
        non_events = events = 0.0
        for cell in range(n_cells - 1, -1, -1):
            non_events += weights[row, 2 * cell]
            events += weights[row, 2 * cell + 1]
            above[cell, 0], above[cell, 1] = non_events, events
        for k, cell in enumerate(cells):
            odds = thresholds[k] / (1.0 - thresholds[k])
            benefit[0, row, k] = (above[cell, 1] - odds * above[cell, 0]) / (events + non_events)
            benefit[1, row, k] = (events - odds * non_events) / (events + non_events)
    return benefit
