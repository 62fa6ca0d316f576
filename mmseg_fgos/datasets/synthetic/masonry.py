"""Brick, block, tile and rubble walls, whose joints are the commonest false cracks."""

import cv2
import numpy as np
from numpy.random import Generator

from . import fields as f
from . import materials
from .fields import Size

BRICK_COLOURS = np.array(
    [[0.6, 0.3, 0.22], [0.7, 0.42, 0.3], [0.42, 0.26, 0.22], [0.76, 0.66, 0.46], [0.4, 0.38, 0.34]]
)
MORTARS = {"light": 0.42, "dark": 0.28, "painted": 0.3}
FACES: dict[materials.Material, float] = {
    materials.concrete: 3, materials.stone: 3, materials.asphalt: 2, materials.plaster: 2,
    materials.peeling: 0.5,
}  # fmt: skip


def _view(rng: Generator, size: Size) -> np.ndarray:
    """A homography from pixels to the wall's plane, with its origin at the picture's centre."""
    cos, sin = f.heading(rng.normal(0, 0.06) if rng.random() < 0.6 else rng.uniform(0, np.pi))
    tilt = rng.uniform(-0.45, 0.45, 2) * rng.random() / max(size)
    centre = np.array([[1, 0, -size[1] / 2], [0, 1, -size[0] / 2], [0, 0, 1]])
    return np.array([[cos, sin + rng.normal(0, 0.08), 0], [-sin, cos, 0], [*tilt, 1]]) @ centre


def _point_up(
    rng: Generator,
    face: np.ndarray,
    edge: np.ndarray,
    unit: np.ndarray,
    joint: float,
    worn: float,
    style: str,
) -> np.ndarray:
    """Colour the units and fill the joints, in one of ``MORTARS``.

    ``edge`` is each pixel's distance from the middle of a joint, ``unit`` the number of its
    brick, ``joint`` the joints' width and ``worn`` how ragged they are, in pixels.
    """
    # A joint that was both black and ragged would be a crack in all but its label.
    darkness = rng.uniform(0.25, 0.75)
    worn *= darkness if style == "dark" else 1
    size = edge.shape
    edge = edge + worn * f.fractal(rng, size, 6 + 2 * joint, 0.65)
    mortar = 1 - f.ramp(edge, joint / 2 - 0.5, 1 + worn * rng.random())
    tones = rng.normal(0, rng.uniform(0.02, 0.22), (256, 1))
    tones = np.exp(tones + rng.normal(0, tones.std() / 4, (256, 1)) * (1, 0, -1))
    picture = face * np.take(tones.astype(np.float32), unit & 255, axis=0)
    if style == "painted":
        filling = face * rng.uniform(0.7, 1.15)
    else:
        dark = darkness * cv2.mean(face)[1] + 0.04
        rgb = f.colour(rng, 0.55, 0.88) if style == "light" else f.colour(rng, dark, dark)
        sand = rng.uniform(0.04, 0.16) * f.noise(rng, size, 1.5) + 0.1 * f.fractal(rng, size, 50)
        filling = f.tinted(np.exp(sand), rgb)
    picture = f.mix(picture, filling, mortar)
    if rng.random() < 0.35 and worn > 0.3:  # moss and soot gather in the joints
        dirt = f.ramp(f.fractal(rng, size, 80, 0.8), 0, 1) * f.ramp(-edge, -1.3 * joint, joint)
        picture = f.mix(picture, np.array([0.13, 0.14, 0.08]), dirt * rng.uniform(0.4, 0.9))
    sun = f.heading(rng.uniform(0, 2 * np.pi)) * (0.7 + joint * rng.uniform(0.1, 0.5))
    recess = f.blur(mortar - f.shift(mortar, *sun), 0.5 + joint / 16) * rng.uniform(0, 0.75)
    return picture * f.spread(1 - np.maximum(recess, 0.3 * recess))


def coursed(
    rng: Generator, size: Size, face: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Bricks, blocks, tiles or boards in perspective, cut from ``face`` if one is given.

    Returns:
        The float32 (H, W, 3) picture, and an (N, 2) route that steps down its joints and now
        and then goes through a brick, as a settlement crack does. Joints too dark to show a
        crack have no route.
    """
    kind = f.pick(rng, {"brick": 5, "block": 3, "tile": 2, "board": 0.7})
    rise = f.log_uniform(rng, 0.04 if kind == "brick" else 0.09, 0.45) * max(*size, 160)
    run = rise * {"brick": rng.uniform(2, 3.4), "block": 2, "tile": 1, "board": 12}[kind]
    bond = 0.0 if kind == "tile" else rng.choice([0.5, 0.5, 0.33])
    joint = max(
        rise * (rng.uniform(0.08, 0.2) if kind == "brick" else rng.uniform(0.02, 0.08)), 1.5
    )
    worn = joint * rng.uniform(0.03, 0.33) if kind in ("brick", "block") else 0.1 * joint
    if face is None:
        face = (materials.wood if kind == "board" else f.pick(rng, FACES))(rng, size)
    if kind in ("brick", "block") and rng.random() < 0.6:  # weathered
        pitting = f.relief(rng, f.fractal(rng, size, f.log_uniform(rng, 5, 30), 0.75))
        face = face * f.spread(np.exp(rng.uniform(0.1, 0.45) * pitting))
    if kind == "brick" and rng.random() < 0.8:
        rgb = rng.choice(BRICK_COLOURS) * np.exp(rng.normal(0, 0.04, 3)) * rng.uniform(0.75, 1.2)
        face = face * (rgb / np.maximum(cv2.mean(face)[:3], 0.05)).astype(np.float32)

    view, phase = _view(rng, size), rng.random(2)
    x, y = np.arange(size[1], dtype=np.float32), np.arange(size[0], dtype=np.float32)[:, None]
    u, v, depth = (a * x + (b * y + c) for a, b, c in view.astype(np.float32))
    v = v / depth / rise + float(phase[1])
    row = np.floor(v)
    u = u / depth / float(run) + float(phase[0]) + row * float(bond)
    column = np.floor(u)
    to_bed, to_head = (0.5 - abs(v - row - 0.5)) * rise, (0.5 - abs(u - column - 0.5)) * float(run)
    corner = joint / 2 + 4 * worn
    inset = np.maximum(corner - to_bed, 0), np.maximum(corner - to_head, 0)
    edge = np.maximum(np.minimum(to_bed, to_head), corner) - cv2.magnitude(*inset)
    unit, style = (row * 37 + column * 11).astype(np.int32), f.pick(rng, MORTARS)
    picture = _point_up(rng, face, edge, unit, joint, worn, style)
    if style == "dark":
        return picture, None

    rows = int(0.7 * max(size) / rise) + 1
    lean, at, corners = rng.choice([0.1, 0.5, 0.9]), 0.0, []
    for course in range(-rows, rows + 1):
        bricks = f.pick(rng, {0.5: 5, 1.5: 1, 2.5: 0.5})  # along the bed joint
        at += run * (bricks if rng.random() < lean else -bricks)
        if rng.random() < 0.75:
            offset = phase[0] + course * bond
            at = (np.round(at / run + offset) - offset) * run
        corners += [(at, (course - phase[1]) * rise), (at, (course + 1 - phase[1]) * rise)]
    route = np.array(corners)
    route[:, 0] -= np.round(route[len(route) // 2, 0] / run) * run
    route = route.clip(-0.9 * max(size), 0.9 * max(size))
    return picture, cv2.perspectiveTransform(route[None], np.linalg.inv(view))[0]


def rubble(rng: Generator, size: Size, face: np.ndarray | None = None) -> np.ndarray:
    """Irregular rounded stones in wide joints: float32 (H, W, 3)."""
    pitch = f.log_uniform(rng, 35, 130)
    seeds = np.ones(size, np.uint8)
    count = int(size[0] * size[1] / pitch**2) + 3
    seeds[rng.integers(0, size[0], count), rng.integers(0, size[1], count)] = 0
    _, unit = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    inside = cv2.morphologyEx(unit.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2))) == 0
    edge = np.minimum(cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3), pitch)
    joint = pitch * rng.uniform(0.13, 0.22)
    face = materials.stone(rng, size) if face is None else face
    style = f.pick(rng, MORTARS | {"dark": 0.1})
    return _point_up(rng, face, f.blur(edge, joint / 3), unit, joint, joint * 0.1, style)
