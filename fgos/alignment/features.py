"""What a photograph is recognised by: a small copy, and its SIFT keypoints."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

SMALL_SIDE_PX = 1200
# SIFT doubles its picture, and the finest keypoints of a larger one are mostly noise.
FINE_SIDE_PX, FINE_KEYPOINTS = 800, 3000
# A close-up is described again as an overview would show it, which quadruples their matches.
COARSE_SIDE_PX, COARSE_KEYPOINTS = 240, 600
SMALLEST_KEYPOINT_PX = 2.0
SPREAD_CELLS = 8


@dataclass(frozen=True)
class Features:
    shape: tuple[int, int]  # (H, W) of the photograph
    jpeg: np.ndarray  # the small copy, compressed so that a thousand fit in memory
    points: np.ndarray  # (N, 2) px of the photograph; any first few are spread all over it
    poses: np.ndarray  # (N, 2): log2 of its size over the longer side, and its angle in degrees
    descriptors: np.ndarray  # uint8 (N, 128)
    cracks: np.ndarray  # (M, 2) px of the photograph, on its cracks

    @property
    def reduction(self) -> float:
        """Pixels of the small copy to one of the photograph."""
        return min(1.0, SMALL_SIDE_PX / max(self.shape))

    def thinned(self, count: int) -> "Features":
        points, poses, descriptors = (
            self.points[:count],
            self.poses[:count],
            self.descriptors[:count],
        )
        return replace(self, points=points, poses=poses, descriptors=descriptors)

    def small(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_GRAYSCALE))


def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def texture(grey: np.ndarray) -> np.ndarray:
    """float32 (H, W) from -1 to 1: the fine pattern of the surface, whatever the light.

    Strong lines are clipped, so that the joints of one wall do not pass for those of another.
    """
    log = np.log(grey.astype(np.float32) + 12)
    detail = smooth(log, 0.8) - smooth(log, 3)
    typical = np.exp(smooth(np.log(np.abs(detail) + 1e-3), 5))
    return np.tanh(detail / (3 * typical))


def _spread(points: np.ndarray, strength: np.ndarray, side: int) -> np.ndarray:
    """An order that takes the strongest keypoint of every cell, then the second, and so on."""
    cell = (points * SPREAD_CELLS / side).astype(int) @ (1, SPREAD_CELLS)
    order = np.lexsort((-strength, cell))
    rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    return order[np.argsort(rank, kind="stable")]


def shrink(grey: np.ndarray, side: int) -> np.ndarray:
    reduction = min(1.0, side / max(grey.shape))
    size = [max(1, round(length * reduction)) for length in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def _keypoints(
    grey: np.ndarray, shape: tuple[int, ...], count: int, largest_px: float = np.inf
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, poses and descriptors in a reduced copy of an (H, W) photograph, best first."""
    log = np.log(grey.astype(np.float32) + 12)
    detail = log - smooth(log, 10)
    even = np.tanh(detail / (4 * smooth(np.abs(detail), 10) + 0.02))
    sift = cv2.SIFT.create(2 * count, contrastThreshold=0.03, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute((128 + 127 * even).astype(np.uint8), None)
    if descriptors is None:
        descriptors = np.zeros((0, 128), np.float32)
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in keypoints], np.float32)
    x, y, size, angle, response = table.reshape(-1, 5).T
    points = np.column_stack([x, y])
    # Large keypoints outlast blur and distance.
    order = _spread(points, response * size, max(grey.shape))
    keep = order[size[order] < largest_px][:count]
    # RootSIFT: distances between square roots compare histograms better.
    roots = np.sqrt(descriptors[keep] / (descriptors[keep].sum(axis=1, keepdims=True) + 1))
    return (
        (points[keep] + 0.5) * np.divide(shape, grey.shape, dtype=np.float32)[::-1] - 0.5,
        np.column_stack([np.log2(size / max(grey.shape)), angle])[keep],
        (512 * roots).clip(0, 255).astype(np.uint8),
    )


def describe(
    rgb: np.ndarray,
    cracks: ArrayLike = (),
    hidden: Iterable[ArrayLike] = (),
    shape: tuple[int, int] | None = None,
) -> Features:
    """The features of a uint8 (H, W, 3) photograph with (M, 2) points on its cracks.

    ``hidden`` are polygons around things, like a marker, that go from wall to wall. ``rgb`` may be
    a reduced copy of a photograph of that ``shape``.
    """
    shape = shape or (rgb.shape[0], rgb.shape[1])
    small = shrink(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), SMALL_SIDE_PX)
    for polygon in hidden:
        corners = np.rint(np.multiply(polygon, small.shape[1] / shape[1])).astype(np.int32)
        cv2.fillPoly(small, [corners], cv2.mean(small))
    fine = shrink(small, FINE_SIDE_PX)
    coarse = shrink(fine, max(fine.shape) * COARSE_SIDE_PX // FINE_SIDE_PX + 1)
    # A keypoint that both had would be its own rival in a match.
    handover_px = SMALLEST_KEYPOINT_PX * FINE_SIDE_PX / COARSE_SIDE_PX
    share = np.clip(fine.size / (0.6 * FINE_SIDE_PX**2), 0.4, 1)
    both = (
        _keypoints(fine, shape, int(share * FINE_KEYPOINTS), handover_px),
        _keypoints(coarse, shape, int(share * COARSE_KEYPOINTS)),
    )
    turns = np.concatenate([np.arange(len(both[0][0])), 4 * np.arange(len(both[1][0]))])
    order = np.argsort(turns, kind="stable")
    points, poses, descriptors = (np.concatenate(part)[order] for part in zip(*both, strict=True))
    return Features(
        shape,
        cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 92))[1],
        points,
        poses,
        descriptors,
        np.array(cracks, np.float32).reshape(-1, 2),
    )
