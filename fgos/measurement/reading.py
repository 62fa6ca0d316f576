"""The width at one point, with the profile that it was read from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .brightness import Brightness, Photo
from .crack import flag_words
from .dips import OFFSETS, find_dips
from .measurement import measure_mask
from .plane import Plane
from .stations import STATION_PX, Course, degrees, directions, normals
from .stretches import Stretches
from .tones import to_grey
from .widths import FAINT, course_of, read_widths

SURROUNDINGS_PX = 128
DIRECTIONS = 12


@dataclass(frozen=True)
class Reading:
    x_px: float  # the middle of the crack
    y_px: float
    direction_deg: float  # anticlockwise from horizontal
    width_px: float
    uncertainty_px: float  # holds 9 times in 10
    width_mm: float | None
    uncertainty_mm: float | None
    flags: str  # keys of WIDTH_FLAGS
    ends: list[list[float]]  # [x, y] of the two edges
    offsets_px: list[float]  # across the crack, from the first edge's side to the second's
    profile: list[float]  # grey levels there
    surface: list[float]  # what they would be without the crack
    floor: float  # the grey level taken for its inside


def _course_in_mask(mask: np.ndarray, point: np.ndarray, radius: float) -> Course | None:
    """The centreline nearest to the point, if its crack is within ``radius`` px."""
    corner = (point - SURROUNDINGS_PX).astype(int).clip(min=0)
    (left, top), (right, bottom) = corner, point.astype(int) + SURROUNDINGS_PX
    best, nearest = None, radius
    for crack in measure_mask(mask[top:bottom, left:right]):
        stations = np.array(crack.stations)
        half = stations[np.hypot(*(stations[:, :2] + corner - point).T).argmin(), 4] / 2
        for line in crack.centrelines:
            course = course_of(np.add(line, corner), half)
            distance = np.hypot(*(course.xy - point).T).min() - half
            if distance <= nearest:
                best, nearest = course, distance
    return best


def _course_in_photograph(
    brightness: Brightness, point: np.ndarray, radius: float
) -> Course | None:
    """A short straight course along the clearest line that passes within ``radius`` px."""
    reaches = np.repeat([3, radius, 3 * radius], DIRECTIONS)
    heading = directions(np.arange(reaches.size) * 180 / DIRECTIONS)
    ends = point + heading[:, None] * np.array([[-1.5], [1.5]]) * STATION_PX
    path = np.repeat(np.arange(reaches.size), 2)
    trials = Course.along(path, ends.reshape(-1, 2), reaches[path], np.ones(path.size))
    dips = find_dips(brightness, trials)
    found = read_widths(trials, dips)
    middle = slice(1, None, 3)
    xy, size, clarity = found.xy[middle], dips.size[middle], found.significance[middle]
    distance = (np.hypot(*(xy - point).T) - size / 2).clip(min=0)
    score = np.sqrt(clarity.clip(min=0)) * found.contrast[middle] / (1 + distance / 4)
    score *= found.readable[middle] & (clarity >= FAINT) & (distance <= radius)
    # Beyond the picture's edge its last pixels repeat, and look like lines.
    inside = (found.xy >= 0) & (found.xy <= np.array(brightness.shape[::-1]) - 1)
    score *= inside.reshape(reaches.size, -1).all(axis=1)
    if not score.any():
        return None
    best = score.argmax()
    chord = found.xy[2::3][best] - found.xy[::3][best]
    half = chord / np.hypot(*chord) * 2.5 * STATION_PX
    return course_of([xy[best] - half, xy[best] + half], size[best] / 2 + 1)


def _read(
    brightness: Brightness,
    course: Course | None,
    point: np.ndarray,
    plane: Plane | None,
    clarity: float = -np.inf,
) -> Reading | None:
    if course is None:
        return None
    dips = find_dips(brightness, course)
    found = read_widths(course, dips)
    at = np.hypot(*(found.xy - point).T).argmin()
    # With no mask to vouch for it, a line must stay clear for a while, or it is only texture.
    if (
        not found.readable[at]
        or min(found.significance[at], np.median(found.significance)) < clarity
    ):
        return None
    xy, tangent = found.xy[[at]], found.tangent[[at]]
    width, uncertainty = found.width[[at]], found.uncertainty[[at]]
    width_mm = uncertainty_mm = None
    if plane is not None and plane.covers(xy).all():
        in_mm = Stretches(xy, tangent, course.length[[at]], width, uncertainty, found.blur[[at]])
        in_mm = in_mm.on(plane)
        width_mm, uncertainty_mm = (float(f"{v[0]:.4g}") for v in (in_mm.width, in_mm.uncertainty))
    levels = np.array([dips.profile[at], dips.surface[at]], float)
    profile, surface = to_grey(levels, dips.light[at]).round(1).tolist()
    x, y = xy[0].round(2).tolist()
    return Reading(
        x_px=x,
        y_px=y,
        direction_deg=degrees(tangent).item(),
        width_px=round(width.item(), 2),
        uncertainty_px=round(uncertainty.item(), 2),
        width_mm=width_mm,
        uncertainty_mm=uncertainty_mm,
        flags=flag_words(found.flags[at]),
        ends=(xy + normals(tangent) * width * [[-0.5], [0.5]]).round(2).tolist(),
        offsets_px=(OFFSETS * dips.size[at]).round(2).tolist(),
        profile=profile,
        surface=surface,
        floor=round(found.floor[at].item(), 1),
    )


def width_at(
    photo: Photo,
    point: ArrayLike,
    mask: np.ndarray | None = None,
    plane: Plane | None = None,
    radius: float = 12,
) -> Reading | None:
    """Read the crack nearest to (x, y), or return None if there is none within ``radius`` px.

    A crack of the (H, W) ``mask`` comes first, and failing that any dark or light line.
    """
    brightness = Brightness(photo, mask)
    xy = brightness.point(point)
    known = None if mask is None else _course_in_mask(mask, xy, radius)
    if reading := _read(brightness, known, xy, plane):
        return reading
    return _read(brightness, _course_in_photograph(brightness, xy, radius), xy, plane, FAINT)
