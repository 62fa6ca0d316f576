"""Which scale a photograph gets, when a marker, the user and the file may each give one."""

import itertools
from dataclasses import dataclass

import numpy as np

from .plane import Plane

# Two scales agree within their own errors and this much more, as a typed number is rounded.
ROUNDING = 0.02
NO_MARKER = "No marker was found. The whole marker must show, sharp, with its white border."
IN_PIXELS = "It is measured in pixels."

Regions = tuple[list[list[float]], ...]


@dataclass(frozen=True)
class Markers:
    """What the markers in one photograph say. With none in it, all of this is empty."""

    plane: Plane | None = None
    ids: tuple[int, ...] = ()  # of those that gave the plane, largest first
    regions: Regions = ()  # polygons of [x, y]: paper, and never crack
    notes: tuple[str, ...] = ()
    conflict: str = ""  # how they contradict each other, or the size that was typed


@dataclass(frozen=True)
class Scale:
    plane: Plane | None
    notes: tuple[str, ...] = ()  # with no plane, why there is none
    refused: bool = False  # scales disagree, so no earlier or borrowed one may stand in


def _bounds(plane: Plane, size: tuple[int, int]) -> tuple[float, float]:
    """The least and most mm per px that someone could fairly quote for an (H, W) photograph."""
    places = [np.array(size[::-1]) / 2]
    if plane.points:
        places.append(np.mean(plane.points, axis=0))
    pixels = np.array([place for place in places if plane.covers(place)])[:, None]
    scales = plane.mm_per_px_at(pixels, [[1, 0], [1, 1], [0, 1], [-1, 1]])
    margin = 1 + plane.relative_error(pixels).min()
    return scales.min() / margin, scales.max() * margin


def _agree(one: Plane, other: Plane, size: tuple[int, int]) -> bool:
    lows, highs = zip(_bounds(one, size), _bounds(other, size), strict=True)
    return max(lows) <= min(highs) * (1 + ROUNDING)


def decide_scale(
    size: tuple[int, int],
    markers: Markers | None = None,
    given: Plane | None = None,
    own: Plane | None = None,
) -> Scale:
    """The scale of an (H, W) photograph: its markers', else as given, else the file's own.

    ``markers`` is None if none were looked for. If any two scales disagree, there is none.
    """
    if markers and markers.conflict:
        return Scale(None, (f"{markers.conflict} {IN_PIXELS}",), refused=True)
    sources = {
        "the marker gives": markers.plane if markers else None,
        "--mm-per-px gives": given,
        "the file itself says": own,
    }
    planes = {name: plane for name, plane in sources.items() if plane}
    for (first, one), (second, other) in itertools.combinations(planes.items(), 2):
        if not _agree(one, other, size):
            reason = (
                f"Its scales disagree: {first} {one.mm_per_px:.3g} mm per px, and {second} "
                f"{other.mm_per_px:.3g}. Correct the wrong one, or set the scale in the review."
            )
            return Scale(None, (f"{reason} {IN_PIXELS}",), refused=True)

    plane = next(iter(planes.values()), None)
    if markers is None:
        return Scale(plane)
    if markers.plane:
        return Scale(plane, markers.notes)
    instead = f"Its scale is: {plane.description}." if plane else IN_PIXELS
    return Scale(plane, (" ".join([*(markers.notes or [NO_MARKER]), instead]),))
