import numpy as np
import pytest

from mmseg_fgos.datasets import CrackAugment, ResizeForTest

PLAIN = dict(flip=False, rotate=0, photometric=False)


@pytest.fixture(autouse=True)
def seed():
    np.random.seed(0)


def apply(transform, image, mask):
    results = transform(dict(img=image, gt_seg_map=mask))
    return results["img"], results["gt_seg_map"]


def test_without_randomness_it_equals_the_test_resize(sample):
    pair = sample("a", 150, 200)
    trained = apply(CrackAugment((64, 96), **PLAIN), *pair)
    tested = apply(ResizeForTest((64, 96), (64, 96)), *pair)
    assert tested[1].any() and all(map(np.array_equal, trained, tested))


@pytest.mark.parametrize("crop", [False, True])
def test_the_mask_follows_the_photograph_to_the_pixel(sample, crop):
    mask = sample("a", 90, 120)[1]
    augment = CrackAugment(
        (64, 80), crop, scale_range=(0.5, 2), quarter_turns=True, rotate=45, photometric=False
    )
    cracks = 0
    for _ in range(30):
        image, moved = apply(augment, np.dstack([mask * 255] * 3), mask)
        inside = moved != 255
        assert moved.shape == (64, 80)
        assert np.mean((image[..., 0] > 127)[inside] != moved[inside]) < 0.001
        cracks += (moved == 1).sum()
    assert cracks > 1000


def test_crops_are_exact_and_reach_every_position():
    image = np.dstack([*np.mgrid[:10, :11], np.zeros((10, 11))]).astype(np.uint8)
    corners = set()
    for _ in range(150):
        crop, mask = apply(CrackAugment((8, 8), True, **PLAIN), image, image[..., 2])
        y, x = crop[0, 0, :2]
        assert np.array_equal(crop, image[y : y + 8, x : x + 8]) and not mask.any()
        corners.add((y, x))
    assert len(corners) == 3 * 4


@pytest.mark.parametrize(
    ("options", "views"), [({"flip": True}, 4), ({"flip": True, "quarter_turns": True}, 8)]
)
def test_flips_and_turns_give_every_view(sample, options, views):
    pair = sample("a", 16, 16)
    augment = CrackAugment((16, 16), **{**PLAIN, **options})
    assert len({apply(augment, *pair)[0].tobytes() for _ in range(80)}) == views


def test_outside_the_photograph_is_ignored_and_labels_survive():
    image, mask = np.zeros((64, 64, 3), np.uint8), np.full((64, 64), 2, np.uint8)
    mask[:32] = 255
    _, moved = apply(CrackAugment((64, 64), scale_range=(0.5, 0.5), **PLAIN), image, mask)
    assert ((moved == 2).sum(), (moved == 255).sum()) == (16 * 32, 64 * 64 - 16 * 32)
    mask[:] = 1
    ignored = [np.mean(apply(CrackAugment((64, 64)), image, mask)[1] == 255) for _ in range(40)]
    assert min(ignored) == 0 and 0.08 < max(ignored) < 0.11  # 15 degrees loses 10.1%


def test_zooming_out_antialiases():
    stripes = np.zeros((256, 256, 3), np.uint8)
    stripes[:, ::2] = 200
    augment = CrackAugment((32, 32), True, scale_range=(0.2, 0.3), **PLAIN)
    for _ in range(10):
        assert apply(augment, stripes, stripes[..., 0] * 0)[0].std() < 20


def test_zooming_in_uses_the_photographs_own_detail():
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[:, ::2] = 200
    augment = CrackAugment((32, 32), scale_range=(2, 2), **PLAIN)
    assert apply(augment, stripes, stripes[..., 0] * 0)[0].std() == 100


def test_recolouring_leaves_the_mask_and_follows_the_seed(sample):
    image, mask = sample("a")
    augment = CrackAugment((48, 64), flip=False, rotate=0, gamma_range=(0.5, 2))
    runs = []
    for _ in range(2):
        np.random.seed(1)
        runs.append([apply(augment, image, mask) for _ in range(20)])
    assert all(np.array_equal(a[0], b[0]) for a, b in zip(*runs, strict=True))
    assert all(np.array_equal(labels, mask) for _, labels in runs[0])
    assert np.std([picture.mean() for picture, _ in runs[0]]) > 15
