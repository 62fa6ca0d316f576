"""What a survey says, worked out once so that its PDF, spreadsheet and drawing agree."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ...errors import FGOSError
from ...io.files import file_digest
from ...job.job import Job
from ...job.results import RETAKE, UNREVIEWED, Result
from ...site.classes import CHECK_ON_SITE, NO_SCALE, Scheme, Verdict, Width, governing_width
from ...site.details import Details

UNCLASSED = "not classed"
RED, BLUE, PINK, VIOLET = "#d92020", "#00a6e0", "#f5329b", "#7c2ae0"
# From narrow to wide. Each is dark enough to carry a white number.
RAMP = ("#1b8a4b", "#7d9a00", "#c99700", "#ea6c00", "#d92020", "#7a0c2e")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Finding:
    """One crack."""

    row: dict[str, Any]  # of cracks.csv, with its centrelines
    width: Width | None
    verdict: Verdict | None

    @property
    def number(self) -> int:
        return self.row["crack"]

    @property
    def length_mm(self) -> float | None:
        return self.row.get("length_mm")

    @property
    def label(self) -> str:
        if self.verdict:
            return self.verdict.label
        return UNCLASSED if self.width else NO_SCALE


@dataclass(frozen=True)
class Photograph:
    result: Result
    cracks: list[Finding]
    doubtful: list[dict[str, Any]]  # rows that nobody has restored or dismissed
    file_problem: str  # if the photograph's file is no longer the one that was measured

    @property
    def assessed(self) -> bool:
        """Whether it counts. One that failed, or is to be retaken, says nothing of the surface."""
        return not self.result.error and self.result.review != RETAKE

    @property
    def unreviewed(self) -> bool:
        return self.assessed and self.result.review == UNREVIEWED

    @property
    def state(self) -> str:
        if self.result.error:
            return "could not be inspected"
        words = {UNREVIEWED: "not reviewed", RETAKE: "to be retaken"}
        return words.get(self.result.review, self.result.review)

    @property
    def to_check(self) -> list[dict[str, Any]]:
        """The doubtful pieces that are long or wide enough to matter."""
        return [row for row in self.doubtful if row.get("check")]

    @property
    def length_mm(self) -> float | None:
        if self.result.plane is None or not self.assessed:
            return None
        return sum(crack.length_mm or 0 for crack in self.cracks)

    @property
    def widest(self) -> Finding | None:
        gauged = (crack for crack in self.cracks if crack.width)
        return max(gauged, key=lambda crack: crack.width.mm if crack.width else 0, default=None)


@dataclass(frozen=True)
class Total:
    """A line of the table of length by class."""

    label: str
    widths: str
    colour: str
    cracks: int
    length_mm: float | None  # None if none of its cracks has a scale


@dataclass(frozen=True)
class Survey:
    details: Details
    scheme: Scheme | None
    photographs: list[Photograph]
    made: datetime
    revision: int | None = None

    @cached_property
    def cracks(self) -> list[Finding]:
        return [crack for photograph in self.photographs for crack in photograph.cracks]

    @property
    def unreviewed(self) -> list[Photograph]:
        return [photograph for photograph in self.photographs if photograph.unreviewed]

    @property
    def draft(self) -> bool:
        return bool(self.unreviewed)

    @property
    def standing(self) -> str:
        if self.draft:
            return f"DRAFT: {count(len(self.unreviewed), 'photograph')} not reviewed"
        return "Reviewed, not issued" if self.revision is None else f"Revision {self.revision}"

    @cached_property
    def colours(self) -> dict[str, str]:
        """By label, in the order of the table of length by class."""
        if self.scheme is None:
            return {UNCLASSED: RED, NO_SCALE: PINK}
        last = len(self.scheme.limits_mm)
        top = len(RAMP) - (1 if last > 4 else 2)
        ramp = {
            label: RAMP[round(n * top / last) if last else top]
            for n, label in enumerate(self.scheme.labels)
        }
        return ramp | {CHECK_ON_SITE: VIOLET, NO_SCALE: PINK}

    @cached_property
    def totals(self) -> list[Total]:
        """Each crack counts whole, under the class of its width."""
        widths = {
            CHECK_ON_SITE: "uncertainty spans a limit",
            NO_SCALE: "measured in pixels only",
            UNCLASSED: "any",
        }
        if self.scheme:
            widths |= zip(self.scheme.labels, self.scheme.ranges, strict=True)
        cracks = Counter(crack.label for crack in self.cracks)
        lengths: dict[str, float] = {label: 0 for label in self.colours if not cracks[label]}
        for crack in self.cracks:
            if crack.length_mm is not None:
                lengths[crack.label] = lengths.get(crack.label, 0) + crack.length_mm
        return [
            Total(label, widths[label], colour, cracks[label], lengths.get(label))
            for label, colour in self.colours.items()
            if cracks[label] or label != NO_SCALE
        ]


def inputs(result: Result) -> list[tuple[Path, str | None]]:
    """The files that it was made from, with their hashes: a photograph, a mask, or both."""
    if result.photograph is None or result.photograph == result.source:
        return [(result.source, result.sha256)]
    return [(result.source, result.sha256), (result.photograph, result.photograph_sha256)]


def _file_problem(result: Result) -> str:
    try:
        if result.error or all(file_digest(path) == digest for path, digest in inputs(result)):
            return ""
    except FGOSError:
        return "Its file was not found, so its hash could not be checked."
    return "Its file has changed since it was measured."


def _by_name(result: Result) -> list[str | int]:
    """As the review app lists them: whatever the case, and IMG_9 before IMG_10."""
    parts = re.split(r"(\d+)", result.image.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def read_photographs(job: Job, scheme: Scheme | None) -> list[Photograph]:
    photographs = []
    for result in sorted(job.results(), key=_by_name):
        photograph = Photograph(result, [], [], _file_problem(result))
        if photograph.assessed:
            for row in sorted(result.rows(), key=lambda row: row["crack"]):
                verdict = scheme.classify_row(row) if scheme else None
                photograph.cracks.append(Finding(row, governing_width(row), verdict))
            photograph.doubtful.extend(result.rows("doubtful"))
        photographs.append(photograph)
    if not photographs:
        raise FGOSError(f"{job.out} holds no photographs. Run fgos predict first.")
    return photographs
