"""Reads saved calibrators and pools."""

import json
import os
from typing import Any

from fastcal.calibrators._saving import MAX_FILE_BYTES, from_document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # JSON readers disagree about which of two values for one key counts.
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"the field {name!r} appears twice")
        fields[name] = value
    return fields


def load(path: str | os.PathLike[str]) -> Any:
    """Read a calibrator or pool written by its ``.save``. It predicts the same bits as before.

    The file is plain JSON, so loading runs no code. One that is damaged, over 256 MiB or written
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
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"cannot load {path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        return from_document(json.loads(content, object_pairs_hook=_without_repeats))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"cannot load {path}: it is truncated or not JSON ({error})") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None
