"""Which pieces of a mask are one crack, as a person would count it.

Pieces are joined by bridges, in rounds. The first takes the shortest gaps. Each later one reaches
further, between what has grown long enough to point the way, and asks for more evidence.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .brightness import Brightness, Photo
from .gaps import is_covered, shows_a_line
from .pieces import fill_pinholes
from .regions import Joined, Region, components, least, ranges
from .skeleton import trace

# A short gap is this share of the picture's diagonal, within these bounds.
SHORT_GAP_SHARE, SHORT_GAP_PX = 0.02, (24, 160)
# How far each round reaches, in short gaps, and whether an end may then join another's side
ROUNDS = ((0.4, False), (1.2, False), (1.2, True), (2.5, True), (8, False))
SAMPLES = 12  # of the skeleton, to a round's reach
# An end is where the skeleton around it lies to one side: 1 on a straight line, 0 at a spur.
ONE_SIDED = 0.65
TOUCHING_PX = 2.5  # of surface, up to which an end joins whatever it lies beside
WIDTH_RATIO = 3.0  # beyond which two ends that are far apart belong to different things


@dataclass(frozen=True)
class Groups:
    """The cracks of a mask, numbered from 0."""

    y: np.ndarray  # (N,) the mask's pixels, in reading order
    x: np.ndarray
    group: np.ndarray  # (N,)
    length_px: np.ndarray  # (G,) of the skeleton and the bridges; ``measure_mask`` is finer
    width_px: np.ndarray  # (G,) the mask's mean width
    bridges: np.ndarray  # int (B, 2, 2): two pixels of the mask each, as (x, y)


@dataclass(frozen=True)
class _Skeleton:
    xy: np.ndarray  # (N, 2) in order along each branch
    width: np.ndarray  # (N,) px of the mask
    piece: np.ndarray  # (N,)
    tips: np.ndarray  # indices of the free ends
    length: np.ndarray  # (P,) px
    area: np.ndarray  # (P,) px


def short_gap_px(shape: tuple[int, ...]) -> float:
    return float(np.clip(SHORT_GAP_SHARE * math.hypot(*shape), *SHORT_GAP_PX))


def _skeleton(region: Region) -> _Skeleton:
    box, corner = region.framed()
    fill_pinholes(box)
    lines = trace(box)
    run = region.run_at(lines.xy + corner)
    area = np.bincount(region.labels, region.sizes)
    length = np.bincount(region.labels[run], lines.steps(), area.size)
    # A bridge must stand on the mask, and so not in a pinhole that was filled.
    x = np.minimum(lines.xy[:, 0].astype(int) + corner[0], region.runs[run, 2] - 1)
    specks = np.unique(region.labels, return_index=True)[1][length == 0]
    x, run = np.append(x, region.runs[specks, 1]), np.append(run, specks)
    tips = np.flatnonzero(np.append(lines.degree, np.ones(specks.size)) == 1)
    xy = np.column_stack([x, region.runs[run, 0]])
    length = np.maximum(length, np.sqrt(area))  # a blob thins to next to nothing
    width = np.append(2 * lines.radius + 0.5, np.sqrt(area[region.labels[specks]]))
    return _Skeleton(xy, width, region.labels[run], tips, length, area)


def _within(a: np.ndarray, b: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Indices into the (x, y) points ``a`` and ``b`` of all pairs that are at most so far apart."""
    cell_a, cell_b = ((points // reach).astype(np.int64) @ (1, 1 << 32) for points in (a, b))
    order = np.argsort(cell_b, kind="stable")
    rows = (cell_a[:, None] + (np.array([-1, 0, 1]) << 32)).ravel()
    first = np.searchsorted(cell_b[order], rows - 1)
    count = np.searchsorted(cell_b[order], rows + 1, "right") - first
    place_a, place_b = ((points @ (1, 1j)).astype(np.complex64) for points in (a, b[order]))
    j, each = ranges(first, count), count.reshape(-1, 3).sum(axis=1)
    near = np.flatnonzero(abs(np.repeat(place_a, each) - place_b[j]) <= reach)
    return np.searchsorted(np.cumsum(each), near, "right"), order[j[near]]


class _Round:
    """The gaps that one round would bridge, given the groups so far."""

    def __init__(
        self, skeleton: _Skeleton, group: np.ndarray, length: np.ndarray, reach: float, short: float
    ) -> None:
        self.reach, self.short = reach, short
        self.xy, self.group = skeleton.xy, group[skeleton.piece]
        self.length = length[self.group]  # of each point's group
        taking_part = self.length >= (reach / 6 if reach > 2 * short else 0)
        sampled = np.arange(len(self.xy)) % max(int(reach / SAMPLES), 2) == 0
        sampled[skeleton.tips] = True
        self.samples = np.flatnonzero(sampled & taking_part)
        tips = skeleton.tips[taking_part[skeleton.tips]]
        end, sample = _within(self.xy[tips], self.xy[self.samples], reach)
        sample = self.samples[sample]
        own = self.group[tips[end]] == self.group[sample]
        # An end tapers, so it has the width of what lies behind it.
        self.width = skeleton.width.copy()
        behind = np.bincount(end[own], skeleton.width[sample[own]], tips.size)
        self.width[tips] = behind / np.bincount(end[own], minlength=tips.size)
        self.heading, is_end = self._headings(tips, end[own], sample[own])
        self.ends = tips[is_end]
        # Each end with the nearest point of each other group
        a, b = tips[end[~own & is_end[end]]], sample[~own & is_end[end]]
        nearest = least(np.hypot(*(self.xy[b] - self.xy[a]).T), self._key(a, b))
        self.sides = a[nearest], b[nearest]
        a, b = (self.ends[i] for i in _within(self.xy[self.ends], self.xy[self.ends], reach))
        apart = self.group[a] != self.group[b]
        self.end_pairs = a[apart], b[apart]

    def _key(self, end: np.ndarray, point: np.ndarray) -> np.ndarray:
        """One number for an end and the group of a point."""
        return end * len(self.xy) + self.group[point]

    def _headings(
        self, tips: np.ndarray, end: np.ndarray, sample: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) unit outward directions at the tips, and which tips are their group's ends.

        A speck is all end, and points nowhere.
        """
        offset = self.xy[tips[end]] - self.xy[sample]
        total = np.column_stack([np.bincount(end, part, tips.size) for part in offset.T])
        size = np.hypot(*total.T)
        speck = self.length[tips] < 1.5 * self.width[tips] + 3
        heading = np.zeros(self.xy.shape)
        heading[tips] = total / size.clip(min=1e-9)[:, None] * ~speck[:, None]
        one_sided = size >= ONE_SIDED * np.bincount(end, np.hypot(*offset.T), tips.size)
        return heading, one_sided | speck

    def _gap(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Px of surface between points, and the cosines by which each heads for the other."""
        chord = self.xy[b] - self.xy[a]
        distance = np.hypot(*chord.T).clip(min=1)
        gap = (distance - (self.width[a] + self.width[b]) / 2).clip(min=0)
        aim_a, aim_b = ((self.heading[end] * chord).sum(axis=1) / distance for end in (a, b))
        return gap, aim_a, -aim_b

    def _alike(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        ratio = (self.width[a] + 1) / (self.width[b] + 1)
        return np.maximum(ratio, 1 / ratio) <= WIDTH_RATIO

    def _is_clear(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether no third group runs along the way between two points."""
        shares = np.linspace(0.1, 0.9, 9)[:, None]
        way = self.xy[a, None] + shares * (self.xy[b] - self.xy[a])[:, None]
        step, sample = _within(way.reshape(-1, 2), self.xy[self.samples], self.reach / SAMPLES)
        pair, group = step // shares.size, self.group[self.samples[sample]]
        third = (group != self.group[a[pair]]) & (group != self.group[b[pair]])
        return np.bincount(np.unique(step[third]) // shares.size, minlength=a.size) <= 3

    def end_to_end(self, brightness: Brightness | None) -> tuple[np.ndarray, np.ndarray]:
        """(K, 2) pairs of ends that continue each other, and their (K,) costs."""
        a, b = (ends[self.end_pairs[0] < self.end_pairs[1]] for ends in self.end_pairs)
        gap, aim_a, aim_b = self._gap(a, b)
        speck_a, speck_b = (~self.heading[end].any(axis=1) for end in (a, b))
        aim = np.minimum(np.where(speck_a, aim_b, aim_a), np.where(speck_b, aim_a, aim_b))
        shorter = np.minimum(self.length[a], self.length[b])
        both = self.length[a] + self.length[b]

        close = (gap <= 0.4 * self.short) & (aim >= 0.4) & (gap <= both)
        # Ends hook and fray, so long pieces may join although one of them looks away.
        facing = (self.heading[a] * self.heading[b]).sum(axis=1) <= -0.3
        close |= (
            facing
            & self._alike(a, b)
            & (aim >= 0)
            & (gap <= np.minimum(1.5 * self.short, shorter / 4))
        )
        possible = self._alike(a, b) & (aim >= 0.6) & (gap <= both) & ~close
        joined = (gap <= self.short) & (gap <= both / 2)
        joined |= (gap <= 2.5 * self.short) & (aim >= 0.7) & (gap <= shorter) & (gap <= both / 5)
        if brightness is not None:
            for evidence, worth_asking in (
                (shows_a_line, gap <= 6 * shorter),
                (is_covered, (aim >= 0.8) & (gap <= 2 * shorter) & (gap <= both / 2)),
            ):
                if (ask := np.flatnonzero(possible & worth_asking & ~joined)).size:
                    spans = np.stack([self.xy[a[ask]], self.xy[b[ask]]], axis=1).astype(float)
                    width = np.minimum(self.width[a[ask]], self.width[b[ask]])
                    joined[ask] = evidence(brightness, spans, width)
        joined = close | (joined & possible)
        if self.reach > 2 * self.short:
            joined[joined] = self._is_clear(a[joined], b[joined])
        return np.column_stack([a, b])[joined], (gap * (2 - aim))[joined]

    def end_to_side(self) -> tuple[np.ndarray, np.ndarray]:
        """The same for an end and the side of another group.

        Only for ends that nothing continues, or a crack would join its neighbour at a gap in it.
        """
        a, b = self.end_pairs
        facing = (self.heading[a] * self.heading[b]).sum(axis=1) <= -0.7
        gap, aim, _ = self._gap(a, b)
        passing = facing & (aim < 0.6) & (gap <= np.minimum(self.length[a], self.length[b]) / 2.5)
        passed = self._key(a[passing], b[passing])

        a, b = self.sides
        gap, aim, _ = self._gap(a, b)
        own, other = self.length[a], self.length[b]
        # A crack often steps aside, and its two ends then run past each other for a little way.
        step = np.isin(self._key(a, b), passed) & (self._alike(a, b) | (gap <= 0.4 * self.short))
        step &= (gap <= 1.5 * self.short) & (gap <= np.minimum(own, other) / 5)
        branch = (aim >= 0.6) & (gap <= 0.75 * self.short) & (gap <= own / 2)
        branch |= gap <= TOUCHING_PX
        chip = (own <= self.short) & (own <= other / 5)
        chip &= gap <= np.maximum(self.width[b], self.short / 4)
        joined = step | branch | chip
        return np.column_stack([a, b])[joined], (3 * gap + 1)[joined]


def _forest(pairs: np.ndarray, group: np.ndarray) -> list[list[int]]:
    """Of (K, 2) points in order of merit, those that join two groups. An end leads on once."""
    chosen, joined = [], Joined()
    used: set[int] = set()
    for (a, b), groups in zip(pairs.tolist(), group[pairs].tolist(), strict=True):
        if a not in used and b not in used and joined.join(*groups):
            used.update((a, b))
            chosen.append([a, b])
    return chosen


def group_pieces(mask: np.ndarray, photo: Photo | None = None) -> Groups:
    """Group the 8-connected pieces of a bool (H, W) mask. ``photo`` shows what lies in the gaps."""
    return group_region(Region.of(mask), mask.shape, photo)


def group_region(region: Region, shape: tuple[int, ...], photo: Photo | None = None) -> Groups:
    """The same for some of the pixels of a picture of this (H, W) shape."""
    if not region.area:
        none = np.zeros(0, int)
        return Groups(none, none, none, np.zeros(0), np.zeros(0), np.zeros((0, 2, 2), int))
    skeleton, short = _skeleton(region), short_gap_px(shape)
    brightness = None if photo is None else Brightness(photo)
    links = np.zeros((0, 2), int)
    group, length = np.arange(skeleton.length.size), skeleton.length
    for reach, sideways in ROUNDS:
        if length.size == 1:
            break
        this = _Round(skeleton, group, length, reach * short, short)
        found = [this.end_to_end(brightness)]
        if sideways:
            found.append(this.end_to_side())
        pairs, cost = map(np.concatenate, zip(*found, strict=True))
        chosen = _forest(pairs[np.argsort(cost, kind="stable")], this.group)
        links = np.concatenate([links, np.array(chosen, int).reshape(-1, 2)])
        if reach >= 1:  # an end that is bridged, or a spur, will not become an end again
            skeleton = replace(skeleton, tips=np.setdiff1d(this.ends, links))
        group = components(skeleton.piece[links], group.size)
        spans = np.hypot(*(skeleton.xy[links[:, 0]] - skeleton.xy[links[:, 1]]).T)
        length = np.bincount(group, skeleton.length)
        length += np.bincount(group[skeleton.piece[links[:, 0]]], spans, length.size)
    piece = np.repeat(region.labels, region.sizes)
    width = np.bincount(group, skeleton.area) / np.bincount(group, skeleton.length)
    return Groups(*region.pixels(), group[piece], length, width, skeleton.xy[links])
