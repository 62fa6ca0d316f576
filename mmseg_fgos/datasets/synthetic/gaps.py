"""Cracks that do not wander: opened joints, stepped cracks, wide gaps and ruled hairlines."""

import cv2
import numpy as np
from numpy.random import Generator
from skimage.graph import route_through_array

from . import fields as f
from .cracks import Stroke, light_cracks, open_up, roughen
from .fields import Size
from .layers import Layer

SEARCH_SIDE = 48  # joints are traced on a copy this small


def straight_route(rng: Generator, size: Size) -> np.ndarray:
    """(N, 2) corners of a line or a staircase through the middle of the picture."""
    if rng.random() < 0.5:
        route = np.array([[-1.0, 0], [0, rng.normal(0, 0.03)], [1, 0]]) * max(size)
    else:
        rise = f.log_uniform(rng, 0.1, 0.5) * max(size)
        steps = np.zeros((2 * int(max(size) / rise) + 4, 2))
        steps[::2, 0] = rise * rng.uniform(0.8, 1.8) * rng.choice([1, 1, 2, -1], len(steps) // 2)
        steps[1::2, 1] = rise
        route = np.cumsum(steps, axis=0)
        route -= route[len(route) // 2]
    cos, sin = f.heading(rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1))
    return route @ np.array([[cos, sin], [-sin, cos]]) + f.point(rng, size, 0.3)


def mortar_route(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """(N, 2) points across a uint8 (H, W, 3) brick wall, by its least coloured way: the joints."""
    small = cv2.resize(picture, (SEARCH_SIDE,) * 2, interpolation=cv2.INTER_AREA).astype(float)
    redness = (small[..., 0] - small[..., 1]) / (small.sum(axis=2) + 30)
    cost = np.exp(1.5 * ((redness - redness.mean()) / (redness.std() + 1e-6)).clip(-2, 1))
    cost[[0, -1]] = cost[:, [0, -1]] = cost.max()
    ends = np.c_[[0, SEARCH_SIDE - 1], rng.integers(4, SEARCH_SIDE - 4, 2)]
    path, _ = route_through_array(cost, *ends[:, :: rng.choice([1, -1])])
    smooth = cv2.blur(np.array(path, float), (1, 3), borderType=cv2.BORDER_REPLICATE)
    return (smooth[:, ::-1] + 0.5) * picture.shape[1::-1] / SEARCH_SIDE


def gap_layer(rng: Generator, size: Size, route: np.ndarray, widest: float) -> Layer:
    """A crack that keeps to ``route``. Chipped sides and depth tell it from a sound joint."""
    width = f.log_uniform(rng, 1, widest)
    points = roughen(rng, route, f.log_uniform(rng, 0.07, 0.25), 6 + width * rng.uniform(0.5, 2))
    stroke = open_up(rng, points, width, (False, rng.random() < 0.2))
    # Two faces that have moved apart stay nearly parallel.
    widths = width * (stroke.widths / width) ** rng.uniform(0.45, 1)
    return light_cracks(rng, size, [Stroke(points, widths)], width, min(0.4 + 0.07 * width, 0.75))
