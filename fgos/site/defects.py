"""Defects that a person drew. Drawings of one kind that overlap on a surface are one defect."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..job.results import Result
from ..measurement.regions import components
from .entries import Defect, Drawing, all_said, most_pressing
from .surfaces import Surface, View

RASTER_PX = 1500
# Of the smaller one's area. Two that only touch are neighbours.
SAME_SHARE = 0.05


@dataclass(frozen=True)
class _Shape:
    view: View
    edit: dict[str, Any]
    outline: np.ndarray  # (N, 2) px of the frame


def drawings_on(result: Result) -> list[dict[str, Any]]:
    """The edits of kind "defect" that hold, in the order in which they were first drawn."""
    last = {edit["key"]: edit for edit in result.edits if edit["kind"] == "defect"}
    return [edit for edit in last.values() if edit["points"]]


def _area(outline: np.ndarray) -> float:
    """Of an (N, 2) polygon, with a sign for the way round."""
    x, y = (outline - outline[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _filled(outlines: list[np.ndarray], side: int) -> tuple[list[np.ndarray], np.ndarray, float]:
    """Each as a mask on one grid, with that grid's corner and its px to one of the frame."""
    points = np.concatenate(outlines)
    corner, scale = points.min(axis=0), side / np.ptp(points, axis=0).max()
    shape = (np.ptp(points, axis=0) * scale + 2).astype(int)[::-1]
    corners = (np.rint((outline - corner) * scale).astype(np.int32) for outline in outlines)
    return (
        [cv2.fillPoly(np.zeros(shape, np.uint8), [each], (1,)) for each in corners],
        corner,
        scale,
    )


def _same(one: _Shape, other: _Shape) -> bool:
    if one.edit["defect"].casefold() != other.edit["defect"].casefold():
        return False
    if any((a.outline.min(0) > b.outline.max(0)).any() for a, b in ((one, other), (other, one))):
        return False
    first, second = _filled([one.outline, other.outline], RASTER_PX // 3)[0]
    return bool((first & second).sum() > SAME_SHARE * min(first.sum(), second.sum()))


def _union(outlines: list[np.ndarray]) -> list[np.ndarray]:
    """Polygons around it, and the other way round its holes."""
    masks, corner, scale = _filled(outlines, RASTER_PX)
    found = cv2.findContours(np.max(masks, axis=0), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    rings = [cv2.approxPolyDP(ring, 0.8, True)[:, 0] / scale + corner for ring in found]
    # A drawing that does not cross itself is exact as it is.
    if len(outlines) == 1 and np.isclose(
        abs(sum(map(_area, rings))), abs(_area(outlines[0])), 0.02, 0
    ):
        return outlines
    return [ring for ring in rings if len(ring) > 2] or outlines


def _area_mm2(rings: list[np.ndarray], shapes: list[_Shape]) -> float | None:
    for view in (shape.view for shape in shapes):
        own = [view.warp.backward(ring) for ring in rings]
        if view.plane and view.plane.covers(np.concatenate(own)).all():
            return float(f"{abs(sum(_area(view.plane.to_mm(ring)) for ring in own)):.7g}")
    return None


def defects_of(surface: Surface) -> list[Defect]:
    shapes = []
    for view in surface.views:
        for edit in drawings_on(view.result):
            # What was drawn beside the photograph was not seen.
            points = np.clip(edit["points"], -0.5, np.subtract(view.result.size[::-1], 0.5))
            shapes.append(_Shape(view, edit, view.warp.forward(points)))
    if not shapes:
        return []
    first_drawn = {
        edit["key"]: edit["time"]
        for view in surface.views
        for edit in reversed(view.result.edits)
        if edit["kind"] == "defect"
    }
    shapes.sort(key=lambda shape: first_drawn[shape.edit["key"]])
    edges = [(a, b) for b, shape in enumerate(shapes) for a in range(b) if _same(shapes[a], shape)]
    labels = components(np.array(edges, int).reshape(-1, 2), len(shapes))
    return [
        _defect(surface, label + 1, [shapes[index] for index in np.flatnonzero(labels == label)])
        for label in range(labels.max() + 1)
    ]


def _defect(surface: Surface, number: int, shapes: list[_Shape]) -> Defect:
    rings = _union([shape.outline for shape in shapes])
    edits = [shape.edit for shape in shapes]
    x, y = max(rings, key=lambda ring: abs(_area(ring))).mean(axis=0).round(1).tolist()
    return Defect(
        surface=surface.number,
        number=number,
        element=shapes[0].view.element,
        kind=edits[0]["defect"],
        drawings=tuple(
            Drawing(s.edit["key"], s.view.result.name, s.view.result.image, s.edit["points"])
            for s in shapes
        ),
        outlines=[ring.round(1).tolist() for ring in rings],
        x_px=x,
        y_px=y,
        area_px=round(abs(sum(map(_area, rings))), 1),
        area_mm2=_area_mm2(rings, shapes),
        note=all_said(edit["note"] for edit in edits),
        priority=most_pressing(edit["priority"] for edit in edits),
        recommendation=all_said(edit["recommendation"] for edit in edits),
    )
