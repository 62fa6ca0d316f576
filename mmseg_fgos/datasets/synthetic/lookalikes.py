"""The lines that are most often taken for cracks: cut and cast joints, paint, writing and drips."""

import numpy as np
from numpy.random import Generator

from . import fields as f
from .cracks import roughen
from .fields import Size
from .layers import Layer, painting, shading
from .strokes import INKS, draw, smooth_curve, straight_line


def _ruled(rng: Generator, size: Size) -> list[np.ndarray]:
    """One to three lines, parallel or square to each other, as a lens and a builder leave them."""
    angle = rng.uniform(0, np.pi)
    turns = rng.choice([0, np.pi / 2 + rng.normal(0, 0.15)], rng.integers(1, 4))
    sag = f.log_uniform(rng, 0.001, 0.02)
    return [roughen(rng, straight_line(rng, size, angle + turn), sag, 300)[::4] for turn in turns]


def sawn_joints(rng: Generator, size: Size) -> Layer:
    """Cuts in a slab: straight, but chipped, choked with grit or smeared with sealant."""
    lines, width = _ruled(rng, size), f.log_uniform(rng, 1.2, 14)
    cut = draw(size, lines, width)
    near = np.minimum(f.blur(cut, 1 + width / 2) * 2.5, 1)
    chips = f.fractal(rng, size, f.log_uniform(rng, 4, 20), 0.7)
    cut = np.maximum(cut, f.ramp(near * chips, rng.uniform(0.4, 1.4), 0.3))
    grit = f.ramp(f.fractal(rng, size, f.log_uniform(rng, 6, 90), 0.8), rng.uniform(-0.8, 1), 1.5)
    gain = 1 - f.blur(cut, rng.uniform(0.4, 1.2)) * rng.uniform(0.3, 0.8) * (1 - 0.7 * grit)
    if rng.random() < 0.4:
        band = f.blur(draw(size, lines, width * rng.uniform(2, 5)), 2)
        gain *= 1 + rng.uniform(-0.35, 0.2) * f.ramp(band + 0.12 * chips, 0.4, 0.2)
    return Layer(shading(gain))


def seams(rng: Generator, size: Size) -> Layer:
    """Where formwork's boards met: a fin or a step, lit from one side, that comes and goes."""
    width = f.log_uniform(rng, 1, 6)
    ridge = f.blur(draw(size, _ruled(rng, size), width), 0.5 + width / 4)
    crumbs = 1 + rng.uniform(0.1, 0.6) * f.fractal(rng, size, f.log_uniform(rng, 3, 14), 0.8)
    ridge *= np.maximum(crumbs, 0) * f.ramp(f.noise(rng, size, 70), -1.5, 1.5)
    gain = 1 - rng.uniform(0.1, 0.5) * ridge + rng.uniform(0, 0.5) * width * f.relief(rng, ridge)
    return Layer(shading(np.clip(gain, 0.25, 1.5)))


def spray(rng: Generator, size: Size) -> Layer:
    """Lines from a can: soft at the edges, and speckled."""
    count, width = rng.integers(1, 4), f.log_uniform(rng, 2, 22)
    lines = [
        smooth_curve(rng, size, rng.uniform(0.2, 5), rng.uniform(0.3, 2)) for _ in range(count)
    ]
    cover = f.blur(draw(size, lines, width), 0.6 + width * rng.uniform(0.1, 0.45))
    cover *= 1 + rng.uniform(0.05, 0.3) * f.fractal(rng, size, 30, 1)
    ink = INKS[rng.integers(len(INKS))] * rng.uniform(0.6, 1)
    return Layer(paint=painting(ink, np.clip(cover * rng.uniform(0.5, 1.3), 0, 0.95)))


def handwriting(rng: Generator, size: Size) -> Layer:
    """Loops of pencil, crayon or marker, which skip over the surface's grain."""
    height, lines = f.log_uniform(rng, 10, 70), []
    for _ in range(rng.integers(2, 7)):
        turn = np.linspace(0, rng.uniform(4, 25), 200)
        loops = [np.sin(turn * rng.uniform(0.5, 1.6) + rng.uniform(0, 7)) for _ in range(4)]
        x, y = 0.2 * turn + 0.3 * loops[0] + 0.15 * loops[1], 0.5 * loops[2] + 0.3 * loops[3]
        lines.append(f.point(rng, size) + np.c_[x - x.mean(), y] * height)
    cover = f.blur(draw(size, lines, f.log_uniform(rng, 1, 2 + height / 12)), 0.6)
    cover *= f.ramp(f.fractal(rng, size, 5, 1), rng.uniform(-3, -1), 2)
    return Layer(paint=painting(INKS[rng.integers(len(INKS))], cover * rng.uniform(0.4, 0.95)))


def drips(rng: Generator, size: Size) -> Layer:
    """Thin runs of water, rust or paint, all one way."""
    fall, width = f.heading(rng.uniform(0, 2 * np.pi)), f.log_uniform(rng, 1.5, 9)
    lines = []
    for _ in range(rng.integers(2, 9)):
        route = f.point(rng, size) + np.outer([-0.5, 0.5], fall) * max(size) * rng.uniform(0.2, 1.2)
        lines.append(roughen(rng, route, rng.uniform(0.005, 0.04), 80)[::4])
    cover = f.blur(draw(size, lines, width), 0.6 + width * rng.uniform(0.15, 0.5))
    cover *= f.ramp(f.fractal(rng, size, 60, 0.8), -1.8, 2.5)
    tint = rng.choice(np.array([[1] * 3, [1] * 3, [0.5, 0.95, 1.3]]))
    return Layer(shading(1 - f.tinted(cover, tint * rng.uniform(0.25, 0.7))))


LOOKALIKES = {sawn_joints: 3.0, seams: 3.0, spray: 2.0, handwriting: 1.5, drips: 1.5}
