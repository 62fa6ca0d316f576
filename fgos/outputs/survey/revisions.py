"""Issued revisions: numbered folders that are written once.

No run can make one again, so each is kept under ``edits/revisions/``. People open and send the
copy under ``survey/``.
"""

import hashlib
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ... import __version__
from ...errors import FGOSError
from ...io.files import atomic_path, file_digest, write_json, write_text
from ...job.layout import REVISIONS, SURVEY
from . import statements
from .findings import Survey
from .rows import crack_rows, defect_row, photograph_row

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
LAST = ".last-revision"  # so that a number is not used again after its folders are taken away


class _Signer(msgspec.Struct):
    inspector: str = ""


class _Manifest(msgspec.Struct):
    """What is read back from a manifest."""

    issued: str = ""  # ISO 8601
    details: _Signer = msgspec.field(default_factory=_Signer)
    files: dict[str, str] = {}  # their SHA-256, by name
    content: str = ""  # see ``content_digest``


@dataclass(frozen=True)
class Revision:
    number: int
    folder: Path
    issued: str  # empty if its manifest is lost
    inspector: str
    hashes: dict[str, str]  # by file name
    content: str

    @property
    def files(self) -> dict[str, Path]:
        """By format."""
        return {Path(name).suffix[1:]: self.folder / name for name in self.hashes}

    @property
    def intact(self) -> bool:
        """Whether its files are still as they were issued."""
        try:
            found = {name: file_digest(self.folder / name) for name in self.hashes}
        except FGOSError:
            return False
        return bool(found) and found == self.hashes


def _revisions_in(parent: Path) -> dict[int, Revision]:
    found = {}
    for folder in parent.glob("revision-*"):
        if match := re.fullmatch(r"revision-([0-9]+)", folder.name):
            try:
                read = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Manifest)
            except (OSError, ValueError, msgspec.DecodeError):
                read = _Manifest()
            hashes = {Path(name).name: digest for name, digest in read.files.items()}
            number, inspector = int(match[1]), read.details.inspector
            found[number] = Revision(number, folder, read.issued, inspector, hashes, read.content)
    return found


def revisions(results: str | Path) -> list[Revision]:
    """Those that were issued from a folder of results, oldest first."""
    found = _revisions_in(Path(results, REVISIONS)) | _revisions_in(Path(results, SURVEY))
    return [found[number] for number in sorted(found)]


def _protect(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):  # some network drives and memory cards have no permissions
            path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o444)


def _copy(revision: Revision, parent: Path) -> None:
    with atomic_path(parent / revision.folder.name) as partial:
        partial.mkdir()
        for name in (*revision.hashes, MANIFEST):
            shutil.copyfile(revision.folder / name, partial / name)
    _protect(parent / revision.folder.name)


def next_number(results: Path) -> int:
    numbers = [0, *(revision.number for revision in revisions(results))]
    for parent in (SURVEY, REVISIONS):
        with suppress(FileNotFoundError, ValueError):
            numbers.append(int((results / parent / LAST).read_text(encoding="ascii")))
    return max(numbers) + 1


def keep_both_copies(results: Path) -> None:
    """Copy each intact revision to whichever of its two places lacks it. Hold the lock."""
    for source, target in ((SURVEY, REVISIONS), (REVISIONS, SURVEY)):
        there = _revisions_in(results / target)
        for number, revision in _revisions_in(results / source).items():
            if number not in there and revision.intact:
                _copy(revision, results / target)


def content_digest(survey: Survey) -> str:
    """Of all that a survey says but its date and number. An edit and its undo leave it the same."""
    schedule = survey.schedule
    said: list[Any] = [
        survey.details,
        survey.logo,
        crack_rows(survey),
        [defect_row(defect) for defect in schedule.defects],
        [photograph_row(survey, result) for result in survey.results],
        [(result.outline, result.excluded) for result in survey.assessed],
        [(crack.label, crack.gauges) for crack in schedule.cracks],
        [(plan.title, plan.picture, plan.pins) for plan in survey.plans],
        statements.terms(survey),
        str(survey.shortest),
    ]
    digest = hashlib.sha256(repr(said).encode(errors="replace"))
    lines = [line for crack in schedule.cracks for line in crack.centrelines]
    for line in (*lines, *(line for defect in schedule.defects for line in defect.outlines)):
        digest.update(np.round(line).astype("<i8").tobytes())
    return digest.hexdigest()


def current_revision(results: Path, survey: Survey) -> Revision | None:
    """The latest revision, if it says just what the survey says now."""
    for latest in revisions(results)[-1:]:
        if not survey.draft and latest.content == content_digest(survey) and latest.intact:
            return latest
    return None


def _manifest(survey: Survey, folder: Path) -> dict[str, Any]:
    photographs = []
    for result in survey.results:
        place = survey.schedule.place_of(result.name)
        plane = place[1].plane if place else None
        photographs.append(
            {
                "image": result.image,
                "sha256": result.sha256,
                "photograph_sha256": result.photograph_sha256,
                "review": result.review,
                "settings": result.settings,
                "scale": plane and plane.to_json(),
                "edits": result.edits,
            }
        )
    return {
        "format_version": FORMAT_VERSION,
        "revision": survey.revision,
        "issued": survey.made.isoformat(timespec="seconds"),
        "software": f"mmseg-fgos {__version__}",
        "details": survey.details,
        "classes": survey.schedule.scheme,
        "content": content_digest(survey),
        "files": {path.name: file_digest(path) for path in sorted(folder.glob("[!.]*"))},
        "photographs": photographs,
    }


@contextmanager
def freezing(results: Path, survey: Survey) -> Iterator[Path]:
    """Yield an empty folder, which becomes the revision whole or not at all. Hold the lock."""
    folder = results / REVISIONS / f"revision-{survey.revision}"
    with atomic_path(folder) as partial:
        partial.mkdir()
        yield partial
        write_json(partial / MANIFEST, msgspec.to_builtins(_manifest(survey, partial)))
    _protect(folder)
    write_text(results / REVISIONS / LAST, f"{survey.revision}\n")
    keep_both_copies(results)
