"""A job's photographs, as surfaces need them."""

import math
import re
from contextlib import suppress

import numpy as np

from ..errors import FGOSError
from ..io.images import read_image
from ..job.edits import Review
from ..job.job import StoredJob
from ..job.results import Result

MAX_WHOLE_PIXELS = 120_000_000  # a larger picture is seen through its preview


def counts(result: Result) -> bool:
    """A photograph that failed, or is to be retaken, says nothing of the structure."""
    return not result.error and result.review != Review.RETAKE


def natural(name: str) -> list[str | int]:
    """A key that sorts whatever the case, and IMG_9 before IMG_10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def by_name(job: StoredJob) -> list[Result]:
    return sorted(job.results(), key=lambda result: natural(result.image))


def any_picture(job: StoredJob, result: Result, enough_px: float = math.inf) -> np.ndarray:
    """uint8 RGB: the photograph, or else its preview if that has ``enough_px`` or it is away."""
    preview = None
    if enough_px < max(result.size) or math.prod(result.size) > MAX_WHOLE_PIXELS:
        with suppress(FGOSError):
            preview = read_image(result.path("preview"))
    if preview is not None and (
        max(preview.shape) >= enough_px or math.prod(result.size) > MAX_WHOLE_PIXELS
    ):
        return preview
    try:
        return job.picture(result.name)
    except FGOSError:
        if not result.path("preview").is_file():
            raise
        return read_image(result.path("preview"))
