"""From a mask to the branches of its skeleton, as flat arrays with no loop over cracks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .regions import Region, components

# (dy, dx), anticlockwise from the east.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
# A side branch is a spur unless it stands out from the crack's edge by 1.5 half-widths plus this.
SPUR_PX = 2.0
# A bump can carry spurs of its own. More rounds would begin to eat real branches.
PRUNING_ROUNDS = 3


@dataclass
class Branches:
    """Paths between ends and junctions, laid end to end. A junction recurs in each of its paths."""

    branch: np.ndarray  # (N,) the path of each point, ascending from 0
    node: np.ndarray  # (N,) which skeleton pixel the point is
    degree: np.ndarray  # (N,) 1 at a free end, 2 along a path, more at a junction
    xy: np.ndarray  # (N, 2) px
    radius: np.ndarray  # (N,) px to the nearest edge

    @cached_property
    def first(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.branch, prepend=-1))

    @cached_property
    def last(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.branch, append=-1))

    def steps(self) -> np.ndarray:
        """(N,) px from each point to the one before it; 0 at the start of a path."""
        steps = np.hypot(*np.diff(self.xy, axis=0, prepend=self.xy[:1]).T)
        steps[self.first] = 0
        return steps

    def along(self) -> np.ndarray:
        """(N,) px from the start of each point's path."""
        total = np.cumsum(self.steps())
        return total - total[self.first][self.branch]

    def select(self, keep: np.ndarray) -> "Branches":
        branch = np.unique(self.branch[keep], return_inverse=True)[1]
        rest = (self.node, self.degree, self.xy, self.radius)
        return Branches(branch, *(values[keep] for values in rest))


def _deletable(code: int, turn: int) -> bool:
    """Guo and Hall's rule for a pixel whose eight neighbours are the bits of ``code``."""
    x = [bool(code >> ((i + 4 * turn) % 8) & 1) for i in range(10)]
    crossings = sum(not x[i] and (x[i + 1] or x[i + 2]) for i in (0, 2, 4, 6))
    pairs = min(sum(x[i + j] or x[i + j + 1] for i in (0, 2, 4, 6)) for j in (0, 1))
    return crossings == 1 and pairs in (2, 3) and not (x[0] and (x[1] or x[2] or not x[7]))


DELETABLE = np.array([[_deletable(code, turn) for code in range(256)] for turn in (0, 1)])


def thin(mask: np.ndarray) -> np.ndarray:
    """Flat indices of the skeleton of a uint8 (H, W) mask of 0 and 1 with an empty border.

    The result is that of ``skimage.morphology.thin``, which sweeps the whole picture for every
    layer that it peels. This visits only pixels whose surroundings have just changed, so the
    cost follows the cracks' area, however large the picture or wide the crack.
    """
    offsets = [dy * mask.shape[1] + dx for dy, dx in NEIGHBOURS]
    image = mask.flatten()
    area = np.flatnonzero(image.view(bool))
    fresh = area[~np.all([image[area + offset] for offset in offsets], axis=0)]
    older, turn = fresh[:0], 0
    while fresh.size or older.size:
        pixels = np.concatenate([fresh, older])
        code = np.zeros(pixels.size, np.uint8)
        for bit, offset in enumerate(offsets):
            code |= image[pixels + offset] << bit
        deleted = pixels[DELETABLE[turn, code]]
        image[deleted] = 0
        touched = []
        for offset in offsets:
            near = deleted + offset
            touched.append(near[image[near] == 1])
            image[touched[-1]] = 2  # so that it is listed once
        older = fresh[image[fresh] == 1]
        fresh = np.concatenate(touched)
        image[fresh] = 1
        turn = 1 - turn
    return area[image[area] > 0]


def _links(pixels: np.ndarray, width: int) -> np.ndarray:
    """(E, 2) pairs of adjacent pixels, without the diagonals that only cut a corner."""

    def find(offset: int) -> tuple[np.ndarray, np.ndarray]:
        index = np.searchsorted(pixels, pixels + offset).clip(max=pixels.size - 1)
        return index, pixels[index] == pixels + offset

    east, west, south = find(1), find(-1), find(width)
    links = [east, south]
    for offset, side in ((width + 1, east), (width - 1, west)):
        index, found = find(offset)
        links.append((index, found & ~side[1] & ~south[1]))
    return np.concatenate([np.column_stack([np.flatnonzero(ok), to[ok]]) for to, ok in links])


def cut_into_branches(edges: np.ndarray, xy: np.ndarray, radius: np.ndarray) -> Branches:
    """Cut the graph at its junctions and put the points of each piece in order."""
    count = len(xy)
    degree = np.bincount(edges.ravel(), minlength=count)
    cut = degree != 2
    piece = components(edges, count)
    rings = np.bincount(piece, cut) == 0
    cut[np.unique(piece, return_index=True)[1][rings]] = True

    # Each edge is a step either way, numbered 2e and 2e + 1. A step onto a pixel that is not cut
    # goes on by the other step from that pixel. Doubling the stride finds where each path ends.
    tail, head, step = edges.ravel(), edges[:, ::-1].ravel(), np.arange(edges.size)
    onward = np.bincount(tail, step, count).astype(int)[head] - (step ^ 1)
    end, remaining = np.where(cut[head], step, onward), (~cut[head]).astype(int)
    while not np.array_equal(further := end[end], end):
        end, remaining = further, remaining + remaining[end]
    forward = step[end < end[step ^ 1]]
    order = forward[np.lexsort((-remaining[forward], end[forward]))]
    closes = np.flatnonzero(remaining[order] == 0)
    node = np.insert(tail[order], closes + 1, head[order[closes]])
    branch = np.repeat(np.arange(closes.size), np.diff(closes, prepend=-1) + 1)
    return Branches(branch, node, degree[node], xy[node], radius[node])


def _spurs(branches: Branches) -> np.ndarray:
    """Nodes of the side branches that are no more than a bump on the edge, or a blunt end."""
    length = branches.along()[branches.last]
    spur = np.zeros(length.size, bool)
    for tip, root in ((branches.first, branches.last), (branches.last, branches.first)):
        reach = length + branches.radius[tip] - branches.radius[root]
        free = (branches.degree[tip] == 1) & (branches.degree[root] > 2)
        spur |= free & (reach < 1.5 * branches.radius[root] + SPUR_PX)
    return branches.node[spur[branches.branch] & (branches.degree <= 2)]


def trace(mask: np.ndarray) -> Branches:
    """The pruned skeleton of a uint8 (H, W) mask of 0 and 1 with an empty border.

    A blob that thins to one pixel has no branch.
    """
    width = mask.shape[1]
    pixels = thin(mask)
    xy = np.column_stack([pixels % width, pixels // width]).astype(float)
    radius = Region.of(mask).clearance(xy) - 0.5
    edges = _links(pixels, width)
    branches = cut_into_branches(edges, xy, radius)
    for _ in range(PRUNING_ROUNDS):
        spurs = _spurs(branches)
        if not spurs.size:
            break
        edges = edges[~np.isin(edges, spurs).any(axis=1)]
        branches = cut_into_branches(edges, xy, radius)
    return branches
