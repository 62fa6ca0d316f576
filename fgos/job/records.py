"""What is stored of a photograph: its entry in the job, and the record of what was found in it."""

import hashlib
import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote_to_bytes

import msgspec
import numpy as np
from msgspec import Struct

from .. import __version__
from ..io.exif import Capture
from ..measurement.crack import Crack
from ..measurement.plane import Plane
from ..measurement.scale import Markers, Scale
from .layout import MANY

Polygon = list[list[float]]
Bridges = list[list[list[int]]]  # two pixels each, as [x, y], that belong to one crack


def plain(value: Any) -> Any:
    """For msgspec, which knows none of NumPy's types."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise NotImplementedError(f"{type(value)} cannot be stored")


def fingerprint(*content: object) -> str:
    """A short digest of anything that can be stored."""
    encoded = msgspec.msgpack.encode(content, enc_hook=plain, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]


def source_digest(*parts: str) -> str:
    """Of the code in these parts of fgos."""
    package = Path(__file__).parents[1]
    files = sorted(file for part in parts for file in (package / part).glob("*.py"))
    return fingerprint([file.read_bytes() for file in files])


@cache
def code_version() -> str:
    """Changes with any of the code that a mask or its figures depend on."""
    parts = ("io", "measurement", "detection", "job", "pipeline")
    return fingerprint(__version__, source_digest(*parts))


def file_stamp(path: Path) -> str | None:
    """Changes when the file is written or replaced. None if there is no file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


class Layer(StrEnum):
    CRACKS = "cracks"
    DOUBTFUL = "doubtful"
    REJECTED = "rejected"
    SHORT = "short"  # a crack under the job's shortest length. It is stored among the cracks


class NoteKind(StrEnum):
    RUN = "run"  # how the file was read, or looked at
    SCALE = "scale"
    PAINTED = "painted"  # its mask was corrected in an image editor
    UNUSABLE_MASK = "unusable mask"  # changed in an image editor, and left alone
    VERDICT = "verdict"  # one that no longer stands
    DOUBTFUL = "doubtful"
    GAUGE = "gauge"
    REMARK = "remark"  # a person's note that has lost its crack
    SHORT = "short"


class Note(Struct, frozen=True):
    """Something that the user should know of a photograph."""

    kind: NoteKind
    text: str

    def __str__(self) -> str:
        return self.text


class Place(Struct, frozen=True):
    """Where a file was last seen. Both paths are percent-encoded: a name need not be valid text."""

    relative: str  # to the results, so that they and the photographs can move together
    absolute: str  # so that either can move alone

    @classmethod
    def of(cls, path: Path, out: Path) -> Self:
        folder, name = os.path.split(path)
        ending = quote(os.fsencode(name))
        return cls(*(posixpath.join(text, ending) for text in _folder_texts(folder, out)))

    def paths(self, out: Path) -> tuple[Path, ...]:
        """Where the file may be now."""
        return _paths(self.relative, self.absolute, out)


@lru_cache(MANY)
def _folder_texts(folder: str, out: Path) -> list[str]:
    relative = folder
    with suppress(ValueError):  # on another drive
        relative = os.path.relpath(folder, out)
    return [quote(os.fsencode(Path(text).as_posix())) for text in (relative, folder)]


@lru_cache(MANY)
def _paths(relative: str, absolute: str, out: Path) -> tuple[Path, ...]:
    texts = (os.fsdecode(unquote_to_bytes(text)) for text in (relative, absolute))
    distinct = dict.fromkeys(os.path.normpath(os.path.join(out, text)) for text in texts)
    return tuple(map(Path, distinct))


class InputFile(Struct, frozen=True):
    places: tuple[Place, ...]  # the latest first, and then its copies
    sha256: str | None = None  # None if it could not be read

    def paths(self, out: Path) -> list[Path]:
        return [path for place in self.places for path in place.paths(out)]

    def path(self, out: Path) -> Path:
        """The first of its places that has a file, or else the latest."""
        paths = self.paths(out)
        if len(paths) == 1:
            return paths[0]
        return next(filter(os.path.isfile, paths), paths[0])


class Scales(Struct, frozen=True):
    """What runs were told, and found, of a photograph's millimetres. An edit outranks it all."""

    given: Plane | None = None  # by --mm-per-px
    own: Plane | None = None  # a GeoTIFF's
    marker_mm: float | None = None  # None if no marker is looked for
    markers: Markers | None = None
    chosen: Scale = Scale(None)

    @property
    def sheets(self) -> list[Polygon]:
        """The markers' paper, which is never crack."""
        return list(self.markers.regions) if self.markers else []


class Entry(Struct, frozen=True, kw_only=True):
    """A photograph of the job, known by its content. With ``fgos measure``, a mask."""

    id: str
    name: str  # the stem of its files among the results
    image: str  # its name in the tables
    source: InputFile
    photograph: InputFile | None = None  # the source itself, or the photograph of a mask
    is_mask: bool = False
    contents: list[str] = []  # digests of the files, and of the pixels, that are this picture
    size: tuple[int, int] | None = None  # (H, W), upright; None if it never gave a result
    capture: Capture = Capture()
    geo: list[str] = []  # which of "geotiff" and "geojson" it gives
    sidecars: str = ""  # a digest of the files beside it that were read with it
    scales: Scales = Scales()
    error: str | None = None


class Run(Struct, frozen=True, kw_only=True):
    """How a photograph's mask was made."""

    key: str = ""  # of all that it depends on: the same key gives the same mask
    basis: str = ""  # of the mask itself; empty if that is lost
    settings: dict[str, Any] = {}
    scales: list[float] = []
    second_opinion: str | None = None
    notes: list[str] = []
    probability: str = ""  # the SHA-256 of its file of probabilities, if it has one

    @property
    def lacked_dinov2(self) -> bool:
        """The column ``second_opinion`` says so with this word, and then gives the reason."""
        return (self.second_opinion or "").startswith("unavailable")


@dataclass(frozen=True)
class Piece:
    """A measured crack, or something that was taken for one."""

    crack: Crack
    layer: Layer
    edited: str = ""
    final: bool = True  # whether it was measured as a crack would be, with the photograph
    belief: float = 1.0  # how surely the second opinion takes it for a crack

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.crack.left_px, self.crack.top_px, self.crack.right_px, self.crack.bottom_px


class Contents(Struct, frozen=True):
    pieces: list[Piece] = []
    retired: dict[str, int] = {}  # by box, the numbers that an undo may bring back
    bridges: Bridges = []  # those that hold after the edits


class Record(Struct, frozen=True, kw_only=True):
    """What was found in a photograph, and what the edits made of it. Pixels are packed regions."""

    run: Run
    found: bytes | None  # the layers before any edit; None if a migrated folder had lost them
    belief: bytes | None = None  # how surely the second opinion takes each pixel for a crack
    bridges: Bridges | None = None  # before any edit; None if each piece is taken as it is
    sheets: list[Polygon] = []
    geometry: str = ""  # of the run, sheets and edits that the next two follow from
    layers: bytes | None = None
    contents: Contents = Contents()

    @property
    def provisional(self) -> bool:
        """Whether a crack was measured while its photograph was away."""
        pieces = self.contents.pieces
        return any(piece.layer == Layer.CRACKS and not piece.final for piece in pieces)


class Written(Struct, frozen=True):
    """What a photograph's files showed when they were last written."""

    name: str
    revision: str = ""
    geometry: str = ""  # of its mask
    drawing: str = ""
    picture: str = ""  # empty if they were drawn while the photograph was away
    mask_stamp: str = ""
    mask_pixels: str = ""


def picture_key(entry: Entry) -> str:
    """Changes whenever the picture under the cracks does."""
    return fingerprint(entry.id, (entry.photograph or entry.source).sha256 if entry.is_mask else "")


def drawing_key(record: Record, short: Sequence[int] = ()) -> str:
    """Changes whenever what is drawn on the picture does."""
    cracks = (piece.crack for piece in record.contents.pieces if piece.layer == Layer.CRACKS)
    labels = [(crack.crack, crack.x_px, crack.y_px) for crack in cracks if crack.crack not in short]
    return fingerprint(record.geometry, labels)
