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

PRIORS = Priors()
NINE_IN_TEN = 1.645  # standard deviations
WINDOW = np.float32(2 * (1.25 - abs(OFFSETS)).clip(0, 0.5) * np.gradient(OFFSETS))
LEAST_CONTRAST = 0.02
READABLE, FAINT = 1.0, 4.0  # depths, in standard deviations of the surface
SHADOW = 0.25  # between the two flanks, as a share of the brighter


@dataclass
class Widths:
    """Arrays of one length, along centrelines."""

    xy: np.ndarray  # (N, 2) the middle of the crack
    tangent: np.ndarray  # (N, 2)
    width: np.ndarray  # px
    uncertainty: np.ndarray  # px; holds 9 times in 10
    blur: np.ndarray  # px: the photograph's, as a Gaussian's sigma
    contrast: np.ndarray  # the dip's depth, as a share of the surface's grey level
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


def read_widths(course: Course, dips: Dips) -> Widths:
    """One for each station.

    The floor and the blur show only in a profile that is averaged over many pixels, so they are
    fitted to whole sections. Each station then differs from its section as its own dip does.
    """
    stations, size, priors = course.stations, dips.size, PRIORS
    dip = 1 - dips.profile / dips.surface
    depth, rough = _depth(dip), stations.smooth(_roughness(dip), 2) + 0.5 / dips.surface[:, MIDDLE]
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
    width = stations.median(gaps.width[section] * relative).clip(0.05, 2.5 * size)

    sides = pooled(np.column_stack(flanks(dips.profile)))
    step = (np.ptp(sides, axis=1) / sides.max(axis=1).clip(min=1))[section]
    flags = {
        "light": dips.light,
        "shadow": step > SHADOW,
        "clipped": (dips.profile[:, MIDDLE] < 2.5) | (dips.surface.max(axis=1) > 253.5),
        "faint": significance < FAINT,
        "blurred": gaps.blur[section] > np.maximum(2, width / 3),
        "unreadable": ~readable,
    }
    of_texture = noise[section] * size / gaps.contrast[section].clip(min=0.1)
    doubt = priors.error_share + 0.15 * flags["light"] + 0.15 * flags["clipped"]
    doubt += 0.2 * flags["faint"] + 0.3 * ~course.clear
    # Blur in linear light draws a dark crack's edges inwards, and no profile gives it away.
    of_blur = np.minimum(gaps.blur[section] - 0.35, width / 2.5).clip(min=0)
    terms = [gaps.spread[section], of_texture, of_blur, 0.4 * step * size, doubt * width]
    deviation = np.sqrt(priors.error_px**2 + np.square(terms).sum(axis=0))
    floor = dips.surface[:, MIDDLE] * (1 - gaps.contrast[section])
    return Widths(
        by_station(dips.xy),
        dips.tangent[POINTS // 2 :: POINTS],
        width,
        NINE_IN_TEN * deviation,
        gaps.blur[section],
        depth.clip(0, 1),
        significance,
        readable,
        np.sum([FLAG_BITS[name] * raised for name, raised in flags.items()], 0).astype(np.uint8),
        np.where(dips.light, 255 - floor, floor),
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
