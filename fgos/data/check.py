"""Checking a dataset before any compute is spent on it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size, count_pages, image_size, page_note
from ..io.images import read_picture
from ..io.listing import some
from ..io.marks import IGNORE_OPTION, INVERT_OPTION
from ..io.mask_values import Census
from ..io.masks import (
    IGNORE,
    load_mask,
    read_mask,
    resize_mask,
    size_mismatch,
)
from .catalog import Contents
from .layouts import Pair, Problem
from .leaks import find_leaks, fingerprint
from .splits import split_hash

FORMAT_VERSION = 1
_DEFAULT_SIZE = (256, 256)  # that the configs resize to


@dataclass
class _Mask:
    size: Size
    encoding: str
    foreground: int  # pixels
    labelled: int

    @property
    def share(self) -> float:
        return self.foreground / max(1, self.labelled)


@dataclass
class Findings:
    census: Census
    masks: dict[Pair, _Mask] = field(default_factory=dict)
    fingerprints: dict[Pair, np.ndarray] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def full_check(
    contents: Contents,
    mask_options: dict[str, Any],
    progress: Callable[[list[Pair]], Iterable[Pair]] = iter,
) -> dict[str, Any]:
    """Decode every file, and return the report that ``fgos check --json`` writes."""
    found = Findings(Census(mask_options), errors=list(contents.problems))
    every = contents.pairs()
    for pair in progress(every):
        examine(pair, mask_options, found, masks=True, images=True)
    judge_values(found)
    for split, pairs in contents.splits.items():
        judge_masks(split, pairs, mask_options, found)
    found.warnings.extend(find_leaks(contents.splits, found.fingerprints))
    found.warnings += judge_resizing(_DEFAULT_SIZE, mask_options, found)
    judge_counts(contents, found)
    return {
        "format_version": FORMAT_VERSION,
        "root": str(contents.root),
        "dataset": contents.source.folder or None,
        "layout": contents.layout,
        "splits": {
            split: {"origin": contents.origins[split], **_summarise(pairs, found)}
            for split, pairs in contents.splits.items()
        },
        "errors": [_as_json(problem) for problem in found.errors],
        "warnings": [_as_json(problem) for problem in found.warnings],
    }


def examine(
    pair: Pair, options: dict[str, Any], found: Findings, *, masks: bool, images: bool
) -> int:
    """Record what is wrong with a pair, decoding the kinds asked for. Returns its pixel count."""
    sizes: dict[Path, tuple[int, ...]] = {}
    try:
        sizes[pair.image] = image_size(pair.image)
        if images:
            picture = read_picture(pair.image)
            found.fingerprints[pair] = fingerprint(picture.pixels)
            found.warnings += _noted("image_note", pair.image, picture.notes)
        elif pair.image.suffix.lower() in (".tif", ".tiff"):
            found.warnings += _noted("image_note", pair.image, page_note(count_pages(pair.image)))
    except FGOSError as error:
        found.errors.append(Problem("unreadable_image", str(error), (pair.image,)))
    try:
        if masks or pair.mask.suffix.lower() == ".mat":
            loaded = load_mask(pair.mask, **options)
            mask, encoding = loaded.labels, loaded.encoding
            found.census.add(pair.mask, loaded)
            found.warnings += _noted("mask_note", pair.mask, loaded.notes)
            labelled = int(np.count_nonzero(mask != IGNORE))
            foreground = int(np.count_nonzero(mask)) - (mask.size - labelled)
            size = mask.shape[0], mask.shape[1]
            found.masks[pair] = _Mask(size, encoding, foreground, labelled)
        else:
            size = image_size(pair.mask)
        sizes[pair.mask] = size
    except FGOSError as error:
        found.census.add(pair.mask, error)
        found.errors.append(Problem("unreadable_mask", str(error), (pair.mask,)))
    if len(set(sizes.values())) > 1:
        message = size_mismatch(pair.image, sizes[pair.image], pair.mask, sizes[pair.mask])
        found.errors.append(Problem("size_mismatch", message, (pair.image, pair.mask)))
    return int(np.prod(sizes.get(pair.mask, 0)))


def judge_values(found: Findings) -> None:
    """Find masks that are each clear, but do not agree on what is crack."""
    try:
        found.warnings += [Problem("mask_values", message) for message in found.census.judge()]
    except FGOSError as error:
        found.errors.insert(0, Problem("mask_values", str(error)))


def judge_masks(split: str, pairs: list[Pair], options: dict[str, Any], found: Findings) -> None:
    """Find the faults that only show over a whole split."""
    masks = {pair.mask: found.masks[pair] for pair in pairs if pair in found.masks}
    empty = tuple(path for path, mask in masks.items() if not mask.foreground)
    if empty and len(empty) == len(masks):
        fix = "Export them again with cracks as white on black."
        if options["ignore_255"]:
            fix = f"If 255 marks the cracks, drop {IGNORE_OPTION}."
        message = f"The {split} masks are all empty, such as {empty[0]}. {fix}"
        # A few crack-free photographs can make up a small held-out split by chance.
        fatal = split in ("train", "trainval", "all") or len(empty) >= 5
        (found.errors if fatal else found.warnings).append(Problem("all_empty", message, empty))
    elif empty:
        message = (
            f"{len(empty)} of {len(masks)} {split} masks are empty, such as {empty[0]}. "
            "That is right only for photographs without cracks."
        )
        found.warnings.append(Problem("empty_masks", message, empty))

    if options["num_classes"] > 2:
        return
    full = tuple(path for path, mask in masks.items() if mask.share > 0.5)
    if len(full) > len(masks) / 2:
        message = (
            f"{len(full)} of {len(masks)} {split} masks look inverted: {full[0]} is "
            f"{masks[full[0]].share:.0%} crack. "
        ) + (
            f"If cracks are white on black, drop {INVERT_OPTION}."
            if options["invert"]
            else f"If cracks are black on white, set {INVERT_OPTION}."
        )
        found.errors.append(Problem("inverted", message, full))
        return
    for path in full:
        share = masks[path].share
        message = (
            f"{path} looks inverted: it is {share:.0%} crack, unlike the other masks. "
            "Invert this file, or remove the pair."
        )
        # A close-up can be half crack, but hardly more.
        problems = found.errors if share > 0.75 else found.warnings
        problems.append(Problem("inverted", message, (path,)))


def judge_resizing(size: Size, options: dict[str, Any], found: Findings) -> list[Problem]:
    """Find cracks so thin, in photographs so large, that resizing to ``size`` erases them."""
    cracked = [pair for pair, mask in found.masks.items() if mask.foreground]
    kept = {}
    for pair in cracked[:: len(cracked) // 12 + 1]:
        small = resize_mask(read_mask(pair.mask, **options), size)
        kept[pair.mask] = np.mean((small > 0) & (small != IGNORE)) / found.masks[pair].share
    if not kept or np.median(list(kept.values())) > 0.25:
        return []
    worst = min(kept, key=kept.__getitem__)
    message = (
        f"Resizing to {size[1]}x{size[0]} erases most cracks: {worst} keeps {kept[worst]:.0%} of "
        "its own. Train on crops instead, with --dataset u_folder_crops, "
        "or cut the photographs and masks into tiles."
    )
    return [Problem("too_thin", message, (worst,))]


def judge_counts(contents: Contents, found: Findings) -> None:
    source, total = contents.source, sum(map(len, contents.splits.values()))
    if total and "train" not in contents.splits:
        message = "There is no train split, which training needs. Add photographs."
        found.warnings.append(Problem("missing_split", message))
    elif total and "val" not in contents.splits:
        message = (
            "There are too few photographs to spare some for validation, so all are trained on. "
            "Add more, to learn how a model does on photographs that it has not seen."
        )
        found.warnings.append(Problem("missing_split", message))
    found.warnings += contents.warnings
    if contents.unlisted:
        files = tuple(pair.image for pair in contents.not_listed)
        message = f"{len(files)} pairs are in no split list, and are not used: {some(files)}."
        found.warnings.append(Problem("unlisted", message, files))
    if source.pairs not in (None, total):
        message = (
            f"{source.folder} has {source.pairs} pairs and this copy {total}, so its scores "
            "cannot be compared with published ones."
        )
        found.warnings.append(Problem("incomplete", message))


def _summarise(pairs: list[Pair], found: Findings) -> dict[str, Any]:
    masks = [found.masks[pair] for pair in pairs if pair in found.masks]
    labelled = max(1, sum(mask.labelled for mask in masks))
    return {
        "pairs": len(pairs),
        "groups": len({pair.group for pair in pairs}),
        "split_hash": split_hash(pairs),
        "sizes": dict(Counter(f"{m.size[1]}x{m.size[0]}" for m in masks).most_common()),
        "mask_encodings": dict(Counter(mask.encoding for mask in masks).most_common()),
        "crack_percent": 100 * sum(mask.foreground for mask in masks) / labelled,
    }


def _noted(kind: str, path: Path, notes: list[str]) -> list[Problem]:
    return [Problem(kind, f"{path}: {note}", (path,)) for note in notes]


def _as_json(problem: Problem) -> dict[str, Any]:
    return {**problem._asdict(), "files": [str(path) for path in problem.files]}
