from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.dataset import Compose, RepeatDataset
from mmengine.registry import init_default_scope
from mmseg.registry import DATASETS
from PIL import ExifTags, Image

from fgos import FGOSError
from mmseg_fgos.datasets import transforms
from mmseg_fgos.datasets.folders import fill_caches

CONFIGS = Path(__file__).parents[3] / "configs" / "_base_" / "datasets"
SPLITS = ("train", "val", "test")


def config(name):
    init_default_scope("mmseg")
    return Config.fromfile(CONFIGS / f"{name}.py")


def build(name, part, root, **options):
    dataset = config(name)[f"{part}_dataloader"].dataset
    return DATASETS.build({**dataset, "data_root": root and str(root), **options})


def tensors(item):
    return item["inputs"], item["data_samples"].gt_sem_seg.data


def same(one, other):
    return all(map(torch.equal, tensors(one), tensors(other)))


@pytest.mark.parametrize(
    ("name", "folder", "image", "mask"),
    [
        ("tut", "TUT", "SPLIT_img/{}.jpg", "SPLIT_lab/{}.png"),
        ("crack500", "CRACK500", "SPLITcrop/{}.jpg", "SPLITcrop/{}.png"),
        ("mass_roads", "mass_roads", "SPLIT/sat/{}.tiff", "SPLIT/map/{}.tif"),
    ],
)
def test_official_splits_are_found(write_pairs, monkeypatch, name, folder, image, mask):
    for split in SPLITS:
        patterns = image.replace("SPLIT", split), mask.replace("SPLIT", split)
        root = write_pairs([f"road_{split}"], *patterns, root=folder)
    monkeypatch.setenv("FGOS_DATA", str(root.parent))
    for split, data_root in zip(SPLITS, (None, root, root.parent), strict=True):
        dataset = build(name, split, data_root)
        assert [pair.image.stem for pair in dataset.pairs] == [f"road_{split}"]
        inputs, labels = tensors(dataset[0])
        assert inputs.shape == (3, 256, 256) and labels.shape == (1, 256, 256)
        assert (labels == 1).any()


def test_a_missing_dataset_says_what_is_expected_and_where_to_get_it(tmp_path):
    with pytest.raises(FGOSError, match=r"(?s)TUT was not found.*_lab/.*github.com/Karl1109/TUT"):
        build("tut", "train", tmp_path)


def test_chase_uses_the_first_observer_at_native_size(write_pairs):
    names = [f"Image_{child:02}{eye}" for child in range(1, 15) for eye in "LR"]
    write_pairs(names, "{}.jpg", "{}_2ndHO.png", root="CHASE_DB1")
    root = write_pairs(names, "{}.jpg", "{}_1stHO.png", root="CHASE_DB1")
    test = build("chase_db1", "test", root)
    assert [pair.mask.stem for pair in test.pairs] == [f"{name}_1stHO" for name in names[20:]]
    assert tensors(test[0])[1].shape == (1, 48, 64)
    assert test.metainfo["classes"] == ("background", "vessel")
    second = build("chase_db1", "test", root, mask_suffix="_2ndHO")
    assert second.pairs[0].mask.name == "Image_11L_2ndHO.png"


@pytest.mark.parametrize(
    ("name", "folder", "sizes", "hashes"),
    [
        ("deepcrack", "DeepCrack", [264, 36, 237], "be571429 6c2acc12 86a94f13"),
        ("crackmap", "CrackMap", [84, 12, 24], "0d082098 77a324a2 59da3133"),
        ("crackforest", "CrackForest", [82, 12, 23], "2b4890f9 6b3246ab b706768b"),
        ("chase_db1", "CHASE_DB1", [16, 4, 8], "d532d966 847bbb64 3e0d3afe"),
    ],
)
def test_the_splits_behind_the_results_never_change(real_data, name, folder, sizes, hashes):
    train, val, test = datasets = [build(name, split, real_data(folder)) for split in SPLITS]
    assert list(map(len, datasets)) == sizes
    assert [dataset.split_hash[:8] for dataset in datasets] == hashes.split()
    assert not {p.group for p in val.pairs} & {p.group for p in train.pairs + test.pairs}
    assert 0.002 < tensors(val[0])[1].float().mean() < 0.25


def test_crackforest_as_a_whole(real_data):
    whole = build("crackforest", "test", real_data("CrackForest"), split="all")
    names = {pair.image.stem for pair in whole.pairs}
    assert len(names) == 117 and "042" not in names


def test_a_turned_photograph_and_a_red_mask_give_the_clean_sample(write_pairs, sample):
    clean, other = write_pairs("a"), write_pairs("a", root="other")
    photograph, mask = sample("a")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photograph)).save(other / "images/a.png", exif=exif)
    Image.fromarray(mask[..., None] * np.uint8([255, 0, 0])).save(other / "masks/a.png")
    assert same(*(build("folder", "test", root, split="all")[0] for root in (clean, other)))

    Image.fromarray(np.rot90(mask)).save(other / "masks/a.png")
    with pytest.raises(FGOSError, match="a.png is 48x64, but .* is 64x48.*EXIF"):
        build("folder", "test", other, split="all")[0]


def test_several_classes(write_pairs, sample):
    root, mask = write_pairs("a"), sample("a")[1]
    mask[:8, :8] = 2
    Image.fromarray(mask).save(root / "masks/a.png")
    classes = ["sound", "crack", "spall"]
    dataset = build("folder_crops", "test", root, split="all", classes=classes)
    assert np.array_equal(tensors(dataset[0])[1][0], mask)
    assert list(dataset.metainfo["classes"]) == classes and len(dataset.metainfo["palette"]) == 3


@pytest.mark.parametrize(
    ("split", "options", "reads"),
    [
        ("train", {}, 1),
        ("train", {"cache": False}, 4),
        ("train", {"cache_mb": 0.001}, 4),
        ("val", {}, 2),
    ],
)
def test_the_cache_saves_reads_and_changes_nothing(write_pairs, monkeypatch, split, options, reads):
    root = write_pairs("abc")
    dataset = build("folder", split, root, **options)
    np.random.seed(0)
    expected = [dataset.pipeline(dataset.get_data_info(0)) for _ in range(4)]
    calls, read = [], transforms.read_image
    monkeypatch.setattr(transforms, "read_image", lambda path: calls.append(path) or read(path))
    np.random.seed(0)
    assert all(same(dataset[0], item) for item in expected)
    assert len(calls) == reads


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_filled_cache_leaves_workers_nothing_to_decode(write_pairs, monkeypatch, split):
    dataset = build("folder", split, write_pairs("abcd"))
    fill_caches(RepeatDataset(dataset, 2))
    monkeypatch.setattr(transforms, "read_image", lambda path: pytest.fail(f"decoded {path}"))
    assert [dataset[i]["inputs"].shape for i in range(len(dataset))] == [(3, 256, 256)] * len(
        dataset
    )


def test_a_step_that_works_in_place_cannot_spoil_the_cache(write_pairs):
    def darken(results):
        results["img"] //= 2
        return results

    dataset = build("folder", "train", write_pairs("a"), pipeline=[{"type": "LoadPhoto"}, darken])
    assert np.array_equal(dataset[0]["img"].copy(), dataset[0]["img"])


def test_a_subset_has_its_own_pairs_and_samples(write_pairs):
    dataset = build("folder", "train", write_pairs("abcdef"))
    first = dataset[0]["data_samples"].img_path
    subset = dataset.get_subset([1])
    assert subset.pairs == dataset.pairs[1:2] and subset.split_hash != dataset.split_hash
    assert subset[0]["data_samples"].img_path != first


@pytest.mark.parametrize(("name", "size"), [("folder", (256, 256)), ("folder_crops", (48, 64))])
def test_inference_and_tta_pipelines(write_pairs, sample, name, size):
    root, cfg = write_pairs("a"), config(name)
    item = Compose(cfg.test_pipeline)(dict(img_path=str(root / "images/a.png")))
    assert item["inputs"].shape[1:] == size and item["data_samples"].ori_shape == (48, 64)
    assert item["inputs"][0].float().mean() < item["inputs"][2].float().mean()  # BGR

    views = build(name, "test", root, split="all", pipeline=cfg.tta_pipeline)[0]
    plain, across, down = views["inputs"]
    assert torch.equal(across, plain.flip(2)) and torch.equal(down, plain.flip(1))
    assert {view.ori_shape for view in views["data_samples"]} == {size}
