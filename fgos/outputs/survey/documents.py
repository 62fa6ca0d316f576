"""From a folder of results to the files that a client gets."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from ...errors import FGOSError
from ...io.files import FileLocked, as_path, atomic_path, file_digest, remove
from ...io.guard import guard_outputs, is_ours, write_ours
from ...job.job import StoredJob
from ...job.layout import DATABASE, EDITS, SURVEY
from ...job.records import NoteKind
from ...site.classes import Scheme
from ...site.details import Details, read_details
from ...site.overlaps import Overlaps
from . import statements, wording
from .drawing import drawable, write_drawing
from .findings import Survey, inputs, read_survey
from .pdf import write_pdf
from .readiness import NotReady, obstacles
from .revisions import (
    MANIFEST,
    content_digest,
    current_revision,
    freezing,
    keep_both_copies,
    next_number,
    revisions,
)
from .rows import geotagged, write_points, write_schedule
from .wording import count
from .workbook import write_workbook

FILES = {
    "pdf": "survey.pdf",
    "xlsx": "survey.xlsx",
    "dxf": "survey.dxf",
    "csv": "schedule.csv",
    "geojson": "survey.geojson",
}
FORMATS = tuple(FILES)
# Notes of something that a person did, and that the documents leave out
LOST_WORK = (NoteKind.GAUGE, NoteKind.REMARK, NoteKind.VERDICT, NoteKind.UNUSABLE_MASK)
Item = TypeVar("Item")
OnProgress = Callable[[int, int], object]  # how much of a step is done, and how much there is


@dataclass(frozen=True)
class Report:
    files: dict[str, Path]  # by format
    draft: bool
    revision: int | None
    summary: str
    warnings: list[str]
    terms: list[str]  # of the weights
    scheme: Scheme | None
    new: bool = True  # False if the latest revision already said all this


def _report(survey: Survey, files: dict[str, Path], warnings: list[str]) -> Report:
    summary, terms = statements.summary(survey), statements.terms(survey)
    scheme = survey.schedule.scheme
    return Report(files, survey.draft, survey.revision, summary, warnings, terms, scheme)


def open_job(results: str | Path, read_only: bool = False) -> StoredJob:
    """For writing too, unless it is protected, as an archive may be."""
    folder = as_path(results)
    parts = [path for path in (folder, folder / EDITS, folder / DATABASE) if path.exists()]
    return StoredJob(folder, read_only or not all(os.access(path, os.W_OK) for path in parts))


def _tracked(on_progress: OnProgress, items: Sequence[Item], step: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        on_progress(done, len(items))
        yield item


def _formats(details: Details) -> list[str]:
    return [kind for kind in FORMATS if kind != "geojson" or details.gps]


def _impossible(survey: Survey, formats: Sequence[str]) -> dict[str, str]:
    """Why some of these formats have nothing to show."""
    reasons = {}
    if "dxf" in formats and not drawable(survey):
        reasons["dxf"] = "There is no DXF: it is in millimetres, and no photograph has a scale."
    if "geojson" in formats and not geotagged(survey):
        reasons["geojson"] = "There is no GeoJSON: no photograph has a GPS position."
    return reasons


def _warnings(survey: Survey, formats: Sequence[str]) -> list[str]:
    schedule = survey.schedule
    warnings = [f"{each.image} is left out: {wording.state(each)}." for each in schedule.left_out]
    for result in survey.assessed:
        if problem := survey.file_problems.get(result.name):
            warnings.append(f"{result.image}: {problem}")
        warnings += [f"{result.image}: {note}" for note in result.notes if note.kind in LOST_WORK]
    warnings += [f"{each.label}: {note}" for each in schedule.surfaces for note in each.notes]
    if unscaled := schedule.total().unscaled:
        warnings.append(f"No scale, so no length in millimetres, for {count(unscaled, 'crack')}.")
    undrawn = len(schedule.surfaces) - len(drawable(survey))
    if "dxf" in formats and 0 < undrawn < len(schedule.surfaces):
        warnings.append(f"The DXF leaves out {count(undrawn, 'surface')} with no scale.")
    return warnings + list(_impossible(survey, formats).values())


def _write(
    paths: dict[str, Path], survey: Survey, job: StoredJob, on_progress: OnProgress
) -> Report:
    """The PDF comes last, because it gives the hashes of the others."""
    warnings, impossible = _warnings(survey, list(paths)), _impossible(survey, list(paths))
    paths = {kind: path for kind, path in paths.items() if kind not in impossible}
    if not paths:
        raise FGOSError(" ".join(impossible.values()))
    if "csv" in paths:
        write_schedule(paths["csv"], survey)
    if "geojson" in paths:
        write_points(paths["geojson"], survey)
    for kind, write in (("xlsx", write_workbook), ("dxf", write_drawing)):
        if kind in paths:
            with atomic_path(paths[kind]) as path:
                write(path, survey)
    if "pdf" in paths:
        others = {path.name: file_digest(path) for kind, path in paths.items() if kind != "pdf"}
        with atomic_path(paths["pdf"]) as path:
            warnings += write_pdf(path, survey, job, others, on_progress)
    return _report(survey, paths, warnings)


def _issue(job: StoredJob, details: Details | None, on_progress: OnProgress) -> Report:
    survey = read_survey(job, details or read_details(job))
    if found := obstacles(survey):
        raise NotReady(found)
    if same := current_revision(job.out, survey):
        return replace(_report(survey, same.files, []), revision=same.number, new=False)
    survey = replace(survey, revision=next_number(job.out))
    with freezing(job.out, survey) as folder:
        paths = {}
        for kind in _formats(survey.details):
            stem = Path(FILES[kind]).stem
            paths[kind] = folder / f"{stem}-revision-{survey.revision}.{kind}"
        report = _write(paths, survey, job, on_progress)
        now = read_survey(job, details or read_details(job))
        if content_digest(now) != content_digest(survey):
            raise FGOSError("The results changed meanwhile, so nothing was issued. Try again.")
    issued = revisions(job.out)[-1].files
    return replace(report, files={kind: issued[kind] for kind in report.files})


def _match_working_copy(folder: Path, issued: Report) -> None:
    """No older figures stay beside a revision. A file that a person has changed is left alone."""
    for kind, name in FILES.items():
        path = folder / name
        if kind in issued.files and (is_ours(path) or not path.exists()):
            with suppress(FileLocked):  # it is open, and the revision is issued all the same
                write_ours(path, issued.files[kind].read_bytes())
        elif is_ours(path):
            remove(path)


def _working_copy(
    job: StoredJob, paths: dict[str, Path], details: Details, on_progress: OnProgress
) -> Report:
    survey = read_survey(job, details)
    sources = [path for result in survey.results for path, _ in inputs(result)]
    with guard_outputs({"--out": paths.values()}, sources):
        report = _write(paths, survey, job, on_progress)
    for stale in set(paths.values()) - set(report.files.values()):
        remove(stale)  # such as a drawing from when there was a scale
    return report


def _chosen_paths(out: Path, formats: Sequence[str] | None, details: Details) -> dict[str, Path]:
    single = out.suffix[1:].lower()
    if single in FORMATS and not out.is_dir():
        if formats is not None and list(formats) != [single]:
            raise FGOSError(f"--out {out} is one file. For other formats, give a folder.")
        folder, paths = out.parent, {single: out}
    else:
        formats = _formats(details) if formats is None else formats
        if not formats or not set(formats) <= set(FORMATS):
            raise FGOSError(f"The formats are {', '.join(FORMATS)}, not {', '.join(formats)!r}.")
        folder, paths = out, {kind: out / FILES[kind] for kind in formats}
    for above in (folder.resolve(), *folder.resolve().parents):
        if above.name.startswith("revision-") and (above / MANIFEST).exists():
            raise FGOSError(
                f"{above} is an issued revision, and stays as it is. Choose another --out."
            )
    return paths


def write_report(
    results: str | Path,
    *,
    formats: Sequence[str] | None = None,
    issue: bool = False,
    out: str | Path | None = None,
    details: Details | None = None,
    on_progress: OnProgress | None = None,
) -> Report:
    """Write a survey's PDF, XLSX, DXF and schedule.csv, and its GeoJSON if that is asked for.

    ``out`` is a folder, by default ``survey/`` among the results, or one file whose suffix gives
    the format. ``issue`` freezes them all as the next revision instead. ``details`` stand in for
    those saved with the job.
    """
    # With ``out``, a folder of an earlier release is left as it is.
    migrated = (as_path(results) / DATABASE).exists()
    job = open_job(results, read_only=out is not None and not migrated)
    on_progress = on_progress or (lambda done, total: None)
    if issue and (out is not None or formats is not None):
        raise FGOSError(
            f"A revision has every format, and goes under {job.out / SURVEY}. "
            "Leave out --out and --format."
        )
    folder = job.out / SURVEY if out is None else as_path(out)
    Overlaps(job).find(partial(_tracked, on_progress))
    # Runs take turns, and each reads the job in its turn, so the last one's files are the newest.
    with FileLock(folder / ".lock") if out is None else nullcontext():
        if out is None:
            keep_both_copies(job.out)
        if issue:
            report = _issue(job, details, on_progress)
            _match_working_copy(folder, report)
            return report
        details = details or read_details(job)
        paths = _chosen_paths(folder, formats, details)
        report = _working_copy(job, paths, details, on_progress)
        points = folder / FILES["geojson"]
        if not details.gps and points not in paths.values() and is_ours(points):
            remove(points)  # or the positions would be sent along with the rest
        return report
