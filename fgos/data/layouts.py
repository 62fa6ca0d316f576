"""Finding the photographs and masks in a dataset folder, and pairing them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..io.images import list_images
from ..io.listing import CAMERA_SUFFIXES, fold, list_files
from ..io.masks import MASK_ENDING, MASK_SUFFIXES
from .folder_names import (
    Folders,
    find_affixed,
    find_folders,
    split_named,
    subfolders,
)

_SECOND_OBSERVER = "_2ndho"  # CHASE_DB1 keeps these beside the usual labels


class Pair(NamedTuple):
    """A photograph and its mask. Pairs cut from one source photograph share a ``group``."""

    image: Path
    mask: Path
    group: str


class Problem(NamedTuple):
    kind: str
    message: str
    files: tuple[Path, ...] = ()


@dataclass
class Layout:
    """What a folder holds. ``pairs`` is by split, or under UNSPLIT."""

    name: str
    pairs: dict[str, list[Pair]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] | None = None  # only from a results folder, which knows what it leaves out


def name_of(path: Path) -> str:
    """A file's stem, spelled the same whichever system stored its accents."""
    return unicodedata.normalize("NFC", path.stem)


def find_layout(root: Path, mask_suffix: str | None = None) -> Layout | None:
    """Pair the files under ``root``, or return None if it is laid out in no known way."""
    if "tiff" in subfolders(root):  # Massachusetts Roads on Kaggle, beside a PNG copy
        return find_layout(subfolders(root)["tiff"], mask_suffix)
    layout = pair_folders(root, *find_folders(root), mask_suffix)
    if not (layout and layout.pairs) and (affixed := find_affixed(root)):
        name = ", ".join(f"{folder.name}/" for folders in affixed for folder in folders[1:])
        return pair_folders(root, name, affixed, mask_suffix)
    return layout


def pair_folders(
    root: Path, name: str, folders: list[Folders], mask_suffix: str | None, recursive: bool = True
) -> Layout | None:
    layout = Layout(name)
    ending = re.compile(f"{re.escape(mask_suffix)}$", re.I) if mask_suffix else MASK_ENDING
    masks_seen = False
    for split, image_folder, mask_folder in folders:
        if image_folder == mask_folder:
            files = list_files(image_folder, MASK_SUFFIXES, recursive=image_folder != root)
            images, masks = _tell_apart(_one_observer(files, ending), ending)
        else:
            images = list_images(image_folder, recursive)
            files = list_files(mask_folder, MASK_SUFFIXES, recursive)
            masks = _one_observer(files, ending)
        masks_seen |= bool(masks)
        for pair in _pair(images, masks, ending, layout.problems):
            # images/val/ may stand beside one flat masks/.
            named = split_named(pair.image.relative_to(image_folder).parts[0])
            layout.pairs.setdefault(split or named, []).append(pair)
    return layout if masks_seen else None


def _key(path: Path) -> str:
    return fold(path.stem)


def _by_key(paths: Iterable[Path]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in paths:
        found[_key(path)].append(path)
    return dict(found)


def _one_observer(files: list[Path], ending: re.Pattern[str]) -> list[Path]:
    unused = "_1stho" if ending.search(_SECOND_OBSERVER) else _SECOND_OBSERVER
    return [path for path in files if not _key(path).endswith(unused)]


def _tell_apart(files: list[Path], ending: re.Pattern[str]) -> tuple[list[Path], list[Path]]:
    """Sort the files of one folder into photographs and masks, by ending or else by format."""

    def mask_likeness(path: Path) -> int:
        suffix = path.suffix.lower()
        return 0 if suffix in CAMERA_SUFFIXES else {".png": 2, ".mat": 3}.get(suffix, 1)

    masks = {path for path in files if ending.search(_key(path))}
    namesakes = _by_key(path for path in files if path not in masks).values()
    by_format = {max(paths, key=mask_likeness) for paths in namesakes if len(paths) > 1}
    suffixes = {path.suffix.lower() for path in by_format} - CAMERA_SUFFIXES
    if len(by_format) > len(masks):
        masks |= {path for path in files if path.suffix.lower() in suffixes}
    return [path for path in files if path not in masks], sorted(masks)


def _pair(
    images: list[Path], masks: list[Path], ending: re.Pattern[str], problems: list[Problem]
) -> list[Pair]:
    photographs = _by_key(images)
    full_names = {key + p.suffix.lower(): key for key, paths in photographs.items() for p in paths}
    labels = defaultdict(list)
    for mask in masks:
        keys = _key(mask), ending.sub("", _key(mask))
        owners = [k if k in photographs else full_names.get(k) for k in keys]
        if owner := owners[0] or owners[1]:
            labels[owner].append(mask)
        else:
            message = f"{mask} has no photograph of that name. Add it, or move the mask away."
            problems.append(Problem("mask_without_image", message, (mask,)))

    pairs = []
    for key, (image, *others) in sorted(photographs.items()):
        if others or len(labels[key]) > 1:
            rivals = (image, *others) if others else tuple(labels[key])
            message = f"{rivals[0]} and {rivals[1]} go by the same name. Rename or remove one."
            problems.append(Problem("same_name", message, rivals))
        elif not labels[key]:
            message = (
                f"{image} has no mask. Add one of the same name (all black if there is no "
                "crack), or move the photograph away."
            )
            problems.append(Problem("image_without_mask", message, (image,)))
        else:
            pairs.append(Pair(image, labels[key][0], name_of(image)))
    return pairs
