"""Naming what lies in a dataset's folder and is not used."""

from collections import defaultdict
from pathlib import Path

from ..io.listing import OTHER_KIND, LeftOut, describe_left_out, find_files, some
from ..io.masks import MASK_SUFFIXES
from .layouts import Problem


def find_left_out(root: Path, used: set[Path]) -> list[Problem]:
    """Warnings for the pictures under ``root`` besides ``used``, and for other files among them."""
    listing = find_files(root, MASK_SUFFIXES)
    in_use = {folder for path in used for folder in path.parents} | {root}
    folders: dict[Path, list[Path]] = defaultdict(list)
    loose: list[Path] = []
    for path in listing.files:
        if path not in used:
            unused = [folder for folder in path.parents if folder not in in_use]
            inside = [folder for folder in unused if folder.is_relative_to(root)]
            (folders[inside[-1]] if inside else loose).append(path)
    problems = [
        Problem(
            "left_out",
            f"{folder} is not used, nor its {len(files)} picture(s). If it is a split, name it "
            "train, val or test, and lay it out as the others.",
            (folder,),
        )
        for folder, files in folders.items()
        if folder != root / "work_dirs"
    ]
    if loose:
        message = f"{len(loose)} picture(s) are in no pair, and are not used: {some(loose)}."
        problems.append(Problem("left_out", message, tuple(loose)))

    # A README or a licence is expected beside the data, but not among the pictures.
    among = {path.parent for path in used} - {root}
    others: dict[str, list[LeftOut]] = defaultdict(list)
    for item in listing.left_out:
        if item.path.parent in among or (item.reason != OTHER_KIND and item.path.parent in in_use):
            others[item.reason].append(item)
    for items in others.values():
        (message,) = describe_left_out(items, shown=5)
        problems.append(Problem("left_out", message, tuple(item.path for item in items)))
    return problems
