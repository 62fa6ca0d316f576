"""Finding the photographs and masks in a dataset folder, and pairing them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import FGOSError
from ..io.images import list_images
from ..io.listing import CAMERA_SUFFIXES, is_stray, list_files
from ..io.masks import MASK_SUFFIXES

__all__ = ["Pair"]

SPLIT_NAMES = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
UNSPLIT = ""

_IMAGE_FOLDERS = ("images", "image", "img", "imgs", "img_dir", "photos", "jpegimages", "sat")
_MASK_FOLDERS = (
    *("masks", "mask", "labels", "label", "lab", "gt", "groundtruth", "ground_truth"),
    *("ann_dir", "annotations", "segmentationclass", "map"),
)
_MASK_ENDING = r"[_\-. ](masks?|gt|lab|labels?|1stho)"
_SECOND_OBSERVER = "_2ndho"  # CHASE_DB1 keeps these beside the usual labels

_Folders = dict[str, tuple[Path, Path]]  # split -> its folders of photographs and of masks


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


def name_of(path: Path) -> str:
    """A file's stem, spelled the same whichever system stored its accents."""
    return unicodedata.normalize("NFC", path.stem)


def fold(text: str) -> str:
    """Text as it is compared: file systems differ in case and in how they store accents."""
    return unicodedata.normalize("NFC", text).casefold()


def find_layout(root: Path, mask_suffix: str | None = None) -> Layout | None:
    """Pair the files under ``root``, or return None if it is laid out in no known way."""
    if "tiff" in _subfolders(root):  # Massachusetts Roads on Kaggle, beside a PNG copy
        return find_layout(_subfolders(root)["tiff"], mask_suffix)
    name, folders = _find_folders(root)
    layout = Layout(name)
    ending = re.compile(f"(?:{re.escape(mask_suffix) if mask_suffix else _MASK_ENDING})$", re.I)
    masks_seen = False
    for split, (image_folder, mask_folder) in folders.items():
        if image_folder == mask_folder:
            files = list_files(image_folder, MASK_SUFFIXES, recursive=image_folder != root)
            images, masks = _tell_apart(_one_observer(files, ending), ending)
        else:
            images = list_images(image_folder, recursive=True)
            masks = _one_observer(list_files(mask_folder, MASK_SUFFIXES, recursive=True), ending)
        masks_seen |= bool(masks)
        for pair in _pair(images, masks, ending, layout.problems):
            # images/val/ may stand beside one flat masks/.
            subfolder = pair.image.relative_to(image_folder).parts[0].lower()
            named = next((s for s, names in SPLIT_NAMES.items() if subfolder in names), UNSPLIT)
            layout.pairs.setdefault(split or named, []).append(pair)
    return layout if masks_seen else None


def _find_folders(root: Path) -> tuple[str, _Folders]:
    images, masks = _pick(root, _IMAGE_FOLDERS), _pick(root, _MASK_FOLDERS)
    folders: _Folders = {}
    name = ""
    for split, spellings in SPLIT_NAMES.items():
        if found := _find_split(root, spellings, images, masks):
            folders[split] = found
            name = name or _describe(root, found, spellings)
    # Beside images/ and masks/, a folder such as test/ may hold anything.
    if images and masks and all(photos == labels for photos, labels in folders.values()):
        return f"{images.name}/, {masks.name}/", {UNSPLIT: (images, masks)}
    if images and masks and "train" not in folders and list_images(images):
        folders["train"] = images, masks
    return (name, folders) if folders else ("one folder", {UNSPLIT: (root, root)})


def _find_split(
    root: Path, spellings: tuple[str, ...], images: Path | None, masks: Path | None
) -> tuple[Path, Path] | None:
    def joined(kinds: tuple[str, ...]) -> Path | None:
        return _pick(root, (f"{s}{gap}{k}" for s in spellings for gap in "_-" for k in kinds))

    own = _pick(root, (name + end for name in spellings for end in ("", "crop")))
    candidates = [
        (joined(_IMAGE_FOLDERS) or own, joined(_MASK_FOLDERS)),
        (_pick(own, _IMAGE_FOLDERS), _pick(own, _MASK_FOLDERS)),
        (_pick(images, spellings), _pick(masks, spellings)),
    ]
    for photos, labels in candidates:
        if photos and labels:
            return photos, labels
    # Half a split is kept too, so that its files are named as unpaired.
    half = own or next((folder for pair in candidates for folder in pair if folder), None)
    return (half, half) if half else None


def _describe(root: Path, folders: tuple[Path, Path], spellings: tuple[str, ...]) -> str:
    split = re.compile("|".join(sorted(spellings, reverse=True)), re.I)
    paths = (split.sub("{split}", f"{f.relative_to(root).as_posix()}/", count=1) for f in folders)
    return ", ".join(dict.fromkeys(paths))


def _subfolders(folder: Path) -> dict[str, Path]:
    return {p.name.lower(): p for p in folder.iterdir() if p.is_dir() and not is_stray(p)}


def _pick(folder: Path | None, names: Iterable[str]) -> Path | None:
    """The one subfolder that has any of these names."""
    subfolders = _subfolders(folder) if folder else {}
    found = [subfolders[name] for name in names if name in subfolders]
    if len(found) > 1:  # annotations/ and labels/ often hold only JSON or text
        found = [path for path in found if list_files(path, MASK_SUFFIXES, recursive=True)]
    if len(found) > 1:
        raise FGOSError(
            f"{folder} has both {found[0].name}/ and {found[1].name}/, which mean the same here. "
            "Merge them, or rename the one that is not to be used."
        )
    return found[0] if found else None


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
