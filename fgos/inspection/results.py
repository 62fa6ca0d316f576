"""What is known of one photograph, and where its files lie."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import FGOSError
from ..measurement.measurement import Crack

FORMAT_VERSION = 1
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
    "record": "records/{}.json",
}
FOLDERS = frozenset(pattern.split("/")[0] for pattern in FILES.values())


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        version = content.pop("format_version")
        newer = version > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError):
        raise FGOSError(f"{path} is damaged. Delete it, or choose another --out.") from None
    if newer:
        raise FGOSError(
            f"{path} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade mmseg-fgos, or choose another --out."
        )
    return content


@dataclass
class Result:
    """One photograph, or one mask. ``image`` is its name in the tables and the report."""

    image: str
    source: Path
    out: Path
    name: str  # the stem of its files under ``out``
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    mm_per_px: float | None = None
    file_mm_per_px: float | None = None
    width_px: int | None = None
    height_px: int | None = None
    scales: list[float] = field(default_factory=list)
    totals: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    sha256: str | None = None
    files: list[str] = field(default_factory=list)  # keys of FILES

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "cracks detected" if self.totals["cracks"] else "none detected"

    @property
    def cracks(self) -> list[Crack]:
        """Read on demand: the centrelines of a thousand photographs are not kept in memory."""
        if self.error:
            return []
        return [Crack(**crack) for crack in read_versioned(self.path("record"))["cracks"]]

    def relative(self, kind: str) -> str:
        return FILES[kind].format(self.name)

    def path(self, kind: str) -> Path:
        """Where its "mask", "overlay", "centrelines", "geotiff" or "geojson" is."""
        return self.out / self.relative(kind)


@dataclass
class Inspection:
    """The outcome of one call. The tables and the report also hold those of earlier calls."""

    results: list[Result]
    reused: int  # how many of them were up to date
    warnings: list[str]
    report: Path

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if result.error]
