"""The edges of a photograph's cracks, which the pages draw and find clicks in."""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from ..job.marks import LAYER_OF, Marks, as_bridges
from ..job.records import Layer
from ..measurement.regions import Box, Region

Rings = list[list[int]]  # each as x, y of its first corner, then the steps to the others
Shape = tuple[Box, int]  # the box and the area in px, by which a crack is known


def rows_of(details: dict[str, Any]) -> list[dict[str, Any]]:
    return [row for layer in Layer for row in details[layer]]


def shape_of(row: dict[str, Any]) -> Shape:
    return (row["left_px"], row["top_px"], row["right_px"], row["bottom_px"]), row["area_px"]


def outlines(layers: np.ndarray, bridges: list[Any]) -> dict[Shape, Rings]:
    """The edges and holes of all the pieces of each crack, from the uint8 (H, W) layers."""
    marks = Marks(Region.of(layers), as_bridges(bridges))
    rings: dict[Shape, Rings] = defaultdict(list)
    for bit in LAYER_OF:
        if not (marks.bits & bit).any():
            continue
        contours, _ = cv2.findContours(layers & bit, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        # The ring round a hole runs through its crack's own pixels too.
        groups = marks.group_on(np.array([contour[0, 0] for contour in contours]))
        for contour, group in zip(contours, groups, strict=True):
            steps = np.diff(contour[:, 0], axis=0, prepend=0)
            rings[marks.shapes[group]].append(steps.ravel().tolist())
    return rings


def add_rings(details: dict[str, Any], layers: np.ndarray) -> None:
    """Give each row of a photograph's details its "rings"."""
    rows = rows_of(details)
    rings = outlines(layers, [bridge for row in rows for bridge in row["bridges"]])
    for row in rows:
        row["rings"] = rings.get(shape_of(row), [])
