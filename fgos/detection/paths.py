"""A mask as unbranched lines: the longest way through each piece, then through what is left."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..measurement.pieces import framed
from ..measurement.skeleton import NEIGHBOURS, Branches, trace

# A side branch shorter than this, plus the crack's width, is part of the line that carries it.
MIN_SIDE_PX = 12

Leg = tuple[int, bool]  # a branch, and whether it is walked from its first point


@dataclass
class Paths:
    """Lines laid end to end."""

    starts: np.ndarray  # (P + 1,) where each line begins, and the last one ends
    xy: np.ndarray  # (N, 2) px, neighbouring pixels in turn
    radius: np.ndarray  # (N,) px to the mask's nearest edge

    def __iter__(self) -> Iterator[slice]:
        return map(slice, self.starts[:-1], self.starts[1:])

    def smooth(self, values: np.ndarray, reach: int) -> np.ndarray:
        """The mean of (N,) values over ``reach`` points to either side, along each line."""
        points, counts = np.arange(len(values)), np.diff(self.starts)
        first = np.maximum(points - reach, np.repeat(self.starts[:-1], counts))
        stop = np.minimum(points + reach + 1, np.repeat(self.starts[1:], counts))
        total = np.r_[0, np.cumsum(values)]
        return (total[stop] - total[first]) / (stop - first)


def _ways(branches: Branches) -> Iterator[list[Leg]]:
    """Every branch once, but for short side branches, strung into the longest ways."""
    lengths = branches.along()[branches.last].tolist()
    widths = (2 * np.maximum(*branches.radius[[branches.first, branches.last]])).tolist()
    links = defaultdict(list)
    for branch, (a, b) in enumerate(branches.node[[branches.first, branches.last]].T.tolist()):
        links[a].append((b, branch, False))
        links[b].append((a, branch, True))

    def spread(root: int) -> tuple[list[int], dict[int, tuple[int, Leg]]]:
        """A piece's nodes, the farthest from ``root`` first, and the way back from each."""
        nodes, distance, back = [root], {root: 0.0}, {}
        for node in nodes:
            for other, branch, forward in links[node]:
                if other not in distance:
                    distance[other] = distance[node] + lengths[branch]
                    back[other] = node, (branch, forward)
                    nodes.append(other)
        return sorted(nodes, key=distance.__getitem__, reverse=True), back

    def stands_out(way: list[Leg]) -> bool:
        return sum(lengths[branch] for branch, _ in way) > MIN_SIDE_PX + widths[way[-1][0]]

    seen: set[int] = set()
    closing = set(range(len(lengths)))  # in the end, the branches that close a loop
    for start in links:
        if start in seen:
            continue
        nodes, back = spread(spread(start)[0][0])
        seen.update(nodes)
        for rank, node in enumerate(nodes):
            way = []
            while node in back:
                node, leg = back.pop(node)
                way.append(leg)
                closing.remove(leg[0])
            if way and (rank == 0 or stands_out(way)):
                yield way
    yield from filter(stands_out, ([(branch, True)] for branch in sorted(closing)))


def find_paths(mask: np.ndarray) -> Paths:
    """The lines of a bool (H, W) mask. A round blob has none."""
    box, corner = framed(mask)
    branches = trace(box)
    if not branches.branch.size:
        return Paths(np.zeros(1, int), np.zeros((0, 2)), np.zeros(0))
    first, last = branches.first.tolist(), branches.last.tolist()
    points: list[int] = []
    starts = [0]
    for way in _ways(branches):
        for turn, (branch, forward) in enumerate(way):
            leg = range(first[branch], last[branch] + 1)[:: 1 if forward else -1]
            points.extend(leg[1:] if turn else leg)  # a junction belongs to both its branches
        starts.append(len(points))
    return Paths(np.array(starts), branches.xy[points] + corner, branches.radius[points])


def nearest_points(mask: np.ndarray, paths: Paths) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(M,) rows and columns of the mask's pixels, and the point of ``paths`` nearest to each.

    The way to it stays inside the mask, so the pixels of a piece with no line are left out.
    """
    box, corner = framed(mask)
    width, free = box.shape[1], box.ravel().view(bool)
    x, y = (paths.xy - corner).astype(int).T
    front, owner = np.unique(y * width + x, return_index=True)
    free[front] = False
    pixels, owners = [front], [owner]
    while front.size:
        for dy, dx in NEIGHBOURS[::2] + NEIGHBOURS[1::2]:
            near = front + dy * width + dx
            reached = free[near]
            pixels.append(near[reached])
            owners.append(owner[reached])
            free[pixels[-1]] = False
        front, owner = np.concatenate(pixels[-8:]), np.concatenate(owners[-8:])
    y, x = np.divmod(np.concatenate(pixels), width)
    return y + corner[1], x + corner[0], np.concatenate(owners)
