"""Sets of pixels as runs along rows, so that work follows the cracks and not the picture's size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..io.images import row_bands
from ..measurement.regions import components, ranges

Box = tuple[int, int, int, int]  # left, top, right and bottom, inclusive


@dataclass(frozen=True, eq=False)
class Region:
    runs: np.ndarray  # int (N, 3): the row, the first column, and the column after the last
    values: np.ndarray  # uint8 (N,), none of them 0

    @classmethod
    def of(cls, array: np.ndarray) -> "Region":
        """The non-zero pixels of a bool or uint8 (H, W) array, in reading order."""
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
    def from_runs(cls, runs: Iterable[Iterable[int]]) -> "Region":
        array = np.array(runs, np.int64).reshape(-1, 3)
        return cls(array, np.ones(len(array), np.uint8))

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
        array[self.pixels()] = np.repeat(self.values, self.runs[:, 2] - self.runs[:, 1])
        return array

    @cached_property
    def area(self) -> int:
        return int((self.runs[:, 2] - self.runs[:, 1]).sum())

    @cached_property
    def box(self) -> Box:
        (top, left, _), (bottom, _, right) = self.runs.min(axis=0), self.runs.max(axis=0)
        return int(left), int(top), int(right) - 1, int(bottom)

    def having(self, bits: int) -> "Region":
        chosen = self.values & bits > 0
        return Region(self.runs[chosen], self.values[chosen])

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, each (area,), to index an array with."""
        row, left, right = self.runs.T
        return np.repeat(row, right - left), ranges(left, right - left)

    def fill(self, array: np.ndarray) -> np.ndarray:
        """Set its pixels to 1, at no cost in memory however many they are."""
        for row, left, right in self.runs.tolist():
            array[row, left:right] = 1
        return array

    def split(self) -> list["Region"]:
        """Its 8-connected parts."""
        if not len(self.runs):
            return []
        row, left, right = self.runs.T
        stride = right.max() + 2
        starts, stops = row * stride + left, row * stride + right
        first = np.searchsorted(stops, starts + stride, "left")
        last = np.searchsorted(starts, stops + stride, "right")
        beside = np.flatnonzero(stops[:-1] == starts[1:])
        upper = np.concatenate([np.repeat(np.arange(row.size), last - first), beside])
        lower = np.concatenate([ranges(first, last - first), beside + 1])
        root = components(np.column_stack([upper, lower]), row.size)
        order = np.argsort(root, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(root[order])) + 1)
        return [Region(self.runs[group], self.values[group]) for group in groups]

    def holds(self, points: np.ndarray) -> np.ndarray:
        """bool (N,) for (N, 2) points [x, y]. The runs must be in reading order."""
        x, y = np.rint(points).astype(np.int64).T
        row, left, right = self.runs.T
        run = np.searchsorted((row << 32) + left, (y << 32) + x, "right") - 1
        return (row[run] == y) & (left[run] <= x) & (x < right[run])
