"""What the photographs say of each piece of crack. The masks only say where to look."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import KDTree

from .controls import darkening
from .cover import Cover
from .optics import added_blur
from .pieces import STATIONS, Pieces, components
from .profiles import PALE, Dips, read_dips
from .views import Views

# A crack is missing from a photograph that shows less than this share of its depth in the other.
MISSING = 0.3
MIN_DEPTH = 0.025
BROAD_PX = 6
MIN_STRETCH_PX = 11
MIN_STRETCH = 0.008  # of the picture's longer side
# Widths are compared over this many pieces, and their scatter is taken over four times as many.
STRETCH_PIECES = 13
MIN_PIECES = 5
# The parts of the smallest detectable change of width, as logarithms of ratios.
WIDTH_FLOOR = 0.085
SCATTERS = 2.5  # from piece to piece
WANDERS = 4.0  # from stretch to stretch
TONE_DOUBT = 0.4  # of the correction for tone
AT_EDGE = 1.1
BLUR_ALLOWANCE = 1.3
ONE_STRETCH = 1.4


class State(IntEnum):
    UNSEEN = 0  # see its Cover
    UNCLEAR = 1  # no photograph shows a crack well enough to say
    SAME = 2
    ADDED = 3
    LOST = 4
    WIDER = 5
    NARROWER = 6


@dataclass(frozen=True)
class Evidence:
    """For N pieces."""

    state: np.ndarray
    cover: np.ndarray
    shortest: np.ndarray  # px: a shorter stretch that comes or goes proves nothing
    faintest: np.ndarray  # the share of its width at which it could just be told from nothing
    ratio: np.ndarray  # the logarithm of the later width over the earlier; NaN if unread
    limit: np.ndarray  # the smallest ratio that counts

    def __getitem__(self, which: np.ndarray) -> "Evidence":
        return Evidence(*(values[which] for values in vars(self).values()))


class _Neighbours:
    """Each piece's nearest in the same crack, itself first."""

    def __init__(self, pieces: Pieces, identity: np.ndarray, count: int) -> None:
        places = np.column_stack([pieces.centre, identity * 1e6])
        distance, index = KDTree(places).query(places, count, distance_upper_bound=5e5)
        self.exists = np.isfinite(distance)
        self.index = np.where(self.exists, index, index[:, :1])
        # Near enough to be next, or next but one.
        self.close = distance < 1.15 * (pieces.length[:, None] + pieces.length[self.index])

    def mean(self, values: np.ndarray, count: int = 3) -> np.ndarray:
        """Of (..., N) values, over each piece and its nearest."""
        exists = self.exists[:, :count]
        return (values[..., self.index[:, :count]] * exists).sum(axis=-1) / exists.sum(axis=1)

    def median(self, values: np.ndarray, count: int) -> np.ndarray:
        exists = self.exists[:, :count]
        ordered = np.sort(np.where(exists, values[self.index[:, :count]], np.inf), axis=1)
        rows, size = np.arange(len(values)), exists.sum(axis=1)
        return (ordered[rows, (size - 1) // 2] + ordered[rows, size // 2]) / 2

    def over_run(self, flagged: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each piece, the sum of the values over its unbroken run of flagged pieces."""
        first, rank = np.nonzero(self.close & flagged[:, None] & flagged[self.index])
        run = components(first, self.index[first, rank], len(flagged))
        return np.bincount(run, values * flagged)[run]


def _missing(dips: Dips, depth: np.ndarray, near: _Neighbours) -> tuple[np.ndarray, np.ndarray]:
    """(2, N) each: where a photograph lacks the other's crack, and where it shows one."""
    noise = near.mean(dips.noise, 5) / np.sqrt(2)  # of one photograph
    mean, breadth = near.mean(depth), near.mean(dips.breadth)
    # What is left of a wide crack may be a hairline.
    hairline = near.mean(dips.line) > np.maximum(3.5 * near.mean(dips.grain, 5), 2 * MIN_DEPTH)
    hairline &= breadth[::-1] > 1.5 * breadth
    stain = (near.mean(dips.peak) < PALE) & (breadth > BROAD_PX)
    in_the_dark = dips.shade > np.maximum(PALE, dips.shade[::-1] / 2)

    def fainter(own: np.ndarray) -> np.ndarray:
        return (own < own[::-1] / 2) & (own[::-1] > MIN_DEPTH) & (own[::-1] - own > 1.5 * noise)

    # A bold crack is judged piece by piece, and a faint one over a longer stretch.
    lacks = fainter(mean) & (depth < depth[::-1] / 2)
    lacks |= fainter(near.mean(depth, 9)) & (mean < np.maximum(mean[::-1] / 2, 2 * noise))
    lacks &= ~hairline & ~stain[::-1] & ~in_the_dark
    for visit, flagged in enumerate(lacks):
        count, own, other, clutter = (
            near.over_run(flagged, values)
            for values in (np.ones(len(noise)), depth[visit], depth[1 - visit], noise)
        )
        # The detector picks the darkest of many lines, so the margin never shrinks to nothing.
        flagged &= other - own > clutter * (1.7 + 4 / np.sqrt(count.clip(1)))
        flagged &= own < MISSING * other
    return lacks, hairline | (mean > np.maximum(noise.clip(MIN_DEPTH), MISSING * mean[::-1]))


def _ratios(area: np.ndarray) -> np.ndarray:
    """Logarithms of the later sizes over the earlier, from (2, ...) of them."""
    area = np.maximum(area, 0.02 * area.max(axis=0).clip(1e-3))
    return np.log(area[1] / area[0])


def _widths(
    area: np.ndarray, edges: np.ndarray, doubt: np.ndarray, pieces: Pieces, identity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The State of N pieces with dips of (2, GAMMAS, N) area, and their limits.

    ``edges`` (2, N) is how far apart a crack's edges are, or NaN where it is too fine to have any.
    """
    near = _Neighbours(pieces, identity, 4 * STRETCH_PIECES)
    ratios = _ratios(area)
    ratio = ratios.mean(axis=0)
    level = near.median(ratio, STRETCH_PIECES)

    # Light and viewpoint act on a crack's walls differently at each bend, while a movement opens
    # it evenly. So the scatter along the crack tells how far the pictures can be trusted.
    scatter, wander = (
        1.48 * near.median(abs(offset), 4 * STRETCH_PIECES)
        for offset in (ratio - level, level - near.median(ratio, 4 * STRETCH_PIECES))
    )
    # A short crack has too few bends to tell, so the others speak for it.
    count = np.bincount(identity)[identity]
    scatter = np.where(count < 2 * STRETCH_PIECES, scatter.clip(np.median(scatter)), scatter)
    scatter *= np.sqrt((STRETCH_PIECES / count).clip(1))
    if (long := count >= 2 * STRETCH_PIECES).any():
        wander = wander.clip(np.median(wander[long]) * (count < 8 * STRETCH_PIECES))
    blurring = near.median(np.ptp(ratios, axis=0) / 2, STRETCH_PIECES)
    doubt = near.median(doubt, STRETCH_PIECES)
    parts = [SCATTERS * scatter, WANDERS * wander, blurring, doubt]
    limit = np.sqrt(WIDTH_FLOOR**2 + np.square(parts).sum(axis=0))
    # Among many short cracks, as among the stretches of a long one, one always stands out a little.
    limit[count < STRETCH_PIECES] *= ONE_STRETCH

    # A fine crack widens by darkening. A broad one may darken with the light, so its edges must
    # move as well, though blur hides some of that.
    moved = np.where(np.isnan(edges[0]), level, BLUR_ALLOWANCE * _ratios(edges))
    moved = near.median(moved, STRETCH_PIECES)

    state = np.full(len(ratio), State.SAME)
    ones, needed = np.ones(len(ratio)), np.clip(0.6 * count, MIN_PIECES, STRETCH_PIECES)
    for changed, sign in ((State.WIDER, 1), (State.NARROWER, -1)):
        excess = np.minimum(sign * level, sign * moved) / limit
        beyond = near.over_run(excess > 1, ones) >= needed
        mostly = np.bincount(identity, excess > 1)[identity] >= 0.6 * count
        # A long crack has many stretches, so that one of them will always stand out a little.
        clearly = near.over_run(excess > ONE_STRETCH, ones) >= needed
        state[beyond & (mostly | (near.over_run(excess > 1, clearly) > 0))] = changed
    return state, np.where(count < MIN_PIECES, np.nan, limit)


def examine(views: Views, pieces: Pieces, identity: np.ndarray) -> Evidence:
    """The evidence for N pieces, at least one, of the cracks that ``identity`` (N,) tells apart."""
    centre, normal = pieces.centre, pieces.normal[:, STATIONS // 2]
    blur = added_blur(views.greys[0], views.greys[1], views.surface, centre, normal)
    dips = read_dips(views.greys, pieces, blur, views.alignment.error_px * views.frame.scale)
    dark = darkening(views, centre)
    # Haze scales every dip as it does the spots. A steeper tone curve does less to a deep one.
    tone = np.exp(np.outer((-0.5, 0.5), dark * (1 - dips.depth.mean(axis=0).clip(0, 1) / 3)))
    near = _Neighbours(pieces, identity, 9)

    across = (1.5 * pieces.radius + 3)[:, None] * normal
    cover = views.cover_at(np.array([centre - across, centre, centre + across])).max(axis=0)
    # Between two materials there is often a step, whose gap opens and closes with the viewpoint.
    edge = near.mean(views.at_edge(centre, normal, pieces.radius), 9) > 0.5
    anchored = near.mean(views.anchored(centre, normal, edge), 9) > 0.5
    cover[(cover <= Cover.ALTERED) & edge & ~anchored] = Cover.UNALIGNED
    seen = cover <= Cover.ALTERED

    lacks, shows = _missing(dips, dips.depth / tone, near)
    # The earlier photograph may have shown something else there, and not the surface.
    lacks[0] &= anchored | (cover == Cover.NONE)
    state = np.where(shows.all(axis=0), State.SAME, State.UNCLEAR)
    rows, depth = np.arange(len(state)), dips.depth.max(axis=0).clip(1e-3)
    breadth = near.median(dips.breadth[dips.depth.argmax(axis=0), rows], 5)
    shortest = np.maximum(2 * breadth, max(MIN_STRETCH_PX, MIN_STRETCH * max(views.frame.shape)))
    shortest[edge] *= 4
    for changed, flagged in zip((State.ADDED, State.LOST), lacks & seen, strict=True):
        long = near.over_run(flagged, pieces.length / shortest) >= 1
        state[flagged] = np.where(long, changed, State.UNCLEAR)[flagged]
    state[~seen] = State.UNSEEN

    stain = (dips.peak[dips.breadth.argmax(axis=0), rows] < PALE) & (breadth > BROAD_PX)
    stain &= dips.breadth.max(axis=0) > 1.5 * dips.breadth.min(axis=0)
    read = (state == State.SAME) & (dips.step.max(axis=0) < depth) & ~stain
    read &= depth > np.maximum(2 * MIN_DEPTH, 2 * dips.noise)
    limit = np.full(len(state), np.nan)
    if read.any():
        area = dips.area[..., read] / tone[:, None, read]
        broad = (breadth > BROAD_PX) & (near.mean(dips.peak.max(axis=0), 5) > 1.5 * PALE)
        edges = np.where(broad, dips.breadth, np.nan)[:, read]
        doubt = np.hypot(TONE_DOUBT * dark, AT_EDGE * edge)[read]
        state[read], limit[read] = _widths(area, edges, doubt, pieces[read], identity[read])
    ratio = np.where(np.isfinite(limit), _ratios(dips.area / tone[:, None]).mean(axis=0), np.nan)
    faintest = (np.maximum(MIN_DEPTH, 2 * dips.noise) / depth).clip(max=1)
    return Evidence(state, cover, shortest, faintest, ratio, limit)
