"""The paper round a marker, whose edges and print would pass for cracks.

Too little left out gives a false crack, which a person sees. Too much hides a true one, so paper
counts only where its outline or its print proves it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from .homography import UNIT_SQUARE, from_unit_square, project
from .marker_fit import sample, side_px

# The card that ``fgos marker`` prints. Its ruler lies under the marker, and hangs from a bar.
RULER_MM = 100
MIN_SIZE_MM = 10  # of its marker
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


class Ruler(NamedTuple):
    """What a card's ruler says of the size that its marker was made to have."""

    marker_mm: float
    exact: bool  # false where its end does not show, so that the marker may be smaller


def read_ruler(grey: np.ndarray, corners: np.ndarray) -> Ruler | None:
    """None unless a dark bar lies where the card has one, under the marker at (4, 2) corners."""
    matrix = from_unit_square(corners)
    reach = 0.6 * RULER_MM / MIN_SIZE_MM
    steps = np.arange(0, reach, 0.005)
    rows = np.linspace(1 + BORDER / 2, 1 + 1.6 * BORDER + BAR, 53)
    white = np.median(sample(grey, project(matrix, [(x, rows[0]) for x in (0.2, 0.5, 0.8)])))
    halves = []
    for side in (-1, 1):
        points = project(matrix, np.stack(np.meshgrid(0.5 + side * steps, rows), axis=-1))
        framed = ((points >= 0) & (points <= np.array(grey.shape[::-1]) - 1)).all(axis=(0, 2))
        levels = sample(grey, points)
        paper = levels.max(axis=0).clip(min=1)
        # Blur makes the bar paler, but keeps the sum of its darkness.
        thickness = (1 - levels / paper).mean(axis=0) * np.ptp(rows)
        under = np.percentile(levels[-1, steps < 0.2], 75)
        usual = np.median(thickness[steps < 0.2])
        if under < 0.75 * white or not 0.45 * BAR < usual < 3 * BAR:
            return None
        on_paper = framed & (np.minimum(levels[0], paper) > 0.6 * white)
        bar = on_paper & (thickness > usual / 2) & (levels.min(axis=0) < 0.85 * paper)
        end = np.append(bar, False).argmin()
        beyond = slice(end + 2, end + 8)
        ended = on_paper[beyond].size and (on_paper & (levels[-1] > 0.75 * white))[beyond].all()
        halves.append((steps[end - 1] if end else 0, bool(ended)))
    if min(halves)[0] < 0.2:
        return None
    half, ended = max(halves)
    return Ruler(RULER_MM / 2 / float(half), ended)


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
    rgb: np.ndarray, pattern: np.ndarray, corners: np.ndarray, size_mm: float, ruler: Ruler | None
) -> list[list[float]]:
    """A convex polygon of [x, y] pixels round a marker, its card and the sheet that it is on.

    ``size_mm`` is only the user's word, so nothing is left out on the strength of it.
    """
    matrix, cell = from_unit_square(corners), 1 / len(pattern)
    whites = (np.argwhere(pattern)[:, ::-1] + 0.5) * cell
    parts = [_box(-cell, -cell, 1 + cell, 1 + cell)]
    margin = 0.06  # the paper's edge, and its shadow, lie just outside
    if ruler:
        size_mm = ruler.marker_mm
        parts.append(_box(*card_mm(size_mm)) / size_mm)
        margin = max(margin, 3 / size_mm)
    if (outline := _outline(rgb, corners, size_mm, whites)) is not None:
        parts.append(outline)
    margin = max(margin, 4 / side_px(corners))
    grown = (np.concatenate(parts)[:, None] + margin * (2 * UNIT_SQUARE - 1)).reshape(-1, 2)
    grown = grown[grown @ matrix[2, :2] + matrix[2, 2] > 0.1]  # not from behind the camera
    hull = cv2.convexHull(project(matrix, grown).astype(np.float32))
    return cv2.approxPolyDP(hull, 1.0, True)[:, 0].astype(float).round(1).tolist()
