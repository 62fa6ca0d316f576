"""Which photographs of two visits show the same place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from .alignment import Alignment, align
from .features import Features
from .warp import inside, lattice

CANDIDATES = 5
INDEXED_KEYPOINTS = 800
NEIGHBOURS = 6
# A photograph gets a further partner for this share of it that no other shows.
MIN_GAIN = 0.15


@dataclass(frozen=True)
class Pair:
    before: int
    after: int
    alignment: Alignment


def _votes(asking: list[Features], asked: list[Features]) -> np.ndarray:
    """(asking, asked) likenesses, from one search tree over the keypoints of all that are asked."""
    votes = np.zeros((len(asking), len(asked)))
    indexed = [each.descriptors[:INDEXED_KEYPOINTS] for each in asked]
    owner = np.repeat(np.arange(len(asked)), list(map(len, indexed)))
    if len(owner) <= NEIGHBOURS:
        return votes
    cv2.setRNGSeed(0)  # the trees are random
    descriptors = np.concatenate(indexed).astype(np.float32)
    index = cv2.flann.Index(descriptors, {"algorithm": 1, "trees": 4})
    for row, each in zip(votes, asking, strict=True):
        if len(each.descriptors):
            query = each.descriptors[:INDEXED_KEYPOINTS].astype(np.float32)
            nearest, distance = index.knnSearch(query, NEIGHBOURS, params={"checks": 96})
            # What many photographs have, like a bolt or a marker, is no nearer than the rest.
            lead = (1 - distance / (distance[:, -1:] + 1)) ** 3
            row += np.bincount(owner[nearest.ravel().astype(int)], lead.ravel(), len(asked))
    return votes


def shortlist(before: list[Features], after: list[Features]) -> list[tuple[int, int]]:
    """The few pairs of each photograph that are worth aligning, likeliest first."""
    votes = _votes(before, after) + _votes(after, before).T
    listed = np.zeros(votes.shape, bool)
    for axis in (0, 1):
        best = np.argsort(-votes, axis=axis, kind="stable")
        np.put_along_axis(
            listed, best.take(range(min(CANDIDATES, votes.shape[axis])), axis), True, axis
        )
    order = np.argsort(-votes[listed], kind="stable")
    return [(first, second) for first, second in np.argwhere(listed)[order].tolist()]


def pair_photographs(
    before: list[Features],
    after: list[Features],
    track: Callable[[list[tuple[int, int]]], Iterable[tuple[int, int]]] = iter,
) -> list[Pair]:
    """Each photograph with the one most like it, and with any that show the rest of it."""
    points = [[lattice(each.shape, 16) for each in visit] for visit in (before, after)]
    lacking = [np.ones((len(visit), 16, 16), bool) for visit in (before, after)]
    pairs = []
    for first, second in track(shortlist(before, after)):
        both = lacking[0][first], lacking[1][second]
        if max(each.mean() for each in both) < MIN_GAIN:
            continue
        if (alignment := align(before[first], after[second])) is None:
            continue
        shown = (
            inside(alignment.warp.forward(points[0][first]), after[second].shape),
            inside(alignment.warp.backward(points[1][second]), before[first].shape),
        )
        if any(
            own.all() or (own & new).mean() >= MIN_GAIN
            for own, new in zip(both, shown, strict=True)
        ):
            pairs.append(Pair(first, second, alignment))
            for own, new in zip(both, shown, strict=True):
                own &= ~new
    return sorted(pairs, key=lambda pair: (pair.before, pair.after))
