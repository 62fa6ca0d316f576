"""That what is scored was not trained on."""

import shutil

import pytest
from PIL import Image

from fgos import FGOSError
from fgos.data import catalog
from mmseg_fgos.datasets import CrackFolderDataset

TINY = dict(height=12, width=12)


def names(contents, *splits):
    return {pair.image.stem for pair in contents.pairs(*splits)}


@pytest.mark.parametrize("pattern", ["wall{}", "IMG_{:04}", "p{}-1"])
@pytest.mark.parametrize("has_test", [False, True])
def test_adding_photographs_moves_none_out_of_training(write_pairs, pattern, has_test):
    places = ("train_img/{}.png", "train_lab/{}.png") if has_test else ()
    if has_test:
        write_pairs("xy", "test_img/{}.png", "test_lab/{}.png", **TINY)
    trained = set()
    for count in range(5, 60, 6):
        root = write_pairs([pattern.format(i) for i in range(count)], *places, **TINY)
        contents = catalog.read_contents(root)
        assert list(contents.splits) == ["train", "val", "test"]
        assert trained <= names(contents, "train")
        trained = names(contents, "train")


def test_unlucky_names_leave_half_for_training(write_pairs):
    assert len(catalog.read_contents(write_pairs("abcdef", **TINY)).splits["train"]) == 3


@pytest.fixture
def leaky(write_pairs):
    """Train's ``c`` is test's ``x``, mirrored, enlarged and compressed."""
    for split, stems in dict(train="abc", val="v", test="xy").items():
        root = write_pairs(stems, f"{split}_img/{{}}.png", f"{split}_lab/{{}}.png")
    copy = Image.open(root / "test_img/x.png").transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    copy.resize((128, 96)).save(root / "train_img/c.jpg", quality=85)
    (root / "train_img/c.png").unlink()
    return root


def test_a_copy_of_a_held_out_photograph_is_not_trained_on(leaky):
    def stems(root, split, **options):
        return "".join(p.image.stem for p in CrackFolderDataset(root, split, **options).pairs)

    assert [stems(leaky, split) for split in ("train", "trainval", "test")] == ["ab", "abv", "xy"]
    assert stems(leaky, "train", keep_copies=True) == "abc"
    assert stems(shutil.copytree(leaky, leaky.with_name("TUT")), "train") == "abc"


def test_a_training_split_of_copies_alone_is_refused(leaky):
    for path in [*leaky.glob("train_*/[ab].png")]:
        path.unlink()
    with pytest.raises(FGOSError, match=r"c\.jpg is .*x\.png"):
        CrackFolderDataset(leaky, "train")


@pytest.mark.parametrize(
    ("source", "sizes", "shared"),
    [(catalog.DEEPCRACK, [368, 53, 106], 73), (catalog.CRACKMAP, [84, 12, 24], 18)],
)
def test_the_published_splits(real_data, source, sizes, shared):
    contents = catalog.read_contents(real_data(source.folder), source, published=True)
    assert [len(contents.pairs(split)) for split in ("train", "val", "test")] == sizes
    assert round(contents.shared_test_share() * sizes[2]) == shared


def test_only_some_sets_have_a_published_split(write_pairs):
    with pytest.raises(FGOSError, match="CrackMap and DeepCrack only"):
        catalog.read_contents(write_pairs("abc"), published=True)


@pytest.mark.parametrize("other", ["CrackMap", "my walls"])
def test_a_missing_public_set_is_named_and_no_other_is_blamed(write_pairs, other):
    folder = write_pairs("abc", root=f"data/{other}")
    with pytest.raises(FGOSError, match="TUT was not found"):
        catalog.read_contents(catalog.locate(catalog.TUT, folder.parent), catalog.TUT)


def test_one_public_set_is_not_taken_for_another(write_pairs):
    folder = write_pairs("abc", root="CrackMap")
    with pytest.raises(FGOSError, match="TUT was not found"):
        catalog.read_contents(catalog.locate(catalog.TUT, folder), catalog.TUT)


def test_the_environment_can_name_a_folder_of_one_s_own(write_pairs, monkeypatch):
    monkeypatch.setenv("FGOS_DATA", str(write_pairs("abcde")))
    assert len(CrackFolderDataset(split="all")) == 5
    monkeypatch.setenv("FGOS_DATA", str(write_pairs("abc", root="data/CrackMap").parent))
    with pytest.raises(FGOSError, match="No dataset folder was given"):
        CrackFolderDataset()
