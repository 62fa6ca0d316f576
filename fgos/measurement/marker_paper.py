"""The paper round a marker, whose edges and print would pass for cracks.

Too little left out gives a false crack, which a person sees. Too much hides a true one, so paper
counts only where its outline or its print proves it.
"""

import cv2
import numpy as np

from .homography import UNIT_SQUARE, from_unit_square, project
from .marker_fit import CELLS, cells, sample, side_px

# The card that ``fgos marker`` prints. Its ruler lies under the marker, and hangs from a bar.
RULER_MM = 100
BORDER = 0.2  # in sides of the marker: the white all round it, above the bar too
BAR = 0.04  # in sides
FOOT_MM = 24  # from the bar to the card's lower edge
LARGEST_SHEET_MM = (310, 440)  # A3, loosely


def card_mm(size_mm: float) -> tuple[float, float, float, float]:
    """The card's left, top, right and bottom, from the marker's top left corner."""
    half = max((0.5 + BORDER) * size_mm, RULER_MM / 2 + 8)
    bottom = (1 + BORDER + BAR) * size_mm + FOOT_MM
    return size_mm / 2 - half, -BORDER * size_mm, size_mm / 2 + half, bottom


def _box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return (left, top) + UNIT_SQUARE * (right - left, bottom - top)


def _has_ruler(grey: np.ndarray, matrix: np.ndarray, size_mm: float, white: float) -> bool:
    """Whether a dark bar lies where the card has one, with paper on both sides."""
    middle, below = 1 + BORDER + BAR / 2, 1 + BORDER + BAR + 4 / size_mm
    half = min(0.5, 0.4 * RULER_MM / size_mm)
    grid = np.meshgrid(np.linspace(0.5 - half, 0.5 + half, 41), [1 + BORDER / 2, middle, below])
    above, bar, under = sample(grey, project(matrix, np.stack(grid, axis=-1)))
    paper = min(np.median(above), np.percentile(under, 75))
    return bool(paper > 0.75 * white and np.percentile(bar, 90) < 0.8 * paper)


def _outline(
    rgb: np.ndarray, corners: np.ndarray, size_mm: float, whites: np.ndarray
) -> np.ndarray | None:
    """(N, 2) in sides: a sheet as white as the marker's (M, 2) white cells, if there is one."""
    largest = np.minimum(LARGEST_SHEET_MM, (7 * size_mm, 10 * size_mm)) / size_mm
    if size_mm <= 75:  # it came on A4 or Letter
        largest = np.minimum(largest, np.array([230, 310]) / size_mm)
    largest = np.maximum(largest, 2)
    reach = largest[1]
    per_side = min(side_px(corners), 250 / reach)
    size = int((2 * reach + 1) * per_side)
    to_sides = np.array([[1 / per_side, 0, -reach], [0, 1 / per_side, -reach], [0, 0, 1]])
    to_view, to_pixels = np.linalg.inv(to_sides), from_unit_square(corners) @ to_sides
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpPerspective(rgb, to_pixels, (size, size), flags=flags)
    view = cv2.medianBlur(view, 3).reshape(size, size, -1).astype(np.float32)
    grid = np.stack(np.meshgrid(np.arange(size), np.arange(size), [1]), axis=-1)[:, :, 0]
    x, y, depth = np.moveaxis(grid @ to_pixels.T, -1, 0)
    height, width = rgb.shape[:2]
    framed = (x >= 0) & (y >= 0) & (x <= (width - 1) * depth) & (y <= (height - 1) * depth)

    def at(points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(project(to_view, points).round().astype(int).T[::-1])

    white = np.median(view[at(whites)], axis=0).clip(min=1)
    difference = np.abs(view / white - 1).max(axis=-1)
    marker = project(to_view, _box(-0.04, -0.04, 1.04, 1.04)).round().astype(np.int32)
    # Uneven light needs a wide tolerance, and a pale wall a narrow one.
    best, neatest = None, 0.9
    for tolerance in (0.3, 0.2, 0.12, 0.07, 0.04):
        like = cv2.fillConvexPoly(((difference < tolerance) & framed).astype(np.uint8), marker, 1)
        # Opening cuts off the pale grains of a wall that touch the paper.
        like = cv2.morphologyEx(like, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        labels = cv2.connectedComponents(like, connectivity=4)[1]
        sheet = (labels == labels[at(np.array([[0.5, 0.5]]))]).astype(np.uint8)
        outer = max(cv2.findContours(sheet, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
        hull = cv2.convexHull(outer)
        inside = cv2.fillConvexPoly(np.zeros_like(sheet), hull, 1)
        near, far = (cv2.dilate(inside, np.ones((n, n), np.uint8)) for n in (5, 13))
        ring = far > near
        filled = cv2.contourArea(outer) / cv2.contourArea(hull)
        if (
            (np.sort(cv2.minAreaRect(hull)[1]) <= largest * per_side).all()
            and filled > neatest
            and framed[ring].mean() > 0.35
            and like[ring & framed].mean() < 0.25
            # Light that fades across a wall makes an outline too, but no step.
            and np.median(difference[ring & framed])
            > np.median(difference[inside > cv2.erode(inside, np.ones((13, 13), np.uint8))])
            + tolerance / 2
        ):
            best, neatest = project(to_sides, hull[:, 0]), filled + 0.01
    return best


def paper_region(
    rgb: np.ndarray, grey: np.ndarray, marker_id: int, corners: np.ndarray, size_mm: float
) -> list[list[float]]:
    """A convex polygon of [x, y] pixels round a marker, its card and the sheet that it is on."""
    matrix = from_unit_square(corners)
    whites = (np.argwhere(cells(marker_id))[:, ::-1] + 0.5) / CELLS
    parts = [_box(-1 / CELLS, -1 / CELLS, 1 + 1 / CELLS, 1 + 1 / CELLS)]
    white = float(np.median(sample(grey, project(matrix, whites))))
    if _has_ruler(grey, matrix, size_mm, white):
        parts.append(_box(*card_mm(size_mm)) / size_mm)
    if (outline := _outline(rgb, corners, size_mm, whites)) is not None:
        parts.append(outline)
    # The paper's edge, and its shadow, lie just outside.
    margin = max(3 / size_mm, 0.05, 4 / side_px(corners))
    grown = (np.concatenate(parts)[:, None] + margin * (2 * UNIT_SQUARE - 1)).reshape(-1, 2)
    grown = grown[grown @ matrix[2, :2] + matrix[2, 2] > 0.1]  # not from behind the camera
    hull = cv2.convexHull(project(matrix, grown).astype(np.float32))
    return cv2.approxPolyDP(hull, 1.0, True)[:, 0].astype(float).round(1).tolist()
