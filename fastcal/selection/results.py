"""What `select_strategy` returns, and how it prints."""

from collections.abc import Sequence

from fastcal._records import record
from fastcal.selection.strategy import Strategy

_ROWS_SHOWN = 10


@record
class Candidate:
    """One strategy's results on the held-out rows."""

    name: str
    model: str | None
    """The single model that it uses; None for a pool."""
    pool: str | None
    """The method of `fit_pool`; None for a single model."""
    calibrator: str | None
    score: float
    ece: float
    difference: float
    """Its score less the best."""
    standard_error: float
    """Of that difference."""
    tied: bool
    """Whether it cannot be told from the best."""


def _as_text(rows: Sequence[Candidate], score: str) -> str:
    names = [row.name if row.name.isprintable() else repr(row.name) for row in rows]
    width = max(map(len, ["strategy", *names]))
    titles = "".join(f"{title:>11}" for title in (score, "ece", "difference", "std error"))
    lines = [f"{'strategy':<{width}}{titles}  tied"]
    for name, row in zip(names, rows, strict=True):
        numbers = row.score, row.ece, row.difference, row.standard_error
        # Rare events give scores that five decimals would hide.
        cells = "".join(f"{x:11.2e}" if 0 < x < 1e-4 else f"{x:11.5f}" for x in numbers)
        lines.append(f"{name:<{width}}{cells}  {'yes' if row.tied else 'no'}")
    return "\n".join(lines)


class Table(tuple[Candidate, ...]):
    """Every candidate, best first. pandas and Polars take it: ``DataFrame(table)``."""

    def __repr__(self) -> str:
        return _as_text(self, "score")


@record
class Selection:
    """What `select_strategy` returns."""

    best: Strategy
    table: Table
    scoring: str
    level: float
    n_rows: int
    """How many rows every strategy was scored on."""
    n_dropped: int
    """How many rows were left out for a missing value."""

    def __repr__(self) -> str:
        dropped = f" ({self.n_dropped:,} dropped for a missing value)" if self.n_dropped else ""
        lines = [
            f"{len(self.table)} strategies on {self.n_rows:,} held-out rows{dropped}",
            f"{sum(row.tied for row in self.table) - 1} cannot be told from the best at level "
            f"{self.level:g}",
            _as_text(self.table[:_ROWS_SHOWN], self.scoring),
        ]
        if len(self.table) > _ROWS_SHOWN:
            lines.append(f"... and {len(self.table) - _ROWS_SHOWN} more in .table")
        return "\n".join(lines)
