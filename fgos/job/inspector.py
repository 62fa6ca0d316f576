"""Bringing one file's result up to date, in three steps that can overlap with other files'."""

import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import FGOSError
from ..io.decoding import open_picture
from ..io.exif import read_capture
from ..io.files import file_digest, printable
from ..io.sources import Photograph, Source, open_if_georeferenced, open_source
from ..measurement.plane import Plane
from .edits import read_edits
from .finders import Facts, Finder
from .naming import Digest
from .outputs import DRAWN, LISTED, Outputs, lacks
from .pixels import memory_errors
from .results import Result
from .store import Finding, Store

if TYPE_CHECKING:
    from ..io.geo import GeoRaster

# Raise this with any change after which stored results must be computed again.
METHOD = 1
ALWAYS = [kind for kind in (*DRAWN, *LISTED, "model", "record") if not kind.startswith("geo")]


@dataclass
class Task:
    before: Result
    given: Plane | None  # by --mm-per-px
    facts: Facts = field(default_factory=dict)
    opened: ExitStack = field(default_factory=ExitStack)
    photograph: Source | None = None
    raster: "GeoRaster | None" = None
    reuse: bool = False
    found: Finding | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)  # of this run only


class Inspector:
    def __init__(
        self,
        store: Store,
        finder: Finder,
        digest: Digest,
        marker_mm: float | None,
        forget_scale: bool,
    ) -> None:
        self.store, self.finder, self.digest = store, finder, digest
        self.marker_mm, self.forget_scale = marker_mm, forget_scale
        self.settings = {**finder.settings, "method": METHOD}
        self.outputs = Outputs(store)

    def prepare(self, task: Task) -> Task:
        """Decide whether the earlier result will do, and otherwise decode the photograph."""
        return self._try(self._prepare, task)

    def find(self, task: Task, on_progress: Callable[[float], None]) -> Task:
        return task if task.reuse else self._try(lambda t: self._find(t, on_progress), task)

    def finish(self, task: Task) -> Result:
        """Measure, record and draw. The task holds no pixels afterwards."""
        with task.opened:
            self._try(self._finish, task)
        task.photograph = task.raster = task.found = None
        self.store.pixels.forget()
        return self._fail(task) if task.error else task.before

    def _try(self, step: Callable[[Task], None], task: Task) -> Task:
        try:
            if not task.error:
                with memory_errors(task.before.image):
                    try:
                        step(task)
                    except Exception:
                        # Through what is open, so that a GeoTIFF can put its own faults in words.
                        with task.opened:
                            raise
        except FGOSError as error:
            task.error = printable(str(error))
        return task

    def _open(self, task: Task) -> None:
        path, source = task.facts["photograph"], task.before.source
        limit = self.store.pixels.max_pixels
        if task.photograph or task.raster:
            return
        if path:
            task.photograph = task.opened.enter_context(open_source(path, limit))
        if path != source:
            task.raster = task.opened.enter_context(open_if_georeferenced(source, limit))
        if task.photograph and not isinstance(task.photograph, Photograph):
            task.raster = task.raster or task.photograph  # type: ignore[assignment]
        crc = None
        if isinstance(task.photograph, Photograph):
            pixels = np.ascontiguousarray(task.photograph.pixels)
            crc = zlib.crc32(pixels.data, pixels.shape[1])
        task.facts.update(pixels_crc=crc, file_mm_per_px=task.raster and task.raster.mm_per_px())
        task.facts.update(asdict(read_capture(path or source)))

    def _prepare(self, task: Task) -> None:
        before, facts = task.before, task.facts
        facts.update(source=before.source, sha256=self.digest(before.source))
        photograph = facts["photograph"] = self.finder.photograph(before)
        facts["photograph_sha256"] = photograph and self.digest(photograph)
        predicting = photograph == before.source
        same_file = facts["sha256"] == before.sha256
        same_photograph = facts["photograph_sha256"] == before.photograph_sha256
        if before.error or not (same_file and same_photograph):
            self._open(task)
            # A new caption or position changes the file, but not the picture.
            if facts["pixels_crc"] is not None and facts["pixels_crc"] == before.pixels_crc:
                same_photograph, same_file = True, same_file or predicting
        both = photograph and before.photograph
        same_picture = bool(before.identity) and (same_photograph if both else same_file)
        facts["identity"] = before.identity if same_picture else _identity(before, facts)

        if not before.error and same_file and same_photograph and _has_model(before):
            task.reuse = self._is_current(before)
            if before.signed_off and predicting and not task.reuse:
                task.reuse = True
                task.warnings += [
                    f"It is {before.review}, and stays as it was reviewed. To detect its cracks "
                    "again, mark it as unreviewed."
                ] * (before.settings != self.settings)
        if not task.reuse:
            self._open(task)
        self._choose_scale(task, not before.error and (same_picture or not photograph))

    def _is_current(self, before: Result) -> bool:
        if before.settings != self.settings or lacks(before, tuple(before.files)):
            return False
        return not (self.finder.would_improve(before) or _may_be_misread(before))

    def _choose_scale(self, task: Task, same_picture: bool) -> None:
        """A marker's; else as given; else as before; else the file's own."""
        before, facts = task.before, task.facts
        original = self.finder.originals.get(before.source)
        kept = before.run_plane if same_picture and not self.forget_scale else None
        marker_mm = self.marker_mm
        if not (marker_mm or task.given or self.forget_scale):
            marker_mm = before.marker_mm
        searched = same_picture and marker_mm == before.marker_mm
        marked = kept if kept and kept.source == "marker" else None
        facts["marker_mm"] = marker_mm
        if not same_picture:
            facts.update(marker=[], marker_notes=[])
        if marker_mm and not searched:
            marked = self._find_marker(task, marker_mm)
        elif not marker_mm:
            marked, facts["marker_notes"] = None, []

        plane = marked or task.given
        if kept and kept.source != "geotiff" and not (kept.source == "marker" or original):
            plane = plane or kept
        if original and not self.forget_scale:
            plane = plane or original.plane or kept
        if own := facts.get("file_mm_per_px", before.file_mm_per_px):
            plane = plane or Plane.from_scale(own, "geotiff")
        if marker_mm and not marked:
            from ..measurement.marker import NO_MARKER

            other = plane and f"No marker was found. Its scale is: {plane.description}."
            facts["marker_notes"] = [other or NO_MARKER]
        if before.run_plane and not (plane or same_picture or marker_mm or self.forget_scale):
            task.warnings.append("The picture has changed, so its earlier scale no longer holds.")
        facts["run_plane"] = plane

    def _find_marker(self, task: Task, size_mm: float) -> Plane | None:
        from ..measurement.marker import find_marker

        self._open(task)
        source = task.photograph
        marker = source and find_marker(source.reader(source.size)(0, source.size[0]), size_mm)
        regions = (
            [np.asarray(region, float).tolist() for region in marker.regions] if marker else []
        )
        task.facts.update(marker=regions, marker_notes=list(marker.notes) if marker else [])
        return marker.plane if marker else None

    def _find(self, task: Task, on_progress: Callable[[float], None]) -> None:
        found, facts = self.finder(task.before.source, task.photograph, on_progress)
        files = ALWAYS + ["probability"] * (found.probability is not None)
        if task.raster:
            files += ["geotiff"] + ["geojson"] * bool(task.raster.on_globe)
        notes = [*(task.photograph.notes if task.photograph else ()), *facts["run_notes"]]
        task.facts |= facts | {"settings": self.settings, "files": files}
        task.facts["run_notes"] = list(map(printable, notes))
        task.facts["height_px"], task.facts["width_px"] = found.mask.shape
        task.found = found

    def _finish(self, task: Task) -> None:
        if isinstance(task.photograph, Photograph):
            self.store.pixels.keep("photograph", task.facts["photograph_sha256"], task.photograph)
        result = self.store.commit(task.before, task.facts, task.found)
        task.before, drawn, task.found = replace(result, contents=None), bool(task.found), None
        if drawn:
            task.warnings += self.outputs.write(result.name, task.photograph)

    def _fail(self, task: Task) -> Result:
        before, message = task.before, str(task.error)
        failure = Result(before.image, before.source, before.out, before.name, message)
        failure.sha256 = task.facts.get("sha256")
        # A file that is out of reach today, or over today's limit, keeps its earlier result.
        if before.error or failure.sha256 not in (None, before.sha256):
            # The tables travel, so they name the file as everywhere else, without its folder.
            message = message.replace(printable(str(before.source)), before.image)
            if before.path("mask").exists():
                message += f" {before.relative('mask')} is of an earlier version of the file."
            self.store.fail(replace(failure, error=message))
        return failure


def _identity(before: Result, facts: Facts) -> str:
    """By its pixels if they are at hand, unless there are edits that know it by its file."""
    file = facts["photograph_sha256"] or facts["sha256"]
    known = any(edit["photograph"] == file for edit in read_edits(before.path("edits")))
    return file if known or facts.get("pixels_crc") is None else f"pixels-{facts['pixels_crc']:08x}"


def _has_model(result: Result) -> bool:
    with suppress(FGOSError):
        return file_digest(result.path("model")) == result.basis
    return False


def _may_be_misread(result: Result) -> bool:
    """Releases that wrote format 1 found nothing in deep pictures with a narrow range."""
    if result.totals["cracks"] or "probability" in result.files or not result.photograph:
        return False
    return _is_deep(result.source)


def _is_deep(path: Path) -> bool:
    with suppress(FGOSError), open_picture(path) as picture:
        bits = getattr(picture, "tag_v2", {}).get(258, 8)  # a TIFF's BitsPerSample
        return picture.mode[0] in "IF" or np.max(bits) > 8
    return True
