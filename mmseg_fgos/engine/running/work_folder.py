"""The folder of a run: its checkpoints' names, and one training at a time in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fgos.errors import FGOSError

from .device import is_first_process

BEST, LAST = "best.pth", "last.pth"


def make_folder(folder: str | Path) -> Path:
    """Create an output folder and prove it writable, before any work is spent."""
    folder = Path(folder).expanduser().resolve()
    probe = folder / f".writable-{os.getpid()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            probe.write_bytes(b"0")
        finally:
            probe.unlink(missing_ok=True)
    except OSError as error:
        raise FGOSError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from error
    return folder


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Keep other runs out of ``folder``. This nests, and a killed run leaves nothing locked."""
    if not is_first_process():
        yield
        return
    lock = FileLock(make_folder(folder) / ".training.lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FGOSError(
            f"Another run is training in {folder}. Wait for it, or give this one its own "
            "--work-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()
