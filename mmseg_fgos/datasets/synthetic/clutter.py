"""Hard negatives: dark, thin or sharp things on a surface that are not cracks."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f
from . import materials
from .fields import Size
from .layers import Layer, painting, shading
from .lookalikes import LOOKALIKES
from .strokes import INKS, draw, smooth_curve, straight_line

Clutter = Callable[[Generator, Size], Layer]


def _standing(rng: Generator, cover: np.ndarray, picture: np.ndarray, height: float) -> Layer:
    """An object ``height`` pixels off the surface, with its shadow."""
    cast = f.shift(cover, *f.heading(rng.uniform(0, 2 * np.pi)) * height)
    shadow = f.blur(cast, 0.6 + height * rng.uniform(0.1, 0.6))
    return Layer(shading(1 - rng.uniform(0.1, 0.65) * shadow), painting(picture, cover))


def joints(rng: Generator, size: Size) -> Layer:
    """Saw cuts, panel joints and formwork seams: straight, and of one width."""
    angle, width = rng.uniform(0, np.pi), f.log_uniform(rng, 1, 16)
    turns = rng.choice([0, np.pi / 2 + rng.normal(0, 0.1)], rng.integers(1, 4))
    cover = draw(size, [straight_line(rng, size, angle + turn) for turn in turns], width)
    wear = f.fractal(rng, size, 14, 0.8)
    if width > 3:
        cover = f.ramp(f.blur(cover, 1.2) + rng.uniform(0, 0.1) * wear, 0.3, 0.4)
    lip = f.shift(cover, *f.heading(rng.uniform(0, 7)) * (1 + width / 3)) - cover
    gain = 1 - cover * rng.uniform(0.2, 0.85) * (1 + rng.uniform(0, 0.15) * wear)
    return Layer(shading(gain * (1 + rng.uniform(0, 0.3) * lip)))


def stains(rng: Generator, size: Size) -> Layer:
    """Damp, oil, moss or salts, in blots."""
    field = f.fractal(rng, size, f.log_uniform(rng, 15, 160), rng.uniform(0.45, 0.9))
    cover = f.ramp(field, rng.uniform(0.2, 1.5), f.log_uniform(rng, 0.08, 1.5))
    tint = rng.choice(np.array([[1] * 3, [1] * 3, [0.95, 0.85, 1.25], [0.6, 1, 1.3], [-0.5] * 3]))
    return Layer(shading(1 - f.tinted(cover, tint * rng.uniform(0.15, 0.7))))


def streaks(rng: Generator, size: Size) -> Layer:
    """Runs of dirty water or rust, and tyre marks."""
    angle, across = rng.uniform(0, np.pi), f.log_uniform(rng, 3, 25)
    field = f.grain(rng, size, across, 300, angle) + 0.4 * f.grain(rng, size, across / 3, 50, angle)
    field += 0.6 * f.fractal(rng, size, 120, 0.7)
    cover = f.blur(f.ramp(field, rng.uniform(0.3, 1.6), rng.uniform(0.7, 2)), 1)
    tint = rng.choice(np.array([[1] * 3, [1] * 3, [0.5, 0.95, 1.3], [-0.6] * 3]))
    return Layer(shading(1 - f.tinted(cover, tint * rng.uniform(0.2, 0.65))))


def shadows(rng: Generator, size: Size) -> Layer:
    """Of a building, of leaves, or of poles and wires."""
    kind, softness = rng.integers(4), f.log_uniform(rng, 0.7, 6)
    if kind == 0:
        cover = draw(size, [_region(rng, size)], 0, fill=True)
    elif kind == 1:
        cover = f.ramp(f.fractal(rng, size, f.log_uniform(rng, 20, 120), 0.55), 0.3, 0.1)
    else:
        width = f.log_uniform(rng, 2, 40)
        curves = [smooth_curve(rng, size, 0.4 * (kind - 2)) for _ in range(rng.integers(1, 4))]
        cover = draw(size, curves, width)
        softness = min(softness, width) + 0.5
    tint = np.array([1, 0.97, rng.uniform(0.8, 1)]) * rng.uniform(0.25, 0.72)
    return Layer(shading(1 - f.tinted(f.blur(cover, softness), tint)))


def cables(rng: Generator, size: Size) -> Layer:
    """Wires, hoses and pipes."""
    width, bend = f.log_uniform(rng, 1, 20), f.pick(rng, {0.0: 1, 0.4: 2, 1.5: 2})
    cover = draw(size, [smooth_curve(rng, size, bend) for _ in range(rng.integers(1, 4))], width)
    body = f.blur(cover, 0.5 + width / 4)
    sheen = f.relief(rng, body) * width * rng.uniform(0.1, 0.8)
    rgb = INKS[rng.integers(3) if rng.random() < 0.65 else rng.integers(len(INKS))]
    picture = f.tinted(0.5 + 0.5 * body + sheen, rgb) + f.spread(np.maximum(sheen, 0) * 0.4)
    return _standing(rng, cover, picture, width * rng.uniform(0.3, 1.5) + rng.uniform(0, 4))


def _lettering(rng: Generator, size: Size) -> np.ndarray:
    canvas = np.zeros(size, np.uint8)
    scale = f.log_uniform(rng, 0.5, 4)
    for _ in range(rng.integers(1, 4)):
        text = "".join(rng.choice(list(string.ascii_letters + 3 * string.digits + "+-=/#"), 7))
        x, y = (f.point(rng, size) * (0.6, 1)).astype(int).tolist()
        font, weight = int(rng.choice([0, 2, 3, 6])), int(rng.uniform(1, 2 + 2 * scale))
        cv2.putText(canvas, text, (x, y), font, scale, 255, weight, cv2.LINE_AA)
    return canvas.astype(np.float32) / 255


def marks(rng: Generator, size: Size) -> Layer:
    """Lettering, graffiti, chalk and road paint."""
    kind = rng.integers(4)
    if kind < 2:
        cover = _lettering(rng, size)
    elif kind == 2:
        loops = [
            smooth_curve(rng, size, rng.uniform(0.5, 7), rng.uniform(0.3, 1.5)) for _ in range(3)
        ]
        cover = f.blur(draw(size, loops, f.log_uniform(rng, 1.5, 12)), rng.uniform(0.4, 2))
    else:
        cover = draw(size, [straight_line(rng, size, rng.uniform(0, 4))], f.log_uniform(rng, 6, 70))
    if rng.random() < 0.5:
        cover *= f.ramp(f.fractal(rng, size, 8, 0.9), rng.uniform(-2.2, -0.8), 1)
    rgb = INKS[rng.integers(3, 5) if kind == 3 else rng.integers(len(INKS))]
    return Layer(paint=painting(rgb, cover * rng.uniform(0.6, 1)))


def scratches(rng: Generator, size: Size) -> Layer:
    """Short smooth scuffs, mostly lighter than the surface."""
    curves = [
        smooth_curve(rng, size, 0.2, rng.uniform(0.04, 0.5)) for _ in range(rng.integers(2, 14))
    ]
    cover = draw(size, curves, rng.uniform(0.5, 2.5)) * f.ramp(f.noise(rng, size, 12), -1.5, 2)
    return Layer(shading(1 + rng.uniform(-0.3, 0.7) * cover))


def debris(rng: Generator, size: Size) -> Layer:
    """Pebbles, fallen leaves, bolts and tie holes."""
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radius, ragged = f.log_uniform(rng, 2.5, 18), rng.choice([0, 0.12, 0.25])
    outlines = []
    for _ in range(rng.integers(1, 20 if ragged else 6)):
        shape = np.c_[np.cos(turn), np.sin(turn)] * (1 + ragged * rng.normal(size=(14, 1)))
        squash = np.eye(2) + rng.normal(0, 1.5 * ragged, (2, 2))
        outlines.append(f.point(rng, size) + shape @ squash * radius)
    cover = draw(size, outlines, 0, fill=True)
    tone = 0.15 * f.fractal(rng, size, 20, 0.7) + f.relief(rng, f.blur(cover, radius / 3)) * 3
    picture = f.tinted(np.exp(tone), f.colour(rng, 0.05, 0.8, 0.15))
    return _standing(rng, cover, picture, 1 + radius / 4)


def _region(rng: Generator, size: Size) -> np.ndarray:
    """The corners of a rectangle that is often larger than the picture."""
    along = f.heading(rng.uniform(0, 2 * np.pi))
    sides = np.array([along, along[::-1] * (1, -1)]) * max(size)
    sides *= [[f.log_uniform(rng, 0.15, 2)], [f.log_uniform(rng, 0.4, 4)]]
    corners = np.array([[0, -0.5], [0, 0.5], [1, 0.5], [1, -0.5]]) @ sides
    return corners + f.point(rng, size, 0.15)


def edges(rng: Generator, size: Size) -> Layer:
    """Where the surface ends: at another wall, a frame, an opening, plants, gravel or sky."""
    outline = _region(rng, size)
    cover = draw(size, [outline], 0, fill=True)
    if rng.random() < 0.45:
        picture = materials.surroundings(rng, size)
        cover = f.ramp(
            f.blur(cover, 6) + rng.uniform(0, 0.15) * f.fractal(rng, size, 14), 0.5, 0.05
        )
    else:
        picture = materials.solid(rng, size) * f.pick(rng, {1.0: 3, 0.5: 1, 0.15: 1})
        for _ in range(rng.integers(4)):
            inner = outline + (outline.mean(axis=0) - outline) * rng.uniform(0, 0.3)
            moulding = draw(size, [np.vstack([inner, inner[:1]])], f.log_uniform(rng, 1, 12))
            picture *= f.spread(1 + rng.uniform(-0.85, 0.4) * moulding)
    return _standing(rng, cover, picture, f.log_uniform(rng, 1, 10))


CLUTTER: dict[Clutter, float] = {
    joints: 3, stains: 3, streaks: 2, shadows: 3, cables: 3, marks: 3, scratches: 1, debris: 1.5,
    edges: 3, **{kind: weight * 0.7 for kind, weight in LOOKALIKES.items()},
}  # fmt: skip


def clutter_layer(rng: Generator, size: Size) -> Layer:
    return f.pick(rng, CLUTTER)(rng, size)
