"""The mapping between two photographs of one surface."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..measurement.homography import project

# The displacement is smooth, so it is computed on a lattice and interpolated.
LATTICE_PX = 4
INVERSE_NODES = 32


def inside(points: np.ndarray, shape: tuple[int, ...], margin: float = 0) -> np.ndarray:
    """Which (..., 2) points lie in an (H, W) picture."""
    return ((points >= margin) & (points <= np.array(shape[1::-1]) - 1 - margin)).all(axis=-1)


def lattice(shape: tuple[int, ...], count: int = 48) -> np.ndarray:
    """(count, count, 2) points all over an (H, W) picture."""
    x, y = ((np.arange(count) + 0.5) * side / count - 0.5 for side in shape[1::-1])
    return np.stack(np.meshgrid(x, y), axis=-1)


@dataclass(frozen=True)
class Frame:
    """A rectangle of the earlier photograph, at some resolution."""

    corner: tuple[float, float]  # (x, y) of its top left edge, in the photograph's px
    scale: float  # its px to one of the photograph's
    shape: tuple[int, int]

    def from_photograph(self, points: np.ndarray) -> np.ndarray:
        return (points - self.corner) * self.scale - 0.5

    def to_photograph(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.scale + self.corner

    def at(self, scale: float) -> "Frame":
        height, width = (max(1, round(side * scale / self.scale)) for side in self.shape)
        return Frame(self.corner, scale, (height, width))


@dataclass(frozen=True)
class Warp:
    """From px of the earlier photograph to px of the later: a smooth shift, then a homography."""

    homography: np.ndarray
    shifts: np.ndarray = field(default_factory=lambda: np.zeros((1, 1, 2)))  # (rows, columns, 2)
    nodes: Frame = Frame((0, 0), 1, (1, 1))  # where the shifts apply

    def shift(self, points: np.ndarray) -> np.ndarray:
        if self.shifts.size == 2:
            return np.broadcast_to(self.shifts[0, 0], np.shape(points))
        last = np.array(self.shifts.shape[1::-1]) - 1
        at = self.nodes.from_photograph(points).clip(0, last)
        low = at.astype(int)
        (left, top), (right, bottom) = (
            np.moveaxis(n, -1, 0) for n in (low, (low + 1).clip(0, last))
        )
        across, down = np.split(at - low, 2, axis=-1)
        upper, lower = (
            self.shifts[row, left] * (1 - across) + self.shifts[row, right] * across
            for row in (top, bottom)
        )
        return upper * (1 - down) + lower * down

    def forward(self, points: np.ndarray) -> np.ndarray:
        return project(self.homography, points + self.shift(points))

    def backward(self, points: np.ndarray) -> np.ndarray:
        shifted = found = project(np.linalg.inv(self.homography), points)
        for _ in range(6):
            found = shifted - self.shift(found)
        return found

    def then(self, matrix: np.ndarray) -> "Warp":
        return Warp(matrix @ self.homography, self.shifts, self.nodes)

    def inverse(self, frame: Frame) -> "Warp":
        """The way back, for points within a frame of the later picture."""
        back = np.linalg.inv(self.homography)
        if self.shifts.size == 2 and not self.shifts.any():
            return Warp(back)
        nodes = frame.at(frame.scale * INVERSE_NODES / max(frame.shape))
        points = nodes.to_photograph(np.moveaxis(np.indices(nodes.shape)[::-1], 0, -1))
        shifts = project(self.homography, self.backward(points)) - points
        return Warp(back, shifts * (np.abs(shifts) < max(frame.shape) / frame.scale), nodes)

    def stretch(self, points: np.ndarray) -> np.ndarray:
        """(N, 2): the most and the least that lengths grow, at (N, 2) points."""
        here = project(self.homography, points)
        steps = [project(self.homography, points + step) - here for step in np.eye(2)]
        return np.linalg.svd(np.stack(steps, axis=-1), compute_uv=False)

    def zoom(self, points: np.ndarray) -> float:
        """Later px to an earlier one, around (N, 2) points."""
        return float(np.median(np.sqrt(self.stretch(points).prod(axis=1))))

    def overlap(self, before: tuple[int, int], after: tuple[int, int]) -> np.ndarray:
        """(N, 2) lattice points of the earlier photograph that the later one shows too."""
        own, other = lattice(before).reshape(-1, 2), self.backward(lattice(after).reshape(-1, 2))
        return np.concatenate([own[inside(self.forward(own), after)], other[inside(other, before)]])


UNMOVED = Warp(np.eye(3))


def bounds(points: np.ndarray, shape: tuple[int, int]) -> Frame:
    """The whole pixels of an (H, W) photograph around (N, 2) of its lattice points."""
    margin = np.ptp(points, axis=0) / 30 + 1
    left, top = np.floor(points.min(axis=0) - margin).clip(0)
    right, bottom = np.minimum(np.ceil(points.max(axis=0) + margin), shape[::-1])
    return Frame((left - 0.5, top - 0.5), 1, (int(bottom - top), int(right - left)))


def resample(
    picture: np.ndarray, shape: tuple[int, int], warp: Warp, frame: Frame
) -> tuple[np.ndarray, np.ndarray]:
    """A picture as seen in the frame, and where it has data.

    ``picture`` is the photograph of that (H, W) ``shape`` to which ``warp`` leads, or a small copy.
    """
    height, width = frame.shape
    # One node beyond each edge, since resizing does not extrapolate.
    x, y = ((np.arange(-1, n // LATTICE_PX + 2) + 0.5) * LATTICE_PX - 0.5 for n in (width, height))
    source = warp.forward(frame.to_photograph(np.stack(np.meshgrid(x, y), axis=-1)))
    shown = inside(source, shape)
    steps = np.linalg.norm(np.diff(source, axis=1), axis=-1)[shown[:, 1:] & shown[:, :-1]]
    reduction = LATTICE_PX / np.median(steps) if steps.size else 1.0
    if reduction * shape[1] < 0.8 * picture.shape[1]:
        size = max(1, round(shape[1] * reduction)), max(1, round(shape[0] * reduction))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    source = (source + 0.5) * np.divide(picture.shape[1::-1], shape[::-1]) - 0.5
    where = cv2.resize(source.astype(np.float32), None, fx=LATTICE_PX, fy=LATTICE_PX)
    where = where[LATTICE_PX : LATTICE_PX + height, LATTICE_PX : LATTICE_PX + width]
    seen = cv2.inRange(where, (-0.5, -0.5), (picture.shape[1] - 0.5, picture.shape[0] - 0.5))
    return cv2.remap(picture, where, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE), seen > 0
