"""The areas under the ROC and precision-recall curves, from ordered rows."""

import numpy as np

from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._scan import part
from fastcal.kernels._vector import weight_at

ROC_AUC, AVERAGE_PRECISION = range(2)


@kernel
def ranking_areas(first: int, last: int, ordered: Ordered, areas: Array) -> None:
    """Fill ``areas[model] = (ROC AUC, average precision)``; NaN where one is undefined."""
    for row in range(first, last):
        n = count_present(ordered.score[row])
        score, outcome = ordered.score[row], ordered.outcome[row]
        weights = part(ordered.weight, row, 0, n)
        events = non_events = events_above = non_events_above = pairs = precision = 0.0
        for i in range(n - 1, -1, -1):
            events += weight_at(weights, i) * outcome[i]
            non_events += weight_at(weights, i) * (1 - outcome[i])
            if i == 0 or score[i - 1] != score[i]:
                pairs += (non_events - non_events_above) * (events + events_above)
                precision += (events - events_above) * events / (events + non_events)
                events_above, non_events_above = events, non_events
        areas[row, ROC_AUC] = (
            min(pairs / (2.0 * events * non_events), 1.0) if events * non_events else np.nan
        )
        areas[row, AVERAGE_PRECISION] = min(precision / events, 1.0) if events else np.nan
