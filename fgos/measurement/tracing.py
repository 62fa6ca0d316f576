"""Following a crack that was missed, from one click to another."""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import Refused
from .brightness import Brightness, Photo
from .dips import LIGHT_MARGIN, find_dips
from .stations import POINTS
from .widths import course_of, read_widths

SHORTEST_PX = 3
SNAP_PX = 4
THINNEST_PX = 3.0  # a thinner stroke has no steady skeleton
ROUTE_PIXELS = 120_000  # a larger search is made on a coarser grid first
LEG_CELLS = 24
# A way that is this many times as long as the straight line is a detour: the first if a quarter
# of it crosses plain surface, the second always.
DETOUR = (1.3, 2.0)


@dataclass(frozen=True)
class Trace:
    centreline: list[list[float]]  # [x, y]
    width_px: float  # of the stroke that covers the crack

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        draw_centreline(mask, self.centreline, self.width_px)
        return mask


def draw_centreline(mask: np.ndarray, centreline: ArrayLike, width_px: float) -> None:
    """Set the pixels of a bool (H, W) mask that lie within half the width of (N, 2) points."""
    half, size = max(width_px, 1.5) / 2, mask.shape[::-1]
    for start, end in pairwise(np.asarray(centreline, float)):
        # In short legs, so that a long diagonal does not cost its whole bounding box.
        legs = np.linspace(start, end, int(min(math.dist(start, end), sum(size)) // 64) + 2)
        for a, b in pairwise(legs):
            left, top = np.floor(np.minimum(a, b) - half).clip(0, size).astype(int)
            right, bottom = np.ceil(np.maximum(a, b) + half + 1).clip(0, size).astype(int)
            y, x = np.ogrid[top:bottom, left:right]
            x, y, (dx, dy) = x - a[0], y - a[1], b - a
            along = ((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-12)).clip(0, 1)
            mask[top:bottom, left:right] |= np.hypot(x - along * dx, y - along * dy) <= half


def _darkness(grey: np.ndarray, widest: int) -> np.ndarray:
    """uint8: how much darker each pixel is than the surface that would close over it."""
    smooth = cv2.GaussianBlur(grey, (5, 5), 0.9)
    surface = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((widest, widest), np.uint8))
    # As a share, so that a crack is as dark in shade as in sun.
    return cv2.divide(surface - smooth, np.maximum(surface, 32), scale=255)


def _standing_out(darkness: np.ndarray) -> np.ndarray:
    """Darkness above the usual, in units of the surface's own variation."""
    low, usual = np.percentile(darkness, (16, 50))
    return (darkness - usual).clip(min=0) / (usual - low + 2)


def _cheapest(darkness: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, float]:
    """The (N, 2) path between two (row, column), and how far most of it stands out."""
    from skimage.graph import route_through_array  # slow to import, and predict never needs it

    standing = _standing_out(darkness)
    path = np.array(route_through_array((1 + standing) ** -2, tuple(start), tuple(end))[0])
    return path, float(np.percentile(standing[tuple(path.T)], 30))


def _darkest_near(darkness: np.ndarray, point: np.ndarray, reach: int) -> np.ndarray:
    corner = (point - reach).clip(min=0)
    window = darkness[corner[0] : point[0] + reach + 1, corner[1] : point[1] + reach + 1]
    y, x = np.indices(window.shape) + (corner - point)[:, None, None]
    score = (window + 1.0) / (1 + (x * x + y * y) / (2 * reach**2))
    return corner + np.unravel_index(score.argmax(), window.shape)


def _route(darkness: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, float]:
    """As ``_cheapest``, for a picture of any size, from the darkest pixels near both ends."""
    start, end = (_darkest_near(darkness, point, SNAP_PX) for point in ends)
    cell = math.ceil(math.sqrt(darkness.size / ROUTE_PIXELS))
    if cell == 1:
        return _cheapest(darkness, start, end)
    # The darkest pixel of each cell, because a mean would lose a hairline.
    coarse = cv2.dilate(darkness, np.ones((cell, cell), np.uint8), anchor=(0, 0))[::cell, ::cell]
    rough, strength = _cheapest(coarse, start // cell, end // cell)
    rough = rough * cell + cell // 2
    stops = [*range(0, max(len(rough) - LEG_CELLS // 2, 1), LEG_CELLS), len(rough) - 1]
    marks = [start, *(_darkest_near(darkness, rough[i], cell) for i in stops[1:-1]), end]
    legs = []
    for (first, last), (a, b) in zip(pairwise(stops), pairwise(marks), strict=True):
        low = (rough[first : last + 1].min(axis=0) - 3 * cell).clip(min=0)
        high = rough[first : last + 1].max(axis=0) + 3 * cell
        window = darkness[low[0] : high[0], low[1] : high[1]]
        legs.append(low + _cheapest(window, a - low, b - low)[0])
    return np.concatenate(legs), strength


def _is_detour(path: np.ndarray, darkness: np.ndarray, distance: float) -> bool:
    """Whether an (N, 2) path of (row, column) went out of its way to follow some other line."""
    course = cv2.approxPolyDP(path.astype(np.float32), 2, False)
    stretch = (cv2.arcLength(course, False) - 2 * SNAP_PX) / distance
    plain, clear = np.percentile(darkness[tuple(path.T)], (25, 75))
    return stretch > DETOUR[0 if plain < clear / 3 else 1]


def trace_crack(photo: Photo, start: ArrayLike, end: ArrayLike) -> Trace:
    """The darkest path between two (x, y), or the lightest if the line between them is light."""
    brightness = Brightness(photo)
    ends = np.array([brightness.point(start), brightness.point(end)])
    distance = math.dist(*ends)
    if distance < SHORTEST_PX:
        raise Refused(f"The two ends of a crack must be at least {SHORTEST_PX} px apart.")
    margin = 32 + distance / 2
    corner = (ends.min(axis=0) - margin).clip(min=0).astype(int)
    grey = brightness.crop(*corner, *(ends.max(axis=0) + margin).astype(int))
    clicks = (ends - corner).round().astype(int)[:, ::-1]
    widest = int(np.clip(distance / 3, 21, 101)) | 1
    darkness, lightness = (_darkness(values, widest) for values in (grey, ~grey))
    (path, dark), (light_path, light) = _route(darkness, clicks), _route(lightness, clicks)
    if light > LIGHT_MARGIN * dark + 1:
        path, darkness = light_path, lightness
    if _is_detour(path, darkness, distance):
        raise Refused(
            "No crack leads straight from one of these points to the other. Click on the crack "
            "itself, and trace one that bends sharply in shorter legs."
        )
    path = path[:, ::-1] + corner
    if math.dist(path[0], path[-1]) < distance / 2:  # both ends snapped to one spot
        path = ends

    # The cheapest path cuts the corners of a wide crack, so it is moved to the middle.
    trials = []
    for radius in (2, 8, 24):
        course = course_of(path, radius)
        dips = find_dips(brightness, course)
        found = read_widths(course, dips)
        on_path = np.hypot(*(dips.xy - course.xy).T) < np.repeat(dips.size, POINTS) / 2 + 1.5
        trusted = on_path & np.repeat(found.readable, POINTS)
        line = course.points.smooth(np.where(trusted[:, None], dips.xy, course.xy), 2)
        clarity = np.mean(trusted * np.repeat(found.contrast, POINTS)) * radius**-0.1
        trials.append((clarity, line, np.median(found.width * found.readable)))
    _, line, width = max(trials, key=lambda trial: trial[0])
    # The ends may move sideways onto the crack, but stay level with the clicks.
    outward = line[[0, -1]] - line[[min(5, len(line) - 1), -min(6, len(line))]]
    outward /= np.hypot(*outward.T).clip(min=1e-6)[:, None]
    beyond = ((ends - line[[0, -1]]) * outward).sum(axis=1, keepdims=True).clip(min=0)
    tips = line[[0, -1]] + beyond * outward
    line = np.vstack([tips[0], line, tips[1]]).clip(0, np.array(brightness.shape[::-1]) - 1)
    simple = cv2.approxPolyDP(line.astype(np.float32), 0.4, False)[:, 0].astype(float)
    return Trace(simple.round(1).tolist(), round(max(THINNEST_PX, float(width) + 1), 1))
