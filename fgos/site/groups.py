"""Which photographs make one surface: those that links connect, unless a person has parted them."""

from msgspec import Struct

from ..alignment.links import Link
from ..job.job import StoredJob
from .caching import Array

KEY = "surfaces"

Pair = tuple[str, str]  # of ``Result.id``


class StoredLink(Struct, frozen=True):
    homography: Array
    points: Array
    error: float
    rough: bool = False

    @classmethod
    def of(cls, link: Link) -> "StoredLink":
        points = Array.of(link.points.astype("<f4"))
        return cls(Array.of(link.homography), points, link.error, link.rough)

    def link(self) -> Link:
        points = self.points.values().astype(float)
        return Link(self.homography.values(), points, self.error, self.rough)


class Split(Struct, frozen=True, tag="split"):
    """No link that fgos finds joins a photograph of one side to one of the other."""

    key: str
    time: str
    sides: tuple[list[str], list[str]]


class Join(Struct, frozen=True, tag="join"):
    key: str
    time: str
    pair: Pair
    clicks: list[tuple[list[float], list[float]]]
    link: StoredLink


Decision = Split | Join


def read_decisions(job: StoredJob) -> list[Decision]:
    """A person's splits and joins, oldest first."""
    return job.stored(KEY, list[Decision], [])


class Groups:
    """Photographs, joined link by link. Of a person's decisions, the later outranks the earlier."""

    def __init__(self, present: set[str], decisions: list[Decision]) -> None:
        self._parent = {each: each for each in present}
        self._sides: dict[str, set[tuple[int, int]]] = {each: set() for each in present}
        self._own_sides: dict[str, set[tuple[int, int]]] = {each: set() for each in present}
        self.joins: list[Join] = []
        for number, decision in reversed(list(enumerate(decisions))):
            if isinstance(decision, Split):
                for side, photographs in enumerate(decision.sides):
                    for each in present.intersection(photographs):
                        self._own_sides[each].add((number, side))
                        self._sides[self.root(each)].add((number, side))
            elif present.issuperset(decision.pair) and self._merge(decision.pair):
                self.joins.append(decision)

    def root(self, photograph: str) -> str:
        while (parent := self._parent[photograph]) != photograph:
            self._parent[photograph] = self._parent[parent]
            photograph = self._parent[parent]
        return photograph

    def together(self, pair: Pair) -> bool:
        return self.root(pair[0]) == self.root(pair[1])

    def allows(self, pair: Pair) -> bool:
        """Whether a link between them would count."""
        if not all(each in self._parent for each in pair):
            return False
        return not _opposed(*(self._own_sides[each] for each in pair)) and self._may_merge(pair)

    def add(self, pair: Pair) -> bool:
        return self.allows(pair) and self._merge(pair)

    def _may_merge(self, pair: Pair) -> bool:
        first, second = (self._sides[self.root(each)] for each in pair)
        # A group that has both sides of a split was joined across it by a person, afterwards.
        mended = {
            number
            for sides in (first, second)
            for number, side in sides
            if (number, 1 - side) in sides
        }
        return self.together(pair) or _opposed(first, second) <= mended

    def _merge(self, pair: Pair) -> bool:
        if not self._may_merge(pair):
            return False
        first, second = map(self.root, pair)
        self._parent[second] = first
        self._sides[first] |= self._sides[second]
        return True


def _opposed(first: set[tuple[int, int]], second: set[tuple[int, int]]) -> set[int]:
    """The splits that have them on opposite sides."""
    return {number for number, side in first if (number, 1 - side) in second}
