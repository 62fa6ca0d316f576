"""One picture of a surface, for its crack map."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..job.job import StoredJob
from ..measurement.homography import project
from .surfaces import Surface


@dataclass(frozen=True)
class Mosaic:
    picture: np.ndarray  # uint8 (H, W, 3) RGB; white where no photograph reaches
    matrix: np.ndarray  # (3, 3) from px of the surface's frame to px of the picture
    mm_per_px: float | None  # the same all over the picture, so fit for a scale bar

    def place(self, points: ArrayLike) -> np.ndarray:
        """(..., 2) px of the frame, as px of the picture."""
        return project(self.matrix, np.asarray(points, float))


def mosaic(job: StoredJob, surface: Surface, side_px: int = 2000) -> Mosaic:
    """The surface at no more than ``side_px`` a side."""
    scale = min(1.0, side_px / max(surface.size))
    picture = job.picture(surface.views[0].result.name)
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
    plane = surface.plane
    return Mosaic(picture, matrix, plane.mm_per_px / scale if plane and plane.uniform else None)
