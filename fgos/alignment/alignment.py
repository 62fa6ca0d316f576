"""Aligning two photographs, and deciding whether they show one surface at all.

Keypoints only propose a homography: bolts, joints and a marker match between any two places that
have them. Small patches of the surface's own texture confirm it, and bend it where the surface is
not flat or the lens distorts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from ..measurement.homography import project
from .features import Features, smooth, texture
from .warp import UNMOVED, Frame, Warp, bounds, inside, resample

PATCH_PX = 32
SEARCH_PX = 10
NODES_ACROSS = 32
MIN_KEYPOINTS = 6
MIN_PATCHES = 12
MIN_AGREEMENT = 0.2
MAX_ZOOM = 8
MAX_ROUNDS = 5
PROPOSALS = 3


@dataclass(frozen=True)
class Alignment:
    warp: Warp
    anchors: np.ndarray  # (N, 2) px of the earlier photograph: the patches that matched
    spacing_px: float  # between patches
    tried: np.ndarray  # bool (rows, columns) of the warp's nodes: the patches in the overlap
    matched: np.ndarray  # likewise, those that matched
    error_px: float  # their median distance from the warp
    frame: Frame  # the overlap, at the resolution at which it was matched

    @property
    def agreement(self) -> float:
        return float(self.matched.sum() / self.tried.sum())

    @property
    def bare(self) -> bool:
        """Whether little but the cracks matched."""
        return self.agreement < MIN_AGREEMENT


def _keypoint_matches(before: Features, after: Features) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) points in each: mutual nearest neighbours that are clearly nearer than the next."""
    first, second = before.descriptors.astype(np.float32), after.descriptors.astype(np.float32)
    # One product gives the squared distances, with no further pass over them.
    first = np.column_stack([first, (first**2).sum(axis=1), np.ones_like(first[:, 0])])
    second = np.column_stack([-2 * second, np.ones_like(second[:, 0]), (second**2).sum(axis=1)])
    distance = first @ second.T
    rows, nearest = np.arange(len(first)), distance.argmin(axis=1)
    best = distance[rows, nearest]
    mutual = best <= distance.min(axis=0)[nearest]
    distance[rows, nearest] = np.inf
    good = mutual & (best < 0.9**2 * distance.min(axis=1))
    # SIFT repeats a point for each of its orientations.
    both = np.unique(np.hstack([before.points[good], after.points[nearest[good]]]), axis=0)
    return both[:, :2].copy(), both[:, 2:].copy()


def _homography(
    source: np.ndarray, target: np.ndarray, tolerance: float
) -> tuple[np.ndarray | None, np.ndarray]:
    matrix, inliers = cv2.findHomography(
        source, target, cv2.USAC_MAGSAC, tolerance, maxIters=5000, confidence=0.999
    )
    if matrix is None or inliers.sum() < 4 * MIN_KEYPOINTS:
        # Few points cannot hold eight parameters steady, and any four fit by chance.
        rigid, few = cv2.estimateAffinePartial2D(source, target, None, cv2.RANSAC, 2 * tolerance)
        if rigid is not None and (matrix is None or few.sum() + 4 >= inliers.sum()):
            matrix, inliers = np.vstack([rigid, (0, 0, 1)]), few
    if matrix is None or inliers.sum() < MIN_KEYPOINTS:
        return None, np.zeros(len(source), bool)
    agreeing = inliers.ravel() > 0
    matrix = matrix / (matrix[2] @ (*source[agreeing].mean(axis=0), 1))
    most, least = np.median(Warp(matrix).stretch(source[agreeing]), axis=0)
    possible = max(1 / MAX_ZOOM, most / 4) < least < MAX_ZOOM and np.linalg.det(matrix) > 0
    return matrix if possible else None, agreeing


def proposals(before: Features, after: Features) -> Iterator[Warp]:
    """The best supported first. That may be a card's or a marker's, and the wall's the next."""
    if min(len(before.points), len(after.points)) >= MIN_KEYPOINTS:
        source, target = _keypoint_matches(before, after)
        for _ in range(PROPOSALS):
            if len(source) < MIN_KEYPOINTS:
                break
            matrix, inliers = _homography(source, target, 3 / after.reduction)
            if matrix is not None:
                yield Warp(matrix)
            if not inliers.any():
                break
            source, target = source[~inliers], target[~inliers]


def _peak(scores: np.ndarray) -> tuple[float, float] | None:
    """The (x, y) shift of the best score, if it stands alone. Along a straight line none does."""
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if best < 0.25 or not (0 < x < 2 * SEARCH_PX and 0 < y < 2 * SEARCH_PX):
        return None
    (left, right), (up, down) = scores[y, [x - 1, x + 1]], scores[[y - 1, y + 1], x]
    scores[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = -1
    if best - scores.max() < 0.07:
        return None
    dx = (right - left) / (2 * (2 * best - left - right) + 1e-6)
    dy = (down - up) / (2 * (2 * best - up - down) + 1e-6)
    return x + dx - SEARCH_PX, y + dy - SEARCH_PX


def _match_patches(
    first: np.ndarray, second: np.ndarray, seen: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns, 2) shifts of patches ``step`` apart, or NaN; and which were tried."""
    shifts = np.full((first.shape[0] // step, first.shape[1] // step, 2), np.nan)
    tried = seen[step // 2 :: step, step // 2 :: step][: shifts.shape[0], : shifts.shape[1]]
    pad = (PATCH_PX - step) // 2
    first, second = np.pad(first * seen, pad), np.pad(second * seen, pad + SEARCH_PX)
    reach = PATCH_PX + 2 * SEARCH_PX
    for row, column in np.argwhere(tried):
        y, x = row * step, column * step
        patch, area = (
            first[y : y + PATCH_PX, x : x + PATCH_PX],
            second[y : y + reach, x : x + reach],
        )
        if patch.std() > 0.05:
            shifts[row, column] = (
                _peak(cv2.matchTemplate(area, patch, cv2.TM_CCOEFF_NORMED)) or np.nan
            )

    # A true match has others near it that agree, and that share few pixels with it.
    apart = -(-3 * PATCH_PX // (4 * step))
    around = np.pad(shifts, ((apart, apart), (apart, apart), (0, 0)), constant_values=np.nan)
    agreeing = np.zeros(tried.shape, int)
    for y, x in np.ndindex(3, 3):
        neighbour = around[y * apart :, x * apart :][: tried.shape[0], : tried.shape[1]]
        agreeing += np.linalg.norm(neighbour - shifts, axis=-1) < 2
    shifts[agreeing < 3] = np.nan
    return shifts, tried


def fill_gaps(values: np.ndarray, sigmas: tuple[float, ...] = (8, 4, 2, 1)) -> np.ndarray:
    """A smooth field through the (rows, columns, C) values that are not NaN, coarse to fine."""
    known = np.isfinite(values[..., 0]).astype(values.dtype)
    field = np.zeros_like(values)
    for sigma in sigmas:
        missed = smooth(np.nan_to_num(values - field), sigma)
        field += missed / (smooth(known, sigma)[..., None] + 0.1)
    return field


def refine(
    before: Features, after: Features, warp: Warp, patches: int = NODES_ACROSS, enough: float = 1
) -> Alignment | None:
    """The proposal after rounds of patch matching, each reaching further; None if it is wrong.

    About so many ``patches`` lie along the overlap. Fewer are quicker, and see less detail. It
    stops once more than the share ``enough`` of them match.
    """
    first, second = before.small(), after.small()
    best: Alignment | None = None
    for _ in range(MAX_ROUNDS):
        overlap = warp.overlap(before.shape, after.shape)
        if len(overlap) < 100:
            break
        zoom = warp.zoom(overlap)
        frame = bounds(overlap, before.shape)
        finest = 1.2 * patches * PATCH_PX / max(frame.shape)
        frame = frame.at(min(before.reduction, zoom * after.reduction, finest))
        step = 2 * int(np.clip(max(frame.shape) / patches, 16, PATCH_PX) / 2)
        if min(frame.shape) < 2 * PATCH_PX:
            break
        own = resample(first, before.shape, UNMOVED, frame)[0]
        other, seen = resample(second, after.shape, warp, frame)
        shifts, tried = _match_patches(texture(own), texture(other), seen, step)
        matched = np.isfinite(shifts[..., 0])
        if matched.sum() < MIN_PATCHES // 2:
            break

        nodes = Frame(frame.corner, frame.scale / step, tried.shape)
        anchors = nodes.to_photograph(np.argwhere(matched)[:, ::-1])
        targets = warp.forward(anchors + shifts[matched] / frame.scale)
        matrix = _homography(anchors, targets, 4 * zoom / frame.scale)[0]
        if matrix is None:
            matrix = warp.homography
        shifts[matched] = project(np.linalg.inv(matrix), targets) - anchors
        warp = Warp(matrix, fill_gaps(shifts), nodes)
        error = np.median(np.linalg.norm(shifts - warp.shifts, axis=-1)[matched])
        settled = best is not None and len(anchors) < 1.05 * len(best.anchors)
        if best is None or len(anchors) > 0.9 * len(best.anchors):
            best = Alignment(warp, anchors, 1 / nodes.scale, tried, matched, error, frame)
        if settled or matched.sum() > enough * tried.sum():
            break
    return best


def _cracks_agree(alignment: Alignment, before: Features, after: Features) -> bool:
    """On a surface with no texture, the course of its cracks is all there is to go by."""
    from scipy.spatial import KDTree

    shown = before.cracks[inside(alignment.warp.forward(before.cracks), after.shape)]
    if not len(shown):
        return False
    anchored = KDTree(alignment.anchors).query(shown)[0] < alignment.spacing_px
    return bool(anchored.mean() > 0.6 and len(shown) > len(before.cracks) / 2)


def align(before: Features, after: Features) -> Alignment | None:
    """How the later photograph lies on the earlier, or None if they show different places."""
    best = None
    fixed_camera = [UNMOVED] if before.shape == after.shape else []  # it needs no keypoints
    for proposal in chain(proposals(before, after), fixed_camera):
        found = refine(before, after, proposal)
        if found is None or len(found.anchors) < MIN_PATCHES:
            continue
        if found.agreement > 0.5:
            return found
        better = best is None or found.agreement > best.agreement
        if better and (not found.bare or _cracks_agree(found, before, after)):
            best = found
    return best
