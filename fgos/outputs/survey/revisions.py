"""Issued revisions: numbered folders under ``survey/`` that are written once."""

import json
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from ... import __version__
from ...errors import FGOSError
from ...io.files import file_digest, write_json, write_text
from ...io.listing import some
from .findings import Survey

FOLDER = "survey"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
LAST = ".last-revision"  # so that a number is not used again after its folder is sent away


@dataclass(frozen=True)
class Revision:
    number: int
    folder: Path
    issued: str  # ISO 8601; empty if its manifest is lost
    inspector: str
    files: dict[str, Path]  # by format
    hashes: dict[str, str]  # by file name

    @property
    def intact(self) -> bool:
        """Whether its files are still as they were issued."""
        try:
            found = {name: file_digest(self.folder / name) for name in self.hashes}
        except FGOSError:
            return False
        return bool(found) and found == self.hashes


def lock(results: Path) -> FileLock:
    """Held while anything under ``survey/`` is written."""
    return FileLock(results / FOLDER / ".lock")


def revisions(results: str | Path) -> list[Revision]:
    """Those that were issued from a folder of results, oldest first."""
    found = []
    for folder in Path(results, FOLDER).glob("revision-*"):
        if match := re.fullmatch(r"revision-([0-9]+)", folder.name):
            issued, inspector, hashes = "", "", {}
            with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
                issued, inspector = manifest["issued"], manifest["details"]["inspector"]
                hashes = {Path(name).name: digest for name, digest in manifest["files"].items()}
            files = {Path(name).suffix[1:]: folder / name for name in hashes}
            found.append(Revision(int(match[1]), folder, issued, inspector, files, hashes))
    return sorted(found, key=lambda revision: revision.number)


def next_number(results: Path) -> int:
    numbers = [0, *(revision.number for revision in revisions(results))]
    with suppress(FileNotFoundError, ValueError):
        numbers.append(int((results / FOLDER / LAST).read_text()))
    return max(numbers) + 1


def check_ready(survey: Survey) -> None:
    if waiting := [photograph.result.image for photograph in survey.unreviewed]:
        raise FGOSError(
            f"A draft cannot be issued. Not yet reviewed: {some(waiting)}. Finish in fgos review."
        )
    if not any(photograph.assessed for photograph in survey.photographs):
        raise FGOSError("There is nothing to issue: every photograph failed or is to be retaken.")
    if not survey.details.inspector.strip():
        raise FGOSError("An issued survey names its inspector. Give one, as with --inspector.")


@contextmanager
def freezing(results: Path, survey: Survey) -> Iterator[Path]:
    """Yield an empty folder, which becomes the revision whole or not at all. Hold the lock."""
    partial = results / FOLDER / ".partial-revision"
    shutil.rmtree(partial, ignore_errors=True)  # from a run that was killed
    partial.mkdir()
    try:
        yield partial
        manifest = {
            "format_version": FORMAT_VERSION,
            "revision": survey.revision,
            "issued": survey.made.isoformat(timespec="seconds"),
            "software": f"mmseg-fgos {__version__}",
            "details": msgspec.to_builtins(survey.details),
            "classes": survey.scheme and asdict(survey.scheme),
            "files": {path.name: file_digest(path) for path in sorted(partial.iterdir())},
            "photographs": [
                {
                    "image": result.image,
                    "sha256": result.sha256,
                    "photograph_sha256": result.photograph_sha256,
                    "review": result.review,
                    "settings": result.settings,
                    "scale": result.plane and result.plane.to_json(),
                    "edits": result.edits,
                }
                for result in (photograph.result for photograph in survey.photographs)
            ],
        }
        write_json(partial / MANIFEST, manifest)
        folder = partial.rename(results / FOLDER / f"revision-{survey.revision}")
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    write_text(results / FOLDER / LAST, f"{survey.revision}\n")
    for path in folder.iterdir():
        with suppress(OSError):  # some network drives and memory cards have no permissions
            path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o444)
