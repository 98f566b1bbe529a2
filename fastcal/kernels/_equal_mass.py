"""Equal-mass bins from ordered rows, laid out as the histogram's sums."""

from fastcal.kernels._histogram import CELLS
from fastcal.kernels._jit import Array, kernel
from fastcal.kernels._order import Ordered, count_present
from fastcal.kernels._scan import TOTAL, part
from fastcal.kernels._vector import add_pair, weight_at

SLACK = 2.0**-36
"""Weights such as 1/n do not add up exactly: shares this close to a boundary count as on it."""


@kernel
def fill_equal_mass(
    first: int, last: int, ordered: Ordered, n_bins: int, closed_right: bool, sums: Array,
    squares: Array, edges: Array, n_used: Array,
) -> None:  # fmt: skip
    """Add each model's rows to zeroed ``sums``, and their squared weights to ``squares``.

    There must be room for ``2 * n_bins`` bins, or one for each row. ``edges`` holds ones.
    """
    for row in range(first, last):
        n = count_present(ordered.score[row])
        score, outcome = ordered.score[row], ordered.outcome[row]
        weights = part(ordered.weight, row, 0, n)
        total = 0.0
        for i in range(n):
            total += weight_at(weights, i)
        share, slack = total / n_bins, total * SLACK
        cells, squared_cells = sums[row, CELLS:], squares[row, CELLS:]
        index, start, below, through, boundary, cut = 0, 0, 0.0, 0.0, 1, False
        for i in range(n):
            through += weight_at(weights, i)
            if i + 1 < n and score[i + 1] == score[i]:
                continue
            heavy = through - below >= share - slack
            crosses = boundary < n_bins and through > boundary * share + slack
            if crosses:
                boundary = int((through - slack) / share) + 1
            opens = cut or heavy or (crosses and not closed_right)
            if opens and start > 0 and index + 2 < edges.shape[1]:
                index += 1
                edges[row, index] = score[start - 1 if closed_right else start]
            for j in range(start, i + 1):
                weight, at = weight_at(weights, j), 4 * index + 2 * outcome[j]
                add_pair(cells, at, weight, weight * score[j])
                squared_cells[at] += weight * weight
            start, below, cut = i + 1, through, heavy or (crosses and closed_right)
        sums[row, TOTAL], edges[row, 0], n_used[row] = total, 0.0, index + 1
