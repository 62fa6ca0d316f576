"""Which cracks of a surface's photographs are one, and which of their stretches are the same."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from ..job.records import Layer, Piece
from ..measurement.crack import Crack
from ..measurement.plane import Plane
from ..measurement.regions import components
from ..measurement.stations import STATION_PX
from ..measurement.stretches import Stretches
from .surfaces import Surface, View

# How far a view may lie from its true place, as a share of its longer side.
SLACK, ROUGH_SLACK = 0.003, 0.015
# Two cracks are one if they run together for this share of either, or for this many times the
# distance at which stretches match. Two that only cross do so for twice that distance.
SAME_SHARE, SAME_REACHES = 0.4, 3.0

Node = tuple[int, int]  # a view's place on its surface, and a piece's in its ``Track``


def _stretches(crack: Crack) -> Stretches:
    """With its gaps as stretches of their own, since another view may show the crack there."""
    own = Stretches.of(crack)
    if not crack.bridges or crack.bridged_px >= crack.length_px:
        return own
    parts = [replace(own, length=own.length * (1 - crack.bridged_px / crack.length_px))]
    ends = np.array(crack.bridges, float)
    spans = np.hypot(*(ends[:, 1] - ends[:, 0]).T).clip(min=0.01)
    for (start, end), span in zip(ends, spans, strict=True):
        count = max(1, round(span / STATION_PX))
        ones, shares = np.ones(count), (np.arange(count) + 0.5) / count
        parts.append(
            Stretches(
                start + np.outer(shares, end - start),
                np.outer(ones, (end - start) / span),
                ones * crack.bridged_px * span / spans.sum() / count,
                ones * crack.width_median_px,
                ones * 0,
                ones * np.inf,
            )
        )
    return Stretches.joined(parts)


@dataclass(frozen=True, eq=False)
class Track:
    """The stretches of one view's cracks, and of those that a person rejected."""

    stamp: str
    pieces: list[Piece]
    starts: np.ndarray  # (pieces + 1,) where each one's stretches begin
    framed: Stretches  # sizes in px of the frame
    in_mm: Stretches | None
    covered: np.ndarray  # (N,) bool: whether its scale reaches there
    scale_error: np.ndarray  # (N,)
    xy: np.ndarray  # (N, 2) px of the frame
    tangent: np.ndarray  # (N, 2) in the frame
    pixel: np.ndarray  # (N,) px of the frame to one of its own
    reach: np.ndarray  # (N,) px of the frame, within which another view's stretch is the same

    @cached_property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.pieces)), np.diff(self.starts))

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.xy)

    def part(self, piece: int) -> slice:
        return slice(self.starts[piece], self.starts[piece + 1])


@cached(LRUCache(512), key=lambda view: view.stamp, lock=threading.Lock())
def _track(view: View) -> Track | None:
    pieces = [
        piece
        for piece in view.result.pieces
        if piece.layer == Layer.CRACKS or (piece.layer == Layer.REJECTED and piece.final)
    ]
    if not pieces:
        return None
    parts = [_stretches(piece.crack) for piece in pieces]
    own, plane = Stretches.joined(parts), view.plane
    frame = Plane(tuple(map(tuple, view.warp.homography.tolist())), "overlap", "", 1)
    framed, pixel = own.on(frame), frame.mm_per_px_at(own.xy)
    step = frame.to_mm(own.xy + own.tangent) - frame.to_mm(own.xy)
    slack = (ROUGH_SLACK if view.rough else SLACK) * max(view.result.size)
    return Track(
        view.stamp,
        pieces,
        np.cumsum([0, *(len(part.xy) for part in parts)]),
        framed,
        own.on(plane) if plane else None,
        plane.covers(own.xy) if plane else np.zeros(len(own.xy), bool),
        plane.relative_error(own.xy) if plane else np.zeros(len(own.xy)),
        view.warp.forward(own.xy),
        step / np.hypot(*step.T).clip(min=1e-9)[:, None],
        pixel,
        pixel * (slack + STATION_PX * 0.6) + framed.width / 2,
    )


@dataclass(frozen=True)
class Overlap:
    """Where one crack lies along a crack of another view."""

    own: np.ndarray  # (M,) its stretches there, by their places in its track
    other: np.ndarray  # (M,) the nearest of the other's to each
    share: float  # of its length
    reaches: float  # that length, in distances at which stretches match


def _along(own: Track, other: Track) -> dict[tuple[int, int], Overlap]:
    farthest = max(own.reach.max(), other.reach.max())
    distance, nearest = other.tree.query(own.xy, distance_upper_bound=farthest)
    mine = np.flatnonzero(np.isfinite(distance))
    theirs, distance = nearest[mine], distance[mine]
    reach = np.maximum(own.reach[mine], other.reach[theirs])
    # What lies beyond the other's tip is not beside it.
    ahead = np.abs(np.sum((own.xy[mine] - other.xy[theirs]) * other.tangent[theirs], axis=1))
    beside = (distance <= reach) & (ahead <= (other.framed.length[theirs] * 0.8 + distance) / 2)
    mine, theirs, reach = mine[beside], theirs[beside], reach[beside]

    pairs = own.owner[mine] * len(other.pieces) + other.owner[theirs]
    overlaps = {}
    for pair in np.unique(pairs).tolist():
        chosen, (piece, other_piece) = pairs == pair, divmod(pair, len(other.pieces))
        lengths = own.framed.length[mine[chosen]]
        share = lengths.sum() / own.framed.length[own.part(piece)].sum()
        reaches = np.sum(lengths / reach[chosen])
        overlaps[piece, other_piece] = Overlap(mine[chosen], theirs[chosen], share, reaches)
    return overlaps


_APART = Overlap(np.zeros(0, int), np.zeros(0, int), 0, 0)


@cached(LRUCache(20_000), key=lambda one, other: (one.stamp, other.stamp), lock=threading.Lock())
def _same_cracks(one: Track, other: Track) -> list[tuple[int, int, Overlap, Overlap]]:
    """A piece of each, how the first lies along the second, and the second along the first."""
    there, back = _along(one, other), _along(other, one)
    same = []
    for first, second in sorted(there.keys() | {pair[::-1] for pair in back}):
        both = there.get((first, second), _APART), back.get((second, first), _APART)
        if any(each.share >= SAME_SHARE or each.reaches >= SAME_REACHES for each in both):
            same.append((first, second, *both))
    return same


class Matching:
    """Of one surface."""

    def __init__(self, surface: Surface) -> None:
        self.views = surface.views
        tracks = dict(enumerate(map(_track, surface.views)))
        self.tracks = {index: track for index, track in tracks.items() if track}
        # For each piece, how it lies along every piece that is the same crack.
        self.along: dict[Node, dict[Node, Overlap]] = {
            (view, piece): {}
            for view, track in self.tracks.items()
            for piece in range(len(track.pieces))
        }
        for one, other in self._near_views():
            for first, second, there, back in _same_cracks(self.tracks[one], self.tracks[other]):
                self.along[one, first][other, second] = there
                self.along[other, second][one, first] = back

    def piece(self, node: Node) -> Piece:
        return self.tracks[node[0]].pieces[node[1]]

    def counts(self, node: Node) -> bool:
        return self.piece(node).layer == Layer.CRACKS

    def groups(self, mixed: bool = False) -> list[list[Node]]:
        """The pieces of each real crack. Rejected ones are apart from the rest unless ``mixed``."""
        place = {node: index for index, node in enumerate(self.along)}
        edges = [
            (place[node], place[other])
            for node, others in self.along.items()
            for other in others
            if node < other and (mixed or self.counts(node) == self.counts(other))
        ]
        groups: dict[int, list[Node]] = {}
        labels = components(np.array(edges, int).reshape(-1, 2), len(place))
        for node, label in zip(place, labels.tolist(), strict=True):
            groups.setdefault(label, []).append(node)
        return list(groups.values())

    def _near_views(self) -> list[tuple[int, int]]:
        views, tracks = list(self.tracks), self.tracks.values()
        low = np.array([t.xy.min(axis=0) - t.reach.max() for t in tracks]).reshape(-1, 2)
        high = np.array([t.xy.max(axis=0) + t.reach.max() for t in tracks]).reshape(-1, 2)
        reaching = (low[:, None] <= high).all(axis=-1)
        return [(views[a], views[b]) for a, b in np.argwhere(np.triu(reaching & reaching.T, 1))]
