"""Proper scoring rules, and their decomposition by isotonic regression."""

from typing import Any

import numpy as np

from fastcal._inputs import Sample, domain_of, read
from fastcal._inputs.options import check_choice, check_number
from fastcal._ordering import isotonic_blocks, survey
from fastcal._records import Values, record
from fastcal._reduce import reduce
from fastcal.kernels import _scores
from fastcal.kernels._isotonic import score_blocks
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import HEADER, LOGITS, RANKS, TOTAL


@record
class CorpDecomposition:
    """What `corp_decomposition` returns."""

    score: Values
    miscalibration: Values
    discrimination: Values
    uncertainty: Values


def _mean(sample: Sample, sums: Array) -> Values:
    if sample.shape:
        return sample.result(sums[:, HEADER] / sums[:, TOTAL])
    return sums.item(HEADER) / sums.item(TOTAL)


def _brier(sample: Sample) -> Values:
    return _mean(sample, reduce(_scores.brier, sample, _scores.SCORE_WIDTH))


def _log_loss(sample: Sample, eps: float) -> Values:
    reducer = _scores.log_loss
    if sample.domain == LOGITS:
        reducer, sample = _scores.logit_loss, sample.replace(domain=RANKS)
    return _mean(sample, reduce(reducer, sample, _scores.SCORE_WIDTH, (eps,), 2))


def brier_score(
    y_true: Any,
    y_prob: Any,
    *,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """The mean of ``(p - y) ** 2``. The parameters are those of `ece`.

    Examples
    --------
    >>> round(brier_score([1, 1], [0.9, 0.7]), 4)
    0.05
    """
    return _brier(
        read(y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits))
    )


def log_loss(
    y_true: Any,
    y_prob: Any,
    *,
    eps: float = 1e-15,
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> Values:
    """The mean of ``-log(q)``, where ``q`` is the probability given to what happened.

    Parameters
    ----------
    eps
        ``q`` is clipped to ``[eps, 1 - eps]``, whatever the dtype. At 0 the loss may be infinite.

    The others are those of `ece`.

    Examples
    --------
    >>> round(log_loss([1, 1], [0.9, 0.7]), 6)
    0.231018
    """
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    )
    return _log_loss(sample, check_number("eps", eps, 0, 0.5, "[)"))


def corp_decomposition(
    y_true: Any,
    y_prob: Any,
    *,
    score: str = "brier",
    sample_weight: Any = None,
    axis: int | None = None,
    pos_label: Any = None,
    nan_policy: str = "raise",
    from_logits: bool = False,
) -> CorpDecomposition:
    """``score = miscalibration - discrimination + uncertainty``, with no bins to choose.

    Miscalibration is what isotonic recalibration would gain on these very rows. Discrimination is
    what the recalibrated forecast gains over the overall frequency, whose score is the uncertainty.

    Parameters
    ----------
    score
        ``"brier"``, or ``"log"``, which is not clipped and so may be infinite.

    The others are those of `ece`.

    References
    ----------
    Dimitriadis, Gneiting and Jordan (2021), Stable reliability diagrams for probabilistic
    classifiers.

    Examples
    --------
    >>> corp_decomposition([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8])
    CorpDecomposition(score=0.225, miscalibration=0.1, discrimination=0.125, uncertainty=0.25)
    """
    check_choice("score", score, ("brier", "log"))
    sample = read(
        y_true, y_prob, sample_weight, axis, pos_label, nan_policy, domain_of(from_logits)
    ).converted()
    mean = _log_loss(sample, 0.0) if score == "log" else _brier(sample)
    ranked = sample.replace(domain=RANKS)  # logits order as their probabilities do
    scores = score_blocks(*isotonic_blocks(ranked, survey(ranked)), score == "log")
    recalibrated, uncertainty = map(sample.result, scores)
    floor: Any = np.maximum if sample.shape else max
    return CorpDecomposition(
        mean, floor(mean - recalibrated, 0.0), floor(uncertainty - recalibrated, 0.0), uncertainty
    )
