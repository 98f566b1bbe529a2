"""How well scores rank events above non-events. Calibration leaves these unchanged."""

from typing import Any

import numpy as np

from fastcal._inputs import Sample, read
from fastcal._inputs.options import check_flag
from fastcal._ordering import order_pooled, survey
from fastcal._records import Values
from fastcal.kernels._launcher import CHUNK, count_chunks, launch
from fastcal.kernels._ranking import AREA, AREA_WIDTH, add_areas, weigh_pieces
from fastcal.kernels._scan import RANKS


def _area(sample: Sample, precision: bool) -> Values:
    sample = sample.converted()
    score, outcome, weight, _ = order_pooled(sample, survey(sample))
    job, per_row = (score, outcome, weight, CHUNK), count_chunks(score.shape[1])
    sums = np.zeros((sample.n_rows * per_row, AREA_WIDTH))
    if per_row > 1:
        launch(weigh_pieces, len(sums), score.size, *job, sums)
        pieces = sums.reshape(-1, per_row, AREA_WIDTH)[:, ::-1]  # from the top
        pieces[:, 1:], pieces[:, 0] = pieces[:, :-1].cumsum(axis=1), 0.0
    launch(add_areas, len(sums), 2 * score.size, *job, precision, sums)
    if per_row > 1:
        pieces[:, -1, AREA] = pieces[:, :, AREA].sum(axis=1)
        sums = pieces[:, -1]
    non_events, events, area = sums.T if sample.shape else sums[0].tolist()
    whole = events if precision else 2.0 * events * non_events
    if not (whole.all() if sample.shape else whole):
        need = "average precision needs an event" if precision else "ROC AUC needs both"
        which = sample.which(int(np.argmin(whole)))
        raise ValueError(f"y_true holds one class only{which}, and {need}")
    return sample.result(np.minimum(area / whole, 1.0)) if sample.shape else min(area / whole, 1.0)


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
    sample = read(y_true, score, sample_weight, axis, pos_label, nan_policy, RANKS, "score")
    return _area(sample, precision=False)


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
    sample = read(y_true, score, sample_weight, axis, pos_label, nan_policy, RANKS, "score")
    return _area(sample, precision=True)
