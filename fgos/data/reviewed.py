"""A folder of results as training data."""

from pathlib import Path

from ..errors import FGOSError
from ..io.listing import LeftOut, describe_left_out
from ..job.corrections import mask_digest, read_painted
from ..job.edits import SHAPING, Review
from ..job.records import NoteKind
from ..job.results import Result
from ..outputs.job import Job

_CORRECTIONS = {kind.__struct_config__.tag for kind in SHAPING}


def training_pairs(folder: str | Path) -> tuple[list[tuple[Path, Path]], list[str]]:
    """The photographs with their masks as edited, and notes that name what is left out.

    A model's output counts only once a person has reviewed or corrected it. Masks that were
    measured as they are all count, until one of them has been. Nothing is written, unless a
    mask's file has yet to follow its edits.
    """
    job = Job(folder, read_only=True)
    results = job.results()
    any_judged = any(map(_is_judged, results))
    if not any_judged and any("weights" in result.settings for result in results):
        raise FGOSError(
            f"No photograph in {job.out} has been reviewed, so its masks are the model's own "
            "output, and would teach it its own mistakes. Accept or correct some with "
            "`fgos review`."
        )
    photographs = {entry.id: job.store.photographs.find(entry) for entry, _ in job.store.listed()}
    usable, left_out = [], []
    for result in results:
        photograph = photographs.get(result.id)
        if reason := _why_not(result, any_judged, photograph):
            left_out.append(LeftOut(Path(result.image), reason))
        elif photograph:
            usable.append((photograph, result))
    notes = describe_left_out(left_out)
    if not all(_is_written(job, result) for _, result in usable):
        notes += Job(folder).refresh()
    return [(photograph, result.path("mask")) for photograph, result in usable], notes


def _is_judged(result: Result) -> bool:
    corrected = any(edit["kind"] in _CORRECTIONS for edit in result.edits)
    return result.review != Review.RETAKE and (result.signed_off or corrected)


def _why_not(result: Result, any_judged: bool, photograph: Path | None) -> str | None:
    if result.error:
        return "it has no result"
    if result.review == Review.RETAKE:
        return "to be retaken"
    if any(note.kind == NoteKind.UNUSABLE_MASK for note in result.notes):
        return "its changed mask cannot be used"
    if any_judged and not _is_judged(result):
        return "not reviewed"
    if result.photograph is None:
        return "measured without its photograph"
    if photograph is None and result.photograph.is_file():
        return "its photograph has changed"
    if photograph is None:
        return "its photograph has moved; run the inspection on the new folder"
    return None


def _is_written(job: Job, result: Result) -> bool:
    try:
        written = read_painted(result.path("mask"), result.size, job.store.max_pixels)
    except FGOSError:
        return False
    return mask_digest(written) == mask_digest(job.mask(result.name))
