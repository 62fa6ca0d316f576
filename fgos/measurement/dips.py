"""Finding the dip in brightness that a crack makes, near a mask's centreline.

A mask is often several times too wide and a pixel or two aside, so it only says where to look.
A light line is turned into its negative, and is a dip from then on.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .brightness import Brightness
from .stations import POINTS, Chain, Course, by_station, normals
from .tones import to_light

SEARCH = np.linspace(-1, 1, 49)  # in units of the reach
SEARCH_SIZES = (2, 3, 4.5, 6.5, 9, 13, 18, 24)  # in steps of SEARCH
# A profile is sampled in units of its own size, so that a photograph's resolution does not matter.
_HALF = np.append(np.linspace(0.1, 1.1, 11), np.linspace(1.25, 2.5, 8))
OFFSETS = np.concatenate([-_HALF[::-1], [0], _HALF])
# A station's points fill in each other's steps, or a wide crack's sharp edge would fall between.
STAGGER = 0.1 * np.array([-3, 3, -1, 1]) / 8
MIDDLE = OFFSETS.size // 2
FLANK = 8  # samples of bare surface at each end
SHOULDER = np.arange(FLANK - 1, FLANK + 2)  # those nearest to the dip
SMALLEST_PX = 1.5  # no camera draws a narrower dip
# The rim of a dark crack often catches the light, so a light line has to win by this factor.
LIGHT_MARGIN = 1.6
BREADTH = 0.15  # a line's score grows by this power of its size, as a wider one is less often grain
SECTION_STATIONS = 8
# A stain along a crack shows at its shoulders, beyond the share of the depth that blur puts there.
# Under the crack it is darker than that.
BLUR_AT_SHOULDER, STAIN_GAIN = 0.02, 1.25
STAINED_SIZES_PX = (4, 7)  # a narrower dip has left its stain outside


@dataclass
class Dips:
    """One for each station. Levels are of light, and negatives where the line is pale."""

    xy: np.ndarray  # (POINTS * S, 2) the middle of the dip
    tangent: np.ndarray  # (POINTS * S, 2)
    size: np.ndarray  # (S,) px: about its width at half depth, and the unit of OFFSETS
    light: np.ndarray  # (S,) bool
    profile: np.ndarray  # (S, OFFSETS) levels
    surface: np.ndarray  # (S, OFFSETS) what they would be without the crack


@cache
def _search_filters() -> np.ndarray:
    """(2, SEARCH, sizes * SEARCH): the mean of each flank less that of the strip between them."""
    steps = np.arange(SEARCH.size)

    def strip(centre: np.ndarray, size: float) -> np.ndarray:
        weights = (size / 2 + 0.5 - abs(steps[:, None] - centre.clip(0, steps[-1]))).clip(0, 1)
        return weights / weights.sum(axis=0)

    def side(sign: int, size: float) -> np.ndarray:
        flank = max(2, 0.6 * size)
        return strip(steps + sign * (0.65 * size + flank / 2), flank) - strip(steps, size)

    sides = [np.hstack([side(sign, size) for size in SEARCH_SIZES]) for sign in (-1, 1)]
    return np.array(sides, np.float32)


def _search(
    brightness: Brightness, course: Course, normal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(S,) each: the offset and size in px of the strongest line, and whether it is light."""
    stations = course.stations
    radius = stations.smooth(by_station(course.radius), 2)
    reach = 2 * radius + 10
    span = normal * np.repeat(reach, POINTS)[:, None]
    left, right = by_station(brightness.across(course.xy, span, SEARCH)) @ _search_filters()
    aside = abs(SEARCH) * reach[:, None] / (radius[:, None] + 2)
    nearness = np.exp(-0.5 * aside**2 - 0.5 * aside**4).astype(np.float32)[:, None]
    # A strip much wider than the mask is a stain or a band of shadow, with the crack inside it.
    sizes = np.outer(reach * (SEARCH[1] - SEARCH[0]), SEARCH_SIZES)
    fitness = sizes**BREADTH / (1 + (sizes / (3 * radius[:, None] + 7)) ** 2)
    shape = (len(reach), len(SEARCH_SIZES), SEARCH.size)
    # Both flanks must differ from the strip: the edge of a shadow has only one that does.
    dark = np.minimum(left, right).reshape(shape) * nearness
    pale = -np.maximum(left, right).reshape(shape) * nearness
    section = stations.sections(SECTION_STATIONS)
    votes = [np.bincount(section, score.max(axis=(1, 2)).clip(min=0)) for score in (dark, pale)]
    light = (votes[1] > LIGHT_MARGIN * votes[0])[section]
    dark[light] = pale[light]
    score = stations.smooth(dark)
    best = (stations.smooth(score.max(axis=2)) * fitness).argmax(axis=1)
    index = np.arange(len(best))
    offset = SEARCH[score[index, best].argmax(axis=1)] * reach
    return stations.median(offset), stations.median(sizes[index, best]), light


def flanks(profile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 1) levels to the left and right of (N, OFFSETS) profiles."""
    # A median, so that a pore or another crack on the flank does not count.
    left, right = (
        np.sort(flank, axis=1)[:, FLANK // 2 - 1 : FLANK // 2 + 1].mean(axis=1, keepdims=True)
        for flank in (profile[:, :FLANK], profile[:, -FLANK:])
    )
    return left, right


def _surface(profile: np.ndarray) -> np.ndarray:
    """The level of each flank, which changes within the crack, as light does across a step."""
    left, right = flanks(profile)
    # Unequal flanks mean an edge of shadow somewhere. Only what touches the crack is then safe.
    step = abs(left - right) / np.maximum(left + right, 1) * 2
    close = ((step - 0.2) / 0.25).clip(0, 1)
    left, right = (
        level + close * (profile[:, shoulder].mean(axis=1, keepdims=True) - level)
        for level, shoulder in ((left, SHOULDER), (right, -1 - SHOULDER))
    )
    share = (0.5 + OFFSETS).clip(0, 1).astype(np.float32)
    return np.maximum(left + (right - left) * share, 1)


def _stained_surface(profile: np.ndarray, size: np.ndarray, stations: Chain) -> np.ndarray:
    """Dirt and damp often follow a crack. They are surface, though blur merges them with it."""
    surface = _surface(profile)
    dip = 1 - profile / surface
    stain = dip[:, np.r_[SHOULDER, -1 - SHOULDER]].mean(axis=1) - BLUR_AT_SHOULDER * dip[:, MIDDLE]
    stain = stations.smooth(stain, 4).clip(0, 0.4) * np.interp(size, STAINED_SIZES_PX, (0, 1))
    return surface * (1 - STAIN_GAIN * stain[:, None]).astype(np.float32)


def half_depth_edges(dip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N,) offsets, left and right, at which (N, OFFSETS) dips rise past half their depth."""
    rows, columns = np.arange(len(dip)), np.arange(OFFSETS.size)
    peak = dip[:, MIDDLE - 5 : MIDDLE + 6].argmax(axis=1) + MIDDLE - 5
    half = dip[rows, peak].clip(min=1e-3) / 2
    outside = dip < half[:, None]
    outside[:, [0, -1]] = True
    after = (outside & (columns > peak[:, None])).argmax(axis=1)
    before = columns[-1] - (outside & (columns < peak[:, None]))[:, ::-1].argmax(axis=1)
    edges = []
    for out, inward in ((before, 1), (after, -1)):
        low, high = dip[rows, out], dip[rows, out + inward]
        share = ((half - low) / (high - low).clip(min=1e-6)).clip(0, 1)
        edges.append(OFFSETS[out] + share * (OFFSETS[out + inward] - OFFSETS[out]))
    return edges[0], edges[1]


def find_dips(brightness: Brightness, course: Course) -> Dips:
    points, stations = course.points, course.stations

    def at_points(values: np.ndarray) -> np.ndarray:
        return points.smooth(np.repeat(values, POINTS), 2)

    def sample(xy: np.ndarray, normal: np.ndarray, size: np.ndarray, cubic: bool) -> np.ndarray:
        span = normal * np.repeat(size, POINTS)[:, None]
        values = brightness.across(
            xy + np.tile(STAGGER, size.size)[:, None] * span, span, OFFSETS, cubic
        )
        return to_light(values, np.repeat(light, POINTS))

    normal = normals(points.tangents(course.xy, (course.radius / 2).clip(min=2).astype(int)))
    offset, found, light = _search(brightness, course, normal)
    shift, size = at_points(offset), found.clip(min=SMALLEST_PX)
    for _ in range(2):  # a crack wanders within its mask: follow it point by point
        values = sample(course.xy + shift[:, None] * normal, normal, size, True)
        surface = _stained_surface(by_station(values), size, stations)
        # Near the darker side's level, or a strip of shade beside the crack would widen it.
        surface = np.minimum(surface, 1.28 * surface.min(axis=1, keepdims=True))
        dip = 1 - values / np.repeat(surface, POINTS, axis=0)
        left, right = half_depth_edges(points.smooth(dip))
        scale = np.repeat(size, POINTS)
        shift += points.smooth(points.median(((left + right) / 2).clip(-0.6, 0.6) * scale))
        size = stations.smooth(stations.median(by_station(right - left) * size))
        size = np.minimum(size, 2 * found).clip(min=SMALLEST_PX)

    xy = course.xy + shift[:, None] * normal
    tangent = points.tangents(xy, np.repeat(size / 2, POINTS).clip(min=2).astype(int))
    # Linear interpolation blurs away a crack's floor, and a cubic's overshoot deepens a hairline.
    soft, sharp = (by_station(sample(xy, normals(tangent), size, c)) for c in (False, True))
    profile = (
        soft + (sharp - soft) * np.interp(size, (1.7, 2.7), (0, 1)).astype(np.float32)[:, None]
    )
    return Dips(xy, tangent, size, light, profile, _stained_surface(profile, size, stations))
