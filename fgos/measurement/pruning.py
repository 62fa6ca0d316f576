"""Taking the spurs and loops of a ragged mask off its skeleton, while real branches stay."""

import heapq
from collections import defaultdict

import numpy as np

from .regions import components
from .skeleton import Branches, cut_into_branches

# What strays from a crack by less than this share of its extent is part of its rough edge. The
# bounds are in widths, plus SLACK_PX.
RAGGED_SHARE, RAGGED_WIDTHS, SLACK_PX = 0.04, (1.5, 8), 3
# A piece with this many times its extent in length is a mesh, and its small cells are real.
MESH_LENGTH = 4
SLIM = 0.25  # a loop's breadth over its length, up to which it is one line even in a mesh
LONGEST_LOOP = 12  # times the distance that counts as ragged
ROUNDS = 6  # a spur can carry spurs, and a loop loops


def ragged_px(extent: np.ndarray, width: np.ndarray) -> np.ndarray:
    """How far something must stray from a crack of this extent and width to be a branch."""
    low, high = (widths * width + SLACK_PX for widths in RAGGED_WIDTHS)
    return np.clip(RAGGED_SHARE * extent, low, high)


def _spurs(ends: np.ndarray, length: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """bool (B,) for branches between (B, 2) nodes. Of a fork at a crack's end, one prong stays."""
    degree = np.bincount(ends.ravel())
    free = degree[ends] == 1
    short = np.flatnonzero((free[:, 0] != free[:, 1]) & (length < limit))
    root = np.where(free[short, 0], ends[short, 1], ends[short, 0])
    order = np.lexsort((length[short], root))
    short, root = short[order], root[order]
    rank = np.arange(root.size) - np.searchsorted(root, root)
    spur = np.zeros(length.size, bool)
    spur[short[rank < degree[root] - 2]] = True
    return spur


def _way_round(
    links: dict[int, dict[int, tuple[int, float]]], start: int, goal: int, limit: float
) -> list[int] | None:
    """The branches of the shortest way between two nodes, if it is within the limit."""
    queue: list[tuple[float, int, list[int]]] = [(0, start, [])]
    seen = set()
    while queue:
        distance, node, way = heapq.heappop(queue)
        if node == goal:
            return way
        if node not in seen:
            seen.add(node)
            for branch, (other, step) in links[node].items():
                if distance + step <= limit:
                    heapq.heappush(queue, (distance + step, other, [*way, branch]))
    return None


def _loops(
    lines: Branches, ends: np.ndarray, length: np.ndarray, limit: np.ndarray, looped: np.ndarray
) -> np.ndarray:
    """bool (B,): the longer sides of loops that stray from the other side by under the limit."""
    links: dict[int, dict[int, tuple[int, float]]] = defaultdict(dict)
    branches = np.flatnonzero(looped)
    branches = branches[np.argsort(-length[branches], kind="stable")].tolist()
    for branch, (a, b) in zip(branches, ends[branches].tolist(), strict=True):
        links[a][branch], links[b][branch] = (b, length[branch]), (a, length[branch])
    place = lines.xy @ (1, 1j)

    def points(branch: int) -> np.ndarray:
        return place[lines.first[branch] : lines.last[branch] + 1 : 2]

    loop = np.zeros(length.size, bool)
    for branch, (a, b) in zip(branches, ends[branches].tolist(), strict=True):
        held = links[a].pop(branch), links[b].pop(branch, None)
        way = _way_round(links, a, b, length[branch] + limit[branch])
        if way is not None:
            other = np.concatenate([points(branch)[:1], *map(points, way)])
            loop[branch] = abs(points(branch)[:, None] - other).min(axis=1).max() < limit[branch]
        if not loop[branch] and held[1]:
            links[a][branch], links[b][branch] = held[0], held[1]
    return loop


def _ragged(lines: Branches) -> np.ndarray:
    """bool (B,): the branches that can go now."""
    nodes, ends = np.unique(lines.node[[lines.first, lines.last]].T, return_inverse=True)
    ends = ends.reshape(-1, 2)
    piece_of_node = components(ends, nodes.size)
    piece = piece_of_node[ends[:, 0]]
    length, label = lines.along()[lines.last], piece[lines.branch]
    low, high = np.full((piece.max() + 1, 2), np.inf), np.zeros((piece.max() + 1, 2))
    np.minimum.at(low, piece, np.minimum.reduceat(lines.xy, lines.first))
    np.maximum.at(high, piece, np.maximum.reduceat(lines.xy, lines.first))
    extent = np.hypot(*(high - low).T)
    limit = ragged_px(extent, 2 * np.bincount(label, lines.radius) / np.bincount(label))[piece]
    spur = _spurs(ends, length, limit)

    has_loops = np.bincount(piece) >= np.bincount(piece_of_node)
    looped = has_loops[piece] & (length < LONGEST_LOOP * limit)
    looped &= (lines.degree[lines.first] > 2) & (lines.degree[lines.last] > 2)
    in_mesh = (np.bincount(piece, length) > MESH_LENGTH * extent)[piece]
    limit = np.where(in_mesh, np.minimum(limit, SLIM * length), limit)
    return spur | _loops(lines, ends, length, limit, looped)


def prune(lines: Branches) -> Branches:
    """The skeleton without what strays too little from its crack to be a branch."""
    for _ in range(ROUNDS):
        if not (lines.degree > 2).any() or not (ragged := _ragged(lines)).any():
            break
        _, first, node = np.unique(lines.node, return_index=True, return_inverse=True)
        step = np.flatnonzero((np.diff(lines.branch) == 0) & ~ragged[lines.branch[1:]])
        edges = np.column_stack([node[step], node[step + 1]])
        lines = cut_into_branches(edges, lines.xy[first], lines.radius[first])
    return lines
