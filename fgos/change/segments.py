"""The cracks of both visits, cut into short segments and joined into cracks with one identity."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from ..alignment.warp import inside
from ..measurement.regions import components
from .slips import slips_at
from .views import Shot, Views, look_up

SEGMENT_PX = 6
STATIONS = 6
# Two centrelines are one crack's if their masks come this near.
TWIN_PX = 2.0
FINE_RADIUS_PX = 6


@dataclass(frozen=True)
class Segments:
    """N segments, in px of the frame, where the earlier picture has them or would."""

    visit: np.ndarray  # 0 or 1: in whose mask it lies
    crack: np.ndarray  # its crack's number there
    line: np.ndarray  # which centreline it is part of; a line's segments are in order
    xy: np.ndarray  # (N, STATIONS, 2)
    normal: np.ndarray  # (N, STATIONS, 2)
    length: np.ndarray
    radius: np.ndarray  # the mask's half-width
    slip: np.ndarray  # (N, 2) from ``xy`` to where the later picture shows the same surface

    @property
    def centre(self) -> np.ndarray:
        return self.xy[:, STATIONS // 2 - 1 : STATIONS // 2 + 1].mean(axis=1)

    @property
    def ends(self) -> np.ndarray:
        """(N, 2, 2), half a step beyond the first and last stations."""
        outer, inner = self.xy[:, [0, -1]], self.xy[:, [1, -2]]
        return outer + (outer - inner) / 2

    def __getitem__(self, which: np.ndarray) -> "Segments":
        return Segments(*(values[which] for values in vars(self).values()))


def along(points: np.ndarray, distances: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(..., 2) points at these distances along a polyline whose vertices are at ``steps``."""
    return np.stack([np.interp(distances, steps, axis) for axis in points.T], axis=-1)


def arc(points: np.ndarray) -> np.ndarray:
    """(N,) distances of a polyline's vertices from its start."""
    return np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))


def dense(points: np.ndarray, spacing: float) -> np.ndarray:
    steps = arc(points)
    return along(points, np.linspace(0, steps[-1], int(steps[-1] / spacing) + 2), steps)


def _cut(points: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, ...]:
    """The xy, normal, length and radius of segments about as long as the crack is wide."""
    steps = arc(points)
    radius = ndimage.maximum_filter1d(look_up(depth, points), 5).clip(1)
    count = np.cumsum(np.diff(steps, prepend=0) / np.maximum(SEGMENT_PX, 1.5 * radius))
    ends = np.interp(np.linspace(0, count[-1], max(1, round(count[-1])) + 1), count, steps)
    length = np.diff(ends)
    at = ends[:-1, None] + length[:, None] * (np.arange(STATIONS) + 0.5) / STATIONS
    radius = np.median(np.interp(at, steps, radius), axis=1)
    reach = np.maximum(radius, 4)[:, None]
    tangent = along(points, at + reach, steps) - along(points, at - reach, steps)
    angle = np.arctan2(tangent[..., 1], tangent[..., 0])
    return along(points, at, steps), np.stack([-np.sin(angle), np.cos(angle)], -1), length, radius


def cut_segments(before: Shot, after: Shot, views: Views) -> Segments:
    """The segments of all that lies in the frame."""
    stations = np.zeros((0, STATIONS, 2))
    labels, sizes = np.zeros(0, int), np.zeros(0)
    none = Segments(labels, labels, labels, stations, stations, sizes, sizes, np.zeros((0, 2)))
    parts = [tuple(vars(none).values())]
    for visit, shot in enumerate((before, after)):
        depth = cv2.distanceTransform(views.masks[visit].view(np.uint8), cv2.DIST_L2, 3)
        for crack, centrelines in shot.cracks.items():
            for centreline in centrelines:
                points = dense(centreline, 2)
                points = views.alignment.warp.backward(points) if visit else points
                points = views.frame.from_photograph(points)
                shown = inside(points, views.frame.shape, -0.5) & look_up(views.seen, points)
                for (run,) in ndimage.find_objects(ndimage.label(shown)[0]):
                    cut = _cut(points[run], depth)
                    names = (np.full(len(cut[0]), name) for name in (visit, crack, len(parts)))
                    parts.append((*names, *cut, np.zeros((len(cut[0]), 2))))
    segments = Segments(*map(np.concatenate, zip(*parts, strict=True)))
    # The surface has no one place beside a wide crack, whose two sides have parted.
    fine = segments.radius <= FINE_RADIUS_PX
    segments.slip[fine] = slips_at(views, segments.centre[fine])
    segments.xy[segments.visit == 1] -= segments.slip[segments.visit == 1, None]
    return segments


def find_twins(segments: Segments) -> np.ndarray:
    """(N,) for each segment, the segment of the other visit that lies on it, or -1."""
    twins = np.full(len(segments.visit), -1)
    for visit in (0, 1):
        own, other = (
            np.flatnonzero(segments.visit == visit),
            np.flatnonzero(segments.visit != visit),
        )
        if own.size and other.size:
            distance, station = KDTree(segments.xy[other].reshape(-1, 2)).query(
                segments.centre[own]
            )
            nearest = other[station // STATIONS]
            reach = np.maximum(segments.radius[own], segments.radius[nearest]) + TWIN_PX
            twins[own] = np.where(distance < reach, nearest, -1)
    return twins


def identify(segments: Segments, twins: np.ndarray) -> np.ndarray:
    """(N,) labels, equal for the segments of one crack, however each visit broke it up."""
    names, crack = np.unique(segments.crack * 2 + segments.visit, return_inverse=True)
    paired = twins >= 0
    shared = sparse.coo_array(
        (segments.length[paired], (crack[paired], crack[twins[paired]])), shape=(len(names),) * 2
    )
    shared.sum_duplicates()
    # Cracks that only cross or touch stay apart.
    length = np.bincount(crack, segments.length)
    one = shared.data >= np.minimum(length[shared.row] / 2, 5 * SEGMENT_PX)
    edges = np.column_stack([shared.row, shared.col])[one]
    # A later crack that lies wholly on earlier ones, but mainly on none, goes with one of them.
    absorbed = (np.bincount(crack, ~paired) == 0) & (names % 2 == 1)
    absorbed[edges.ravel()] = False
    strays = np.unique(crack, return_index=True)[1][absorbed]
    edges = np.vstack([edges, np.column_stack([crack[strays], crack[twins[strays]]])])
    return components(edges, len(names))[crack]


def merge_twins(segments: Segments, twins: np.ndarray) -> tuple[Segments, np.ndarray]:
    """Each place once: earlier segments, widened to hold their twins, and later ones without.

    Also gives which of the segments those are.
    """
    radius = np.maximum(segments.radius, np.where(twins >= 0, segments.radius[twins], 0))
    later = np.flatnonzero((segments.visit == 1) & (twins >= 0))
    np.maximum.at(radius, twins[later], segments.radius[later])
    kept = (segments.visit == 0) | (twins < 0)
    slip = segments.slip * (radius <= FINE_RADIUS_PX)[:, None]
    return replace(segments, radius=radius, slip=slip)[kept], kept
