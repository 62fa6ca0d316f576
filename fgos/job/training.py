"""A folder of results as training data."""

from pathlib import Path

from ..errors import FGOSError
from ..io.files import file_digest
from ..io.listing import LeftOut, describe_left_out
from .corrections import mask_digest, read_painted
from .edits import SHAPING
from .job import Job
from .results import RETAKE, Result


def training_pairs(folder: str | Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    """The photographs with their masks as edited, and notes that name what is left out.

    Once a person has reviewed or corrected any photograph, the others are left out. Nothing is
    written, unless a mask's file has yet to follow its edits.
    """
    job = Job(folder, read_only=True)
    results = job.results()
    any_judged = any(map(_is_judged, results))
    usable, left_out = [], []
    for result in results:
        if reason := _why_not(result, any_judged):
            left_out.append(LeftOut(Path(result.image), reason))
        else:
            usable.append(result)
    notes = describe_left_out(left_out)
    if not all(_is_written(job, result) for result in usable):
        notes += Job(folder).refresh()
    if usable and not any_judged and any("weights" in result.settings for result in usable):
        notes.append(
            f"No photograph in {job.out} has been reviewed, so its masks are the model's own "
            "output and can teach it little. Correct some with `fgos review`."
        )
    return [(r.photograph, r.path("mask")) for r in usable if r.photograph], notes


def _is_judged(result: Result) -> bool:
    corrected = any(edit["kind"] in SHAPING for edit in result.edits)
    return result.review != RETAKE and (result.signed_off or corrected)


def _why_not(result: Result, any_judged: bool) -> str | None:
    if result.error:
        return "it has no result"
    if result.review == RETAKE:
        return "to be retaken"
    if result.mask_problem:
        return "its changed mask cannot be used"
    if any_judged and not _is_judged(result):
        return "not reviewed"
    if result.photograph is None:
        return "measured without its photograph"
    if not result.photograph.is_file():
        return "its photograph has moved; run the inspection on the new folder"
    if file_digest(result.photograph) != result.photograph_sha256:
        return "its photograph has changed"
    return None


def _is_written(job: Job, result: Result) -> bool:
    try:
        written = read_painted(result, result.size[0] * result.size[1])
    except FGOSError:
        return False
    return not result.edits or mask_digest(written) == mask_digest(job.mask(result.name))
