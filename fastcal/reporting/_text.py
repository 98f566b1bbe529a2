"""A report as plain text."""

import io
import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from fastcal.reporting._layout import TITLE, Layout, Section, Table

WIDTH = 80


def as_text(layout: Layout) -> str:
    return "\n\n".join(_blocks(layout))


def _blocks(layout: Layout) -> Iterator[str]:
    yield f"{TITLE}\n{_wrap(layout.sample)}"
    if layout.overview:
        yield _table(layout.overview, n_labels=2)
    for section in layout.sections:
        yield from _section(section)
    yield "-" * WIDTH + "".join(
        f"\n{_wrap(f'{term}: {words}', '  ')}" for term, words in layout.guide
    )


def _section(section: Section) -> Iterator[str]:
    heading = (f"-- {section.name} " if section.name else "").ljust(WIDTH, "-")
    yield f"{heading}\n{_wrap(section.summary)}"
    yield from map(_wrap, filter(None, [*section.notes, section.money]))
    yield _table(section.metrics)
    if section.advice and section.gains:
        yield f"{_wrap(section.advice)}\n    {section.code}"
        yield _table(section.gains)


def _wrap(words: str, indent: str = "") -> str:
    return textwrap.fill(words, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _table(table: Table, n_labels: int = 1) -> str:
    grid = Grid(box=None, pad_edge=False)
    for index, head in enumerate(table[0]):
        grid.add_column(head, justify="left" if index < n_labels else "right", overflow="fold")
    for row in table[1:]:
        grid.add_row(*map(Text, row))  # as Text, a name is never markup
    file = io.StringIO()
    Console(file=file, width=WIDTH, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())
