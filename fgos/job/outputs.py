"""Bringing the files that people read up to date with the records."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.files import file_digest, printable
from ..io.images import fit, read_image
from ..io.sources import Source, open_if_georeferenced
from ..outputs import pictures, tables
from .corrections import foreign_mask, keep_copy, mask_digest
from .pixels import memory_errors
from .records import read_ledger, update_ledger
from .replay import CRACK
from .results import TILES, Result
from .store import Store, drawing_of, picture_of
from .threads import side_by_side

DRAWN = ("mask", "overlay", "layer", "thumbnail", "preview", "geotiff")
LISTED = ("centrelines", "details", "geojson")
TABLE_LEDGER = "records/written/.tables.json"


def lacks(result: Result, kinds: tuple[str, ...]) -> bool:
    return not all(result.path(kind).is_file() for kind in kinds if kind in result.files)


class Outputs:
    def __init__(self, store: Store) -> None:
        self.store, self.out = store, store.out
        self._crack_rows = tables.CrackRows()
        # For each photograph, the revision last dealt with, and what stood in its way
        self._done: dict[str, tuple[str, list[str]]] = {}

    def write_all(self, results: list[Result]) -> list[str]:
        """Write whatever is out of date for these photographs. Returns what could not be."""
        warnings = []
        for result in (result for result in results if not result.error):
            revision, problems = self._done.get(result.name, ("", []))
            if revision != result.revision or (not problems and self._is_stale(result)):
                try:
                    with memory_errors(result.image):
                        problems = self.write(result.name) if self._is_stale(result) else []
                except FGOSError as error:
                    warnings.append(printable(str(error)))
                    continue
                self._done[result.name] = result.revision, problems
            warnings += problems
        return warnings

    def _is_stale(self, result: Result) -> bool:
        written = read_ledger(result.path("written")).get("revision")
        return written != result.revision or lacks(result, DRAWN + LISTED)

    def write(self, name: str, source: Source | None = None) -> list[str]:
        """One photograph's mask, pictures and centrelines. ``source`` saves opening it again."""
        from ..outputs.report_page import write_details

        store, warnings = self.store, []
        with store.lock(name, "outputs"), ExitStack() as stack:
            with store.lock(name):
                state = store.load(name)
                if (result := state.result).error:
                    return []
                layers = store.layers(state)
            ledger = read_ledger(result.path("written"))
            done = {"source": str(result.sha256), "revision": result.revision}
            drawing = drawing_of(result)
            redraw = ledger.get("drawn") != drawing or lacks(result, DRAWN)
            if ledger.get("revision"):
                # A kill and then an undo must not make files that are half written seem current.
                with store.lock(name):
                    drawn = "" if redraw else drawing
                    update_ledger(result.path("written"), revision="", drawn=drawn)
            if redraw and source is None and result.photograph:
                try:
                    source = stack.enter_context(store.pixels.photograph(result))
                except FGOSError as error:
                    warnings.append(f"{result.relative('overlay')} lacks detail: {error}")
            if redraw:
                mask = (layers & CRACK).view(bool)
                new = ledger.get("picture") != picture_of(result) or lacks(result, ("preview",))
                whole = self._draw(result, mask, source, new)
                done |= {"drawn": drawing * whole, "picture": picture_of(result)}
            if "geotiff" in result.files:
                warnings += _write_geo(result, layers, redraw)
            tables.write_centrelines(result)
            write_details(result, layers)
            if not warnings:
                with store.lock(name):
                    update_ledger(result.path("written"), **done)
        return [printable(f"{result.image}: {warning}") for warning in warnings]

    def _draw(self, result: Result, mask: np.ndarray, source: Source | None, new: bool) -> bool:
        """Returns whether the mask's file could be replaced."""
        from ..outputs.tiles import write_tiles

        if source:
            picture = source.picture()
        elif result.photograph:
            picture = np.zeros((1, 1, 3), np.uint8)
            with suppress(FGOSError):
                picture = read_image(result.path("preview"))
            size = fit(result.size, pictures.PREVIEW_SIDE)
            picture, new = cv2.resize(picture, size[::-1]), False
        else:
            picture = pictures.mask_picture(self.store.pixels.model(result) & CRACK)

        def with_source() -> bool:
            if new and source:
                write_tiles(self.out / TILES / result.name, source)
            return self._write_mask(result, mask)

        def with_picture() -> None:
            paths = {kind: result.path(kind) for kind in DRAWN}
            pictures.write_pictures(paths, picture, mask, result.cracks, preview=new)

        return side_by_side(with_source, with_picture)[0]

    def _write_mask(self, result: Result, mask: np.ndarray) -> bool:
        path, ledger, pixels = result.path("mask"), result.path("written"), mask_digest(mask)
        if path.is_file() and read_ledger(ledger).get("pixels") == pixels:
            return True  # it may be a person's own file, which stays byte for byte
        content = pictures.encode_png(mask.view(np.uint8) * np.uint8(255))
        digest = hashlib.sha256(content).hexdigest()
        with self.store.lock(result.name):
            if foreign_mask(result):
                return False
            # Were the run killed now, neither the old file nor the new may pass for a person's.
            old = file_digest(path) if path.is_file() else ""
            update_ledger(ledger, mask=old, next_mask=digest, pixels="")
            pictures.save(path, content)
            update_ledger(ledger, mask=digest, next_mask="", pixels=pixels)
        return True

    def write_tables(self) -> tuple[list[str], list[str]]:
        """The tables and the report. Returns warnings, and why any could not be written."""
        from ..outputs.report_page import write_report

        warnings: list[str] = []
        unwritten = []
        with self.store.lock("folder", "tables"):
            results = self.store.results()
            steps: tuple[Callable[[], Any], ...] = (
                lambda: self._write_table("summary.csv", tables.summary_csv(results), warnings),
                lambda: self._write_table("cracks.csv", self._crack_rows.csv(results), warnings),
                lambda: write_report(self.out / "report.html", results),
            )
            for step in steps:
                try:
                    step()
                except FGOSError as error:
                    unwritten.append(printable(str(error)))
        return warnings, unwritten

    def _write_table(self, name: str, content: bytes, warnings: list[str]) -> None:
        path, ledger = self.out / name, self.out / TABLE_LEDGER
        digest = hashlib.sha256(content).hexdigest()
        old = file_digest(path) if path.is_file() else ""
        if old != digest:
            ours = read_ledger(ledger).get(name, "").split()
            if old and ours and old not in ours:
                copy = keep_copy(self.out, path, old)
                warnings.append(f"{name} was changed by hand. That version is kept as {copy}.")
            update_ledger(ledger, **{name: f"{old} {digest}"})
            pictures.save(path, content)
        update_ledger(ledger, **{name: digest})


def _write_geo(result: Result, layers: np.ndarray, redraw: bool) -> list[str]:
    """On the grid of the input or, for a mask that has none, of its photograph."""
    for path in filter(None, (result.source, result.photograph)):
        with suppress(FGOSError), ExitStack() as stack:
            size = result.size
            raster = stack.enter_context(open_if_georeferenced(path, size[0] * size[1]))
            if raster and tuple(raster.size) == size:
                if redraw:
                    raster.write_mask(result.path("geotiff"), (layers & CRACK).view(bool))
                if "geojson" in result.files:
                    tables.write_geojson(result, raster.geometries(result.cracks))
                return []
    return [f"Its files in geo/ are out of date: they are in use, or {result.source} is gone."]
