"""From a list of paths to a folder of results."""

import math
import os
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from .detection.detector import MIN_AREA_PX, Detector
from .io.decoding import pixel_limit
from .io.files import as_path, file_digest, printable
from .io.listing import some
from .job.finders import Finder, FromMask, FromPhotograph
from .job.inputs import Paths, find_inputs
from .job.inspector import Inspector, Task
from .job.naming import assign, open_store
from .job.results import Inspection, Result
from .job.screen import Screen
from .measurement.calibration import Calibration
from .measurement.plane import Plane, positive

__all__ = ["MIN_AREA_PX", "measure", "predict"]

# Larger photographs are worked on one at a time, since three of them would crowd the memory.
OVERLAP_PIXELS = 26_000_000
NO_SCALE = "none"


def predict(
    paths: Paths,
    out: str | Path,
    *,
    mm_per_px: float | str | Path | None = None,
    scale: float | Sequence[float] | None = None,
    threshold: float | None = None,
    weights: str | Path | None = None,
    min_area: int = MIN_AREA_PX,
    progress: bool = False,
    marker_mm: float | None = None,
    second_opinion: bool | str | Path | None = None,
    dinov2: str | Path | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    max_megapixels: float | None = None,
) -> Inspection:
    """Find and measure the cracks in photographs, and write masks, tables and a report.

    Args:
        paths: Photographs, and folders to be searched at any depth.
        out: The folder of results. What is up to date there is not done again.
        mm_per_px: The size of a pixel, or a CSV file with columns ``image`` and ``mm_per_px``.
            None keeps the scale of an earlier run, and "none" removes it.
        scale: The resolutions at which the network looks, 1 being full. None suits the model.
        threshold: The probability above which a pixel is crack. None is the model's own.
        weights: "general" (the default), "open", or a .onnx, .pth or .safetensors file.
        min_area: Detections of fewer pixels are dropped.
        progress: Whether to show a progress bar, and each fault as it happens.
        marker_mm: The side of the printed marker that gives each photograph its scale.
        second_opinion, dinov2, device, config: As for ``Detector``.
        max_megapixels: Larger pictures are refused. None is $FGOS_MAX_MEGAPIXELS, or 500.

    A bad photograph does not raise: look at the ``failed`` list of what is returned.
    """
    scaling, limit = _Scaling(mm_per_px, marker_mm), pixel_limit(max_megapixels)
    detector = Detector(
        weights,
        scale,
        threshold,
        device=device,
        config=config,
        second_opinion=second_opinion,
        dinov2=dinov2,
        progress=progress,
    )
    return _run(paths, out, FromPhotograph(detector, int(min_area)), scaling, limit, progress)


def measure(
    paths: Paths,
    out: str | Path,
    *,
    mm_per_px: float | str | Path | None = None,
    invert: bool = False,
    ignore_255: bool = False,
    min_area: int = 1,
    progress: bool = False,
    photos: str | Path | None = None,
    crack_value: int | str | None = None,
    marker_mm: float | None = None,
    max_megapixels: float | None = None,
) -> Inspection:
    """As ``predict``, for files that are masks already.

    ``invert`` is for black cracks on white, ``ignore_255`` for 255 meaning unlabelled, and
    ``crack_value`` names the crack among several classes. Widths are read from the photographs of
    the same names in ``photos``.
    """
    scaling, limit = _Scaling(mm_per_px, marker_mm), pixel_limit(max_megapixels)
    options = {"invert": invert, "ignore_255": ignore_255, "crack_value": crack_value}
    finder = FromMask(options, int(min_area), photos, limit)
    return _run(paths, out, finder, scaling, limit, progress)


class _Scaling:
    """What the user said about millimetres."""

    def __init__(self, mm_per_px: float | str | Path | None, marker_mm: float | None) -> None:
        self.forget = isinstance(mm_per_px, str) and mm_per_px.lower() == NO_SCALE
        self.calibration = Calibration(None if self.forget else mm_per_px)
        self.marker_mm = None if marker_mm is None else positive(marker_mm, "--marker-mm")
        if self.marker_mm:
            from .measurement.marker import check_size

            check_size(self.marker_mm)

    def planes(self, results: list[Result]) -> tuple[list[Plane | None], list[str]]:
        scales, warnings = self.calibration.match(results)
        table = self.calibration.table
        origin = ("table", printable(table.name)) if table else ("given", "")
        return [Plane.from_scale(scale, *origin) if scale else None for scale in scales], warnings

    def notes(self, result: Result, given: Plane | None) -> list[str]:
        scale, own = result.mm_per_px, result.file_mm_per_px
        if given and result.plane != given and result.scale_source != "marker":
            return [f"The scale that was set in the review holds, not {given.mm_per_px:g}."]
        if scale and own and abs(scale / own - 1) > 0.01:
            return [f"Measured at {scale:g} mm per px as given, though the file says {own:g}."]
        if not scale and (table := self.calibration.table):
            return [f"{table} has no scale for it, so it is measured in px only."]
        if not scale and "geotiff" in result.files:
            return ["Its pixels are not square on the ground. For mm, reproject it, say to UTM."]
        return []


def _run(
    paths: Paths, out: str | Path, finder: Finder, scaling: _Scaling, limit: int, progress: bool
) -> Inspection:
    out = Path(os.path.realpath(as_path(out)))
    masks, table = isinstance(finder, FromMask), scaling.calibration.table
    inputs, left_out = find_inputs(paths, out, masks=masks, table=table)
    inspection = Inspection([], 0, [], out / "report.html")
    screen = Screen(inspection.warnings, progress)
    screen.warn(left_out + finder.survey(list(inputs), out))
    digest = cache(file_digest)
    with open_store(out, limit) as store:
        labels = {path: original.image for path, original in finder.originals.items()}
        earlier = assign(store, inputs, digest, labels)
        # A table of scales may name a mask by its photograph.
        named = [replace(r, source=finder.photograph(r) or r.source) for r in earlier]
        planes, warnings = scaling.planes(named)
        screen.warn(warnings)
        inspector = Inspector(store, finder, digest, scaling.marker_mm, scaling.forget)
        tasks = list(map(Task, earlier, planes))
        try:
            with screen.bar(len(tasks)), closing(_work(inspector, tasks, screen.advance)) as done:
                for task, result in done:
                    inspection.results.append(result)
                    inspection.reused += task.reuse and not result.error
                    if result.error:
                        screen.say(f"Skipped: {result.error}")
                    else:
                        notes = task.warnings + result.notes + scaling.notes(result, task.given)
                        screen.warn(f"{result.image}: {note}" for note in notes)
                    screen.count(len(inspection.results))
            screen.warn(inspector.outputs.write_all(store.results()))
        finally:  # after Ctrl-C too, the tables say what the folder holds
            warnings, inspection.unwritten = inspector.outputs.write_tables()
        screen.warn(_overall_notes(inspection.results, scaling) + warnings + inspection.unwritten)
    return inspection


def _overall_notes(results: list[Result], scaling: _Scaling) -> list[str]:
    opinions = Counter(result.second_opinion or "" for result in results)
    notes = [
        f"Pictures without the second opinion, in which more joints and stains pass for cracks: "
        f"{number}. {opinion.partition(': ')[2]}"
        for opinion, number in opinions.items()
        if opinion.startswith("unavailable")
    ]
    bare = [result.image for result in results if not (result.error or result.plane)]
    explained = scaling.calibration.table or any(result.marker_mm for result in results)
    if bare and not explained and any(result.plane for result in results):
        notes.append(f"These have no scale, and are measured in px only: {some(bare)}.")
    return notes


def _work(
    inspector: Inspector, tasks: list[Task], on_progress: Callable[[float], None]
) -> Generator[tuple[Task, Result], None, None]:
    """While the network looks at one photograph, decode the next and finish the one before."""

    def portable(task: Task) -> bool:
        """GDAL wants a GeoTIFF opened, read and closed in one thread."""
        paths = task.before.source, inspector.finder.photograph(task.before)
        return not any(path and path.suffix.lower() in (".tif", ".tiff") for path in paths)

    def finish(task: Task) -> tuple[Task, Result]:
        return task, inspector.finish(task)

    ahead: Future[Task] | None = None
    behind: Future[tuple[Task, Result]] | None = None
    with ThreadPoolExecutor(2) as pool:
        for task, following in zip(tasks, [*tasks[1:], None], strict=True):
            ahead.result() if ahead else inspector.prepare(task)
            small = task.reuse or bool(
                task.photograph and math.prod(task.photograph.size) <= OVERLAP_PIXELS
            )
            ahead = None
            if following and small and portable(following):
                ahead = pool.submit(inspector.prepare, following)
            if behind and not small:
                behind.result()
            inspector.find(task, on_progress)
            if behind:
                yield behind.result()
                behind = None
            if following and small and portable(task):
                behind = pool.submit(finish, task)
            else:
                yield finish(task)
