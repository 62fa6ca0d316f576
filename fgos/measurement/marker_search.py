"""Finding the ArUco markers and AprilTags in a photograph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from .homography import from_unit_square, project
from .marker_fit import Edges, Fit, fit, measure_edges, sample, side_px

# A dictionary of 1,000 markers starts with those of its smaller namesakes. The first is ours.
DICTIONARIES = (
    *("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "ARUCO_MIP_36h12"),
    *("APRILTAG_36h11", "APRILTAG_36h10", "APRILTAG_25h9", "APRILTAG_16h5"),
)
OUR_IDS = 50
MIN_SIDE_PX = 20
CORRECTION = 0.6  # the share of the wrong bits that a dictionary could mend, which it may
SPOILT_POINTS = 3  # of about a hundred on its edges, from which a marker counts as covered


@dataclass
class Sighting:
    id: int
    pattern: np.ndarray  # bool (N, N), with the black border; true where it is white
    edges: Edges
    alone: Fit

    @property
    def corners(self) -> np.ndarray:
        return self.alone.corners

    @property
    def could_be_ours(self) -> bool:
        return self.id < OUR_IDS and np.array_equal(self.pattern, pattern_of(self.id))

    @property
    def whole(self) -> bool:
        """Whether all its edges show, and are where a flat marker has them."""
        cell_px = side_px(self.corners) / len(self.pattern)
        astray = abs(self.alone.misses_px) > max(0.08 * cell_px, 0.5)
        if self.edges.hidden + astray.sum() >= SPOILT_POINTS:
            return False
        # Tape along one side passes for perspective, but the inner edges still show the truth.
        inner = fit([self.edges.inner()])
        doubt = np.sqrt(np.diag(inner.covariance).clip(min=0)).reshape(4, 2)
        return bool((abs(inner.corners - self.corners) < 0.1 * cell_px + 3 * doubt).all())


@cache
def _dictionary(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}"))


def pattern_of(marker_id: int, dictionary: str = DICTIONARIES[0]) -> np.ndarray:
    """Bool (N, N), true where the marker is white."""
    markers = _dictionary(dictionary)
    return cv2.aruco.generateImageMarker(markers, marker_id, markers.markerSize + 2) > 0


def _cell_levels(grey: np.ndarray, corners: np.ndarray, cells: int) -> np.ndarray:
    """(cells, cells) grey levels in the middles of a square's cells."""
    middles = (np.stack(np.meshgrid(range(cells), range(cells)), axis=-1) + 0.5) / cells
    return sample(grey, project(from_unit_square(corners), middles))


def _dark_squares(grey: np.ndarray) -> np.ndarray:
    """(N, 4, 2) corners, clockwise, of quadrilaterals with a dark rim on a pale ground."""
    options = cv2.aruco.DetectorParameters()
    options.minMarkerPerimeterRate = 3.5 * MIN_SIDE_PX / max(grey.shape)
    options.minDistanceToBorder = 1
    # The default merges a marker with the edge of a narrow white border, and then loses both.
    options.minMarkerDistanceRate = 0.03
    options.adaptiveThreshWinSizeMin = options.adaptiveThreshWinSizeMax = 15
    detector = cv2.aruco.ArucoDetector(_dictionary("4X4_50"), options)
    known, _, unknown = detector.detectMarkers(grey)
    quads = np.array([*known, *unknown], float).reshape(-1, 4, 2)

    middle = quads.mean(axis=1, keepdims=True)
    following = np.roll(quads, 1, axis=1)
    rim = np.hstack([quads + share * (following - quads) for share in (0.2, 0.5, 0.8)]) - middle
    inner, outer = (sample(grey, middle + reach * rim) for reach in (0.88, 1.14))
    return quads[(outer - inner > 8).mean(axis=1) > 0.7]


def _readings(grey: np.ndarray, corners: np.ndarray) -> Iterator[tuple[int, np.ndarray, int]]:
    """Each marker that a square could be: its id, its pattern, and its quarter turns."""
    for name in DICTIONARIES:
        dictionary = _dictionary(name)
        levels = _cell_levels(grey, corners, dictionary.markerSize + 2)
        white = (levels > (levels.min() + levels.max()) / 2).astype(np.uint8)
        bits = white[1:-1, 1:-1].copy()
        if white.sum() - bits.sum() <= dictionary.markerSize:
            known, marker_id, turns = dictionary.identify(bits, CORRECTION)
            if known:
                yield marker_id, pattern_of(marker_id, name), turns


def _confirm(
    grey: np.ndarray, marker_id: int, pattern: np.ndarray, corners: np.ndarray
) -> Sighting | None:
    """None for a stain or a brick that happens to read as a marker."""
    cell_px = side_px(corners) / len(pattern)
    for _ in range(4):
        measured = measure_edges(grey, pattern, corners)
        if measured is None:
            return None
        edges, alone = measured, fit([measured])
        moved = np.abs(alone.corners - corners).max()
        if moved > cell_px:
            return None
        corners = edges.corners = alone.corners
        if moved < 0.05:
            break
    levels = _cell_levels(grey, corners, len(pattern))
    black = np.median(levels[~pattern])
    unevenness = np.percentile(abs(levels[~pattern] - black), 80)
    printed = np.median(levels[pattern]) - black > 4 * unevenness
    if printed and alone.rms_px < 0.06 * cell_px:
        return Sighting(marker_id, pattern, edges, alone)
    return None


def find_sightings(grey: np.ndarray) -> list[Sighting]:
    """Largest first. A marker shows at the level of a pyramid that suits its blur."""
    found: list[Sighting] = []
    level = grey
    while min(level.shape) >= 2 * MIN_SIDE_PX:
        factor = np.divide(grey.shape, level.shape)[::-1]
        for quad in _dark_squares(level):
            corners = (quad + 0.5) * factor - 0.5
            gaps = (np.linalg.norm((corners - other.corners).mean(axis=0)) for other in found)
            if any(gap < side_px(corners) / 2 for gap in gaps):
                continue
            for marker_id, pattern, turns in _readings(level, quad):
                if sighting := _confirm(grey, marker_id, pattern, np.roll(corners, turns, axis=0)):
                    found.append(sighting)
                    break
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return sorted(found, key=lambda sighting: -side_px(sighting.corners))
