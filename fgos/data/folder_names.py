"""Telling from their names which folders hold a dataset's photographs, masks and splits."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import FGOSError
from ..io.images import list_images
from ..io.listing import is_stray, list_files
from ..io.masks import MASK_ENDING, MASK_SUFFIXES

SPLIT_NAMES = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
UNSPLIT = ""

_IMAGE_FOLDERS = ("images", "image", "img", "imgs", "img_dir", "photos", "jpegimages", "sat")
_MASK_FOLDERS = (
    *("masks", "mask", "labels", "label", "lab", "gt", "groundtruth", "ground_truth"),
    *("ann_dir", "annotations", "segmentationclass", "segmentationclasspng", "labelcol", "map"),
)
_SPLIT_ENDING = r"([_\- ]?(set|data|dataset|split|20\d\d))?"


class Folders(NamedTuple):
    """Where photographs and their masks are, which may be one folder."""

    split: str
    photos: Path
    labels: Path


def split_named(name: str) -> str:
    """The split that a name such as ``valid``, ``testset`` or ``train2017`` means, or UNSPLIT."""
    for split, spellings in SPLIT_NAMES.items():
        if re.fullmatch(f"({'|'.join(spellings)}){_SPLIT_ENDING}", name, re.I):
            return split
    return UNSPLIT


def find_folders(root: Path) -> tuple[str, list[Folders]]:
    """A description of the layout, and its folders. Failing all else, ``root`` is the one."""
    images, masks = _pick(root, _IMAGE_FOLDERS), _pick(root, _MASK_FOLDERS)
    folders = []
    for split, spellings in SPLIT_NAMES.items():
        if found := _find_split(root, spellings, images, masks):
            folders.append(Folders(split, *found))
            continue
        # A less usual name counts only where it leads to both photographs and masks.
        names = [name for folder in (root, images) for name in subfolders(folder)]
        for name in dict.fromkeys(name for name in names if split_named(name) == split):
            found = _find_split(root, (name,), images, masks)
            if found and (found[0] != found[1] or _holds_namesakes(found[0])):
                folders.append(Folders(split, *found))
    # Beside images/ and masks/, a folder such as test/ may hold anything.
    if images and masks and all(photos == labels for _, photos, labels in folders):
        return f"{images.name}/, {masks.name}/", [Folders(UNSPLIT, images, masks)]
    if not folders:
        return "one folder", [Folders(UNSPLIT, root, root)]
    name = _describe(root, folders[0])
    if images and masks and folders[0].split != "train" and list_images(images):
        folders.append(Folders("train", images, masks))
    return name, folders


def find_affixed(root: Path) -> list[Folders]:
    """Pairs of folders such as ``walls_images`` and ``walls_masks``, or ``Images-Test``."""
    kinds: tuple[dict[tuple[str, ...], Path], ...] = {}, {}
    for folder in subfolders(root).values():
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", folder.name).lower())
        # In "image_masks" the masks are meant.
        for found, names in ((kinds[1], _MASK_FOLDERS), (kinds[0], _IMAGE_FOLDERS)):
            if set(words) & set(names) and list_files(folder, MASK_SUFFIXES, recursive=True):
                found[tuple(word for word in words if word not in names)] = folder
                break
    photos, labels = kinds
    if len(photos) == len(labels) == 1:
        labels = dict(zip(photos, labels.values(), strict=True))
    return [
        Folders(next(filter(None, map(split_named, words)), UNSPLIT), folder, labels[words])
        for words, folder in photos.items()
        if words in labels
    ]


def subfolders(folder: Path | None) -> dict[str, Path]:
    """By their names in lower case."""
    paths = sorted(folder.iterdir()) if folder else []
    return {path.name.lower(): path for path in paths if path.is_dir() and not is_stray(path)}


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
    if own and len(affixed := find_affixed(own)) == 1:
        return affixed[0].photos, affixed[0].labels
    # Half a split is kept too, so that its files are named as unpaired.
    half = own or next((folder for pair in candidates for folder in pair if folder), None)
    return (half, half) if half else None


def _holds_namesakes(folder: Path) -> bool:
    stems = [path.stem for path in list_files(folder, MASK_SUFFIXES, recursive=True)]
    return len({MASK_ENDING.sub("", stem) for stem in stems}) < len(stems)


def _describe(root: Path, folders: Folders) -> str:
    split = re.compile("|".join(sorted(SPLIT_NAMES[folders.split], reverse=True)), re.I)
    paths = (f"{folder.relative_to(root).as_posix()}/" for folder in folders[1:])
    return ", ".join(dict.fromkeys(split.sub("{split}", path, count=1) for path in paths))


def _pick(folder: Path | None, names: Iterable[str]) -> Path | None:
    """The one subfolder that has any of these names."""
    inner = subfolders(folder)
    found = [inner[name] for name in names if name in inner]
    if len(found) > 1:  # annotations/ and labels/ often hold only JSON or text
        found = [path for path in found if list_files(path, MASK_SUFFIXES, recursive=True)]
    if len(found) > 1:
        raise FGOSError(
            f"{folder} has both {found[0].name}/ and {found[1].name}/, which mean the same here. "
            "Merge them, or rename the one that is not to be used."
        )
    return found[0] if found else None
