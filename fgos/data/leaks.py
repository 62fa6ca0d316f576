"""Finding one photograph in two splits, even resized, recompressed, mirrored or turned."""

from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from ..io.images import resize_image
from .layouts import Pair, Problem
from .splits import Splits

_SIDE = 32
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
                f"{first} {a.image} and {second} {b.image} look like one photograph, which "
                f"flatters {second} scores. Unless the split is an official one, remove one."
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
