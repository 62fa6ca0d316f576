"""The check that every command makes before it writes: no output replaces a user's file."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..errors import FGOSError
from .files import file_digest
from .listing import IMAGE_SUFFIXES

LEDGER = ".fgos-written"  # a line for each file written in its folder: SHA-256, then the name

Outputs = Mapping[str, str | Path | Iterable[str | Path] | None]  # by the option that chose them
Ours = Callable[[Path], bool]


def check_outputs(
    outputs: Outputs, inputs: Iterable[str | Path | None] = (), *, ours: Ours | None = None
) -> None:
    """Raise FGOSError unless every one of these files can be written without loss.

    ``inputs`` are the files and folders that the command reads. A file that exists may be replaced
    if it is still as ``guard_outputs`` saw it written, or if ``ours`` vouches for it.
    """
    read = {_identity(Path(path)) for path in inputs if path is not None} - {None}
    written = cache(_ledger)
    claimed: dict[str, str] = {}
    for option, path in _each(outputs):
        other = f"Choose another {option}."
        # Not the last part: it is a link itself that gets replaced.
        place = os.path.normcase(Path(os.path.realpath(path.parent), path.name))
        if claimed.setdefault(place, option) != option:
            raise FGOSError(f"{claimed[place]} and {option} would both write {path}. {other}")
        if os.path.isdir(path):
            raise FGOSError(f"{path} is a folder, and a file is to be written there. {other}")
        above = next(folder for folder in Path(place).parents if os.path.lexists(folder))
        if not os.path.isdir(above):
            raise FGOSError(f"{path} cannot be written, because {above} is no folder. {other}")
        if _identity(Path(place)) in read:
            raise FGOSError(f"{option} would overwrite {path}, which is an input. {other}")
        if path.suffix.lower() in IMAGE_SUFFIXES and _identity(Path(place).parent) in read:
            raise FGOSError(
                f"{option} would write {path} among the inputs, where it would be taken for one. "
                f"{other}"
            )
        there = path if os.path.lexists(path) else Path(place)
        if os.path.lexists(there) and not _replaceable(there, ours, written):
            raise FGOSError(
                f"{option} would overwrite {path}, which fgos did not write, or which has been "
                f"changed since. Move or delete it, or choose another {option}."
            )


@contextmanager
def guard_outputs(
    outputs: Outputs, inputs: Iterable[str | Path | None] = (), *, ours: Ours | None = None
) -> Iterator[None]:
    """``check_outputs``, and afterwards a note of what was written, so that a rerun may pass."""
    listed = {option: [path for _, path in _each({option: outputs[option]})] for option in outputs}
    check_outputs(listed, inputs, ours=ours)
    before = {path: _stamp(path) for _, path in _each(listed)}
    try:
        yield
    finally:
        written = cache(_ledger)
        for path, stamp in before.items():
            # Without its note a file is only safer, so a failure here must not hide the outcome.
            with suppress(OSError, FGOSError):
                if _stamp(path) not in (None, stamp) and not _replaceable(path, ours, written):
                    with open(path.parent / LEDGER, "ab") as ledger:
                        ledger.write(_line(path) + b"\n")


def json_with(*keys: str) -> Ours:
    """Recognises a report of ours by the keys at the top of its JSON."""

    def recognise(path: Path) -> bool:
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError):
            return False
        return isinstance(content, dict) and content.keys() >= set(keys)

    return recognise


def _each(outputs: Outputs) -> Iterator[tuple[str, Path]]:
    for option, paths in outputs.items():
        for path in [paths] if isinstance(paths, str | Path) else paths or ():
            yield option, Path(path)


def _replaceable(path: Path, ours: Ours | None, written: Callable[[Path], set[bytes]]) -> bool:
    if not path.is_file():
        return False
    if not path.stat().st_size or (ours and ours(path)):
        return True
    lines = written(path.parent)
    return bool(lines) and _line(path) in lines


def _line(path: Path) -> bytes:
    return f"{file_digest(path)} {json.dumps(path.name)}".encode()


def _ledger(folder: Path) -> set[bytes]:
    try:
        return set((folder / LEDGER).read_bytes().splitlines())
    except OSError:
        return set()


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The same for every link to a file, and every spelling of its name."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network drives number no files.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
