"""The bridges that an edit builds, and those that it crosses."""

from itertools import pairwise

import numpy as np

from ..measurement.grouping import group_region, short_gap_px
from ..measurement.regions import Region
from .marks import as_bridges, closest_pixel
from .records import Piece, Polygon

SURROUNDINGS = 4  # short gaps around new pixels, in which cracks may continue them
MERGE_POINTS = 1000  # among which the shortest gaps are sought, besides the ends


def bridges_to(new: Region, cracks: Region, size: tuple[int, int]) -> np.ndarray:
    """Those that join pixels which are about to count to the cracks that they continue."""
    margin = round(SURROUNDINGS * short_gap_px(size))
    left, top, right, bottom = np.add(new.box, (-margin, -margin, margin, margin))
    runs = cracks.runs.clip((top - 1, left, left), (bottom + 1, right, right))
    runs = runs[(top <= runs[:, 0]) & (runs[:, 0] <= bottom) & (runs[:, 1] < runs[:, 2])]
    if not len(runs):
        return as_bridges(None)
    bridges = group_region(Region.from_runs(np.concatenate([runs, new.runs])), size).bridges
    return bridges[new.holds(bridges.reshape(-1, 2)).reshape(-1, 2).any(axis=1)]


def gaps_between(pieces: list[Piece], regions: list[Region]) -> np.ndarray:
    """The shortest bridges that make one crack of the pieces, which have these pixels."""
    places = []
    for piece in pieces:
        ends = [line[end] for line in piece.crack.centrelines for end in (0, -1)]
        stations = [station[:2] for station in piece.crack.stations]
        stride = 1 + len(stations) * len(pieces) // MERGE_POINTS
        places.append(np.array(ends + stations[::stride]) @ (1, 1j))
    owner, place = np.repeat(np.arange(len(pieces)), list(map(len, places))), np.concatenate(places)
    # One piece at a time joins the rest: whichever has the point that is nearest to them.
    distance, nearest = np.full(place.size, np.inf), np.zeros(place.size, int)
    joined, last, gaps = np.zeros(place.size, bool), 0, []
    for _ in pieces[1:]:
        own = np.flatnonzero(owner == owner[last])
        joined[own] = True
        for point in own:
            closer = (between := abs(place - place[point])) < distance
            distance[closer], nearest[closer] = between[closer], point
        last = int(np.where(joined, np.inf, distance).argmin())
        pair = nearest[last], last
        gaps.append(
            [closest_pixel(regions[owner[i]], (place[i].real, place[i].imag)) for i in pair]
        )
    return as_bridges(gaps)


def crossed(bridges: np.ndarray, line: Polygon) -> np.ndarray:
    """bool (B,): the bridges that a polyline meets."""
    points = np.array(line, float) @ (1, 1j)
    a, b = (bridges @ (1, 1j)).T
    met = np.zeros(len(bridges), bool)

    def side(start: np.ndarray, end: np.ndarray, point: np.ndarray) -> np.ndarray:
        return np.sign(((point - start) * np.conj(end - start)).imag)

    for c, d in pairwise(points):
        met |= (side(a, b, c) != side(a, b, d)) & (side(c, d, a) != side(c, d, b))
    return met
