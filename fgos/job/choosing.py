"""The pieces that a person means by a number, a click or a lasso."""

from functools import cached_property
from typing import Any

import numpy as np

from ..errors import Refused
from ..measurement.regions import Region
from .marks import REACH_PX, Marks, pixel_within
from .pieces import closest_point
from .records import Layer, Piece, Polygon, Record
from .replay import inside
from .results import Result

Layers = tuple[Layer, ...]
CRACKS: Layers = (Layer.CRACKS, Layer.SHORT)
MARKED: Layers = (*CRACKS, Layer.DOUBTFUL)


class Chooser:
    def __init__(self, result: Result, record: Record) -> None:
        self.result, self.marks = result, Marks.of(record)

    @cached_property
    def pieces(self) -> dict[int, Piece]:
        """By their groups among the marks."""
        return self.marks.match(self.result.pieces)

    @cached_property
    def _groups(self) -> dict[int, int]:
        return {piece.crack.crack: group for group, piece in self.pieces.items()}

    def groups(self, pieces: list[Piece]) -> list[int]:
        return [self._groups[piece.crack.crack] for piece in pieces]

    def pixels(self, pieces: list[Piece]) -> Region:
        return self.marks.pixels_of(self.groups(pieces))

    def among(self, layers: Layers) -> list[Piece]:
        return [piece for piece in self.pieces.values() if piece.layer in layers]

    def numbered(self, layers: Layers, crack: Any) -> list[Piece]:
        pieces = {piece.crack.crack: piece for piece in self.among(layers)}
        numbers = crack if isinstance(crack, list | tuple) else [crack]
        for number in numbers:
            if not isinstance(number, int | np.integer) or number not in pieces:
                raise Refused(f"{self.result.image} has no {noun(layers)} {number!r}.")
        return [pieces[number] for number in dict.fromkeys(numbers)]

    def at(self, layers: Layers, point: list[float]) -> list[Piece]:
        """The one whose edge is nearest or, failing that, one with a bridge there; or none."""
        pieces = self.among(layers)
        pixel = pixel_within(self.pixels(pieces), point, REACH_PX)
        if pixel is not None:
            return [self.pieces[self.marks.group_on(pixel[None])[0]]]
        for piece in pieces:
            if piece.crack.bridges:
                foot, _ = closest_point(piece.crack.bridges, point)
                if np.hypot(*(foot - point)) <= REACH_PX:
                    return [piece]
        return []

    def within(self, layers: Layers, polygon: Polygon) -> list[Piece]:
        """Those that have over half of their pixels inside it, by number."""
        region = self.marks.region
        caught = inside(polygon, region.pixels(), self.result.size)
        areas = np.bincount(np.repeat(self.marks.labels, region.sizes), caught)
        pieces = self.among(layers)
        chosen = 2 * areas[self.groups(pieces)] > [piece.crack.area_px for piece in pieces]
        return sorted((pieces[i] for i in np.flatnonzero(chosen)), key=lambda p: p.crack.crack)


def noun(layers: Layers) -> str:
    return "crack" if Layer.CRACKS in layers else "doubtful or rejected piece"
