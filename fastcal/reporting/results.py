"""What `report` returns."""

import json
import math
import os
from dataclasses import field, fields, is_dataclass
from pathlib import Path
from typing import Any

from fastcal._files import write_text
from fastcal._records import record
from fastcal.reporting._figures import Drawing
from fastcal.reporting._html import as_html, can_render
from fastcal.reporting._layout import TITLE, lay_out
from fastcal.reporting._numbers import shown
from fastcal.reporting._text import as_text
from fastcal.reporting.findings import ModelReport


@record
class Report:
    """What `report` returns. Index it by a model's name or position for a `ModelReport`."""

    models: tuple[ModelReport, ...]
    n_rows: int
    n_dropped: int
    """How many rows were left out for a missing value."""
    n_groups: int | None
    total_weight: float | None
    event_rate: float
    stakes: dict[str, float | str] | None
    """The value, cost and success rate: each a number, or ``"per case"``."""
    level: float
    n_bins: int
    cv: int
    _drawings: tuple[Drawing, ...] = field(compare=False)

    def __getitem__(self, key: int | str) -> ModelReport:
        if not isinstance(key, str):
            return self.models[key]
        named = {model.name: model for model in self.models}
        if key not in named:
            raise KeyError(f"no model is named {key!r}; the names are {list(named)}")
        return named[key]

    def __repr__(self) -> str:
        return as_text(lay_out(self))

    def _repr_html_(self) -> str | None:
        """None makes a notebook show the text."""
        return as_html(lay_out(self), self._drawings, TITLE, False) if can_render() else None

    def to_dict(self) -> dict[str, Any]:
        """Every finding as plain values that JSON can hold, with the models by name."""
        content = _plain(self)
        return content | {"models": {model["name"]: model for model in content["models"]}}

    def to_html(self, *, title: str = TITLE) -> str:
        """One page, with its figures inside it and no script. Needs the ``plot`` extra."""
        return as_html(lay_out(self), self._drawings, shown(str(title)), True)

    def save(self, path: str | os.PathLike[str], *, title: str = TITLE) -> None:
        """Write ``.html`` under ``title``, ``.txt``, or `to_dict` as ``.json``.

        A file that is there already is replaced in one step, and kept if anything fails.
        """
        match Path(path).suffix.lower():
            case ".html" | ".htm":
                content = self.to_html(title=title)
            case ".txt":
                content = str(self)
            case ".json":
                content = json.dumps(self.to_dict(), indent=2)
            case _:
                raise ValueError(f"cannot save {path}: the name must end in .html, .txt or .json")
        write_text(path, content + "\n")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
