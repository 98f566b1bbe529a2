"""Reads saved calibrators and pools."""

import os
from typing import Any

import fastcal.multiclass  # registers its kinds, and temperature's
import fastcal.selection  # noqa: F401  (registers pools and strategies)
from fastcal.calibrators._saving import MAX_FILE_BYTES, parse

__all__ = ["load"]


def load(path: str | os.PathLike[str]) -> Any:
    """Read a calibrator or pool written by its ``.save``. It predicts the same bits as before.

    The file is plain JSON, so loading runs no code. One that is damaged, over 64 MiB or written
    by a newer format raises ValueError.

    Examples
    --------
    >>> import fastcal, pathlib, tempfile
    >>> fitted = fastcal.fit_platt([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "platt.json")
    ...     fitted.save(path)
    ...     load(path) == fitted
    True
    """
    with open(os.fspath(path), "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        return parse(content)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
