"""Length, width and shape of each connected crack in a mask, in pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csgraph

from ..errors import FGOSError
from ..io.images import row_bands
from .centrelines import refine
from .skeleton import Branches, graph, trace

RESOLUTION_LIMIT_PX = 3.0
POLYLINE_TOLERANCE_PX = 0.4


@dataclass(frozen=True)
class Crack:
    """One connected crack. (0, 0) is the centre of the top left pixel, and y points down."""

    crack: int  # from 1, longest first
    length_px: float  # of all branches together
    width_median_px: float
    width_p95_px: float
    width_max_px: float
    area_px: int
    longest_path_px: float
    orientation_deg: float  # of the main axis, anticlockwise from horizontal, 0 to 180
    branches: int  # stretches between ends and junctions: 1 for a line, 3 for a Y
    x_px: float  # the point of the centreline that is nearest to the centroid
    y_px: float
    left_px: int  # the bounding box, inclusive
    top_px: int
    right_px: int
    bottom_px: int
    confidence: float | None  # mean probability
    at_resolution_limit: bool
    centrelines: list[list[list[float]]]  # polylines of [x, y]


def remove_specks(mask: np.ndarray, min_area: int) -> np.ndarray:
    """A bool (H, W) mask without its 8-connected parts of fewer than ``min_area`` pixels."""
    if min_area <= 1:
        return mask
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    kept = mask.copy()
    kept[mask] = (stats[:, cv2.CC_STAT_AREA] >= min_area)[labels[mask]]
    return kept


def _fill_pinholes(mask: np.ndarray) -> None:
    """Close holes much smaller than the crack around them, which would split its centreline."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats(1 - mask, connectivity=4)
    size = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    holes = np.flatnonzero(size < max(mask.shape) / 4)
    holes = holes[holes > 0]
    covered = np.zeros(holes.size)
    for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False):
        ring = centres[holes] + 1.25 * size[holes, None] * (np.cos(angle), np.sin(angle))
        x, y = ring.round().astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
        covered += mask[y, x] / 16
    fill = np.zeros(len(stats), np.uint8)
    fill[holes] = (covered >= 0.75) | (size[holes] <= 2)
    if fill.any():
        for rows in row_bands(mask):
            mask[rows] |= fill[labels[rows]]


def _sums(
    labels: np.ndarray, centres: np.ndarray, mask: np.ndarray, probability: np.ndarray | None
) -> np.ndarray:
    """(5, labels): pixels, and the sums of xx, yy, xy about the centre and of the probability."""
    sums = np.zeros((5, len(centres)))
    for rows in row_bands(mask):
        y, x = np.divmod(np.flatnonzero(mask[rows]), mask.shape[1])
        y += rows.start
        label = labels[y, x]
        dx, dy = x - centres[label, 0], y - centres[label, 1]
        belief = None if probability is None else probability[y, x]
        for total, values in zip(sums, (None, dx * dx, dy * dy, dx * dy, belief), strict=True):
            total += np.bincount(label, values, len(centres))
    return sums


def _largest(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The index of the largest value in each group that is present."""
    order = np.lexsort((values, group))
    return order[np.flatnonzero(np.diff(group[order], append=-1))]


def _width_statistics(lines: Branches, label: np.ndarray, gauged: np.ndarray) -> np.ndarray:
    """(3, cracks): the median, 95th percentile and maximum of the width along the length."""
    steps = lines.steps()
    # A point stands for the stretch around it. A diagonal has fewer points for its length.
    stretch = (steps + np.roll(steps, -1)) / 2 + 1e-3
    only_junctions = np.bincount(label, gauged) == 0
    points = np.flatnonzero(gauged | only_junctions[label])
    points = points[np.lexsort((lines.radius[points], label[points]))]
    last = np.flatnonzero(np.diff(label[points], append=-1))
    reached = np.cumsum(stretch[points])
    total = np.diff(reached[last], prepend=0)
    ranks = np.searchsorted(reached, reached[last] - np.outer((0.5, 0.05, 0), total))
    return 2 * lines.radius[points[ranks]]


def _longest_paths(lines: Branches, label: np.ndarray) -> np.ndarray:
    """Px between each crack's two farthest points, along it. Exact where it has no loop."""
    inner = np.flatnonzero(np.diff(lines.branch) == 0)
    edges = np.column_stack([lines.node[inner], lines.node[inner + 1]])
    network = graph(edges, lines.node.max() + 1, lines.steps()[inner + 1] + 1e-9)
    distance = np.zeros(label.size)
    for _ in range(2):
        starts = lines.node[_largest(distance, label)]
        distance = csgraph.dijkstra(network, False, starts, min_only=True)[lines.node]
    return distance[_largest(distance, label)]


def _count_branches(lines: Branches, label: np.ndarray, count: int) -> np.ndarray:
    """Thinning splits a crossing into two junctions; the link between them is no branch."""
    first, last = lines.first, lines.last
    link = (lines.degree[first] > 2) & (lines.degree[last] > 2)
    link &= lines.along()[last] < lines.radius[first] + lines.radius[last] + 1
    return np.bincount(label[first][~link], minlength=count).clip(min=1)


def measure_mask(mask: np.ndarray, probability: np.ndarray | None = None) -> list[Crack]:
    """Measure the 8-connected cracks of an (H, W) mask, where non-zero is crack; longest first.

    ``probability`` (H, W), as floats from 0 to 1 or uint8 from 0 to 255, gives the confidence.
    """
    mask = np.asarray(mask)
    if mask.ndim != 2 or (probability is not None and probability.shape != mask.shape):
        raise FGOSError(f"A mask and its probability must both be (H, W); the mask is {mask.shape}")
    mask = mask.astype(bool, copy=False)
    if not mask.any():
        return []
    solid = np.pad(mask, 1).astype(np.uint8, order="C")
    _fill_pinholes(solid)
    skeleton = trace(solid)
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(solid[1:-1, 1:-1])
    label_of_node = np.zeros(skeleton.node.max(initial=0) + 1, int)
    label_of_node[skeleton.node] = labels[tuple(skeleton.xy.T[::-1].astype(int) - 1)]
    centres[0] = 0  # undefined where there is no background
    area, *sums = _sums(labels, centres, mask, probability)
    del labels
    xx, yy, xy, confidence = sums / area.clip(min=1)
    if probability is not None and probability.dtype == np.uint8:
        confidence /= 255

    # A speck has no course to follow. It counts as the rectangle with its area and moments.
    angle = np.arctan2(2 * xy, xx - yy) / 2
    length = np.sqrt(6 * (xx + yy + np.hypot(xx - yy, 2 * xy)) + 1)
    longest, position, branches = length.copy(), centres.copy(), np.ones(count, int)
    widths = np.tile(area / length, (3, 1))
    half = np.column_stack([np.cos(angle), np.sin(angle)]) * (length[:, None] - 1) / 2
    corner = np.array(mask.shape[::-1]) - 1
    axes = np.stack([centres - half, centres + half], axis=1).clip(0, corner).round(1)
    polylines: dict[int, list] = {}

    lines, gauged = refine(solid, skeleton)
    if lines.node.size:
        lines.xy -= 1
        label = label_of_node[lines.node]
        traced = np.unique(label)
        length[traced] = np.bincount(label, lines.steps())[traced]
        longest[traced] = _longest_paths(lines, label)
        branches = _count_branches(lines, label, count)
        widths[:, traced] = _width_statistics(lines, label, gauged)
        off_centre = np.hypot(*(lines.xy - centres[label]).T)
        position[traced] = lines.xy[_largest(-off_centre, label)]
        points = lines.xy.clip(0, corner).astype(np.float32)
        for first, last in zip(lines.first, lines.last, strict=True):
            line = cv2.approxPolyDP(points[first : last + 1], POLYLINE_TOLERANCE_PX, False)[:, 0]
            line = line if len(line) > 1 else points[[first, last]]
            polylines.setdefault(label[first], []).append(line.astype(float).round(1).tolist())

    columns = {
        "length_px": length.round(2),
        "width_median_px": widths[0].round(2),
        "width_p95_px": widths[1].round(2),
        "width_max_px": widths[2].round(2),
        "area_px": area.astype(int),
        "longest_path_px": longest.round(2),
        "orientation_deg": (np.degrees(-angle) % 180).round(1) % 180,
        "branches": branches,
        "x_px": position[:, 0].round(1),
        "y_px": position[:, 1].round(1),
        "left_px": boxes[:, 0],
        "top_px": boxes[:, 1],
        "right_px": boxes[:, 0] + boxes[:, 2] - 1,
        "bottom_px": boxes[:, 1] + boxes[:, 3] - 1,
        "confidence": np.full(count, None) if probability is None else confidence.round(3),
        "at_resolution_limit": widths[0].round(2) < RESOLUTION_LIMIT_PX,
    }
    values = {name: column.tolist() for name, column in columns.items()}
    return [
        Crack(
            crack=number,
            centrelines=polylines.get(index) or [axes[index].tolist()],
            **{name: column[index] for name, column in values.items()},
        )
        for number, index in enumerate(np.argsort(-length[1:], kind="stable") + 1, start=1)
    ]
