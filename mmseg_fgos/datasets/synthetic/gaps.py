"""Cracks that do not wander: opened joints, stepped cracks, wide gaps and ruled hairlines."""

import cv2
import numpy as np
from numpy.random import Generator
from skimage.graph import route_through_array

from . import fields as f
from .cracks import Stroke, light_cracks, open_up, roughen
from .fields import Size
from .layers import Layer, shading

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


def parted_layer(rng: Generator, size: Size, route: np.ndarray) -> Layer:
    """A wall that has come apart along its joints, one side moved as a whole.

    The bricks' edges stay clean, so only its blackness and its steps tell it from a sound joint.
    Each leg is as wide as the movement across it.
    """
    leg = np.median(np.hypot(*np.diff(route, axis=0).T))
    width = f.log_uniform(rng, 2.5, np.clip(leg / 2, 12, 28))
    points = roughen(rng, route, f.log_uniform(rng, 0.02, 0.14), 8 + width)[::2]
    move = f.heading(rng.uniform(0, 2 * np.pi)) * width / 2
    first, last = rng.uniform(0.5, 1.2, 2)
    moves = np.outer(np.linspace(first, last, len(points)), move)
    sides = np.stack([points - moves, points + moves], axis=1)
    canvas = np.zeros(size, np.uint8)
    for quad in np.concatenate([sides[:-1], sides[1:, ::-1]], axis=1):
        cv2.fillConvexPoly(canvas, np.rint(quad).astype(np.int32), 1)
    cv2.polylines(canvas, [np.rint(points).astype(np.int32)], False, 1, round(1 + width / 5))
    opening = f.blur(canvas.astype(np.float32), rng.uniform(0.5, 1.2))
    # Mortar clings to one face here and there, and catches a little light.
    clinging = f.ramp(f.fractal(rng, size, 6 + 2 * width), rng.uniform(0.3, 1.8), 0.5)
    lit = np.maximum(opening - f.shift(opening, *move), 0) * clinging
    return Layer(shading(1 - rng.uniform(0.78, 0.97) * (opening - 0.7 * lit), canvas > 0))
