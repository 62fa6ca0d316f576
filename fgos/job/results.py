"""What programs, pages and documents are told of a photograph. None of this is stored work."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..errors import FGOSError
from ..measurement.crack import Crack
from ..measurement.plane import Plane
from .edits import Review
from .layout import FILES, file_of
from .pieces import rank
from .records import Layer, Piece
from .summary import Summary, piece_row


class Status(StrEnum):
    CRACKS = "cracks detected"
    DOUBTFUL = "only doubtful marks"
    SHORT = "only short cracks"  # under the job's shortest length
    NONE = "none detected"
    FAILED = "failed"
    MISSING = "missing"  # the job has the photograph, but its result must be made again


@dataclass(kw_only=True)
class Result(Summary):
    """One photograph, or one mask, as it was when it was read."""

    id: str = ""  # by its content: it outlives renames and copies
    name: str  # the stem of its files under ``out``
    image: str  # its name in the tables and the report
    source: Path
    out: Path
    sha256: str | None = None
    photograph: Path | None = None  # ``source``, or the photograph of a mask that has one
    photograph_sha256: str | None = None
    width_px: int | None = None
    height_px: int | None = None
    captured: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    geo: list[str] = field(default_factory=list)  # which of "geotiff" and "geojson" it has
    error: str | None = None
    missing: bool = False
    lent: Plane | None = None  # a scale from other photographs, by which cracks are too short
    read_pieces: Callable[[], list[Piece]] = field(default=list, repr=False, compare=False)

    @property
    def status(self) -> Status:
        if self.error:
            return Status.MISSING if self.missing else Status.FAILED
        if self.totals["cracks"]:
            return Status.CRACKS
        if self.totals["doubtful"]:
            return Status.DOUBTFUL
        return Status.SHORT if self.totals["short"] else Status.NONE

    @property
    def signed_off(self) -> bool:
        return Review(self.review).signed_off

    @property
    def size(self) -> tuple[int, int]:
        """(H, W) of the upright picture."""
        if self.error or not (self.height_px and self.width_px):
            raise FGOSError(f"{self.image} has no result: {self.error}")
        return self.height_px, self.width_px

    @property
    def pieces(self) -> list[Piece]:
        """Read on demand: the centrelines of a thousand photographs are not kept in memory."""
        if self.error:
            return []
        return self.as_reported(self.read_pieces(), self.lent or self.plane, self.size)

    @property
    def cracks(self) -> list[Crack]:
        return [piece.crack for piece in self.pieces if piece.layer == Layer.CRACKS]

    def rows(self, layer: str = "cracks") -> list[dict[str, Any]]:
        """The rows of cracks.csv, with centrelines; or those of another ``Layer``.

        Doubtful pieces come with those worth a look first, and the others by number.
        """
        if layer not in tuple(Layer):
            raise FGOSError(f"{layer!r} is none of {', '.join(Layer)}.")
        pieces = [piece for piece in self.pieces if piece.layer == layer]
        if layer == Layer.DOUBTFUL:
            pieces.sort(key=lambda piece: rank(piece, self.size))
        return [self.row(piece) for piece in pieces]

    def row(self, piece: Piece) -> dict[str, Any]:
        return {"image": self.image, **piece_row(self, piece, self.size)}

    def summary_row(self) -> dict[str, Any]:
        """Its row of summary.csv."""
        row = {"image": self.image, "status": self.status}
        if self.error:
            return row | {"message": self.error}
        height, width = self.size
        own = ("mm_per_px", "second_opinion", "scale_source", "review", "changes", "note")
        capture = ("captured", "latitude", "longitude", "altitude_m")
        return {
            **self.totals,
            **row,
            "area_percent": round(100 * self.totals["area_px"] / width / height, 4),
            "image_width_px": width,
            "image_height_px": height,
            "mask": self.relative("mask"),
            **{key: self.settings.get(key) for key in ("weights", "threshold", "licence")},
            "scale": " ".join(f"{scale:g}" for scale in self.run.scales),
            "message": " ".join(note.text for note in self.notes),
            **{key: getattr(self, key) for key in (*own, *capture)},
        }

    def relative(self, kind: str) -> str:
        return FILES[kind].format(self.name)

    def path(self, kind: str) -> Path:
        """Where its "mask", "overlay", "centrelines", "probability", "geotiff" or "geojson" is."""
        return file_of(self.out, kind, self.name)


@dataclass
class Inspection:
    """The outcome of one call. The tables and the report also hold those of earlier calls."""

    results: list[Result]
    reused: int  # how many of them were up to date
    warnings: list[str]
    report: Path
    unwritten: list[str] = field(default_factory=list)  # why a table or the report is out of date
    cracks: int = 0  # in these results, each once however many of them show it

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if result.error]
