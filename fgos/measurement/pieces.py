"""A mask as runs of pixels along its rows, so that the work follows the cracks' area."""

from dataclasses import dataclass

import cv2
import numpy as np

# A hole is a flaw of the mask if the crack around it is this many times as thick as the hole.
PINHOLE_WALL = 1.5


def components(edges: np.ndarray, nodes: int) -> np.ndarray:
    """(nodes,) labels from 0, in the order of their first nodes, given (E, 2) edges."""
    root = np.arange(nodes)
    while len(edges):
        np.minimum.at(root, edges.max(axis=1), edges.min(axis=1))
        while not np.array_equal(above := root[root], root):
            root = above
        edges = root[edges]
        edges = edges[edges[:, 0] != edges[:, 1]]
    return (np.cumsum(root == np.arange(nodes)) - 1)[root]


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """``arange(start, start + count)`` for each, laid end to end."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


@dataclass
class Runs:
    """Of a uint8 (H, W) mask of 0 and 1 with an empty border, as flat indices."""

    start: np.ndarray
    stop: np.ndarray  # exclusive
    width: int  # of the mask

    @classmethod
    def of(cls, mask: np.ndarray) -> "Runs":
        flat = mask.ravel()
        changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
        return cls(changes[::2].copy(), changes[1::2].copy(), mask.shape[1])

    def pixels(self) -> np.ndarray:
        return ranges(self.start, self.stop - self.start)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The run that holds each pixel, or else the one before it."""
        return (np.searchsorted(self.start, pixels, "right") - 1).clip(min=0)

    def labels(self) -> np.ndarray:
        """The 8-connected piece of each run, from 0."""
        first = np.searchsorted(self.stop, self.start + self.width)
        count = np.searchsorted(self.start, self.stop + self.width, "right") - first
        edges = np.column_stack([np.repeat(np.arange(first.size), count), ranges(first, count)])
        return components(edges, first.size)

    def clearance(self, pixels: np.ndarray) -> np.ndarray:
        """Px from each pixel to the nearest one outside the mask."""
        best = np.full(pixels.size, np.inf)
        active, rows = np.arange(pixels.size), 0
        while active.size:
            for sign in (1, -1) if rows else (1,):
                at = pixels[active] + sign * rows * self.width
                run = self.at(at)
                aside = np.minimum(at - self.start[run] + 1, self.stop[run] - at).clip(min=0)
                best[active] = np.minimum(best[active], np.hypot(aside, rows))
            rows += 1
            active = active[best[active] > rows]
        return best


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
    box, corner = framed(mask)
    runs = Runs.of(box)
    label, size = runs.labels(), runs.stop - runs.start
    small = (np.bincount(label, size) < min_area)[label]
    y, x = np.divmod(ranges(runs.start[small], size[small]), runs.width)
    kept = mask.copy()
    kept[y + corner[1], x + corner[0]] = False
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
    box, corner = framed(mask)
    runs = Runs.of(box)
    y, x = np.divmod(runs.pixels(), runs.width)
    return y + corner[1], x + corner[0], np.repeat(runs.labels(), runs.stop - runs.start)
