"""Two photographs of one surface, resampled onto the same pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..alignment.alignment import Alignment
from ..alignment.features import SMALL_SIDE_PX
from ..alignment.warp import UNMOVED, Frame, bounds, inside, resample
from .cover import Cover, find_cover

MAX_PIXELS = 64_000_000
MAX_SIDE_PX = 24_000  # OpenCV remaps no more than 32,767
EDGE_CELLS = 80
EDGE_STEP = 0.25  # the logarithm of a ratio of brightness


@dataclass(frozen=True)
class Shot:
    """A photograph and the cracks found in it."""

    picture: np.ndarray  # uint8 (H, W, 3)
    mask: np.ndarray  # bool (H, W)
    cracks: dict[int, list[np.ndarray]]  # by number: (N, 2) centrelines


def _shrink(picture: np.ndarray, frame: Frame) -> np.ndarray:
    return cv2.resize(picture, frame.shape[::-1], interpolation=cv2.INTER_AREA)


class Views:
    """The overlap, as the earlier photograph sees it, at the resolution of the coarser one."""

    def __init__(self, before: Shot, after: Shot, alignment: Alignment) -> None:
        self.alignment = alignment
        shapes = before.mask.shape, after.mask.shape
        overlap = alignment.warp.overlap(*shapes)
        whole = bounds(overlap, shapes[0])
        self.zoom = zoom = alignment.warp.zoom(overlap)
        scale = min(
            1 if zoom > 0.9 else zoom,
            np.sqrt(MAX_PIXELS / np.prod(whole.shape)),
            MAX_SIDE_PX / max(max(shapes[0]), max(shapes[1]) / zoom),
        )
        self.frame = whole.at(scale)
        self.small = whole.at(min(scale, SMALL_SIDE_PX / max(whole.shape)))

        self.pictures, self.masks = [], []
        for shot, warp in ((before, UNMOVED), (after, alignment.warp)):
            both = np.dstack([shot.picture, shot.mask * np.uint8(255)])
            both, self.seen = resample(both, shot.mask.shape, warp, self.frame)
            both[~self.seen, 3] = 0
            self.pictures.append(cv2.cvtColor(both, cv2.COLOR_RGBA2RGB))
            self.masks.append(both[..., 3] > 63)
        self.greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in self.pictures]

        cracked = cv2.dilate((self.masks[0] | self.masks[1]).view(np.uint8), np.ones((7, 7)))
        self.cover = self._cover(_shrink(cracked, self.small) > 0)
        cover = cv2.resize(self.cover, self.frame.shape[::-1], interpolation=cv2.INTER_NEAREST)
        self.surface = (cover == Cover.NONE) & (cracked == 0)

    def _cover(self, cracked: np.ndarray) -> np.ndarray:
        seen = _shrink(self.seen.view(np.uint8), self.small) > 0
        before, after = (_shrink(picture, self.small) for picture in self.pictures)
        cover = find_cover(before, after, seen, cracked)
        # What lies beyond the matched patches may stand behind or before the surface.
        if not self.alignment.bare:
            anchors = self.small.from_photograph(self.alignment.anchors).round().astype(np.int32)
            hull, aligned = cv2.convexHull(anchors), np.zeros_like(cover)
            reach = max(1, round(2 * self.alignment.spacing_px * self.small.scale))
            cv2.polylines(cv2.fillConvexPoly(aligned, hull, 1), [hull], True, 1, reach)
            cover[aligned == 0] = Cover.UNALIGNED
        cover[~seen] = Cover.OUTSIDE
        return cover

    def cover_at(self, xy: np.ndarray) -> np.ndarray:
        """The Cover at (..., 2) points of the frame."""
        small = self.small.from_photograph(self.frame.to_photograph(xy))
        return np.where(inside(xy, self.frame.shape), look_up(self.cover, small), Cover.OUTSIDE)

    def anchored(self, xy: np.ndarray, normal: np.ndarray, edge: np.ndarray) -> np.ndarray:
        """Which of N cracks have matched patches on both sides, as far as the frame has room.

        At an ``edge`` both sides must match, since the other material may be the background.
        """
        if self.alignment.bare:
            return np.ones(len(xy), bool)
        reach = 2 * self.alignment.spacing_px * self.frame.scale
        sides = np.array([xy - reach * normal, xy + reach * normal])
        near = KDTree(self.frame.from_photograph(self.alignment.anchors)).query(sides)[0] < reach
        excused = (self.cover_at(sides) == Cover.OUTSIDE) & ~edge
        return (near | excused).all(axis=0) & near.any(axis=0)

    def at_edge(self, xy: np.ndarray, normal: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """Which of N cracks run between two materials, as both photographs show them."""
        side = EDGE_CELLS / max(self.frame.shape)
        reach = (1.5 / side + radius)[:, None] * normal
        steps = []
        for picture in self.pictures:
            size = [max(1, round(2 * side * length)) for length in self.frame.shape[::-1]]
            tone = cv2.medianBlur(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), 5)
            left, right = (look_up(tone, (xy + k * reach) * 2 * side - 0.5) for k in (-1, 1))
            steps.append(abs(np.log((left + 12.0) / (right + 12.0))).max(axis=1))
        return np.minimum(*steps) > EDGE_STEP


def look_up(picture: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The values of the pixels nearest to (..., 2) points."""
    x, y = np.moveaxis(xy.clip(0, np.array(picture.shape[1::-1]) - 1).round().astype(int), -1, 0)
    return picture[y, x]
