"""Which photographs are worth trying to align, found without trying each.

Every keypoint is filed under a word and kept as 128 bits, both from fixed random directions, so
nothing is learned and a photograph's sketch never changes. Keypoints are compared only within a
word. A photograph is a candidate if its matches agree on one turn, zoom and shift.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ..measurement.regions import ranges
from .features import Features, describe, smooth

SKETCHED = 2800  # keypoints
LETTERS = 256  # a word has two
WORDS = LETTERS**2
ASKED_WORDS = 10  # a keypoint is filed under its nearest word, and looked for under this many
MAX_COMPARED = 200  # under one word: what is that common tells little
MAX_BITS_APART = 40
NEIGHBOURS = 12  # of one keypoint, over all photographs
TURNS, ZOOMS = 18, 16  # bins of 20 degrees, and of half an octave
CHECKED = 30  # photographs whose matches are checked for agreement
MIN_AGREEING = 4

KEYPOINT = np.dtype([("word", "<u2"), ("bits", "<u8", 2), ("xy", "<f2", 2), ("pose", "<f2", 2)])


@cache
def directions() -> np.ndarray:
    """(128, 3 * 128) at random, stretched so that keypoints fall evenly among them.

    The legacy generator gives the same numbers in every NumPy.
    """
    random = np.random.RandomState(0)
    grain = sum(sigma * smooth(random.standard_normal((256, 256)), sigma) for sigma in (1, 2, 4))
    wall = np.dstack(3 * [128 + 30 * grain]).clip(0, 255).astype(np.uint8)
    variances, axes = np.linalg.eigh(np.cov(describe(wall).descriptors.T))
    whitening = axes * (variances + variances.mean() / 10) ** -0.4 @ axes.T
    turns = [np.linalg.qr(random.standard_normal((128, 128)))[0] for _ in range(3)]
    return (whitening @ np.hstack(turns)).astype(np.float32)


def _letters(along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 5) signed directions that (N, 128) lie most along, in no order, and how far."""
    best = np.argpartition(-np.abs(along), 5, axis=1)[:, :5]
    reach = np.take_along_axis(along, best, axis=1)
    return 2 * best + (reach > 0), np.abs(reach)


def _encode(features: Features, words: int) -> tuple[np.ndarray, np.ndarray]:
    """The (N,) sketch, and the (N, words) nearest words of its keypoints."""
    descriptors = features.descriptors[:SKETCHED].astype(np.float32)
    descriptors -= descriptors.sum(axis=0) / max(len(descriptors), 1)
    along, *for_letters = np.hsplit(descriptors @ directions(), 3)
    (first, first_reach), (second, second_reach) = map(_letters, for_letters)
    spelled = (first[:, :, None] * LETTERS + second[:, None]).reshape(-1, 25)
    reach = (first_reach[:, :, None] + second_reach[:, None]).reshape(-1, 25)
    nearest = np.take_along_axis(spelled, np.argsort(-reach, axis=1)[:, :words], axis=1)
    keypoints = np.empty(len(along), KEYPOINT)
    keypoints["word"] = nearest[:, 0]
    keypoints["bits"] = np.packbits(along > 0, axis=1).view("<u8")
    keypoints["xy"] = features.points[:SKETCHED] / max(features.shape)
    keypoints["pose"] = features.poses[:SKETCHED]
    return keypoints, nearest


def sketch(features: Features) -> np.ndarray:
    """(N,) of ``KEYPOINT``: what an index needs of a photograph, in 73 kB at most."""
    return _encode(features, 1)[0]


@dataclass(frozen=True)
class Candidate:
    photograph: int  # its place among the index's sketches
    agreeing: int  # keypoints


class Index:
    def __init__(self, sketches: Sequence[np.ndarray]) -> None:
        self._count = len(sketches)
        self._keypoints = np.frombuffer(b"".join(each.data for each in sketches), KEYPOINT)
        self._owner = np.repeat(np.arange(self._count, dtype=np.int32), list(map(len, sketches)))
        words = np.ascontiguousarray(self._keypoints["word"])
        self._by_word = np.argsort(words, kind="stable")
        self._bits = self._keypoints["bits"].take(self._by_word, axis=0)
        self._sizes = np.bincount(words, minlength=WORDS)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def candidates(self, features: Features, but: int = -1) -> list[Candidate]:
        """The photographs that may overlap this one, likeliest first."""
        own, words = _encode(features, ASKED_WORDS)
        asking, found = self._matches(own, words, but)
        owner, other, own = self._owner[found], self._keypoints[found], own[asking]

        zoom, turn = (other["pose"].astype(np.float32) - own["pose"]).T
        turn = (turn * TURNS // 360).astype(int) % TURNS
        zoom = (2 * zoom + ZOOMS / 2).clip(0, ZOOMS - 1).astype(int)
        shape = self._count, TURNS, ZOOMS
        votes = np.bincount(np.ravel_multi_index((owner, turn, zoom), shape), None, np.prod(shape))
        # A window of two bins by two holds a cluster that straddles their edges.
        votes = votes.reshape(shape)
        votes = votes + np.roll(votes, -1, axis=1)
        votes = votes + np.roll(votes, -1, axis=2)
        # Chance matches are spread over all turns.
        chance = votes.mean(axis=1, keepdims=True)
        lead = ((votes - chance) / np.sqrt(chance + 1)).reshape(self._count, TURNS * ZOOMS)

        candidates = []
        for photograph in np.argsort(-lead.max(axis=1), kind="stable")[:CHECKED].tolist():
            best_turn, best_zoom = divmod(lead[photograph].argmax(), ZOOMS)
            alike = owner == photograph
            alike &= ((turn - best_turn) % TURNS < 2) & ((zoom - best_zoom) % ZOOMS < 2)
            agreeing = _agreeing(
                own["xy"][alike], other["xy"][alike], (best_zoom + 1 - ZOOMS / 2) / 2
            )
            if agreeing >= MIN_AGREEING:
                candidates.append(Candidate(photograph, agreeing))
        return sorted(candidates, key=lambda candidate: -candidate.agreeing)

    def _matches(
        self, own: np.ndarray, words: np.ndarray, but: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The places (M,) in a sketch and in the index of keypoints that are alike."""
        sizes = self._sizes[words].clip(max=MAX_COMPARED)
        filed = ranges(self._starts[words].ravel(), sizes.ravel())
        asking = np.repeat(np.arange(len(own)), sizes.sum(axis=1))
        bits = np.repeat(own["bits"], sizes.sum(axis=1), axis=0)
        differing = np.bitwise_count(bits ^ self._bits.take(filed, axis=0))
        apart = differing[:, 0] + differing[:, 1]
        near = np.flatnonzero(apart <= MAX_BITS_APART)
        near = near[self._owner[self._by_word[filed[near]]] != but]
        near = near[np.argsort(asking[near] * 256 + apart[near], kind="stable")]
        rank = np.arange(len(near)) - np.searchsorted(asking[near], asking[near])
        near = near[rank < NEIGHBOURS]
        return asking[near], self._by_word[filed[near]]


def _agreeing(own: np.ndarray, other: np.ndarray, octaves: float) -> int:
    """How many distinct places one turn, shift and zoom of about ``octaves`` brings together."""
    if len(own) < MIN_AGREEING:
        return 0
    own, other = own.astype(np.float32), other.astype(np.float32)
    close, wide = (own, other) if octaves < 0 else (other, own)
    tolerance = 0.02 * 2 ** -abs(octaves)
    matrix, inliers = cv2.estimateAffinePartial2D(close, wide, None, cv2.RANSAC, tolerance, 300)
    if matrix is None or abs(np.log2(np.hypot(*matrix[0, :2]) + 1e-9) + abs(octaves)) > 1:
        return 0
    agreeing = inliers.ravel() > 0
    return min(len(np.unique(xy[agreeing].view(np.int64))) for xy in (wide, close))
