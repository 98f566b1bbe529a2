"""Writes a matrix of classes out again: as a softmax, or class by class."""

import numpy as np

from fastcal.kernels._class_sweep import Matrix, count_classes, cut, transpose
from fastcal.kernels._elementary import exp, log_normal
from fastcal.kernels._jit import Array, kernel, summing_helper
from fastcal.kernels._vector import larger


@summing_helper
def _normalise(rows: Array) -> None:
    for i in range(rows.shape[0]):
        total = 0.0
        for k in range(rows.shape[1]):
            total += rows[i, k]
        share = 1.0 / total
        for k in range(rows.shape[1]):
            rows[i, k] *= share


@kernel
def softmax_rows(
    first: int, last: int, matrix: Matrix, rows: int, top: Array, scale: float, eps: float,
    out: Array,
) -> None:  # fmt: skip
    """``softmax(scale * z)`` of each row, whose greatest value is ``top``; NaN if that is NaN.

    With a positive ``eps`` the values are probabilities, and ``z = log(max(p, eps))``.
    """
    n_classes = count_classes(matrix)
    for piece in range(first, last):
        data, by_class, start, stop = cut(matrix, piece, rows)
        at = piece * rows
        target = out[at : at + stop - start]
        flat = target.reshape(-1)
        if by_class:
            transpose(data, (0, n_classes), (start, stop), out, (at, 0))
        else:
            source = data[start:stop].reshape(-1)
            for j in range(flat.size):
                flat[j] = source[j]
        if eps > 0.0:
            for j in range(flat.size):
                flat[j] = log_normal(larger(flat[j], eps))
        for i in range(len(target)):
            peak = top[at + i]
            if eps > 0.0 and peak == peak:
                peak = log_normal(larger(peak, eps))
            for k in range(n_classes):
                target[i, k] -= peak
        for j in range(flat.size):
            flat[j] = exp(np.float64(flat[j]) * scale)
        _normalise(target)


@kernel
def spread_classes(first: int, last: int, matrix: Matrix, rows: int, out: Array, at: int) -> None:
    """Copy a matrix held row by row to ``out``, a row for each class, from column ``at`` on."""
    for piece in range(first, last):
        data, _, start, stop = cut(matrix, piece, rows)
        transpose(data, (start, stop), (0, len(out)), out, (0, at + piece * rows))


@kernel
def mark_classes(y: Array, out: Array) -> None:
    """Set ``out[y[i], i]``, wherever ``y[i]`` is a class."""
    for i in range(y.size):
        if 0 <= y[i] < len(out):
            out[y[i], i] = 1
