import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from fgos.measurement.grouping import group_pieces

SHAPE = (900, 1200)  # so that a short gap is 30 px


def drawn(*lines, width=3):
    mask = np.zeros(SHAPE, np.uint8)
    for line in lines:
        cv2.polylines(mask, [np.array(line).reshape(-1, 2)], False, 1, width)
    return mask.view(bool)


def wall(cracks):
    grey = np.random.default_rng(0).normal(150, 8, SHAPE) - 90 * cracks
    return cv2.GaussianBlur(grey, (0, 0), 0.8).clip(0, 255).astype(np.uint8)


def count(mask, photo=None):
    return group_pieces(mask, photo).length_px.size


@pytest.mark.parametrize(
    ("lines", "cracks"),
    [
        pytest.param(
            [(x, x // 2, x + 60, x // 2 + 30) for x in range(50, 900, 80)], 1, id="dashes"
        ),
        pytest.param([(100, 300, 500, 300), (515, 315, 515, 600)], 1, id="round a corner"),
        pytest.param([(100, 300, 500, 300), (470, 315, 900, 315)], 1, id="a step aside"),
        pytest.param([(100, 300, 900, 300), (500, 314, 600, 500)], 1, id="a branch"),
        pytest.param([(100, 300, 900, 300), (500, 309, 510, 309)], 1, id="a chip"),
        pytest.param([(100, 300, 900, 300), (100, 310, 900, 310)], 2, id="side by side"),
        pytest.param([(100, 300, 700, 300), (400, 312, 1000, 312)], 2, id="staggered"),
        pytest.param([(100, 300, 900, 300), (400, 312, 600, 312)], 2, id="a short one beside"),
        pytest.param([(100, 300, 400, 300), (600, 300, 900, 300)], 2, id="far apart"),
        pytest.param([(100, 300, 108, 300), (136, 300, 144, 300)], 2, id="two marks"),
        pytest.param(
            [(x, y, x + 180, y) for x in range(100, 900, 200) for y in (300, 312)],
            2,
            id="side by side, both broken",
        ),
    ],
)
def test_cracks_are_counted_as_a_person_would(lines, cracks):
    mask = drawn(*lines)
    for turned in (mask, mask.T, mask[::-1, ::-1]):
        assert count(turned) == cracks
    assert count(mask, wall(mask)) == cracks


def test_a_long_gap_is_bridged_where_the_photograph_shows_the_crack_or_a_cover():
    mask = drawn((100, 300, 450, 340), (600, 355, 1000, 400))
    plain = wall(mask)
    assert count(mask, plain) == 2
    assert count(mask, wall(mask + 0.4 * drawn((450, 340, 520, 352, 600, 355), width=1))) == 1
    plain[300:400, 455:595] = 235
    assert count(mask, plain) == 1


def test_a_hairline_does_not_continue_a_broad_band():
    hairline = drawn((100, 300, 500, 300), width=1)
    assert count(hairline | drawn((560, 300, 1000, 300), width=1)) == 1
    assert count(hairline | drawn((570, 300, 1000, 300), width=24)) == 2


def test_a_group_has_its_length_with_the_gaps_and_its_width():
    groups = group_pieces(drawn((100, 300, 400, 300), (420, 300, 700, 300), width=4))
    assert groups.length_px == pytest.approx([600], rel=0.02)
    assert groups.width_px == pytest.approx([5], abs=0.3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([0, 1, 2]), st.floats(0.5, 1), st.integers(1, 90))
def test_bridges_stand_on_the_mask_and_join_exactly_the_groups(seed, blur, share, height):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random((height, 120)), blur)
    mask = noise > np.quantile(noise, share)
    groups = group_pieces(mask, (255 * noise).astype(np.uint8))
    label = np.full(mask.shape, -1)
    label[groups.y, groups.x] = groups.group
    assert np.array_equal(label >= 0, mask)
    first, second = label[groups.bridges[..., 1], groups.bridges[..., 0]].T
    assert np.array_equal(first, second) and (first >= 0).all()
    pieces = cv2.connectedComponents(mask.view(np.uint8))[0] - 1
    assert groups.length_px.size == pieces - len(groups.bridges)
