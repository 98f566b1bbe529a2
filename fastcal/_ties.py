"""Pools rows of equal score, so that a long sample with few distinct scores becomes a short one."""

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.sample import frozen
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import count_chunks, launch
from fastcal.kernels._scan import RANKS
from fastcal.kernels._ties import SLOTS, tally_ties

_EXAMPLES, _LEAST_REPEATS = 256, 12  # about 15 repeat where there are as many scores as will fit
_PIECES, _LEAST_PIECE = 8, 1 << 16


def as_rows(scores: Array, weights: Array) -> Array:
    """Outcomes, scores and weights, from the weight of non-events and events at each score."""
    index, outcomes = weights.nonzero()
    return np.array([outcomes, scores[index], weights[index, outcomes]])


def short_sample(rows: Array) -> Sample:
    """A sample of one model's outcomes, scores and weights."""
    y, p, w = frozen(rows)[:, None]
    return Sample().replace(y=y, p=p, w=w, n=p.shape[1], domain=RANKS)


def pool_ties(model: Sample) -> Sample | None:
    """One model's checked rows as a short weighted sample; None unless they are heavily tied."""
    examples = np.sort(model.examples(model.n // _EXAMPLES))
    if np.count_nonzero(examples[1:] == examples[:-1]) < _LEAST_REPEATS:
        return None
    chunk = max(count_chunks(model.n, _PIECES), _LEAST_PIECE)
    shape = count_chunks(model.n, chunk), SLOTS
    scores, weights = np.full(shape, np.nan), np.zeros((*shape, 2))
    job = model.y, model.p, model.w, chunk, scores, weights.reshape(len(scores), -1)
    if launch(tally_ties, len(scores), 2 * model.n, *job):
        return None
    used = np.flatnonzero(scores == scores)
    return short_sample(as_rows(scores.take(used), weights.reshape(-1, 2)[used]))
