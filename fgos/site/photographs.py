"""A job's photographs, as surfaces need them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from ..errors import FGOSError
from ..io.images import read_image
from ..job.edits import Review
from ..job.job import StoredJob
from ..job.results import Result

MAX_WHOLE_PIXELS = 120_000_000  # a larger picture is seen through its preview
WORTH_PREVIEW = 1.5  # times as large as is needed, from which a photograph is not worth decoding


def counts(result: Result) -> bool:
    """A photograph that failed, or is to be retaken, says nothing of the structure."""
    return not result.error and result.review != Review.RETAKE


def natural(name: str) -> list[str | int]:
    """A key that sorts whatever the case, and IMG_9 before IMG_10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def in_order(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: (natural(result.image), result.image, result.name))


def by_name(job: StoredJob) -> list[Result]:
    return in_order(job.results())


def any_picture(job: StoredJob, result: Result, enough_px: int) -> np.ndarray:
    """uint8 RGB: the photograph, or its preview if that has ``enough_px`` a side or it is away."""
    huge = math.prod(result.size) > MAX_WHOLE_PIXELS
    if huge or max(result.size) > WORTH_PREVIEW * enough_px:
        preview = _preview(result)
        if preview is not None and (huge or max(preview.shape) >= enough_px):
            return preview
    try:
        return job.picture(result.name)
    except FGOSError:
        if (preview := _preview(result)) is None:
            raise
        return preview


def _preview(result: Result) -> np.ndarray | None:
    """One that was written while its photograph was away is black."""
    with suppress(FGOSError):
        if (preview := read_image(result.path("preview"))).any():
            return preview
    return None
