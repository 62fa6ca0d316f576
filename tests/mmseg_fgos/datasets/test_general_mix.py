import shutil

import numpy as np
import pytest

from fgos import FGOSError
from mmseg_fgos.datasets import CrackMapDataset, DeepCrackDataset
from mmseg_fgos.datasets.general_mix import Mixer, Pool, Source, crop
from mmseg_fgos.datasets.synthetic import write_dataset
from mmseg_fgos.datasets.synthetic.layers import as_scene
from mmseg_fgos.datasets.unscored import training_pairs


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write_dataset(root / "DeepCrack", 6, 1, 1, (64, 80), seed=1)
    write_dataset(root / "CrackMap", 4, 1, 1, (64, 64), seed=2)
    write_dataset(root / "Crack500-whole-256", 7, 0, 2, (64, 64), seed=3)
    return root


def striped_scene(shape=(150, 200)):
    mask = np.zeros(shape, np.uint8)
    mask[30:36] = 1
    return as_scene(np.dstack([200 - 180 * mask] * 3), mask)


@pytest.mark.parametrize("shape", [(150, 200), (64, 64), (41, 90)])
@pytest.mark.parametrize("scale", [None, 0.4, 0.8, 3.0])
def test_a_crop_keeps_picture_and_label_together(scale, shape):
    rng, scene = np.random.default_rng(0), striped_scene(shape)
    for _ in range(12):
        first, second = crop(rng, 64, scale, scene, scene, focused=True)
        label, dark = first[..., 3] > 127, first[..., 0] < 110
        assert first.shape == (64, 64, 4) and np.array_equal(first, second)
        assert (label & dark).sum() > 0.7 * (label | dark).sum() > 0
        assert scale is not None or set(np.unique(first[..., 0])) == {20, 200}


def test_a_pool_is_reused_and_renewed():
    made = iter(range(10**6))
    pool, rng = Pool(lambda rng: next(made), reuse=20), np.random.default_rng(0)
    drawn = [pool.draw(rng) for _ in range(4000)]
    assert 150 < len(set(drawn)) < 300
    assert min(drawn[-100:]) > max(drawn[:100])


def test_composed_crops_come_with_and_without_cracks_and_leave_the_sources_alone():
    scene = striped_scene()
    mixer, rng = Mixer([Source([scene], 0.1, 0.5, (0.4, 3), True)], 64), np.random.default_rng(0)
    pictures, masks = map(np.array, zip(*(mixer(rng) for _ in range(300)), strict=True))
    assert pictures.shape == (300, 64, 64, 3) and masks.max() == 1
    assert 0.35 < masks.any(axis=(1, 2)).mean() < 0.75
    assert pictures[masks == 1].mean() < 0.75 * pictures[masks == 0].mean()
    assert np.array_equal(scene, striped_scene())


def test_only_training_photographs_unseen_in_tests_are_used(root, tmp_path):
    root = shutil.copytree(root, tmp_path / "data")
    for path in root.glob("DeepCrack/test_*/*"):
        path.rename(path.with_stem("train0002-1"))
    pairs = [pair for folder in root.iterdir() for pair in training_pairs(folder.name, root)]
    assert {pair.image.parent.name for pair in pairs} == {"train_img"}
    assert len(pairs) == 5 + 4 + 7
    assert root / "DeepCrack/train_img/train0002.jpg" not in [pair.image for pair in pairs]


def test_no_real_photograph_is_both_trained_and_scored_on(real_data):
    for name, dataset in (("DeepCrack", DeepCrackDataset), ("CrackMap", CrackMapDataset)):
        folder = real_data(name)
        trained = {pair.group for pair in training_pairs(name, folder)}
        scored = {pair.group for split in ("val", "test") for pair in dataset(folder, split).pairs}
        assert len(trained) > 30 and not trained & (scored | {"11158"})


def test_a_missing_set_is_named(root, tmp_path):
    root = shutil.copytree(root, tmp_path / "data", ignore=shutil.ignore_patterns("Crack500*"))
    with pytest.raises(FGOSError, match="shares.Crack500-whole-256=0"):
        training_pairs("Crack500-whole-256", root)
