"""From the model's output and a person's edits to the pixels that count."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from ..errors import FGOSError
from ..measurement.grouping import short_gap_px
from ..measurement.regions import Region
from ..measurement.tracing import draw_centreline
from .bridging import crossed
from .edits import (
    Choice,
    Cut,
    Edit,
    Exclude,
    Keep,
    Merge,
    Outline,
    Painting,
    Reject,
    Restore,
    Runs,
    Split,
    Trace,
    Verdict,
)
from .marks import (
    ANY_LAYER,
    CRACK,
    CUT,
    DEEDS,
    DOUBTFUL,
    PAINTED,
    REJECTED,
    RESTORED,
    TRACED,
    TRIMMED,
    Marks,
    as_bridges,
    pixel_within,
)
from .records import Polygon, Run

CUT_WIDTH_PX = 3
# Another model's piece is the one that a person chose if this much of it lies along theirs.
SAME_PIECE_SHARE = 0.7
FOOT_PX = 8  # how far a bridge's end may move, to stand on a crack as another model draws it
CRUMB_PX = 24  # or half a short gap, if that is more

Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns


def replay(
    layers: np.ndarray,
    bridges: np.ndarray,
    run: Run,
    sheets: list[Polygon],
    edits: Sequence[Edit],
) -> Marks:
    """Apply the edits that shape the mask to the model's uint8 (H, W) layers, in place."""
    basis = run.basis
    for sheet in sheets:
        # A run from an earlier format has no key, and keeps its rows.
        _trim(layers, bridges, Exclude(sheet, sweeps=bool(run.key)), 0)
    for edit in edits:
        match edit:
            case Choice():
                _choose(layers, _region(layers, edit.runs), edit, edit.basis == basis)
                built = edit.bridges + edit.gaps if isinstance(edit, Merge) else edit.bridges
                bridges = _build(layers, bridges, as_bridges(built))
            case Painting():
                _paint(layers, _region(layers, edit.runs))
            case Split() if edit.bridges and edit.basis == basis:
                bridges = _take_down(layers, bridges, as_bridges(edit.bridges))
            case Cut() | Split():
                for line in edit.lines if isinstance(edit, Split) else [edit.points]:
                    _erase(layers, stroke(layers.shape, line, CUT_WIDTH_PX), CUT)
                    bridges = _take_down(layers, bridges, bridges[crossed(bridges, line)])
            case Outline() | Exclude():
                _trim(layers, bridges, edit, TRIMMED)
            case Trace():
                _move(layers, stroke(layers.shape, edit.points, edit.width_px), CRACK | TRACED)
                bridges = _build(layers, bridges, as_bridges(edit.bridges))
            case Verdict():  # free of cracks
                _move(layers, Region.of(layers).pixels(), REJECTED)
    return Marks(Region.of(layers), bridges)


def stroke(size: tuple[int, ...], points: Polygon, width_px: float) -> Pixels:
    """The pixels of a line through the points, in a picture of (H, W)."""
    line, far = np.array(points, float), np.array(size[::-1])
    corner = (line.min(axis=0) - width_px - 2).clip(0, far - 1).astype(int)
    end = (line.max(axis=0) + width_px + 3).clip(corner + 1, far).astype(int)
    window = np.zeros((end - corner)[::-1], bool)
    draw_centreline(window, (line - corner).tolist(), width_px)
    y, x = Region.of(window).pixels()
    return y + corner[1], x + corner[0]


def inside(polygon: Polygon, pixels: Pixels, size: tuple[int, ...]) -> np.ndarray:
    """bool (N,): the pixels of a picture of (H, W) that lie in the polygon."""
    area = np.zeros(size, np.uint8)
    cv2.fillPoly(area, [np.rint(polygon).astype(np.int32)], (1,))
    return area[pixels] > 0


def _region(layers: np.ndarray, runs: Runs) -> Region:
    array = np.array(runs, np.int64).reshape(-1, 3)
    row, left, right = array.T
    if ((left >= right) | (row >= layers.shape[0]) | (right > layers.shape[1])).any():
        raise FGOSError("A stored edit is damaged: it lies outside its picture.")
    return Region.from_runs(array)


def _within(layers: np.ndarray, polygon: Polygon, wanted: bool) -> Pixels:
    """The marked pixels inside the polygon, or outside it."""
    y, x = Region.of(layers).pixels()
    chosen = inside(polygon, (y, x), layers.shape) == wanted
    return y[chosen], x[chosen]


def _move(layers: np.ndarray, pixels: Pixels, bits: int) -> None:
    layers[pixels] = layers[pixels] & sum(DEEDS) | bits


def _erase(layers: np.ndarray, pixels: Pixels, deed: int) -> None:
    """Clear the pixels, and leave the deed's mark on what they were part of."""
    marked = layers[pixels] > 0
    y, x = pixels[0][marked], pixels[1][marked]
    layers[y, x] = 0
    for dy, dx in product((-1, 0, 1), repeat=2):
        _mark(layers, y + dy, x + dx, deed)


def _mark(layers: np.ndarray, y: np.ndarray, x: np.ndarray, deed: int) -> None:
    at = y.clip(0, layers.shape[0] - 1), x.clip(0, layers.shape[1] - 1)
    layers[at] |= (layers[at] > 0) * np.uint8(deed)


def _build(layers: np.ndarray, bridges: np.ndarray, built: np.ndarray) -> np.ndarray:
    """The bridges with some more, whose ends are moved onto the cracks if they have come off."""
    for end in built.reshape(-1, 2):
        (x, y), corner = end, (end - FOOT_PX).clip(min=0)
        if y < layers.shape[0] and x < layers.shape[1] and not layers[y, x]:
            around = layers[corner[1] : y + FOOT_PX + 1, corner[0] : x + FOOT_PX + 1]
            pixel = pixel_within(Region.of(around & CRACK), end - corner, FOOT_PX)
            end[:] = end if pixel is None else corner + pixel
    known = (built[:, None] == bridges).all(axis=(2, 3)).any(axis=1)
    return np.concatenate([bridges, built[~known]])


def _take_down(layers: np.ndarray, bridges: np.ndarray, gone: np.ndarray) -> np.ndarray:
    """The bridges without some of them, whose ends are marked as cut."""
    lost = (bridges[:, None] == gone).all(axis=(2, 3)).any(axis=1)
    x, y = bridges[lost].reshape(-1, 2).T
    _mark(layers, y, x, CUT)
    return bridges[~lost]


def _trim(layers: np.ndarray, bridges: np.ndarray, edit: Outline | Exclude, deed: int) -> None:
    """Erase an area, and the crumbs that it leaves of what lay mostly in it."""
    before = Marks(Region.of(layers), bridges)
    y, x = _within(layers, edit.points, isinstance(edit, Exclude))
    _erase(layers, (y, x), deed)
    if edit.sweeps and y.size:
        after = Marks(Region.of(layers), bridges)
        lost = np.bincount(before.group_on(np.column_stack([x, y])), minlength=before.areas.size)
        first = after.region.runs[np.unique(after.labels, return_index=True)[1]]
        extent = np.hypot(*(after.boxes[:, 2:] - after.boxes[:, :2]).T)
        crumb = extent < max(CRUMB_PX, short_gap_px(layers.shape) / 2)
        crumb &= after.areas < lost[before.group_on(first[:, [1, 0]])]
        layers[after.pixels_of(np.flatnonzero(crumb)).pixels()] = 0


def _paint(layers: np.ndarray, painted: Region) -> None:
    """The person saw the whole mask, so theirs stands whatever the model finds."""
    y, x = Region.of(layers).having(CRACK).pixels()
    gone = ~painted.holds(np.column_stack([x, y]))
    _erase(layers, (y[gone], x[gone]), PAINTED)
    y, x = painted.pixels()
    new = layers[y, x] & CRACK == 0
    layers[y[new], x[new]] = CRACK | PAINTED


def _choose(layers: np.ndarray, region: Region, edit: Choice, exact: bool) -> None:
    """What a person restored, kept or merged is a crack even if another model misses it."""
    y, x = region.pixels()
    if isinstance(edit, Reject):
        chosen = layers[y, x] & (CRACK | DOUBTFUL) > 0
    else:
        # In the same detection, pixels are missing only if the edit that drew them was undone.
        chosen = (layers[y, x] & ANY_LAYER > 0) | (isinstance(edit, Restore) or not exact)
    parts = [(y[chosen], x[chosen])]
    if not exact:
        among = DOUBTFUL if isinstance(edit, Restore) else CRACK | DOUBTFUL
        parts.append(_counterparts(layers, region, among, round(edit.reach_px)))
    y, x = map(np.concatenate, zip(*parts, strict=True))
    if isinstance(edit, Reject):
        _move(layers, (y, x), REJECTED)
        return
    restored = (layers[y, x] & (DOUBTFUL | REJECTED) > 0) | isinstance(edit, Restore)
    if isinstance(edit, Keep):
        _move(layers, Region.of(layers).pixels(), REJECTED)
    _move(layers, (y, x), CRACK)
    _mark(layers, y[restored], x[restored], RESTORED)


def _counterparts(layers: np.ndarray, region: Region, among: int, reach: int) -> Pixels:
    """What another model, or other settings, made of the pieces that a person chose."""
    left, top, right, bottom = np.add(region.box, (-reach, -reach, reach, reach))
    near = np.zeros((bottom - top + 1, right - left + 1), np.uint8)
    Region(region.runs - (top, left, left), region.values).fill(near)
    near += cv2.dilate(near, np.ones((2 * reach + 1,) * 2, np.uint8))  # 2 on it, 1 beside it
    marked = Region.of(layers).having(among)
    (y, x), piece = marked.pixels(), np.repeat(marked.labels, marked.sizes)
    framed = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
    closeness = np.zeros(y.size, np.uint8)
    closeness[framed] = near[y[framed] - top, x[framed] - left]
    same = np.bincount(piece, closeness > 0) >= SAME_PIECE_SHARE * np.bincount(piece)
    # One that has grown together with something that nobody has judged is theirs only in part.
    grown = np.bincount(piece, closeness == 2) > 0
    chosen = same[piece] | (grown[piece] & (closeness > 0))
    return y[chosen], x[chosen]
