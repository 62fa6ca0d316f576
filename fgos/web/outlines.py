"""The edges of a photograph's cracks, which the pages draw and find clicks in."""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from ..job.marks import Marks
from ..job.records import Layer
from ..measurement.regions import Box

Rings = list[list[int]]  # each as x, y of its first corner, then the steps to the others
Shape = tuple[Box, int]  # the box and the area in px, by which a crack is known


def _rings(runs: np.ndarray) -> Rings:
    """The edge and holes of one connected piece, from its (N, 3) runs in the order of rows."""
    top, left = int(runs[0, 0]), int(runs[:, 1].min())
    mask = np.zeros((runs[-1, 0] + 1 - top, runs[:, 2].max() - left), np.uint8)
    for y, start, stop in (runs - (top, left, left)).tolist():
        mask[y, start:stop] = 1
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    return [np.diff(contour[:, 0], axis=0, prepend=0).ravel().tolist() for contour in contours]


def add_rings(
    details: dict[str, Any], marks: Marks, known: dict[Shape, Rings] | None = None
) -> None:
    """Give each row of a photograph's details its "rings". Those not yet ``known`` are added."""
    rings = {} if known is None else known
    new: dict[Shape, Rings] = defaultdict(list)
    if marks.region.area:
        order = np.argsort(marks.parts, kind="stable")
        for part in np.split(order, np.flatnonzero(np.diff(marks.parts[order])) + 1):
            if (shape := marks.shapes[marks.labels[part[0]]]) not in rings:
                new[shape] += _rings(marks.region.runs[part])
    rings.update(new)
    for layer in Layer:
        for row in details[layer]:
            box = row["left_px"], row["top_px"], row["right_px"], row["bottom_px"]
            row["rings"] = rings.get((box, row["area_px"]), [])
