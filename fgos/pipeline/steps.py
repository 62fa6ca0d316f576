"""A photograph's way, from top to bottom: open, detect, replay, measure, save and write."""

import hashlib
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ..errors import FGOSError
from ..io.exif import read_capture
from ..io.files import file_digest, printable
from ..io.sidecars import SidecarFinder
from ..io.sources import Photograph, Source, open_if_georeferenced, open_source
from ..job.edits import Review
from ..job.layout import file_of
from ..job.photographs import pixel_digests
from ..job.records import Entry, Scales, code_version, fingerprint
from ..job.results import Result
from ..job.store import Found, State
from ..job.threads import side_by_side
from ..measurement.plane import Plane
from ..outputs import pictures
from ..outputs.job import Job
from .finders import Finder
from .likeness import quarter_turns
from .roster import Input, Roster
from .scaling import Scaling

if TYPE_CHECKING:
    from ..io.geo import GeoRaster


@dataclass
class Task:
    given: Input
    plane: Plane | None  # by --mm-per-px
    opened: ExitStack = field(default_factory=ExitStack)
    photograph: Source | None = None
    raster: "GeoRaster | None" = None
    entry: Entry | None = None  # None for a copy of another input
    detect: bool = False
    outdated: bool = False  # it was signed off under other settings, and stays so
    found: Found | None = None
    result: Result | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


class Steps:
    """Three steps for each input. One step of a photograph may run beside another of the next."""

    def __init__(
        self, job: Job, roster: Roster, finder: Finder, scaling: Scaling, marker_mm: float | None
    ) -> None:
        self.store, self.writer, self.roster = job.store, job.writer, roster
        self.finder, self.scaling, self.marker_mm = finder, scaling, marker_mm
        self.earlier = {result.id: result for result in job.results()}
        self._sidecars = SidecarFinder()

    def open(self, task: Task) -> None:
        """Find out which photograph it is, whether it needs the network, and what its scale is."""
        given, roster = task.given, self.roster
        entry, pixels = roster.find(given), []
        if entry is None or entry.size is None:
            pixels = pixel_digests(self._decode(task))
            entry = roster.find(given, pixels) or self._saved_again(task)
        if entry and roster.is_copy(given, entry):
            return
        entry = roster.admit(given, entry, pixels)
        task.detect = not self._will_do(task, self.earlier.get(entry.id))
        sidecars = self._sidecars_digest(given)
        if task.detect or entry.sidecars != sidecars:
            self._decode(task)
        if task.photograph or task.raster:
            entry = _described(entry, task, sidecars)

        original = None if self.scaling.forget else self.finder.originals.get(given.path)
        plane = task.plane or (original.plane if original else None)
        size, photograph = entry.size or (1, 1), partial(self._decode, task)
        scales = self.scaling.choose(
            entry.scales, size, plane, self.marker_mm, photograph, look_again=task.detect
        )
        task.entry = structs.replace(entry, scales=self._for_signed_off(task, entry, scales))
        if not task.detect and task.entry == roster.entries.get(entry.id):
            task.result = self.earlier[entry.id]
        roster.save(task.entry)

    def detect(self, task: Task, on_progress: Callable[[float], None]) -> None:
        """Find its mask."""
        if task.entry and task.detect:
            task.found = self.finder(task.given.path, task.photograph, on_progress)
            if task.photograph is None:  # a mask alone, whose size is known only now
                task.entry = structs.replace(task.entry, size=task.found.mask.shape)
                self.roster.save(task.entry)

    def finish(self, task: Task) -> None:
        """Replay its edits over that, measure the outcome, save it, and write its files."""
        entry = task.entry
        if entry and task.found:
            self._record(task, entry, task.found)
            task.found = None
            task.warnings += self.writer.write(entry, task.photograph)
        if entry and task.result is None:
            (task.result,) = self.store.results("id", entry.id)

    def fail(self, task: Task) -> None:
        """The fourth step, for an input on which any of the others failed."""
        entry = self.roster.fail(task.given, str(task.error))
        task.result = Result(
            id=entry.id,
            name=entry.name,
            image=entry.image,
            source=task.given.path,
            out=self.store.out,
            error=task.error,
        )

    def _saved_again(self, task: Task) -> Entry | None:
        """The photograph with edits that lay at this path, if this is only a new file of it."""
        for entry in self.roster.worked_on_at(task.given):
            assert entry.size
            preview = file_of(self.store.out, "preview", entry.name)
            turns = quarter_turns(preview, entry.size, task.photograph)
            if turns == 0:
                return entry
            if turns and self.earlier[entry.id].review != Review.RETAKE:
                raise FGOSError(
                    f"{task.given.path} has been turned since it was reviewed, and would count "
                    "twice. Turn it back or, to start again, mark the earlier one to be retaken."
                )
        return None

    def _for_signed_off(self, task: Task, entry: Entry, scales: Scales) -> Scales:
        """One number, given with new photographs, is meant for those and not for reviewed ones."""
        before, old, new = (
            self.earlier.get(entry.id),
            entry.scales.chosen.plane,
            scales.chosen.plane,
        )
        if not (before and before.signed_off and old and before.plane == old):
            return scales
        if new and math.isclose(new.mm_per_px, old.mm_per_px, rel_tol=0.005):
            return scales
        said = f"{entry.image} was reviewed at {old.mm_per_px:g} mm per px"
        if self.roster.adds_photographs and self.scaling.calibration.for_all:
            task.plane = None
            task.warnings.append(f"{said}, and keeps that. To change it, inspect it by itself.")
            return entry.scales
        now = f"{new.mm_per_px:g}" if new else "no scale"
        task.warnings.append(f"{said}, and now has {now}. Look at its figures again.")
        return scales

    def _key(self, given: Input) -> str:
        """Of all that a mask depends on, besides the picture."""
        files = (given.sha256, given.photograph_sha256) if self.finder.masks else None
        return fingerprint(code_version(), self.finder.settings, files)

    def _sidecars_digest(self, given: Input) -> str:
        paths = filter(None, {given.path, given.photograph})
        files = [file for path in paths for file in self._sidecars(path)]
        return fingerprint(sorted(map(file_digest, files))) if files else ""

    def _will_do(self, task: Task, before: Result | None) -> bool:
        if before is None or before.error or not before.run.basis:
            return False
        same = before.run.key == self._key(task.given)
        if before.signed_off:
            task.outdated = not same and (
                self.finder.masks or before.settings != self.finder.settings
            )
            return True
        whole = not before.run.probability or before.path("probability").is_file()
        return same and whole and not self.finder.would_improve(before.run)

    def _decode(self, task: Task) -> Source | None:
        given, limit = task.given, self.store.max_pixels
        if given.sha256 is None:
            file_digest(given.path)  # which says why it cannot be read
            raise FGOSError(f"{given.path} could not be read a moment ago. Try again.")
        if task.photograph is None and task.raster is None:
            if given.photograph:
                task.photograph = task.opened.enter_context(open_source(given.photograph, limit))
            if given.photograph != given.path:
                task.raster = task.opened.enter_context(open_if_georeferenced(given.path, limit))
            if task.photograph and not isinstance(task.photograph, Photograph):
                task.raster = task.raster or task.photograph  # type: ignore[assignment]
        return task.photograph

    def _record(self, task: Task, entry: Entry, found: Found) -> None:
        notes = [*(task.photograph.notes if task.photograph else ()), *found.run.notes]
        found.run = structs.replace(
            found.run,
            key=self._key(task.given),
            settings=self.finder.settings,
            notes=[printable(note) for note in notes],
        )
        with self.store.lock(entry.id):
            before = self.store.load(entry)
            if before.signed_off:  # it was reviewed while the network was at work
                return
            state, digest = side_by_side(
                lambda: self.store.with_found(before, found, task.photograph),
                lambda: _save_probability(self.store.out, entry, found),
            )
            self.store.save(_with_probability(state, digest))


def _described(entry: Entry, task: Task, sidecars: str) -> Entry:
    """With what its opened files say."""
    raster, geo, own = task.raster, [], None
    if raster:
        geo = ["geotiff", "geojson"] if raster.on_globe else ["geotiff"]
        if mm_per_px := raster.mm_per_px():
            own = Plane.from_scale(mm_per_px, "geotiff")
    source = task.photograph or raster
    assert source
    return structs.replace(
        entry,
        size=(int(source.size[0]), int(source.size[1])),
        capture=read_capture(task.given.photograph or task.given.path),
        geo=geo,
        sidecars=sidecars,
        scales=structs.replace(entry.scales, own=own),
    )


def _save_probability(out: Path, entry: Entry, found: Found) -> str:
    """Returns the SHA-256 of the file, if there is one."""
    if found.probability is None:
        return ""
    content = pictures.encode_png(found.probability)
    pictures.save(file_of(out, "probability", entry.name), content)
    return hashlib.sha256(content).hexdigest()


def _with_probability(state: State, digest: str) -> State:
    assert state.record
    run = structs.replace(state.record.run, probability=digest)
    return replace(state, record=structs.replace(state.record, run=run))
