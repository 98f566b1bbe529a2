"""Writing a file without ever losing the one that was there."""

import os
import uuid
from pathlib import Path


def check_target(path: str | os.PathLike[str]) -> Path:
    """The file that ``path`` leads to, if one can be written there."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot save {path}: it is a folder or a device, not a file")
    return target


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file in one step, keeping its permissions. A failure leaves it as it was."""
    target = check_target(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """As `write_bytes`, in UTF-8."""
    write_bytes(path, text.encode())
