"""What the review app does with a job, apart from HTTP."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ..errors import FGOSError
from ..io.sources import Photograph
from ..job.layout import TILES
from ..job.results import Result
from ..measurement.reading import width_at
from ..measurement.tracing import trace_crack
from ..outputs.job import Job
from ..outputs.tiles import write_tiles
from ..site.details import read_scheme
from ..web import content
from .refresher import Refresher

PHOTOGRAPHS_KEPT = 16


class Workbench:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.refresher = Refresher(job)
        self._editing, self._cutting = threading.Lock(), threading.Lock()
        # Most edits move no pixel, and finding outlines in 50 megapixels would slow each one.
        self._rings: Callable[[str, str], dict[object, content.Rings | None]]
        self._rings = lru_cache(PHOTOGRAPHS_KEPT)(lambda name, version: {})

    def entry(self, result: Result) -> dict[str, Any]:
        kinds = [] if result.error else ["preview", "thumbnail"]
        if kinds and result.photograph:
            kinds.append("tiles")
        base = f"pictures/{quote(result.name, safe='')}"
        return content.entry(result, {kind: f"{base}/{kind}" for kind in kinds}, positions=True)

    def describe(self, result: Result) -> dict[str, Any]:
        """The photograph's entry, and its details unless it failed."""
        if result.error:
            return {"photograph": self.entry(result), "details": None}
        details = content.details(result) | {"edits": result.edits}
        self._add_rings(result, details)
        if result.photograph and not result.photograph.is_file():
            details["warning"] = (
                f"{result.photograph} is missing. Put it back to read widths and trace cracks."
            )
        try:
            scheme = read_scheme(self.job)
        except FGOSError as error:
            scheme, details["warning"] = None, str(error)
        for row in details["cracks"]:
            if verdict := scheme and scheme.classify_row(row):
                row.update(width_class=verdict.label, class_suggested=verdict.certain)
        return {"photograph": self.entry(result), "details": details}

    def edit(self, name: str, edit: dict[str, Any]) -> Result:
        """Save an edit as the page sends it: one for ``Job.edit``, or a trace by its two ends."""
        kind, seen = edit.pop("kind", None), edit.pop("version", None)
        if kind == "trace":
            ends = edit.get("points")
            if not isinstance(ends, list) or len(ends) != 2:
                raise FGOSError("A trace needs its two ends.")
            trace = trace_crack(self._photograph(name), *ends)
            edit = {"points": trace.centreline, "width_px": trace.width_px}
        with self._editing:
            result = self.job[name]
            if seen != content.version(result):
                raise FGOSError("It was inspected again meanwhile. Look at it, and edit it again.")
            # Another tab has written a note since this one read it: keep both.
            if result.note not in (edit.pop("was", result.note), "", edit.get("text")):
                edit["text"] = f"{result.note}\n{edit.get('text')}"
            result = self.job.edit(name, kind, **edit)
        self.refresher.request()
        return result

    def undo(self, name: str, edit_id: Any) -> Result:
        with self._editing:
            result = self.job.undo(name, edit_id)
        self.refresher.request()
        return result

    def width(self, name: str, point: tuple[float, float], radius: float) -> dict[str, Any] | None:
        picture, mask = self._photograph(name), self.job.mask(name)
        reading = width_at(picture, point, mask, self.job[name].plane, radius)
        return asdict(reading) if reading else None

    def tiles(self, name: str) -> Path:
        """The folder of its tiles. Those of an earlier release's results are cut on demand."""
        folder = self.job.out / TILES / self.job[name].name
        if not folder.is_dir():
            with self._cutting:
                if not folder.is_dir():
                    write_tiles(folder, Photograph.from_array(self.job.picture(name)))
        return folder

    def _photograph(self, name: str) -> np.ndarray:
        if not self.job[name].photograph:
            raise FGOSError("This mask has no photograph. Measure it again with --photos.")
        return self.job.picture(name)

    def _add_rings(self, result: Result, details: dict[str, Any]) -> None:
        known = self._rings(result.name, content.version(result))
        pieces = {
            (piece["crack"], piece["area_px"], content.box(piece)): piece
            for layer in content.LAYERS
            for piece in details[layer]
        }
        if pieces.keys() - known.keys():
            content.add_rings(details, self.job.layers(result.name))
            known.update({key: piece["rings"] for key, piece in pieces.items()})
        for key, piece in pieces.items():
            piece["rings"] = known[key]
