"""The quick check of a registered dataset, before any compute is spent on it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from mmengine.logging import MMLogger

from fgos.data import catalog
from fgos.data.check import (
    Findings,
    examine,
    judge_counts,
    judge_masks,
    judge_resizing,
    judge_values,
)
from fgos.data.layouts import Problem
from fgos.data.leaks import find_leaks
from fgos.errors import FGOSError
from fgos.io.mask_values import Census
from fgos.io.masks import load_mask

from .augment import CrackAugment
from .folders import CrackFolderDataset, raise_problems

_QUICK_PIXELS = 2e8  # of masks, a few seconds' decoding
_QUICK_MASKS = 32  # decoded whatever their size
_SHOWN = 5  # warnings of one kind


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
    found = Findings(Census(dataset.mask_options))
    pairs, pixels = dataset.pairs, 0
    for number, index in enumerate(np.random.default_rng(0).permutation(len(pairs))):
        decode = number < _QUICK_MASKS or pixels < _QUICK_PIXELS
        pixels += examine(pairs[index], dataset.mask_options, found, masks=decode, images=False)
    _count_other_splits(dataset, found.census)
    judge_values(found)
    judge_masks(dataset.split, pairs, dataset.mask_options, found)
    for step in dataset.pipeline.transforms:
        if isinstance(step, CrackAugment) and not step.crop:
            found.errors += judge_resizing(step.size, dataset.mask_options, found)
    for problem in [] if training else list(found.errors):
        odd_one = problem.kind == "inverted" and len(problem.files) <= len(found.masks) / 2
        if odd_one or problem.kind == "all_empty":
            found.errors.remove(problem)
            found.warnings.append(problem)
    raise_problems(dataset.data_root, found.errors)
    if dataset.split in ("train", "trainval"):
        judge_counts(dataset.contents, found)
        found.warnings += _leaks(dataset)
    elif not training:
        found.warnings += dataset.contents.warnings
    warn = MMLogger.get_current_instance().warning
    kinds: Counter[str] = Counter()
    for problem in found.warnings:
        kinds[problem.kind] += 1
        if kinds[problem.kind] <= _SHOWN or problem.kind == "left_out":
            warn(problem.message)
        elif kinds[problem.kind] == _SHOWN + 1:
            warn(f'`fgos check "{dataset.data_root}"` lists more of this kind.')


def _leaks(dataset: CrackFolderDataset) -> Iterator[Problem]:
    for copy, original in dataset.copies.items():
        message = f"{copy.image} is not trained on: it looks like the held-out {original.image}."
        yield Problem("same_photograph", message, (copy.image, original.image))
    if dataset.contents.source is catalog.OWN:
        yield from find_leaks(dataset.contents.splits, fingerprints={})  # by their names


def _count_other_splits(dataset: CrackFolderDataset, census: Census) -> None:
    """A split may hold just one of the folder's classes, and then looks clear by itself."""
    own = set(dataset.pairs)
    others = [pair for pair in dataset.contents.pairs() if pair not in own]
    pixels = 0
    for pair in others[:: len(others) // _QUICK_MASKS + 1]:
        if pixels > _QUICK_PIXELS / 4:
            break
        with suppress(FGOSError):  # that split's own check names the file
            mask = load_mask(pair.mask, **dataset.mask_options)
            census.add(pair.mask, mask)
            pixels += mask.labels.size
