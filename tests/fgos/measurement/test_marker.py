import cv2
import numpy as np
import pytest

from fgos.errors import FGOSError
from fgos.measurement.marker import find_marker
from fgos.measurement.marker_fit import DICTIONARY
from fgos.measurement.plane import Plane, project

SIZE = (1200, 900)


def card(marker_id=0, side_mm=50, border_mm=10):
    """A marker on paper, at 6 px/mm."""
    square = cv2.aruco.generateImageMarker(DICTIONARY, marker_id, 6 * side_mm)
    return np.pad(square, 6 * border_mm, constant_values=255)


def camera(aside=35, distance_mm=600, up=0, size=SIZE):
    """From millimetres on the wall to pixels."""
    turn = cv2.Rodrigues(np.radians([up, aside, 0.0]))[0]
    lens = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    return lens @ np.column_stack([turn[:, :2], (0, 0, distance_mm)])


def placed(paper, x, y, degrees=0, px_per_mm=6):
    """From the pixels of a paper to the wall, with its middle at (x, y)."""
    middle = (np.array(paper.shape[::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(middle, degrees, 1 / px_per_mm)
    matrix[:, 2] += (x, y) - middle
    return np.vstack([matrix, (0, 0, 1)])


def photograph(view, papers, wall=140, blur=0.9, size=SIZE, seed=0):
    """Unevenly lit, blurred, noisy and compressed."""
    rng = np.random.default_rng(seed)
    grain = cv2.resize(rng.normal(0, 5, (size[1] // 8, size[0] // 8)).astype(np.float32), size)
    picture = wall + grain
    thrice = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]])
    for paper, to_wall in papers:
        layers = np.dstack([25 + 0.8 * paper, np.ones_like(paper)]).astype(np.float32)
        layers = cv2.GaussianBlur(layers, (0, 0), 0.8)
        seen = cv2.warpPerspective(layers, thrice @ view @ to_wall, (3 * size[0], 3 * size[1]))
        seen = cv2.resize(seen, size, interpolation=cv2.INTER_AREA)
        picture = picture * (1 - seen[..., 1]) + seen[..., 0]
    picture = cv2.GaussianBlur(picture * np.linspace(0.85, 1.02, size[0]), (0, 0), blur)
    picture = (picture + rng.normal(0, 2.5, picture.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1], 1)


def errors(plane, view, size=SIZE):
    """Of lines of 60 px in four directions all over the frame, and what the plane admits there."""
    steps = np.linspace(0.06, 0.94, 7)
    middles = np.stack(np.meshgrid(size[0] * steps, size[1] * steps), axis=-1).reshape(-1, 2)
    found = []
    for step in np.array([[30, 0], [0, 30], [21, 21], [21, -21]]):
        lines = np.stack([middles - step, middles + step], axis=1)
        true = np.linalg.norm(np.diff(project(np.linalg.inv(view), lines), axis=1), axis=-1)[:, 0]
        found.append(np.array([plane.length_mm(line) for line in lines]) / true - 1)
    return np.abs(found).max(axis=0), plane.relative_error(middles)


@pytest.mark.parametrize(
    "marker_id, aside, up, place",
    [
        (0, 35, 0, (0, 0, 0)),
        (7, -35, 0, (200, -130, 20)),
        (23, 0, 35, (-200, 100, 200)),
        (49, 25, -25, (-190, 60, 90)),
        (17, 0, 0, (220, 150, 45)),
    ],
)
def test_lengths_are_within_three_percent_all_over_the_frame(marker_id, aside, up, place):
    view, paper = camera(aside, up=up), card(marker_id)
    marker = find_marker(photograph(view, [(paper, placed(paper, *place))]), 50)
    actual, admitted = errors(marker.plane, view)
    assert marker.ids == (marker_id,) and marker.notes == ()
    assert actual.max() < 0.03 and (actual < admitted).all()
    assert marker.plane.source == "marker"
    assert Plane.from_json(marker.plane.to_json()) == marker.plane


def test_a_blurred_marker_that_fills_the_frame():
    view, paper = camera(30, 110), card(3)
    marker = find_marker(photograph(view, [(paper, placed(paper, 0, 0))], blur=6), 50)
    assert errors(marker.plane, view)[0].max() < 0.01
    assert "30° aside" in marker.plane.description


def test_a_small_marker_is_found_and_doubted_and_a_second_mends_it():
    view, paper = camera(20, 2000), card(5)
    one, other = (paper, placed(paper, -700, 450)), (paper, placed(paper, 800, -500, 30))
    alone = find_marker(photograph(view, [one]), 50)
    assert "too small" in alone.notes[0]
    actual, admitted = errors(alone.plane, view)
    assert (actual < admitted).all()
    both = find_marker(photograph(view, [one, other]), 50)
    assert both.ids == (5, 5) and len(both.regions) == 2
    assert errors(both.plane, view)[0].max() < min(0.03, actual.max())


def test_markers_that_disagree_are_named():
    view, large, small = camera(20), card(1), card(2, side_mm=35)
    papers = [(large, placed(large, -100, 0)), (small, placed(small, 60, 40))]
    marker = find_marker(photograph(view, papers), 50)
    assert marker.ids == (1,) and len(marker.regions) == 2
    assert "Marker 2 has another size" in marker.notes[0]
    assert errors(marker.plane, view)[0].max() < 0.03


def test_a_cropped_photograph_whose_lens_is_far_off_centre():
    view, paper = camera(35, 500), card()
    cropped = photograph(view, [(paper, placed(paper, 120, 90))])[520:, 680:]
    moved = np.array([[1, 0, -680], [0, 1, -520], [0, 0, 1]]) @ view
    assert errors(find_marker(cropped, 50).plane, moved, (520, 380))[0].max() < 0.02


@pytest.mark.parametrize("border_mm, wall", [(4, 60), (10, 140), (60, 140), (60, 195)])
def test_the_region_is_the_paper_and_little_more(border_mm, wall):
    view, paper = camera(), card(border_mm=border_mm)
    marker = find_marker(photograph(view, [(paper, placed(paper, 0, 0))], wall), 50)
    mask = marker.mask(SIZE[::-1])
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [0, 1], [1, 0]])
    for beyond, expected in ((1, True), (10, False)):
        x, y = project(view, square * (25 + border_mm + beyond)).round().astype(int).T
        assert (mask[y, x] == expected).all()


@pytest.mark.parametrize("distance_mm", [200, 600])
def test_a_white_wall_is_not_taken_for_the_paper(distance_mm):
    view, paper = camera(10, distance_mm), card()
    picture = photograph(view, [(paper, placed(paper, 0, 0))], wall=229)
    ring = project(view, [[-60, -55], [62, -50], [58, 56], [-55, 52]]).round().astype(np.int32)
    cv2.polylines(picture, [ring], True, (40, 40, 40), 4)
    mask = find_marker(picture, 50).mask(picture.shape)
    assert mask.any() and not mask[ring[:, 1], ring[:, 0]].any()


def test_no_marker():
    rng = np.random.default_rng(0)
    blotches = cv2.resize(rng.integers(0, 256, (90, 120), np.uint8), SIZE, interpolation=2)
    for picture in (blotches, photograph(camera(), []), np.zeros((5, 5, 3), np.uint8)):
        assert find_marker(picture, 50) is None


@pytest.mark.parametrize("size_mm", [0, -50, 0.05, float("nan"), 1e200])
def test_a_size_that_no_marker_has(size_mm):
    with pytest.raises(FGOSError, match="black square"):
        find_marker(np.zeros((50, 50), np.uint8), size_mm)
