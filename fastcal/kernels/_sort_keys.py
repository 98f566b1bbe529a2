"""One key for each row, so that ordering rows needs no ``argsort``.

Where only scores and outcomes are wanted and they fit, the key is both. Otherwise it is the score's
leading bits, the row's position and its outcome. Keys are stored as floats that order as they do,
since processors find the lesser of two floats sooner than that of two integers.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from fastcal.kernels._jit import Array, helper, kernel
from fastcal.kernels._launcher import CHUNK, locate_piece
from fastcal.kernels._scan import counts
from fastcal.kernels._survey import value_range
from fastcal.kernels._vector import from_bits, larger, shift_right, sort_key, to_bits, weight_at
from fastcal.kernels._views import part

_KEY_BITS = 63
LEAST, ABSENT = -1 << (_KEY_BITS - 1), 1 << (_KEY_BITS - 1)
"""The first key of all, and the first of the rows that are left out."""

Frame = tuple[int, int, int]
"""The least score's key, the bits dropped from a score, and the bits kept for the row."""

_SIGN, _LEAST_NORMAL = -1 << 63, 1 << 52


@helper
def bit_length(value: int) -> int:
    """The number of bits in ``value``, read as unsigned."""
    return 64 - leading_zeros(value)


@helper
def key_frame(survey: Array, n: int, positions: bool) -> Frame:
    """How one model's keys are made."""
    low, high = value_range(survey)
    score_bits = bit_length(sort_key(high) - sort_key(low))
    row_bits = bit_length(n) + 1 if positions or score_bits >= _KEY_BITS else 1
    return sort_key(low), larger(score_bits + row_bits - _KEY_BITS, 0), row_bits


@helper
def _as_float(key: int) -> float:
    return from_bits((key & _SIGN) | ((key ^ (key >> 63)) + _LEAST_NORMAL))


@helper
def as_key(value: float) -> int:
    """The key that is stored as this float."""
    return (to_bits(abs(value)) - _LEAST_NORMAL) ^ (to_bits(value) >> 63)


@helper
def fill_keys(y: Array, x: Array, w: Any, row: int, start: int, frame: Frame, out: Array) -> None:
    """The keys of one model's rows from ``start`` on."""
    base, dropped, row_bits = frame
    stop, row_mask = start + out.size, ~(-1 << row_bits)
    labels, values = part(y, row, start, stop), part(x, row, start, stop)
    weights = part(w, row, start, stop)
    for i in range(out.size):
        value = np.float64(values[i])
        leading = LEAST + (shift_right(sort_key(value) - base, dropped) << row_bits)
        present = counts(labels[i], value, weight_at(weights, i))
        own = (2 * (start + i) & row_mask) + (labels[i] > 0)
        out[i] = _as_float((leading if present else ABSENT) + own)


@kernel
def make_keys(
    first: int, last: int, y: Array, x: Array, w: Any, survey: Array, positions: bool, keys: Array
) -> None:
    """Fill ``keys``, given the sums of the survey."""
    for piece in range(first, last):
        row, start, stop = locate_piece(piece, x.shape[1], CHUNK)
        frame = key_frame(part(survey, row, 0, survey.shape[1]), x.shape[1], positions)
        fill_keys(y, x, w, row, start, frame, part(keys, row, start, stop))
