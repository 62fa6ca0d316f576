"""Scale and perspective from ArUco markers (``DICT_4X4_50``) that lie on the surface."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import FGOSError
from .homography import from_unit_square, project
from .marker_fit import (
    CELLS,
    DICTIONARY,
    Edges,
    cells,
    fit,
    measure_edges,
    sample,
    side_px,
    through_camera,
)
from .marker_paper import paper_region
from .plane import Plane
from .scale import Markers

NO_MARKER = (
    "No marker was found, so it is measured in pixels. The whole marker must show, sharp, "
    "with its white border."
)
SIZE_RANGE_MM = (2, 5000)
MIN_SIDE_PX = 20
TRUSTED_ERROR = 0.03
PRINT_ERROR = 0.01  # what a ruler does not show, and paper that is not quite flat
STEEP_DEG = 50
MAX_FITTED = 8


@dataclass(frozen=True)
class Marker:
    """What the markers in one photograph say."""

    plane: Plane
    ids: tuple[int, ...]  # of those that gave the plane, largest first
    regions: list[list[list[float]]]  # polygons of [x, y], each a marker with its sheet
    notes: tuple[str, ...]

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """Bool (H, W), true on the markers and their sheets, which are never cracks."""
        mask = np.zeros(shape[:2], np.uint8)
        for region in self.regions:
            cv2.fillPoly(mask, [np.round(region).astype(np.int32)], 1)
        return mask.view(bool)


def check_size(size_mm: float) -> float:
    low, high = SIZE_RANGE_MM
    if not low <= size_mm <= high:
        raise FGOSError(
            f"A marker's size is the side of its black square in millimetres, from {low} to "
            f"{high}, not {size_mm:g}."
        )
    return float(size_mm)


def _candidates(grey: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Ids and (4, 2) corners. A marker shows at the level of a pyramid that suits its blur."""
    found = []
    level = grey
    while min(level.shape) >= 2 * MIN_SIDE_PX:
        options = cv2.aruco.DetectorParameters()
        options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        options.minMarkerPerimeterRate = 3.5 * MIN_SIDE_PX / max(level.shape)
        options.minDistanceToBorder = 1
        # The default merges a marker with the edge of a narrow white border, and then loses both.
        options.minMarkerDistanceRate = 0.03
        options.adaptiveThreshWinSizeMin = options.adaptiveThreshWinSizeMax = 15
        quads, ids, _ = cv2.aruco.ArucoDetector(DICTIONARY, options).detectMarkers(level)
        factor = np.divide(grey.shape, level.shape)[::-1]
        for index, quad in enumerate(quads):
            corners = (quad.reshape(4, 2).astype(float) + 0.5) * factor - 0.5
            found.append((int(np.ravel(ids)[index]), corners))
        level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return found


def _confirm(grey: np.ndarray, marker_id: int, corners: np.ndarray) -> Edges | None:
    """Its edges, unless it is a stain or a brick that happens to read as a marker."""
    for _ in range(4):
        edges = measure_edges(grey, marker_id, corners)
        if edges is None:
            return None
        alone = fit([edges])
        if np.abs(alone.corners - corners).max() > side_px(corners) / CELLS:
            return None
        moved = np.abs(alone.corners - corners).max()
        corners = edges.corners = alone.corners
        if moved < 0.05:
            break
    middles = (np.stack(np.meshgrid(range(CELLS), range(CELLS)), axis=-1) + 0.5) / CELLS
    levels = sample(grey, project(from_unit_square(corners), middles))
    white, black = levels[cells(marker_id)], levels[~cells(marker_id)]
    printed = np.median(white) - np.median(black) > 3 * black.std()
    return edges if printed and alone.rms_px < 0.06 * side_px(corners) / CELLS else None


def _tilt_deg(corners: np.ndarray) -> float:
    """How far aside a square is seen from, by its foreshortening."""
    axes = (corners[[1, 3]] + corners[2] - corners[0] - corners[[3, 1]]) / 2
    long, short = np.linalg.svd(axes, compute_uv=False)
    return float(np.degrees(np.arccos(short / long)))


def _warnings(plane: Plane, corners: np.ndarray, shape: tuple[int, int]) -> list[str]:
    notes = []
    steps = np.linspace(0.025, 0.975, 20)
    errors = plane.relative_error(np.stack(np.meshgrid(shape[1] * steps, shape[0] * steps), -1))
    if (doubted := (errors > TRUSTED_ERROR).mean()) > 0.1:
        notes.append(
            f"The marker, {side_px(corners):.0f} px wide, is too small or unsharp to trust over "
            f"{doubted:.0%} of the photograph: far from it, millimetres may be off by "
            f"{np.percentile(errors, 95):.0%}. Use a larger marker, or two far apart."
        )
    if (tilt := _tilt_deg(corners)) > STEEP_DEG:
        notes.append(f"The marker is seen from {tilt:.0f}° aside. Widths need a squarer view.")
    return notes


def find_marker(rgb: np.ndarray, size_mm: float) -> Marker | None:
    """Look in uint8 (H, W, 3) or (H, W) for markers whose black square is ``size_mm`` wide."""
    size_mm = check_size(size_mm)
    if rgb.dtype != np.uint8 or rgb.ndim < 2 or rgb.shape[2:] not in ((), (3,)):
        raise FGOSError(f"A picture must be uint8 (H, W, 3), not {rgb.dtype} {rgb.shape}.")
    grey = rgb if rgb.ndim == 2 else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    found: list[tuple[int, Edges]] = []
    for marker_id, corners in _candidates(grey):
        gaps = (np.linalg.norm((corners - other.corners).mean(axis=0)) for _, other in found)
        if all(gap > side_px(corners) / 2 for gap in gaps) and (
            edges := _confirm(grey, marker_id, corners)
        ):
            found.append((marker_id, edges))
    if not found:
        return None
    found.sort(key=lambda marker: -side_px(marker[1].corners))

    used, best, notes = found[:1], fit([found[0][1]]), []
    for marker_id, edges in found[1:MAX_FITTED]:
        joint = fit([*(marker[1] for marker in used), edges])
        if joint.rms_px < max(2 * best.rms_px, 0.15, 0.003 * side_px(edges.corners)):
            used, best = [*used, (marker_id, edges)], joint
        else:
            notes.append(
                f"Marker {marker_id} has another size, or lies on another surface, than marker "
                f"{found[0][0]}. The scale is from the one that looks largest: check it."
            )
    shape = grey.shape[0], grey.shape[1]
    best = through_camera(best, shape)
    ids = tuple(marker_id for marker_id, _ in used)
    tilt = _tilt_deg(best.corners)
    description = f"Marker{'s' * (len(ids) > 1)} {', '.join(map(str, ids))} of {size_mm:g} mm, " + (
        "seen face on" if tilt < 7.5 else f"seen from {5 * round(tilt / 5)}° aside"
    )
    plane = Plane.from_corners(
        best.corners, (size_mm, size_mm), best.shifts, "marker", description, PRINT_ERROR
    )
    return Marker(
        plane,
        ids,
        [paper_region(rgb, grey, number, edges.corners, size_mm) for number, edges in found],
        (*notes, *_warnings(plane, best.corners, shape)),
    )


def find_markers(rgb: np.ndarray, size_mm: float) -> Markers:
    found = find_marker(rgb, size_mm)
    return (
        Markers(found.plane, found.ids, tuple(found.regions), found.notes) if found else Markers()
    )
