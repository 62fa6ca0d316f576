"""Where a marker's corners are, to hundredths of a pixel, and how far that can be trusted.

Perspective is read from how unequal the marker's sides are, and is carried across a photograph
many times its size. So every edge inside the marker is measured, and not only its corners.
Positions on a marker are in sides: its black square is ``UNIT_SQUARE``.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares

from .homography import UNIT_SQUARE, from_unit_square, project

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6  # along a side: four bits and the black border
MIN_EDGE_ERROR_PX = 0.02
# An ordinary camera, in long sides of its picture: a value, and one standard deviation.
FOCAL_LENGTH, LOG_FOCAL_SPREAD = 0.9, 0.7
CENTRE_SPREAD = 0.1
ORDINARY_CHI2 = 16.0


def cells(marker_id: int) -> np.ndarray:
    """Bool (6, 6), true where the marker is white."""
    return cv2.aruco.generateImageMarker(DICTIONARY, marker_id, CELLS) > 0


def side_px(corners: np.ndarray) -> float:
    """The shortest side of (4, 2) corners."""
    return float(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).min())


def sample(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Grey levels (...) at (..., 2) pixels."""
    rows_columns = np.moveaxis(points[..., ::-1], -1, 0)
    return ndimage.map_coordinates(grey, rows_columns, np.float64, order=1, mode="nearest")


@dataclass
class Edges:
    """Points on the boundaries between a marker's black and white cells."""

    corners: np.ndarray  # (4, 2) pixels, as far as they are known
    normals: np.ndarray  # (N, 2) on the marker, from black to white
    nominal: np.ndarray  # (N, 2) on the marker
    seen: np.ndarray  # (N, 2) pixels


@dataclass
class Fit:
    corners: np.ndarray  # (4, 2) pixels, of the first marker
    covariance: np.ndarray  # (8, 8)
    rms_px: float

    @property
    def shifts(self) -> np.ndarray:
        """(8, 4, 2): the independent errors of the corners, at one standard deviation."""
        variances, axes = np.linalg.eigh(self.covariance)
        return (axes * np.sqrt(variances.clip(min=0))).T.reshape(8, 4, 2)


def _boundaries(marker_id: int) -> tuple[np.ndarray, np.ndarray]:
    """Two points (N, 2) on each side that a black cell shares with a white one, and normals."""
    white = np.pad(cells(marker_id), 1, constant_values=True).astype(int)
    points, normals = [], []
    for axis, step in ((1, np.array([1, 0])), (0, np.array([0, 1]))):
        change = np.diff(white, axis=axis)
        for row, column in np.argwhere(change):
            middle = np.array([column, row]) - 0.5 + step / 2
            points += [middle - 0.17 * step[::-1], middle + 0.17 * step[::-1]]
            normals += [change[row, column] * step] * 2
    return np.array(points) / CELLS, np.array(normals, float)


def measure_edges(grey: np.ndarray, marker_id: int, corners: np.ndarray) -> Edges | None:
    """Find the edges near where (4, 2) corners put them. None if too few are there."""
    nominal, normals = _boundaries(marker_id)
    cell_px = side_px(corners) / CELLS
    matrix = from_unit_square(corners)
    # Far enough to cross a blurred edge, and short of the next one.
    reach = min(0.5, max(0.2, 4 / cell_px)) / CELLS
    across = np.linspace(-reach, reach, 4 * int(np.clip(reach * CELLS * cell_px, 5, 25)) + 1)
    along = np.linspace(-0.16, 0.16, int(np.clip(cell_px / 2, 4, 40))) / CELLS
    grid = (
        nominal[:, None, None]
        + across[:, None, None] * normals[:, None, None]
        + along[:, None] * normals[:, None, None, ::-1]
    )
    profiles = sample(grey, project(matrix, grid)).mean(axis=2)
    ends = len(across) // 6
    black, white = profiles[:, :ends].mean(axis=1), profiles[:, -ends:].mean(axis=1)
    contrast = white - black
    clear = contrast > max(8, 0.2 * np.percentile(contrast, 90))
    if clear.mean() < 0.8:
        return None
    # Blur moves no light from one side of an edge to the other on balance, so the share of
    # white across it says where it is.
    share = (profiles[:, ends:-ends].mean(axis=1) - black)[clear] / contrast[clear]
    offset = (0.5 - share) * (len(across) - 2 * ends) * (across[1] - across[0])
    nominal, normals = nominal[clear], normals[clear]
    return Edges(corners, normals, nominal, project(matrix, nominal + offset[:, None] * normals))


def fit(markers: list[Edges]) -> Fit:
    """One plane for markers of one size, each of which may lie anywhere on it."""
    first = markers[0].corners
    start = [first.ravel(), np.zeros(2)]
    for other in markers[1:]:
        placed = project(np.linalg.inv(from_unit_square(first)), other.corners)
        x, y = placed[1] + placed[2] - placed[0] - placed[3]
        start.append(np.array([*placed[0], np.arctan2(y, x)]))

    def misses(values: np.ndarray) -> np.ndarray:
        """Pixels from each edge that was seen to where ``values`` put it."""
        plane = from_unit_square(values[:8].reshape(4, 2))
        # Ink spreads on the paper, and light in the camera: each moves all edges alike.
        ink, glare = values[8:10]
        poses = [np.zeros(3), *values[10:].reshape(-1, 3)]
        found = []
        for edges, (x, y, turn) in zip(markers, poses, strict=True):
            cos, sin = np.cos(turn), np.sin(turn)
            matrix = plane @ [[cos, -sin, x], [sin, cos, y], [0, 0, 1]]
            offsets = -(edges.normals * edges.nominal).sum(axis=1) - ink / 100
            lines = np.column_stack([edges.normals, offsets]) @ np.linalg.inv(matrix)
            distance = (lines[:, :2] * edges.seen).sum(axis=1) + lines[:, 2]
            found.append(distance / np.linalg.norm(lines[:, :2], axis=1) + glare)
        # Face on, the two cannot be told apart.
        return np.concatenate([*found, [0.01 * ink]])

    solved = least_squares(misses, np.concatenate(start), method="lm", max_nfev=400)
    # Dirt or a glint on a few edges must not pull the rest.
    usual = max(1.5 * float(np.median(np.abs(solved.fun))), MIN_EDGE_ERROR_PX)
    solved = least_squares(
        misses, solved.x, loss="soft_l1", f_scale=2 * usual, x_scale="jac", max_nfev=10
    )
    rms = float(np.sqrt(np.mean(solved.fun.clip(-3 * usual, 3 * usual) ** 2)))
    # The two points of one side share much of their error, hence the 2.
    variance = 2 * max(rms, MIN_EDGE_ERROR_PX) ** 2
    covariance = variance * np.linalg.pinv(solved.jac.T @ solved.jac, 1e-14, hermitian=True)
    return Fit(solved.x[:8].reshape(4, 2), covariance[:8, :8], rms)


def through_camera(free: Fit, shape: tuple[int, int]) -> Fit:
    """Narrow a fit down to what an ordinary camera would see, in a picture of (H, W) pixels.

    A small marker shows its foreshortening far better than its perspective, and in a camera one
    follows from the other. A picture that fits no such camera, as after a hard crop, is left be.
    """
    long_side, centre = max(shape), (np.array(shape[::-1]) - 1) / 2
    square = np.column_stack([UNIT_SQUARE - 0.5, np.zeros(4)])
    whiten = np.linalg.pinv(free.shifts.reshape(8, 8).T)

    def corners(values: np.ndarray) -> np.ndarray:
        """From a rotation, the marker's middle and size in pixels, and the lens in deviations."""
        focal = long_side * FOCAL_LENGTH * np.exp(LOG_FOCAL_SPREAD * values[6].clip(-9, 9))
        axis = centre + long_side * CENTRE_SPREAD * values[7:]
        seen = values[5] * square @ cv2.Rodrigues(values[:3])[0].T + (*values[3:5] - axis, focal)
        return (focal * seen[:, :2] / seen[:, 2:] + axis).ravel()

    def misses(values: np.ndarray) -> np.ndarray:
        return np.concatenate([whiten @ (corners(values) - free.corners.ravel()), values[6:]])

    focal = long_side * FOCAL_LENGTH
    lens = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    poses = cv2.solvePnPGeneric(square, free.corners, lens, None, flags=cv2.SOLVEPNP_IPPE)
    solutions = []
    for rotation, shift in zip(poses[1], poses[2], strict=True):
        start = np.r_[rotation.ravel(), free.corners.mean(axis=0), focal / shift[2], 0, 0, 0]
        if np.isfinite(start).all():
            solutions.append(least_squares(misses, start, method="lm", max_nfev=1000))
    solutions.sort(key=lambda solution: solution.cost)
    if not solutions or 2 * solutions[0].cost > ORDINARY_CHI2:
        return free
    best = solutions[0]
    # Foreshortening does not say which side is the nearer. While that is open, claim no more.
    rivals = [other for other in solutions[1:] if 2 * (other.cost - best.cost) < ORDINARY_CHI2]
    slopes = free.shifts.reshape(8, 8).T @ best.jac[:8]
    covariance = slopes @ np.linalg.pinv(best.jac.T @ best.jac, 1e-14, hermitian=True) @ slopes.T
    for rival in rivals:
        gap = (corners(rival.x) - corners(best.x)) / 2
        covariance += np.outer(gap, gap)
    return Fit(corners(best.x).reshape(4, 2), covariance, free.rms_px)
