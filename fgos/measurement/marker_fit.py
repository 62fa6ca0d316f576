"""Where a marker's corners are, to hundredths of a pixel, and how far that can be trusted.

Perspective is read from how unequal the marker's sides are, and is carried across a photograph
many times its size. So every edge inside the marker is measured, and not only its corners.
Positions on a marker are in sides: its black square is ``UNIT_SQUARE``.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares

from .homography import from_unit_square, project

MIN_EDGE_ERROR_PX = 0.02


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
    hidden: int  # how many more points should have shown

    def inner(self) -> "Edges":
        """Without the outline of the black square."""
        kept = (abs(self.nominal - 0.5) < 0.49).all(axis=1)
        return Edges(self.corners, self.normals[kept], self.nominal[kept], self.seen[kept], 0)


@dataclass
class Fit:
    corners: np.ndarray  # (4, 2) pixels, of the first marker
    covariance: np.ndarray  # (8, 8)
    rms_px: float
    misses_px: np.ndarray  # of each point on the edges

    @property
    def shifts(self) -> np.ndarray:
        """(8, 4, 2): the independent errors of the corners, at one standard deviation."""
        variances, axes = np.linalg.eigh(self.covariance)
        return (axes * np.sqrt(variances.clip(min=0))).T.reshape(8, 4, 2)


def _boundaries(pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two points (N, 2) on each side that a black cell shares with a white one, and normals."""
    white = np.pad(pattern, 1, constant_values=True).astype(int)
    points, normals = [], []
    for axis, step in ((1, np.array([1, 0])), (0, np.array([0, 1]))):
        change = np.diff(white, axis=axis)
        for row, column in np.argwhere(change):
            middle = np.array([column, row]) - 0.5 + step / 2
            points += [middle - 0.17 * step[::-1], middle + 0.17 * step[::-1]]
            normals += [change[row, column] * step] * 2
    return np.array(points) / len(pattern), np.array(normals, float)


def measure_edges(grey: np.ndarray, pattern: np.ndarray, corners: np.ndarray) -> Edges | None:
    """Find the edges near where (4, 2) corners put them. None if too few are there."""
    nominal, normals = _boundaries(pattern)
    cells = len(pattern)
    cell_px = side_px(corners) / cells
    matrix = from_unit_square(corners)
    # Far enough to cross a blurred edge, and short of the next one.
    reach = min(0.5, max(0.35, 4 / cell_px)) / cells
    across = np.linspace(-reach, reach, 4 * int(np.clip(reach * cells * cell_px, 5, 25)) + 1)
    along = np.linspace(-0.16, 0.16, int(np.clip(cell_px / 2, 4, 40))) / cells
    grid = (
        nominal[:, None, None]
        + across[:, None, None] * normals[:, None, None]
        + along[:, None] * normals[:, None, None, ::-1]
    )
    profiles = sample(grey, project(matrix, grid)).mean(axis=2)
    ends = len(across) // 6
    black, white = profiles[:, :ends].mean(axis=1), profiles[:, -ends:].mean(axis=1)
    contrast = white - black
    # A shaken camera blurs the edges that run one way, so each is compared with its like.
    upright = normals[:, 1] == 0
    usual = np.where(upright, np.median(contrast[upright]), np.median(contrast[~upright]))
    clear = contrast > np.maximum(8, 0.35 * usual)
    if clear.mean() < 0.75:
        return None
    # Blur moves no light from one side of an edge to the other on balance, so the share of
    # white across it says where it is.
    share = (profiles[:, ends:-ends].mean(axis=1) - black)[clear] / contrast[clear]
    offset = (0.5 - share) * (len(across) - 2 * ends) * (across[1] - across[0])
    nominal, normals = nominal[clear], normals[clear]
    seen = project(matrix, nominal + offset[:, None] * normals)
    return Edges(corners, normals, nominal, seen, int((~clear).sum()))


def fit(markers: list[Edges]) -> Fit:
    """One plane for markers of one size, each of which may lie anywhere on it."""
    first = markers[0].corners
    start = [first.ravel(), np.zeros(4)]
    for other in markers[1:]:
        placed = project(np.linalg.inv(from_unit_square(first)), other.corners)
        x, y = placed[1] + placed[2] - placed[0] - placed[3]
        start.append(np.array([*placed[0], np.arctan2(y, x)]))

    def misses(values: np.ndarray) -> np.ndarray:
        """Pixels from each edge that was seen to where ``values`` put it."""
        plane = from_unit_square(values[:8].reshape(4, 2))
        # Ink spreads on the paper, and light in the camera: each moves all edges alike, but for
        # a shake, which spreads the light one way.
        ink, glare, shake = values[8], values[9], values[10:12]
        poses = [np.zeros(3), *values[12:].reshape(-1, 3)]
        found = []
        for edges, (x, y, turn) in zip(markers, poses, strict=True):
            cos, sin = np.cos(turn), np.sin(turn)
            matrix = plane @ [[cos, -sin, x], [sin, cos, y], [0, 0, 1]]
            offsets = -(edges.normals * edges.nominal).sum(axis=1) - ink / 100
            lines = np.column_stack([edges.normals, offsets]) @ np.linalg.inv(matrix)
            distance = (lines[:, :2] * edges.seen).sum(axis=1) + lines[:, 2]
            length = np.linalg.norm(lines[:, :2], axis=1)
            u, v = lines[:, :2].T / length
            found.append(distance / length + glare + shake @ (u * u - v * v, 2 * u * v))
        # Face on, ink and glare cannot be told apart, nor a diagonal shake from glare.
        return np.concatenate([*found, [0.01 * ink], 0.1 * shake])

    solved = least_squares(misses, np.concatenate(start), method="lm", max_nfev=400)
    # Dirt or a glint on a few edges must not pull the rest.
    usual = max(1.5 * float(np.median(np.abs(solved.fun))), MIN_EDGE_ERROR_PX)
    solved = least_squares(
        misses, solved.x, loss="soft_l1", f_scale=2 * usual, x_scale="jac", max_nfev=10
    )
    rms = float(np.sqrt(np.mean(solved.fun.clip(-3 * usual, 3 * usual) ** 2)))
    # The two points of one side share much of their error, hence the 2.
    variance = 2 * max(rms, MIN_EDGE_ERROR_PX) ** 2
    # What the edges leave open must come out as very uncertain, and not as exact.
    information = solved.jac.T @ solved.jac + 1e-9 * np.eye(solved.x.size)
    covariance = variance * np.linalg.inv(information)
    return Fit(solved.x[:8].reshape(4, 2), covariance[:8, :8], rms, solved.fun[:-3])
