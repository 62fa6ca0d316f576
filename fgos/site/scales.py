"""One scale for a surface: that of any of its photographs, lent to the rest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..alignment.layout import walk
from ..io.listing import some
from ..measurement.homography import project
from ..measurement.plane import Plane
from .frames import Framed, corners, middle

# Scales agree within their errors and this much more. A typed one is rounded, and takes the
# camera to have been at just that distance.
TYPED_ALLOWANCE, MEASURED_ALLOWANCE = 0.06, 0.02
MAX_TILT_ALLOWANCE = 0.05
FACE_ON_ENOUGH = 0.02  # the share by which the scale may differ in a photograph's corners


@dataclass(frozen=True)
class Scales:
    surface: Plane | None
    views: list[Plane | None]
    notes: tuple[str, ...] = ()
    disagree: bool = False
    spread: float = 0.0  # the most by which two neighbours' scales are off their mean, as a share


@dataclass(frozen=True)
class _Reading:
    """What one photograph's scale says of the frame."""

    plane: Plane
    at: np.ndarray  # (2,) px of the frame
    mm_per_px: float
    error: float
    allowance: float


def _reading(plane: Plane, matrix: np.ndarray, size: tuple[int, int]) -> _Reading:
    at = np.mean(plane.points, axis=0) if plane.points else middle(size)
    if len(plane.points) == 2:
        mm_per_px = plane.length_mm(plane.points) / math.dist(*project(matrix, plane.points))
    else:
        zoom = np.sqrt(np.linalg.det(matrix) / (matrix[2] @ (*at, 1)) ** 3)
        mm_per_px = float(plane.mm_per_px_at(at) / zoom)
    allowance = MEASURED_ALLOWANCE if plane.points or plane.source == "geotiff" else TYPED_ALLOWANCE
    error = float(plane.relative_error(at))
    return _Reading(plane, project(matrix, at), mm_per_px, error, allowance)


def _frame_plane(framed: Framed, reading: _Reading, mm_per_px: float, error: float) -> Plane:
    """Its error grows with the distance from the reading, as the wall may not be quite face on."""
    to_mm, away = np.diag([mm_per_px, mm_per_px, 1]), np.eye(3)
    away[:2, 2] = -reading.at
    changes = np.zeros((4, 3, 3))
    changes[0, 2, 0] = changes[1, 2, 1] = framed.tilt
    changes[2, :2, :2] = np.diag([1, -1]) * framed.stretch
    changes[3, :2, :2] = np.eye(2)[::-1] * framed.stretch
    deviations = to_mm @ np.linalg.inv(away) @ (np.eye(3) + changes) @ away
    return replace(
        Plane.from_scale(mm_per_px),
        source=reading.plane.source,
        description=reading.plane.description,
        error=error,
        deviations=tuple(tuple(map(tuple, matrix)) for matrix in deviations.tolist()),
    )


def _own_plane(own: Plane, corrected: Plane, size: tuple[int, int], off: float) -> Plane:
    """A scale that takes its photograph to be face on gives way, if the others show a tilt."""
    scales = corrected.mm_per_px_at(corners(size)[:, None], np.eye(2))
    if own.uniform and np.abs(scales / own.mm_per_px - 1).max() > FACE_ON_ENOUGH:
        description = f"{own.description}, with the tilt that overlapping photographs show"
        return replace(corrected, source=own.source, description=description, points=own.points)
    return replace(own, error=math.hypot(own.error, round(off, 4)))


def share_scale(framed: Framed) -> Scales:
    results = framed.results
    readings = {
        index: _reading(result.plane, warp.homography, result.size)
        for index, (result, warp) in enumerate(zip(results, framed.warps, strict=True))
        if result.plane
    }
    if not readings:
        return Scales(None, [None] * len(results))
    doubts = {index: each.error + each.allowance for index, each in readings.items()}
    best = min(doubts, key=doubts.__getitem__)
    # Errors along a row of photographs add up, since one lens bends every link the same way.
    drift = {index: error for index, _, error in walk(framed.errors, {best: 0})}
    for index, each in readings.items():
        tilt = 4 * framed.tilt * math.dist(each.at, readings[best].at)
        doubts[index] += drift[index] + min(tilt, MAX_TILT_ALLOWANCE)
    logs = np.log([each.mm_per_px for each in readings.values()])
    mean = np.average(logs, weights=np.power(list(doubts.values()), -2))
    off = dict(zip(readings, np.abs(logs - mean).tolist(), strict=True))
    log_of = dict(zip(readings, logs.tolist(), strict=True))
    steps = [abs(log_of[a] - log_of[b]) for a, b in framed.errors if a in log_of and b in log_of]
    spread = max(steps, default=float(np.ptp(logs))) / 2
    if any(off[index] > doubts[index] for index in readings):
        low, high = (results[list(readings)[n]].image for n in (logs.argmin(), logs.argmax()))
        note = (
            f"Its scales disagree: by that of {high}, a length is {np.exp(np.ptp(logs)):.2f} times "
            f"what it is by that of {low}. It is measured in pixels until the wrong one is "
            "corrected. One photograph's scale is enough for all."
        )
        return Scales(None, [None] * len(results), (note,), True, spread)

    errors = {index: math.hypot(each.error, off[index]) for index, each in readings.items()}
    lenders = {i: _frame_plane(framed, r, r.mm_per_px, errors[i]) for i, r in readings.items()}
    planes: list[Plane | None] = [None] * len(results)
    starts = {index: each.error + each.allowance for index, each in readings.items()}
    source: dict[int, int] = {}
    for index, before, cost in walk(framed.errors, starts):
        lender = source[index] = source.get(before, index)
        result, matrix = results[index], framed.warps[index].homography
        if result.plane:
            corrected = lenders[index].carried(matrix, middle(result.size), 0, result.image)
            planes[index] = _own_plane(result.plane, corrected, result.size, off[index])
        elif not result.scale_refused:
            error, name = cost - starts[lender], results[lender].image
            planes[index] = lenders[lender].carried(matrix, middle(result.size), error, name)
    refused = [r.image for r, plane in zip(results, planes, strict=True) if plane is None]
    notes = [f"These have scales that disagree, so they borrow none: {some(refused)}."]
    plane = _frame_plane(framed, readings[best], math.exp(mean), errors[best])
    return Scales(plane, planes, tuple(notes) if refused else (), spread=spread)
