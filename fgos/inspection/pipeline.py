"""From a list of paths to a folder of results."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from ..detection.detector import Detector
from ..errors import FGOSError
from ..exports.pictures import write_pictures
from ..exports.tables import totals, write_centrelines, write_geojson, write_tables
from ..io.files import file_digest
from ..io.sources import open_if_georeferenced
from ..measurement.calibration import Calibration
from ..measurement.measurement import measure_mask, remove_specks
from ..web.report import write_details, write_report
from .finders import Finder, FromMask, FromPhotograph
from .inputs import find_inputs, printable
from .results import FILES, Inspection, Result
from .store import Store, open_store

Paths = str | Path | Iterable[str | Path]

MIN_AREA_PX = 20
# Raise this with any change that gives the same file and settings another result.
METHOD = 1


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
) -> Inspection:
    """Find and measure the cracks in photographs, and write masks, tables and a report.

    Args:
        paths: Photographs, and folders to be searched at any depth.
        out: The folder of results. What is up to date there is not done again.
        mm_per_px: The size of a pixel, or a CSV file with columns ``image`` and ``mm_per_px``.
        scale: The resolutions at which the network looks, 1 being full. None suits the model.
        threshold: The probability above which a pixel is crack. None is the model's own.
        weights: A .pth or .safetensors file. None is the general model in the package.
        min_area: Detections of fewer pixels are dropped.
        progress: Whether to show a progress bar, and each fault as it happens.

    A bad photograph does not raise: look at the ``failed`` list of what is returned.
    """
    calibration = Calibration(mm_per_px)
    scales = None if scale is None else np.atleast_1d(scale).tolist()
    finder = FromPhotograph(Detector(weights, scales, threshold))
    return _run(paths, out, finder, calibration, min_area, progress)


def measure(
    paths: Paths,
    out: str | Path,
    *,
    mm_per_px: float | str | Path | None = None,
    invert: bool = False,
    ignore_255: bool = False,
    min_area: int = 1,
    progress: bool = False,
) -> Inspection:
    """As ``predict``, for files that are masks already.

    ``invert`` is for black cracks on white, and ``ignore_255`` for 255 meaning unlabelled.
    """
    finder = FromMask(invert, ignore_255)
    return _run(paths, out, finder, Calibration(mm_per_px), min_area, progress)


def _run(
    paths: Paths,
    out: str | Path,
    finder: Finder,
    calibration: Calibration,
    min_area: int,
    progress: bool,
) -> Inspection:
    out = Path(out).expanduser().resolve()
    paths = [paths] if isinstance(paths, str | Path) else paths
    inputs = find_inputs(paths, out, masks=isinstance(finder, FromMask))
    console = Console(file=sys.stderr, quiet=not progress, soft_wrap=True, highlight=False)
    with open_store(out) as store:
        earlier = store.assign(inputs)
        scales, warnings = calibration.match(earlier)
        inspection = Inspection([], 0, [], out / "report.html")
        inspector = _Inspector(store, finder, min_area)

        def say(message: str) -> None:
            console.print(printable(message), markup=False, emoji=False)

        def warn(messages: Iterable[str]) -> None:
            for message in messages:
                inspection.warnings.append(message)
                say(f"Warning: {message}")

        warn(warnings)
        try:
            with Progress(console=console, disable=not progress) as bar:
                task = bar.add_task("", total=len(earlier))
                for done, (before, scale) in enumerate(zip(earlier, scales, strict=True)):
                    bar.update(task, description=f"{done + 1}/{len(earlier)}")
                    result, reused = inspector.update(before, scale, partial(bar.advance, task))
                    inspection.results.append(result)
                    inspection.reused += reused
                    if result.error:
                        say(f"Skipped: {result.error}")
                    else:
                        notes = result.notes + _scale_notes(result, calibration)
                        warn(f"{result.image}: {note}" for note in notes)
                    bar.update(task, completed=done + 1)
        finally:  # after Ctrl-C too, the tables say what the folder holds
            results = sorted(store.results.values(), key=lambda result: result.image)
            write_tables(out, results)
            write_report(inspection.report, results)
    return inspection


def _scale_notes(result: Result, calibration: Calibration) -> list[str]:
    given, own = result.mm_per_px, result.file_mm_per_px
    if given and own and abs(given / own - 1) > 0.01:
        return [f"Measured at {given:g} mm per px as given, though the file says {own:g}."]
    if not given and calibration.table:
        return [f"{calibration.table} has no scale for it, so it is measured in px only."]
    if not given and "geotiff" in result.files:
        return ["Its pixels are not square on the ground. For mm, reproject it, say to UTM."]
    return []


class _Inspector:
    """Brings the result of one file at a time up to date."""

    def __init__(self, store: Store, finder: Finder, min_area: int) -> None:
        self.store, self.finder, self.min_area = store, finder, min_area
        self.settings = {**finder.settings, "min_area": int(min_area), "method": METHOD}

    def update(
        self, before: Result, mm_per_px: float | None, on_progress: Callable[[float], None]
    ) -> tuple[Result, bool]:
        """The file's result, and whether the earlier one would do."""
        blank = Result(before.image, before.source, before.out, before.name)
        try:
            blank.sha256 = file_digest(before.source)
            if (before.error, before.sha256, before.settings) == (
                None,
                blank.sha256,
                self.settings,
            ) and all(before.path(kind).is_file() for kind in before.files):
                return self._rescale(before, mm_per_px), True
            return self._inspect(blank, mm_per_px, on_progress), False
        except FGOSError as error:
            message = printable(str(error))
        except MemoryError:
            message = f"{before.image} does not fit in memory. Cut it into parts."
        failure = replace(blank, error=message)
        # A file that is out of reach today, or over today's limit, keeps its earlier result.
        if before.error or blank.sha256 not in (None, before.sha256):
            # The tables travel, so they name the file as everywhere else, without its folder.
            message = message.replace(printable(str(before.source)), before.image)
            if before.path("mask").exists():
                message += f" {before.relative('mask')} is of an earlier version of the file."
            self.store.save(replace(failure, error=message), [])
        return failure, False

    def _rescale(self, before: Result, mm_per_px: float | None) -> Result:
        """Another size of a pixel, or another place for the file, needs no new mask."""
        result = replace(before, mm_per_px=mm_per_px or before.file_mm_per_px)
        if result != self.store.results[result.name]:
            cracks = before.cracks
            with open_if_georeferenced(result.source) as raster:
                if raster and "geojson" in result.files:
                    write_geojson(result, cracks, raster.geometries(cracks))
            self.store.save(result, cracks)
        return result

    def _inspect(
        self, blank: Result, mm_per_px: float | None, on_progress: Callable[[float], None]
    ) -> Result:
        files = [kind for kind in FILES if kind not in ("geotiff", "geojson")]
        with open_if_georeferenced(blank.source) as raster:
            own_scale = raster.mm_per_px() if raster else None
            found = self.finder(blank.source, raster, lambda share: on_progress(0.8 * share))
            found.mask = remove_specks(found.mask, self.min_area)
            cracks = measure_mask(found.mask, found.probability)
            found.probability = None
            geometries = raster.geometries(cracks) if raster and raster.on_globe else None
        files += ["geotiff"] * (raster is not None) + ["geojson"] * (geometries is not None)
        result = replace(
            blank,
            notes=found.notes,
            mm_per_px=mm_per_px or own_scale,
            file_mm_per_px=own_scale,
            height_px=found.mask.shape[0],
            width_px=found.mask.shape[1],
            scales=found.scales,
            totals=totals(cracks),
            settings=self.settings,
            files=files,
        )

        # Were the run killed from here on, old and new files must not pass for one result.
        self.store.save(replace(blank, error="The run was interrupted. Run it again."), [])
        paths = {kind: result.path(kind) for kind in FILES}
        write_pictures(paths, found.picture, found.mask, cracks)
        write_centrelines(result, cracks)
        write_details(result, cracks)
        if raster:
            raster.write_mask(paths["geotiff"], found.mask)
        if geometries is not None:
            write_geojson(result, cracks, geometries)
        for kind in FILES.keys() - files:
            paths[kind].unlink(missing_ok=True)
        self.store.save(result, cracks)
        return result
