"""Deriving splits that keep source photographs together, and split lists on disk."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ..errors import FGOSError
from ..io.listing import IMAGE_SUFFIXES, fold
from ..io.text import read_text
from .folder_names import SPLIT_NAMES, UNSPLIT
from .layouts import Pair, name_of

Splits = dict[str, list[Pair]]

_LIST_FOLDERS = ("splits", ".", "ImageSets/Segmentation")
_ROBOFLOW_COPY = r"(_[A-Za-z]{3,4})?\.rf\.[0-9A-Za-z]+$"
_CROP = r"( ?\(\d+\)|-\d{1,3}|_\d{1,5}_\d{1,5})$"


def split_hash(pairs: Iterable[Pair]) -> str:
    """Sixteen hex digits that depend only on the photographs' stems."""
    return _digest("\n".join(sorted(name_of(pair.image) for pair in pairs)))[:16]


def with_groups(splits: Splits, ending: str | None) -> Splits:
    """Name each pair's source photograph: its stem less the regular expression ``ending``.

    With None the ending is guessed. ``a-1``, ``a (1)`` and ``a_640_360`` are crops of ``a``,
    unless that leaves too few photographs to split, which shows the number to be a counter.
    """
    names = {name_of(pair.image) for pairs in splits.values() for pair in pairs}
    if ending is not None:
        groups = {name: re.sub(ending, "", name) for name in names}
    else:
        originals = {name: re.sub(_ROBOFLOW_COPY, "", name) for name in names}
        sources = {name: re.sub(_CROP, "", originals[name]) for name in names}
        sizes = Counter(sources.values())
        groups = {
            name: source if len(sizes) >= 3 and sizes[source] <= len(names) / 2 else originals[name]
            for name, source in sources.items()
        }
    return {
        split: [pair._replace(group=groups[name_of(pair.image)]) for pair in pairs]
        for split, pairs in splits.items()
    }


def hold_out(
    pairs: list[Pair], count: int, keep: Iterable[str] = ()
) -> tuple[list[Pair], list[Pair]]:
    """Return (rest, held out): whole groups, about ``count`` pairs, none from groups in ``keep``.

    Groups are taken in the order of their names' hashes, so no seed or library version matters.
    """
    sizes = Counter(pair.group for pair in pairs)
    candidates = sorted(set(sizes) - set(keep), key=_digest)
    chosen: set[str] = set()
    total = 0
    # Small groups first, so that no photograph makes up most of a split.
    for largest in (max(1, count // 4), count):
        for group in candidates:
            if group not in chosen and sizes[group] <= min(largest, count - total):
                chosen.add(group)
                total += sizes[group]
    if not chosen and candidates:
        chosen.add(min(candidates, key=sizes.__getitem__))
    if len(chosen) == len(sizes):
        return pairs, []
    return [p for p in pairs if p.group not in chosen], [p for p in pairs if p.group in chosen]


def draw_lots(pairs: list[Pair], share: float, spare: int) -> tuple[list[Pair], list[Pair]]:
    """Return (rest, held out): the groups whose lot, from 0 to 1, is under ``share``.

    A lot is the hash of the group's name, so it stays the same as pairs are added. Against bad
    luck in a small set, the lowest lot is always held out, and the ``spare`` highest never are.
    """
    lots = {pair.group: int(_digest(pair.group)[:8], 16) / 16**8 for pair in pairs}
    lowest_first = sorted(lots, key=lots.__getitem__)[:-spare]
    chosen = {*lowest_first[:1], *(group for group in lowest_first if lots[group] < share)}
    return [p for p in pairs if p.group not in chosen], [p for p in pairs if p.group in chosen]


def deal(splits: Splits, seed: int) -> Splits:
    """All pairs dealt 7:1:2 at random, crop by crop, as papers that ignore a given split do."""
    lots = {
        pair: _digest(f"{seed} {split} {name_of(pair.image)}")
        for split, pairs in splits.items()
        for pair in pairs
    }
    pack = sorted(lots, key=lots.__getitem__)
    test, val = round(0.2 * len(pack)), round(0.1 * len(pack))
    hands = {"train": pack[test + val :], "val": pack[test : test + val], "test": pack[:test]}
    return {split: sorted(pairs) for split, pairs in hands.items() if pairs}


def find_lists(root: Path) -> dict[str, Path]:
    """The split lists of a dataset folder, by split."""
    for folder in (root / name for name in _LIST_FOLDERS):
        files = {path.name.lower(): path for path in folder.glob("*")}
        lists = {
            split: files[f"{name}.txt"]
            for split, names in SPLIT_NAMES.items()
            for name in names
            if f"{name}.txt" in files
        }
        if lists:
            return lists
    return {}


def apply_lists(root: Path, splits: Splits, lists: dict[str, Path]) -> Splits:
    """Give each listed split its listed pairs. A split without a list keeps what is left."""
    known = defaultdict(list)
    for split, pairs in splits.items():
        for pair in pairs:
            relative = _under(root, pair).with_suffix("").as_posix()
            for key in {fold(relative), fold(pair.image.stem)}:
                known[key].append((split, pair))

    taken: dict[Pair, str] = {}
    for split, path in lists.items():
        lines = read_text(path).splitlines()
        for number, line in enumerate(map(str.strip, lines), 1):
            matches = next((known[key] for key in _readings(line) if key in known), [])
            if not matches and (not line or line.startswith("#")):
                continue
            if not matches:
                raise FGOSError(
                    f"{path}, line {number}: there is no photograph with a mask named {line!r}. "
                    "Add the missing file, or remove the line."
                )
            # One name may be in several folders; a derived split's files are in train's.
            _, pair = min(matches, key=lambda match: (match[0] != split, match[0] != "train"))
            if taken.setdefault(pair, split) != split:
                raise FGOSError(
                    f"{path}, line {number}: {line!r} is in {lists[taken[pair]].name} too. "
                    "Keep it in one list."
                )
        if split not in taken.values():
            raise FGOSError(f"{path} names no photograph. Fill it, or remove it.")

    result: Splits = {split: [] for split in lists}
    for split, pairs in splits.items():
        unlisted = "train" if split == UNSPLIT else split
        for pair in pairs:
            if pair in taken:
                result[taken[pair]].append(pair)
            elif unlisted not in lists:
                result.setdefault(unlisted, []).append(pair)
    return result


def list_text(root: Path, pairs: list[Pair]) -> str:
    return "".join(f"{_under(root, pair).as_posix()}\n" for pair in pairs)


def _under(root: Path, pair: Pair) -> Path:
    """A pair's path in a list: its mask's, where the photograph is kept elsewhere."""
    inside = (path.relative_to(root) for path in pair[:2] if path.is_relative_to(root))
    return next(inside, Path(pair.image.name))


def _readings(line: str) -> list[str]:
    """The keys that a line may stand for: a name or a path, perhaps followed by its mask's."""
    line = fold(line.replace("\\", "/"))
    suffixes = "|".join(map(re.escape, IMAGE_SUFFIXES))
    first = re.match(rf'"?(.+?)(?:{suffixes})"?(?:[\s,;]|$)', line)
    paths = [PurePosixPath(text) for text in [line.strip('"'), *(first.groups() if first else ())]]
    return [str(path) for path in paths] + [path.name for path in paths]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
