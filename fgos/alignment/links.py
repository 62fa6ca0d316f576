"""Whether two photographs of one visit show the same piece of wall, and how they lie on each other.

A false join would hide a crack, so the test is stricter than that for two visits: most of the
overlap must match, out to its edges, and the wall itself must match as well as what is on it.
"""

from dataclasses import dataclass
from itertools import chain, islice

import cv2
import numpy as np

from ..errors import FGOSError
from ..measurement.homography import project
from .alignment import Alignment, proposals, refine
from .features import Features, shrink, smooth, texture
from .warp import UNMOVED, Warp, inside, lattice, resample

PATCHES_ACROSS = 18
MIN_PATCHES = 20
MIN_AGREEMENT, SURE_AGREEMENT = 0.5, 0.85
MIN_SPREAD = 0.7  # the share of the overlap that the matching patches enclose
QUICK_KEYPOINTS, KEPT_POINTS = 1100, 150

# Contrasts are of the finest detail, in the logarithm of brightness. A place is plain if it has
# this share of the overlap's usual contrast, and yet is not blank.
PLAIN_SHARE, BLANK_CONTRAST, PRINTED_CONTRAST = 0.25, 0.005, 0.3
MIN_PLAIN, MIN_PLAIN_LIKENESS = 0.03, 0.15

REPEAT_SIDE_PX, REPEAT_BLOCK_PX, REPEAT_LIKENESS = 400, 48, 0.55

# Of a photograph's longer side: a click's usual error, and more than a careful one can have.
CLICK_ERROR, MAX_CLICK_MISS = 0.003, 0.03

Shapes = tuple[tuple[int, int], tuple[int, int]]  # (H, W) of the first and of the second


@dataclass(frozen=True)
class Link:
    homography: np.ndarray  # from px of the first photograph to px of the second
    points: np.ndarray  # (N, 2, 2): places on the wall, each in the first and in the second
    error: float  # how far the ratio of their scales may be off, at about 95%
    rough: bool = False  # whether it rests on a person's clicks alone


def _hull(chosen: np.ndarray) -> float:
    return cv2.contourArea(cv2.convexHull(np.argwhere(chosen).astype(np.int32)))


def _detail(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The finest detail in the logarithm of brightness, and its contrast around each pixel."""
    log = np.log(grey.astype(np.float32) + 12)
    detail = smooth(log, 0.7) - smooth(log, 1.5)
    return detail, cv2.dilate(np.abs(detail), np.ones((5, 5)))


def _wall_matches(found: Alignment, first: Features, second: Features) -> bool:
    """Whether the plain parts match too. Cards, gauges, bolts and joints are bolder than walls."""
    own, own_contrast = _detail(resample(first.small(), first.shape, UNMOVED, found.frame)[0])
    pixels, seen = resample(second.small(), second.shape, found.warp, found.frame)
    other, other_contrast = _detail(pixels)
    contrast = np.maximum(own_contrast, other_contrast)
    bold = np.quantile(contrast[seen], 0.75)
    printed = cv2.dilate(contrast, np.ones((11, 11))) > PRINTED_CONTRAST
    plain = seen & ~printed & (contrast > BLANK_CONTRAST) & (contrast < PLAIN_SHARE * bold)
    if plain.sum() < MIN_PLAIN * seen.sum():
        return bool(printed[seen].mean() < 0.5)
    # The plainer half, since the faint edge of a white card is the same in both.
    plain &= contrast <= np.median(contrast[plain])
    return bool(np.corrcoef(own[plain], other[plain])[0, 1] >= MIN_PLAIN_LIKENESS)


def _confirmed(first: Features, second: Features, proposal: Warp) -> Alignment | None:
    found = refine(first, second, proposal, PATCHES_ACROSS, SURE_AGREEMENT)
    if (
        found is not None
        and len(found.anchors) >= MIN_PATCHES
        and found.agreement >= MIN_AGREEMENT
        and _hull(found.matched) >= MIN_SPREAD * _hull(found.tried)
        and _wall_matches(found, first, second)
    ):
        return found
    return None


def _repeats(features: Features, places: np.ndarray) -> bool:
    """Whether the photograph would join itself, moved from (N, 2) places, as wallpaper would."""
    pattern = texture(shrink(features.small(), REPEAT_SIDE_PX))
    size, last = REPEAT_BLOCK_PX, np.subtract(pattern.shape[::-1], REPEAT_BLOCK_PX)
    if last.min() < size:
        return False
    scale, twins = pattern.shape[1] / features.shape[1], []
    corners = places[len(places) // 8 :: -(-len(places) // 4)] * scale - size / 2
    for x, y in corners.clip(0, last).astype(int):
        block = pattern[y : y + size, x : x + size]
        likeness = cv2.matchTemplate(pattern, block, cv2.TM_CCOEFF_NORMED)
        # A groove is like itself all along, which makes one long peak and no second one.
        labels = cv2.connectedComponents((likeness > REPEAT_LIKENESS / 2).view(np.uint8))[1]
        likeness[labels == labels[y, x]] = 0
        if len(alike := np.argwhere(likeness > max(REPEAT_LIKENESS, 0.9 * likeness.max()))):
            twins.append((likeness.max(), *min(alike - (y, x), key=np.linalg.norm)))
    if len(twins) < 2:
        return False
    _, down, across = np.divide(max(twins), scale)
    moved = Warp(np.array([[1, 0, across], [0, 1, down], [0, 0, 1]]))
    return _confirmed(features, features, moved) is not None


def _link_of(found: Alignment) -> Link:
    chosen = np.random.default_rng(0).permutation(len(found.anchors))[:KEPT_POINTS]
    anchors = found.anchors[chosen]
    # What no homography explains, from a lens or a wall that is not flat, bends the scale too.
    bend = np.linalg.norm(found.warp.shifts[found.matched], axis=-1)
    reach = np.linalg.norm(anchors.std(axis=0))
    error = 4 * np.hypot(found.error_px, np.sqrt(np.mean(bend**2))) / reach
    points = np.stack([anchors, found.warp.forward(anchors)], axis=1)
    return Link(found.warp.homography, points, float(error))


def link(first: Features, second: Features) -> Link | None:
    """How two photographs overlap, or None unless they surely do."""
    # Most overlaps show in the first keypoints, which take a tenth of the time to match.
    quick = islice(proposals(first.thinned(QUICK_KEYPOINTS), second.thinned(QUICK_KEYPOINTS)), 1)
    for proposal in chain(quick, proposals(first, second)):
        if found := _confirmed(first, second, proposal):
            ambiguous = _repeats(first, found.anchors) or _repeats(
                second, found.warp.forward(found.anchors)
            )
            return None if ambiguous else _link_of(found)
    return None


def similarity(points: np.ndarray) -> np.ndarray:
    """(3, 3): the turn, zoom and shift that best take (N, 2, 2) places from first to second."""
    source, target = (points @ (1, 1j)).T
    # A plain fit would shrink a little, which adds up along a row of photographs.
    angle = np.angle(np.vdot(source - source.mean(), target))
    turn = np.exp(1j * angle) * target.std() / source.std()
    shift = target.mean() - turn * source.mean()
    return np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
    )


def _misses(matrix: np.ndarray, clicks: np.ndarray, shapes: Shapes) -> float:
    """The most by which it misses a pair of clicks, as a share of the wider view."""
    there = project(matrix, clicks[:, 0]) - clicks[:, 1]
    back = project(np.linalg.inv(matrix), clicks[:, 1]) - clicks[:, 0]
    return min(
        np.hypot(*miss.T).max() / max(shape)
        for miss, shape in zip((back, there), shapes, strict=True)
    )


def clicked_link(clicks: np.ndarray, shapes: Shapes) -> Link:
    """From (N, 2, 2) places that a person found in both. Two give a zoom, and four a tilt."""
    if not all(inside(clicks[:, n], shapes[n], -1).all() for n in (0, 1)):
        raise FGOSError("Each point must lie on its photograph.")
    # How far the points reach along their main direction, and across it.
    reach = np.min(
        [
            np.linalg.svd(clicks[:, n] - clicks[:, n].mean(axis=0))[1] / max(shapes[n])
            for n in (0, 1)
        ],
        axis=0,
    )
    if reach[0] < 12 * CLICK_ERROR:
        raise FGOSError("These points are too close together. Choose some that lie far apart.")
    matrix = similarity(clicks)
    if len(clicks) > 2 and reach[1] > 15 * CLICK_ERROR:
        matrix[:2] = np.linalg.lstsq(np.insert(clicks[:, 0], 2, 1, axis=1), clicks[:, 1])[0].T
        tilted = cv2.findHomography(clicks[:, 0], clicks[:, 1])[0] if len(clicks) > 3 else None
        if tilted is not None and _possible(tilted, shapes):
            matrix = tilted
    if not _possible(matrix, shapes) or _misses(matrix, clicks, shapes) > MAX_CLICK_MISS:
        raise FGOSError(
            "No flat surface fits these points. Check that each pair marks one spot in both "
            "photographs."
        )
    places = np.concatenate([clicks[:, 0], Warp(matrix).overlap(*shapes)[::40]])
    # Fewer than four points take both photographs to be at one angle to the wall.
    error = np.hypot(3 * CLICK_ERROR / reach[0], 0.05 if len(clicks) < 4 else 0.02)
    return Link(matrix, np.stack([places, project(matrix, places)], axis=1), float(error), True)


def _possible(matrix: np.ndarray, shapes: Shapes) -> bool:
    """Whether a camera could have moved so: no mirror, no horizon in view, no great stretch."""
    places = lattice(shapes[0], 4).reshape(-1, 2)
    if np.linalg.det(matrix) <= 0 or (places @ matrix[2, :2] + matrix[2, 2]).min() <= 0:
        return False
    most, least = np.median(Warp(matrix).stretch(places), axis=0)
    return bool(most < 4 * least)


def sharpened(clicked: Link, clicks: np.ndarray, first: Features, second: Features) -> Link:
    """A person's link as the wall's texture corrects it, if that agrees with their clicks."""
    for proposal in chain([Warp(clicked.homography)], proposals(first, second)):
        if _misses(proposal.homography, clicks, (first.shape, second.shape)) < MAX_CLICK_MISS:
            found = refine(first, second, proposal, PATCHES_ACROSS)
            if found and len(found.anchors) >= MIN_PATCHES and found.agreement > MIN_AGREEMENT / 2:
                return _link_of(found)
    return clicked
