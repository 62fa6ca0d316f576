import cv2
import numpy as np
import pytest

from fgos.alignment.features import describe
from fgos.alignment.links import link
from fgos.alignment.retrieval import Index, sketch
from fgos.measurement.homography import project


def concrete(seed, shape=(300, 400), sizes=(2, 5, 12)):
    rng = np.random.default_rng(seed)
    grains = (rng.normal(0, 7, (shape[0] // size, shape[1] // size)) for size in sizes)
    return 160 + sum(cv2.resize(grain, shape[::-1], interpolation=2) for grain in grains)


def features(grey):
    grey = grey + np.random.default_rng(int(grey.sum())).normal(0, 1.5, grey.shape)
    return describe(np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3))


def with_card(grey, left, top, width, height):
    print_ = np.random.default_rng(9).choice([20.0, 240], (height // 6, width // 6))
    grey[top : top + height, left : left + width] = cv2.resize(
        print_, (width, height), None, 0, 0, 0
    )
    return grey


def with_bolts(grey):
    for y, x in np.ndindex(4, 5):
        cv2.fillPoly(
            grey,
            [cv2.ellipse2Poly((40 + 80 * x, 35 + 75 * y), (14, 14), 7 * x * y, 0, 360, 60)],
            40,
        )
    return grey


def with_joints(grey):
    for row, y in enumerate(range(0, 300, 30)):
        grey[y : y + 5] = 60
        for x in range(35 * (row % 2), 400, 70):
            grey[y : y + 30, x : x + 5] = 60
    return grey


@pytest.mark.parametrize(
    "furnish",
    [
        lambda grey: with_card(grey, 40, 150, 120, 100),
        lambda grey: with_card(grey, 20, 20, 350, 250),
        with_bolts,
        with_joints,
    ],
    ids=["card", "close-up of a card", "bolts", "joints"],
)
def test_what_two_walls_both_have_does_not_join_them(furnish):
    first = features(furnish(concrete(0)))
    assert link(first, features(furnish(concrete(1)))) is None
    assert link(first, features(furnish(concrete(0))[10:, 15:])) is not None


def test_a_card_in_opposite_corners_does_not_join_them():
    first, second = (
        with_card(concrete(0), 255, 170, 135, 120),
        with_card(concrete(1), 10, 10, 135, 120),
    )
    assert link(features(first), features(second)) is None


def test_a_texture_that_repeats_exactly_joins_nothing():
    tiled = np.tile(concrete(0, (120, 180)), (4, 5))
    assert link(features(tiled[:300, :400]), features(tiled[50:350, 430:830])) is None


def test_a_close_up_at_four_times_the_zoom_is_retrieved_and_joined():
    walls = [concrete(seed, (1200, 1600), (4, 9, 20, 45)) for seed in range(8)]
    overviews = [features(cv2.resize(wall, (400, 300), interpolation=3)) for wall in walls]
    close = features(np.rot90(walls[5][500:800, 900:1300]))
    index = Index([sketch(each) for each in overviews])
    assert index.candidates(close)[0].photograph == 5
    found = link(close, overviews[5])
    assert project(found.homography, (150, 200)) == pytest.approx((274.3, 162.1), abs=0.7)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (200, 200)])
def test_a_blank_or_tiny_picture_joins_nothing(shape):
    blank = describe(np.full((*shape, 3), 128, np.uint8))
    assert Index([sketch(blank)] * 2).candidates(blank) == []
    assert link(blank, blank) is None
