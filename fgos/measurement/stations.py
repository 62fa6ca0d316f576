"""Centrelines cut into even stretches, and statistics along them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

STATION_PX = 8.0
POINTS = 4  # to a station


@dataclass
class Chain:
    """The items of several paths, laid end to end. Nothing is averaged from one into the next."""

    path: np.ndarray  # (N,) ascending from 0

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        stop = np.cumsum(np.bincount(self.path))
        return np.append(0, stop[:-1])[self.path], stop[self.path] - 1

    def beside(self, steps: int | np.ndarray) -> np.ndarray:
        """(N,) the index of the item so many steps on, or of the path's end."""
        return (np.arange(self.path.size) + steps).clip(*self._ends)

    def smooth(self, values: np.ndarray, passes: int = 1) -> np.ndarray:
        before, after = self.beside(-1), self.beside(1)
        for _ in range(passes):
            values = (values[before] + values[after]) * 0.25 + values * 0.5
        return values

    def median(self, values: np.ndarray, reach: int = 1) -> np.ndarray:
        near = np.column_stack([values[self.beside(k)] for k in range(-reach, reach + 1)])
        return np.sort(near, axis=1)[:, reach]

    def tangents(self, xy: np.ndarray, reach: int | np.ndarray) -> np.ndarray:
        """(N, 2) unit directions of the chords from ``reach`` items back to as many ahead."""
        angle = np.arctan2(*(xy[self.beside(reach)] - xy[self.beside(-reach)]).T[::-1])
        return np.column_stack([np.cos(angle), np.sin(angle)])

    def sections(self, size: int) -> np.ndarray:
        """(N,) labels, ascending from 0, that cut each path into equal parts of about ``size``."""
        first, last = self._ends
        items = last - first + 1
        part = (np.arange(first.size) - first) * np.rint(items / size).clip(min=1) // items
        return np.cumsum((np.diff(part, prepend=0) != 0) | (np.diff(first, prepend=-1) != 0)) - 1


@dataclass
class Course:
    """Evenly spaced points along centrelines. Every ``POINTS`` of them make a station."""

    points: Chain
    stations: Chain
    xy: np.ndarray  # (POINTS * S, 2) px
    radius: np.ndarray  # (POINTS * S,) the mask's half-width, px
    length: np.ndarray  # (S,) px
    clear: np.ndarray  # (S,) bool: outside every junction

    @classmethod
    def along(
        cls, path: np.ndarray, xy: np.ndarray, radius: np.ndarray, clear: np.ndarray
    ) -> "Course":
        """From the (N,) vertices of polylines, where ``path`` ascends from 0."""
        steps = np.hypot(*np.diff(xy, axis=0, prepend=xy[:1]).T) + 1e-6
        reached = np.cumsum(steps)
        first = np.flatnonzero(np.diff(path, prepend=-1))
        length = reached[np.append(first[1:], path.size) - 1] - reached[first]
        count = np.rint(length / STATION_PX).astype(int).clip(min=1)
        stations = np.repeat(np.arange(count.size), count)
        points = np.repeat(stations, POINTS)
        rank = np.arange(points.size) - POINTS * (np.cumsum(count) - count)[points]
        at = reached[first][points] + (rank + 0.5) * (length / count / POINTS)[points]
        x, y, radius, clear = (np.interp(at, reached, v) for v in (*xy.T, radius, clear))
        return cls(
            Chain(points),
            Chain(stations),
            np.column_stack([x, y]),
            radius,
            (length / count)[stations],
            by_station(clear) > 0.7,
        )


def by_station(values: np.ndarray) -> np.ndarray:
    """(S, ...) means of the values at a course's points."""
    return values.reshape(-1, POINTS, *values.shape[1:]).mean(axis=1)


def normals(tangent: np.ndarray) -> np.ndarray:
    return tangent[:, ::-1] * (1, -1)


def degrees(tangent: np.ndarray) -> np.ndarray:
    """(N,) angles of (N, 2) directions, anticlockwise from horizontal, 0 to 180."""
    return (np.degrees(np.arctan2(-tangent[:, 1], tangent[:, 0])) % 180).round(1) % 180


def directions(angle_deg: np.ndarray) -> np.ndarray:
    """The inverse of ``degrees``."""
    return np.column_stack([np.cos(np.radians(angle_deg)), -np.sin(np.radians(angle_deg))])


def quantiles(values: np.ndarray, weights: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(3, groups present): the weighted median, 95th percentile and maximum of each."""
    order = np.lexsort((values, group))
    last = np.flatnonzero(np.diff(group[order], append=-1))
    reached = np.cumsum(weights[order] + 1e-3)
    total = np.diff(reached[last], prepend=0)
    ranks = np.searchsorted(reached, reached[last] - np.outer((0.5, 0.05, 0), total))
    return values[order[ranks]]


def preferred(good: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The good items, and all those of a crack that has none."""
    return good | (np.bincount(label, good) == 0)[label]
