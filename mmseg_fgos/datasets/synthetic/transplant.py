"""Taking labelled photographs apart into cracks and crack-free surfaces, to recombine them."""

import cv2
import numpy as np

from . import fields as f
from .layers import shading

GRID = 8


def crack_free_box(mask: np.ndarray, margin: int, min_side: int) -> tuple[slice, slice] | None:
    """The largest box at least ``margin`` pixels from any non-zero pixel of an (H, W) mask.

    It is found on an 8-pixel grid. None if no such box has both sides of ``min_side`` or more.
    """
    near = cv2.dilate((mask != 0).astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
    rows, columns = mask.shape[0] // GRID, mask.shape[1] // GRID
    cells = near[: rows * GRID, : columns * GRID].reshape(rows, GRID, columns, GRID)
    free = cells.max(axis=(1, 3)) == 0
    best, box, position = 0, None, np.arange(1, columns + 1)
    for height in range(1, rows + 1):
        # free[y, x] now says that `height` cells from (y, x) downwards are free.
        if height * GRID >= min_side and free.any():
            runs = position - np.maximum.accumulate(position * ~free, axis=1)
            y, x = divmod(int(runs.argmax()), columns)
            width = int(runs[y, x])
            if width * GRID >= min_side and width * height > best:
                best = width * height
                box = np.s_[y * GRID : (y + height) * GRID, (x + 1 - width) * GRID : (x + 1) * GRID]
        free = free[:-1] & free[1:]
    return box


def lift_cracks(scene: np.ndarray) -> np.ndarray:
    """The cracks of a scene as a layer's ``shade``: how much darker they are than their sides."""
    label = scene[..., 3] > 127
    grey = cv2.cvtColor(scene, cv2.COLOR_RGBA2GRAY).astype(np.float32) + 1
    near = cv2.dilate(label.astype(np.float32), np.ones((5, 5), np.uint8))
    # Fill the cracks in from their sides, reaching further where they are wide.
    surface = np.full_like(grey, grey.mean())
    for sigma in (30, 6):
        weight = f.blur(1 - near, sigma)
        surface = (f.blur(grey * (1 - near), sigma) + 0.02 * surface) / (weight + 0.02)
    return shading(1 + (np.minimum(grey / surface, 1.4) - 1) * f.blur(near, 1), label)
