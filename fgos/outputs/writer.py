"""Bringing the files that people read up to date with the job."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from ..errors import FGOSError
from ..io.files import printable
from ..io.guard import is_ours, write_ours
from ..io.images import fit, read_image
from ..io.listing import fold, is_conflicted_copy
from ..io.sources import Source, open_if_georeferenced
from ..job.corrections import clear_files, keep_copy, mask_digest, replacing
from ..job.job import StoredJob
from ..job.layout import EDITS, FILES, file_of
from ..job.marks import CRACK, Marks
from ..job.photographs import memory_errors
from ..job.records import Entry, NoteKind, Written, drawing_key, file_stamp, picture_key
from ..job.results import Result
from ..job.store import State
from ..job.threads import side_by_side
from ..site.details import read_scheme
from ..site.lending import scaled_results
from ..site.photographs import in_order
from ..site.schedule import Schedule, read_schedule
from . import pictures, report_page, tables
from .tiles import write_tiles

DRAWN = ("overlay", "layer", "thumbnail", "preview")
LISTED = ("centrelines", "details")


class Tables(NamedTuple):
    """What the tables and the report now show."""

    results: list[Result]  # with the scales that their surfaces give them
    schedule: Schedule
    warnings: list[str]
    unwritten: list[str]  # why any could not be written


class Writer:
    def __init__(self, job: StoredJob) -> None:
        self.job, self.store, self.out = job, job.store, job.out
        self._crack_rows = tables.CrackRows(job.cache)

    def write_all(self) -> list[str]:
        """Write whatever is out of date for each photograph. Returns warnings."""
        warnings = []
        entries = {entry.id: entry for entry, _ in self.store.listed()}
        written = self.store.cache.all("written", Written)
        present = _files_present(self.out)
        for result in self.store.results():
            entry = entries.get(result.id)
            if entry is None or result.error:
                continue
            kinds = (*DRAWN, *LISTED, *result.geo)
            whole = all(fold(result.relative(kind)) in present for kind in kinds)
            if not whole or self._is_stale(entry, result, written.get(result.id)):
                try:
                    with memory_errors(result.image):
                        warnings += self.write(entry)
                except FGOSError as error:
                    warnings.append(printable(str(error)))
        return warnings

    def _is_stale(self, entry: Entry, result: Result, written: Written | None) -> bool:
        if written is None or written.revision != result.revision:
            return True
        if not written.picture and self.store.photographs.find(entry):
            return True
        return file_stamp(result.path("mask")) != written.mask_stamp

    def write(self, entry: Entry, source: Source | None = None) -> list[str]:
        """One photograph's mask, pictures and centrelines. ``source`` saves opening it again."""
        store, warnings = self.store, []
        with store.lock(entry.id, "files"):
            if entry.name not in [each.entry.name for each in store.listed("id", entry.id)]:
                return []  # a run has renamed or removed it meanwhile
            state = store.settle(entry)
            if state.record is None or entry.error:
                return []
            result, mask = store.result(state), (store.layers(state) & CRACK).view(bool)
            before = store.cache.get("written", entry.id, Written) or Written(entry.name)
            if before.name != entry.name:
                warnings += self._clear_former_name(before.name, entry)
                before = Written(entry.name)
            after = self._write_pictures(state, result, mask, before, source, warnings)
            with replacing(self.out, [result.path("centrelines")], warnings):
                tables.write_centrelines(result)
            report_page.write_details(result, Marks.of(state.record))
            done = not result.geo or self._write_geo(result, mask, warnings)
            revision = result.revision if done else ""
            store.cache.put("written", entry.id, structs.replace(after, revision=revision))
        return [printable(f"{result.image}: {warning}") for warning in warnings]

    def _write_pictures(
        self,
        state: State,
        result: Result,
        mask: np.ndarray,
        before: Written,
        source: Source | None,
        warnings: list[str],
    ) -> Written:
        """The mask and, where they are out of date, the tiles and what is ``DRAWN``."""
        store, entry = self.store, state.entry
        assert state.record
        picture, drawing = picture_key(entry), drawing_key(state.record, result.short)
        has_source = source or not entry.photograph or store.photographs.find(entry)
        no_preview = _lacks(result, ("preview",))
        new_picture = before.picture != picture or no_preview
        redraw = before.drawing != drawing or _lacks(result, DRAWN) or (new_picture and has_source)
        # A kill and then an undo must not make files that are half written seem current.
        if before.revision or before.drawing:
            unsure = structs.replace(before, revision="", drawing="" if redraw else drawing)
            store.cache.put("written", entry.id, unsure)
        if not redraw:
            after = self._write_mask(result, mask, before, warnings)
            return structs.replace(after, picture="" if new_picture else picture)

        def with_source() -> Written:
            if new_picture and source:
                write_tiles(file_of(self.out, "tiles", entry.name), source)
            return self._write_mask(result, mask, before, warnings)

        def with_ground() -> None:
            paths = {kind: result.path(kind) for kind in DRAWN}
            preview = (new_picture and bool(picture)) or no_preview
            with replacing(self.out, [paths["overlay"]], warnings):
                pictures.write_pictures(paths, ground, mask, result.cracks, preview)

        with ExitStack() as stack:
            if source is None and entry.photograph:
                try:
                    source = stack.enter_context(store.photographs.open(entry))
                except FGOSError as error:
                    warnings.append(f"{result.relative('overlay')} lacks detail: {error}")
                    picture = ""
            ground = self._ground(state, result, source)
            after, _ = side_by_side(with_source, with_ground)
        return structs.replace(after, drawing=drawing, picture=picture)

    def _clear_former_name(self, name: str, entry: Entry) -> list[str]:
        """Files under another name are left when an older copy of edits/ is put back."""
        return [] if self.store.listed("name", name) else clear_files(self.out, name, entry.geo)

    def _ground(self, state: State, result: Result, source: Source | None) -> np.ndarray:
        """uint8 (h, w, 3) RGB to draw on."""
        if source:
            return source.picture()
        if result.photograph is None:
            return pictures.mask_picture(self.store.found(state) & CRACK)
        picture = np.zeros((1, 1, 3), np.uint8)
        with suppress(FGOSError):
            picture = read_image(result.path("preview"))
        return cv2.resize(picture, fit(result.size, pictures.PREVIEW_SIDE)[::-1])

    def _write_mask(
        self, result: Result, mask: np.ndarray, before: Written, warnings: list[str]
    ) -> Written:
        path, pixels = result.path("mask"), mask_digest(mask)
        if any(note.kind == NoteKind.UNUSABLE_MASK for note in result.notes):
            return before
        known = file_stamp(path) == before.mask_stamp
        # A file that shows the right pixels may be a person's own, and stays byte for byte.
        if not (known and pixels == before.mask_pixels):
            content = pictures.encode_png(mask.view(np.uint8) * np.uint8(255))
            if path.is_file() and not (known or is_ours(path)):
                warnings += keep_copy(self.out, path)
            write_ours(path, content)
        stamp = file_stamp(path) or ""
        return structs.replace(
            before, geometry=result.geometry, mask_stamp=stamp, mask_pixels=pixels
        )

    def _write_geo(self, result: Result, mask: np.ndarray, warnings: list[str]) -> bool:
        """On the grid of the input or, for a mask that has none, of its photograph."""
        size, paths = result.size, [result.path(kind) for kind in result.geo]
        for path in filter(None, (result.source, result.photograph)):
            with suppress(FGOSError), open_if_georeferenced(path, size[0] * size[1]) as raster:
                if raster and tuple(raster.size) == size:
                    with replacing(self.out, paths, warnings):
                        raster.write_mask(result.path("geotiff"), mask)
                        if "geojson" in result.geo:
                            tables.write_geojson(result, raster.geometries(result.cracks))
                    return True
        warnings.append(
            f"Its files in geo/ are out of date: they are in use, or {result.source} is gone."
        )
        return False

    def write_tables(self) -> Tables:
        """The tables and the report."""
        warnings = [
            f"A sync tool has set {EDITS}/{printable(path.name)} aside. Edits that only it holds "
            "are not in this job."
            for path in (self.out / EDITS).glob("*.sqlite")
            if is_conflicted_copy(path)
        ]
        unwritten = []
        with self.store.lock("tables"):
            own = self.job.results()
            results = scaled_results(self.job, own)
            schedule = read_schedule(self.job, read_scheme(self.job), in_order(own))
            steps: tuple[Callable[[], object], ...] = (
                lambda: self._write_table("summary.csv", tables.summary_csv(results), warnings),
                lambda: self._write_table("cracks.csv", self._crack_rows.csv(results), warnings),
                lambda: report_page.write_report(self.job, results, schedule),
            )
            for step in steps:
                try:
                    step()
                except FGOSError as error:
                    unwritten.append(printable(str(error)))
        return Tables(results, schedule, warnings, unwritten)

    def _write_table(self, name: str, content: bytes, warnings: list[str]) -> None:
        path = self.out / name
        if not (path.is_file() and path.read_bytes() == content):
            with replacing(self.out, [path], warnings):
                pictures.save(path, content)


def _files_present(out: Path) -> set[str]:
    """One listing of each folder is far quicker than a look at each file."""
    present: set[str] = set()
    for folder in {os.path.dirname(pattern) for pattern in FILES.values()}:
        with suppress(OSError):
            present.update(fold(f"{folder}/{printable(name)}") for name in os.listdir(out / folder))
    return present


def _lacks(result: Result, kinds: tuple[str, ...]) -> bool:
    return not all(result.path(kind).is_file() for kind in kinds)
