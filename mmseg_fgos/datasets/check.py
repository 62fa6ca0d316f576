"""Checking a dataset before any compute is spent on it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.logging import MMLogger

from ..errors import FGOSError
from .augment import CrackAugment
from .catalog import Contents
from .folders import CrackFolderDataset, raise_problems
from .images import Size, image_size, read_image
from .layouts import Pair, Problem
from .leaks import find_leaks, fingerprint
from .masks import IGNORE, IGNORE_OPTION, INVERT_OPTION, decode_mask, read_mask, resize_mask
from .splits import split_hash
from .transforms import size_mismatch

__all__ = ["quick_check"]

FORMAT_VERSION = 1
_QUICK_PIXELS = 2e8  # of masks, a few seconds' decoding
_QUICK_MASKS = 32  # decoded whatever their size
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
class _Findings:
    masks: dict[Pair, _Mask] = field(default_factory=dict)
    fingerprints: dict[Pair, np.ndarray] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def quick_check(dataset: Any, training: bool = True) -> None:
    """Raise FGOSError if training on this dataset would fail or learn nothing.

    Reads every header, and every mask unless there are very many. Looks inside MMEngine's
    wrappers, and passes datasets that are not this package's. Without ``training`` the set is
    only to be scored, so it may be free of cracks, and one odd mask does not stop it.
    """
    if not isinstance(dataset, CrackFolderDataset):
        for inner in getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]:
            if inner is not None:
                quick_check(inner, training)
        return
    found = _Findings()
    pairs, pixels = dataset.pairs, 0
    for number, index in enumerate(np.random.default_rng(0).permutation(len(pairs))):
        decode = number < _QUICK_MASKS or pixels < _QUICK_PIXELS
        pixels += _examine(pairs[index], dataset.mask_options, found, masks=decode, images=False)
    _judge_masks(dataset.split, pairs, dataset.mask_options, found)
    for step in dataset.pipeline.transforms:
        if isinstance(step, CrackAugment) and not step.crop:
            found.errors += _judge_resizing(step.size, dataset.mask_options, found)
    for problem in [] if training else list(found.errors):
        odd_one = problem.kind == "inverted" and len(problem.files) <= len(found.masks) / 2
        if odd_one or problem.kind == "all_empty":
            found.errors.remove(problem)
            found.warnings.append(problem)
    raise_problems(dataset.data_root, found.errors)
    if dataset.split == "train":
        _judge_counts(dataset.contents, found)
    for problem in found.warnings:
        MMLogger.get_current_instance().warning(problem.message)


def full_check(
    contents: Contents,
    mask_options: dict[str, Any],
    progress: Callable[[list[Pair]], Iterable[Pair]] = iter,
) -> dict[str, Any]:
    """Decode every file, and return the report that ``fgos check --json`` writes."""
    found = _Findings(errors=list(contents.problems))
    every = [pair for pairs in contents.splits.values() for pair in pairs]
    for pair in progress(every):
        _examine(pair, mask_options, found, masks=True, images=True)
    for split, pairs in contents.splits.items():
        _judge_masks(split, pairs, mask_options, found)
    found.warnings.extend(find_leaks(contents.splits, found.fingerprints))
    found.warnings += _judge_resizing(_DEFAULT_SIZE, mask_options, found)
    _judge_counts(contents, found)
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


def _examine(
    pair: Pair, options: dict[str, Any], found: _Findings, *, masks: bool, images: bool
) -> int:
    """Record what is wrong with a pair, decoding the kinds asked for. Returns its pixel count."""
    sizes: dict[Path, tuple[int, ...]] = {}
    try:
        sizes[pair.image] = image_size(pair.image)
        if images:
            found.fingerprints[pair] = fingerprint(read_image(pair.image))
    except FGOSError as error:
        found.errors.append(Problem("unreadable_image", str(error), (pair.image,)))
    try:
        if masks or pair.mask.suffix.lower() == ".mat":
            mask, encoding = decode_mask(pair.mask, **options)
            labelled = int(np.count_nonzero(mask != IGNORE))
            foreground = int(np.count_nonzero(mask)) - (mask.size - labelled)
            size = mask.shape[0], mask.shape[1]
            found.masks[pair] = _Mask(size, encoding, foreground, labelled)
        else:
            size = image_size(pair.mask)
        sizes[pair.mask] = size
    except FGOSError as error:
        found.errors.append(Problem("unreadable_mask", str(error), (pair.mask,)))
    if len(set(sizes.values())) > 1:
        message = size_mismatch(pair.image, sizes[pair.image], pair.mask, sizes[pair.mask])
        found.errors.append(Problem("size_mismatch", message, (pair.image, pair.mask)))
    return int(np.prod(sizes.get(pair.mask, 0)))


def _judge_masks(split: str, pairs: list[Pair], options: dict[str, Any], found: _Findings) -> None:
    """Find the faults that only show over a whole split."""
    masks = {pair.mask: found.masks[pair] for pair in pairs if pair in found.masks}
    empty = tuple(path for path, mask in masks.items() if not mask.foreground)
    if empty and len(empty) == len(masks):
        fix = "Export them again with cracks as white on black."
        if options["ignore_255"]:
            fix = f"If 255 marks the cracks, drop {IGNORE_OPTION}."
        message = f"The {split} masks are all empty, such as {empty[0]}. {fix}"
        # A few crack-free photographs can make up a small held-out split by chance.
        fatal = split in ("train", "all") or len(empty) >= 5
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


def _judge_resizing(size: Size, options: dict[str, Any], found: _Findings) -> list[Problem]:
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
        "its own. Train on crops instead, with --dataset plus_folder_crops, "
        "or cut the photographs and masks into tiles."
    )
    return [Problem("too_thin", message, (worst,))]


def _judge_counts(contents: Contents, found: _Findings) -> None:
    source, total = contents.source, sum(map(len, contents.splits.values()))
    for split in ("train", "val"):
        if total and split not in contents.splits:
            message = f"There is no {split} split, which training needs. Add photographs."
            found.warnings.append(Problem("missing_split", message))
    found.warnings += contents.unpaired
    if contents.unlisted:
        message = f"{contents.unlisted} pairs are in no split list, and are not used."
        found.warnings.append(Problem("unlisted", message))
    if source.pairs not in (None, total):
        message = (
            f"{source.folder} has {source.pairs} pairs and this copy {total}, so its scores "
            "cannot be compared with published ones."
        )
        found.warnings.append(Problem("incomplete", message))


def _summarise(pairs: list[Pair], found: _Findings) -> dict[str, Any]:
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


def _as_json(problem: Problem) -> dict[str, Any]:
    return {**problem._asdict(), "files": [str(path) for path in problem.files]}
