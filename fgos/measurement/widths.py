"""A crack's true width at each station, from the photograph, with its uncertainty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import FGOSError
from .brightness import Brightness, Photo
from .crack import FLAG_BITS
from .dips import (
    FLANK,
    MIDDLE,
    OFFSETS,
    SECTION_STATIONS,
    Dips,
    find_dips,
    flanks,
    half_depth_edges,
)
from .shapes import Priors, fit_gaps
from .stations import POINTS, Course, by_station
from .tones import to_grey

PRIORS = Priors()
NINE_IN_TEN = 1.645  # standard deviations
WINDOW = np.float32(2 * (1.25 - abs(OFFSETS)).clip(0, 0.5) * np.gradient(OFFSETS))
LEAST_CONTRAST = 0.03
LEAST_ROUGHNESS = 0.006  # grey levels are whole numbers
READABLE, FAINT = 1.0, 4.0  # depths, in standard deviations of the surface
SHADOW = 0.4  # between the two flanks, as a share of the brighter one's light
BLURRED_PX = 2.2


@dataclass
class Widths:
    """Arrays of one length, along centrelines."""

    xy: np.ndarray  # (N, 2) the middle of the crack
    tangent: np.ndarray  # (N, 2)
    width: np.ndarray  # px
    uncertainty: np.ndarray  # px; holds 9 times in 10
    blur: np.ndarray  # px: the photograph's, as a Gaussian's sigma
    contrast: np.ndarray  # the dip's depth, as a share of the surface's light
    significance: np.ndarray  # the same, in standard deviations of the surface
    readable: np.ndarray  # bool
    flags: np.ndarray  # uint8 of FLAG_BITS
    floor: np.ndarray  # the grey level taken for the inside of the crack


def _depth(dip: np.ndarray) -> np.ndarray:
    return dip[:, MIDDLE - 2 : MIDDLE + 3].max(axis=1)


def _roughness(dip: np.ndarray) -> np.ndarray:
    """(N,) the standard deviation of the flanks. A neighbouring crack spoils only one."""
    left, right = (np.mean(flank**2, axis=1) for flank in (dip[:, :FLANK], dip[:, -FLANK:]))
    return np.sqrt(np.minimum((left + right) / 2, 2 * np.minimum(left, right)))


def _less_rim(width: np.ndarray, light: np.ndarray, priors: Priors) -> np.ndarray:
    """A real crack is darker than its gap: its lips are shaded, and cameras sharpen it."""
    return width - ~light * priors.rim_px * np.tanh(width * priors.rim_share / priors.rim_px)


def read_widths(course: Course, dips: Dips) -> Widths:
    """One for each station.

    The floor and the blur show only in a profile that is averaged over many pixels, so they are
    fitted to whole sections. Each station then differs from its section as its own dip does.
    """
    stations, size, priors = course.stations, dips.size, PRIORS
    dip = 1 - dips.profile / dips.surface
    depth, rough = _depth(dip), stations.smooth(_roughness(dip), 2) + LEAST_ROUGHNESS
    significance = stations.median(depth / rough)
    readable = (significance > READABLE) & (stations.median(depth) > LEAST_CONTRAST)

    section = stations.sections(SECTION_STATIONS)
    starts = np.flatnonzero(np.diff(section, prepend=-1))
    weight = np.where(readable, 1, 1e-3) * np.where(course.clear, 1, 1e-2)
    weight = (weight / np.bincount(section, weight)[section]).astype(np.float32)

    def pooled(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat((values.T * weight).T, starts)

    mean, mean_size = pooled(dip), pooled(size)
    noise = _roughness(mean)
    gaps = fit_gaps(mean, mean_size, noise, dips.light[starts], priors)
    shown = (_depth(mean) / gaps.contrast.clip(min=1e-3)).clip(0, 1)[section]

    # A fine crack widens by darkening. A wide one's floor varies, so only its edges count.
    area = (dip @ WINDOW).clip(min=1e-3) * size
    left, right = half_depth_edges(dip)
    span = (right - left) * size
    by_area, by_edges = (values / pooled(values).clip(min=1e-6)[section] for values in (area, span))
    by_edges_share = np.interp(shown, (0.75, 0.95), (0, 1))
    relative = by_area + by_edges_share * (by_edges - by_area)
    width = stations.median(gaps.width[section] * relative).clip(max=2.5 * size)
    width = _less_rim(width, dips.light, priors).clip(min=0.05)

    blur = gaps.blur[section]
    sides = pooled(np.column_stack(flanks(dips.profile)))
    step = (np.ptp(sides, axis=1) / sides.max(axis=1).clip(min=1))[section]
    extremes = np.column_stack([dips.profile[:, MIDDLE], dips.surface.max(axis=1)])
    extremes = to_grey(extremes, dips.light[:, None])
    flags = {
        "light": dips.light,
        "shadow": step > SHADOW,
        "clipped": (extremes.min(axis=1) < 2.5) | (extremes.max(axis=1) > 253.5),
        "faint": significance < FAINT,
        "blurred": blur > np.maximum(BLURRED_PX, width / 2),
        "unreadable": ~readable,
    }
    doubts = [
        gaps.spread[section],
        noise[section] * size / gaps.contrast[section].clip(min=0.1),
        priors.tone_error * np.minimum(width, 2 * blur),
        priors.error_share * width,
        0.25 * step * size,
        0.15 * width * (flags["light"] | flags["clipped"]),
        0.2 * width * flags["faint"],
        0.3 * width * ~course.clear,
    ]
    deviation = np.sqrt(priors.error_px**2 + np.square(doubts).sum(axis=0))
    floor = dips.surface[:, MIDDLE] * (1 - gaps.contrast[section])
    return Widths(
        by_station(dips.xy),
        dips.tangent[POINTS // 2 :: POINTS],
        width,
        NINE_IN_TEN * deviation,
        blur,
        depth.clip(0, 1),
        significance,
        readable,
        np.sum([FLAG_BITS[name] * raised for name, raised in flags.items()], 0).astype(np.uint8),
        to_grey(floor, dips.light),
    )


def course_of(polyline: ArrayLike, radius: float) -> Course:
    xy = np.asarray(polyline, float)
    if xy.ndim != 2 or xy.shape[1] != 2 or len(xy) < 2 or not np.isfinite(xy).all():
        raise FGOSError("A centreline needs two or more points, each an x and a y.")
    ones = np.ones(len(xy))
    return Course.along(np.zeros(len(xy), int), xy, radius * ones, ones)


def widths_along(photo: Photo, polyline: ArrayLike, reach_px: float = 4.0) -> Widths:
    """Widths about every 2 px along (N, 2) points that lie within ``reach_px`` of a crack's edges.

    Each is that of the 8 px around it. One polyline gives as many on any photograph.
    """
    course = course_of(polyline, reach_px)
    dips = find_dips(Brightness(photo), course)
    coarse = vars(read_widths(course, dips))
    fine = {name: np.repeat(values, POINTS, axis=0) for name, values in coarse.items()}
    return Widths(**fine | {"xy": dips.xy, "tangent": dips.tangent})
