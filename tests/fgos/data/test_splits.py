import pytest

from fgos import FGOSError
from fgos.data.catalog import read_contents
from fgos.data.splits import list_text
from mmseg_fgos.datasets import CrackFolderDataset

TINY = dict(height=12, width=12)


def stems(root):
    return {s: [p.image.stem for p in pairs] for s, pairs in read_contents(root).splits.items()}


@pytest.mark.parametrize("crop", ["{}-{}", "{} ({})", "{}_{}_640", "{}_jpg.rf.9f{}a"])
def test_derived_splits_keep_a_photographs_crops_together(write_pairs, crop):
    names = [crop.format(f"wall{i:02}", k) for i in range(20) for k in range(i % 3 + 1)]
    splits = stems(write_pairs(names, **TINY))
    assert list(splits) == ["train", "val", "test"]
    assert sum(len({name[:6] for name in found}) for found in splits.values()) == 20


@pytest.mark.parametrize("pattern", ["crack-{}", "photo ({})", "IMG_20240101_1200{:02}"])
def test_a_counter_is_not_taken_for_a_crop_number(write_pairs, pattern):
    splits = stems(write_pairs([pattern.format(i) for i in range(100)], **TINY))
    assert [len(found) for found in splits.values()] == pytest.approx([70, 10, 20], abs=9)


def test_splits_depend_on_neither_root_nor_format(write_pairs):
    names = [f"p{i}" for i in range(10)]
    one = write_pairs(names, **TINY)
    other = write_pairs(names, "img/{}.webp", "gt/{}_gt.bmp", root="other", **TINY)
    hashes = [
        [CrackFolderDataset(root, split).split_hash for split in ("train", "val", "test")]
        for root in (one, other)
    ]
    assert hashes[0] == hashes[1] and len(set(hashes[0])) == 3


def test_validation_is_derived_from_train_and_test_is_left_alone(write_pairs):
    write_pairs([f"p{i}" for i in range(25)], "train_img/{}.png", "train_lab/{}.png", **TINY)
    splits = stems(write_pairs("xy", "test_img/{}.png", "test_lab/{}.png", **TINY))
    assert (len(splits["train"]), len(splits["val"]), splits["test"]) == (22, 3, ["x", "y"])


def test_too_few_photographs_for_a_split(write_pairs):
    root = write_pairs("ab")
    assert len(CrackFolderDataset(root, "val")) == 1
    with pytest.raises(FGOSError, match="no test split.*1 in train, 1 in val"):
        CrackFolderDataset(root, "test")


@pytest.mark.parametrize(
    "text",
    [
        "a.1\nb é\n",
        "a.1\r\n\r\n b é \r\n\r\n",
        "# held out\na.1.jpg\nB É.png",
        "images\\a.1.png\n./images/b é.png\n/elsewhere/images/b é.png",
        'images/a.1.png masks/a.1.png\n"b é.png","b é.png"',
    ],
)
@pytest.mark.parametrize(
    ("name", "encoding"), [("valid.txt", "utf-8-sig"), ("splits/val.txt", "utf-16")]
)
def test_lists_as_people_write_them(write_pairs, text, name, encoding):
    root = write_pairs(["a.1", "b é", "c", "d"], **TINY)
    (root / "splits").mkdir()
    (root / name).write_bytes(text.encode(encoding))
    assert stems(root) == {"train": ["c", "d"], "val": ["a.1", "b é"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"b\n\nzz\n", "val.txt, line 3: .*'zz'"),
        (b"a\n", "val.txt, line 1: 'a' is in train.txt too"),
        (b"\r\n", "val.txt names no photograph"),
    ],
)
def test_faults_in_lists_are_named(write_pairs, content, message):
    root = write_pairs("abc", **TINY)
    (root / "train.txt").write_text("a\n")
    (root / "val.txt").write_bytes(content)
    with pytest.raises(FGOSError, match=message):
        read_contents(root)


def test_written_lists_fix_the_split_even_where_names_repeat(write_pairs):
    write_pairs("abcdefgh", "train_img/{}.png", "train_lab/{}.png", **TINY)
    root = write_pairs("abcdefgh", "test_img/{}.png", "test_lab/{}.png", **TINY)
    before = read_contents(root).splits
    for split, pairs in before.items():
        (root / f"{split}.txt").write_text(list_text(root, pairs))
    write_pairs("ijklmnop", "train_img/{}.png", "train_lab/{}.png", **TINY)
    after = read_contents(root)
    assert after.splits == before and after.unlisted == 8


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, [1]), (5, [5]), (8, [6, 2]), (19, [15, 4]), (20, [13, 2, 5])]
)
def test_a_small_folder_can_train_on_nearly_all_its_pairs(write_pairs, count, sizes):
    root = write_pairs([f"p{i}" for i in range(count)], **TINY)
    assert [len(p) for p in read_contents(root, hold_out="auto").splits.values()] == sizes


def test_trainval_is_both_splits(write_pairs):
    root = write_pairs([f"p{i}" for i in range(10)], **TINY)
    train, val, both = (CrackFolderDataset(root, s).pairs for s in ("train", "val", "trainval"))
    assert both == train + val and len(both) > len(train)


def test_a_deal_follows_its_seed_and_shares_photographs(write_pairs):
    root = write_pairs([f"wall{i}-{k}" for i in range(10) for k in range(4)], **TINY)
    first, again, other = (read_contents(root, deal=seed) for seed in (0, 0, 1))
    assert first.splits == again.splits != other.splits
    assert [len(pairs) for pairs in first.splits.values()] == [28, 4, 8]
    assert sorted(first.pairs()) == sorted(read_contents(root).pairs())
    trained = {pair.image.stem[:5] for pair in first.splits["train"]}
    shared = sum(pair.image.stem[:5] in trained for pair in first.splits["test"])
    assert first.shared_test_share() == shared / 8 > 0.5
    assert read_contents(root).shared_test_share() == 0
