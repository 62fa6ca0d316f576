"""Whether a crack that both photographs show has changed in width.

Every change and limit here is the logarithm of a ratio of widths.
"""

from dataclasses import dataclass

import numpy as np

from .neighbours import Neighbours
from .segments import Segments

# Widths are compared over this many segments, and their scatter is taken over four times as many.
STRETCH = 13
MIN_SEGMENTS = 5
# The parts of the smallest detectable change.
LEAST_LIMIT = 0.085
SCATTERS = 2.5  # from segment to segment
WANDERS = 4.0  # from stretch to stretch
# The most that light and viewpoint do to a width: so many times what they do to the surface's
# pores, and within these bounds.
PORE_SCATTERS, VIEWPOINT_BOUNDS = 3.5, (0.22, 0.4)
GRAINS = 2.5
SHORT_CRACK = 1.6
BLUR_ALLOWANCE = 1.3
ONE_STRETCH = 1.4
LIMB, ONE_LIMB = 3, 1.4  # so few segments must change by so many times what is explicable
# Where not even a change of this size would count, the widths have not been compared.
USELESS_LIMIT = np.log(5)


@dataclass(frozen=True)
class Sizes:
    """Of the dips across N segments, in both photographs."""

    area: np.ndarray  # (2, GAMMAS, N)
    edges: np.ndarray  # (2, N) how far apart they are; NaN where the crack is too fine to have any
    grain: np.ndarray  # (N,) the surface's noise, as a share of the dip's depth
    doubt: np.ndarray  # (N,) what the tone, or a step in the surface, may have done


def log_ratios(sizes: np.ndarray) -> np.ndarray:
    """Of the later over the earlier, from (2, ...) sizes."""
    sizes = np.maximum(sizes, 0.02 * sizes.max(axis=0).clip(1e-3))
    return np.log(sizes[1] / sizes[0])


def _unevenness(
    ratio: np.ndarray, level: np.ndarray, count: np.ndarray, quiet: np.ndarray, near: Neighbours
) -> np.ndarray:
    """(N,) the change that the ratio's ups and downs along each crack could pass for.

    ``count`` is how many segments each one's crack has, and ``quiet`` which have hardly changed.
    """
    scatter = 1.48 * near.median(abs(ratio - level), 4 * STRETCH)
    wander = 1.48 * near.median(abs(level - near.median(ratio, 4 * STRETCH)), 4 * STRETCH)
    # A short crack has too few bends to tell, so the others speak for it.
    long = count >= 2 * STRETCH
    if quiet.any():
        scatter[~long] = scatter[~long].clip(np.median(scatter[quiet]))
    scatter *= np.sqrt((STRETCH / count).clip(1))
    if (long & quiet).any():
        wander = wander.clip(np.median(wander[long & quiet]) * (count < 8 * STRETCH))
    return np.hypot(SCATTERS * scatter, WANDERS * wander)


def _stretches_beyond(excess: np.ndarray, identity: np.ndarray, near: Neighbours) -> np.ndarray:
    """Which of N segments have changed, given how many times its limit each one's change is."""
    count, ones = np.bincount(identity)[identity], np.ones(len(excess))
    over, needed = excess > 1, np.clip(0.6 * count, MIN_SEGMENTS, STRETCH)
    beyond = near.over_run(over, ones) >= needed
    mostly = np.bincount(identity, over)[identity] >= 0.6 * count
    as_a_whole = over & mostly & (np.bincount(identity, beyond)[identity] > 0)
    # A long crack has many stretches, so that one of them will always stand out a little.
    clearly = near.over_run(excess > ONE_STRETCH, ones) >= needed
    return as_a_whole | (beyond & (near.over_run(over, clearly) > 0))


def compare_widths(
    sizes: Sizes, unlikeness: float, segments: Segments, identity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) each: 1 where a segment is wider, -1 narrower or else 0; and its limit, or NaN.

    ``unlikeness`` is how much the surface's pores differ between the photographs.
    """
    near = Neighbours(segments, identity, 4 * STRETCH)
    count = np.bincount(identity)[identity]
    ratios = log_ratios(sizes.area)
    ratio = ratios.mean(axis=0)
    level = near.median(ratio, STRETCH)

    # Light and viewpoint act on a crack's walls differently at each bend, so the unevenness along
    # it tells how far the pictures can be trusted. But a crack that slides opens unevenly too.
    # Whatever light, viewpoint and grain cannot account for is the crack's own doing.
    viewpoint = np.clip(PORE_SCATTERS * unlikeness, *VIEWPOINT_BOUNDS)
    explicable = np.hypot(viewpoint, GRAINS * near.median(sizes.grain, STRETCH))
    # A short crack may be a single bend, or a chip that is all shadow.
    explicable *= np.sqrt(4 * STRETCH / count).clip(1, SHORT_CRACK)
    unevenness = _unevenness(ratio, level, count, abs(level) < explicable, near)
    blurring = near.median(np.ptp(ratios, axis=0) / 2, STRETCH)
    others = np.hypot(LEAST_LIMIT, np.hypot(blurring, near.median(sizes.doubt, STRETCH)))
    limit = np.hypot(others, np.minimum(unevenness, explicable))
    # Among many short cracks, as among the stretches of a long one, one always stands out a little.
    limit[count < STRETCH] *= ONE_STRETCH

    # A fine crack widens by darkening. A broad one may darken with the light, so its edges must
    # move as well, though blur hides some of that.
    fine, edges = np.isnan(sizes.edges[0]), BLUR_ALLOWANCE * log_ratios(sizes.edges)
    moved = near.median(np.where(fine, level, edges), STRETCH)
    on_limb = near.median(ratio, LIMB), near.median(np.where(fine, ratio, edges), LIMB)

    signs = np.zeros(len(ratio), int)
    for sign in (1, -1):
        excess = np.minimum(sign * level, sign * moved) / limit
        signs[_stretches_beyond(excess, identity, near)] = sign
    # A zigzag that slides opens on every other limb and closes on the rest, which medians hide.
    for sign in (1, -1):
        beyond = np.min(sign * np.array(on_limb), axis=0) > ONE_LIMB * np.hypot(others, explicable)
        repeated = near.mean(beyond, 4 * STRETCH) * count.clip(max=4 * STRETCH) >= STRETCH
        signs[beyond & repeated] = sign
    useless = (count < MIN_SEGMENTS) | ((limit > USELESS_LIMIT) & (signs == 0))
    return signs, np.where(useless, np.nan, limit)
