"""The course of a crack through its pieces and over the bridges between them."""

import heapq
from collections import defaultdict

import numpy as np

from .pruning import ragged_px
from .regions import members
from .skeleton import Branches


def anchors(lines: Branches, piece: np.ndarray, ends: np.ndarray, on: np.ndarray) -> np.ndarray:
    """(B, 2) the points of the centrelines at which bridges start and end.

    ``piece`` (N,) is each point's. The bridges' (B, 2, 2) ``ends`` lie ``on`` (B, 2) pieces.
    """
    found = np.zeros(on.shape, int)
    points = members(piece) if on.size else []
    place, feet = lines.xy @ (1, 1j), ends @ (1, 1j)
    for bridge, side in np.ndindex(on.shape):
        own = points[on[bridge, side]]
        distance = abs(place[own] - feet[bridge, side])
        # From a free end if there is one close by, so that no stretch counts twice.
        distance -= (lines.degree[own] == 1) * (2 * lines.radius[own] + 4)
        distance += abs(place[own] - feet[bridge, 1 - side]) / 4
        found[bridge, side] = own[distance.argmin()]
    return found


def spans(lines: Branches, bridges: np.ndarray) -> np.ndarray:
    """(B,) px between (B, 2) points."""
    return np.hypot(*(lines.xy[bridges[:, 0]] - lines.xy[bridges[:, 1]]).T)


def chips(
    lines: Branches, piece: np.ndarray, bridges: np.ndarray, extent: np.ndarray
) -> np.ndarray:
    """bool (P,): pieces that hang by one bridge from a crack's side, and are as short as a spur.

    ``extent`` (P,) is that of each piece's crack.
    """
    length = np.bincount(piece, lines.steps())
    width = 2 * np.bincount(piece, lines.radius) / np.bincount(piece)
    held = np.bincount(piece[bridges].ravel(), minlength=length.size)
    chip = np.zeros(length.size, bool)
    for near, far in (bridges.T, bridges.T[::-1]):
        own, other = piece[near], piece[far]
        short = length[own] / 2 + spans(lines, bridges) < ragged_px(extent[own], width[other])
        aside = (lines.degree[far] > 1) & (length[other] > length[own])
        chip[own[short & aside & (held[own] == 1)]] = True
    return chip


def longest_paths(lines: Branches, label: np.ndarray, bridges: np.ndarray) -> np.ndarray:
    """Px between each crack's two farthest points, along it. Exact where it has no loop."""
    stops = np.unique(np.concatenate([lines.first, lines.last, bridges.ravel()]))
    legs = np.column_stack([stops[:-1], stops[1:]])[np.diff(lines.branch[stops]) == 0]
    lengths = np.append(np.diff(lines.along()[legs]), spans(lines, bridges)).tolist()
    links = defaultdict(list)
    for leg, nodes in enumerate(lines.node[np.concatenate([legs, bridges])].tolist()):
        for node in nodes:  # by way of its middle, which may be the far side of a loop
            links[node].append((lengths[leg] / 2, ~leg))
            links[~leg].append((lengths[leg] / 2, node))

    def farthest(start: int) -> tuple[float, int]:
        queue, seen = [(0.0, start)], set()
        while queue:
            distance, node = heapq.heappop(queue)
            if node not in seen:
                seen.add(node)
                result = distance, node
                for step, other in links[node]:
                    heapq.heappush(queue, (distance + step, other))
        return result

    starts = lines.node[np.unique(label, return_index=True)[1]].tolist()
    return np.array([farthest(farthest(start)[1])[0] for start in starts])


def count_branches(lines: Branches, label: np.ndarray, bridges: np.ndarray) -> np.ndarray:
    """Of each crack. Thinning splits a crossing into two junctions; their link is no branch."""
    first, last = lines.first, lines.last
    link = (lines.degree[first] > 2) & (lines.degree[last] > 2)
    link &= lines.along()[last] < lines.radius[first] + lines.radius[last] + 1
    count = np.bincount(label[first], ~link)
    # A bridge is a branch itself. It continues one at a free end, and cuts one that it meets.
    degree = lines.degree[bridges]
    added = 1 + (degree == 2).sum(axis=1) - (degree == 1).sum(axis=1)
    count += np.bincount(label[bridges[:, 0]], added, count.size)
    return count.astype(int).clip(min=1)
