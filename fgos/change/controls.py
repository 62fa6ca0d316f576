"""Pores and stains as controls: what differs in them is the light's or the camera's doing."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from .optics import added_blur
from .profiles import read_dips
from .segments import STATIONS, Segments
from .views import Views

CELL_PX = 32
MOST_SPOTS = 300
SPOTS_POOLED = 40
SPOT_PX = 4.0


def _darkness(grey: np.ndarray) -> np.ndarray:
    around = cv2.blur(grey, (15, 15)).astype(np.float32)
    return (around - cv2.blur(grey, (3, 3))) / (around + 20)


def _spots(views: Views) -> np.ndarray:
    """(N, 2) the darkest places away from the cracks that both photographs have."""
    clear = cv2.erode(views.surface.view(np.uint8), np.ones((15, 15)), borderValue=0)
    dark = np.minimum(*map(_darkness, views.greys)) * clear
    rows, columns = (side // CELL_PX for side in dark.shape)
    cells = dark[: rows * CELL_PX, : columns * CELL_PX].reshape(rows, CELL_PX, columns, CELL_PX)
    cells = cells.swapaxes(1, 2).reshape(rows * columns, CELL_PX**2)
    chosen = np.argsort(-cells.max(axis=1))[: min(MOST_SPOTS, len(cells) // 3)]
    chosen = chosen[cells[chosen].max(axis=1) > 0.01]
    y, x = np.divmod(cells[chosen].argmax(axis=1), CELL_PX)
    return np.column_stack([chosen % columns * CELL_PX + x, chosen // columns * CELL_PX + y])


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, 0.5, axis=-1, weights=weights, method="inverted_cdf")


def read_controls(views: Views, xy: np.ndarray) -> tuple[np.ndarray, float]:
    """(N,) how much darker the spots near each point look later, and how much that varies from
    spot to spot. Both are logarithms of ratios."""
    spots = _spots(views)
    if len(spots) < 8 or not len(xy):
        return np.zeros(len(xy)), np.inf
    # Each spot is read as a very short crack, across and down.
    normal = np.repeat(np.eye(2), len(spots), axis=0)[:, None].repeat(STATIONS, axis=1)
    spots = np.tile(spots, (2, 1))
    steps = np.linspace(-SPOT_PX, SPOT_PX, STATIONS)[:, None]
    size, none = np.full(len(spots), SPOT_PX), np.zeros(len(spots), int)
    segments = Segments(
        visit=none,
        crack=none,
        line=np.arange(len(spots)),
        xy=spots[:, None] + steps * normal[..., ::-1],
        normal=normal,
        length=size,
        radius=size,
        slip=np.zeros((len(spots), 2)),
    )
    blur = added_blur(views.greys[0], views.greys[1], views.surface, spots, normal[:, 0])
    dips = read_dips(views.greys, segments, blur, 0)
    area = dips.area.mean(axis=1).clip(1e-3)
    ratio = np.log(area[1] / area[0])
    weight = dips.depth.min(axis=0).clip(1e-3) ** 2
    near = KDTree(spots).query(xy, range(1, min(2 * SPOTS_POOLED, len(spots)) + 1))[1]
    scatter = 1.48 * _median(abs(ratio - _median(ratio, weight)), weight)
    return _median(ratio[near], weight[near]), float(scatter)
