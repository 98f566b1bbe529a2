"""A fast cosine transform, for lengths that are powers of two from 32 to the smooth ECE's grid."""

import numpy as np

from fastcal.kernels._access import load, store
from fastcal.kernels._jit import Array, summing_helper
from fastcal.kernels._lanes import LANES
from fastcal.kernels._smooth import GRID
from fastcal.kernels._views import part

_COSINES = np.cos(np.pi * np.arange(GRID + 1) / GRID)
_SINES = np.sin(np.pi * np.arange(GRID + 1) / GRID)
# Entry LANES * j + r is turned by j * r steps of the whole circle's GRID, or of its LANES.
_STEPS = np.outer(np.arange(GRID // LANES), np.arange(LANES)).ravel()
_FINE_COSINES, _FINE_SINES = np.cos(2 * np.pi * _STEPS / GRID), np.sin(2 * np.pi * _STEPS / GRID)
_EIGHTHS = 2 * np.pi * _STEPS[: LANES * LANES] / LANES
_COARSE_COSINES, _COARSE_SINES = np.cos(_EIGHTHS), np.sin(_EIGHTHS)


@summing_helper
def _first_stages(terms: Array, n_terms: int, n: int, real: Array, imag: Array) -> None:
    """One step of radix eight, after which every butterfly takes whole lanes."""
    part_size, stride = n // LANES, GRID // n
    for j in range(part_size):
        x = y = 0.0
        for turn in range(LANES):
            at = 2 * (j + turn * part_size)
            if at >= n_terms:
                break
            even, odd = terms[at], terms[at + 1] if at + 1 < n_terms else 0.0
            cosine, sine = load(_COARSE_COSINES, LANES * turn), load(_COARSE_SINES, LANES * turn)
            x, y = x + even * cosine + odd * sine, y + odd * cosine - even * sine
        cosine = load(_FINE_COSINES, LANES * j * stride)
        sine = load(_FINE_SINES, LANES * j * stride)
        store(real, LANES * j, x * cosine + y * sine)
        store(imag, LANES * j, y * cosine - x * sine)


@summing_helper
def cosine_sums(terms: Array, n_terms: int, n: int, work: Array) -> None:
    """Replace ``terms[k]``, k <= n, by the sum of ``terms[j] * cos(pi j k / n)``, j < n_terms.

    That is the real part of a Fourier transform of length 2n, padded with zeros. Even and odd terms
    share one complex transform of length n, in Stockham's order. ``work`` has four rows of n.
    """
    real, imag = part(work, 0, 0, n), part(work, 1, 0, n)
    next_real, next_imag = part(work, 2, 0, n), part(work, 3, 0, n)
    _first_stages(terms, n_terms, n, real, imag)
    half, run, stride = n >> 1, LANES, GRID // n
    while run < n:
        for group in range(0, half, run):
            angle = np.uint64(2 * group * stride)
            cosine, sine = _COSINES[angle], _SINES[angle]
            for at in range(group, group + run, LANES):
                a, b = load(real, at), load(real, at + half)
                c, d = load(imag, at), load(imag, at + half)
                store(next_real, group + at, a + b)
                store(next_imag, group + at, c + d)
                store(next_real, group + at + run, (a - b) * cosine + (c - d) * sine)
                store(next_imag, group + at + run, (c - d) * cosine - (a - b) * sine)
        real, imag, next_real, next_imag, run = next_real, next_imag, real, imag, 2 * run
    for k in range(half + 1):
        up, down, turn = np.uint64(k), np.uint64((n - k) & (n - 1)), np.uint64(k * stride)
        odd = (imag[up] + imag[down]) * _COSINES[turn] - (real[up] - real[down]) * _SINES[turn]
        even = real[up] + real[down]
        terms[up], terms[np.uint64(n - k)] = (even + odd) / 2.0, (even - odd) / 2.0
