"""Cracks that wander, branch and taper, and the way they take the light."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f
from .fields import Size
from .layers import Layer, shading

OVERSAMPLE = 2
MAX_WIDTH = 40
# People label a hairline about this wide, however faint it is.
MIN_LABEL_WIDTH = 2
WEAR = {None: 0.5, "chipped": 0.2, "filled": 0.15, "beaded": 0.15}


class Stroke(NamedTuple):
    """An unbranched piece of crack: (N, 2) points about a pixel apart, and (N,) widths."""

    points: np.ndarray
    widths: np.ndarray


def roughen(rng: Generator, route: np.ndarray, roughness: float, longest: float) -> np.ndarray:
    """Resample a polyline by the pixel, and bend it at every wavelength up to ``longest``."""
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(route, axis=0).T))]
    steps = np.linspace(0, along[-1], max(int(along[-1]), 4))
    points = np.stack([np.interp(steps, along, axis) for axis in route.T], axis=1)
    offset = np.zeros_like(points)
    while longest > 2:
        bends = np.stack([f.wander(rng, len(steps), longest) for _ in "xy"], axis=1)
        offset += bends * roughness * longest**0.85
        longest /= 2.3
    return points + offset


def open_up(rng: Generator, points: np.ndarray, width: float, taper: tuple[bool, bool]) -> Stroke:
    """Give a path a width that swells and pinches, and closes at the ends that ``taper`` names."""
    count = len(points)
    swell = f.wander(rng, count, 30 + 5 * width) + 0.7 * f.wander(rng, count, 4 + width)
    widths = width * np.exp(rng.uniform(0.12, 0.42) * swell)
    closing = np.minimum(np.arange(1, count + 1) / (count * rng.uniform(0.2, 0.8)), 1) ** 0.7
    widths *= (closing if taper[0] else 1) * (closing[::-1] if taper[1] else 1)
    return Stroke(points, np.clip(widths, 0.6, MAX_WIDTH))


def _branches(rng: Generator, trunk: Stroke, roughness: float, mean: float) -> list[Stroke]:
    strokes = []
    count = len(trunk.points)
    for at in rng.integers(0, count, rng.poisson(mean)):
        start, width = trunk.points[at], trunk.widths[at] * rng.uniform(0.25, 0.8)
        ahead = trunk.points[min(at + int(rng.uniform(15, 50) + 4 * width), count - 1)]
        bearing = np.arctan2(*(ahead - start)[::-1]) + rng.choice([-1, 1]) * rng.uniform(0.4, 2.6)
        rejoins = rng.random() < 0.25
        if rejoins:
            aside = f.heading(bearing) * (rng.uniform(6, 20) + 2 * width)
            route = np.array([start, (start + ahead) / 2 + aside, ahead])
        else:
            route = np.array([start, start + f.heading(bearing) * count * rng.uniform(0.05, 0.5)])
        points = roughen(rng, route, roughness, 12 if rejoins else 50)
        points += start - points[0]
        if rejoins:
            points += np.linspace(0, 1, len(points))[:, None] * (ahead - points[-1])
        strokes.append(open_up(rng, points, width, (False, not rejoins)))
        if mean > 0.5 and not rejoins:
            strokes += _branches(rng, strokes[-1], roughness, mean / 4)
    return strokes


def grow(rng: Generator, size: Size, width: float, route: np.ndarray | None = None) -> list[Stroke]:
    """A trunk and its branches, across the picture or along an (N, 2) ``route``."""
    roughness = f.log_uniform(rng, 0.09, 0.36)
    if route is not None:
        trunk = open_up(rng, roughen(rng, route, roughness, 14), width, (False, rng.random() < 0.3))
        return [trunk, *_branches(rng, trunk, roughness, 0.4)]
    ends = rng.random(2) < 0.25
    reach = np.where(ends, rng.uniform(0.15, 0.5, 2), 1) * max(size)
    centre, direction = f.point(rng, size, 0.2), f.heading(rng.uniform(0, 2 * np.pi))
    route = np.array([centre - direction * reach[0], centre + direction * reach[1]])
    points = roughen(rng, route, roughness, f.log_uniform(rng, 0.15, 0.6) * max(size))
    points += centre - points[int((len(points) - 1) * reach[0] / reach.sum())]
    trunk = open_up(rng, points, width, (ends[0], ends[1]))
    return [trunk, *_branches(rng, trunk, roughness, f.pick(rng, {0.0: 3, 2.0: 5, 7.0: 1.5}))]


def _rasterise(rng: Generator, size: Size, strokes: list[Stroke]) -> tuple[np.ndarray, np.ndarray]:
    """The share of each pixel that is open, and the boolean label."""
    canvas = np.zeros((size[0] * OVERSAMPLE, size[1] * OVERSAMPLE), np.uint8)
    spine = np.zeros_like(canvas)
    for points, widths in strokes:
        # The sides are pushed out along a smoothed normal, or they would cross at every kink.
        tangent = cv2.blur(np.gradient(points, axis=0), (1, int(3 * widths.max()) + 5))
        normal = tangent[:, ::-1] * (1, -1) / (np.hypot(*tangent.T)[:, None] + 1e-9)
        chips = [np.exp(0.2 * f.wander(rng, len(points), 2 + widths.mean() / 3)) for _ in "lr"]
        left, right = (normal * (widths * chip / 2)[:, None] for chip in chips)
        outline = np.concatenate([points + left, (points - right)[::-1]])
        line = np.rint(points * OVERSAMPLE).astype(np.int32)
        cv2.fillPoly(canvas, [np.rint(outline * OVERSAMPLE).astype(np.int32)], 255)
        cv2.polylines(canvas, [line], False, 255)
        cv2.polylines(spine, [line], False, 255, MIN_LABEL_WIDTH * OVERSAMPLE - 2)
    opening = cv2.resize(canvas, size[::-1], interpolation=cv2.INTER_AREA)
    label = cv2.resize(canvas | spine, size[::-1], interpolation=cv2.INTER_AREA) > 100
    return opening.astype(np.float32) / 255, label


def crack_layer(
    rng: Generator, size: Size, route: np.ndarray | None = None, hard: bool = True
) -> Layer:
    """One or two cracks, 1 to 40 pixels wide. Unless ``hard``, no hairline and no wide gap."""
    widest = min(MAX_WIDTH * 0.8 if hard else 12, max(min(size) / 10, 3))
    width = f.log_uniform(rng, 0.7 if hard else 2, widest if rng.random() < 0.4 else 6)
    width = min(width, widest if route is None else 9)
    strokes = grow(rng, size, width, route)
    if rng.random() < 0.15:
        strokes += grow(rng, size, max(width * rng.uniform(0.3, 1), 1))
    # A wide gap is always deep: were it faint, it would be a stain.
    shallowest = min(0.2 + 0.06 * width, 0.6) if hard and route is None else 0.6
    wear = f.pick(rng, WEAR) if hard and route is None else None
    return light_cracks(rng, size, strokes, width, shallowest, wear)


def _chip(rng: Generator, opening: np.ndarray, width: float) -> np.ndarray:
    """Flakes have come off the edges, and left shallow scars."""
    reach = 1.5 + width * rng.uniform(0.5, 1.2)
    near = f.blur(opening, reach)
    flakes = f.fractal(rng, opening.shape, 4 * reach, 0.55) * near / (near.max() + 1e-6)
    scars = f.ramp(flakes, rng.uniform(0.2, 0.5), 0.1)
    gain = 1 - rng.uniform(0.05, 0.45) * scars + rng.uniform(0.2, 0.8) * f.relief(rng, scars)
    return np.maximum(gain, 0.6)  # any darker, and a scar would deserve the label


def _fill(rng: Generator, opening: np.ndarray, width: float) -> np.ndarray:
    """The share of the darkness that is left where dust has filled it: mostly at its sides."""
    middle = f.ramp(f.blur(opening, 0.5 + width / 4), 0.3, 0.45)
    filled = f.ramp(f.noise(rng, opening.shape, 40 + 5 * width), -0.9, 0.8)
    return 1 - rng.uniform(0.5, 1.15) * middle * filled


def _bead(rng: Generator, opening: np.ndarray, width: float) -> np.ndarray:
    """The share that is left where stones bridge it, as in coarse asphalt."""
    stones = f.fractal(rng, opening.shape, 3 + width * rng.uniform(0.7, 2), 0.5)
    return 1 - rng.uniform(0.5, 0.95) * f.ramp(stones, -0.3, 0.8)


def light_cracks(
    rng: Generator,
    size: Size,
    strokes: list[Stroke],
    width: float,
    shallowest: float,
    wear: str | None = None,
) -> Layer:
    """Shade cracks about ``width`` across, which take at least ``shallowest`` of the light."""
    opening, label = _rasterise(rng, size, strokes)
    depth = rng.uniform(shallowest, 0.95)
    dark = depth * np.clip(1 + rng.uniform(0.05, 0.3) * f.fractal(rng, size, 30, 0.8), 0.45, 1.2)
    light = f.heading(rng.uniform(0, 2 * np.pi)) * (0.8 + width * rng.uniform(0.1, 0.4))
    moved = f.shift(opening, *light)
    if width > 5:  # one wall catches some light, and grit lies on the floor
        dark *= 1 - rng.uniform(0, 0.5) * (1 - moved)
        dark *= 1 - rng.uniform(0, 0.7) * f.ramp(f.fractal(rng, size, width / 2), 0.8, 0.6)
    if wear == "filled" and width > 3:
        dark *= _fill(rng, opening, width)
    elif wear == "beaded":
        dark *= _bead(rng, opening, width)
    gain = 1 - f.blur(opening, rng.uniform(0.3, 0.7) + width / 30) * np.minimum(dark, 0.97)
    if wear == "chipped":
        gain *= _chip(rng, opening, width)

    patchy = f.ramp(f.fractal(rng, size, 20, 0.8), -0.8, 2)
    if rng.random() < 0.55:  # a lit rim
        gain *= 1 + rng.uniform(0.1, 0.45) * np.maximum(moved - opening, 0) * patchy
    if rng.random() < 0.5:  # damp and dirt beside it, or a white bloom of salts
        halo = np.minimum(f.blur(opening, 1.5 + width * rng.uniform(0.4, 2)) * 3, 1)
        gain *= 1 + rng.uniform(-0.3, 0.25) * halo * patchy
    cast = np.exp(rng.normal(0.03, 0.08) * np.array([1, 0, -1.3])) - 1
    return Layer(shading(f.spread(gain) * (1 + f.tinted(opening, cast)), label))
