"""What is known about each public dataset, and how a folder becomes train, val and test."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import FGOSError
from ..io.files import as_path
from ..io.listing import some
from . import crack500
from . import splits as splitting
from .folder_names import SPLIT_NAMES, UNSPLIT, find_folders, subfolders
from .layouts import Layout, Pair, Problem, find_layout, name_of, pair_folders
from .left_out import find_left_out
from .splits import Splits, apply_lists, find_lists, with_groups

# With hold_out="auto", the fewest pairs that can spare some for validation, and for a test too.
LEAST_FOR_VAL, LEAST_FOR_TEST = 8, 20
_PUBLISHED = Path(__file__).parent / "published"
_WRAPPERS = re.compile(r"datasets?|data|vocdevkit|voc20\d\d")  # folders around a dataset


@dataclass(frozen=True)
class Rules:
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
    unlabelled: tuple[str, ...] = ()  # photographs whose masks a common copy lacks
    same_photograph: tuple[tuple[str, str], ...] = ()  # groups that are one under two names


OWN = Rules(
    "",
    "images/ and masks/ with matching names, alone or under train/, val/ and test/",
    crop_ending=None,
)
DEEPCRACK = Rules(
    "DeepCrack",
    "train_img/, train_lab/, test_img/ and test_lab/",
    "https://github.com/yhlleo/DeepCrack",
    aliases=("DeepCrack-master",),
    pairs=537,
    crop_ending="-.*",
    never_val=("11142", "11158", "11289", "IMG_6536"),
    same_photograph=(("11158", "11216"), ("11187", "11236")),
)
CRACK500 = Rules(
    "Crack500",
    "traincrop/, valcrop/ and testcrop/, each with photographs and their .png masks",
    "https://github.com/fyangneil/pavement-crack-detection",
    pairs=3368,
    crop_ending=r"_\d{1,5}_\d{1,5}$",
    unlabelled=crack500.UNLABELLED,
)
CRACKMAP = Rules(
    "CrackMap",
    "images/ and masks/",
    "https://github.com/ikatsamenis/CrackMap",
    pairs=120,
    crop_ending=r" ?\(\d+\)$",
)
TUT = Rules(
    "TUT",
    "{train,val,test}_img/ and {train,val,test}_lab/",
    "https://github.com/Karl1109/TUT",
    pairs=1408,
)
CRACKFOREST = Rules(
    "CrackForest",
    "image/ and groundTruth/",
    "https://github.com/cuilimeng/CrackForest-dataset",
    aliases=("CrackForest-dataset", "CrackForest-dataset-master", "CFD"),
    pairs=117,
    left_out=("042",),  # its label belongs to another image
    partly_labelled=True,
)
CHASE_DB1 = Rules(
    "CHASE_DB1",
    "Image_01L.jpg, Image_01L_1stHO.png and so on, in one folder",
    "https://blogs.kingston.ac.uk/retinal/chasedb1/",
    pairs=28,
    foreground="vessel",
    crop_ending="[LR]$",  # the two eyes of one child
    test_names="Image_1[1-4][LR]",
    val_share=0.2,
)
MASS_ROADS = Rules(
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
    source: Rules
    layout: str
    splits: Splits
    origins: dict[str, str]  # for each split: "folder", "list" or "derived"
    problems: list[Problem]
    not_listed: list[Pair]  # those that the split lists leave out
    unpaired: list[Problem]  # files without a partner, which the split lists do not need
    lists: dict[str, Path] = field(default_factory=dict)
    notes: list[Problem] = field(default_factory=list)  # on how it was read
    seen: set[Path] | None = None  # the files accounted for; None where the rest are no data

    @property
    def unlisted(self) -> int:
        return len(self.not_listed)

    @cached_property
    def warnings(self) -> list[Problem]:
        """All that is in the folder and is not used."""
        warnings = [*self.notes, *self.unpaired]
        if self.seen is not None:
            for folder in self._own_folders():
                warnings += find_left_out(folder, self.seen)
        return warnings

    def _own_folders(self) -> list[Path]:
        """Crack500's two repositories hold other datasets, and so does the folder around them."""
        mirrors = crack500.find_mirrors(self.root) if self.source is CRACK500 else []
        return [folder for each in mirrors for folder in each[1:]] or [self.root]

    def pairs(self, *splits: str) -> list[Pair]:
        """Those of the named splits that exist, or of all."""
        chosen = (pairs for name, pairs in self.splits.items() if name in splits or not splits)
        return [pair for pairs in chosen for pair in pairs]

    def inputs(self) -> list[Path]:
        """Its files and their folders, for the output guard."""
        files = {path for pair in self.pairs() for path in pair[:2]} | (self.seen or set())
        return [*files, *{path.parent for path in files}, *self.lists.values()]

    def shared_test_share(self, trained_on: Iterable[str] = ("train",)) -> float:
        """The share, 0 to 1, of test crops whose source photograph is also in those splits."""
        same = dict(self.source.same_photograph)
        known = {same.get(pair.group, pair.group) for pair in self.pairs(*trained_on)}
        test = [same.get(pair.group, pair.group) in known for pair in self.pairs("test")]
        return sum(test) / max(1, len(test))


def locate(source: Rules, data_root: str | Path | None) -> Path:
    """The folder of a dataset, given that folder, the one above it, or nothing."""
    given = data_root or os.environ.get("FGOS_DATA")
    if source is OWN:
        if data_root is None and (not given or _public_sets_in(as_path(given))):
            raise FGOSError(
                "No dataset folder was given. Pass --data DIR, or set data_root or FGOS_DATA to "
                "the folder of that one dataset."
            )
        return as_path(given or ".")
    base = as_path(given or "data")
    is_official = (base / source.folder / "traincrop").is_dir()
    if source is CRACK500 and not is_official and (mirrors := crack500.find_mirrors(base)):
        return Path(os.path.commonpath([folder for each in mirrors for folder in each[1:]]))
    for path in (base / source.folder, *sorted(base.glob("*"))):
        if path.is_dir() and _source_named(path.name) is source:
            return path
    # A folder under another name is taken for the dataset only if it is laid out as one.
    is_another = _source_named(base.name) not in (OWN, source) or _holds_datasets(base)
    return base if data_root and not is_another else base / source.folder


def _public_sets_in(folder: Path) -> bool:
    return any(_source_named(path.name) is not OWN for path in folder.glob("*/"))


def _holds_datasets(folder: Path) -> bool:
    if not folder.is_dir() or find_folders(folder)[1][0].photos != folder:
        return False
    inner = [path for name, path in subfolders(folder).items() if not _WRAPPERS.fullmatch(name)]
    others = [path for path in inner if path.name != folder.name]
    return _public_sets_in(folder) or any(find_folders(x)[1][0].photos != x for x in others)


def read_contents(
    root: Path,
    source: Rules = OWN,
    mask_suffix: str | None = None,
    *,
    deal: int | None = None,
    published: bool = False,
    hold_out: str = "standard",
) -> Contents:
    """Pair and split a folder. One named after a public dataset follows that set's rules.

    ``deal`` is a seed by which all pairs are dealt anew, and ``published`` takes the split that
    recent papers share. With ``hold_out="auto"``, a small folder of one's own trains on nearly all
    of its pairs.
    """
    if published and deal is not None:
        raise FGOSError("A dataset is either dealt at random or split as published, not both.")
    if hold_out not in ("standard", "auto"):
        raise FGOSError(f'hold_out is {hold_out!r}. Use "standard" or "auto".')
    if source is OWN:
        source = _source_named(Path(os.path.abspath(root)).name)
    opened = _open(root, source, mask_suffix) if root.is_dir() else None
    if opened is None:
        raise FGOSError(_not_found(root, source))
    root, layout = opened
    if layout.notes is not None:
        source = OWN
    masks = [pair.mask for pairs in layout.pairs.values() for pair in pairs]
    if source is OWN and len(masks) == 118 and all(mask.suffix == ".mat" for mask in masks):
        source = CRACKFOREST

    splits = with_groups(layout.pairs, source.crop_ending)
    found = [pair for pairs in splits.values() for pair in pairs]
    lists = _published_lists(source) if published else find_lists(root)
    if lists:
        splits = apply_lists(root, splits, lists)
    unlisted = sorted(set(found).difference(*splits.values()))
    dropped = [p for pairs in splits.values() for p in pairs if name_of(p.image) in source.left_out]
    splits = {split: [p for p in pairs if p not in dropped] for split, pairs in splits.items()}
    origins = {split: "list" if split in lists else "folder" for split in splits if splits[split]}
    if deal is None:
        splits = _complete(splits, source, sparing=hold_out == "auto" and source is OWN)
    else:
        splits, origins = splitting.deal(splits, deal), {}
    origins = {split: origins.get(split, "derived") for split in splits}

    expected = [
        problem
        for problem in layout.problems
        if problem.kind == "image_without_mask"
        and (source.partly_labelled or name_of(problem.files[0]) in source.unlabelled)
    ]
    problems = [problem for problem in layout.problems if problem not in expected]
    notes = [Problem("left_out", note) for note in layout.notes or ()]
    if skipped := (*(p.files[0] for p in expected), *(pair.image for pair in dropped)):
        names = some([path.name for path in skipped])
        message = f"Left out, as {source.folder} has no right mask for them: {names}."
        notes.append(Problem("left_out", message, skipped))
    seen = {path for pairs in layout.pairs.values() for pair in pairs for path in pair[:2]}
    seen |= {path for problem in layout.problems for path in problem.files}
    unpaired = []
    # Where lists name every pair, a file without its partner is not in use, and stops nothing.
    if lists and set(lists) >= {split or "train" for split in layout.pairs}:
        unpaired = [p for p in problems if p.kind in ("image_without_mask", "mask_without_image")]
        problems = [problem for problem in problems if problem not in unpaired]
    contents = Contents(root, source, layout.name, splits, origins, problems, unlisted, unpaired)
    contents.lists, contents.notes = lists, notes
    contents.seen = seen if layout.notes is None else None
    return contents


def _published_lists(source: Rules) -> dict[str, Path]:
    if lists := find_lists(_PUBLISHED / source.folder):
        return lists
    known = " and ".join(sorted(path.parent.name for path in _PUBLISHED.glob("*/test.txt")))
    raise FGOSError(f"There are published splits of {known} only.")


def _open(
    root: Path, source: Rules, mask_suffix: str | None, depth: int = 3
) -> tuple[Path, Layout] | None:
    """The dataset's own folder, which may lie within ``root``, and its pairs."""
    mirrors = crack500.find_mirrors(root) if source is CRACK500 else []
    if mirrors:
        name = ", ".join(f"{each.photos.relative_to(root).as_posix()}/" for each in mirrors)
        layout = pair_folders(root, name, mirrors, mask_suffix, recursive=False)
    else:
        layout = find_layout(root, mask_suffix)
    if not (layout and set(layout.pairs) - {UNSPLIT}):
        layout = _read_results(root) or layout
    if layout or not depth:
        return (root, layout) if layout else None
    for name, inner in subfolders(root).items():
        namesake = name == root.name.lower() or OWN is not source is _source_named(name)
        if namesake or _WRAPPERS.fullmatch(name):
            found = _open(inner, source, mask_suffix, depth - 1)
            if found:
                return found
    return None


def _read_results(root: Path) -> Layout | None:
    """An inspection's photographs, each with its mask as it has been corrected."""
    if not (root / "fgos-results.json").is_file():
        return None
    from .reviewed import training_pairs

    found, notes = training_pairs(root)
    if not found:
        raise FGOSError("\n".join([f"{root} holds no result that can be trained on.", *notes]))
    pairs = [Pair(image, mask, name_of(image)) for image, mask in found]
    return Layout("results of an inspection", {UNSPLIT: pairs}, notes=notes)


def _complete(given: Splits, source: Rules, sparing: bool) -> Splits:
    """Derive what is missing: 7:1:2 from one pool, or else validation from the training pairs."""
    train = given.get("train", []) + given.get(UNSPLIT, [])
    val, test = given.get("val", []), given.get("test", [])
    if source.test_names and not test:
        # MMSegmentation's conversion calls the customary test images "validation".
        test = [p for p in train + val if re.fullmatch(source.test_names, name_of(p.image))]
        train, val = [p for p in train if p not in test], [p for p in val if p not in test]
    if source is OWN and not val:
        train, val, test = _hold_out_own(train, test, sparing)
    elif not val and not test:
        total = len(train)
        train, test = splitting.hold_out(train, round(0.2 * total))
        train, val = splitting.hold_out(train, round(0.1 * total))
    elif not val:
        train, val = splitting.hold_out(
            train, round(source.val_share * len(train)), source.never_val
        )
    splits = zip(SPLIT_NAMES, (train, val, test), strict=True)
    return {split: pairs for split, pairs in splits if pairs}


def _hold_out_own(
    train: list[Pair], test: list[Pair], sparing: bool
) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """Train, val and test of a folder that may grow, in which each photograph keeps its split."""
    if sparing and not test and len(train) < LEAST_FOR_VAL:
        return train, [], []
    groups = len({pair.group for pair in train})
    half = max(groups // 2, 1)
    if test:
        return *splitting.draw_lots(train, OWN.val_share, spare=half), test
    if sparing and len(train) < LEAST_FOR_TEST:
        kept, held = splitting.draw_lots(train, 0.15, spare=half)
        return (kept, held, []) if len(held) <= len(train) / 3 else (train, [], [])
    train, test = splitting.draw_lots(train, 0.2, spare=half + 1)
    return *splitting.draw_lots(train, 0.3, spare=half), test


def _source_named(name: str) -> Rules:
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    named = {letters(alias): s for s in SOURCES for alias in (s.folder, *s.aliases)}
    return named.get(letters(name), OWN)


def _not_found(root: Path, source: Rules) -> str:
    cause = "holds no photographs with masks" if root.is_dir() else "is not a folder"
    archives = [path for pattern in ("*.zip", "data*/*.zip") for path in sorted(root.glob(pattern))]
    if source is not OWN:
        archives = [path for path in archives if _source_named(path.stem) is source]
    archives += [root] if root.suffix.lower() == ".zip" and root.is_file() else []
    if archives and (source is not OWN or archives[-1] == root):
        return f"{archives[0]} is an archive. Unpack it where it is, and try again."
    if source is not OWN:
        return (
            f"{source.folder} was not found: {root} {cause}.\nExpected in it: {source.layout}.\n"
            f"Get it from {source.origin}, and set --data-root or FGOS_DATA to the folder that "
            f"holds {source.folder}/."
        )
    message = f"{root} {cause}.\nExpected in it: {source.layout}."
    labels = ("*.json", "*/*.json", "*.xml", "data.yaml", "labels/**/*.txt", "*/labels/*.txt")
    if any(any(root.glob(pattern)) for pattern in labels):
        message += "\nFor LabelMe, COCO, YOLO or CVAT labels, run `fgos import` first."
    elif archives:
        message += f"\n{archives[0]} is an archive. If it holds the dataset, unpack it."
    elif inner := [path.name for path in sorted(root.glob("[!._]*")) if path.is_dir()]:
        message += f"\nFound: {'/, '.join(inner[:8])}/. If one of these is the dataset, name it."
    return message
