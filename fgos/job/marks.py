"""The marked pixels of a photograph, and which of them belong together."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..measurement.regions import Box, Region, components
from .records import Layer, Piece, Record

# The bits of a pixel: its layer, and what a person did to it or beside it.
CRACK, DOUBTFUL, REJECTED, RESTORED, TRACED, PAINTED, CUT, TRIMMED = (1 << n for n in range(8))
LAYER_OF = {CRACK: Layer.CRACKS, DOUBTFUL: Layer.DOUBTFUL, REJECTED: Layer.REJECTED}
ANY_LAYER = sum(LAYER_OF)
DEEDS = {RESTORED: "restored", TRACED: "traced", PAINTED: "painted", CUT: "cut", TRIMMED: "trimmed"}

REACH_PX = 12  # how far from a crack's edge a click still belongs to it


def as_bridges(bridges: ArrayLike | None) -> np.ndarray:
    """int (B, 2, 2): two pixels each, as (x, y)."""
    return np.array([] if bridges is None else bridges, np.int64).reshape(-1, 2, 2)


def closest_pixel(region: Region, point: ArrayLike) -> np.ndarray:
    """The (x, y) of a region that is nearest to a point."""
    (x, y), (row, left, right) = np.asarray(point, float), region.runs.T
    column = np.clip(round(x), left, right - 1)
    run = np.hypot(column - x, row - y).argmin()
    return np.array([column[run], row[run]])


def pixel_within(region: Region, point: ArrayLike, reach: float) -> np.ndarray | None:
    """The same, if it is within reach."""
    at = np.asarray(point, float)
    near = region.select(
        np.arange(*np.searchsorted(region.runs[:, 0], [at[1] - reach, at[1] + reach + 1]))
    )
    pixel = closest_pixel(near, at) if near.area else None
    return pixel if pixel is not None and np.hypot(*(pixel - at)) <= reach else None


@dataclass(frozen=True, eq=False)
class Marks:
    """A group is the pixels of one layer that touch or are bridged. Each group is one ``Piece``."""

    region: Region  # its values have the bits above
    bridges: np.ndarray  # as from ``as_bridges``; one holds while both its ends lie in one layer

    @classmethod
    def of(cls, record: Record) -> "Marks":
        """After the edits."""
        return cls(Region.unpack(record.layers or b""), as_bridges(record.contents.bridges))

    @cached_property
    def holding(self) -> np.ndarray:
        """(B, 2, 2) the bridges that hold."""
        ends = self.bridges.reshape(-1, 2)
        on = self.bridges[self.region.holds(ends).reshape(-1, 2).all(axis=1)]
        layer = self.region.values[self.region.run_at(on.reshape(-1, 2))] & ANY_LAYER
        return on[layer[::2] == layer[1::2]]

    @cached_property
    def parts(self) -> np.ndarray:
        """(N,) each run's connected part of its layer, from 0."""
        parts, count = np.zeros(len(self.region.runs), int), 0
        for bit in LAYER_OF:
            labels = self.region.having(bit).labels
            parts[self.region.values & bit > 0] = count + labels
            count += labels.max(initial=-1) + 1
        return parts

    def parts_of(self, bridges: np.ndarray) -> np.ndarray:
        """(B, 2) the parts that bridges stand on."""
        return self.parts[self.region.run_at(bridges.reshape(-1, 2))].reshape(-1, 2)

    @cached_property
    def labels(self) -> np.ndarray:
        """(N,) each run's group, from 0: layer by layer, in the order of their first pixels."""
        return components(self.parts_of(self.holding), self.parts.max(initial=-1) + 1)[self.parts]

    @cached_property
    def bits(self) -> np.ndarray:
        """(G,) those that any pixel of each group has."""
        bits = np.zeros(self.areas.size, np.uint8)
        np.bitwise_or.at(bits, self.labels, self.region.values)
        return bits

    @cached_property
    def areas(self) -> np.ndarray:
        return np.bincount(self.labels, self.region.sizes).astype(int)

    @cached_property
    def boxes(self) -> np.ndarray:
        return self.region.boxes(self.labels) if self.region.area else np.zeros((0, 4), int)

    @cached_property
    def shapes(self) -> list[tuple[Box, int]]:
        """The box and area of each group, by which its ``Piece`` is known."""
        return list(zip(map(tuple, self.boxes.tolist()), self.areas.tolist(), strict=True))

    def match(self, pieces: Iterable[Piece]) -> dict[int, Piece]:
        """Those of the pieces that have the shape of a group, by that group."""
        waiting: dict[tuple[Box, int], list[Piece]] = {}
        for piece in pieces:
            waiting.setdefault((piece.box, piece.crack.area_px), []).append(piece)
        shapes = enumerate(self.shapes)
        return {group: waiting[shape].pop(0) for group, shape in shapes if waiting.get(shape)}

    def pixels_of(self, groups: ArrayLike) -> Region:
        return self.region.select(np.isin(self.labels, groups))

    def bridges_of(self, groups: ArrayLike) -> np.ndarray:
        return self.holding[np.isin(self.group_on(self.holding[:, 0]), groups)]

    def group_on(self, points: np.ndarray) -> np.ndarray:
        """(N,) the group that each of (N, 2) points lies on, or -1."""
        if not self.region.area:
            return np.full(len(points), -1)
        return np.where(self.region.holds(points), self.labels[self.region.run_at(points)], -1)

    def group_near(self, point: ArrayLike, reach: float, layers: int = ANY_LAYER) -> int | None:
        """The group whose edge is nearest, among those with any of these bits."""
        pixel = pixel_within(self.region.having(layers), point, reach)
        return None if pixel is None else int(self.group_on(pixel[None])[0])
