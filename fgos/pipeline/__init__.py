"""From a list of paths to a folder of results. ``steps`` holds each photograph's way."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec import structs

from ..detection.detector import MIN_AREA_PX, Detector
from ..io.decoding import pixel_limit
from ..io.files import as_path
from ..io.screen import Screen
from ..job import settings
from ..job.folder import take_folder
from ..job.layout import is_results
from ..job.results import Inspection
from ..job.settings import Settings
from ..outputs.job import Job
from ..site.overlaps import Overlaps, postpone_comparing
from ..site.rejections import catch_up
from .finders import Finder, FromMask, FromPhotograph
from .inputs import Paths, find_inputs
from .messages import overall_notes, say_outcome, say_scales, say_surfaces, say_terms
from .overlap import overlap
from .roster import Roster
from .scaling import Scaling
from .steps import Steps, Task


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
    marker_mm: float | str | None = None,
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
        marker_mm: The side of the printed marker that gives each photograph its scale, or "none".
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
    marker_mm: float | str | None = None,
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
        say_terms(finder.settings, screen)

        roster = Roster(job.store, finder.masks, screen.warn)
        labels = {path: original.image for path, original in finder.originals.items()}
        inputs = roster.recognise(depths, finder.photograph, labels)
        planes, warnings = scaling.given(inputs)
        screen.warn(warnings)
        steps = Steps(job, roster, finder, scaling, marker_mm)
        tasks = list(map(Task, inputs, planes))
        postpone_comparing(job, index_meanwhile=roster.adds_photographs and bool(roster.entries))
        try:
            with screen.bar(len(tasks)), closing(overlap(steps, tasks, screen.advance)) as finished:
                for done, task in enumerate(finished, 1):
                    say_outcome(task, screen)
                    screen.count(done)
            for task in (task for task in tasks if task.error):
                steps.fail(task)
            roster.see_to_absent()
            overlaps = Overlaps(job)
            overlaps.find(screen.track)
            catch_up(job, overlaps.results)
            screen.warn(job.writer.write_all())
        finally:  # after Ctrl-C too, the tables say what the folder holds
            tables = job.writer.write_tables()
        inspection.unwritten = tables.unwritten
        say_scales(tables.results, tasks, scaling, screen)
        inspection.results = [task.result for task in tasks if task.result]
        inspection.cracks = say_surfaces(tables.schedule, inspection.results, screen)
        inspection.reused = sum(bool(t.result and not (t.detect or t.error)) for t in tasks)
        screen.warn(overall_notes(tasks) + scaling.overall_notes(inspection.results, marker_mm))
        screen.warn(tables.warnings + tables.unwritten)
    return inspection
