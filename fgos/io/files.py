"""Writing files so that a reader sees the old content or the new, never a part."""

import errno
import hashlib
import json
import os
import re
import shutil
import socket
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..errors import FGOSError
from .listing import why_unreadable

Watcher = Callable[[Path, Path], None]  # takes a finished file, and the place it is to move to

# Windows refuses to move or delete a file while a virus scanner or an indexer looks at it.
RETRY_PAUSES_S = (0.02, 0.05, 0.15, 0.4)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MACHINE = f"{zlib.crc32(socket.gethostname().encode(errors='replace')):08x}"
_PARTIAL = re.compile(
    r"\.partial-(?:(?P<pid>\d{1,9})-[0-9a-f]+(?:-(?P<machine>\w{8}))?(?:\..*)?|\w{8})"
)
_ABANDONED_AFTER_S = 24 * 3600

_watchers: list[Watcher] = []


class FileLocked(FGOSError, PermissionError):
    """A file cannot be replaced now, as on Windows while Excel shows it."""


class DiskFull(FGOSError, OSError):
    """There is no room for a file."""


class NewerFormat(FGOSError):
    """A later release wrote this file."""


def check_version(source: object, version: int, newest: int) -> None:
    """Refuse what is stored in a later format than ``newest``."""
    if version > newest:
        raise NewerFormat(
            f"{source} has format version {version}, and this release reads version {newest}. "
            "Upgrade mmseg-fgos."
        )


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a hidden sibling of ``path`` with the same suffix, and move it there on success.

    Write a file there or, if nothing is at ``path`` yet, make a folder.
    """
    path = Path(path)
    name = f".partial-{os.getpid()}-{os.urandom(6).hex()}-{_MACHINE}{path.suffix}"
    partial = path.with_name(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_partials_once(path.parent)
        yield partial
        if not partial.is_dir():
            _patiently(lambda: _flush(partial), path)
            for watcher in list(_watchers):
                watcher(partial, path)
        move(partial, path)
    except Exception as error:
        if _lacks_room(error) and not isinstance(error, DiskFull):
            raise DiskFull(
                f"{path} cannot be written: the disk is full. Make room, and try again."
            ) from None
        # The hidden name means nothing to the user, and a failed write has no name at all.
        unnamed = (None, partial, str(partial))
        if isinstance(error, OSError) and error.errno and error.filename in unnamed:
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            remove(partial)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Show ``watcher`` each file that ``atomic_path`` is about to move, in any thread."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file at ``target`` is replaced."""
    _patiently(lambda: source.replace(target), target)


def remove(path: Path) -> None:
    """Delete a file, or a folder with all that it holds, if it is there."""
    if path.is_dir() and not path.is_symlink():
        _patiently(lambda: shutil.rmtree(path), path)
    else:
        _patiently(lambda: path.unlink(missing_ok=True), path)


def remove_partials(folder: Path) -> None:
    """Delete what killed runs left half written in a folder, and leave that of running ones."""
    with suppress(OSError):
        for match in filter(None, map(_PARTIAL.fullmatch, os.listdir(folder))):
            with suppress(OSError):
                if _is_abandoned(folder, match):
                    remove(folder / match.string)


_remove_partials_once = cache(remove_partials)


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
        return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    except UnicodeEncodeError:  # half a surrogate pair, which JSON can spell
        return text.encode("utf-8", "replace").decode()


def _patiently(action: Callable[[], object], path: Path) -> None:
    for pause in RETRY_PAUSES_S:
        try:
            action()
            return
        except PermissionError:
            time.sleep(pause)
    try:
        action()
    except PermissionError:
        raise FileLocked(
            f"{path} is open in another program, or protected. Close it, and try again."
        ) from None


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _lacks_room(error: BaseException | None) -> bool:
    """Libraries wrap the system's error in their own."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return True
        error = error.__context__
    return False


def _is_abandoned(folder: Path, match: re.Match[str]) -> bool:
    if match["pid"] and match["machine"] in (None, _MACHINE) and not _is_running(int(match["pid"])):
        return True
    # Another machine may be writing to a shared drive, so there only age tells.
    return time.time() - (folder / match.string).lstat().st_mtime > _ABANDONED_AFTER_S


def _is_running(pid: int) -> bool:
    try:
        if sys.platform == "win32":  # where os.kill would end the process
            import _winapi

            _winapi.CloseHandle(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid))
        else:
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
