import json

import numpy as np
import pytest
from mmengine.dataset import ConcatDataset, RepeatDataset
from PIL import Image, ImageOps

from fgos import FGOSError, cli
from mmseg_fgos.datasets import CrackAugment, CrackFolderDataset
from mmseg_fgos.datasets.check import quick_check


@pytest.fixture
def root(write_pairs):
    for split, names in {"train": "abcd", "val": "ef", "test": "gh"}.items():
        root = write_pairs(names, f"{split}/images/{{}}.png", f"{split}/masks/{{}}.png")
    return root


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(root, *flags):
        status = cli.main(["check", str(root), "--json", "report.json", *flags])
        report = json.loads((tmp_path / "report.json").read_text())
        assert status == bool(report["errors"])
        return report

    return run


def kinds(problems):
    return [problem["kind"] for problem in problems]


def change(paths, how):
    for path in paths:
        how(Image.open(path)).save(path)


def test_a_clean_set(root, check, sample, capsys, tmp_path):
    report = check(root)
    assert report["errors"] == report["warnings"] == []
    assert report["layout"] == "{split}/images/, {split}/masks/"
    assert report["splits"]["val"] == {
        "origin": "folder",
        "pairs": 2,
        "groups": 2,
        "split_hash": CrackFolderDataset(root, "val").split_hash,
        "sizes": {"64x48": 2},
        "mask_encodings": {"PNG grey, 0/255": 2},
        "crack_percent": pytest.approx(100 * np.mean([sample(name)[1] for name in "ef"])),
    }
    assert "64x48 (4)" in capsys.readouterr().out
    sheet = np.array(Image.open(tmp_path / "work_dirs/check/set.jpg"), int)
    assert (sheet[..., 0] - sheet[..., 1] > 100).sum() > 8 * 1000  # the red overlays


FAULTS = {
    "image_without_mask": lambda train: (train / "masks/a.png").unlink(),
    "mask_without_image": lambda train: (train / "images/a.png").unlink(),
    "unreadable_image": lambda train: (train / "images/a.png").write_bytes(b""),
    "unreadable_mask": lambda train: (train / "masks/a.png").write_bytes(b"<html>"),
    "size_mismatch": lambda train: change([train / "masks/a.png"], lambda m: m.reduce(2)),
    "inverted": lambda train: change([train / "masks/a.png"], ImageOps.invert),
    "all_empty": lambda train: change(train.glob("masks/*"), lambda m: Image.new("L", m.size)),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_is_named_by_the_full_and_the_quick_check(root, check, capsys, kind):
    FAULTS[kind](root / "train")
    assert kinds(check(root, "--write-splits")["errors"]) == [kind]
    assert "a.png" in capsys.readouterr().out and not (root / "splits").exists()
    with pytest.raises(FGOSError, match=r"a\.png"):
        quick_check(RepeatDataset(CrackFolderDataset(root), 2))


def test_the_wrong_mask_option_is_pointed_out(root, check):
    assert "drop ignore_255" in check(root, "--ignore-255")["errors"][0]["message"]
    assert "drop invert" in check(root, "--invert")["errors"][0]["message"]
    clean = check(root)["splits"]["train"]["crack_percent"]
    change(root.glob("*/masks/*"), ImageOps.invert)
    assert "set invert" in check(root)["errors"][0]["message"]
    with pytest.raises(FGOSError, match="set invert"):
        quick_check(ConcatDataset([CrackFolderDataset(root)]))
    assert check(root, "--invert")["splits"]["train"]["crack_percent"] == clean
    quick_check(CrackFolderDataset(root, invert=True))


def test_a_leak_is_a_warning(root, check):
    for kind, suffix in (("images", "jpg"), ("masks", "png")):
        copy = ImageOps.mirror(Image.open(root / f"train/{kind}/b.png")).resize((128, 96))
        copy.save(root / f"test/{kind}/[copy].{suffix}")
    report = check(root)
    assert not report["errors"] and kinds(report["warnings"]) == ["same_photograph"]
    files = [str(root / "train/images/b.png"), str(root / "test/images/[copy].jpg")]
    assert report["warnings"][0]["files"] == files


def test_cracks_that_resizing_would_erase(write_pairs):
    root = write_pairs("abc", height=300, width=400)
    quick_check(CrackFolderDataset(root, pipeline=[CrackAugment((256, 256))]))
    quick_check(CrackFolderDataset(root, pipeline=[CrackAugment((16, 16), crop=True)]))
    with pytest.raises(FGOSError, match="16x16 erases most cracks.*crops"):
        quick_check(CrackFolderDataset(root, pipeline=[CrackAugment((16, 16))]))


def test_write_splits(root, check, tmp_path):
    check(root, "--write-splits", "lists")
    assert (tmp_path / "lists/val.txt").read_text() == "val/images/e.png\nval/images/f.png\n"
    before = check(root, "--write-splits")["splits"]
    assert check(root)["splits"] == {name: {**s, "origin": "list"} for name, s in before.items()}


def test_deepcracks_known_leak(real_data, check):
    report = check(real_data("DeepCrack"))
    same, crops = report["warnings"]
    assert not report["errors"]
    assert [name[-9:] for name in same["files"]] == ["11158.jpg", "11216.jpg"]
    assert "11142, 11289, IMG_6536" in crops["message"]
    assert report["splits"]["test"]["mask_encodings"]["PNG 1-bit, 0/255"] == 47


def test_a_class_that_only_another_split_holds(root, check):
    change(root.glob("*/masks/*"), lambda mask: mask.point(lambda value: value > 0))
    change(root.glob("test/masks/g.png"), lambda mask: mask.point(lambda value: 2 * value))
    assert kinds(check(root)["errors"]) == ["mask_values"]
    with pytest.raises(FGOSError, match=r"2 in g\.png.*--crack-value"):
        quick_check(CrackFolderDataset(root))
    assert not check(root, "--crack-value", "1")["errors"]
    quick_check(CrackFolderDataset(root, crack_value=1))
