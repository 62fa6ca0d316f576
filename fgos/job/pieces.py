"""From marked pixels to measured pieces, whose numbers stay as they are under edits."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ..measurement.crack import Crack
from ..measurement.regions import Region, ranges
from .edits import Edit, Merge, of_kind
from .marks import ANY_LAYER, DEEDS, LAYER_OF, Marks, as_bridges
from .records import Contents, Layer, Piece, Polygon

# The pixels and bridges of some groups of one layer, to a piece for each, in their order
Measure = Callable[[Region, np.ndarray, Layer], list[Piece]]

# A doubtful piece is long from a fifth of the picture's shorter side, kept within these bounds.
LONG_SHARE, LONG_PX = 0.2, (60, 300)
WIDE_PX, WIDE_ASPECT = 10, 3


def worth_checking(crack: Crack, size: tuple[int, int]) -> bool:
    """Whether a doubtful piece would matter too much to lose, were it a crack."""
    long = min(max(LONG_SHARE * min(size), LONG_PX[0]), LONG_PX[1])
    wide = WIDE_PX <= crack.width_median_px <= crack.longest_path_px / WIDE_ASPECT
    seen = min(crack.longest_path_px, crack.length_px - crack.bridged_px)
    return seen >= long or wide


def rank(piece: Piece, size: tuple[int, int]) -> tuple[int, bool, float]:
    """Sorts cracks longest first, and doubtful pieces by how much crack they are likely to hold."""
    layer, crack = list(Layer).index(piece.layer), piece.crack
    if piece.layer != Layer.DOUBTFUL:
        return layer, False, -crack.length_px
    likely = (crack.length_px - crack.bridged_px) * piece.belief
    return layer, not worth_checking(crack, size), -likely


def find_pieces(
    marks: Marks,
    size: tuple[int, int],
    before: Contents,
    edits: Sequence[Edit],
    measure: Measure,
    *,
    same_pixels: bool,
) -> Contents:
    """Measure the groups of a picture of (H, W).

    With ``same_pixels``, a group with the box and area of a piece ``before`` keeps its figures.
    """
    layers = [LAYER_OF[bits & ANY_LAYER] for bits in marks.bits.tolist()]
    found = {
        group: piece
        for group, piece in marks.match(before.pieces if same_pixels else []).items()
        if piece.final or layers[group] != Layer.CRACKS
    }
    for layer in LAYER_OF.values():
        if new := [g for g, own in enumerate(layers) if own == layer and g not in found]:
            measured = measure(marks.pixels_of(new), marks.bridges_of(new), layer)
            found.update(zip(new, measured, strict=True))
    for group, (layer, edited) in enumerate(zip(layers, _deeds(marks, edits), strict=True)):
        if (found[group].layer, found[group].edited) != (layer, edited):
            found[group] = replace(found[group], layer=layer, edited=edited)
    found = dict(sorted(found.items(), key=lambda item: (rank(item[1], size), item[0])))

    known = before.retired | {str(piece.box): piece.crack.crack for piece in before.pieces}
    pieces = []
    for group, number in sorted(_numbers(found, marks, before, known).items(), key=lambda n: n[1]):
        piece = found[group]
        if piece.crack.crack != number:
            piece = replace(piece, crack=replace(piece.crack, crack=number))
        pieces.append(piece)
    present = {str(piece.box) for piece in pieces}
    retired = {box: number for box, number in known.items() if box not in present}
    return Contents(pieces, retired, marks.holding.tolist())


def _deeds(marks: Marks, edits: Sequence[Edit]) -> list[str]:
    """What a person did to each group."""
    gaps = as_bridges([gap for edit in of_kind(edits, Merge) for gap in edit.gaps])
    starts, ends = marks.group_on(gaps[:, 0]), marks.group_on(gaps[:, 1])
    merged = set(starts[starts == ends].tolist())
    deeds = []
    for group, bits in enumerate(marks.bits.tolist()):
        words = [word for bit, word in DEEDS.items() if bits & bit]
        deeds.append("; ".join([*words, "merged"] if group in merged else words))
    return deeds


def _numbers(
    found: dict[int, Piece], marks: Marks, before: Contents, known: dict[str, int]
) -> dict[int, int]:
    """By group: the number that it had; else that of the piece it has most of; else a new one."""
    numbers: dict[int, int] = {}
    taken: set[int] = set()

    def give(group: int, number: int | None) -> None:
        if number is not None and group in found and group not in numbers and number not in taken:
            numbers[group] = number
            taken.add(number)

    for group, piece in marks.match(before.pieces).items():
        give(group, piece.crack.crack)
    for group, piece in found.items():
        give(group, known.get(str(piece.box)))
    if lost := [piece.crack for piece in before.pieces if piece.crack.crack not in taken]:
        courses = [course(crack) for crack in lost]
        owner = np.repeat([crack.crack for crack in lost], list(map(len, courses))).tolist()
        votes = Counter(zip(marks.group_on(np.concatenate(courses)).tolist(), owner, strict=True))
        for (group, number), _ in votes.most_common():
            give(group, number)
    unused = count(max([*known.values(), *taken], default=0) + 1)
    return {group: numbers[group] if group in numbers else next(unused) for group in found}


def _segments(lines: list[Polygon]) -> tuple[np.ndarray, np.ndarray]:
    """The starts (N, 2) of the lines' straight stretches, and the steps to their ends."""
    arrays = [np.array(line if len(line) > 1 else line * 2, float) for line in lines]
    starts = np.concatenate([line[:-1] for line in arrays])
    return starts, np.concatenate([line[1:] for line in arrays]) - starts


def course(crack: Crack) -> np.ndarray:
    """(N, 2) points along its centrelines, about 2 px apart."""
    starts, steps = _segments(crack.centrelines)
    counts = (np.hypot(*steps.T) / 2).clip(1, 10_000).astype(int)
    shares = (ranges(np.zeros_like(counts), counts) + 0.5) / np.repeat(counts, counts)
    return np.repeat(starts, counts, 0) + np.repeat(steps, counts, 0) * shares[:, None]


def closest_point(lines: list[Polygon], point: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The point (2,) of the lines that is nearest, and their direction (2,) there."""
    starts, steps = _segments(lines)
    lengths = np.hypot(*steps.T).clip(min=1e-9)
    shares = (((point - starts) * steps).sum(axis=1) / lengths**2).clip(0, 1)
    feet = starts + steps * shares[:, None]
    best = np.hypot(*(feet - point).T).argmin()
    return feet[best], steps[best] / lengths[best]
