"""Binary samples made from a matrix of classes, a block of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcal._inputs import Sample
from fastcal._inputs.classes import Classes
from fastcal._inputs.containers import BLOCK
from fastcal._inputs.sample import Block
from fastcal.kernels import _class_rows as rows
from fastcal.kernels._jit import Array
from fastcal.kernels._launcher import CHUNK
from fastcal.kernels._scan import RANKS
from fastcal.kernels._vector import TILE

Derive = Callable[[int, int], tuple[Any, Any]]
"""Gives the outcomes and values of rows ``start`` to ``stop``, with a row for each model."""


class _Derived(Sample):
    classes: Classes
    derive: Derive

    def block(self, start: int, stop: int) -> Block:
        if self.ready:
            return super().block(start, stop)
        stop = min(stop, self.n)
        y, p = self.derive(start, stop)
        w = self.classes.weights(start, stop)
        y = y.reshape(p.shape)
        y.setflags(False)
        p.setflags(False)
        return y, p, None if w is None else w[None]

    def which(self, row: int) -> str:
        labels = self.classes.labels
        return f" for class {labels[row] if labels else row!r}" if self.shape else ""


def _sample(classes: Classes, derive: Derive, n_rows: int = 1) -> Sample:
    sample = _Derived()
    sample.classes, sample.derive, sample.n, sample.w = classes, derive, classes.n, classes.w
    sample.omit, sample.ready = classes.omit, False
    if n_rows > 1:
        sample.n_rows, sample.shape = n_rows, (n_rows,)
        # A block holds a piece of every class, so pieces shorten as classes multiply.
        sample.chunk = max(min(CHUNK, 1 << (2 * BLOCK // n_rows).bit_length()), TILE)
    if classes.dropped_bits and not classes.logits:
        sample.dropped_bits = np.array([classes.dropped_bits], np.uint8)
    if classes.n * n_rows <= BLOCK:
        sample.y, sample.p, sample.w = sample.block(0, sample.n)
        sample.ready = True
    return sample


def top_label_sample(classes: Classes) -> Sample:
    """Whether the likeliest class is the true one, against its probability."""
    return _sample(classes, lambda start, stop: classes.measure(rows.CONFIDENCE, start, stop))


def classwise_sample(classes: Classes) -> Sample:
    """A batch with a model for each class: whether it is the true one, against its probability."""

    def derive(start: int, stop: int) -> tuple[Array, Array]:
        return classes.one_hot(start, stop), classes.by_class(start, stop)

    return _sample(classes, derive, classes.n_classes)


def loss_sample(classes: Classes, score: str, eps: float = 0.0) -> Sample:
    """Each row's ``"brier"`` or ``"log"`` loss as its value. The outcomes mean nothing."""
    what = rows.BRIER if score == "brier" else rows.LOG_LOSS
    sample = _sample(classes, lambda start, stop: classes.measure(what, start, stop, eps))
    sample.domain = RANKS
    return sample
