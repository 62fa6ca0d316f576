"""The connected pieces of a mask, its specks and its pinholes."""

import cv2
import numpy as np

from .regions import Region

# A hole is a flaw of the mask if the crack around it is this many times as thick as the hole.
PINHOLE_WALL = 1.5


def framed(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bool mask's occupied box with an empty border, as uint8, and the (x, y) of its corner."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    box = np.zeros((height + 2, width + 2), np.uint8)
    box[1:-1, 1:-1] = mask[top : top + height, left : left + width]
    return box, np.array([left - 1, top - 1])


def remove_specks(mask: np.ndarray, min_area: int) -> np.ndarray:
    """A bool (H, W) mask without its 8-connected parts of fewer than ``min_area`` pixels."""
    if min_area <= 1 or not mask.any():
        return mask
    region = Region.of(mask)
    small = np.bincount(region.labels, region.sizes) < min_area
    kept = mask.copy()
    kept[region.select(small[region.labels]).pixels()] = False
    return kept


def fill_pinholes(mask: np.ndarray) -> None:
    """Close holes that would split a crack's centreline, but not the cells of a mesh."""
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    holes = [outline for outline in outlines if cv2.contourArea(outline, oriented=True) > 0]
    if not holes:
        return
    boxes = np.array([cv2.boundingRect(hole) for hole in holes])
    centre, size = boxes[:, :2] + (boxes[:, 2:] - 1) / 2, boxes[:, 2:].max(axis=1) - 2
    corner = np.array(mask.shape[::-1]) - 1
    marked = np.zeros_like(mask)
    for hole in holes:
        cv2.fillPoly(marked, [hole], (1,))
    thick, porous = np.zeros((2, len(holes)))
    for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False):
        reach = np.multiply.outer(size, np.linspace(0.85, 0.5 + PINHOLE_WALL, 6))[..., None]
        ray = (centre[:, None] + reach * (np.cos(angle), np.sin(angle))).round().astype(int)
        at = tuple(ray.clip(0, corner).T[::-1])
        thick += mask[at].all(axis=0) / 16
        porous += (marked[at] > mask[at]).any(axis=0) / 16
    # Rays can run along the bars of a stout mesh, but then others end in the next cells.
    for index in np.flatnonzero((thick >= 0.55) & (porous < 0.1) | (size <= 2)):
        left, top, width, height = boxes[index].tolist()
        around = mask[top : top + height, left : left + width]
        inside = np.zeros_like(around)
        for value, thickness in ((1, cv2.FILLED), (0, 1)):
            cv2.drawContours(inside, [holes[index]], 0, (value,), thickness, offset=(-left, -top))
        if not (inside & around).any():  # an island in it is a crack of its own
            around |= inside


def pixels_by_piece(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N,) rows, columns and 8-connected pieces (from 0) of a bool (H, W) mask's pixels."""
    region = Region.of(mask)
    return *region.pixels(), np.repeat(region.labels, region.sizes)
