"""Bringing a folder of results of format 1 or 2 up to the present format.

Format 1 had a JSON record for each photograph in records/. Format 2 added the model's output in
records/model/, digests of what was written in records/written/, and a JSON file of edits for each
photograph in edits/. Every step here can be repeated, so a migration may be killed at any moment.
"""

import atexit
import hashlib
import io
import json
import os
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import cv2
import msgspec
import numpy as np
from filelock import FileLock
from msgspec import Meta, Struct, structs
from PIL import Image

from ..errors import FGOSError
from ..io.decoding import DECODING_ERRORS
from ..io.exif import Capture, read_capture
from ..io.files import atomic_path, check_version, file_digest, move, printable, remove
from ..io.guard import claim
from ..io.images import resize_image
from ..io.listing import is_conflicted_copy, is_stray
from ..measurement.crack import Crack
from ..measurement.plane import Plane
from ..measurement.regions import Region
from ..measurement.scale import Markers, Scale
from . import corrections, settings
from .cache import Cache
from .database import Database
from .edits import AnyEdit, Edit, Point, Review, Verdict, geometry_key, shaping, standing_verdict
from .layout import (
    CACHE,
    DATABASE,
    EDITS,
    FORMAT_VERSION,
    REVISIONS,
    SURVEY,
    file_of,
    folder_version,
    mark_folder,
)
from .marks import CRACK, DOUBTFUL, as_bridges
from .records import (
    Contents,
    Entry,
    InputFile,
    Layer,
    Piece,
    Place,
    Record,
    Run,
    Scales,
    Written,
    drawing_key,
    file_stamp,
    fingerprint,
    picture_key,
)
from .replay import replay

OLD_EDITS = f"{EDITS}/format-2"  # where the files of edits go, once they have been taken in
# Where format 2's details of a job are, after and before. They hold until others are stored.
OLD_DETAILS = (f"{OLD_EDITS}/{SURVEY}/job.json", f"{SURVEY}/job.json")
# The thresholds that shipped weights had by default, by the start of their SHA-256
DEFAULT_THRESHOLDS = {"2ff8517a": 0.3, "d6d3e71a": 0.6, "c06bcf2b": 0.3}
WITH_PROBES = ("d6d3e71a", "c06bcf2b")
_DAMAGE = (ValueError, OverflowError, msgspec.ValidationError)

Side = Annotated[int, Meta(gt=0, lt=10_000_000)]


class _Version(Struct):
    format_version: Annotated[int, Meta(gt=0)]


class _OldEdits(_Version):
    edits: list[dict[str, Any]]


class _OldSettings(Struct):
    weights: str | None = None
    weights_sha256: str = ""
    licence: str | None = None
    scale: list[float] | str = "auto"
    threshold: float | None = None
    min_area: int | None = None
    probe_sha256: str | None = None


class _OldRecord(_Version, kw_only=True):
    image: str
    source: Annotated[str, Meta(min_length=1)]
    error: str | None = None
    sha256: str | None = None
    width_px: Side | None = None
    height_px: Side | None = None
    mm_per_px: float | None = None
    file_mm_per_px: float | None = None
    scales: list[float] = []
    settings: dict[str, Any] = {}
    files: list[str] = []
    notes: list[str] = []
    cracks: list[dict[str, Any]] = []
    # Format 2
    photograph: str | None = None
    photograph_sha256: str | None = None
    captured: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    second_opinion: str | None = None
    run_notes: list[str] = []
    run_plane: dict[str, Any] | None = None
    marker_mm: float | None = None
    marker: list[Annotated[list[Point], Meta(min_length=1)]] = []
    marker_notes: list[str] = []
    edits: list[dict[str, Any]] = []
    identity: str | None = None
    pixels_crc: int | None = None
    basis: str | None = None
    applied: str = ""
    revision: str = ""
    retired: dict[str, int] = {}


class _OldPiece(Struct):
    centrelines: Annotated[list[Annotated[list[Point], Meta(min_length=1)]], Meta(min_length=1)]
    layer: Layer = Layer.CRACKS
    edited: str = ""
    final: bool = True


def is_due(out: Path) -> bool:
    """Whether the folder holds anything of an earlier format, such as a backup of its edits."""
    return folder_version(out) in (1, 2) or bool(_json_files(out / EDITS))


def migrate(out: Path, max_pixels: int) -> None:
    (out / "records/locks").mkdir(parents=True, exist_ok=True)
    with FileLock(out / "records/locks/folder"):
        _Migration(out, out, max_pixels).run()
        _keep_survey(out)
        mark_folder(out)
        _tidy(out)


def migrated_copy(out: Path, max_pixels: int) -> Path:
    """A temporary folder with the job's database and cache, for a reader. ``out`` is left alone."""
    home = Path(tempfile.mkdtemp(prefix="fgos-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    for name in (DATABASE, CACHE):
        if (out / name).exists():
            (home / name).parent.mkdir()
            shutil.copyfile(out / name, home / name)
    _Migration(out, home, max_pixels).run()
    return home


def _keep_survey(out: Path) -> None:
    """Copy the job's details and issued revisions to edits/, where a backup finds them."""
    issued = [*(out / SURVEY).glob("revision-*"), out / SURVEY / ".last-revision"]
    copies = {path: out / REVISIONS / path.name for path in issued}
    copies[out / OLD_DETAILS[1]] = out / OLD_DETAILS[0]
    for source, target in copies.items():
        if source.exists() and not target.exists():
            with atomic_path(target) as partial:
                copy = shutil.copytree if source.is_dir() else shutil.copyfile
                copy(source, partial)


def _tidy(out: Path) -> None:
    remove(out / OLD_DETAILS[1])
    for path in _json_files(out / "records"):
        remove(path)
    for name in ("records/model", "records/written"):
        remove(out / name)
    for path in _json_files(out / EDITS):
        (out / OLD_EDITS).mkdir(exist_ok=True)
        move(path, out / OLD_EDITS / path.name)


def _json_files(folder: Path) -> list[Path]:
    """Less the copies of changed centrelines, which have a digest in their names."""
    files = sorted(set(folder.glob("*.json")) - set(folder.glob(f"*.{'[0-9a-f]' * 12}.json")))
    return [path for path in files if not (is_stray(path) or is_conflicted_copy(path))]


def _read(path: Path, kind: Any) -> Any:
    """Raises ValueError if it is damaged. msgspec's own reader refuses a path's escaped bytes."""
    try:
        content = json.loads(path.read_bytes(), parse_constant=int)
        if isinstance(content, dict) and isinstance(content.get("format_version"), int):
            check_version(path, content["format_version"], FORMAT_VERSION)
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(error) from None


class _Migration:
    def __init__(self, out: Path, home: Path, max_pixels: int) -> None:
        self.out, self.max_pixels, self.claims = out, max_pixels, home == out
        self.database, self.cache = Database(home / DATABASE), Cache(home / CACHE)

    def run(self) -> None:
        # All edits are read first: nothing is written if any of them cannot be.
        edits = {path.stem: self._read_edits(path) for path in _json_files(self.out / EDITS)}
        records = {path.stem: self._read_record(path) for path in _json_files(self.out / "records")}
        for name, old in records.items():
            if old and old.edits and name not in edits and not self.database.path.exists():
                raise FGOSError(
                    f"{self.out / EDITS / name}.json is missing, and held a person's edits. Put it "
                    f"back or, to go on without them, delete records/{name}.json."
                )
        if not self.database.path.exists():
            self.database.create()
        known = {listed.entry.name for listed in self.database.listed()}
        names = records.keys() | {path.stem for path in _json_files(self.out / "records/written")}
        for name in sorted(names):
            old, own = records.get(name), []
            if old and not old.error:
                own = edits.get(name, {}).pop(old.identity or "", [])
            if printable(name) not in known:
                self._take_photograph(name, old, own)
        for by_picture in edits.values():
            self._hold(by_picture)
        self._take_settings([old for old in records.values() if old and not old.error])
        if self.claims:
            self._claim_tables()

    def _read_edits(self, path: Path) -> dict[str, list[Edit]]:
        """By the content of the picture that they were made on."""
        by_picture = defaultdict(list)
        try:
            for edit in _read(path, _OldEdits).edits:
                picture = msgspec.convert(edit.get("photograph"), str)
                by_picture[picture].append(msgspec.convert(edit, AnyEdit))
            fingerprint(by_picture)  # it can be stored
        except _DAMAGE:
            raise FGOSError(
                f"{path} is damaged. It holds a person's edits: put back a copy, or move it away."
            ) from None
        return by_picture

    def _read_record(self, path: Path) -> _OldRecord | None:
        """None if it is damaged. The photograph is then missing, until it is inspected again."""
        with suppress(*_DAMAGE):
            old = _read(path, _OldRecord)
            msgspec.convert(old.settings, _OldSettings)
            _pieces(old)
            fingerprint(structs.replace(old, source="", photograph=""))
            named = b"\0" not in os.fsencode(old.source + (old.photograph or ""))
            if named and (old.error or (old.width_px and old.height_px and old.sha256)):
                return old
        return None

    def _hold(self, by_picture: dict[str, list[Edit]]) -> None:
        """Edits without their record wait for their picture. What was accepted is not known."""
        for picture, edits in by_picture.items():
            self.database.hold_edits(picture, _lapse(edits, None))

    def _take_photograph(self, stem: str, old: _OldRecord | None, edits: list[Edit]) -> None:
        name, ledger = printable(stem), self._ledger(f"{stem}.json")
        if old is None:
            sha256 = ledger.get("source")
            source = InputFile((Place(".", "."),), sha256)
            contents = [sha256] if sha256 else []
            entry = Entry(
                id=fingerprint(stem.encode(errors="replace"), sha256),
                name=name,
                image=name,
                source=source,
                photograph=source,
                contents=contents,
            )
        else:
            entry = self._entry(name, old)
        written = self._written(entry, ledger)
        if old is None or old.error:
            self.cache.put("written", entry.id, written)
            self.database.put_entries([entry])
            return
        record, current = self._record(entry, old, edits, ledger)
        if old.basis is None and record.layers is not None:  # its mask has just been checked
            assert entry.size
            pixels = corrections.mask_digest(Region.unpack(record.layers).array(entry.size) > 0)
            digest = file_digest(file_of(self.out, "mask", name))
            written = self._written(entry, {"mask": digest, "pixels": pixels})
        if current:
            written = structs.replace(
                written,
                geometry=record.geometry,
                drawing=drawing_key(record),
                picture=picture_key(entry),
            )
        self.cache.put("written", entry.id, written)
        self.cache.put("record", entry.id, record)
        if edits:
            verdict = standing_verdict(edits) if record.found is not None else None
            self.database.put_work(entry, _lapse(edits, verdict), record)
        else:
            self.database.put_entries([entry])

    def _ledger(self, file: str) -> dict[str, str]:
        with suppress(FileNotFoundError, ValueError):
            return _read(self.out / "records/written" / file, dict[str, str])
        return {}

    def _entry(self, name: str, old: _OldRecord) -> Entry:
        def input_file(text: str, sha256: str | None) -> InputFile:
            return InputFile((Place.of(Path(os.path.normpath(self.out / text)), self.out),), sha256)

        source = input_file(old.source, old.sha256)
        entry = Entry(
            id=fingerprint(name, old.sha256),
            name=name,
            image=old.image,
            source=source,
            error=old.error,
        )
        if old.error:
            return entry
        assert old.height_px and old.width_px
        is_mask = "weights" not in old.settings
        photograph = None if is_mask else source
        if is_mask and old.photograph:
            photograph = input_file(old.photograph, old.photograph_sha256)
        capture = Capture(old.captured, old.latitude, old.longitude, old.altitude_m)
        if old.basis is None and not is_mask and source.path(self.out).is_file():
            capture = read_capture(source.path(self.out))
        contents = [photograph.sha256] if photograph and photograph.sha256 else []
        if old.pixels_crc is not None:
            contents.append(f"pixels-{old.pixels_crc:08x}")
        return structs.replace(
            entry,
            photograph=photograph,
            is_mask=is_mask,
            contents=contents,
            size=(old.height_px, old.width_px),
            capture=capture,
            geo=[kind for kind in ("geotiff", "geojson") if kind in old.files],
            scales=_scales(old),
        )

    def _record(
        self, entry: Entry, old: _OldRecord, edits: list[Edit], ledger: dict[str, str]
    ) -> tuple[Record, bool]:
        """With the figures as they were; and whether its mask and pictures show just that."""
        assert entry.size
        first = old.basis is None
        probability = file_of(self.out, "probability", entry.name)
        run = Run(
            basis=old.basis or str(old.sha256),
            settings=old.settings,
            scales=old.scales,
            second_opinion="off" if first and not entry.is_mask else old.second_opinion,
            notes=old.notes if first else old.run_notes,
            probability=file_digest(probability) if probability.is_file() else "",
        )
        contents = Contents(_pieces(old), old.retired)
        record = Record(run=run, found=None, sheets=entry.scales.sheets, contents=contents)
        geometry = geometry_key(run.basis, record.sheets, edits)
        found = self._model(entry, old)
        if found is not None:
            packed = Region.of(found).pack()
            marks = replay(found, as_bridges(None), run, record.sheets, shaping(edits))
            in_step = old.applied == self._edits_digest(entry.name) or not (edits or old.edits)
            record = structs.replace(
                record,
                found=packed,
                layers=marks.region.pack(),
                geometry=geometry if in_step else "",
            )
            return record, in_step and ledger.get("revision") == old.revision

        # Format 1 kept only the mask, which serves too where the model's output is lost.
        record = structs.replace(record, geometry=geometry)
        with suppress(FGOSError):
            path = file_of(self.out, "mask", entry.name)
            mask = corrections.read_painted(path, entry.size, self.max_pixels)
            cracks = [piece for piece in contents.pieces if piece.layer == Layer.CRACKS]
            if _fits(mask, cracks, file_of(self.out, "layer", entry.name)):
                packed, contents = Region.of(mask).pack(), Contents(cracks, old.retired)
                return structs.replace(record, found=packed, layers=packed, contents=contents), True
        return structs.replace(record, run=structs.replace(run, basis="")), False

    def _model(self, entry: Entry, old: _OldRecord) -> np.ndarray | None:
        """uint8 (H, W) layers from format 2's picture of them, if that is whole."""
        with suppress(FileNotFoundError):
            content = (self.out / "records/model" / f"{entry.name}.png").read_bytes()
            if hashlib.sha256(content).hexdigest() == old.basis:
                greys = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
                table = np.zeros(256, np.uint8)
                table[[255, 128]] = CRACK, DOUBTFUL
                if greys is not None and greys.shape == entry.size:
                    return cv2.LUT(greys, table)
        return None

    def _edits_digest(self, name: str) -> str:
        with suppress(FileNotFoundError):
            content = (self.out / EDITS / f"{name}.json").read_bytes()
            return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
        return ""

    def _written(self, entry: Entry, ledger: dict[str, str]) -> Written:
        """Enter in today's ledger those of its files that are as they were written."""
        mask, overlay = (file_of(self.out, kind, entry.name) for kind in ("mask", "overlay"))
        ours = [file_of(self.out, kind, entry.name) for kind in ("centrelines", *entry.geo)]
        written = Written(entry.name, mask_pixels=ledger.get("pixels", ""))
        if mask.is_file() and file_digest(mask) in (ledger.get("mask"), ledger.get("next_mask")):
            written = structs.replace(written, mask_stamp=file_stamp(mask) or "")
            ours.append(mask)
        if _is_plain_overlay(overlay):
            ours.append(overlay)
        for path in ours:
            if self.claims and path.is_file():
                claim(path)
        return written

    def _claim_tables(self) -> None:
        """Format 1 cannot tell whether a table was changed, so a copy of it is kept."""
        ledger = self._ledger(".tables.json")
        for name in ("summary.csv", "cracks.csv"):
            path = self.out / name
            if not path.is_file() or folder_version(self.out) not in (1, 2):
                continue
            if name not in ledger:
                corrections.keep_copy(self.out, path)
            if name not in ledger or file_digest(path) in ledger[name].split():
                claim(path)

    def _take_settings(self, records: list[_OldRecord]) -> None:
        """Those of the latest run, which is taken to have made the most unreviewed results."""
        if not records or settings.KEY in self.database.value_stamps():
            return
        runs = [old for old in records if not old.edits] or records
        kinds = [fingerprint(old.settings) for old in runs]
        last = runs[kinds.index(max(set(kinds), key=lambda kind: (kinds.count(kind), kind)))]
        used = msgspec.convert(last.settings, _OldSettings)
        chosen = settings.Settings(marker_mm=last.marker_mm, mask_min_area=used.min_area)
        if used.weights:
            default = DEFAULT_THRESHOLDS.get(used.weights_sha256[:8])
            own = settings.OwnFile(Path(used.weights).name, used.weights_sha256)
            declined = used.weights_sha256[:8] in WITH_PROBES and not used.probe_sha256
            chosen = settings.Settings(
                weights=Path(used.weights).stem if default else own,
                scale=None if isinstance(used.scale, str) else used.scale,
                threshold=None if used.threshold == default else used.threshold,
                second_opinion=False if declined else None,
                min_area=used.min_area,
                marker_mm=last.marker_mm,
            )
        self.database.update(settings.KEY, settings.Settings, chosen, lambda same: same)


def _pieces(old: _OldRecord) -> list[Piece]:
    pieces = []
    for stored in old.cracks:
        piece = msgspec.convert(stored, _OldPiece)
        pieces.append(Piece(msgspec.convert(stored, Crack), piece.layer, piece.edited, piece.final))
    return pieces


def _lapse(edits: list[Edit], kept: Verdict | None) -> list[Edit]:
    """Every acceptance but ``kept`` was given on a mask that is no longer known."""
    return [
        structs.replace(edit, lapsed=True)
        if isinstance(edit, Verdict) and edit.status == Review.ACCEPTED and edit is not kept
        else edit
        for edit in edits
    ]


def _scales(old: _OldRecord) -> Scales:
    plane = own = None
    with suppress(FGOSError):  # format 1 could hold a scale that no table could be written with
        own = Plane.from_scale(old.file_mm_per_px, "geotiff") if old.file_mm_per_px else None
        if old.run_plane:
            plane = Plane.from_json(old.run_plane)
        elif old.basis is None and old.mm_per_px:
            plane = own if old.mm_per_px == old.file_mm_per_px else Plane.from_scale(old.mm_per_px)
    source = plane.source if plane else ""
    markers = None
    if old.marker_mm or old.marker:
        markers = Markers(plane if source == "marker" else None, regions=tuple(old.marker))
    given = None if source == "geotiff" or (source == "marker" and markers) else plane
    return Scales(given, own, old.marker_mm, markers, Scale(plane, tuple(old.marker_notes)))


def _fits(mask: np.ndarray, cracks: list[Piece], layer: Path) -> bool:
    """Whether a mask, which has no checksum, is the one that these cracks were measured in.

    Each has its box and area, and the report has a copy of the mask, exact up to 2,048 px.
    """
    marked = Region.of(mask)
    boxes = {piece.box: piece.crack.area_px for piece in cracks}
    areas = {region.box: region.area for region in marked.split()}
    if marked.area != sum(boxes.values()) or not boxes.keys() <= areas.keys():
        return False
    if len(areas) == len(boxes) and areas != boxes:  # otherwise specks lie in pinholes
        return False
    try:
        with Image.open(layer, formats=["PNG"]) as picture:
            shown = np.asarray(picture) > 0
    except DECODING_ERRORS:
        return True
    size = shown.shape[0], shown.shape[1]
    return np.array_equal(shown, resize_image(mask.view(np.uint8) * np.uint8(255), size) > 0)


def _is_plain_overlay(path: Path) -> bool:
    """Overlays had no digest. An image editor leaves other tables, or tags, in a JPEG's header."""
    plain = io.BytesIO()
    Image.new("RGB", (8, 8)).save(plain, "JPEG", quality=90, subsampling=0)
    with suppress(*DECODING_ERRORS), Image.open(path, formats=["JPEG"]) as overlay:
        reference, header = Image.open(plain), ("quantization", "layer", "info")
        return all(getattr(overlay, key) == getattr(reference, key) for key in header)
    return False
