"""From the pixels of a photograph to millimetres on a flat surface.

Pixels are (x, y), with (0, 0) the centre of the top left one. On the surface too, y points down.
"""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..errors import FGOSError
from .homography import from_unit_square, project

MM_PER_PX_RANGE = (1e-6, 1e6)
CLICK_ERROR_PX = 1.0
MIN_SPAN_PX = 5.0
FOCAL_LENGTH = 0.8  # of an ordinary camera, in long sides of its picture
# How far from parallel to the wall a marker or a camera is, unnoticed: one standard deviation.
TILT = math.radians(5.7)
# Nothing is measured that lies more than this many times as far away as the reference did.
MAX_DEPTH_RATIO = 10.0

Rows = tuple[tuple[float, ...], ...]


def _rows(array: ArrayLike) -> Rows:
    return tuple(map(tuple, np.asarray(array, float).tolist()))


def positive(value: Any, what: str) -> float:
    """``value`` as a number of millimetres that is safe to compute with."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    low, high = MM_PER_PX_RANGE
    if not low <= number <= high:
        raise FGOSError(f"{what} must be from {low:f} to {high:,.0f} millimetres, not {value}.")
    return number


def _points(points: Any, count: int) -> np.ndarray:
    try:
        array = np.array(points, float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.shape != (count, 2) or not (np.abs(array) < 1e7).all():
        raise FGOSError(f"This scale needs {count} points of the photograph, each as [x, y].")
    return array


def _standing(corners: np.ndarray) -> np.ndarray:
    """How far each of (4, 2) corners stands from the line between its neighbours, with a sign."""
    before, after = np.roll(corners, 1, axis=0) - corners, np.roll(corners, -1, axis=0) - corners
    turns = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    return turns / np.linalg.norm(after - before, axis=1).clip(min=1e-9)


def _convex(corners: np.ndarray) -> bool:
    return abs(np.sign(_standing(corners)).sum()) == 4


def _jacobian(matrix: np.ndarray, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The millimetres (..., 2) of pixels, and their derivatives (..., 2, 2)."""
    moved = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    nearness = moved[..., 2:].clip(min=1 / MAX_DEPTH_RATIO)
    mm = moved[..., :2] / nearness
    return mm, (matrix[:2, :2] - mm[..., None] * matrix[2, :2]) / nearness[..., None]


def _stretch(jacobian: np.ndarray, directions: ArrayLike) -> np.ndarray:
    """Millimetres per pixel along (..., 2) directions. A direction of no length gets the mean."""
    steps = np.asarray(directions, float)
    length = np.linalg.norm(steps, axis=-1)
    moved = np.linalg.norm((jacobian @ steps[..., None])[..., 0], axis=-1)
    return np.where(length > 0, moved / length.clip(min=1e-300), np.sqrt(_area(jacobian)))


def _area(j: np.ndarray) -> np.ndarray:
    return np.abs(j[..., 0, 0] * j[..., 1, 1] - j[..., 0, 1] * j[..., 1, 0])


def _rectify(corners: np.ndarray, width_mm: float, height_mm: float) -> np.ndarray:
    """Pixels to millimetres from a rectangle's middle, where the last coordinate is 1."""
    to_mm = np.array([[width_mm, 0, -width_mm / 2], [0, height_mm, -height_mm / 2], [0, 0, 1]])
    forward = from_unit_square(corners)
    matrix = to_mm @ np.linalg.inv(forward)
    return matrix / (matrix[2] @ (*project(forward, (0.5, 0.5)), 1))


@dataclass(frozen=True)
class Plane:
    """The scale of a photograph, with where it came from. Make one with a ``from_`` method."""

    homography: Rows  # pixels to millimetres
    source: str  # given, table, geotiff, points, rectangle, marker or overlap
    description: str
    mm_per_px: float  # in perspective, at the middle of the marker or rectangle
    points: Rows = ()  # what it was measured from
    error: float = 0.0  # the relative error that is the same everywhere, at about 95%
    # The homography again, with each independent error in turn at one standard deviation.
    deviations: tuple[Rows, ...] = ()

    @classmethod
    def from_scale(cls, mm_per_px: float, source: str = "given", detail: str = "") -> "Plane":
        """A surface seen face on. ``detail`` names the file that gave the number."""
        scale = positive(mm_per_px, "The size of a pixel")
        origin = {"table": "From a table of scales:", "geotiff": "From the GeoTIFF's grid:"}
        description = f"{origin.get(source, 'Given as')} {scale:.4g} mm/px"
        description += f" ({detail})" if detail else ""
        return cls(_rows(np.diag([scale, scale, 1])), source, description, scale)

    @classmethod
    def from_points(
        cls, a: ArrayLike, b: ArrayLike, length_mm: float, size: tuple[int, int] | None = None
    ) -> "Plane":
        """A surface seen face on, on which pixels ``a`` and ``b`` are ``length_mm`` apart.

        With the photograph's (H, W), the error grows away from them, as no view is quite square.
        """
        ends, length = _points([a, b], 2), positive(length_mm, "The length")
        span = math.dist(*ends)
        if span < MIN_SPAN_PX:
            raise FGOSError(
                f"The two points are only {span:.1f} px apart. Choose the ends of a longer length."
            )
        scale = positive(length / span, "The size of a pixel")
        face_on = np.diag([scale, scale, 1])
        deviations = []
        if size:
            middle = ends.mean(axis=0)
            to_middle = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, 1]])
            for slope in np.eye(2) * TILT / (FOCAL_LENGTH * max(size)):
                tilt = np.array([[1, 0, 0], [0, 1, 0], [*slope, 1]])
                deviations.append(_rows(face_on @ np.linalg.inv(to_middle) @ tilt @ to_middle))
        return cls(
            _rows(face_on),
            "points",
            f"Two points {length:g} mm apart",
            scale,
            _rows(ends),
            error=2 * math.sqrt(2) * CLICK_ERROR_PX / span,
            deviations=tuple(deviations),
        )

    @classmethod
    def from_rectangle(cls, corners: ArrayLike, width_mm: float, height_mm: float) -> "Plane":
        """From (4, 2) corners in order round it. ``width_mm`` is from the first to the second."""
        points = _points(corners, 4)
        width, height = positive(width_mm, "The width"), positive(height_mm, "The height")
        if np.abs(_standing(points)).min() < MIN_SPAN_PX:
            raise FGOSError(
                "These corners are too close together, or three are in a line. "
                "Choose the four corners of a larger rectangle."
            )
        if not _convex(points):
            points = points[[0, 1, 3, 2]]  # as one reads: two along the top, two along the bottom
        if not _convex(points):
            raise FGOSError("These corners outline no rectangle. Give them in order, round it.")
        return cls.from_corners(
            points,
            (width, height),
            CLICK_ERROR_PX * np.eye(8).reshape(8, 4, 2),
            "rectangle",
            f"Four corners of a rectangle of {width:g} × {height:g} mm",
        )

    @classmethod
    def from_corners(
        cls,
        corners: np.ndarray,
        size_mm: tuple[float, float],
        shifts: Iterable[np.ndarray],
        source: str,
        description: str,
        error: float = 0.0,
    ) -> "Plane":
        """From checked (4, 2) corners, with ``shifts`` (4, 2) as their independent errors."""
        matrix = _rectify(corners, *size_mm)
        jacobian = _jacobian(matrix, project(np.linalg.inv(matrix), (0, 0)))[1]
        # Of the eight ways to lay axes along the sides, take that which looks like the photograph.
        flips = [np.diag([x, y, 1]) for x in (1, -1) for y in (1, -1)]
        axes = max(
            (
                turn
                for turn in (*flips, *(flip[[1, 0, 2]] for flip in flips))
                if np.linalg.det(turn[:2, :2] @ jacobian) > 0
            ),
            key=lambda turn: np.trace(turn[:2, :2] @ jacobian),
        )
        return cls(
            _rows(axes @ matrix),
            source,
            description,
            positive(f"{np.sqrt(_area(jacobian)):.6g}", "The size of a pixel"),
            _rows(corners.round(2)),
            error,
            tuple(_rows(axes @ _rectify(corners + shift, *size_mm)) for shift in shifts),
        )

    def carried(self, to_here: np.ndarray, at: ArrayLike, error: float, detail: str) -> "Plane":
        """The same surface, with the same millimetres, in another photograph.

        ``to_here`` (3, 3) takes that photograph's pixels to this one's, and ``at`` is a pixel of
        it where the two overlap. ``error`` is the alignment's, as a share at about 95%.
        ``detail`` names this photograph.
        """
        matrices = np.array([self.homography, *self.deviations]) @ to_here
        matrices /= (matrices[:, 2] @ np.append(at, 1))[:, None, None]
        return Plane(
            _rows(matrices[0]),
            "overlap",
            f"From {detail}, which it overlaps. {self.description}",
            positive(f"{np.sqrt(_area(_jacobian(matrices[0], at)[1])):.6g}", "The size of a pixel"),
            error=math.hypot(self.error, error),
            deviations=tuple(map(_rows, matrices[1:])),
        )

    def to_json(self) -> dict[str, Any]:
        return json.loads(msgspec.json.encode(self))

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Plane":
        with suppress(msgspec.ValidationError, ValueError):
            plane = msgspec.convert(content, cls)
            matrices = np.array([plane.homography, *plane.deviations])
            usable = matrices.shape[1:] == (3, 3) and np.isfinite(matrices).all()
            if usable and np.linalg.det(plane.matrix) and 0 < plane.mm_per_px < math.inf:
                return plane
        raise FGOSError("The stored scale is damaged. Set the scale again.")

    @cached_property
    def matrix(self) -> np.ndarray:
        return np.array(self.homography)

    @property
    def uniform(self) -> bool:
        """Whether every pixel is ``mm_per_px`` long in every direction."""
        return self.homography == _rows(np.diag([self.mm_per_px, self.mm_per_px, 1]))

    def covers(self, points: ArrayLike) -> np.ndarray:
        """(...) bool for (..., 2) pixels. Towards the horizon, millimetres mean nothing."""
        nearness = np.asarray(points, float) @ self.matrix[2, :2] + self.matrix[2, 2]
        return nearness > 1 / MAX_DEPTH_RATIO

    def to_mm(self, points: ArrayLike) -> np.ndarray:
        """(..., 2) pixels as (..., 2) millimetres."""
        return _jacobian(self.matrix, points)[0]

    def length_mm(self, polyline: ArrayLike) -> float:
        """The length on the surface of (N, 2) pixels joined by straight lines."""
        mm = self.to_mm(np.reshape(polyline, (-1, 2)))
        return float(np.linalg.norm(np.diff(mm, axis=0), axis=1).sum())

    def mm_per_px_at(self, points: ArrayLike, directions: ArrayLike | None = None) -> np.ndarray:
        """(...) millimetres per pixel along (..., 2) directions, or else the mean of all."""
        jacobian = _jacobian(self.matrix, points)[1]
        return np.sqrt(_area(jacobian)) if directions is None else _stretch(jacobian, directions)

    def mm_per_px_across(self, points: ArrayLike, tangents: ArrayLike) -> np.ndarray:
        """(...) millimetres of true width per pixel of width, for lines along ``tangents``.

        A right angle in the photograph is none on the surface, so this is not the stretch along
        the normal. It is a strip's area over its length.
        """
        jacobian = _jacobian(self.matrix, points)[1]
        return _area(jacobian) / _stretch(jacobian, tangents)

    def relative_error(self, points: ArrayLike) -> np.ndarray:
        """(...) how far the scale at (..., 2) pixels may be off, at about 95%: 0.02 is 2%."""
        pixels = np.asarray(points, float)[..., None, :]
        directions = np.array([[1, 0], [1, 1], [0, 1], [-1, 1]])
        scale = self.mm_per_px_at(pixels, directions)
        variance = np.zeros_like(scale)
        for deviation in self.deviations:
            other = _stretch(_jacobian(np.array(deviation), pixels)[1], directions)
            variance += np.log(other / scale) ** 2
        error = np.hypot(self.error, 2 * np.sqrt(variance.max(axis=-1)))
        return np.where(self.covers(points), error.clip(max=1), 1.0)
