"""From layers of pixels to measured pieces, whose numbers stay as they are under edits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from ..measurement.crack import Crack
from .records import Contents, Layer, Piece, Polygon
from .regions import Box, Region
from .replay import DEEDS, LAYER_BITS

# A bool (H, W) mask and whether it holds cracks, to their figures and whether those are final
Measure = Callable[[np.ndarray, bool], tuple[list[Crack], bool]]

# How far from a crack's edge a click or a gauge reading still belongs to it
REACH_PX = 12


def regions_by_box(marked: Region, layer: Layer) -> dict[Box, Region]:
    return {region.box: region for region in marked.having(LAYER_BITS[layer]).split()}


def find_pieces(
    marked: Region, size: tuple[int, int], before: Contents, measure: Measure, *, same_pixels: bool
) -> Contents:
    """Measure the connected pieces of the layers of a picture of (H, W).

    With ``same_pixels``, a piece with the box and area of one ``before`` keeps its figures.
    """
    found: list[tuple[Piece, Region]] = []
    reusable = before.pieces if same_pixels else []
    for layer in Layer:
        regions = regions_by_box(marked, layer)
        for piece in reusable:
            alike = piece.box in regions and regions[piece.box].area == piece.crack.area_px
            if alike and (piece.final or layer != Layer.CRACKS):
                found.append((replace(piece, layer=layer), regions.pop(piece.box)))
        if regions:
            mask = np.zeros(size, bool)
            for region in regions.values():
                region.fill(mask)
            cracks, final = measure(mask, layer == Layer.CRACKS)
            pieces = [Piece(crack, layer, final=final) for crack in cracks]
            found += [(piece, regions[piece.box]) for piece in pieces]
    found.sort(key=lambda pair: (list(Layer).index(pair[0].layer), -pair[0].crack.length_px))

    known = before.retired | {str(piece.box): piece.crack.crack for piece in before.pieces}
    numbers = _numbers(found, before.pieces, known)
    pieces = [
        replace(piece, crack=replace(piece.crack, crack=number), edited=_deeds(region))
        for (piece, region), number in zip(found, numbers, strict=True)
    ]
    present = {str(piece.box) for piece in pieces}
    retired = {box: number for box, number in known.items() if box not in present}
    return Contents(sorted(pieces, key=lambda piece: piece.crack.crack), retired)


def _deeds(region: Region) -> str:
    bits = np.bitwise_or.reduce(region.values)
    return "; ".join(word for bit, word in DEEDS.items() if bits & bit)


def _numbers(
    found: list[tuple[Piece, Region]], before: list[Piece], known: dict[str, int]
) -> list[int]:
    """The number that a piece had; else that of the piece it has most of; else a new one."""
    numbers: dict[int, int] = {}
    taken: set[int] = set()

    def give(index: int, number: int | None) -> None:
        if number is not None and index not in numbers and number not in taken:
            numbers[index] = number
            taken.add(number)

    for index, (piece, _) in enumerate(found):
        give(index, known.get(str(piece.box)))
    if lost := [piece.crack for piece in before if piece.crack.crack not in taken]:
        courses = [_course(crack) for crack in lost]
        points = np.concatenate(courses)
        owner = np.repeat([crack.crack for crack in lost], list(map(len, courses)))
        shares = []
        for index in sorted(set(range(len(found))) - numbers.keys()):
            region = found[index][1]
            box = np.array(region.box)
            near = ((points >= box[:2] - 1) & (points <= box[2:] + 1)).all(axis=1)
            votes = Counter(owner[near][region.holds(points[near])].tolist())
            shares += [(-share, index, number) for number, share in votes.items()]
        for _, index, number in sorted(shares):
            give(index, number)
    unused = count(max(known.values(), default=0) + 1)
    return [numbers[index] if index in numbers else next(unused) for index in range(len(found))]


def _segments(crack: Crack) -> tuple[np.ndarray, np.ndarray]:
    """The starts (N, 2) of its centrelines' straight stretches, and the steps to their ends."""
    lines = [np.array(line if len(line) > 1 else line * 2, float) for line in crack.centrelines]
    starts = np.concatenate([line[:-1] for line in lines])
    return starts, np.concatenate([line[1:] for line in lines]) - starts


def _course(crack: Crack) -> np.ndarray:
    """(N, 2) points along its centrelines, about 2 px apart."""
    starts, steps = _segments(crack)
    counts = (np.hypot(*steps.T) / 2).clip(1, 10_000).astype(int)
    shares = np.concatenate([(np.arange(n) + 0.5) / n for n in counts])
    return np.repeat(starts, counts, 0) + np.repeat(steps, counts, 0) * shares[:, None]


def closest_point(crack: Crack, point: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The point (2,) of its centrelines that is nearest, and their direction (2,) there."""
    starts, steps = _segments(crack)
    lengths = np.hypot(*steps.T).clip(min=1e-9)
    shares = (((point - starts) * steps).sum(axis=1) / lengths**2).clip(0, 1)
    feet = starts + steps * shares[:, None]
    best = np.hypot(*(feet - point).T).argmin()
    return feet[best], steps[best] / lengths[best]


def piece_at(pieces: list[Piece], points: Polygon) -> Piece | None:
    """The piece nearest to the first point, if one is within reach."""
    x, y = points[0]
    gaps = []
    for index, piece in enumerate(pieces):
        left, top, right, bottom = piece.box
        if left - REACH_PX <= x <= right + REACH_PX and top - REACH_PX <= y <= bottom + REACH_PX:
            distance = np.hypot(*(closest_point(piece.crack, [x, y])[0] - (x, y)))
            if distance <= REACH_PX + piece.crack.width_max_px / 2:
                gaps.append((distance - piece.crack.width_median_px / 2, index))
    return pieces[min(gaps)[1]] if gaps else None
