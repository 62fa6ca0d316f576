"""Where things lie in a folder of results."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec

from ..errors import FGOSError
from ..io.files import check_version, write_json

FORMAT_VERSION = 3  # of the folder
EXPORT_VERSION = 1  # of the files that others read: centrelines, GeoJSON and the report's details

MANY = 1 << 14  # paths to remember: making them is most of the work of listing a large job

MARKER = "fgos-results.json"
EDITS = "edits"  # all that no run can make again
DATABASE = f"{EDITS}/job.sqlite"
SURVEY = "survey"  # the documents
REVISIONS = f"{EDITS}/revisions"
CACHE = "records/cache.sqlite"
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
    "probability": "records/probability/{}.png",
}
TILES = "report/tiles"
FOLDERS = frozenset(pattern.split("/")[0] for pattern in FILES.values())


class _Marker(msgspec.Struct):
    format_version: Annotated[int, msgspec.Meta(gt=0)]


def folder_version(out: Path) -> int | None:
    """None if its marker is lost. The database then says what it is."""
    try:
        version = msgspec.json.decode((out / MARKER).read_bytes(), type=_Marker).format_version
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        if (out / DATABASE).exists():
            return None
        raise FGOSError(
            f'{out / MARKER} is damaged. It should hold {{"format_version": 2}}.'
        ) from None
    check_version(out / MARKER, version, FORMAT_VERSION)
    return version


def mark_folder(out: Path) -> None:
    """From now on, earlier releases leave the folder alone."""
    write_json(out / MARKER, {"format_version": FORMAT_VERSION})


def is_results(folder: str | Path) -> bool:
    """Whether it holds a job. A copy of ``edits/`` is enough."""
    return any(os.path.isfile(Path(folder, name)) for name in (MARKER, DATABASE))


@lru_cache(MANY)
def file_of(out: Path, kind: str, name: str) -> Path:
    """One of a photograph's ``FILES``, or its folder of "tiles". Names are UTF-8 in any locale."""
    relative = f"{TILES}/{name}" if kind == "tiles" else FILES[kind].format(name)
    return out / os.fsdecode(relative.encode())
