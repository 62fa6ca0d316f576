"""The segments of all pairs on the visits' surfaces, and which of them lie at one place."""

from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from ..site.matching import ROUGH_SLACK, SLACK
from .pairs import ReadPair
from .readings import Readings

LEAST_SLACK_PX = 3


def _span(ends: np.ndarray) -> np.ndarray:
    return np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).clip(1e-9)


def _slack(pair: ReadPair, visit: int) -> float:
    """How far its photograph may lie from its true place on a surface, in the earlier one's px."""
    view = pair.views[visit]
    side = max(view.result.size) / (pair.zoom if visit else 1)
    return max(LEAST_SLACK_PX, (ROUGH_SLACK if view.rough else SLACK) * side)


def _beside(ends: np.ndarray, pair: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(M, 2): each of N segments, with the nearest of each other ``pair`` that runs beside it."""
    centre, span = ends.mean(axis=1), _span(ends)
    lists = KDTree(centre).query_ball_point(centre, reach + span)
    asking = np.repeat(np.arange(len(ends)), list(map(len, lists)))
    near = np.column_stack([asking, np.concatenate(lists)])
    near = near[pair[near[:, 0]] != pair[near[:, 1]]]
    # Both ways round, since the coarser of two pairs has the longer reach.
    near = np.concatenate([near, near[:, ::-1]])
    near = near[np.argsort(_span(centre[near]), kind="stable")]
    near = near[np.unique(near[:, 0] * (pair.max() + 1) + pair[near[:, 1]], return_index=True)[1]]

    # What lies beyond the other's tip is not beside it.
    own, other = near.T
    tangent = (ends[other, 1] - ends[other, 0]) / span[other, None]
    ahead = abs(np.sum((centre[own] - centre[other]) * tangent, axis=1))
    return near[ahead <= 0.6 * span[other] + 0.4 * _span(centre[near])]


class Placed:
    """The N segments of all pairs, in one row."""

    def __init__(self, pairs: list[ReadPair]) -> None:
        self.pairs = pairs
        self.readings = Readings.joined([pair.readings for pair in pairs])
        self.pair = np.repeat(np.arange(len(pairs)), [len(pair.readings) for pair in pairs])
        self.starts = np.cumsum([0, *(len(pair.numbers) for pair in pairs)])
        self.crack = self.readings.crack + self.starts[self.pair]  # among those of all pairs
        self._ends = [self._on_surfaces(visit) for visit in (0, 1)]
        # (2, N) px of each visit's surface to one of the earlier photograph
        self.zoom = np.array(list(map(_span, self._ends))) / _span(self.readings.ends)

    def _on_surfaces(self, visit: int) -> np.ndarray:
        ends = [pair.on_surface(visit, pair.readings.ends) for pair in self.pairs]
        return np.concatenate([np.zeros((0, 2, 2)), *ends])

    def pair_of(self, segments: np.ndarray) -> ReadPair:
        return self.pairs[self.pair[segments[0]]]

    def together(self) -> np.ndarray:
        """(M, 2): a segment, and one of another pair at the same place of either surface."""
        found = [np.zeros((0, 2), int)]
        for visit, ends in enumerate(self._ends):
            slack = np.array([_slack(pair, visit) for pair in self.pairs])[self.pair]
            reach = self.zoom[visit] * (self.readings.radius + slack)
            on_surface = defaultdict(list)
            for index, pair in enumerate(self.pairs):
                if len(pair.readings):
                    first, last = np.searchsorted(self.pair, [index, index + 1])
                    on_surface[pair.surfaces[visit]].append(np.arange(first, last))
            for members in on_surface.values():
                if len(members) > 1:
                    which = np.concatenate(members)
                    found.append(which[_beside(ends[which], self.pair[which], reach[which])])
        return np.unique(np.concatenate(found), axis=0)
