"""Laying linked photographs in one plane, so that every link holds at once."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..measurement.homography import project
from .alignment import fill_gaps
from .links import Link, similarity
from .warp import Frame, Warp

Pair = tuple[int, int]

ADJUSTED_POINTS = 24  # of each link
ROUNDS = 4
# In halves of a photograph's longer side: a miss that counts half, and one that is not bent away.
USUAL_MISS, MAX_BEND = 0.01, 0.2
NODES_ACROSS = 16
MAX_UNROLLED_MISS = 0.2  # of the overlap's radius

# The ways in which a photograph may move: each row is a D, and its matrix is multiplied by I + D.
PROJECTIVE = np.eye(8, 9)
SIMILAR = np.array(
    [PROJECTIVE[0] + PROJECTIVE[4], PROJECTIVE[1] - PROJECTIVE[3], PROJECTIVE[2], PROJECTIVE[5]]
)


def centred(shape: tuple[int, int]) -> np.ndarray:
    """(3, 3) from px of an (H, W) photograph to halves of its longer side, from its middle."""
    half = max(shape) / 2
    return np.array([[1, 0, (1 - shape[1]) / 2], [0, 1, (1 - shape[0]) / 2], [0, 0, half]]) / half


def walk(
    costs: Mapping[Pair, float], starts: Mapping[int, float]
) -> Iterator[tuple[int, int, float]]:
    """Each photograph that links lead to, cheapest first: it, the one before it, and the cost."""
    neighbours = defaultdict(list)
    for (first, second), cost in costs.items():
        neighbours[first].append((second, cost))
        neighbours[second].append((first, cost))
    queue, seen = sorted((cost, start, start) for start, cost in starts.items()), set()
    while queue:
        total, here, before = heapq.heappop(queue)
        if here not in seen:
            seen.add(here)
            yield here, before, total
            for other, cost in neighbours[here]:
                heapq.heappush(queue, (total + cost, other, here))


def unroll(
    shapes: Sequence[tuple[int, int]], links: Mapping[Pair, Link]
) -> tuple[list[Warp], dict[Pair, Link]] | None:
    """As ``lay_out``, for a curved wall that each photograph faces; and the links as it took them.

    None if any two photographs differ by much more than a turn, a zoom and a shift.
    """
    level = {}
    for (first, second), link in links.items():
        matrix = similarity(link.points)
        misses = project(matrix, link.points[:, 0]) - link.points[:, 1]
        miss = float(np.sqrt(np.mean(misses**2) / link.points[:, 1].var(axis=0).mean()))
        if miss > MAX_UNROLLED_MISS:
            return None
        level[first, second] = replace(link, homography=matrix, error=link.error + miss / 2)
    return lay_out(shapes, level, SIMILAR), level


def lay_out(
    shapes: Sequence[tuple[int, int]], links: Mapping[Pair, Link], ways: np.ndarray = PROJECTIVE
) -> list[Warp]:
    """From the px of each of some connected photographs to those of the first.

    The homographies have a positive determinant. A long wall may pass the first one's horizon, so
    they are to be followed by one that sets the wall face on.
    """
    to_units = np.array([centred(shape) for shape in shapes])
    to_px = np.linalg.inv(to_units)
    matrices = np.empty_like(to_units)
    order = []
    for here, before, _ in walk({pair: link.error for pair, link in links.items()}, {0: 0}):
        order.append(here)
        if here == before:
            matrices[here] = np.eye(3)
            continue
        if (here, before) in links:
            step = links[here, before].homography
        else:
            step = np.linalg.inv(links[before, here].homography)
        matrix = matrices[before] @ to_units[before] @ step @ to_px[here]
        matrices[here] = matrix / np.cbrt(np.linalg.det(matrix))
    if len(links) >= len(shapes):
        matrices = _adjust(matrices, to_units, links, ways)
    return _bend(to_px[0] @ matrices @ to_units, shapes, links, order)


def _adjust(
    matrices: np.ndarray, to_units: np.ndarray, links: Mapping[Pair, Link], ways: np.ndarray
) -> np.ndarray:
    """Least squares over all links, so that errors do not gather where a loop closes."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    first, second = np.array(list(links)).T
    points = np.array([np.resize(link.points, (ADJUSTED_POINTS, 2, 2)) for link in links.values()])
    points = np.insert(points, 2, 1, axis=-1)
    source = points[:, :, 0] @ to_units[first].mT
    target = (points[:, :, 1] @ to_units[second].mT)[..., :2]
    trust = np.array([0.2 if link.rough else 1.0 for link in links.values()])
    free = len(ways)
    columns = np.hstack([free * each[:, None] + np.arange(free) for each in (first, second)])
    at = np.repeat(columns, 2 * free, axis=1).ravel(), np.tile(columns, 2 * free).ravel()
    for _ in range(ROUNDS):
        between = np.linalg.solve(matrices[second], matrices[first])
        moved = source @ between.mT
        depth = moved[..., 2:].clip(min=1e-3)
        miss = moved[..., :2] / depth - target
        flat = np.broadcast_to(np.eye(2), (*miss.shape, 2))
        onto = np.concatenate([flat, -(miss + target)[..., None]], axis=-1) / depth[..., None]
        by_first = (onto @ between[:, None])[..., None] * source[:, :, None, None]
        by_second = -onto[..., None] * moved[:, :, None, None]
        slopes = np.concatenate(
            [each.reshape(len(links), -1, 9) @ ways.T for each in (by_first, by_second)], axis=-1
        )
        # A miss counts as the wider view of the two sees it.
        zoom = np.maximum(target.std(axis=1).sum(-1) / source.std(axis=1).sum(-1), 1)
        typical = np.sqrt(np.mean(miss**2, axis=(1, 2))) / zoom
        weighted = slopes.mT * (trust / zoom**2 / (1 + (typical / USUAL_MISS) ** 2))[:, None, None]
        size = free * len(matrices)
        normal = sparse.csc_array(((weighted @ slopes).ravel(), at), (size, size))
        pull = weighted @ miss.reshape(len(links), -1, 1)
        pull = np.bincount(columns.ravel(), pull.ravel(), size)
        steady = normal + 1e-7 * sparse.identity(size, format="csc")
        change = np.append(np.zeros(free), spsolve(steady[free:, free:], -pull[free:]))
        matrices = matrices @ (np.eye(3) + (change.reshape(-1, free) @ ways).reshape(-1, 3, 3))
        if np.abs(change).max() < 1e-3:
            break
    return matrices


def _bend(
    matrices: np.ndarray,
    shapes: Sequence[tuple[int, int]],
    links: Mapping[Pair, Link],
    order: list[int],
) -> list[Warp]:
    """Each in turn is bent to fit those before it, since no lens or wall is quite true."""
    shared = defaultdict(list)
    for (first, second), link in links.items():
        shared[first].append((second, link.points))
        shared[second].append((first, link.points[:, ::-1]))
    warps = {order[0]: Warp(matrices[order[0]])}
    for here in order[1:]:
        places, shifts = [], []
        for other, points in shared[here]:
            if other in warps:
                bent = points[:, 1] + warps[other].shift(points[:, 1])
                places.append(points[:, 0])
                shifts.append(project(np.linalg.solve(matrices[here], matrices[other]), bent))
        place = np.concatenate(places)
        shift = np.concatenate(shifts) - place
        near = np.hypot(*shift.T) < MAX_BEND * max(shapes[here]) / 2
        nodes = bending_nodes(shapes[here])
        x, y = np.rint(nodes.from_photograph(place[near])).astype(int).T
        cell = np.ravel_multi_index((y, x), nodes.shape, mode="clip")
        cells = nodes.shape[0] * nodes.shape[1]
        sums = np.column_stack([np.bincount(cell, values, cells) for values in shift[near].T])
        with np.errstate(invalid="ignore"):
            means = sums / np.bincount(cell, minlength=cells)[:, None]
        field = fill_gaps(means.reshape(*nodes.shape, 2), (4, 2, 1, 0.6))
        warps[here] = Warp(matrices[here], field, nodes)
    return [warps[index] for index in range(len(shapes))]


def seams(
    shapes: Sequence[tuple[int, int]], links: Mapping[Pair, Link], warps: Sequence[Warp]
) -> list[Pair]:
    """The links that a layout breaks, as where photographs go all round a column."""
    broken = []
    for (first, second), link in links.items():
        between = np.linalg.solve(warps[second].homography, warps[first].homography)
        miss = np.median(np.hypot(*(project(between, link.points[:, 0]) - link.points[:, 1]).T))
        if miss > MAX_BEND * max(shapes[second]):
            broken.append((first, second))
    return broken


def bending_nodes(shape: tuple[int, int]) -> Frame:
    return Frame((-0.5, -0.5), 1, shape).at(NODES_ACROSS / max(shape))
