"""The check that every command makes before it writes: no output replaces a user's file.

A file is ours if the ledger beside it holds its name and its hash. The line goes in before the file
takes its place, so that a run may be killed at any moment.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..errors import FGOSError
from .files import atomic_path, file_digest, printable, remove_partials, watching
from .listing import IMAGE_SUFFIXES, is_stray
from .unlisted import DEMO_MARKER, written_without_ledger

LEDGER = ".fgos-written"  # a line for each file written in its folder: SHA-256, then the name

Outputs = Mapping[str, str | Path | Iterable[str | Path] | None]  # by the option that chose them
ReadLedger = Callable[[Path], bytes]


def check_outputs(outputs: Outputs, inputs: Iterable[str | Path | None] = ()) -> None:
    """Raise FGOSError unless every one of these files can be written without loss.

    ``inputs`` are the files and folders that the command reads. A file that exists may be replaced
    only if it is still as it was written under ``guard_outputs``.
    """
    read = {_identity(Path(path)) for path in inputs if path is not None} - {None}
    ledgers = cache(_read_ledger)
    claimed: dict[Path, str] = {}
    for option, path in _each(outputs):
        other = f"Choose another {option}."
        place = _place(path)
        if claimed.setdefault(place, option) != option:
            raise FGOSError(f"{claimed[place]} and {option} would both write {path}. {other}")
        if os.path.isdir(path):
            raise FGOSError(f"{path} is a folder, and a file is to be written there. {other}")
        above = next(folder for folder in place.parents if os.path.lexists(folder))
        if not os.path.isdir(above):
            raise FGOSError(f"{path} cannot be written, because {above} is no folder. {other}")
        if _identity(place) in read:
            raise FGOSError(f"{option} would overwrite {path}, which is an input. {other}")
        if path.suffix.lower() in IMAGE_SUFFIXES and _identity(place.parent) in read:
            raise FGOSError(
                f"{option} would write {path} among the inputs, where it would be taken for one. "
                f"{other}"
            )
        _check_replaceable(option, path, ledgers)


@contextmanager
def guard_outputs(
    outputs: Outputs, inputs: Iterable[str | Path | None] = (), *, ledger_above: bool = False
) -> Iterator[None]:
    """``check_outputs``, and a line in the ledger for each that ``atomic_path`` writes meanwhile.

    ``ledger_above`` keeps the ledger out of a folder in which another program opens every file.
    """
    listed = {option: [path for _, path in _each({option: outputs[option]})] for option in outputs}
    check_outputs(listed, inputs)
    options = {_place(path): option for option, path in _each(listed)}
    for folder in {place.parent for place in options}:
        remove_partials(folder)

    def note(partial: Path, path: Path) -> None:
        place = _place(path)
        if place in options:
            # A person may have changed the file while the command worked.
            _check_replaceable(options[place], path, _read_ledger)
            folder = place.parent.parent if ledger_above else place.parent
            _add_line(folder, file_digest(partial), place.relative_to(folder).as_posix())

    with watching(note):
        yield


def is_ours(path: Path) -> bool:
    """Whether a file is as fgos wrote it, so that nothing is lost if it is replaced or deleted."""
    return _is_ours(_place(path), _read_ledger)


def is_listed(path: Path) -> bool:
    """Whether fgos has ever written a file of this name in this folder."""
    return _line("", path.name) in _read_ledger(path.parent)


def write_ours(path: Path, content: bytes) -> None:
    """Replace a file, and enter it in the ledger. The caller has seen to what was there."""
    with atomic_path(path) as partial:
        partial.write_bytes(content)
        _add_line(path.parent, hashlib.sha256(content).hexdigest(), path.name)


def claim(path: Path) -> None:
    """Enter a file in the ledger as it is now, once all that it holds is safe elsewhere."""
    _add_line(path.parent, file_digest(path), path.name)


def claim_folder(option: str, folder: Path) -> None:
    """Take a whole folder for a command's work: one that is empty, or that it took before."""
    folder.mkdir(parents=True, exist_ok=True)
    if _line("folder", ".") in _read_ledger(folder):
        return
    if not all(map(is_stray, folder.iterdir())) and not (folder / DEMO_MARKER).exists():
        raise FGOSError(f"{folder} holds other files. Give {option} a new or empty folder.")
    _add_line(folder, "folder", ".")


def _each(outputs: Outputs) -> Iterator[tuple[str, Path]]:
    for option, paths in outputs.items():
        if isinstance(paths, str | Path):
            paths = [paths]
        for path in paths or ():
            yield option, Path(path)


def _place(path: Path) -> Path:
    """With links resolved, but for the last part: it is a link itself that gets replaced."""
    return Path(os.path.realpath(path.parent), path.name)


def _check_replaceable(option: str, path: Path, ledgers: ReadLedger) -> None:
    place = _place(path)
    if os.path.lexists(place) and not _is_ours(place, ledgers):
        raise FGOSError(
            f"{option} would overwrite {path}, which fgos did not write, or which has been "
            f"changed since. Move or delete it, or choose another {option}."
        )


def _is_ours(place: Path, ledgers: ReadLedger) -> bool:
    if not place.is_file():
        return False
    if not place.stat().st_size:
        return True
    folder, digest = place.parent, file_digest(place)
    listed = False
    for home, name in ((folder, place.name), (folder.parent, f"{folder.name}/{place.name}")):
        ledger = ledgers(home)
        if _line(digest, name) in ledger:
            return True
        listed = listed or _line("", name) in ledger
    return not listed and written_without_ledger(place)


def _read_ledger(folder: Path) -> bytes:
    try:
        return (folder / LEDGER).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise FGOSError(f"{folder / LEDGER} cannot be read: {error.strerror}.") from None


def _line(digest: str, name: str) -> bytes:
    """The name is in quotes, so no line is part of another, and a search of the bytes will do."""
    return f"{digest} {json.dumps(printable(name))}".encode()


def _add_line(folder: Path, digest: str, name: str) -> None:
    line = _line(digest, name)
    if line not in _read_ledger(folder):
        with open(folder / LEDGER, "ab") as ledger:
            ledger.write(line + b"\n")
            ledger.flush()
            os.fsync(ledger.fileno())


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The same for every link to a file, and every spelling of its name."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network drives number no files.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
