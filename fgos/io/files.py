"""Writing files so that a reader sees the old content or the new, never a part."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FGOSError
from .listing import why_unreadable


class FileLocked(FGOSError, PermissionError):
    """A file cannot be replaced now, as on Windows while Excel shows it."""


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a hidden sibling of ``path`` with the same suffix, and move it there on success."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{os.urandom(8).hex()}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        try:
            partial.replace(path)
        except PermissionError:
            raise FileLocked(
                f"{path} is open in another program, or protected. Close it, and try again."
            ) from None
    except OSError as error:
        if error.filename in (partial, str(partial)):  # a name that means nothing to the user
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: str | Path, content: object, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, allow_nan=False) + "\n")


def file_digest(path: Path) -> str:
    require_file(path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None


def require_file(path: str | Path) -> None:
    if reason := why_unreadable(path):
        raise FGOSError(f"{path} cannot be read: {reason}.")


def as_path(text: str | Path) -> Path:
    """With ``~`` expanded. A name such as ``~$a.png`` is nobody's home, and stays."""
    return Path(os.path.expanduser(text))


def printable(text: str) -> str:
    """File names need not be valid text; what goes into tables and pages must be."""
    try:
        return os.fsencode(text).decode("utf-8", "replace")
    except UnicodeEncodeError:  # half a surrogate pair, which JSON can spell
        return text.encode("utf-8", "replace").decode()
