"""What the review app does with a job, apart from HTTP."""

import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ..errors import FGOSError, Refused
from ..io.sources import Photograph
from ..job.layout import TILES
from ..job.results import Result
from ..measurement.reading import width_at
from ..measurement.rounding import format_width
from ..measurement.tracing import trace_crack
from ..outputs.job import Job
from ..outputs.tiles import write_tiles
from ..site.details import read_details
from ..site.schedule import Schedule, read_schedule
from ..web import content, outlines
from .advice import TypedAdvice, place_advice
from .notes import TypedNote, place_note
from .refresher import Refresher

PHOTOGRAPHS_KEPT = 16


class Workbench:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.refresher = Refresher(job)
        self._editing, self._cutting, self._scheduling = (threading.Lock() for _ in range(3))
        self._schedule: tuple[str, Schedule] | None = None
        # Most edits move no pixel, and finding outlines in 50 megapixels would slow each one.
        self._rings: Callable[[str, str], dict[outlines.Shape, outlines.Rings]]
        self._rings = lru_cache(PHOTOGRAPHS_KEPT)(lambda name, version: {})

    def entry(self, result: Result) -> dict[str, Any]:
        kinds = [] if result.error else ["preview", "thumbnail"]
        if kinds and result.photograph:
            kinds.append("tiles")
        base = f"pictures/{quote(result.name, safe='')}"
        return content.entry(result, {kind: f"{base}/{kind}" for kind in kinds}, gps=True)

    def describe(self, result: Result) -> dict[str, Any]:
        """The photograph's entry, and its details unless it failed."""
        if result.error:
            return {"photograph": self.entry(result), "details": None}
        details = content.details(self._scaled(result)) | {
            "edits": result.edits,
            "undone": result.undone,
        }
        details["scale_points"] = result.plane.points if result.plane else ()
        known = self._rings(result.name, content.version(result))
        outlines.add_rings(details, self.job.marks(result.name), known)
        if result.photograph and not result.photograph.is_file():
            details["warning"] = (
                f"{result.photograph} is missing. Put it back to read widths and trace cracks."
            )
        return {"photograph": self.entry(result), "details": details}

    def schedule(self) -> Schedule:
        """As the job is now. It is worked out again only after a change."""
        with self._scheduling:
            revision = self.job.revision
            if self._schedule is None or self._schedule[0] != revision:
                self._schedule = revision, read_schedule(self.job, read_details(self.job).scheme)
            return self._schedule[1]

    def edit(self, name: str, kind: str, seen: str, fields: dict[str, Any]) -> Result:
        """Save an edit for ``Job.edit``, or a trace by its two ends, made on version ``seen``."""
        if kind == "trace":
            ends = fields.get("points")
            if not isinstance(ends, list) or len(ends) != 2:
                raise Refused("A trace needs its two ends.")
            trace = trace_crack(self._photograph(name), *ends)
            fields = {"points": trace.centreline, "width_px": trace.width_px}
        with self._editing:
            if seen != content.version(self.job[name]):
                raise FGOSError("It was inspected again meanwhile. Look at it, and edit it again.")
            return self.job.edit(name, kind, **fields)

    def followers(self, name: str, edit_id: str) -> list[str]:
        """The other views of its surface in which an edit was repeated."""
        place = self._schedule and self._schedule[1].place_of(name)
        names = [view.result.name for view in place[0].views] if place else []
        return [
            other
            for other in names
            if other != name and other in self.job
            if any(edit.get("follows") == edit_id for edit in self.job[other].edits)
        ]

    def note(self, name: str, note: TypedNote) -> Result:
        with self._editing:
            crack, text = place_note(self.job[name], note)
            replaces = note.replaces if crack == note.crack else None
            return self.job.edit(name, "note", replaces=replaces, text=text, crack=crack)

    def advise(self, name: str, advice: TypedAdvice) -> Result:
        with self._editing:
            kind, fields = place_advice(self.job[name], advice)
            return self.job.edit(name, kind, replaces=advice.replaces, **fields)

    def width(self, name: str, point: tuple[float, float], radius: float) -> dict[str, Any] | None:
        picture, mask = self._photograph(name), self.job.mask(name)
        place = self.schedule().place_of(name)
        plane = place[1].plane if place else self.job[name].plane
        reading = width_at(picture, point, mask, plane, radius)
        if reading is None:
            return None
        texts = {"text_px": format_width(reading.width_px, reading.uncertainty_px, "px")}
        if reading.width_mm is not None:
            texts["text_mm"] = format_width(reading.width_mm, reading.uncertainty_mm, "mm")
        return asdict(reading) | texts

    def tiles(self, name: str) -> Path:
        """The folder of its tiles. Any that are missing are cut on demand."""
        folder = self.job.out / TILES / self.job[name].name
        if not folder.is_dir():
            with self._cutting:
                if not folder.is_dir():
                    write_tiles(folder, Photograph.from_array(self.job.picture(name)))
        return folder

    def _scaled(self, result: Result) -> Result:
        """With the scale that it last had on its surface. An edit does not wait for a schedule."""
        place = self._schedule and self._schedule[1].place_of(result.name)
        if place and place[1].result.plane == result.plane:
            return replace(result, plane=place[1].plane)
        return result

    def _photograph(self, name: str) -> np.ndarray:
        if not self.job[name].photograph:
            raise Refused("This mask was measured without its photograph, which this tool needs.")
        return self.job.picture(name)
