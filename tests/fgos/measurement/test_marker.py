import cv2
import numpy as np
import pytest

from fgos.errors import FGOSError
from fgos.measurement.homography import project
from fgos.measurement.marker import find_markers
from fgos.measurement.marker_search import DICTIONARIES, pattern_of
from fgos.measurement.plane import Plane
from fgos.measurement.scale import Markers

SIZE = (1200, 900)


def card(marker_id=0, side_mm=50, border_mm=10, dictionary="4X4_1000"):
    """A marker on paper, at 6 px/mm."""
    fine = np.kron(pattern_of(marker_id, dictionary), np.full((150, 150), 255, np.uint8))
    square = cv2.resize(fine, (6 * side_mm, 6 * side_mm), interpolation=cv2.INTER_AREA)
    return np.pad(square, 6 * border_mm, constant_values=255)


def paper_mask(markers, shape):
    mask = np.zeros(shape[:2], np.uint8)
    for region in markers.regions:
        cv2.fillPoly(mask, [np.round(region).astype(np.int32)], 1)
    return mask > 0


def camera(aside=35, distance_mm=600, up=0, size=SIZE, focal=1.0, tilt=(0, 0), proud_mm=0):
    """From millimetres on the wall to pixels, or from those on a plane that is off the wall."""
    turn = cv2.Rodrigues(np.radians([up, aside, 0.0]))[0]
    focal *= size[0]
    lens = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    axes = turn @ cv2.Rodrigues(np.radians([*tilt, 0.0]))[0]
    return lens @ np.column_stack([axes[:, :2], (0, 0, distance_mm) - proud_mm * turn[:, 2]])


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
    marker = find_markers(photograph(view, [(paper, placed(paper, *place))]), 50)
    actual, admitted = errors(marker.plane, view)
    assert marker.ids == (marker_id,) and marker.notes == ()
    assert actual.max() < 0.03 and (actual < admitted).all()
    assert marker.plane.source == "marker"
    assert Plane.from_json(marker.plane.to_json()) == marker.plane


def test_a_blurred_marker_that_fills_the_frame():
    view, paper = camera(30, 110), card(3)
    marker = find_markers(photograph(view, [(paper, placed(paper, 0, 0))], blur=6), 50)
    assert errors(marker.plane, view)[0].max() < 0.01
    assert "30° aside" in marker.plane.description


def test_a_small_marker_is_found_and_doubted_and_a_second_mends_it():
    view, paper = camera(20, 2000), card(5)
    one, other = (paper, placed(paper, -700, 450)), (paper, placed(paper, 800, -500, 30))
    alone = find_markers(photograph(view, [one]), 50)
    assert "too small" in alone.notes[0]
    actual, admitted = errors(alone.plane, view)
    assert (actual < admitted).all()
    both = find_markers(photograph(view, [one, other]), 50)
    assert both.ids == (5, 5) and len(both.regions) == 2
    assert errors(both.plane, view)[0].max() < min(0.03, actual.max())
    assert errors(both.plane, view)[1].max() < 0.06 < admitted.max()


@pytest.mark.parametrize("side_mm, distance_mm", [(35, 600), (45, 600), (45, 1200)])
def test_markers_that_disagree_give_no_scale(side_mm, distance_mm):
    view, large, small = camera(20, distance_mm), card(1), card(2, side_mm)
    papers = [(large, placed(large, -100, 0)), (small, placed(small, 160, 40))]
    markers = find_markers(photograph(view, papers), 50)
    assert markers.plane is None and len(markers.regions) == 2
    assert "disagree" in markers.conflict


def test_a_second_marker_that_curls_a_little_is_no_disagreement():
    view, paper = camera(20), card(1)
    curled = np.linalg.inv(view) @ camera(20, tilt=(3, 0), proud_mm=5) @ placed(paper, 160, 40)
    markers = find_markers(photograph(view, [(paper, placed(paper, -100, 0)), (paper, curled)]), 50)
    actual, admitted = errors(markers.plane, view)
    assert (actual < admitted).all()


@pytest.mark.parametrize("aside", [0, 30])
@pytest.mark.parametrize("fault", [{"tilt": (0, 10)}, {"tilt": (-7, -7)}, {"proud_mm": 20}])
def test_the_error_covers_a_marker_that_is_not_flat_on_the_wall(fault, aside):
    paper, lens = card(), {"aside": aside, "distance_mm": 400, "focal": 0.75}
    picture = photograph(camera(**lens, **fault), [(paper, placed(paper, 0, 0))])
    actual, admitted = errors(find_markers(picture, 50).plane, camera(**lens))
    assert actual.max() > 0.04 and (actual < admitted).mean() >= 0.95
    assert admitted[24] < 0.8 * admitted.max()  # the first is at the marker


@pytest.mark.parametrize("kernel", [np.ones((1, 13)), np.eye(9)])
def test_a_shaken_marker_keeps_its_scale(kernel):
    view, paper = camera(15, 450), card(4)
    light = (photograph(view, [(paper, placed(paper, 60, 30))]) / 255) ** 2.2
    shaken = 255 * cv2.filter2D(light, -1, kernel / kernel.sum()).clip(min=0) ** (1 / 2.2)
    actual, admitted = errors(find_markers(shaken.astype(np.uint8), 50).plane, view)
    assert actual.max() < 0.03 and (actual < admitted).all()


@pytest.mark.parametrize(
    "cover, level",
    [
        (np.s_[:105, :105], 255),
        (np.s_[:, :80], 255),
        (np.s_[150:230, :100], 190),
        (np.s_[340:], 230),
    ],
)
def test_a_partly_covered_marker_gives_no_scale(cover, level):
    view, paper = camera(15, 450), card()
    paper[cover] = level
    markers = find_markers(photograph(view, [(paper, placed(paper, 0, 0))]), 50)
    assert markers.plane is None


@pytest.mark.parametrize("dictionary", DICTIONARIES)
def test_the_usual_dictionaries(dictionary):
    view, paper = camera(20, 250, size=(480, 360)), card(27, dictionary=dictionary)
    degrees = 100 * DICTIONARIES.index(dictionary)
    picture = photograph(view, [(paper, placed(paper, 0, 0, degrees))], size=(480, 360))
    markers = find_markers(picture, 50)
    assert markers.ids == (27,) and len(markers.regions) == 1
    assert errors(markers.plane, view, (480, 360))[0].max() < 0.02


def test_a_size_in_centimetres_gives_no_scale_and_hides_no_more():
    view, paper = camera(), card()
    picture = photograph(view, [(paper, placed(paper, 0, 0))])
    right, slip = find_markers(picture, 50), find_markers(picture, 5)
    assert slip.plane is None and "centimetres" in slip.conflict
    areas = [paper_mask(markers, picture.shape).sum() for markers in (right, slip)]
    assert areas[1] == pytest.approx(areas[0], rel=0.05)


def test_a_cropped_photograph_whose_lens_is_far_off_centre():
    view, paper = camera(35, 500), card()
    cropped = photograph(view, [(paper, placed(paper, 120, 90))])[520:, 680:]
    moved = np.array([[1, 0, -680], [0, 1, -520], [0, 0, 1]]) @ view
    assert errors(find_markers(cropped, 50).plane, moved, (520, 380))[0].max() < 0.02


@pytest.mark.parametrize("border_mm, wall", [(4, 60), (10, 140), (60, 140), (60, 195)])
def test_the_region_is_the_paper_and_little_more(border_mm, wall):
    view, paper = camera(), card(border_mm=border_mm)
    marker = find_markers(photograph(view, [(paper, placed(paper, 0, 0))], wall), 50)
    mask = paper_mask(marker, SIZE[::-1])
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
    mask = paper_mask(find_markers(picture, 50), picture.shape)
    assert mask.any() and not mask[ring[:, 1], ring[:, 0]].any()


def test_no_marker():
    rng = np.random.default_rng(0)
    blotches = cv2.resize(rng.integers(0, 256, (90, 120), np.uint8), SIZE, interpolation=2)
    for picture in (blotches, photograph(camera(), []), np.zeros((5, 5, 3), np.uint8)):
        assert find_markers(picture, 50) == Markers()


@pytest.mark.parametrize("size_mm", [0, -50, 0.05, float("nan"), 1e200])
def test_a_size_that_no_marker_has(size_mm):
    with pytest.raises(FGOSError, match="black square"):
        find_markers(np.zeros((50, 50), np.uint8), size_mm)
