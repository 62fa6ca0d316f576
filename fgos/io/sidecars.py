"""The small files beside a picture that say how it is turned, or where it lies on the map."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .listing import CAMERA_SUFFIXES, RAW_SUFFIXES, fold
from .orientation import orientation_in_xmp

_MAX_BYTES = 8 << 20


def sidecars(path: Path) -> list[Path]:
    """Every file beside a picture that may change how it is read."""
    files = [xmp_file(path), world_file(path), gdal_file(path)]
    if any(files[1:]):
        files.append(projection_file(path))
    return [file for file in files if file]


class SidecarFinder:
    """``sidecars`` for many pictures. Each folder is listed once, since most have none."""

    def __init__(self) -> None:
        self._stems: dict[str, Counter[str]] = {}

    def __call__(self, path: Path) -> list[Path]:
        folder, name = os.path.split(path)
        if folder not in self._stems:
            self._stems[folder] = Counter()
            with suppress(OSError):
                self._stems[folder].update(map(_first_part, os.listdir(folder)))
        alone = self._stems[folder][_first_part(name)] == 1
        return [] if alone else sidecars(path)


def _first_part(name: str) -> str:
    return fold(name.partition(".")[0])


def world_file(path: Path) -> Path | None:
    """Six numbers that place a picture on a map: a.tfw, a.tifw or a.wld for a.tif."""
    suffix = path.suffix.lower()
    return _beside(path, (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld"))


def projection_file(path: Path) -> Path | None:
    return _beside(path, (".prj", f"{path.suffix}.prj"))


def gdal_file(path: Path) -> Path | None:
    """GDAL's, if it places the picture. QGIS leaves one that holds only statistics."""
    file = _beside(path, (f"{path.suffix}.aux.xml",))
    return file if file and re.search(rb"<(SRS|GeoTransform)\b", read_sidecar(file)) else None


def xmp_file(path: Path) -> Path | None:
    """a.jpg.xmp; or a.xmp, if that is about this file and no other of the same stem."""
    if own := _beside(path, (f"{path.suffix}.xmp",)):
        return own
    shared = _beside(path, (".xmp",))
    if shared is None:
        return None
    suffix = path.suffix.lower()
    if named := re.search(rb"SidecarForExtension\W+(\w+)", read_sidecar(shared)):
        return shared if f".{named[1].decode().lower()}" == suffix else None
    # It is about the original, from which an export or a mask was made upright.
    for originals in (RAW_SUFFIXES, CAMERA_SUFFIXES, (".tif", ".tiff")):
        if suffix in originals:
            break
        if _beside(path, originals):
            return None
    return shared


def sidecar_orientation(path: Path) -> int | None:
    """Photo managers record a rotation there, and leave the photograph's file as it is."""
    file = xmp_file(path)
    return orientation_in_xmp(read_sidecar(file)) if file else None


def read_sidecar(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_MAX_BYTES)


def _beside(path: Path, endings: Iterable[str]) -> Path | None:
    stem = os.path.splitext(path)[0]
    for ending in endings:
        for name in (stem + ending, stem + ending.upper()):
            if os.path.isfile(name):
                return Path(name)
    return None
