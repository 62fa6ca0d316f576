"""Opening a folder of results, and taking one for a run of ``predict`` or ``measure``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import FGOSError
from ..io.files import remove_partials
from ..io.listing import is_stray
from . import migrate
from .database import Database
from .layout import (
    DATABASE,
    EDITS,
    FILES,
    FOLDERS,
    FORMAT_VERSION,
    TABLES,
    TILES,
    folder_version,
    is_results,
    mark_folder,
)


def open_folder(out: Path, max_pixels: int, read_only: bool) -> Path:
    """Where the job's database and cache lie: in ``out``, but for a reader of an older format."""
    version = folder_version(out)
    if version == FORMAT_VERSION or (out / DATABASE).exists():
        Database(out / DATABASE).check()
    if migrate.is_due(out):
        if read_only:
            return migrate.migrated_copy(out, max_pixels)
        migrate.migrate(out, max_pixels)
    elif version is None and not read_only:
        mark_folder(out)
    return out


@contextmanager
def take_folder(out: Path) -> Iterator[None]:
    """Make ``out`` a job, unless another run has it or others' files are in the way."""
    if os.path.lexists(out) and not os.path.isdir(out):
        raise FGOSError(f"{out} is a file. Give a folder as --out.")
    for job in filter(is_results, out.parents):
        if out.relative_to(job).parts[0] in (EDITS, *FOLDERS):
            raise FGOSError(
                f"{out} lies among the files of the job in {job}. Choose another --out."
            )
    if not is_results(out):
        _check_clear(out)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".fgos.lock").acquire(blocking=False)
    except Timeout:
        raise FGOSError(
            f"Another run is writing to {out}. Wait, or choose another --out."
        ) from None
    with lock:
        if not is_results(out):
            Database(out / DATABASE).create()
        for folder in {".", EDITS, TILES, *map(os.path.dirname, FILES.values())}:
            remove_partials(out / folder)
        yield


def _check_clear(out: Path) -> None:
    for path in (out / name for name in (*sorted(FOLDERS), *TABLES)):
        if os.path.lexists(path) and not (path.is_dir() and all(map(is_stray, path.iterdir()))):
            raise FGOSError(
                f"{path} is not from an earlier inspection, and could be overwritten. "
                "Choose another --out."
            )
