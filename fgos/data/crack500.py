"""Crack500 as two repositories on GitHub hold it between them.

guoguolord/CrackDataset has the training crops, cut again into train/ and val/.
duanweiwe/MedT_Crack_Seg has the official validation and test crops, and part of the rest.
"""

from pathlib import Path

from .folder_names import Folders

REPOSITORIES = ("CrackDataset", "MedT_Crack_Seg")
UNLABELLED = tuple(f"20160307_164143_641_{top}" for top in (1, 361, 721, 1081))  # in the second


def find_mirrors(root: Path) -> list[Folders]:
    """Their folders: merged in ``root``, or in clones or ``crack500`` folders within it."""
    clones = [path for name in REPOSITORIES for path in sorted(root.glob(f"{name}*"))]
    places = [root] + [
        path
        for parent in (root, *clones)
        for path in sorted(parent.glob("*"))
        if path.name.lower() == "crack500"
    ]
    recut = [
        Folders("train", place / photos, place / labels)
        for place in places
        if (place / "train").is_dir() and (place / "label").is_dir()
        for photos, labels in (("train", "label"), ("val", "val_label"))
        if (place / photos).is_dir() and (place / labels).is_dir()
    ]
    official = [
        Folders(split, place / split / "img", place / split / "labelcol")
        for place in places
        for split in (("val", "test") if recut else ("train", "val", "test"))
        if (place / split / "img").is_dir() and (place / split / "labelcol").is_dir()
    ]
    return recut + official
