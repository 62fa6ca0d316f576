"""Lines as a pen, a saw or a cable leaves them: with no kinks, and of one width."""

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f
from .fields import Size

INKS = np.array(
    [
        [0.06, 0.06, 0.07], [0.06, 0.06, 0.07], [0.25, 0.25, 0.27], [0.95, 0.95, 0.92],
        [0.92, 0.8, 0.15], [0.75, 0.12, 0.1], [0.1, 0.2, 0.6], [0.95, 0.45, 0.1], [0.15, 0.5, 0.25],
    ],
    np.float32,
)  # fmt: skip


def draw(size: Size, curves: list[np.ndarray], width: float, fill: bool = False) -> np.ndarray:
    """How much of each pixel some (N, 2) curves, or their insides, cover."""
    canvas = np.zeros((2 * size[0], 2 * size[1]), np.uint8)
    lines = [np.rint(curve * 32).astype(np.int32) for curve in curves]
    if fill:
        cv2.fillPoly(canvas, lines, 255, shift=4)
    else:
        cv2.polylines(canvas, lines, False, 255, max(round(2 * width), 1), shift=4)
    return cv2.resize(canvas, size[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def straight_line(rng: Generator, size: Size, angle: float) -> np.ndarray:
    return f.point(rng, size, 0.1) + np.outer([-1.5, 1.5], f.heading(angle)) * max(size)


def smooth_curve(rng: Generator, size: Size, bend: float, length: float = 2.4) -> np.ndarray:
    """A curve without kinks, ``length`` pictures long, that turns by about ``bend`` radians."""
    along = np.linspace(-1, 1, 160)
    wave = np.sin(along * rng.uniform(1, 7) + rng.uniform(0, 7))
    angle = rng.uniform(0, 2 * np.pi) + bend * (rng.normal() * along + 0.5 * wave)
    curve = np.cumsum(np.c_[np.cos(angle), np.sin(angle)], axis=0) * length * max(size) / 160
    return curve - curve[80] + f.point(rng, size, 0.1)
