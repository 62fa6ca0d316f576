"""What is known about each public dataset, and how a folder becomes train, val and test."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import FGOSError
from .layouts import SPLIT_NAMES, UNSPLIT, Problem, find_layout, name_of
from .splits import Splits, apply_lists, find_lists, hold_out, with_groups


@dataclass(frozen=True)
class Source:
    """The rules of one dataset. Patterns are regular expressions on a photograph's stem."""

    folder: str
    layout: str
    origin: str = ""
    aliases: tuple[str, ...] = ()
    pairs: int | None = None  # in a complete copy, less those left out
    foreground: str = "crack"
    crop_ending: str | None = "$"  # what follows the source photograph's name; None guesses
    test_names: str | None = None  # the customary test split of a set published as one folder
    val_share: float = 0.12  # of the training pairs, where only a test split is given
    never_val: tuple[str, ...] = ()  # groups that the test split also shows
    left_out: tuple[str, ...] = ()
    partly_labelled: bool = False


OWN = Source(
    "",
    "images/ and masks/ with matching names, alone or under train/, val/ and test/",
    crop_ending=None,
)
DEEPCRACK = Source(
    "DeepCrack",
    "train_img/, train_lab/, test_img/ and test_lab/",
    "https://github.com/yhlleo/DeepCrack",
    pairs=537,
    crop_ending="-.*",
    never_val=("11142", "11158", "11289", "IMG_6536"),
)
CRACK500 = Source(
    "Crack500",
    "traincrop/, valcrop/ and testcrop/, each with photographs and their .png masks",
    "https://github.com/fyangneil/pavement-crack-detection",
    pairs=3368,
    crop_ending=r"_\d{1,5}_\d{1,5}$",
)
CRACKMAP = Source(
    "CrackMap",
    "images/ and masks/",
    "https://github.com/ikatsamenis/CrackMap",
    pairs=120,
    crop_ending=r" ?\(\d+\)$",
)
TUT = Source(
    "TUT",
    "{train,val,test}_img/ and {train,val,test}_lab/",
    "https://github.com/Karl1109/TUT",
    pairs=1408,
)
CRACKFOREST = Source(
    "CrackForest",
    "image/ and groundTruth/",
    "https://github.com/cuilimeng/CrackForest-dataset",
    aliases=("CrackForest-dataset", "CrackForest-dataset-master", "CFD"),
    pairs=117,
    left_out=("042",),  # its label belongs to another image
    partly_labelled=True,
)
CHASE_DB1 = Source(
    "CHASE_DB1",
    "Image_01L.jpg, Image_01L_1stHO.png and so on, in one folder",
    "https://blogs.kingston.ac.uk/retinal/chasedb1/",
    pairs=28,
    foreground="vessel",
    crop_ending="[LR]$",  # the two eyes of one child
    test_names="Image_1[1-4][LR]",
    val_share=0.2,
)
MASS_ROADS = Source(
    "MassachusettsRoads",
    "{train,valid,test}/sat/ and {train,valid,test}/map/",
    "https://www.cs.toronto.edu/~vmnih/data/",
    aliases=("mass_roads", "massachusetts-roads-dataset"),
    pairs=1171,
    foreground="road",
)
SOURCES = (DEEPCRACK, CRACK500, CRACKMAP, TUT, CRACKFOREST, CHASE_DB1, MASS_ROADS)


@dataclass
class Contents:
    """A dataset folder, paired and split."""

    root: Path
    source: Source
    layout: str
    splits: Splits
    origins: dict[str, str]  # for each split: "folder", "list" or "derived"
    problems: list[Problem]
    unlisted: int  # pairs that the split lists leave out
    unpaired: list[Problem]  # files without a partner, which the split lists do not need


def locate(source: Source, data_root: str | Path | None) -> Path:
    """The folder of a dataset, given that folder, the one above it, or nothing."""
    if source is OWN:
        if data_root is None:
            raise FGOSError("No dataset folder was given. Pass --data DIR, or set data_root.")
        return Path(data_root).expanduser()
    base = Path(data_root or os.environ.get("FGOS_DATA") or "data").expanduser()
    for path in (base / source.folder, *sorted(base.glob("*"))):
        if path.is_dir() and _source_named(path.name) is source:
            return path
    return base if data_root else base / source.folder


def read_contents(root: Path, source: Source = OWN, mask_suffix: str | None = None) -> Contents:
    """Pair and split a folder. One named after a public dataset follows that set's rules."""
    if source is OWN:
        source = _source_named(Path(os.path.abspath(root)).name)
    layout = find_layout(root, mask_suffix) if root.is_dir() else None
    if layout is None:
        raise FGOSError(_not_found(root, source))
    masks = [pair.mask for pairs in layout.pairs.values() for pair in pairs]
    if source is OWN and len(masks) == 118 and all(mask.suffix == ".mat" for mask in masks):
        source = CRACKFOREST

    splits = with_groups(layout.pairs, source.crop_ending)
    found = sum(map(len, splits.values()))
    lists = find_lists(root)
    if lists:
        splits = apply_lists(root, splits, lists)
    unlisted = found - sum(map(len, splits.values()))
    splits = {
        split: [pair for pair in pairs if name_of(pair.image) not in source.left_out]
        for split, pairs in splits.items()
    }
    origins = {split: "list" if split in lists else "folder" for split in splits if splits[split]}
    splits = _complete(splits, source)
    origins = {split: origins.get(split, "derived") for split in splits}

    expected = {"image_without_mask"} if source.partly_labelled else set()
    problems = [problem for problem in layout.problems if problem.kind not in expected]
    unpaired = []
    # Where lists name every pair, a file without its partner is not in use, and stops nothing.
    if lists and set(lists) >= {split or "train" for split in layout.pairs}:
        unpaired = [p for p in problems if p.kind in ("image_without_mask", "mask_without_image")]
        problems = [problem for problem in problems if problem not in unpaired]
    return Contents(root, source, layout.name, splits, origins, problems, unlisted, unpaired)


def _complete(given: Splits, source: Source) -> Splits:
    """Derive what is missing: 7:1:2 from one pool, or else validation from the training pairs."""
    train = given.get("train", []) + given.get(UNSPLIT, [])
    val, test = given.get("val", []), given.get("test", [])
    if source.test_names and not test:
        # MMSegmentation's conversion calls the customary test images "validation".
        test = [p for p in train + val if re.fullmatch(source.test_names, name_of(p.image))]
        train, val = [p for p in train if p not in test], [p for p in val if p not in test]
    if not val and not test:
        total = len(train)
        if len({pair.group for pair in train}) >= 3:
            train, test = hold_out(train, round(0.2 * total))
        train, val = hold_out(train, round(0.1 * total))
    elif not val:
        train, val = hold_out(train, round(source.val_share * len(train)), source.never_val)
    splits = zip(SPLIT_NAMES, (train, val, test), strict=True)
    return {split: pairs for split, pairs in splits if pairs}


def _source_named(name: str) -> Source:
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    named = {letters(alias): s for s in SOURCES for alias in (s.folder, *s.aliases)}
    return named.get(letters(name), OWN)


def _not_found(root: Path, source: Source) -> str:
    cause = "holds no photographs with masks" if root.is_dir() else "is not a folder"
    if source is not OWN:
        return (
            f"{source.folder} was not found: {root} {cause}.\nExpected in it: {source.layout}.\n"
            f"Get it from {source.origin}, and set --data-root or FGOS_DATA to the folder that "
            f"holds {source.folder}/."
        )
    message = f"{root} {cause}.\nExpected in it: {source.layout}."
    if any(root.glob("*.json")) or any(root.glob("*/*.json")):
        message += "\nFor LabelMe or COCO labels, run `fgos import` first."
    elif inner := [path.name for path in sorted(root.glob("[!._]*")) if path.is_dir()]:
        message += f"\nFound: {'/, '.join(inner[:8])}/. If one of these is the dataset, name it."
    return message
