"""Sets of pixels as runs along rows, so that work follows the cracks and not the picture's size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..io.images import row_bands

Box = tuple[int, int, int, int]  # left, top, right and bottom, inclusive
ROW = 1 << 32  # so that ``y * ROW + x`` sorts pixels in reading order


def components(edges: np.ndarray, nodes: int) -> np.ndarray:
    """(nodes,) labels from 0, in the order of their first nodes, given (E, 2) edges."""
    root = np.arange(nodes)
    while len(edges):
        np.minimum.at(root, edges.max(axis=1), edges.min(axis=1))
        while not np.array_equal(above := root[root], root):
            root = above
        edges = root[edges]
        edges = edges[edges[:, 0] != edges[:, 1]]
    return (np.cumsum(root == np.arange(nodes)) - 1)[root]


class Joined:
    """Which nodes are joined so far."""

    def __init__(self) -> None:
        self._above: dict[int, int] = {}

    def _root(self, node: int) -> int:
        above = self._above
        while node in above:
            above[node] = above.get(above[node], above[node])  # halves the way for next time
            node = above[node]
        return node

    def join(self, a: int, b: int) -> bool:
        """Join two, and say whether they were apart."""
        a, b = self._root(a), self._root(b)
        if a != b:
            self._above[a] = b
        return a != b


def spanning(edges: np.ndarray) -> np.ndarray:
    """bool (E,): those of (E, 2) edges that join what the ones before them have not."""
    joined = Joined()
    return np.array([joined.join(a, b) for a, b in edges.tolist()], bool)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """``arange(start, start + count)`` for each, laid end to end."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def least(values: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The index of the least value for each of the (N,) labels that is present."""
    order = np.lexsort((values, label))
    return order[np.flatnonzero(np.diff(label[order], prepend=-1))]


def members(label: np.ndarray) -> list[np.ndarray]:
    """The ascending indices of each label, for (N,) labels from 0."""
    return np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label)))[:-1]


@dataclass(frozen=True, eq=False)
class Region:
    """Its runs are in reading order."""

    runs: np.ndarray  # int (N, 3): the row, the first column, and the column after the last
    values: np.ndarray  # uint8 (N,), none of them 0

    @classmethod
    def of(cls, array: np.ndarray) -> "Region":
        """The non-zero pixels of a bool or uint8 (H, W) array."""
        stride = array.shape[1] + 1
        runs, values = [np.empty((0, 3), np.int64)], [np.empty(0, np.uint8)]
        for rows in row_bands(array):
            filled = rows.start + np.flatnonzero(array[rows].view(np.uint8).max(axis=1))
            flat = np.zeros(1 + filled.size * stride, np.uint8)
            flat[1:].reshape(-1, stride)[:, :-1] = array[filled]
            edges = np.flatnonzero(flat[1:] != flat[:-1])
            value = flat[edges[:-1] + 1]
            row, left = np.divmod(edges[:-1], stride)
            runs.append(np.column_stack([filled[row], left, left + np.diff(edges)])[value > 0])
            values.append(value[value > 0])
        return cls(np.concatenate(runs), np.concatenate(values))

    @classmethod
    def from_runs(cls, runs: ArrayLike) -> "Region":
        """From (N, 3) runs in any order, which may overlap."""
        row, left, right = np.array(runs, np.int64).reshape(-1, 3).T
        starts, stops = np.sort(row * ROW + left), np.sort(row * ROW + right)
        apart = np.flatnonzero(starts[1:] > stops[:-1])
        starts, stops = (
            np.append(starts[:1], starts[apart + 1]),
            np.append(stops[apart], stops[-1:]),
        )
        merged = np.column_stack([starts // ROW, starts % ROW, stops % ROW])
        return cls(merged, np.ones(len(merged), np.uint8))

    @classmethod
    def unpack(cls, packed: bytes) -> "Region":
        table = np.frombuffer(packed, "<i4").reshape(4, -1)
        return cls(table[:3].T.astype(np.int64), table[3].astype(np.uint8))

    def pack(self) -> bytes:
        """Its stored form: all the rows, then the first columns, the ends and the values."""
        return np.vstack([self.runs.T, self.values]).astype("<i4").tobytes()

    def array(self, size: tuple[int, int]) -> np.ndarray:
        """uint8 (H, W) with its values, as ``of`` took it."""
        array = np.zeros(size, np.uint8)
        array[self.pixels()] = np.repeat(self.values, self.sizes)
        return array

    @cached_property
    def sizes(self) -> np.ndarray:
        """(N,) the pixels in each run."""
        return self.runs[:, 2] - self.runs[:, 1]

    @cached_property
    def area(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def box(self) -> Box:
        (top, left, _), (bottom, _, right) = self.runs.min(axis=0), self.runs.max(axis=0)
        return int(left), int(top), int(right) - 1, int(bottom)

    @cached_property
    def _starts(self) -> np.ndarray:
        return self.runs[:, 0] * ROW + self.runs[:, 1]

    @cached_property
    def labels(self) -> np.ndarray:
        """(N,) the 8-connected piece of each run, from 0."""
        starts, stops = self._starts, self._starts + self.sizes
        first = np.searchsorted(stops, starts + ROW)
        count = np.searchsorted(starts, stops + ROW, "right") - first
        beside = np.flatnonzero(stops[:-1] == starts[1:])
        upper = np.concatenate([np.repeat(np.arange(starts.size), count), beside])
        lower = np.concatenate([ranges(first, count), beside + 1])
        return components(np.column_stack([upper, lower]), starts.size)

    def boxes(self, label: np.ndarray) -> np.ndarray:
        """(C, 4) the box of each label's runs, for (N,) labels from 0."""
        order = np.argsort(label, kind="stable")
        first = np.flatnonzero(np.diff(label[order], prepend=-1))
        top, left, _ = np.minimum.reduceat(self.runs[order], first).T
        bottom, _, right = np.maximum.reduceat(self.runs[order], first).T
        return np.column_stack([left, top, right - 1, bottom])

    def select(self, runs: np.ndarray) -> "Region":
        return Region(self.runs[runs], self.values[runs])

    def having(self, bits: int) -> "Region":
        return self.select(self.values & bits > 0)

    def split(self) -> list["Region"]:
        """Its 8-connected pieces."""
        return [self.select(runs) for runs in members(self.labels)]

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, each (area,), to index an array with."""
        return np.repeat(self.runs[:, 0], self.sizes), ranges(self.runs[:, 1], self.sizes)

    def fill(self, array: np.ndarray) -> np.ndarray:
        """Set its pixels to 1, at little cost in memory however many they are."""
        for runs in np.array_split(np.arange(len(self.runs)), 1 + self.area // 1_000_000):
            array[self.select(runs).pixels()] = 1
        return array

    def framed(self) -> tuple[np.ndarray, np.ndarray]:
        """Its box with an empty border, as uint8 of 0 and 1, and the (x, y) of the corner."""
        left, top, right, bottom = np.add(self.box, (-1, -1, 1, 1))
        box = np.zeros((bottom - top + 1, right - left + 1), np.uint8)
        return Region(self.runs - (top, left, left), self.values).fill(box), np.array([left, top])

    def run_at(self, points: np.ndarray) -> np.ndarray:
        """(N,) the run that holds each of (N, 2) points [x, y], or else the one before it."""
        x, y = np.rint(points).astype(np.int64).T
        return (np.searchsorted(self._starts, y * ROW + x, "right") - 1).clip(min=0)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """bool (N,) for (N, 2) points [x, y]."""
        if not self.area:
            return np.zeros(len(points), bool)
        x, y = np.rint(points).T
        row, left, right = self.runs[self.run_at(points)].T
        return (row == y) & (left <= x) & (x < right)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """(N,) px from each of its (N, 2) pixels [x, y] to the nearest one outside it."""
        pixels = points.astype(np.int64) @ (1, ROW)
        starts, stops = self._starts, self._starts + self.sizes
        best = np.full(pixels.size, np.inf)
        active, rows = np.arange(pixels.size), 0
        while active.size:
            for sign in (1, -1) if rows else (1,):
                at = pixels[active] + sign * rows * ROW
                run = (np.searchsorted(starts, at, "right") - 1).clip(min=0)
                aside = np.minimum(at - starts[run] + 1, stops[run] - at).clip(min=0)
                best[active] = np.minimum(best[active], np.hypot(aside, rows))
            rows += 1
            active = active[best[active] > rows]
        return best
