"""From the readings of many pairs to real cracks, each stretch of which one pair speaks for."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from ..measurement.regions import components
from ..site.entries import SiteCrack
from ..site.matching import ROUGH_SLACK, SLACK
from ..site.schedule import Schedule
from .evidence import State
from .pairs import ReadPair
from .readings import Readings
from .segments import arc

LEAST_SLACK_PX = 3
# Two pairs' cracks are one if they run together for half of either, or for this many segments.
SAME_SEGMENTS = 10
NO_LIMIT = 2.0  # how a pair that could not compare a crack's width ranks among those that could


@dataclass(frozen=True)
class Part:
    """A real crack as one pair shows it."""

    pair: ReadPair
    readings: Readings  # with the state that holds for each place, whichever pair gave it
    speaks: np.ndarray  # bool: the segments for which no other pair is better
    pixel: float  # the size of its earlier photograph's px, in a unit that the crack's parts share


@dataclass
class RealCrack:
    listed: tuple[list[SiteCrack], list[SiteCrack]] = field(default_factory=lambda: ([], []))
    parts: list[Part] = field(default_factory=list)  # none if no pair shows it
    whole: float = 0  # its length in the schedule, in its parts' unit

    def readings(self) -> Readings:
        """Each place once, in its parts' unit."""
        return Readings.joined([p.readings[p.speaks].enlarged(p.pixel) for p in self.parts])


class _Segments:
    """Those of all pairs, in one row."""

    def __init__(self, pairs: list[ReadPair]) -> None:
        self.pairs = pairs
        self.readings = Readings.joined([pair.readings for pair in pairs])
        self.pair = np.repeat(np.arange(len(pairs)), [len(pair.readings) for pair in pairs])
        self.starts = np.cumsum([0, *(len(pair.numbers) for pair in pairs)])
        self.crack = self.readings.crack + self.starts[self.pair]  # among those of all pairs
        self.placed = [
            np.concatenate(
                [
                    np.zeros((0, 2, 2)),
                    *(pair.on_surface(visit, pair.readings.ends) for pair in pairs),
                ]
            )
            for visit in (0, 1)
        ]
        # (2, N) px of each visit's surface to one of the earlier photograph
        spans = [_span(ends) for ends in (self.readings.ends, *self.placed)]
        self.zoom = np.array(spans[1:]) / spans[0]

    def beside(self) -> tuple[np.ndarray, np.ndarray]:
        """(M,) each: a segment, and that of another pair which lies at the same place."""
        found = [np.zeros((0, 2), int)]
        for visit in (0, 1):
            on_surface = defaultdict(list)
            for index, pair in enumerate(self.pairs):
                if len(pair.readings):
                    on_surface[pair.surfaces[visit]].append(index)
            for members in on_surface.values():
                if len(members) > 1:
                    found.append(self._beside(visit, np.flatnonzero(np.isin(self.pair, members))))
        own, other = np.unique(np.concatenate(found), axis=0).T
        return own, other

    def _beside(self, visit: int, which: np.ndarray) -> np.ndarray:
        ends, pair = self.placed[visit][which], self.pair[which]
        centre, span = ends.mean(axis=1), _span(ends)
        slack = np.array([_slack(each, visit) for each in self.pairs])[pair]
        reach = self.zoom[visit, which] * (self.readings.radius[which] + slack) + span
        lists = KDTree(centre).query_ball_point(centre, reach)
        near = np.column_stack(
            [np.repeat(np.arange(len(which)), list(map(len, lists))), np.concatenate(lists)]
        )
        # The coarser of two pairs has the longer reach.
        own, other = np.concatenate([near, near[:, ::-1]]).T
        offset = centre[own] - centre[other]
        distance = np.linalg.norm(offset, axis=1)
        order = np.lexsort((distance, pair[other], own))
        first = np.diff(own[order] * len(self.pairs) + pair[other[order]], prepend=-1) != 0
        nearest = order[first]
        own, other, offset, distance = (
            own[nearest],
            other[nearest],
            offset[nearest],
            distance[nearest],
        )
        # What lies beyond the other's tip is not beside it.
        ahead = abs(np.sum(offset * (ends[other, 1] - ends[other, 0]), axis=1)) / span[other]
        kept = (pair[own] != pair[other]) & (ahead <= 0.6 * span[other] + 0.4 * distance)
        return which[np.column_stack([own, other])[kept]]


def _span(ends: np.ndarray) -> np.ndarray:
    return np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).clip(1e-9)


def _slack(pair: ReadPair, visit: int) -> float:
    """How far its photograph may lie from its true place on a surface, in the earlier one's px."""
    view = pair.views[visit]
    side = max(view.result.size) / (pair.zoom if visit else 1)
    return max(LEAST_SLACK_PX, (ROUGH_SLACK if view.rough else SLACK) * side)


def _group(
    schedules: list[Schedule], segments: _Segments, own: np.ndarray, other: np.ndarray
) -> tuple[list[RealCrack], np.ndarray]:
    """The real cracks, as yet without parts, and (N,) which of them each segment belongs to."""
    listed = [(visit, crack) for visit in (0, 1) for crack in schedules[visit].cracks]
    first = int(segments.starts[-1])
    nodes = {(visit, crack.label): first + index for index, (visit, crack) in enumerate(listed)}
    edges = []
    for start, pair in zip(segments.starts, segments.pairs, strict=False):
        for index, numbers in enumerate(pair.numbers):
            for visit, view in enumerate(pair.views):
                found = (schedules[visit].crack_at(view.result.name, n) for n in numbers[visit])
                edges += [(start + index, nodes[visit, crack.label]) for crack in found if crack]

    # Two photographs of one visit may be on no common surface, yet share a partner in the other.
    together = np.column_stack([segments.crack[own], segments.crack[other]])
    together, count = np.unique(together, axis=0, return_counts=True)
    size = np.bincount(segments.crack)[together[:, 0]]
    edges += together[count >= np.minimum(size / 2, SAME_SEGMENTS)].tolist()

    labels = components(np.array(edges, int).reshape(-1, 2), first + len(listed))
    cracks = [RealCrack() for _ in range(labels.max(initial=-1) + 1)]
    for (visit, crack), label in zip(listed, labels[first:], strict=True):
        cracks[label].listed[visit].append(crack)
    return cracks, labels[segments.crack]


def _units(
    segments: _Segments, shown: list[np.ndarray]
) -> tuple[list[float], dict[tuple[int, int], float]]:
    """The size of a px in one unit: for each part of a crack, and for each (visit, surface)."""
    pairs = [segments.pairs[segments.pair[each[0]]] for each in shown]
    zooms = [np.median(segments.zoom[:, each], axis=1) for each in shown]
    surfaces = {(0, pairs[0].surfaces[0]): 1.0}
    photographs: dict[str, float] = {}
    for _ in pairs:  # each round reaches at least one more
        for pair, zoom in zip(pairs, zooms, strict=True):
            keys, name = list(enumerate(pair.surfaces)), pair.views[0].result.name
            known = [surfaces[key] * zoom[key[0]] for key in keys if key in surfaces]
            if known:
                pixel = photographs.setdefault(name, known[0])
                for key in keys:
                    surfaces.setdefault(key, pixel / zoom[key[0]])
    return [photographs[pair.views[0].result.name] for pair in pairs], surfaces


def _bluntness(part: Part) -> float:
    """Less for the pair that could detect the smaller change in a crack."""
    limits = part.readings.limit[np.isfinite(part.readings.limit)]
    limit = np.median(limits) if len(limits) else NO_LIMIT
    grain = part.pixel / part.pair.frame.scale
    return float(limit * np.sqrt(grain) / part.pair.alignment.agreement)


def _spokesmen(rank: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(N,) for each segment, that of the least rank at its place."""
    better = np.flatnonzero(rank[other] < rank[own])
    better = better[np.lexsort((rank[other[better]], own[better]))]
    outranked, best = np.unique(own[better], return_index=True)
    spokesman = np.arange(len(rank))
    spokesman[outranked] = other[better[best]]
    while (spokesman[spokesman] != spokesman).any():
        spokesman = spokesman[spokesman]
    return spokesman


def real_cracks(schedules: list[Schedule], pairs: list[ReadPair]) -> list[RealCrack]:
    """Every crack of both schedules, with those that are one crack together."""
    segments = _Segments(pairs)
    own, other = segments.beside()
    cracks, real = _group(schedules, segments, own, other)

    order = np.lexsort((segments.pair, real))
    cuts = np.flatnonzero((np.diff(real[order]) != 0) | (np.diff(segments.pair[order]) != 0)) + 1
    shown: dict[int, list[np.ndarray]] = defaultdict(list)
    for each in np.split(order, cuts):
        if len(each):
            shown[real[each[0]]].append(each)

    rank = np.zeros(len(real), int)
    for label, places in shown.items():
        crack = cracks[label]
        pixels, surfaces = _units(segments, places)
        for each, pixel in zip(places, pixels, strict=True):
            pair = pairs[segments.pair[each[0]]]
            crack.parts.append(Part(pair, segments.readings[each], np.ones(len(each), bool), pixel))
        for place, index in enumerate(
            np.argsort(list(map(_bluntness, crack.parts)), kind="stable")
        ):
            rank[places[index]] = place
        visit = 0 if crack.listed[0] else 1
        crack.whole = sum(
            arc(np.array(line, float))[-1] * surfaces[visit, listed.surface]
            for listed in crack.listed[visit]
            for line in listed.centrelines
        )

    # Asking every pair would give noise as many chances as there are photographs. So one speaks
    # for each place, and the next only where it saw too little.
    state = segments.readings.state
    rank += len(pairs) * ((state <= State.UNCLEAR).astype(int) + (state == State.UNSEEN))
    same = real[own] == real[other]
    spokesman = _spokesmen(rank, own[same], other[same])
    for label, places in shown.items():
        for part, each in zip(cracks[label].parts, places, strict=True):
            part.speaks[:] = spokesman[each] == each
            part.readings.state[:] = state[spokesman[each]]
    return cracks
