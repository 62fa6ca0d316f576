import cv2
import numpy as np
import pytest

from fgos.alignment.facing import face_on
from fgos.alignment.layout import lay_out
from fgos.alignment.links import Link
from fgos.alignment.warp import Frame, inside, lattice
from fgos.measurement.homography import UNIT_SQUARE, project

SHAPE = (300, 400)


def camera(x, y, turn):
    """From its square of -1 to 1 to the wall, at which it looks turned by so many radians."""
    axes = cv2.Rodrigues(np.array([*turn, 0.0]))[0][:, :2]
    seen = np.diag([1.6, 1.6, 1]) @ np.column_stack([axes, (0, 0, 1.6)])
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ np.linalg.inv(seen)


def test_four_tilted_views_give_the_wall_though_one_claims_to_be_face_on():
    turns = [(0, 0.3), (0.25, 0.1), (-0.2, 0.2), (0.1, -0.25)]
    views = np.array([camera(*place, turn) for place, turn in zip(UNIT_SQUARE, turns, strict=True)])
    to_first = np.linalg.inv(views[0])
    facing = face_on(to_first @ views, np.array([6, 1, 1, 1]))
    for matrix, least, most in ((to_first, 0.3, 9), (facing.matrix @ to_first, 0, 0.02)):
        square = project(matrix, 3 * UNIT_SQUARE - 1)
        sides = np.hypot(*(square - np.roll(square, 1, axis=0)).T)
        assert least <= np.ptp(sides) / sides.mean() < most


def test_a_ring_of_photographs_closes():
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 16, endpoint=False)
    places = 500 * np.column_stack([np.cos(angles), np.sin(angles)])
    links = {}
    for first in range(16):
        second = (first + 1) % 16
        corners = np.float32(UNIT_SQUARE * SHAPE[::-1])
        moved = corners + places[first] - places[second] + rng.normal(0, 1, (4, 2))
        matrix = cv2.getPerspectiveTransform(corners, np.float32(moved))
        points = rng.permutation(lattice(SHAPE, 20).reshape(-1, 2))
        points = points[inside(project(matrix, points), SHAPE)]
        links[first, second] = Link(matrix, np.stack([points, project(matrix, points)], 1), 0.01)
    warps = lay_out([SHAPE] * 16, links)
    for (first, second), link in links.items():
        there = warps[second].backward(warps[first].forward(link.points[:, 0]))
        assert np.abs(there - link.points[:, 1]).max() < 0.5

    points = lattice(SHAPE, 5)
    back = warps[8].inverse(Frame((-1500, -500), 1, (1400, 1400)))
    assert back.forward(warps[8].forward(points)) == pytest.approx(points, abs=0.2)
