"""From a folder of results to the files that a client gets."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ...errors import FGOSError
from ...io.files import as_path, atomic_path, file_digest
from ...io.guard import guard_outputs
from ...job.job import Job
from ...site.classes import NO_SCALE
from ...site.details import Details, read_details
from . import statements
from .drawing import drawable, write_drawing
from .findings import Survey, count, inputs, read_photographs
from .pdf import write_pdf
from .revisions import FOLDER, MANIFEST, check_ready, freezing, lock, next_number, revisions
from .workbook import write_workbook

FORMATS = ("pdf", "xlsx", "dxf")
OnProgress = Callable[[int, int], object]  # photographs done, and how many there are


@dataclass(frozen=True)
class Report:
    files: dict[str, Path]  # by format
    draft: bool
    revision: int | None
    summary: str
    warnings: list[str]


def _warnings(survey: Survey, formats: Sequence[str]) -> list[str]:
    warnings = []
    for photograph in survey.photographs:
        if not photograph.assessed:
            warnings.append(f"{photograph.result.image} is left out: {photograph.state}.")
        if photograph.file_problem:
            warnings.append(f"{photograph.result.image}: {photograph.file_problem}")
    if unscaled := sum(crack.label == NO_SCALE for crack in survey.cracks):
        warnings.append(
            f"No scale, so no class, for {count(unscaled, 'crack')}. Set one in fgos review."
        )
    undrawn = [p for p in survey.photographs if p.assessed and not drawable(p)]
    if "dxf" in formats and not any(map(drawable, survey.photographs)):
        warnings.append("There is no DXF: it is in millimetres, and no photograph has a scale.")
    elif "dxf" in formats and undrawn:
        warnings.append(f"The DXF leaves out {count(len(undrawn), 'photograph')} with no scale.")
    return warnings


def _write(paths: dict[str, Path], survey: Survey, job: Job, on_progress: OnProgress) -> list[str]:
    """The PDF comes last, because it gives the hashes of the others."""
    companions = {}
    for kind, write in (("xlsx", write_workbook), ("dxf", write_drawing)):
        if kind in paths:
            with atomic_path(paths[kind]) as partial:
                write(partial, survey)
            companions[paths[kind].name] = file_digest(paths[kind])
    if "pdf" not in paths:
        return []
    with atomic_path(paths["pdf"]) as partial:
        return write_pdf(partial, survey, job, companions, on_progress)


def _paths(out: Path, stem: str, formats: Sequence[str], survey: Survey) -> dict[str, Path]:
    possible = [kind for kind in formats if kind != "dxf" or any(map(drawable, survey.photographs))]
    if not possible:
        raise FGOSError(
            "A DXF is in millimetres, and no photograph has a scale. Set one in fgos review, or "
            "with --marker-mm or --mm-per-px in fgos predict."
        )
    return {kind: out / f"{stem}.{kind}" for kind in possible}


def _issue(survey: Survey, job: Job, on_progress: OnProgress) -> Report:
    check_ready(survey)
    with lock(job.out):
        survey = replace(survey, revision=next_number(job.out))
        with freezing(job.out, survey) as folder:
            paths = _paths(folder, f"survey-revision-{survey.revision}", FORMATS, survey)
            warnings = _warnings(survey, FORMATS) + _write(paths, survey, job, on_progress)
            then = {p.result.name: p.result.revision for p in survey.photographs}
            if then != {result.name: result.revision for result in job.results()}:
                raise FGOSError("The results changed meanwhile, so nothing was issued. Try again.")
        files = revisions(job.out)[-1].files
    files = {kind: files[kind] for kind in paths}
    return Report(files, False, survey.revision, statements.summary(survey), warnings)


def write_report(
    results: str | Path,
    *,
    formats: Sequence[str] | None = None,
    issue: bool = False,
    out: str | Path | None = None,
    details: Details | None = None,
    on_progress: OnProgress | None = None,
) -> Report:
    """Write a survey's PDF, XLSX and DXF. The results themselves are only read.

    ``out`` is a folder, by default ``survey/`` among the results, or one file whose suffix gives
    the format. ``issue`` freezes all three as the next revision instead. ``details`` stand
    in for those saved with the job.
    """
    job = Job(as_path(results), read_only=True)
    if issue and (out is not None or formats is not None):
        raise FGOSError(
            f"A revision has every format, and goes under {job.out / FOLDER}. "
            "Leave out --out and --format."
        )
    folder, stem = job.out / FOLDER if out is None else as_path(out), "survey"
    single = folder.suffix[1:].lower()
    if single in FORMATS and not folder.is_dir():
        if formats is not None and list(formats) != [single]:
            raise FGOSError(f"--out {folder} is one file. For other formats, give a folder.")
        folder, stem, formats = folder.parent, folder.stem, [single]
    formats = FORMATS if formats is None else formats
    if not formats or not set(formats) <= set(FORMATS):
        raise FGOSError(f"The formats are {', '.join(FORMATS)}, not {', '.join(formats)!r}.")
    if folder.resolve().name.startswith("revision-") and (folder / MANIFEST).exists():
        raise FGOSError(
            f"{folder} is an issued revision, and stays as it is. Choose another --out."
        )

    details = details or read_details(job)
    scheme = details.scheme
    survey = Survey(details, scheme, read_photographs(job, scheme), datetime.now().astimezone())
    on_progress = on_progress or (lambda done, total: None)
    if issue:
        return _issue(survey, job, on_progress)
    paths = _paths(folder, stem, formats, survey)
    wanted = [folder / f"{stem}.{kind}" for kind in formats]
    sources = [path for each in survey.photographs for path, _ in inputs(each.result)]
    turn = lock(job.out) if out is None else nullcontext()  # two tabs may ask at once
    with turn, guard_outputs({"--out": wanted}, sources):
        warnings = _warnings(survey, formats) + _write(paths, survey, job, on_progress)
        for stale in set(wanted) - set(paths.values()):  # a drawing from when there was a scale
            stale.unlink(missing_ok=True)
    return Report(paths, survey.draft, None, statements.summary(survey), warnings)
