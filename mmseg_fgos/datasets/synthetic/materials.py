"""Crack-free materials. Each function gives a float32 (H, W, 3) RGB picture in about 0..1."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f
from .fields import Size

Material = Callable[[Generator, Size], np.ndarray]


def _mottled(rng: Generator, size: Size, rgb: np.ndarray, tone: np.ndarray) -> np.ndarray:
    """A colour that drifts in hue and brightness, times ``exp(tone)``."""
    tone = tone + rng.uniform(0.01, 0.1) * f.fractal(rng, size, f.log_uniform(rng, 30, 200), 0.7)
    drift = f.tinted(f.noise(rng, size, f.log_uniform(rng, 20, 150)), rng.normal(0, 0.012, 3))
    return f.tinted(np.exp(tone), rgb) * (1 + drift)


def _spots(rng: Generator, size: Size, cell: float, rarity: float) -> np.ndarray:
    return f.ramp(f.fractal(rng, size, cell, 0.45), rarity, 0.35)


def concrete(rng: Generator, size: Size) -> np.ndarray:
    """Sandy and pitted, sometimes broomed or marked by the boards it was cast in."""
    tone = f.log_uniform(rng, 0.015, 0.1) * f.noise(rng, size, f.log_uniform(rng, 1, 2.5))
    tone += rng.uniform(0, 0.07) * f.fractal(rng, size, 12, 0.9)
    pores = _spots(rng, size, f.log_uniform(rng, 3, 16), rng.uniform(1.7, 2.7))
    tone += rng.uniform(0, 0.8) * f.relief(rng, pores) - rng.uniform(0.3, 1.4) * pores
    angle = rng.uniform(0, np.pi)
    if rng.random() < 0.35:
        tone += rng.uniform(0.02, 0.1) * f.grain(rng, size, rng.uniform(1.5, 5), 60, angle)
    if rng.random() < 0.3:
        boards = np.round(f.grain(rng, size, rng.uniform(40, 120), 5000, angle) * 1.5)
        tone += 0.03 * boards + rng.uniform(0.1, 0.5) * f.relief(rng, boards)
    return _mottled(rng, size, f.colour(rng, 0.35, 0.8), tone)


def plaster(rng: Generator, size: Size) -> np.ndarray:
    """From a smooth painted wall to roughcast in raking light."""
    cell = f.log_uniform(rng, 3, 24)
    height = f.fractal(rng, size, cell, rng.uniform(0.3, 0.7))
    if rng.random() < 0.4:  # trowelled flat on top
        height = np.clip(height, rng.uniform(-1.5, -0.2), rng.uniform(0, 0.6)) * 1.5
    rough = f.log_uniform(rng, 0.006, 0.14)
    tone = rough * (cell**0.8 * f.relief(rng, height) + 0.4 * height)
    return _mottled(rng, size, f.colour(rng, 0.55, 0.92, f.pick(rng, {0.03: 2, 0.17: 1})), tone)


def peeling(rng: Generator, size: Size) -> np.ndarray:
    """Paint that has come away in flakes, each with a thin shadow on one side."""
    field = f.fractal(rng, size, f.log_uniform(rng, 25, 130), rng.uniform(0.45, 0.65))
    bare = f.ramp(field, rng.uniform(0.2, 1.2), 0.04)
    picture = f.mix(plaster(rng, size), concrete(rng, size), bare)
    return picture * f.spread(1 + rng.uniform(0.1, 0.55) * f.relief(rng, bare))


def asphalt(rng: Generator, size: Size) -> np.ndarray:
    """Aggregate in a binder: asphalt, exposed concrete or granite."""
    cell = f.log_uniform(rng, 1.8, 10)
    stones = _spots(rng, size, cell, rng.uniform(0.1, 1.2))
    tone = stones * (rng.uniform(0, 0.4) + rng.uniform(0.08, 0.25) * f.noise(rng, size, cell * 1.5))
    tone += rng.uniform(0, 0.5) * f.relief(rng, stones) + 0.06 * f.noise(rng, size, 1.3)
    tone -= rng.uniform(0.1, 0.8) * _spots(rng, size, cell, rng.uniform(1, 1.8))
    picture = _mottled(rng, size, f.colour(rng, 0.22, 0.62, 0.035), tone)
    hue = stones * f.noise(rng, size, cell * 1.5) * rng.uniform(0, 0.1)
    return picture * (1 + f.tinted(hue, np.array([1, 0, -1.2])))


def coarse_asphalt(rng: Generator, size: Size) -> np.ndarray:
    """Worn, open asphalt: the black voids between its stones chain up much as a crack does."""
    cell = f.log_uniform(rng, 2.5, 8)
    height = np.minimum(abs(f.fractal(rng, size, cell, 0.35)), 0.8)
    voids = (1 - f.ramp(height, 0.1, 0.6)) * f.ramp(f.noise(rng, size, 0.8 * cell), 0, 1)
    tone = (
        rng.uniform(0.08, 0.25) * f.noise(rng, size, cell) * height - rng.uniform(0.4, 1.3) * voids
    )
    tone += rng.uniform(0.2, 0.9) * f.relief(rng, height) + 0.07 * f.noise(rng, size, 1.3)
    return _mottled(rng, size, f.colour(rng, 0.28, 0.62, 0.03), tone)


def tined(rng: Generator, size: Size) -> np.ndarray:
    """A concrete road, combed into grooves while wet."""
    grooves = f.grain(rng, size, rng.uniform(1.5, 5), rng.uniform(40, 200), rng.uniform(0, np.pi))
    return asphalt(rng, size) * f.spread(1 - rng.uniform(0.1, 0.35) * f.ramp(grooves, 0, 1.2))


def stone(rng: Generator, size: Size) -> np.ndarray:
    """Dressed or weathered stone, with faint bedding."""
    height = f.fractal(rng, size, f.log_uniform(rng, 16, 90), 0.62)
    tone = rng.uniform(0.1, 0.7) * f.relief(rng, height) + rng.uniform(0.02, 0.12) * height
    tone += rng.uniform(0, 0.07) * f.grain(rng, size, rng.uniform(4, 20), 150, rng.uniform(0, 3))
    tone += rng.uniform(0.02, 0.08) * f.noise(rng, size, 1.2)
    return _mottled(rng, size, f.colour(rng, 0.3, 0.75, 0.1), tone)


def metal(rng: Generator, size: Size) -> np.ndarray:
    """Painted or brushed steel, with a sheen and sometimes rust."""
    angle = rng.uniform(0, np.pi)
    tone = rng.uniform(0, 0.04) * f.grain(rng, size, 1.3, 80, angle)
    tone += rng.uniform(0.05, 0.25) * f.blur(f.grain(rng, size, 90, 600, angle), 8)
    picture = _mottled(rng, size, f.colour(rng, 0.25, 0.7, 0.2), tone)
    if rng.random() < 0.5:
        rust = f.tinted(np.exp(0.25 * f.fractal(rng, size, 8, 0.9)), np.array([0.42, 0.22, 0.12]))
        picture = f.mix(picture, rust, f.ramp(f.fractal(rng, size, 70, 0.75), 0.6, 0.6))
    return picture


def wood(rng: Generator, size: Size) -> np.ndarray:
    """Growth rings that flow round knots, and fine fibres."""
    angle, pitch = rng.uniform(0, np.pi), f.log_uniform(rng, 5, 25)
    rings = f.blur(f.grain(rng, size, 8 * pitch, 60 * pitch, angle), 6) * rng.uniform(3, 7) % 1
    tone = -rng.uniform(0.1, 0.45) * f.blur(rings**3, 0.7)
    tone += rng.uniform(0.03, 0.12) * f.grain(rng, size, 1.5, 40, angle)
    rgb = f.colour(rng, 0.4, 0.8) * np.array([1, 0.75, 0.5]) ** rng.uniform(0, 1.2)
    return _mottled(rng, size, rgb, tone)


def heap(
    rng: Generator, size: Size, radius: float, slender: float, rgb: np.ndarray, back: np.ndarray
) -> np.ndarray:
    """Overlapping pebbles, leaves or blades, each shading those under it."""
    picture = np.full((*size, 3), f.to_bytes(back[None])[0], np.uint8)
    count = min(int(rng.uniform(0.3, 1.1) * size[0] * size[1] * slender / radius**2), 1500)
    turn = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    shapes = (np.cos(turn) + 1j * np.sin(turn) / slender) * rng.uniform(0.8, 1.15, (count, 9))
    shapes *= radius * np.exp(rng.normal(0, 0.3, (count, 1)) + 2j * np.pi * rng.random((count, 1)))
    shapes += rng.uniform(0, size[1], (count, 1)) + 1j * rng.uniform(0, size[0], (count, 1))
    outlines = np.stack([shapes.real, shapes.imag], axis=2).astype(np.int32)
    hues = rng.normal(0, 0.25, (count, 1)) + rng.normal(0, 0.08, (count, 1)) * (1, 0, -1.4)
    drop = np.rint(f.heading(rng.uniform(0, 7)) * (1 + radius / slender / 4)).astype(np.int32)
    shadow = (rgb * 255 * rng.uniform(0.1, 0.5)).tolist()
    for outline, tone in zip(outlines, (255 * rgb * np.exp(hues)).tolist(), strict=True):
        cv2.fillConvexPoly(picture, outline + drop, shadow)
        cv2.fillConvexPoly(picture, outline, tone)
    smooth = f.blur(picture.astype(np.float32) / 255, 0.7)
    rounded = (smooth + f.blur(smooth, 1 + radius / slender / 5)) / 2
    return rounded * f.spread(np.exp(0.12 * f.fractal(rng, size, radius + 2, 0.8)))


def gravel(rng: Generator, size: Size) -> np.ndarray:
    rgb = f.colour(rng, 0.45, 0.8, 0.08)
    back = rgb * rng.uniform(0.1, 0.6)
    return heap(rng, size, f.log_uniform(rng, 6, 28), rng.uniform(1.1, 1.7), rgb, back)


def foliage(rng: Generator, size: Size) -> np.ndarray:
    """Leaves or grass, against shade or sky."""
    rgb = np.array([rng.uniform(0.15, 0.5), rng.uniform(0.3, 0.5), rng.uniform(0.08, 0.22)])
    back = np.array([0.7, 0.8, 0.95]) if rng.random() < 0.3 else rgb * 0.2
    return heap(rng, size, f.log_uniform(rng, 9, 40), f.log_uniform(rng, 1.8, 12), rgb, back)


def bark(rng: Generator, size: Size) -> np.ndarray:
    """A tree's furrows: dark and jagged, but close together and all over."""
    pitch = f.log_uniform(rng, 6, 16)
    ridges = f.grain(rng, size, pitch, 4 * pitch, rng.uniform(0, np.pi))
    height = np.minimum(abs(ridges + 0.3 * f.fractal(rng, size, pitch, 0.7)), 0.9)
    tone = rng.uniform(0.6, 1.4) * (height - 0.7) + 0.12 * f.noise(rng, size, 2)
    tone += rng.uniform(0.5, 1.5) * f.relief(rng, height)
    return _mottled(rng, size, f.colour(rng, 0.3, 0.55, 0.1), tone)


def sky(rng: Generator, size: Size) -> np.ndarray:
    blue = f.tinted(1 + 0.04 * f.noise(rng, size, 300), np.array([0.5, 0.68, 0.92]))
    return f.mix(blue, f.colour(rng, 0.8, 1, 0.01), f.ramp(f.fractal(rng, size, 150, 0.5), -0.5, 2))


#: Materials that crack, and how often each is drawn.
SOLID: dict[Material, float] = {
    concrete: 5, plaster: 5, peeling: 1.5, asphalt: 2, stone: 2, metal: 1.2, wood: 0.6,
}  # fmt: skip
ROADS: dict[Material, float] = {coarse_asphalt: 3, asphalt: 1, tined: 1}
#: What else a photograph of a structure shows.
SURROUNDINGS: dict[Material, float] = {gravel: 3, foliage: 3, bark: 1, sky: 1}


def solid(rng: Generator, size: Size) -> np.ndarray:
    return f.pick(rng, SOLID)(rng, size)


def surroundings(rng: Generator, size: Size) -> np.ndarray:
    return f.pick(rng, SURROUNDINGS)(rng, size)
