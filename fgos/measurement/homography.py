"""Mapping the points of one flat surface to those of another view of it."""

import numpy as np
from numpy.typing import ArrayLike

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
FAR_OUTSIDE = -1e7


def project(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """(..., 2) points through a (3, 3) homography. Those behind the camera land far outside."""
    moved = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    seen = moved[..., 2:] > 1e-9
    return np.where(seen, moved[..., :2] / np.where(seen, moved[..., 2:], 1), FAR_OUTSIDE)


def from_unit_square(corners: np.ndarray) -> np.ndarray:
    """The (3, 3) homography that takes ``UNIT_SQUARE`` to (4, 2) corners.

    OpenCV's takes float32, whose rounding a far point of the wall would magnify.
    """
    a, b, c, d = np.column_stack([corners, np.ones(4)])
    u, v, w = np.linalg.solve(np.column_stack([b, d, -a]), c)
    return np.column_stack([u * b - w * a, v * d - w * a, w * a]) / w
