"""What is known of one photograph, and where its files lie."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import FGOSError
from ..measurement.crack import Crack
from ..measurement.plane import Plane

FORMAT_VERSION = 1  # of the files that others read: centrelines, GeoJSON and the report's details
MARKER = "fgos-results.json"
TABLES = ("cracks.csv", "summary.csv", "report.html")
FILES = {
    "mask": "masks/{}.png",
    "overlay": "overlays/{}.jpg",
    "centrelines": "centrelines/{}.json",
    "geotiff": "geo/{}.tif",
    "geojson": "geo/{}.geojson",
    "preview": "report/previews/{}.jpg",
    "layer": "report/layers/{}.png",
    "thumbnail": "report/thumbnails/{}.jpg",
    "details": "report/details/{}.js",
    "model": "records/model/{}.png",
    "probability": "records/probability/{}.png",
    "written": "records/written/{}.json",
    "edits": "edits/{}.json",
    "record": "records/{}.json",
}
TILES = "report/tiles"
FOLDERS = frozenset(pattern.split("/")[0] for pattern in FILES.values())

LAYERS = ("cracks", "doubtful", "rejected")
UNREVIEWED, ACCEPTED, FREE, RETAKE = REVIEWS = (
    "unreviewed",
    "accepted",
    "free of cracks",
    "retake",
)

Polygon = list[list[float]]


def is_results(folder: str | Path) -> bool:
    return os.path.isfile(Path(folder, MARKER))


def fingerprint(*content: object) -> str:
    """A short digest of anything that JSON can hold."""
    text = json.dumps(content, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Piece:
    """A measured crack, or something that was taken for one."""

    crack: Crack
    layer: str  # one of LAYERS
    edited: str = ""
    final: bool = True  # whether it was measured as a crack would be, with the photograph

    @property
    def box(self) -> tuple[int, int, int, int]:
        """No two connected pieces of a mask have the same box: they would have to cross."""
        return self.crack.left_px, self.crack.top_px, self.crack.right_px, self.crack.bottom_px


@dataclass(frozen=True)
class Contents:
    """The bulky part of a record, which is read only when it is needed."""

    pieces: list[Piece] = field(default_factory=list)
    retired: dict[str, int] = field(default_factory=dict)  # numbers that an undo may bring back


@dataclass
class Result:
    """One photograph, or one mask. ``image`` is its name in the tables and the report."""

    image: str
    source: Path
    out: Path
    name: str  # the stem of its files under ``out``
    error: str | None = None
    notes: list[str] = field(default_factory=list)  # warnings, for the user to read
    mm_per_px: float | None = None
    file_mm_per_px: float | None = None
    width_px: int | None = None
    height_px: int | None = None
    scales: list[float] = field(default_factory=list)
    totals: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    sha256: str | None = None
    files: list[str] = field(default_factory=list)  # keys of FILES

    # What else the run found
    photograph: Path | None = None  # ``source``, or the photograph of a mask that has one
    photograph_sha256: str | None = None
    captured: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    second_opinion: str | None = None
    run_notes: list[str] = field(default_factory=list)
    run_plane: Plane | None = None
    marker_mm: float | None = None
    marker: list[Polygon] = field(default_factory=list)  # the sheets, which are never crack
    marker_notes: list[str] = field(default_factory=list)

    # What follows from a person's edits
    plane: Plane | None = None
    review: str = UNREVIEWED
    note: str = ""
    edits: list[dict[str, Any]] = field(default_factory=list)
    changes: str = ""
    outline: Polygon | None = None
    excluded: list[Polygon] = field(default_factory=list)
    gauges: list[dict[str, Any]] = field(default_factory=list)
    crack_notes: dict[str, str] = field(default_factory=dict)  # by number
    mask_problem: str | None = None  # why a mask changed by hand cannot be used

    # Digests, by which each step knows whether the one before it has changed
    identity: str | None = None  # of the picture that edits belong to; it outlives new EXIF tags
    pixels_crc: int | None = None
    basis: str | None = None  # of the model's file; None in format 1, "" if it has no mask
    applied: str = ""  # of the file of edits
    geometry: str = ""  # of all that the mask depends on
    revision: str = ""  # of this whole record

    contents: Contents | None = field(default=None, repr=False, compare=False)

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "cracks detected" if self.totals["cracks"] else "none detected"

    @property
    def scale_source(self) -> str:
        return self.plane.source if self.plane else ""

    @property
    def signed_off(self) -> bool:
        return self.review in (ACCEPTED, FREE)

    @property
    def size(self) -> tuple[int, int]:
        """(H, W) of the upright picture."""
        if self.error or not (self.height_px and self.width_px):
            raise FGOSError(f"{self.image} has no result: {self.error}")
        return self.height_px, self.width_px

    @property
    def pieces(self) -> list[Piece]:
        """Read on demand: the centrelines of a thousand photographs are not kept in memory."""
        from .records import read_record

        if self.error:
            return []
        contents = self.contents or read_record(self.out, self.name, whole=True).contents
        return contents.pieces if contents else []

    @property
    def cracks(self) -> list[Crack]:
        return [piece.crack for piece in self.pieces if piece.layer == "cracks"]

    def rows(self, layer: str = "cracks") -> list[dict[str, Any]]:
        """The rows of cracks.csv, with centrelines; or the "doubtful" or "rejected" pieces."""
        from .figures import piece_row

        if layer not in LAYERS:
            raise FGOSError(f"{layer!r} is none of {', '.join(LAYERS)}.")
        return [piece_row(self, piece) for piece in self.pieces if piece.layer == layer]

    def relative(self, kind: str) -> str:
        return FILES[kind].format(self.name)

    def path(self, kind: str) -> Path:
        """Where its "mask", "overlay", "centrelines", "probability", "geotiff" or "geojson" is."""
        return self.out / self.relative(kind)


@dataclass
class Inspection:
    """The outcome of one call. The tables and the report also hold those of earlier calls."""

    results: list[Result]
    reused: int  # how many of them were up to date
    warnings: list[str]
    report: Path
    unwritten: list[str] = field(default_factory=list)  # why a table or the report is out of date

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if result.error]
