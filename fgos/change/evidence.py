"""What the photographs say of each segment of crack. The masks only say where to look."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from .controls import read_controls
from .cover import Cover
from .neighbours import Neighbours
from .optics import added_blur
from .profiles import PALE, Dips, read_dips
from .segments import STATIONS, Segments
from .views import Views
from .widening import Sizes, compare_widths, log_ratios

# A crack is missing from a photograph that shows less than this share of its depth in the other.
MISSING = 0.3
MIN_DEPTH = 0.025
BROAD_PX = 6
MIN_STRETCH_PX = 11
MIN_STRETCH = 0.008  # of the picture's longer side
TONE_DOUBT = 0.4  # of the correction for tone
AT_EDGE = 1.1  # the logarithm of the ratio by which a gap between two materials must change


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
    """For N segments."""

    state: np.ndarray
    cover: np.ndarray
    shortest: np.ndarray  # px: a shorter stretch that comes or goes proves nothing
    faintest: np.ndarray  # the share of its width at which it could just be told from nothing
    ratio: np.ndarray  # the logarithm of the later width over the earlier; NaN if unread
    limit: np.ndarray  # the smallest ratio that counts


def _missing(dips: Dips, depth: np.ndarray, near: Neighbours) -> tuple[np.ndarray, np.ndarray]:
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

    # A bold crack is judged segment by segment, and a faint one over a longer stretch.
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


def examine(
    views: Views, segments: Segments, identity: np.ndarray, twinned: np.ndarray
) -> Evidence:
    """For N segments, at least one, of the cracks that ``identity`` (N,) tells apart.

    ``twinned`` (N,) says which of them both visits found.
    """
    centre, normal = segments.centre, segments.normal[:, STATIONS // 2]
    blur = added_blur(views.greys[0], views.greys[1], views.surface, centre, normal)
    dips = read_dips(views.greys, segments, blur, views.alignment.error_px * views.frame.scale)
    dark, unlikeness = read_controls(views, centre)
    # Haze scales every dip as it does the spots. A steeper tone curve does less to a deep one.
    tone = np.exp(np.outer((-0.5, 0.5), dark * (1 - dips.depth.mean(axis=0).clip(0, 1) / 3)))
    near = Neighbours(segments, identity, 9)

    across = (1.5 * segments.radius + 3)[:, None] * normal
    cover = views.cover_at(np.array([centre - across, centre, centre + across])).max(axis=0)
    # Between two materials there is often a step, whose gap opens and closes with the viewpoint.
    edge = near.mean(views.at_edge(centre, normal, segments.radius), 9) > 0.5
    anchored = near.mean(views.anchored(centre, normal, edge), 9) > 0.5
    # The far side of a crack that has slid matches nothing, but the crack's own course does.
    on_surface = np.bincount(identity, cover <= Cover.ALTERED) > np.bincount(identity) / 3
    followed = (cover == Cover.UNALIGNED) & on_surface[identity] & twinned
    cover[followed] = Cover.NONE
    cover[(cover <= Cover.ALTERED) & edge & ~anchored] = Cover.UNALIGNED
    seen = cover <= Cover.ALTERED

    lacks, shows = _missing(dips, dips.depth / tone, near)
    # The earlier photograph may have shown something else there, and not the surface.
    lacks[0] &= anchored | (cover == Cover.NONE)
    lacks &= ~followed
    state = np.where(shows.all(axis=0), State.SAME, State.UNCLEAR)
    rows, depth = np.arange(len(state)), dips.depth.max(axis=0).clip(1e-3)
    breadth = near.median(dips.breadth[dips.depth.argmax(axis=0), rows], 5)
    shortest = np.maximum(2 * breadth, max(MIN_STRETCH_PX, MIN_STRETCH * max(views.frame.shape)))
    shortest[edge] *= 4
    for changed, flagged in zip((State.ADDED, State.LOST), lacks & seen, strict=True):
        long = near.over_run(flagged, segments.length / shortest) >= 1
        state[flagged] = np.where(long, changed, State.UNCLEAR)[flagged]
    state[~seen] = State.UNSEEN

    stain = (dips.peak[dips.breadth.argmax(axis=0), rows] < PALE) & (breadth > BROAD_PX)
    stain &= dips.breadth.max(axis=0) > 1.5 * dips.breadth.min(axis=0)
    read = (state == State.SAME) & (dips.step.max(axis=0) < depth) & ~stain
    read &= depth > np.maximum(2 * MIN_DEPTH, 2 * dips.noise)
    ratio, limit = np.full((2, len(state)), np.nan)
    if read.any():
        broad = (breadth > BROAD_PX) & (near.mean(dips.peak.max(axis=0), 5) > 1.5 * PALE)
        sizes = Sizes(
            area=(dips.area / tone[:, None])[..., read],
            edges=np.where(broad, dips.breadth, np.nan)[:, read],
            grain=(dips.noise / depth)[read],
            doubt=np.hypot(TONE_DOUBT * dark, AT_EDGE * edge)[read],
        )
        sign, limit[read] = compare_widths(sizes, unlikeness, segments[read], identity[read])
        state[read] = np.choose(sign + 1, (State.NARROWER, State.SAME, State.WIDER))
        ratio[read] = log_ratios(sizes.area).mean(axis=0)
        ratio[np.isnan(limit)] = np.nan
    faintest = (np.maximum(MIN_DEPTH, 2 * dips.noise) / depth).clip(max=1)
    return Evidence(state, cover, shortest, faintest, ratio, limit)
