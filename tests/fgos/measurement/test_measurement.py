import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import morphology

from fgos import FGOSError
from fgos.measurement.grouping import group_pieces
from fgos.measurement.measurement import measure_mask
from fgos.measurement.pieces import remove_specks
from fgos.measurement.skeleton import thin

WIDTHS = (1, 2, 3, 5, 8, 13, 20, 30)
ANGLES = (0, 3, 12, 22.5, 30, 41, 45, 60, 67.5, 86, 90, 103, 112.5, 135, 150, 171)


def plane(angle, side=340):
    """Pixel centres as complex numbers, turned so that the real axis lies at ``angle``."""
    y, x = np.ogrid[:side, :side]
    return (x - side / 2 - 0.3 - 1j * (y - side / 2 - 0.17)) * np.exp(-1j * np.radians(angle))


def stroke(start, end, width, angle=0, ends="round"):
    z = (plane(angle) - start) * abs(end - start) / (end - start)
    beyond = z.real - z.real.clip(0, abs(end - start))
    if ends == "round":
        return np.hypot(beyond, z.imag) <= width / 2
    return (beyond == 0) & (abs(z.imag) <= width / 2)


@pytest.mark.parametrize("ends", ["round", "square"])
@pytest.mark.parametrize("width", WIDTHS)
def test_lines_at_every_angle(width, ends):
    for angle in ANGLES:
        mask = stroke(-140, 140, width, angle, ends)
        (crack,) = measure_mask(mask)
        # At exactly 45 degrees a grid can only draw multiples of 0.71 px.
        drawn = (mask & (abs(plane(angle).real) < 100)).sum() / 200 if angle % 90 == 45 else width
        assert crack.length_px == pytest.approx(280, rel=0.02), angle
        assert crack.width_median_px == pytest.approx(drawn, rel=0.05, abs=0.5), angle
        assert crack.width_max_px < drawn + 1.1, angle
        assert abs((crack.orientation_deg - angle + 90) % 180 - 90) < 0.5
        assert (crack.branches, crack.area_px) == (1, mask.sum())
        assert crack.longest_path_px == pytest.approx(crack.length_px, abs=0.011)


@pytest.mark.parametrize("ends", ["round", "square"])
@pytest.mark.parametrize("width", WIDTHS)
def test_arcs_at_every_angle(width, ends):
    radius = 110
    for angle in ANGLES[::2]:
        z = plane(angle)
        mask = (abs(abs(z) - radius) <= width / 2) & (abs(np.angle(z)) <= 1.2)
        for side in (1, -1) if ends == "round" else ():
            mask |= abs(z - radius * np.exp(1.2j * side)) <= width / 2
        (crack,) = measure_mask(mask)
        assert crack.length_px == pytest.approx(2.4 * radius, rel=0.02), angle
        assert crack.width_median_px == pytest.approx(width, rel=0.05, abs=0.5), angle


@pytest.mark.parametrize("width", [1, 6, 25])
def test_a_ring_is_one_closed_line(width):
    (crack,) = measure_mask(abs(abs(plane(0)) - 100) <= width / 2)
    assert crack.length_px == pytest.approx(200 * np.pi, rel=0.01)
    (line,) = crack.centrelines
    assert np.hypot(*(np.array(line) - (170.3, 170.17)).T) == pytest.approx(100, abs=1.5)


@pytest.mark.parametrize("width", [3, 10, 20])
def test_branches_add_to_the_length_but_not_to_the_longest_path_or_the_width(width):
    (tee,) = measure_mask(stroke(-150, 150, width, 20) | stroke(0, 100j, width, 20))
    assert tee.branches == 3
    assert tee.length_px == pytest.approx(400, rel=0.02)
    assert tee.longest_path_px == pytest.approx(300, rel=0.02)
    (cross,) = measure_mask(stroke(-150, 150, width, 10) | stroke(-150, 150, width, 85))
    assert cross.branches == 4
    assert cross.length_px == pytest.approx(600, rel=0.02)
    assert cross.width_max_px < width * 1.1 + 1


def test_bumps_and_pinholes_make_no_branches():
    mask = stroke(-140, 140, 12)
    for x in range(50, 300, 25):
        mask[161:165, x : x + 2] = True
        mask[169:172, x + 10 : x + 13] = False
    (crack,) = measure_mask(mask)
    assert (crack.branches, crack.area_px) == (1, mask.sum())
    assert crack.length_px == pytest.approx(280, rel=0.02)
    assert crack.width_median_px == pytest.approx(12, abs=0.6)


@pytest.mark.parametrize(("bar", "cell"), [(7, 9), (8, 8), (2, 5), (12, 20), (3, 30)])
def test_a_mesh_keeps_its_cells(bar, cell):
    pitch = bar + cell
    bars = np.arange(5 * pitch + bar) % pitch < bar
    (mesh,) = measure_mask(np.pad(bars[:, None] | bars, 40))
    assert mesh.length_px == pytest.approx(60 * pitch, rel=0.05)
    assert mesh.width_median_px == pytest.approx(bar, abs=0.5)


@pytest.mark.parametrize(("long", "short"), [(60, 60), (70, 45), (120, 40), (9, 7)])
def test_a_blob_is_as_long_and_wide_as_it_looks(long, short):
    z = plane(30)
    ragged = 1 + 0.05 * np.sin(7 * np.angle(z))
    (blob,) = measure_mask(np.hypot(z.real / long, z.imag / short) < ragged / 2)
    assert blob.length_px == pytest.approx(long, rel=0.25)
    assert blob.width_median_px == pytest.approx(short, rel=0.2)
    assert blob.width_median_px <= blob.length_px


def test_a_ragged_edge_adds_no_length():
    z = plane(20)
    rough = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 14, z.shape), 2)
    (crack, *_) = measure_mask((abs(z.imag) < 12 + rough) & (abs(z.real) < 150))
    assert (crack.branches, crack.length_px) == (1, pytest.approx(300, rel=0.05))


@pytest.mark.parametrize("angle", [0, 20, 45])
def test_spurs_and_loops_add_no_length_but_a_real_branch_does(angle):
    mask = stroke(-160, 160, 4, angle)
    for x in range(-140, 140, 40):
        mask |= stroke(x, x + 4 + 10j, 3, angle)
        for start, end in (
            (x + 12, x + 18 - 8j),
            (x + 18 - 8j, x + 28 - 8j),
            (x + 28 - 8j, x + 34),
        ):
            mask |= stroke(start, end, 3, angle)
    (crack,) = measure_mask(mask)
    assert (crack.branches, crack.length_px) == (1, pytest.approx(320, rel=0.03))
    (forked,) = measure_mask(mask | stroke(0, 24 + 32j, 3, angle))
    assert (forked.branches, forked.length_px) == (3, pytest.approx(360, rel=0.03))


def test_a_crack_that_parts_round_a_stone_keeps_both_sides():
    ring = abs(abs(plane(0)) - 40) <= 2
    (crack,) = measure_mask(ring | stroke(-150, -40, 4) | stroke(40, 150, 4))
    assert (crack.branches, crack.length_px) == (4, pytest.approx(220 + 80 * np.pi, rel=0.02))


@pytest.mark.parametrize("angle", [0, 30, 90])
def test_bridged_pieces_are_one_crack(angle):
    mask = stroke(-150, -60, 3, angle) | stroke(-45, 50, 3, angle) | stroke(65, 150, 7, angle)
    assert [(c.pieces, c.bridged_px, c.bridges) for c in measure_mask(mask)] == [(1, 0, [])] * 3
    (crack,) = measure_mask(mask, bridges=group_pieces(mask).bridges)
    assert (crack.pieces, crack.branches, crack.area_px) == (3, 1, mask.sum())
    assert (crack.length_px, crack.longest_path_px) == pytest.approx((300, 300), rel=0.02)
    assert crack.bridged_px == pytest.approx(30, abs=3)
    assert (crack.width_median_px, crack.width_p95_px) == pytest.approx((3, 7), abs=0.6)
    assert (len(crack.centrelines), len(crack.bridges)) == (3, 2)


def test_a_bridged_branch_counts_and_a_chip_does_not():
    mask = stroke(-150, 150, 3) | stroke(12j, 100j, 3) | stroke(60 + 6j, 63 + 6j, 3)
    bridges = group_pieces(mask).bridges
    (crack,) = measure_mask(mask, bridges=np.concatenate([bridges, bridges]))
    assert (crack.pieces, crack.branches, crack.area_px) == (3, 3, mask.sum())
    assert (crack.length_px, crack.longest_path_px) == pytest.approx((400, 300), rel=0.02)


@pytest.mark.parametrize("bridges", [[[(0, 0), (170, 170)]], [1, 2, 3], [[(np.nan, 0), (1, 1)]]])
def test_a_bridge_must_stand_on_the_mask(bridges):
    with pytest.raises(FGOSError, match="bridge"):
        measure_mask(stroke(-150, 150, 3), bridges=bridges)


def test_specks_are_removed_as_opencv_counts_them():
    mask = np.random.default_rng(0).random((60, 80)) < 0.3
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    assert np.array_equal(remove_specks(mask, 6), mask & (stats[labels, cv2.CC_STAT_AREA] >= 6))


def test_a_crack_that_leaves_the_picture_is_measured_to_its_edges():
    mask = np.zeros((100, 200), bool)
    mask[40:60] = True
    (crack,) = measure_mask(mask)
    assert (crack.length_px, crack.width_median_px) == pytest.approx((200, 20), abs=0.5)
    assert (crack.left_px, crack.top_px, crack.right_px, crack.bottom_px) == (0, 40, 199, 59)
    assert (crack.x_px, crack.y_px) == pytest.approx((99.5, 49.5), abs=0.6)


def test_widths_of_a_widening_crack():
    z = plane(25)
    (crack,) = measure_mask((abs(z.real) < 150) & (abs(z.imag) < 6 + z.real / 30))
    assert crack.width_median_px == pytest.approx(12, abs=0.6)
    assert crack.width_median_px + 7 < crack.width_p95_px < crack.width_max_px < 22.5


def test_order_confidence_and_resolution_flag_of_close_neighbours():
    probability = np.zeros((40, 200), np.float32)
    probability[10:12, 20:100], probability[13:16, 10:190] = 0.6, 0.9
    for given_as in (probability, np.rint(probability * 255).astype(np.uint8)):
        long, short = measure_mask(probability > 0.5, given_as)
        assert (long.crack, long.width_median_px, long.at_resolution_limit) == (1, 3, False)
        assert (short.crack, short.width_median_px, short.at_resolution_limit) == (2, 2, True)
        assert (long.confidence, short.confidence) == pytest.approx((0.9, 0.6), abs=0.003)


def test_twenty_thousand_specks():
    mask = np.zeros((1000, 1000), bool)
    mask[::10, ::5] = True
    cracks = measure_mask(mask)
    assert len(cracks) == 20_000
    assert {(crack.length_px, crack.width_max_px, crack.area_px) for crack in cracks} == {(1, 1, 1)}


def test_empty_and_misshapen_masks():
    assert measure_mask(np.zeros((5, 5))) == []
    with pytest.raises(FGOSError, match=r"\(H, W\)"):
        measure_mask(np.ones((5, 5, 3)))


@st.composite
def blotches(draw):
    shape = draw(st.tuples(st.integers(1, 60), st.integers(1, 60)))
    noise = np.random.default_rng(draw(st.integers(0, 999))).random(shape)
    noise = ndimage.gaussian_filter(noise, draw(st.sampled_from([0, 1, 3])))
    return noise >= np.quantile(noise, draw(st.floats(0, 1)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(blotches())
def test_thinning_agrees_with_scikit_image(mask):
    mask = np.pad(mask, 1)
    assert np.array_equal(thin(mask.astype(np.uint8)), np.flatnonzero(morphology.thin(mask)))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(blotches())
def test_any_mask_gives_consistent_figures(mask):
    noise = np.random.default_rng(mask.size).integers(0, 256, mask.shape, np.uint8)
    cracks = measure_mask(mask, photo=(None, noise, noise * ~mask, noise * 0)[mask.sum() % 4])
    assert sum(crack.area_px for crack in cracks) == mask.sum()
    assert len(cracks) == cv2.connectedComponents(mask.astype(np.uint8))[0] - 1
    grouped = measure_mask(mask, bridges=group_pieces(mask).bridges)
    assert sum(crack.pieces for crack in grouped) == len(cracks)
    for crack in cracks + grouped:
        assert 0 < crack.width_median_px <= crack.width_p95_px <= crack.width_max_px
        assert 0 < crack.longest_path_px <= crack.length_px + 0.011
        assert np.isfinite(crack.stations).all()
        for line in map(np.array, crack.centrelines):
            assert len(line) >= 2 and (line >= 0).all() and (line < mask.shape[::-1]).all()
