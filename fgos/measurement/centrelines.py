"""From skeleton pixels to smooth centrelines, with a width at every point.

A skeleton is a staircase that stops short of a crack's ends, or turns into their corners. It is
smoothed, because its steps are up to 8% longer than the line they follow. Widths come from rays
cast across it, because distances between pixel centres cannot tell 1 px from 2.
"""

from dataclasses import replace

import numpy as np

from .skeleton import Branches
from .stations import normals

RAY_STEP_PX, CAST_SAMPLES = 0.5, 4000
# Passes of a (1, 2, 1) filter: a Gaussian of about two pixels.
SMOOTHING_PASSES = 8
FAN_RAYS = 9
SIDES = np.array([1, -1])[:, None, None]


def _interpolate(mask: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """(N,) bilinear values of a mask with an empty border."""
    height, width = mask.shape
    x, y = xy[:, 0].clip(0, width - 1), xy[:, 1].clip(0, height - 1)
    left, top = np.minimum(x.astype(int), width - 2), np.minimum(y.astype(int), height - 2)
    flat, at, x, y = mask.ravel(), top * width + left, x - left, y - top
    x, y = x.astype(np.float32), y.astype(np.float32)
    upper, lower = (flat.take(i) * (1 - x) + flat.take(i + 1) * x for i in (at, at + width))
    return upper * (1 - y) + lower * y


def _cast(
    mask: np.ndarray, start: np.ndarray, direction: np.ndarray, limit: np.ndarray
) -> np.ndarray:
    """(N,) px of crack from each (x, y) along a unit direction, up to the edge or the limit.

    The interpolated mask is summed along the ray, which is right on average at any angle.
    """
    distance = np.zeros(len(start))
    rays, before, taken = np.arange(len(start)), np.ones(len(start), np.float32), 0
    while rays.size:
        # Few rays take many steps at once, since each call then costs more than its work.
        steps = min(max(CAST_SAMPLES // rays.size, 1), 32)
        travelled = (taken + 0.5 + np.arange(steps)[:, None]) * RAY_STEP_PX
        at = start.take(rays, axis=0) + travelled[..., None] * direction.take(rays, axis=0)
        value = _interpolate(mask, at.reshape(-1, 2)).reshape(steps, -1)
        earlier = np.vstack([before, value[:-1]])
        next_crack = (earlier < 0.5) & (value >= earlier)
        going = (value > 0) & ~next_crack & (travelled + RAY_STEP_PX < limit[rays])
        going = np.logical_and.accumulate(going)
        counted = value * ~next_crack
        counted[1:] *= going[:-1]
        distance[rays] += RAY_STEP_PX * counted.sum(axis=0, dtype=float)
        rays, before, taken = rays[going[-1]], value[-1, going[-1]], taken + steps
    return distance


def _cast_all(
    mask: np.ndarray, starts: np.ndarray, directions: np.ndarray, limit: np.ndarray
) -> np.ndarray:
    """(K, N): ``_cast`` for K rays from each of N points, in one walk."""
    starts = np.broadcast_to(starts, directions.shape)
    limit = np.tile(limit, len(directions))
    distance = _cast(mask, starts.reshape(-1, 2), directions.reshape(-1, 2), limit)
    return distance.reshape(directions.shape[:2])


def _smooth(values: np.ndarray, branches: Branches) -> np.ndarray:
    """Smooth along each path. Its ends stay, so it does not shrink or leave its junctions."""
    ends = np.concatenate([branches.first, branches.last])
    smooth = values.copy()
    for _ in range(SMOOTHING_PASSES):
        smooth[1:-1] = (smooth[:-2] + 2 * smooth[1:-1] + smooth[2:]) / 4
        smooth[ends] = values[ends]
    return smooth


def _straighten(xy: np.ndarray, lines: Branches) -> np.ndarray:
    """Average over about the crack's own width, as a finer wiggle is only its ragged edge.

    So the length does not grow with the resolution of the picture.
    """
    index = np.arange(len(xy))
    room = np.minimum(index - lines.first[lines.branch], lines.last[lines.branch] - index)
    reach = np.minimum((1.2 * lines.radius - 1).astype(int).clip(min=0), room)
    for _ in range(2):
        total = np.cumsum(np.vstack([np.zeros(2), xy]), axis=0)
        xy = (total[index + reach + 1] - total[index - reach]) / (2 * reach[:, None] + 1)
    return xy


def _tangents(branches: Branches) -> np.ndarray:
    """(N, 2) unit directions, each from a chord about as long as the crack is wide."""
    index, reach = np.arange(len(branches.xy)), np.maximum(branches.radius, 4).astype(int)
    ahead = np.minimum(index + reach, branches.last[branches.branch])
    behind = np.maximum(index - reach, branches.first[branches.branch])
    angle = np.arctan2(*(branches.xy[ahead] - branches.xy[behind]).T[::-1])
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _trim(branches: Branches) -> Branches:
    """Cut each free end back to where the crack has its full width and the skeleton its course.

    A piece that is all ends is dropped.
    """
    index, path = np.arange(len(branches.xy)), branches.branch
    along = branches.along()
    # The corner of a square end is 1.41 half-widths from the axis' last point.
    reach = 1.8 * branches.radius
    free_start, free_end = (branches.degree[end] == 1 for end in (branches.first, branches.last))
    in_start = free_start[path] & (along < reach)
    in_end = free_end[path] & (along[branches.last][path] - along < reach)
    low = np.maximum.reduceat(np.where(in_start, index, branches.first[path]), branches.first)
    high = np.minimum.reduceat(np.where(in_end, index, branches.last[path]), branches.first)
    stub = free_start & free_end & (high - low < 2)
    low = np.minimum(low, branches.last - 1)
    high = np.maximum(high, low + 1)
    degree = branches.degree.copy()
    degree[low[free_start]] = degree[high[free_end]] = 1
    keep = (index >= low[path]) & (index <= high[path]) & ~stub[path]
    return replace(branches, degree=degree).select(keep)


def _true_ends(
    mask: np.ndarray, point: np.ndarray, direction: np.ndarray, radius: np.ndarray
) -> np.ndarray:
    """(N, 2) ends of the cracks, from their trimmed ends and outward directions.

    As with the stroke of a pen, a round end stops at the centre of its curve and a square one
    (a crack that leaves the picture, say) at its edge.
    """
    limit = 4 * radius + 4
    for _ in range(3):  # short steps, each back to the middle, follow a bend
        step = (_cast(mask, point, direction, limit) - radius).clip(0, 0.7 * radius)
        point = point + step[:, None] * direction
        left, right = _cast_all(mask, point, SIDES * normals(direction), 2 * radius)
        shift = ((left - right) / 2).clip(-step / 2, step / 2)
        point = point + shift[:, None] * normals(direction)
        direction = direction + (shift / np.maximum(radius, 4))[:, None] * normals(direction)
        direction /= np.hypot(*direction.T)[:, None]

    ahead = _cast(mask, point, direction, limit)
    centre = point + (ahead - radius)[:, None] * direction
    angles = (np.arange(FAN_RAYS)[:, None, None] + 0.5) * np.pi / FAN_RAYS
    rays = np.sin(angles) * direction + np.cos(angles) * normals(direction)
    fan = _cast_all(mask, centre, rays, 1.5 * radius + 1)
    # What lies beyond that centre fills 79% of its box if it is round, and all if it is square.
    area = np.pi / 2 * np.mean(np.square(fan), axis=0)
    box = np.maximum(radius * (fan[0] + fan[-1]), 0.5)
    squareness = np.interp(area / box, (0.84, 0.92), (0, 1))
    return point + np.maximum(ahead - (1 - squareness) * radius, 0)[:, None] * direction


def refine(mask: np.ndarray, skeleton: Branches) -> tuple[Branches, np.ndarray]:
    """Centrelines, with the half-width as ``radius``, and which of their points gauge a width.

    Points inside a junction do not: the opening there is wider than any crack that meets in it.
    """
    lines = _trim(skeleton)
    lines.xy = _smooth(lines.xy, lines)
    normal = normals(_tangents(lines))
    limit = 1.5 * lines.radius + 3
    inside = np.maximum(lines.radius - 3, 0)  # known to be crack, so not walked
    sides = SIDES * normal
    left, right = inside + _cast_all(
        mask, lines.xy + inside[:, None] * sides, sides, limit - inside
    )
    # A ray that runs off along a side branch or round a bend says nothing of the width.
    across = np.maximum(left, right) < limit - 1
    width = np.where(across, np.minimum(left + right, 2 * lines.radius + 3), 2 * lines.radius)
    shift = np.where(across & (lines.degree <= 2), (left - right) / 2, 0)
    shift = shift.clip(-1 - lines.radius / 8, 1 + lines.radius / 8)
    shift[lines.first[lines.degree[lines.first] == 2]] = 0  # a ring stays closed
    shift[lines.last[lines.degree[lines.last] == 2]] = 0

    along, path = lines.along(), lines.branch
    gauged = np.ones(width.size, bool)
    for end in (lines.first[path], lines.last[path]):
        gauged &= (lines.degree[end] <= 2) | (abs(along - along[end]) > 1.5 * lines.radius[end])
    width = np.where(gauged, width, np.minimum(width, 2 * lines.radius))

    lines.radius = _smooth(width, lines) / 2
    lines.xy = _smooth(_straighten(lines.xy + shift[:, None] * normal, lines), lines)
    tangent = _tangents(lines)
    for end, sign in ((lines.first, -1), (lines.last, 1)):
        tip = end[lines.degree[end] == 1]
        inner = (tip[:, None] - sign * np.arange(10)).T
        inner = inner.clip(lines.first[path[tip]], lines.last[path[tip]])
        radius = lines.radius[tip] = np.median(lines.radius[inner], axis=0)
        lines.xy[tip] = _true_ends(mask, lines.xy[tip], sign * tangent[tip], radius)
    return lines, gauged
