"""How well scores rank events above non-events. Calibration leaves these unchanged."""

import math
from typing import Any

import numpy as np

from fastcal._inputs import Sample, read
from fastcal._inputs.options import check_flag
from fastcal._ordering import order, survey
from fastcal._records import Values
from fastcal.kernels._launcher import launch
from fastcal.kernels._ranking import AVERAGE_PRECISION, ROC_AUC, ranking_areas
from fastcal.kernels._scan import RANKS


def _area(sample: Sample, column: int, need: str) -> Values:
    sample = sample.converted()
    areas = np.empty((sample.n_rows, 2))
    ordered = order(sample, survey(sample))
    launch(ranking_areas, sample.n_rows, 2 * ordered.score.size, ordered, areas)
    for row, area in enumerate(areas[:, column].tolist()):
        if math.isnan(area):
            raise ValueError(f"y_true holds one class only{sample.which(row)}, and {need}")
    return sample.result(areas[:, column])


def roc_auc(
    y_true: Any,
    score: Any,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """The chance that an event scores above a non-event, with ties counting half.

    Any real scores will do, so ``from_logits`` changes nothing. The parameters are those of `ece`.

    Examples
    --------
    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    check_flag("from_logits", from_logits)
    sample = read(y_true, score, sample_weight, axis, pos_label, nan_policy, RANKS)
    return _area(sample, ROC_AUC, "ROC AUC needs both")


def average_precision(
    y_true: Any,
    score: Any,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """The mean, over events, of the precision among rows that score at least as high.

    Any real scores will do, so ``from_logits`` changes nothing. The parameters are those of `ece`.

    Examples
    --------
    >>> round(average_precision([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]), 4)
    0.8333
    """
    check_flag("from_logits", from_logits)
    sample = read(y_true, score, sample_weight, axis, pos_label, nan_policy, RANKS)
    return _area(sample, AVERAGE_PRECISION, "average precision needs an event")
