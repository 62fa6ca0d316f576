"""From the model's output and a person's edits to the pixels that count."""

from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from ..errors import FGOSError
from ..measurement import draw_centreline
from .edits import Choice, Cut, Edit, Exclude, Outline, Painting, Reject, Runs, Trace, Verdict
from .records import Layer, Polygon
from .regions import Region

# The bits of a pixel: its layer, and what a person did to it or beside it.
CRACK, DOUBTFUL, REJECTED, RESTORED, TRACED, PAINTED, CUT, TRIMMED = (1 << n for n in range(8))
LAYER_BITS = {Layer.CRACKS: CRACK, Layer.DOUBTFUL: DOUBTFUL, Layer.REJECTED: REJECTED}
DEEDS = {RESTORED: "restored", TRACED: "traced", PAINTED: "painted", CUT: "cut", TRIMMED: "trimmed"}
DEED_BITS = sum(DEEDS)

CUT_WIDTH_PX = 3
# Another model's piece is the one that a person chose if this much of it lies along theirs.
SAME_PIECE_SHARE = 0.7

Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns


def replay(
    layers: np.ndarray, basis: str, sheets: list[Polygon], edits: Sequence[Edit]
) -> np.ndarray:
    """Apply the edits that shape the mask to the model's uint8 (H, W) layers, in place."""
    for sheet in sheets:
        _erase(layers, _within(layers, sheet, True), 0)
    for edit in edits:
        match edit:
            case Choice():
                _choose(layers, _region(layers, edit.runs), edit, edit.basis == basis)
            case Painting():
                _paint(layers, _region(layers, edit.runs))
            case Cut():
                _erase(layers, stroke(layers, edit.points, CUT_WIDTH_PX), CUT)
            case Outline() | Exclude():
                _erase(layers, _within(layers, edit.points, isinstance(edit, Exclude)), TRIMMED)
            case Trace():
                _move(layers, stroke(layers, edit.points, edit.width_px), CRACK | TRACED)
            case Verdict():  # free of cracks
                _move(layers, Region.of(layers).pixels(), REJECTED)
    return layers


def stroke(layers: np.ndarray, points: Polygon, width_px: float) -> Pixels:
    """The pixels of a line through the points."""
    line = np.array(points, float)
    size = np.array(layers.shape[::-1])
    corner = (line.min(axis=0) - width_px - 2).clip(0, size - 1).astype(int)
    end = (line.max(axis=0) + width_px + 3).clip(corner + 1, size).astype(int)
    window = np.zeros((end - corner)[::-1], bool)
    draw_centreline(window, (line - corner).tolist(), width_px)
    y, x = Region.of(window).pixels()
    return y + corner[1], x + corner[0]


def _region(layers: np.ndarray, runs: Runs) -> Region:
    region = Region.from_runs(runs)
    _, left, right = region.runs.T
    if (left >= right).any() or (region.runs > np.array(layers.shape)[[0, 1, 1]] - (1, 1, 0)).any():
        raise FGOSError("A stored edit is damaged: it lies outside its picture.")
    return region


def _within(layers: np.ndarray, polygon: Polygon, inside: bool) -> Pixels:
    """The marked pixels inside the polygon, or outside it."""
    area = np.zeros(layers.shape, np.uint8)
    cv2.fillPoly(area, [np.rint(polygon).astype(np.int32)], (1,))
    y, x = Region.of(layers).pixels()
    chosen = area[y, x] == inside
    return y[chosen], x[chosen]


def _move(layers: np.ndarray, pixels: Pixels, bits: int) -> None:
    layers[pixels] = layers[pixels] & DEED_BITS | bits


def _erase(layers: np.ndarray, pixels: Pixels, deed: int) -> None:
    """Clear the pixels, and leave the deed's mark on what they were part of."""
    marked = layers[pixels] > 0
    y, x = pixels[0][marked], pixels[1][marked]
    layers[y, x] = 0
    for dy, dx in product((-1, 0, 1), repeat=2):
        beside = (y + dy).clip(0, layers.shape[0] - 1), (x + dx).clip(0, layers.shape[1] - 1)
        layers[beside] |= (layers[beside] > 0) * np.uint8(deed)


def _paint(layers: np.ndarray, painted: Region) -> None:
    """The person saw the whole mask, so theirs stands whatever the model finds."""
    y, x = Region.of(layers).having(CRACK).pixels()
    gone = ~painted.holds(np.column_stack([x, y])) if painted.area else np.ones(y.size, bool)
    _erase(layers, (y[gone], x[gone]), PAINTED)
    y, x = painted.pixels()
    new = layers[y, x] & CRACK == 0
    layers[y[new], x[new]] = CRACK | PAINTED


def _choose(layers: np.ndarray, region: Region, edit: Choice, exact: bool) -> None:
    rejecting = isinstance(edit, Reject)
    among, bits = (CRACK | DOUBTFUL, REJECTED) if rejecting else (DOUBTFUL, CRACK | RESTORED)
    if not exact:
        for pixels in list(_counterparts(layers, region, among, round(edit.reach_px))):
            _move(layers, pixels, bits)
    y, x = region.pixels()
    # What was restored is a crack even if the model no longer finds anything there.
    chosen = layers[y, x] & among > 0 if rejecting else slice(None)
    _move(layers, (y[chosen], x[chosen]), bits)


def _counterparts(layers: np.ndarray, region: Region, among: int, reach: int) -> Iterator[Pixels]:
    """What another model, or other settings, made of the piece that a person chose."""
    left, top, right, bottom = np.add(region.box, (-reach, -reach, reach, reach))
    near = np.zeros((bottom - top + 1, right - left + 1), np.uint8)
    Region.from_runs(region.runs - (top, left, left)).fill(near)
    near += cv2.dilate(near, np.ones((2 * reach + 1,) * 2, np.uint8))  # 2 on it, 1 beside it
    for piece in Region.of(layers).having(among).split():
        box = piece.box
        if box[0] > right or box[1] > bottom or box[2] < left or box[3] < top:
            continue
        y, x = piece.pixels()
        framed = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
        closeness = np.zeros(y.size, np.uint8)
        closeness[framed] = near[y[framed] - top, x[framed] - left]
        along = closeness > 0
        if along.mean() >= SAME_PIECE_SHARE:
            yield y, x
        elif closeness.max() == 2:  # it has grown together with something that nobody has judged
            yield y[along], x[along]
