import shutil
import unicodedata

import pytest
from PIL import Image

from fgos import FGOSError, Job
from fgos.data.catalog import CRACK500, DEEPCRACK, locate, read_contents
from fgos.data.splits import list_text
from fgos.io.masks import read_mask
from fgos.pipeline import measure
from mmseg_fgos.datasets import CrackFolderDataset

NAMES = {"train": ["a", "b.v2", "mur fissuré"], "val": ["裂缝"], "test": ["e_mask", "f"]}


def names_in(root):
    contents = read_contents(root)
    assert not contents.problems
    return {split: [p.image.stem for p in pairs] for split, pairs in contents.splits.items()}


@pytest.mark.parametrize("val", ["val", "valid", "Validation"])
@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("SPLIT_img/{}.jpg", "SPLIT_lab/{}.png"),
        ("SPLIT_img/{}.JPG", "SPLIT_lab/{}_mask.png"),
        ("SPLIT/images/{}.jpeg", "SPLIT/masks/{}_gt.bmp"),
        ("SPLIT/Images/site/{}.webp", "SPLIT/Labels/site/{}.webp.png"),
        ("img_dir/SPLIT/{}.tif", "ann_dir/SPLIT/{}.png"),
        ("images/SPLIT/{}.bmp", "annotations/SPLIT/{}.tif"),
        ("images/SPLIT/{}.png", "masks/{}.png"),
        ("SPLIT/sat/{}.tiff", "SPLIT/map/{}.tif"),
        ("tiff/SPLIT/{}.tiff", "tiff/SPLIT_labels/{}.tif"),
        ("SPLITcrop/{}.jpg", "SPLITcrop/{}.png"),
        ("SPLITcrop/{}.webp", "SPLITcrop/{}.png"),
        ("SPLIT/{}.png", "SPLIT/{}_mask.png"),
    ],
)
def test_every_layout_gives_the_same_pairs(write_pairs, image, mask, val):
    expected = {**NAMES, "test": ["f"]} if image.split("/")[0] == mask.split("/")[0] else NAMES
    for split, names in expected.items():
        folder = val if split == "val" else split
        root = write_pairs(names, image.replace("SPLIT", folder), mask.replace("SPLIT", folder))
    for folder in [root, *(path for path in root.rglob("*") if path.is_dir())]:
        for stray in (".DS_Store", "._a.jpg", "._a.png", "Thumbs.db"):
            (folder / stray).write_bytes(b"\0")
    assert names_in(root) == expected
    for pair in CrackFolderDataset(root, "all").pairs:
        assert pair.mask.name.startswith(pair.image.stem)
        assert Image.open(pair.mask).mode == "L"


def test_names_match_across_file_systems(write_pairs):
    root = write_pairs(["Café", "b", "c"])
    before = CrackFolderDataset(root, "all").split_hash
    (root / "images/Café.png").rename(root / "images" / unicodedata.normalize("NFD", "Café.png"))
    (root / "masks/b.png").rename(root / "masks/B.PNG")
    assert CrackFolderDataset(root, "all").split_hash == before


def test_an_unusual_mask_suffix_is_an_option(write_pairs):
    root = write_pairs("abc", mask="masks/{}-truth.png")
    with pytest.raises(FGOSError, match="a-truth.png has no photograph"):
        CrackFolderDataset(root)
    assert len(CrackFolderDataset(root, "all", mask_suffix="-truth")) == 3


@pytest.mark.parametrize(
    ("source", "copy", "message"),
    [
        ("images/a.png", "images/a.jpg", "a.jpg and .*a.png go by the same name"),
        ("masks/a.png", "masks/a_gt.png", "a.png and .*a_gt.png go by the same name"),
        ("images/a.png", "images/z.png", "z.png has no mask"),
        ("masks/a.png", "masks/z.png", "z.png has no photograph"),
        ("masks/a.png", "labels/a.png", "both masks/ and labels/"),
    ],
)
def test_no_file_is_dropped_or_picked_silently(write_pairs, source, copy, message):
    root = write_pairs("abc")
    (root / copy).parent.mkdir(exist_ok=True)
    shutil.copy(root / source, root / copy)
    with pytest.raises(FGOSError, match=message):
        CrackFolderDataset(root)


def test_a_split_that_lost_its_masks_is_not_replaced_by_a_derived_one(write_pairs):
    write_pairs("abcd", "train_img/{}.png", "train_lab/{}.png")
    root = write_pairs("e", "val_img/{}.png", "val_lab/{}.png")
    shutil.rmtree(root / "val_lab")
    with pytest.raises(FGOSError, match="e.png has no mask"):
        CrackFolderDataset(root)


def test_a_folder_of_json_labels_points_to_import(tmp_path):
    (tmp_path / "a.json").touch()
    with pytest.raises(FGOSError, match="fgos import"):
        CrackFolderDataset(tmp_path)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("walls_images/{}.jpg", "walls_masks/{}.png"),
        ("Images (2024)/{}.jpg", "CrackMasks/{}.png"),
        ("images/{}.jpg", "masks_png/{}.png"),
        ("JPEGImages/{}.jpg", "SegmentationClassPNG/{}.png"),
        ("VOCdevkit/VOC2012/JPEGImages/{}.jpg", "VOCdevkit/VOC2012/SegmentationClass/{}.png"),
        ("dataset/images/{}.jpg", "dataset/masks/{}.png"),
        ("train/wall_img/{}.jpg", "train/wall_gt/{}.png"),
    ],
)
def test_prefixed_wrapped_and_voc_folders(write_pairs, image, mask):
    contents = read_contents(write_pairs("abc", image, mask))
    assert sorted(pair.image.stem + pair.mask.stem for pair in contents.pairs()) == [
        "aa",
        "bb",
        "cc",
    ]
    assert contents.problems == contents.warnings == []


@pytest.mark.parametrize("test", ["testset", "Test_Set", "test2017"])
@pytest.mark.parametrize(
    "pattern", ["SPLIT/KIND/{}.png", "KIND/SPLIT/{}.png", "w_KIND_SPLIT/{}.png"]
)
def test_other_names_of_a_split(write_pairs, pattern, test):
    for split, names in {"train": "abc", "val": "d", test: "e"}.items():
        paths = (pattern.replace("SPLIT", split).replace("KIND", k) for k in ("images", "masks"))
        root = write_pairs(names, *paths)
    assert names_in(root) == {"train": ["a", "b", "c"], "val": ["d"], "test": ["e"]}


def test_all_that_is_not_used_is_named(write_pairs):
    write_pairs("abc", "train/images/{}.png", "train/masks/{}.png")
    root = write_pairs("de", "holdout/images/{}.png", "holdout/masks/{}.png")
    for name in ("train/images/f.CR2", "stray.png", "README.md"):
        (root / name).touch()
    named = [file for warning in read_contents(root).warnings for file in warning.files]
    assert named == [root / "holdout", root / "stray.png", root / "train/images/f.CR2"]


@pytest.mark.parametrize("inner", ["dataset", "dataset/DeepCrack"])
def test_a_clone_of_deepcrack(write_pairs, tmp_path, inner):
    (tmp_path / "DeepCrack/dataset").mkdir(parents=True)
    (tmp_path / "DeepCrack/dataset/DeepCrack.zip").touch()
    with pytest.raises(FGOSError, match="DeepCrack.zip is an archive. Unpack it"):
        read_contents(locate(DEEPCRACK, tmp_path), DEEPCRACK)
    for split, names in (("train", "abc"), ("test", "d")):
        write_pairs(names, split + "_img/{}.jpg", split + "_lab/{}.png", f"DeepCrack/{inner}")
    contents = read_contents(locate(DEEPCRACK, tmp_path), DEEPCRACK)
    assert [len(pairs) for pairs in contents.splits.values()] == [2, 1, 1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("CrackDataset/crack500", "MedT_Crack_Seg/CRACK500"),
        ("Crack500/CrackDataset/crack500", "Crack500/MedT_Crack_Seg-main/CRACK500"),
        ("crack500", "CRACK500"),
        ("Crack500", "Crack500"),
    ],
)
def test_crack500_from_the_two_repositories_that_hold_it(write_pairs, tmp_path, first, second):
    write_pairs("ab", "train/{}.jpg", "label/{}.png", first)
    write_pairs("c", "val/{}.jpg", "val_label/{}.png", first)
    lacking = "20160307_164143_641_1"
    for split, names in {"train": "a", "val": "d", "test": ["e", lacking]}.items():
        root = write_pairs(names, split + "/img/{}.jpg", split + "/labelcol/{}.png", second)
    (root / f"test/labelcol/{lacking}.png").unlink()
    contents = read_contents(locate(CRACK500, tmp_path), CRACK500)
    found = {split: [p.image.stem for p in pairs] for split, pairs in contents.splits.items()}
    assert found == {"train": ["a", "b", "c"], "val": ["d"], "test": ["e"]}
    assert not contents.problems and lacking in contents.warnings[0].message


def test_what_lies_beside_crack500s_repositories_is_not_called_left_out(write_pairs, tmp_path):
    first, second = "CrackDataset/crack500", "MedT_Crack_Seg/CRACK500"
    write_pairs("ab", "train/{}.jpg", "label/{}.png", first)
    for split, names in {"train": "a", "val": "c", "test": "d"}.items():
        write_pairs(names, split + "/img/{}.jpg", split + "/labelcol/{}.png", second)
    write_pairs("x", "images/{}.jpg", "masks/{}.png", "CrackMap")
    write_pairs("y", "train/{}.jpg", "label/{}.png", "CrackDataset/another")
    assert not read_contents(locate(CRACK500, tmp_path), CRACK500).warnings

    write_pairs("e", "test/img/more/{}.jpg", "test/img/more/{}.png", second)
    (warning,) = read_contents(locate(CRACK500, tmp_path), CRACK500).warnings
    assert warning.files == (tmp_path / second / "test/img/more",)


def test_a_results_folder_is_a_dataset_with_its_corrections(write_pairs, tmp_path):
    root = write_pairs(["a", "b", "c"])
    measure(root / "masks", tmp_path / "r", photos=root / "images")
    assert len(read_contents(tmp_path / "r").pairs()) == 3
    job = Job(tmp_path / "r")
    job.edit("a", "status", status="free of cracks")
    job.edit("b", "status", status="accepted")
    contents = read_contents(tmp_path / "r", hold_out="auto")
    found = [(pair.image, read_mask(pair.mask).any()) for pair in contents.splits["train"]]
    assert found == [(root / "images/a.png", False), (root / "images/b.png", True)]
    assert "not reviewed): c.png" in contents.warnings[0].message
    (contents.root / "train.txt").write_text(list_text(contents.root, contents.splits["train"]))
    assert read_contents(tmp_path / "r", hold_out="auto").splits == contents.splits
