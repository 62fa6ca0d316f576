"""Length, width and shape of each connected crack in a mask, in pixels."""

import heapq
from collections import defaultdict

import cv2
import numpy as np

from ..errors import FGOSError
from .brightness import Brightness, Photo
from .centrelines import refine
from .crack import RESOLUTION_LIMIT_PX, Crack
from .crack_widths import crack_widths
from .pieces import Runs, fill_pinholes, framed, remove_specks
from .skeleton import Branches, trace
from .stations import Course, degrees, preferred, quantiles

__all__ = ["RESOLUTION_LIMIT_PX", "Crack", "measure_mask", "remove_specks"]

POLYLINE_TOLERANCE_PX = 0.4
BLOB_ELONGATION = 2.5  # of a centreline over its mean width, up to which a piece is a blob


def _moments(runs: Runs, label: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's area (C,), centroid (C, 2), and (3, C) variances xx and yy and covariance."""
    size = runs.stop - runs.start
    y, x = np.divmod(runs.start, runs.width)
    middle = np.column_stack([x + (size - 1) / 2, y])
    area = np.bincount(label, size)
    centre = np.column_stack([np.bincount(label, size * values) / area for values in middle.T])
    dx, dy = (middle - centre[label]).T
    products = (dx * dx + (size**2 - 1) / 12, dy * dy, dx * dy)
    return area, centre, np.array([np.bincount(label, size * v) / area for v in products])


def _boxes(runs: Runs, label: np.ndarray) -> np.ndarray:
    """(C, 2, 2): the first and last (x, y) of each piece's bounding box."""
    order = np.argsort(label, kind="stable")
    first = np.flatnonzero(np.diff(label[order], prepend=-1))
    low, high = (np.divmod(at[order], runs.width)[::-1] for at in (runs.start, runs.stop - 1))
    ends = [np.minimum.reduceat(low, first, axis=1), np.maximum.reduceat(high, first, axis=1)]
    return np.transpose(ends, (2, 0, 1))


def _largest(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The index of the largest value in each group that is present."""
    order = np.lexsort((values, group))
    return order[np.flatnonzero(np.diff(group[order], append=-1))]


def _longest_paths(lines: Branches, label: np.ndarray, count: int) -> np.ndarray:
    """Px between each crack's two farthest points, along it. Exact where it has no loop."""
    links = defaultdict(list)
    ends = lines.node[np.column_stack([lines.first, lines.last])].tolist()
    for branch, length in enumerate(lines.along()[lines.last].tolist()):
        for node in ends[branch]:  # by way of its middle, which may be the far side of a loop
            links[node].append((length / 2, ~branch))
            links[~branch].append((length / 2, node))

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

    longest = np.zeros(count)
    for crack, point in zip(*np.unique(label, return_index=True), strict=True):
        longest[crack] = farthest(farthest(int(lines.node[point]))[1])[0]
    return longest


def _count_branches(lines: Branches, label: np.ndarray, count: int) -> np.ndarray:
    """Thinning splits a crossing into two junctions; the link between them is no branch."""
    first, last = lines.first, lines.last
    link = (lines.degree[first] > 2) & (lines.degree[last] > 2)
    link &= lines.along()[last] < lines.radius[first] + lines.radius[last] + 1
    return np.bincount(label[first][~link], minlength=count).clip(min=1)


def _centrelines(
    box: np.ndarray, runs: Runs, run_label: np.ndarray, axes: np.ndarray, breadth: np.ndarray
) -> tuple[Branches, np.ndarray, np.ndarray]:
    """Centrelines of all pieces, with each point's piece and whether it gauges a width.

    A speck or blob has no course to follow. It gets its axis, of (C, 2, 2), and its breadth.
    """
    fill_pinholes(box)
    skeleton = trace(box)
    label_of_node = np.zeros(skeleton.node.max(initial=0) + 1, int)
    label_of_node[skeleton.node] = run_label[runs.at(skeleton.xy @ (1, runs.width))]
    lines, gauged = refine(box, skeleton)
    label, steps = label_of_node[lines.node], lines.steps()
    length = np.bincount(label, steps, len(axes))
    girth = np.bincount(label, steps * 2 * lines.radius, len(axes))
    keep = (length**2 > BLOB_ELONGATION * girth)[label]
    lines, label, gauged = lines.select(keep), label[keep], gauged[keep]

    blobs = np.repeat(np.flatnonzero(np.bincount(label, minlength=len(axes)) == 0), 2)
    tips = np.arange(blobs.size)
    lines = Branches(
        np.append(lines.branch, lines.first.size + tips // 2),
        np.append(lines.node, label_of_node.size + tips),
        np.append(lines.degree, np.ones_like(tips)),
        np.concatenate([lines.xy, axes[blobs[::2]].reshape(-1, 2)]),
        np.append(lines.radius, breadth[blobs] / 2),
    )
    return lines, np.append(label, blobs), np.append(gauged, np.ones(blobs.size, bool))


def _polylines(lines: Branches, label: np.ndarray, corner: np.ndarray) -> dict[int, list]:
    points = lines.xy.clip(0, corner).astype(np.float32)
    polylines = defaultdict(list)
    for first, last in zip(lines.first, lines.last, strict=True):
        line = cv2.approxPolyDP(points[first : last + 1], POLYLINE_TOLERANCE_PX, False)[:, 0]
        line = line if len(line) > 1 else points[[first, last]]
        polylines[label[first]].append(line.astype(float).round(1).tolist())
    return polylines


def measure_mask(
    mask: np.ndarray, probability: np.ndarray | None = None, photo: Photo | None = None
) -> list[Crack]:
    """Measure the 8-connected cracks of an (H, W) mask, where non-zero is crack; longest first.

    ``probability`` (H, W), as floats from 0 to 1 or uint8 from 0 to 255, gives the confidence.
    With ``photo``, uint8 (H, W, 3) RGB or (H, W), widths are read from its brightness.
    """
    mask = np.asarray(mask)
    if mask.ndim != 2 or (probability is not None and probability.shape != mask.shape):
        raise FGOSError(f"A mask and its probability must both be (H, W); the mask is {mask.shape}")
    brightness = None if photo is None else Brightness(photo, mask)
    mask = mask.astype(bool, copy=False)
    if not mask.any():
        return []
    box, origin = framed(mask)
    runs = Runs.of(box)
    run_label = runs.labels()
    area, centre, (xx, yy, xy) = _moments(runs, run_label)
    boxes, count = _boxes(runs, run_label) + origin, area.size
    confidence = np.full(count, None)
    if probability is not None:
        y, x = np.divmod(runs.pixels(), runs.width)
        belief = probability[y + origin[1], x + origin[0]]
        confidence = np.bincount(np.repeat(run_label, runs.stop - runs.start), belief) / area
        confidence = (confidence / (255 if probability.dtype == np.uint8 else 1)).round(3)

    # The rectangle that has a piece's area and moments.
    angle = np.arctan2(2 * xy, xx - yy) / 2
    axis = np.column_stack([np.cos(angle), np.sin(angle)])
    side = np.sqrt(6 * (xx + yy + np.hypot(xx - yy, 2 * xy)) + 1)
    side = np.maximum(side, np.sqrt(area))
    axes = centre[:, None] + axis[:, None] * np.multiply.outer(side, (-0.5, 0.5))[..., None]
    lines, label, gauged = _centrelines(box, runs, run_label, axes, area / side)
    lines.xy += origin
    centre += origin

    steps = lines.steps()
    length = np.bincount(label, steps)
    used = preferred(gauged, label)
    # A point stands for the stretch around it. A diagonal has fewer points for its length.
    stretch = (steps + np.roll(steps, -1)) / 2
    of_mask = quantiles(2 * lines.radius[used], stretch[used], label[used])
    course = Course.along(lines.branch, lines.xy, lines.radius, gauged)
    station_label = label[lines.first][course.stations.path]
    widths = crack_widths(course, station_label, of_mask, brightness)

    position = lines.xy[_largest(-np.hypot(*(lines.xy - centre[label]).T), label)]
    position = np.where((np.bincount(label) == 2)[:, None], centre, position)
    columns = {
        "length_px": length.round(2),
        "area_px": area.astype(int),
        "longest_path_px": _longest_paths(lines, label, count).round(2),
        "orientation_deg": degrees(axis),
        "branches": _count_branches(lines, label, count),
        "x_px": position[:, 0].round(1),
        "y_px": position[:, 1].round(1),
        "left_px": boxes[:, 0, 0],
        "top_px": boxes[:, 0, 1],
        "right_px": boxes[:, 1, 0],
        "bottom_px": boxes[:, 1, 1],
        "confidence": confidence,
    }
    values = widths | {name: column.tolist() for name, column in columns.items()}
    polylines = _polylines(lines, label, np.array(mask.shape[::-1]) - 1)
    return [
        Crack(
            crack=number,
            centrelines=polylines[index],
            **{name: column[index] for name, column in values.items()},
        )
        for number, index in enumerate(np.argsort(-length.round(6), kind="stable"), start=1)
    ]
