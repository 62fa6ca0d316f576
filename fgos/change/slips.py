"""Where the surface lies a little off the alignment.

The two sides of a crack that opens move apart, and a smooth alignment follows neither. A hairline
beside it would be gone from one place and new in another, unless it is looked for where it went.
"""

import cv2
import numpy as np
from scipy import ndimage

from ..alignment.features import texture
from .views import Views

PATCH_PX = 64
SEARCH_PX = 24
CELL_PX = 40  # one patch serves the points of a cell
LEAST_SLIP_PX = 3  # a smaller one is taken up as each profile is read
MIN_MATCH, MIN_LEAD = 0.3, 0.15  # of correlations: the best, and over any other place's


def _slip(views: Views, centre: np.ndarray) -> np.ndarray:
    """(2,) px from a point of the earlier picture to the same surface in the later."""
    side, unmoved = PATCH_PX + 2 * SEARCH_PX, np.zeros(2)
    if min(views.frame.shape) < side:
        return unmoved
    left, top = (centre - side / 2).clip(0, np.array(views.frame.shape[::-1]) - side).astype(int)
    area, inner = np.s_[top : top + side, left : left + side], slice(SEARCH_PX, -SEARCH_PX)
    # A crack matches itself anywhere along its course, so only the surface around it is matched.
    before, after = (
        texture(grey[area]) * (views.seen[area] & ~ndimage.binary_dilation(mask[area]))
        for grey, mask in zip(views.greys, views.masks, strict=True)
    )
    scores = cv2.matchTemplate(after, before[inner, inner], cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    slip = np.array([x, y], float) - SEARCH_PX
    scores[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = -1
    clear = best > max(MIN_MATCH, scores.max() + MIN_LEAD) and abs(slip).max() < SEARCH_PX
    return slip if clear and np.hypot(*slip) >= LEAST_SLIP_PX else unmoved


def slips_at(views: Views, xy: np.ndarray) -> np.ndarray:
    """(N, 2) px of the frame, from (N, 2) points to where the later picture shows their surface."""
    cells, cell = np.unique(xy // CELL_PX, axis=0, return_inverse=True)
    centres = (cells + 0.5) * CELL_PX
    return np.array([_slip(views, centre) for centre in centres]).reshape(-1, 2)[cell.ravel()]
