"""The camera that saw a marker, and how far a marker that is not flat on the wall misleads."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from .homography import UNIT_SQUARE
from .marker_fit import Fit
from .plane import FOCAL_LENGTH, TILT

# How far a lens may be from the usual one: standard deviations, the second in long sides.
LOG_FOCAL_SPREAD, CENTRE_SPREAD = 0.7, 0.1
ORDINARY_CHI2 = 16.0
# How far a marker may stand off the wall, on a board say: one standard deviation. Close up, only
# a share of the camera's distance would leave both in focus.
STANDOFF_MM, STANDOFF_SHARE = 11.0, 0.055
BOARD_MM = 300  # markers that are closer together may share one
SQUARE = np.column_stack([UNIT_SQUARE - 0.5, np.zeros(4)])


@dataclass(frozen=True)
class View:
    """A marker before a camera. Lengths are in pixels, as they are at the marker's distance."""

    rotation: np.ndarray  # (3, 3)
    middle: np.ndarray  # (2,) in the picture
    side: float
    focal: float
    axis: np.ndarray  # (2,) where the lens' axis meets the picture

    def corners(self, square: np.ndarray = SQUARE) -> np.ndarray:
        """(4, 2) pixels of (4, 3) points, which are in sides from the marker's middle."""
        seen = self.side * square @ self.rotation.T + (*self.middle - self.axis, self.focal)
        return self.focal * seen[:, :2] / seen[:, 2:] + self.axis


def through_camera(free: Fit, shape: tuple[int, int]) -> tuple[Fit, View]:
    """Narrow a fit down to what an ordinary camera would see, in a picture of (H, W) pixels.

    A small marker shows its foreshortening far better than its perspective, and in a camera one
    follows from the other. A picture that fits no such camera, as after a hard crop, is left be.
    """
    long_side, centre = max(shape), (np.array(shape[::-1]) - 1) / 2
    focal = long_side * FOCAL_LENGTH
    whiten = np.linalg.pinv(free.shifts.reshape(8, 8).T)

    def view(values: np.ndarray) -> View:
        """The last three values are the lens, in standard deviations."""
        return View(
            cv2.Rodrigues(values[:3])[0],
            values[3:5],
            values[5],
            focal * np.exp(LOG_FOCAL_SPREAD * values[6].clip(-9, 9)),
            centre + long_side * CENTRE_SPREAD * values[7:],
        )

    def misses(values: np.ndarray) -> np.ndarray:
        return np.append(whiten @ (view(values).corners() - free.corners).ravel(), values[6:])

    lens = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    poses = cv2.solvePnPGeneric(SQUARE, free.corners, lens, None, flags=cv2.SOLVEPNP_IPPE)
    middle = free.corners.mean(axis=0)
    starts = [
        np.r_[rotation.ravel(), middle, focal / shift[2], 0, 0, 0]
        for rotation, shift in zip(poses[1], poses[2], strict=True)
        if np.isfinite([rotation, shift]).all()
    ]
    if not starts:  # the solver gives up on some squares that are seen exactly face on
        x, y = free.corners[1] - free.corners[0]
        starts = [np.r_[0, 0, np.arctan2(y, x), middle, np.hypot(x, y), 0, 0, 0]]
    solutions = [least_squares(misses, start, method="lm", max_nfev=1000) for start in starts]
    best, *others = sorted(solutions, key=lambda solution: solution.cost)
    seen = view(best.x)
    if 2 * best.cost > ORDINARY_CHI2:
        return free, seen
    slopes = free.shifts.reshape(8, 8).T @ best.jac[:8]
    covariance = slopes @ np.linalg.pinv(best.jac.T @ best.jac, 1e-14, hermitian=True) @ slopes.T
    # Foreshortening does not say which side is the nearer. While that is open, claim no more.
    for rival in others:
        if 2 * (rival.cost - best.cost) < ORDINARY_CHI2:
            gap = (view(rival.x).corners() - seen.corners()).ravel() / 2
            covariance += np.outer(gap, gap)
    return replace(free, corners=seen.corners(), covariance=covariance), seen


def misplacements(view: View, size_mm: float, spread_mm: float) -> list[np.ndarray]:
    """Independent (4, 2) shifts of the corners, for a marker that is tilted or stands proud.

    No photograph shows either. But markers that are far apart, ``spread_mm`` at the most, and
    still lie in one plane, have found the wall's.
    """
    standoff = min(STANDOFF_MM / size_mm, STANDOFF_SHARE * view.focal / view.side)
    tilt = min(TILT, STANDOFF_MM / max(spread_mm - BOARD_MM, 1))
    shifts = [view.corners(SQUARE + (0, 0, standoff)) - view.corners()]
    # A tilt one way does more harm than the other, so each counts for half of the variance.
    for axis in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)):
        turned = SQUARE @ cv2.Rodrigues(tilt * np.array(axis, float))[0]
        shifts.append((view.corners(turned) - view.corners()) / np.sqrt(2))
    return shifts
