"""Random fields, curves and colours, from which every generated picture is made.

Sizes are ``(H, W)``, points are ``(x, y)`` in pixels, and colours are RGB in 0..1.
"""

from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

Size = tuple[int, int]
T = TypeVar("T")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: Generator, weights: dict[T, float]) -> T:
    """One key of ``weights``, as often as its value says."""
    bounds = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(bounds, rng.random() * bounds[-1], side="right"))]


def blur(field: np.ndarray, sigma: float) -> np.ndarray:
    if sigma > 3:  # two box filters cost the same at any radius
        box = (int(2.45 * sigma) | 1,) * 2
        return cv2.blur(cv2.blur(field, box), box)
    return cv2.GaussianBlur(field, (2 * int(2 * sigma + 0.99) + 1,) * 2, sigma)


def shift(field: np.ndarray, dx: float, dy: float) -> np.ndarray:
    move = np.array([[1, 0, dx], [0, 1, dy]], float)
    return cv2.warpAffine(field, move, field.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def ramp(field: np.ndarray, start: float, width: float) -> np.ndarray:
    """0 below ``start``, rising to 1 over ``width``."""
    return np.clip((field - float(start)) / float(width), 0, 1)


def _white(rng: Generator, height: int, width: int) -> np.ndarray:
    return (
        rng.random((height, width), np.float32) - rng.random((height, width), np.float32)
    ) * 2.45


def noise(rng: Generator, size: Size, cell: float, cell_y: float | None = None) -> np.ndarray:
    """Smooth float32 noise of about unit variance, with features ``cell`` pixels across."""
    coarse = _white(rng, int(size[0] / (cell_y or cell)) + 2, int(size[1] / cell) + 2)
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)


def fractal(rng: Generator, size: Size, cell: float, keep: float = 0.6) -> np.ndarray:
    """Noise from ``cell`` pixels down to two, each octave ``keep`` times as strong as the last."""
    field: np.ndarray = np.zeros((2, 2), np.float32)
    weight, variance = 1.0, 0.0
    while cell >= 1.5 or not variance:
        height, width = int(size[0] / cell) + 2, int(size[1] / cell) + 2
        field = cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC)
        field += weight * _white(rng, height, width)
        cell, weight, variance = cell / 2, weight * keep, variance + weight**2
    return cv2.resize(field, size[::-1], interpolation=cv2.INTER_CUBIC) / variance**0.5


def grain(rng: Generator, size: Size, across: float, along: float, angle: float) -> np.ndarray:
    """Noise drawn out in the direction ``angle`` (radians)."""
    side = float(np.hypot(*size))
    coarse = _white(rng, int(side / across) + 4, int(side / along) + 4)
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos / along, sin / along], [-sin / across, cos / across]])
    offset = np.array(coarse.shape[::-1]) / 2 - turn @ (size[1] / 2, size[0] / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return 1.4 * cv2.warpAffine(coarse, np.c_[turn, offset], size[::-1], flags=flags)


def relief(rng: Generator, height: np.ndarray) -> np.ndarray:
    """The slope of ``height`` towards a light at a random bearing."""
    dx, dy = heading(rng.uniform(0, 2 * np.pi))
    slopes = cv2.Sobel(height, cv2.CV_32F, 1, 0), cv2.Sobel(height, cv2.CV_32F, 0, 1)
    return cv2.addWeighted(slopes[0], dx / 8, slopes[1], dy / 8, 0)


def heading(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def point(rng: Generator, size: Size, margin: float = 0.0) -> np.ndarray:
    return rng.uniform(margin, 1 - margin, 2) * size[::-1]


def wander(rng: Generator, count: int, cell: float) -> np.ndarray:
    """``count`` values of about unit variance, linear between knots some ``cell`` apart."""
    knots = np.cumsum(rng.uniform(0.3, 1.7, int(1.5 * count / cell) + 4)) * cell
    return np.interp(np.arange(count), knots - knots[1], rng.standard_normal(len(knots)))


def colour(rng: Generator, low: float = 0.3, high: float = 0.85, tint: float = 0.05) -> np.ndarray:
    """A grey between ``low`` and ``high``, more often warm than cool."""
    warmth = rng.normal(0.5, 1) * np.array([1, 0.1, -1.3]) + rng.normal(0, 0.35, 3)
    return np.clip(rng.uniform(low, high) * np.exp(tint * warmth), 0, 1).astype(np.float32)


def tinted(field: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """(H, W) times a colour: (H, W, 3)."""
    return cv2.merge([field * float(channel) for channel in rgb])


def spread(field: np.ndarray) -> np.ndarray:
    """(H, W) as (H, W, 3); NumPy is slow to broadcast over so short an axis."""
    return cv2.merge([field, field, field])


def mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Blend an (H, W, 3) picture with another, or with a colour, by an (H, W) share."""
    top = tinted(share, over) if over.ndim == 1 else over * spread(share)
    return under * spread(1 - share) + top


def to_bytes(picture: np.ndarray, scale: float = 255) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(picture, 0), alpha=scale)
