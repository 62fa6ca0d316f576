"""One picture of a surface, for its crack map."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..alignment.warp import Frame, resample
from ..errors import FGOSError
from ..job.job import StoredJob
from ..measurement.homography import project
from .frames import MAX_DEPTHS, corners
from .photographs import any_picture
from .surfaces import Surface, View

FEATHER = 0.06  # of a photograph's shorter side, over which it fades into those under it
MAX_GAIN = 1.6


@dataclass(frozen=True)
class Mosaic:
    picture: np.ndarray  # uint8 (H, W, 3) RGB; white where no photograph reaches
    matrix: np.ndarray  # (3, 3) from px of the surface's frame to px of the picture
    mm_per_px: float | None  # the same all over the picture, so fit for a scale bar

    def place(self, points: ArrayLike) -> np.ndarray:
        """(..., 2) px of the frame, as px of the picture."""
        return project(self.matrix, points)


def mosaic(job: StoredJob, surface: Surface, side_px: int = 2000) -> Mosaic:
    """The surface face on, at no more than ``side_px`` a side."""
    plane, outline = surface.plane, corners(surface.size)
    matrix, mm_per_px = np.eye(3), None
    if plane:
        nearness = outline @ plane.matrix[2, :2] + plane.matrix[2, 2]
        if nearness.min() * MAX_DEPTHS > nearness.max():
            mm_per_px = plane.mm_per_px
            matrix = np.diag([1 / mm_per_px, 1 / mm_per_px, 1]) @ plane.matrix
    outline = project(matrix, outline)
    extent = np.ptp(outline, axis=0)
    scale = min(1.0, side_px / extent.max())
    left, top = -outline.min(axis=0) * scale - 0.5
    matrix = np.array([[scale, 0, left], [0, scale, top], [0, 0, 1]]) @ matrix
    width, height = np.rint(extent * scale).clip(min=1).astype(int).tolist()

    first = surface.views[0].result
    if len(surface.views) == 1 and not (mm_per_px and plane and not plane.uniform):
        whole = any_picture(job, first, max(width, height))
        picture = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    else:
        picture = _blended(job, surface, matrix, (height, width))
    return Mosaic(picture, matrix, mm_per_px and mm_per_px / scale)


def _blended(
    job: StoredJob, surface: Surface, matrix: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Close-ups lie on top of wider views."""
    picture, covered = np.full((*shape, 3), 255, np.uint8), np.zeros(shape, np.float32)
    outlines = {view: project(matrix, view.outline) for view in surface.views}
    failure = None
    for view in sorted(outlines, key=lambda view: -cv2.contourArea(outlines[view].astype("f4"))):
        left, top = np.floor(outlines[view].min(axis=0)).clip(0).astype(int)
        right, bottom = np.minimum(outlines[view].max(axis=0) + 2, shape[::-1]).astype(int)
        if right <= left or bottom <= top:
            continue
        frame = Frame((left - 0.5, top - 0.5), 1, (int(bottom - top), int(right - left)))
        try:
            pixels, weight = _warped(job, view, matrix, frame)
        except FGOSError as error:  # the others may still show its part
            failure = error
            continue
        under, known = picture[top:bottom, left:right], covered[top:bottom, left:right]
        shared = ((weight > 0) & (known > 0)).view(np.uint8)
        if shared.any():  # cameras change their exposure from one photograph to the next
            means = [np.add(cv2.mean(each, shared)[:3], 1) for each in (under, pixels)]
            gain = (means[0] / means[1]).clip(1 / MAX_GAIN, MAX_GAIN) ** 0.8
            pixels = cv2.transform(pixels, np.diag(gain))
        rest = np.where(weight > 0, known * (1 - weight), 1).astype(np.float32)
        under[:] = cv2.blendLinear(pixels, np.ascontiguousarray(under), weight, rest)
        np.maximum(known, weight, out=known)
    if failure and not covered.any():
        raise failure
    return picture


def _warped(
    job: StoredJob, view: View, matrix: np.ndarray, frame: Frame
) -> tuple[np.ndarray, np.ndarray]:
    """The photograph in part of the mosaic, and float32 weights that fade towards its edges."""
    whole = any_picture(job, view.result, max(frame.shape))
    pixels, seen = resample(whole, view.result.size, view.warp.then(matrix).inverse(frame), frame)
    inset = cv2.distanceTransform(np.pad(seen, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return pixels, (inset / np.float32(FEATHER * min(frame.shape))).clip(max=1)
