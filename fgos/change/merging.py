"""From the readings of many pairs to real cracks, each stretch of which one pair speaks for."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..measurement.regions import components
from ..site.entries import SiteCrack
from ..site.schedule import Schedule
from .evidence import State
from .pairs import ReadPair
from .placing import Placed
from .readings import Readings
from .segments import arc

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


def _group(
    schedules: list[Schedule], placed: Placed, together: np.ndarray
) -> tuple[list[RealCrack], np.ndarray]:
    """The real cracks, as yet without parts, and (N,) which of them each segment belongs to."""
    listed = [(visit, crack) for visit in (0, 1) for crack in schedules[visit].cracks]
    first = int(placed.starts[-1])
    nodes = {(visit, crack.label): first + index for index, (visit, crack) in enumerate(listed)}
    edges = []
    for start, pair in zip(placed.starts, placed.pairs, strict=False):
        for index, numbers in enumerate(pair.numbers):
            for visit, view in enumerate(pair.views):
                found = (schedules[visit].crack_at(view.result.name, n) for n in numbers[visit])
                edges += [(start + index, nodes[visit, crack.label]) for crack in found if crack]

    # Two photographs of one visit may be on no common surface, yet share a partner in the other.
    alike, count = np.unique(placed.crack[together], axis=0, return_counts=True)
    size = np.bincount(placed.crack)[alike[:, 0]]
    edges += alike[count >= np.minimum(size / 2, SAME_SEGMENTS)].tolist()

    labels = components(np.array(edges, int).reshape(-1, 2), first + len(listed))
    cracks = [RealCrack() for _ in range(labels.max(initial=-1) + 1)]
    for (visit, crack), label in zip(listed, labels[first:], strict=True):
        cracks[label].listed[visit].append(crack)
    return cracks, labels[placed.crack]


def _by_crack(placed: Placed, real: np.ndarray) -> dict[int, list[np.ndarray]]:
    """For each real crack, its segments in each pair that shows it."""
    order = np.lexsort((placed.pair, real))
    cuts = np.flatnonzero((np.diff(real[order]) != 0) | (np.diff(placed.pair[order]) != 0)) + 1
    shown = defaultdict(list)
    for segments in np.split(order, cuts):
        if len(segments):
            shown[int(real[segments[0]])].append(segments)
    return shown


class _Unit:
    """One unit of length for a crack: the size of a px of each photograph and surface in it."""

    def __init__(self, placed: Placed, shown: list[np.ndarray]) -> None:
        pairs = list(map(placed.pair_of, shown))
        self.surfaces = {(0, pairs[0].surfaces[0]): 1.0}  # by visit and number
        self._photographs: dict[str, float] = {}
        # The pairs hang together by their surfaces, so each round reaches at least one more.
        waiting = list(zip(pairs, shown, strict=True))
        while waiting:
            waiting = [
                (pair, segments)
                for pair, segments in waiting
                if not self._reach(pair, np.median(placed.zoom[:, segments], axis=1))
            ]

    def _reach(self, pair: ReadPair, zoom: np.ndarray) -> bool:
        surfaces = list(enumerate(pair.surfaces))
        known = [self.surfaces[key] * zoom[key[0]] for key in surfaces if key in self.surfaces]
        if known:
            pixel = self._photographs.setdefault(pair.views[0].result.name, known[0])
            for visit, number in surfaces:
                self.surfaces.setdefault((visit, number), pixel / zoom[visit])
        return bool(known)

    def pixel(self, pair: ReadPair) -> float:
        return self._photographs[pair.views[0].result.name]

    def length(self, crack: RealCrack) -> float:
        """In the earlier schedule, or else in the later."""
        visit = 0 if crack.listed[0] else 1
        return sum(
            arc(np.array(line, float))[-1] * self.surfaces[visit, listed.surface]
            for listed in crack.listed[visit]
            for line in listed.centrelines
        )


def _bluntness(placed: Placed, segments: np.ndarray, unit: _Unit) -> float:
    """Less for the pair that could detect the smaller change in these segments of a crack."""
    pair, limits = placed.pair_of(segments), placed.readings.limit[segments]
    limit = np.nanmedian(limits) if np.isfinite(limits).any() else NO_LIMIT
    grain = unit.pixel(pair) / pair.frame.scale
    return float(limit * np.sqrt(grain) / pair.alignment.agreement)


def _speakers(rank: np.ndarray, together: np.ndarray) -> np.ndarray:
    """(N,) for each segment, that of the least rank at its place."""
    better = together[rank[together[:, 1]] < rank[together[:, 0]]]
    better = better[np.argsort(rank[better[:, 1]], kind="stable")]
    outranked, best = np.unique(better[:, 0], return_index=True)
    speaker = np.arange(len(rank))
    speaker[outranked] = better[best, 1]
    while (speaker[speaker] != speaker).any():
        speaker = speaker[speaker]
    return speaker


def real_cracks(schedules: list[Schedule], pairs: list[ReadPair]) -> list[RealCrack]:
    """Every crack of both schedules, with those that are one crack together."""
    placed = Placed(pairs)
    together = placed.together()
    cracks, real = _group(schedules, placed, together)
    shown = _by_crack(placed, real)
    units = {label: _Unit(placed, parts) for label, parts in shown.items()}

    # Asking every pair would give noise as many chances as there are photographs. So one speaks
    # for each place, and the next only where it saw too little.
    state = placed.readings.state
    rank = len(pairs) * np.select([state == State.UNSEEN, state == State.UNCLEAR], [2, 1])
    for label, parts in shown.items():
        ranked = sorted(parts, key=partial(_bluntness, placed, unit=units[label]))
        for place, segments in enumerate(ranked):
            rank[segments] += place
    speaker = _speakers(rank, together[real[together[:, 0]] == real[together[:, 1]]])

    agreed = replace(placed.readings, state=state[speaker])
    for label, parts in shown.items():
        crack, unit = cracks[label], units[label]
        crack.whole = unit.length(crack)
        for segments in parts:
            pair, speaks = placed.pair_of(segments), speaker[segments] == segments
            crack.parts.append(Part(pair, agreed[segments], speaks, unit.pixel(pair)))
    return cracks
