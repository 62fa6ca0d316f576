import json
import math

import numpy as np
import pytest

from fgos.errors import FGOSError
from fgos.measurement.homography import project
from fgos.measurement.plane import Plane

TO_PIXELS = np.array([[2.0, 0.5, 300], [-0.1, 2.4, 200], [8e-4, 2e-4, 1]])
RECTANGLE = np.array([[0, 0], [300, 0], [300, 200], [0, 200]])
CORNERS = project(TO_PIXELS, RECTANGLE)


@pytest.fixture
def plane():
    return Plane.from_rectangle(CORNERS, 300, 200)


def test_a_number_and_two_points():
    given = Plane.from_scale(0.2)
    assert (given.mm_per_px, given.uniform, given.relative_error([5, 5])) == (0.2, True, 0)
    assert given.length_mm([[0, 0], [30, 40], [30, 90]]) == pytest.approx(20)
    clicked = Plane.from_points((10, 10), (310, 410), 100)
    assert (clicked.mm_per_px, clicked.source) == (0.2, "points")
    assert "100 mm" in clicked.description
    assert clicked.relative_error([0, 0]) < Plane.from_points((0, 0), (30, 40), 10).error


@pytest.mark.parametrize(
    "order, size",
    [
        ([0, 1, 2, 3], (300, 200)),
        ([2, 3, 0, 1], (300, 200)),
        ([1, 0, 3, 2], (300, 200)),
        ([0, 3, 2, 1], (200, 300)),
        ([0, 1, 3, 2], (300, 200)),
    ],
)
def test_any_way_round_a_rectangle_gives_the_wall_upright(order, size):
    plane = Plane.from_rectangle(CORNERS[order], *size)
    wall = np.array([[-80, 40], [500, 420]])
    assert plane.to_mm(project(TO_PIXELS, wall)) == pytest.approx(wall - (150, 100))
    assert not plane.uniform


@pytest.mark.parametrize("degrees", [0, 30, 90, 125])
def test_local_scale_along_and_across_a_line(plane, degrees):
    along = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    steps = 1e-3 * np.array([[0, 0], along, along[::-1] * (1, -1)])
    here, ahead, beside = project(TO_PIXELS, (420, 60) + steps)
    (x, y), (u, v) = ahead - here, beside - here
    width_px = abs(x * v - y * u) / math.hypot(x, y)
    assert plane.mm_per_px_at(here, (x, y)) == pytest.approx(1e-3 / math.hypot(x, y), rel=1e-4)
    assert plane.mm_per_px_across(here, (x, y)) == pytest.approx(1e-3 / width_px, rel=1e-4)


def test_area(plane):
    pixels = np.argwhere(np.ones((900, 700)))
    inside = (np.abs(plane.to_mm(pixels)) < (150, 100)).all(axis=1)
    assert (plane.mm_per_px_at(pixels[inside]) ** 2).sum() == pytest.approx(300 * 200, rel=2e-3)


def test_error_grows_away_from_the_rectangle_and_stops_at_the_horizon(plane):
    near, far, beyond = plane.relative_error([[500, 400], [1700, 300], [9000, 0]])
    assert 0 < near < far < beyond == 1
    assert plane.covers([[500, 400], [9000, 0]]).tolist() == [True, False]
    assert math.isfinite(plane.length_mm([[500, 400], [9000, 0]]))


def test_json_round_trip(plane):
    for each in (plane, Plane.from_scale(0.31, "table", "scales.csv")):
        assert json.loads(json.dumps(each.to_json())) == each.to_json()
        assert Plane.from_json(each.to_json()) == each


@pytest.mark.parametrize(
    "make, cause",
    [
        *[(lambda x=x: Plane.from_scale(x), "size of a pixel") for x in (0, -1, 1e200, math.nan)],
        (lambda: Plane.from_points((1, 1), (2, 1), 50), "apart"),
        (lambda: Plane.from_points((1, 1), (200, 1), "long"), "length"),
        (lambda: Plane.from_points((1, math.inf), (2, 1), 50), "2 points"),
        (lambda: Plane.from_rectangle(CORNERS[:3], 1, 1), "4 points"),
        (lambda: Plane.from_rectangle(CORNERS, 0, 1), "width"),
        (lambda: Plane.from_rectangle(CORNERS[[0, 2, 1, 3]], 1, 1), "in order"),
        (lambda: Plane.from_rectangle([[0, 0], [90, 0], [30, 30], [0, 90]], 1, 1), "no rectangle"),
        (lambda: Plane.from_rectangle([[0, 0], [50, 1], [99, 0], [0, 50]], 1, 1), "in a line"),
        (lambda: Plane.from_rectangle([[7, 7]] * 4, 1, 1), "too close"),
        (lambda: Plane.from_json({"homography": [[1, 0], [0, 1]]}), "damaged"),
    ],
)
def test_degenerate_input_is_refused(make, cause):
    with pytest.raises(FGOSError, match=cause):
        make()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plane_carried_to_a_close_up_keeps_its_millimetres_and_gains_error(plane, sign):
    to_here = np.array([[0.25, 0.02, 400], [0, 0.24, 300], [1e-5, 0, 1]])
    pixels = np.array([[0, 0], [900, 40], [500, 700]])
    here = project(to_here, pixels)
    carried = plane.carried(sign * to_here, (450, 350), 0.03, "wall.jpg")
    assert carried.to_mm(pixels) == pytest.approx(plane.to_mm(here))
    expected = np.hypot(plane.relative_error(here), 0.03)
    assert carried.relative_error(pixels) == pytest.approx(expected, rel=0.02)
    assert carried.mm_per_px == pytest.approx(carried.mm_per_px_at((450, 350)), rel=1e-5)
    assert "wall.jpg" in carried.description


def test_two_points_allow_for_a_view_that_is_not_quite_square():
    turn = math.radians(10)
    lens = np.array([[900, 0, 600], [0, 900, 450], [0, 0, 1]])
    view = lens @ [[math.cos(turn), 0, 0], [0, 1, 0], [math.sin(turn), 0, 500]]
    plane = Plane.from_points(*project(view, [(0, -100), (0, 100)]), 200, (900, 1200))
    far = project(view, [(300, 0), (310, 0)])
    near_error, far_error = plane.relative_error([(600, 450), far[0]])
    assert plane.uniform and near_error < 0.01
    assert 0.1 < abs(plane.length_mm(far) / 10 - 1) < far_error < 0.35
