"""Finding one photograph in two splits, even resized, recompressed, mirrored or turned."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.images import read_image, resize_image
from .layouts import Pair, Problem
from .splits import Splits

_SIDE = 32
_THREADS = 4
_SAME = 0.9  # correlation between fingerprints


def fingerprint(image: np.ndarray) -> np.ndarray:
    """The texture of a uint8 (H, W, 3) photograph: float32 (32, 32), of length 1 or 0."""
    grey = resize_image(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE)).astype(np.float32)
    # Shading, and one dark line across the middle, are common to unrelated photographs. Removing
    # the first and limiting the second leaves the texture, which is not.
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 1.5)
    limit = max(1.0, 2 * float(np.median(np.abs(detail))))
    detail = detail.clip(-limit, limit)
    detail -= detail.mean()
    return detail / max(float(np.linalg.norm(detail)), 1e-3)


def find_leaks(splits: Splits, fingerprints: dict[Pair, np.ndarray]) -> Iterator[Problem]:
    for (first, ours), (second, theirs) in combinations(splits.items(), 2):
        for a, b in _look_alike(ours, theirs, fingerprints):
            message = (
                f"{first} {a.image} and {second} {b.image} look like one photograph. "
                "Training leaves such a copy out, except from the splits of a public set."
            )
            yield Problem("same_photograph", message, (a.image, b.image))

        groups = {pair.group for pair in ours}, {pair.group for pair in theirs}
        shared = sorted(groups[0] & groups[1])
        # Plain names that mostly repeat only show that each split is numbered from the start.
        cropped = any(pair.group != pair.image.stem for pair in theirs if pair.group in shared)
        if shared and (cropped or len(shared) <= min(map(len, groups)) / 2):
            message = (
                f"By their names, {first} and {second} both hold parts of {', '.join(shared[:10])}"
                f"{' and others' if len(shared) > 10 else ''}. Unless the split is an official "
                "one, keep the crops of a photograph in one split."
            )
            files = tuple(pair.image for pair in ours + theirs if pair.group in shared)
            yield Problem("same_source", message, files)


def find_copies(pairs: list[Pair], held_out: list[Pair]) -> dict[Pair, Pair]:
    """Those of ``pairs`` that show a held-out photograph again, each with that one."""
    if not held_out:
        return {}
    every = pairs + held_out
    with ThreadPoolExecutor(_THREADS) as pool:
        found = dict(zip(every, pool.map(_fingerprint_of, every), strict=True))
    readable = {pair: each for pair, each in found.items() if each is not None}
    return {copy: original for original, copy in _look_alike(held_out, pairs, readable)}


def _fingerprint_of(pair: Pair) -> np.ndarray | None:
    status = pair.image.stat()
    return _read_fingerprint(pair.image, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=2**15)  # a run builds its datasets several times
def _read_fingerprint(path: Path, size: int, changed: int) -> np.ndarray | None:
    try:
        return fingerprint(read_image(path))
    except FGOSError:  # the check of the files names it
        return None


def _look_alike(
    ours: list[Pair], theirs: list[Pair], fingerprints: dict[Pair, np.ndarray]
) -> Iterator[tuple[Pair, Pair]]:
    ours, theirs = ([pair for pair in pairs if pair in fingerprints] for pairs in (ours, theirs))
    if not ours:
        return
    known = np.stack([fingerprints[pair].ravel() for pair in ours])
    for pair in theirs:
        sides = fingerprints[pair], fingerprints[pair].T
        views = np.stack([np.rot90(side, turns).ravel() for side in sides for turns in range(4)])
        likeness = (known @ views.T).max(axis=1)
        if likeness.max() > _SAME:
            yield ours[int(likeness.argmax())], pair
