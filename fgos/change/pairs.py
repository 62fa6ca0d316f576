"""A pair of photographs once it has been read, in its place on each visit's surface."""

from dataclasses import dataclass, replace

import numpy as np

from ..alignment.alignment import Alignment
from ..alignment.warp import UNMOVED, Frame, Warp
from ..measurement.plane import Plane
from ..site.surfaces import View
from .readings import Numbers, Readings

# Two scales agree within their errors and this much more, as the logarithm of their ratio.
SCALE_ALLOWANCE = 0.15


@dataclass(frozen=True, eq=False)
class ReadPair:
    number: int  # from 1
    surfaces: tuple[int, ...]  # their numbers in each visit's schedule
    views: tuple[View, ...]
    alignment: Alignment
    frame: Frame  # of its pictures on the page
    zoom: float
    readings: Readings
    numbers: list[Numbers]  # by ``readings.crack``
    scale_source: str = ""
    notes: tuple[str, ...] = ()

    def on_surface(self, visit: int, points: np.ndarray) -> np.ndarray:
        """(..., 2) px of the earlier photograph, in the frame of either visit's surface."""
        return self.views[visit].warp.forward(self.way_to(visit).forward(points))

    def way_to(self, visit: int) -> Warp:
        return self.alignment.warp if visit else UNMOVED


def _mm_per_px(plane: Plane, warp: Warp, ends: np.ndarray) -> np.ndarray:
    """(N, 2) along segments with (N, 2, 2) ends and across them; NaN beyond the plane's reach."""
    centre, step = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
    angle = np.arctan2(step[:, 1], step[:, 0])
    tangent = np.column_stack([np.cos(angle), np.sin(angle)])
    points = warp.forward(np.array([centre, centre + tangent, centre + tangent[:, ::-1] * (1, -1)]))
    here, ahead, aside = plane.to_mm(points)
    along = np.linalg.norm(ahead - here, axis=1)
    area = abs(np.linalg.det(np.stack([ahead - here, aside - here], axis=1)))
    sizes = np.column_stack([along, area / along.clip(1e-12)])
    return np.where(plane.covers(points[0])[:, None], sizes, np.nan)


def _disagreement(pair: ReadPair, before: Plane, after: Plane) -> str:
    points = pair.alignment.anchors
    later = pair.alignment.warp.forward(points)
    sizes = after.mm_per_px_at(later) * pair.zoom / before.mm_per_px_at(points)
    errors = before.relative_error(points) + after.relative_error(later)
    ratio = np.median(sizes)
    if abs(np.log(ratio)) <= SCALE_ALLOWANCE + np.median(errors):
        return ""
    return (
        f"The scales disagree: by the later photograph's, a length is {ratio:.2f} times what it "
        "is by the earlier's. Changes are in pixels until the wrong one is corrected or removed."
    )


def with_scale(pair: ReadPair) -> ReadPair:
    """In millimetres too, by the scale that either photograph has or its surface lends it."""
    before, after = (view.plane for view in pair.views)
    if before and after and (note := _disagreement(pair, before, after)):
        return replace(pair, notes=(*pair.notes, note))
    plane = before or after
    if plane is None:
        return pair
    sizes = _mm_per_px(plane, pair.way_to(0 if before else 1), pair.readings.ends)
    readings = replace(pair.readings, mm_per_px=sizes)
    return replace(pair, readings=readings, scale_source=plane.source)
