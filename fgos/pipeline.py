"""From a list of paths to a folder of results. ``_Run`` is a photograph's whole way."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from .detection.detector import MIN_AREA_PX, Detector
from .errors import FGOSError
from .io.decoding import pixel_limit
from .io.exif import read_capture
from .io.files import as_path, file_digest, printable
from .io.listing import some
from .io.sidecars import sidecars
from .io.sources import Photograph, Source, open_if_georeferenced, open_source
from .job import settings
from .job.finders import Finder, FromMask, FromPhotograph
from .job.folder import take_folder
from .job.inputs import Paths, find_inputs
from .job.layout import file_of, is_results
from .job.photographs import memory_errors, pixel_digests
from .job.records import Entry, code_version, fingerprint
from .job.results import Inspection, Result
from .job.roster import Input, Roster
from .job.scaling import Scaling
from .job.screen import Screen
from .job.settings import Settings
from .job.store import Found, State
from .job.threads import side_by_side
from .measurement.plane import Plane
from .outputs import pictures
from .outputs.job import Job

if TYPE_CHECKING:
    from .io.geo import GeoRaster
from .job.records import NoteKind
from .site.lending import scaled_results
from .site.overlaps import Overlaps, postpone_comparing
from .site.rejections import catch_up
from .site.schedule import read_schedule

# Larger photographs are worked on one at a time, since three of them would crowd the memory.
OVERLAP_PIXELS = 26_000_000


def predict(
    paths: Paths,
    out: str | Path,
    *,
    mm_per_px: float | str | Path | None = None,
    scale: float | Sequence[float] | str | None = None,
    threshold: float | str | None = None,
    weights: str | Path | None = None,
    min_area: int | None = None,
    progress: bool = False,
    marker_mm: float | None = None,
    second_opinion: bool | str | Path | None = None,
    dinov2: str | Path | bool | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    max_megapixels: float | None = None,
) -> Inspection:
    """Find and measure the cracks in photographs, and write masks, tables and a report.

    An option that is None is as in the folder's last run, or else has its default.

    Args:
        paths: Photographs, and folders to be searched at any depth.
        out: The folder of results. What is up to date there is not done again.
        mm_per_px: The size of a pixel, or a CSV file with columns ``image`` and ``mm_per_px``.
            "none" removes the scale of an earlier run.
        scale: The resolutions at which the network looks, 1 being full. "auto" suits the model.
        threshold: The probability above which a pixel is crack. "auto" is the model's own.
        weights: "general" (the default), "open", or a .onnx, .pth or .safetensors file.
        min_area: Detections of fewer pixels are dropped. The default is 20.
        progress: Whether to show a progress bar, and each fault as it happens.
        marker_mm: The side of the printed marker that gives each photograph its scale.
        second_opinion, dinov2, device, config: As for ``Detector``.
        max_megapixels: Larger pictures are refused. None is $FGOS_MAX_MEGAPIXELS, or 500.

    A bad photograph does not raise: look at the ``failed`` list of what is returned.
    """
    scaling, folder = Scaling(mm_per_px, marker_mm), _folder(out)
    before = _remembered(folder, max_megapixels)
    given = dict(config=config, scale=scale, threshold=threshold, second_opinion=second_opinion)
    options = settings.recall(before, folder, weights=weights, **given)
    detector = Detector(
        options.weights,
        options.scale,
        options.threshold,
        device=device,
        config=options.config,
        second_opinion=options.second_opinion,
        dinov2=dinov2,
        progress=progress,
    )
    area = _first(min_area, before.min_area, MIN_AREA_PX)

    def remember() -> Settings:
        return settings.remember(before, folder, options, detector.scales, area)

    finder = FromPhotograph(detector, area)
    return _inspect(paths, folder, finder, scaling, remember, max_megapixels, progress)


def measure(
    paths: Paths,
    out: str | Path,
    *,
    mm_per_px: float | str | Path | None = None,
    invert: bool = False,
    ignore_255: bool = False,
    min_area: int | None = None,
    progress: bool = False,
    photos: str | Path | None = None,
    crack_value: int | str | None = None,
    group: bool | None = None,
    marker_mm: float | None = None,
    max_megapixels: float | None = None,
) -> Inspection:
    """As ``predict``, for files that are masks already. ``min_area`` is 1 by default.

    ``invert`` is for black cracks on white, ``ignore_255`` for 255 meaning unlabelled, and
    ``crack_value`` names the crack among several classes. Widths are read from the photographs of
    the same names in ``photos``. Each connected piece is a crack, unless ``group`` joins them
    across gaps as ``predict`` does.
    """
    scaling, folder = Scaling(mm_per_px, marker_mm), _folder(out)
    before = _remembered(folder, max_megapixels)
    area = _first(min_area, before.mask_min_area, 1)
    options = {"invert": invert, "ignore_255": ignore_255, "crack_value": crack_value}
    group = before.mask_group if group is None else bool(group)
    finder = FromMask(options, area, group, photos, pixel_limit(max_megapixels))
    remember = partial(structs.replace, before, mask_min_area=area, mask_group=group)
    return _inspect(paths, folder, finder, scaling, remember, max_megapixels, progress)


def _folder(out: str | Path) -> Path:
    return Path(os.path.realpath(as_path(out)))


def _remembered(out: Path, max_megapixels: float | None) -> Settings:
    pixel_limit(max_megapixels)
    return Job(out, max_megapixels=max_megapixels).settings if is_results(out) else Settings()


def _first(*numbers: int | None) -> int:
    return int(next(number for number in numbers if number is not None))


def _inspect(
    paths: Paths,
    out: Path,
    finder: Finder,
    scaling: Scaling,
    remember: Callable[[], Settings],
    max_megapixels: float | None,
    progress: bool,
) -> Inspection:
    depths, left_out = find_inputs(paths, out, masks=finder.masks, table=scaling.calibration.table)
    inspection = Inspection([], 0, [], out / "report.html")
    screen = Screen(inspection.warnings, progress)
    screen.warn(left_out + finder.survey(list(depths), out))
    with take_folder(out):
        job = Job(out, max_megapixels=max_megapixels)
        marker_mm = scaling.job_marker(job.settings.marker_mm)
        chosen = structs.replace(remember(), marker_mm=marker_mm)
        if chosen != job.settings:
            job.update(settings.KEY, Settings, chosen, lambda old: chosen)
        screen.say_terms(finder.settings)

        roster = Roster(job.store, finder.masks, screen.warn)
        labels = {path: original.image for path, original in finder.originals.items()}
        inputs = roster.recognise(depths, finder.photograph, labels)
        planes, warnings = scaling.given(inputs)
        screen.warn(warnings)
        run, tasks = _Run(job, roster, finder, scaling, marker_mm), list(map(_Task, inputs, planes))
        postpone_comparing(job)
        try:
            with screen.bar(len(tasks)), closing(_overlap(run, tasks, screen.advance)) as finished:
                for done, task in enumerate(finished, 1):
                    _say_outcome(task, screen)
                    screen.count(done)
            for task in (task for task in tasks if task.error):
                run.fail(task)
            roster.give_up_missing()
            Overlaps(job).find(screen.track)
            catch_up(job)
            screen.warn(job.writer.write_all())
        finally:  # after Ctrl-C too, the tables say what the folder holds
            warnings, inspection.unwritten = job.writer.write_tables()
        _say_scales(job, tasks, scaling, screen)
        inspection.results = [task.result for task in tasks if task.result]
        inspection.cracks = _say_surfaces(job, inspection.results, screen)
        inspection.reused = sum(bool(t.result and not (t.detect or t.error)) for t in tasks)
        screen.warn(_overall_notes(tasks) + scaling.overall_notes(inspection.results, marker_mm))
        screen.warn(warnings + inspection.unwritten)
    return inspection


@dataclass
class _Task:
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


class _Run:
    """Three steps for each input. One step of a photograph may run beside another of the next."""

    def __init__(
        self, job: Job, roster: Roster, finder: Finder, scaling: Scaling, marker_mm: float | None
    ) -> None:
        self.store, self.writer, self.roster = job.store, job.writer, roster
        self.finder, self.scaling, self.marker_mm = finder, scaling, marker_mm
        self.earlier = {result.id: result for result in job.results()}

    def open(self, task: _Task) -> None:
        """Find out which photograph it is, whether it needs the network, and what its scale is."""
        given, roster = task.given, self.roster
        entry, pixels = roster.find(given), []
        if entry is None or entry.size is None:
            pixels = pixel_digests(self._decode(task))
            entry = roster.find(given, pixels)
        if entry and roster.is_copy(given, entry):
            return
        entry = roster.admit(given, entry, pixels)
        task.detect = not self._will_do(task, self.earlier.get(entry.id))
        if task.detect or entry.sidecars != _sidecars_digest(given):
            self._decode(task)
        if task.photograph or task.raster:
            entry = _described(entry, task)

        original = None if self.scaling.forget else self.finder.originals.get(given.path)
        plane = task.plane or (original.plane if original else None)
        size, photograph = entry.size or (1, 1), partial(self._decode, task)
        scales = self.scaling.choose(
            entry.scales, size, plane, self.marker_mm, photograph, look_again=task.detect
        )
        task.entry = structs.replace(entry, scales=scales)
        if not task.detect and task.entry == roster.entries.get(entry.id):
            task.result = self.earlier[entry.id]
        roster.save(task.entry)

    def detect(self, task: _Task, on_progress: Callable[[float], None]) -> None:
        """Find its mask."""
        if task.entry and task.detect:
            task.found = self.finder(task.given.path, task.photograph, on_progress)
            if task.photograph is None:  # a mask alone, whose size is known only now
                task.entry = structs.replace(task.entry, size=task.found.mask.shape)
                self.roster.save(task.entry)

    def finish(self, task: _Task) -> None:
        """Replay its edits over that, measure the outcome, save it, and write its files."""
        entry = task.entry
        if entry and task.found:
            self._record(task, entry, task.found)
            task.found = None
            task.warnings += self.writer.write(entry, task.photograph)
        if entry and task.result is None:
            (task.result,) = self.store.results("id", entry.id)

    def fail(self, task: _Task) -> None:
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

    def _key(self, given: Input) -> str:
        """Of all that a mask depends on, besides the picture."""
        files = (given.sha256, given.photograph_sha256) if self.finder.masks else None
        return fingerprint(code_version(), self.finder.settings, files)

    def _will_do(self, task: _Task, before: Result | None) -> bool:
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

    def _decode(self, task: _Task) -> Source | None:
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

    def _record(self, task: _Task, entry: Entry, found: Found) -> None:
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


def _described(entry: Entry, task: _Task) -> Entry:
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
        sidecars=_sidecars_digest(task.given),
        scales=structs.replace(entry.scales, own=own),
    )


def _sidecars_digest(given: Input) -> str:
    files = [file for path in {given.path, given.photograph} if path for file in sidecars(path)]
    return fingerprint(sorted(map(file_digest, files))) if files else ""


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


def _overlap(
    run: _Run, tasks: list[_Task], on_progress: Callable[[float], None]
) -> Generator[_Task, None, None]:
    """While the network looks at one photograph, decode the next and finish the one before."""

    def start(task: _Task) -> None:
        with _failing_alone(task):
            run.open(task)

    def finish(task: _Task) -> _Task:
        with task.opened, _failing_alone(task):
            if not task.error:
                run.finish(task)
        task.photograph = task.raster = task.found = None
        run.store.photographs.forget()
        return task

    ahead: Future[None] | None = None
    behind: Future[_Task] | None = None
    with ThreadPoolExecutor(2) as pool:
        for task, following in zip(tasks, [*tasks[1:], None], strict=True):
            if ahead:
                ahead.result()
            else:
                start(task)
            alone = not (task.photograph and math.prod(task.photograph.size) <= OVERLAP_PIXELS)
            ahead = None
            if following and not alone and _is_portable(following):
                ahead = pool.submit(start, following)
            if behind and alone:
                behind.result()
            with _failing_alone(task):
                if not task.error:
                    run.detect(task, on_progress)
            if behind:
                yield behind.result()
                behind = None
            if following and not alone and _is_portable(task):
                behind = pool.submit(finish, task)
            else:
                yield finish(task)


def _is_portable(task: _Task) -> bool:
    """GDAL wants a GeoTIFF opened, read and closed in one thread."""
    paths = task.given.path, task.given.photograph
    return not any(path and path.suffix.lower() in (".tif", ".tiff") for path in paths)


@contextmanager
def _failing_alone(task: _Task) -> Iterator[None]:
    try:
        with memory_errors(task.given.image):
            try:
                yield
            except Exception:
                # Through what is open, so that a GeoTIFF can put its own faults in words.
                with task.opened:
                    raise
    except FGOSError as error:
        task.error = printable(str(error))


def _say_outcome(task: _Task, screen: Screen) -> None:
    if task.error:
        screen.say(f"Skipped: {task.error}")
    elif result := task.result:
        notes = [note for note in result.notes if note.kind != NoteKind.SCALE]
        screen.warn([*task.warnings, *(f"{result.image}: {note}" for note in notes)])


def _say_scales(job: Job, tasks: list[_Task], scaling: Scaling, screen: Screen) -> None:
    """Only now, since a photograph that lacked a scale may have its surface's."""
    scaled = {result.id: result for result in scaled_results(job)}
    for task in tasks:
        if (own := task.result) and not task.error:
            result = task.result = scaled.get(own.id, own)
            notes = [note.text for note in own.notes if note.kind == NoteKind.SCALE]
            if own.plane or not result.plane:
                notes += scaling.notes(own, task.plane)
                screen.warn(f"{own.image}: {note}" for note in notes)


def _say_surfaces(job: Job, results: list[Result], screen: Screen) -> int:
    """Returns how many real cracks the results show."""
    schedule, names = read_schedule(job), {result.name for result in results}
    surfaces = schedule.surfaces
    screen.warn(f"{each.label}: {note}" for each in surfaces for note in each.notes)
    if joined := [len(each.views) for each in surfaces if len(each.views) > 1]:
        screen.say(
            f"{sum(joined):,} photographs overlap, on {len(joined):,} of {len(surfaces):,} "
            "surfaces. Each crack counts once."
        )
    return sum(any(seen.name in names for seen in crack.sightings) for crack in schedule.cracks)


def _overall_notes(tasks: list[_Task]) -> list[str]:
    runs = [task.result.run for task in tasks if task.result]
    reasons = Counter(
        str(run.second_opinion).partition(": ")[2] for run in runs if run.lacked_dinov2
    )
    notes = [
        "Pictures without the second opinion, in which more joints and stains pass for cracks: "
        f"{number}. {reason}"
        for reason, number in reasons.items()
    ]
    if outdated := [task.given.image for task in tasks if task.outdated]:
        notes.append(
            f"Each of these has a verdict, and stays as it was reviewed: {some(outdated)}. To "
            "find its cracks again, mark it as unreviewed."
        )
    return notes
