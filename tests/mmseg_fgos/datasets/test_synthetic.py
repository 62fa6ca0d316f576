import cv2
import numpy as np
import pytest

from fgos.io.masks import read_mask
from mmseg_fgos.datasets import CrackFolderDataset
from mmseg_fgos.datasets.check import quick_check
from mmseg_fgos.datasets.synthetic import (
    clutter,
    gaps,
    make_sample,
    masonry,
    materials,
    write_dataset,
)
from mmseg_fgos.datasets.synthetic.cracks import crack_layer
from mmseg_fgos.datasets.synthetic.layers import Layer, as_scene, lay, painting
from mmseg_fgos.datasets.synthetic.transplant import crack_free_box, lift_cracks

rng_of = np.random.default_rng


def grey_scene(size=(96, 128), level=160):
    return as_scene(np.full((*size, 3), level, np.uint8))


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("size", [(16, 16), (33, 70), (96, 64)])
def test_a_sample_has_cracks_exactly_when_asked(size, hard):
    for seed in range(10):
        cracks = seed % 3 > 0
        picture, mask = make_sample(rng_of(seed), size, cracks, hard=hard)
        assert (picture.shape, picture.dtype) == ((*size, 3), np.uint8)
        assert (mask.shape, mask.dtype) == (size, np.uint8)
        assert mask.max() == cracks


def test_the_generator_passed_is_the_only_source_of_randomness():
    first, other, again = (make_sample(rng_of(s), (64, 64), hard=True) for s in (1, 2, 1))
    assert np.array_equal(first[0], again[0]) and np.array_equal(first[1], again[1])
    assert not np.array_equal(first[0], other[0])


def test_labels_lie_on_the_dark_pixels_from_hairlines_to_wide_gaps():
    widest = []
    for seed in range(40):
        scene = lay(grey_scene((256, 256)), crack_layer(rng_of(seed), (256, 256)))
        label = (scene[..., 3] > 127).astype(np.uint8)
        beside = cv2.dilate(label, np.ones((5, 5), np.uint8)) > label
        assert scene[label > 0, 1].mean() < 0.95 * scene[beside, 1].mean()
        assert label[scene[..., 1] < 50].all()
        widest.append(2 * cv2.distanceTransform(label, cv2.DIST_L2, 3).max())
    assert min(widest) < 6 and max(widest) > 25


@pytest.mark.parametrize("material", [*materials.SOLID, *materials.SURROUNDINGS, masonry.rubble])
def test_every_material_is_a_textured_picture(material):
    for seed in range(3):
        picture = material(rng_of(seed), (80, 120))
        assert (picture.shape, picture.dtype) == ((80, 120, 3), np.float32)
        assert 0.05 < picture.mean() < 1.1 and picture.std(axis=(0, 1)).max() > 0.002


@pytest.mark.parametrize("kind", clutter.CLUTTER)
def test_clutter_shows_and_is_never_labelled(kind):
    scenes = np.array([lay(grey_scene(), kind(rng_of(seed), (96, 128))) for seed in range(8)])
    assert not scenes[..., 3].any()
    assert np.abs(scenes[..., :3].astype(int) - 160).max() > 25


def test_an_object_hides_the_label_of_the_crack_behind_it():
    scene = as_scene(np.zeros((4, 8, 3), np.uint8), np.ones((4, 8), np.uint8))
    opacity = np.zeros((4, 8), np.float32)
    opacity[:, :4] = 1
    covered = lay(scene, Layer(paint=painting(np.float32([1, 0, 0]), opacity)))
    assert (covered[:, :4] == (255, 0, 0, 0)).all()
    assert (covered[:, 4:] == (0, 0, 0, 255)).all()


def test_a_stepped_route_runs_along_the_joints(monkeypatch):
    monkeypatch.setattr(masonry, "_point_up", lambda rng, face, edge, *rest: edge)
    on_route, anywhere = [], []
    for seed in range(12):
        edge, route = masonry.coursed(rng_of(seed), (160, 160), np.ones((160, 160, 3), np.float32))
        if route is not None:
            line = cv2.polylines(np.zeros((160, 160), np.uint8), [route.astype(np.int32)], False, 1)
            on_route += list(edge[line > 0])
            anywhere.append(np.median(edge))
    assert np.median(on_route) < 1.5 < np.median(anywhere) / 2


def test_a_lifted_crack_keeps_its_contrast_and_leaves_its_surface_behind():
    picture, mask = np.full((96, 128, 3), 200, np.uint8), np.zeros((96, 128), np.uint8)
    picture[40:48], mask[40:48] = 50, 1
    picture[80:90, 20:30] = 0  # a stain
    moved = lay(grey_scene(level=120), Layer(lift_cracks(as_scene(picture, mask))))
    assert moved[42:46, :, :3].mean() == pytest.approx(30, abs=3)
    assert (moved[60:, :, :3] == 120).all()
    assert np.array_equal(moved[..., 3] > 127, mask)


def test_the_crack_free_box_is_the_largest_that_keeps_its_distance():
    mask = np.zeros((96, 200), np.uint8)
    mask[:, 60] = 1
    assert crack_free_box(mask, margin=10, min_side=32) == np.s_[0:96, 72:200]
    mask[48, 60:] = 1
    assert crack_free_box(mask, margin=10, min_side=40) == np.s_[0:96, 0:48]
    assert crack_free_box(mask, margin=10, min_side=56) is None


def test_a_written_set_loads_and_its_splits_do_not_depend_on_each_other(tmp_path):
    write_dataset(tmp_path / "a", 3, 2, 8, (48, 64), seed=5)
    write_dataset(tmp_path / "b", 1, 1, 8, (48, 64), seed=5)
    train, test = (CrackFolderDataset(tmp_path / "a", split) for split in ("train", "test"))
    quick_check(train)
    assert [read_mask(pair.mask).any() for pair in test.pairs] == [True] * 7 + [False]
    assert len({pair.image.read_bytes() for pair in train.pairs + test.pairs}) == 11
    for pair, twin in zip(
        test.pairs, CrackFolderDataset(tmp_path / "b", "test").pairs, strict=True
    ):
        assert pair.image.read_bytes() == twin.image.read_bytes()


def test_a_parted_wall_is_black_just_where_it_is_labelled():
    stairs = np.array([[0.0, 40], [100, 40], [100, 120], [200, 120], [200, 255]])
    for seed in range(8):
        scene = lay(grey_scene((256, 256)), gaps.parted_layer(rng_of(seed), (256, 256), stairs))
        label, grey = scene[..., 3] > 127, scene[..., 1]
        assert cv2.connectedComponents(label.astype(np.uint8))[0] == 2
        assert label[grey < 50].all() and grey[label].mean() < 0.65 * grey[~label].mean()
