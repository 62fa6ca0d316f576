"""A photograph for the PDF, with its cracks highlighted and a place found for each number."""

import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageColor

from ...errors import FGOSError
from ...io.images import read_image, resize_image
from ...job.job import Job
from .findings import BLUE, Photograph

LARGE_MM, SMALL_MM = (174, 112), (58, 44)  # the most that a picture takes, wide and high
PX_PER_MM = 8
STROKE_MM, OPACITY = 0.9, 0.55
LABEL_MM, DIGIT_MM = 3.6, 1.6
GAPS_MM = (3, 6, 10, 15, 21)  # from a crack to its number
BLACK, WHITE, YELLOW = (0, 0, 0), (255, 255, 255), (255, 230, 0)


def _backdrop(job: Job, photograph: Photograph) -> np.ndarray | None:
    """The stored preview shows what was measured, whatever has become of the photograph."""
    result = photograph.result
    for read in (lambda: read_image(result.path("preview")), lambda: job.picture(result.name)):
        try:
            return read()
        except FGOSError:
            continue
    return None


def _draw(
    picture: np.ndarray, lines: list[np.ndarray], colour: Any, mm: float, closed: bool
) -> None:
    points = [np.round(16 * line).astype(np.int32) for line in lines]
    cv2.polylines(picture, points, closed, colour, round(mm * PX_PER_MM), cv2.LINE_AA, shift=4)


def place_labels(
    anchors: list[np.ndarray], widths_mm: list[float], drawn: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray] | None]:
    """For each label a point of its crack and its own middle, in mm; None if there is no room.

    ``anchors`` are (N, 2) points to choose from. ``drawn`` is bool (H, W) with a pixel for each
    millimetre, and is covered only if nothing else is free.
    """
    taken = np.zeros_like(drawn)
    turns = np.radians(np.r_[-45:315:90, 0:360:90, 22.5:360:45])
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    places: list[tuple[np.ndarray, np.ndarray] | None] = []
    for points, width in zip(anchors, widths_mm, strict=True):
        half, best = np.array([width, LABEL_MM]) / 2, None
        for gap, point, step in itertools.product(GAPS_MM, points, ring):
            if best and gap > GAPS_MM[1]:  # a long line is worse than a crack covered
                break
            middle = point + step * (half + gap)
            (left, top), (right, bottom) = np.floor(middle - half), np.ceil(middle + half)
            box = np.s_[int(top) : int(bottom), int(left) : int(right)]
            if min(left, top) < 0 or right > drawn.shape[1] or bottom > len(drawn):
                continue
            if not taken[box].any() and (best is None or not drawn[box].any()):
                best = point, middle, box
                if not drawn[box].any():
                    break
        if best:
            taken[best[2]] = True
        places.append(best[:2] if best else None)
    return places


def figure(
    job: Job, photograph: Photograph, colours: dict[str, str], numbered: set[int], path: Path
) -> dict[str, Any]:
    """Write a JPEG, and give its size and labels in millimetres on the page."""
    result = photograph.result
    pieces = [(row, BLUE) for row in photograph.to_check]
    pieces += [(crack.row, colours[crack.label]) for crack in photograph.cracks]
    size_px = np.array([result.width_px, result.height_px], float)
    size = np.maximum(size_px * min((LARGE_MM if pieces else SMALL_MM) / size_px), 6)
    width, height = (size * PX_PER_MM).round().astype(int)
    backdrop = _backdrop(job, photograph)
    blank = np.full((1, 1, 3), 235, np.uint8)
    picture = resize_image(blank if backdrop is None else backdrop, (height, width))

    def on_page(points: Any) -> np.ndarray:
        return (np.array(points, float) + 0.5) * size / size_px

    def in_picture(polylines: Any) -> list[np.ndarray]:
        return [on_page(line) * PX_PER_MM - 0.5 for line in polylines]

    # A highlighter, so that the crack shows through.
    marked = picture.copy()
    for row, colour in pieces:
        _draw(marked, in_picture(row["centrelines"]), ImageColor.getrgb(colour), STROKE_MM, False)
    changed = (marked != picture).any(axis=2).view(np.uint8) * np.uint8(255)
    left_out = np.zeros((height, width), np.uint8)
    if result.outline:
        left_out[:] = 1
        cv2.fillPoly(left_out, [in_picture([result.outline])[0].round().astype(np.int32)], 0)
    for polygon in in_picture(result.excluded):
        cv2.fillPoly(left_out, [polygon.round().astype(np.int32)], 1)
    marked[left_out > 0] = WHITE
    picture = cv2.addWeighted(marked, OPACITY, picture, 1 - OPACITY, 0)
    if result.plane and result.plane.points:
        for ink, mm in ((BLACK, 0.75), (YELLOW, 0.4)):
            _draw(picture, in_picture([result.plane.points]), ink, mm, True)
    Image.fromarray(picture).save(path, quality=78)

    pieces = [piece for piece in pieces if piece[0]["crack"] in numbered]
    anchors = []
    for row, _ in pieces:
        along = np.concatenate(row["centrelines"])
        spread = along[np.linspace(0, len(along) - 1, 6).astype(int)[1:-1]]
        anchors.append(on_page([(row["x_px"], row["y_px"]), *spread]))
    widths = [2 + DIGIT_MM * len(str(row["crack"])) for row, _ in pieces]
    drawn = resize_image(changed, (int(size[1]), int(size[0]))) > 0
    labels = [
        {
            "text": str(row["crack"]),
            "colour": colour,
            "on": place[0].tolist(),
            "at": place[1].tolist(),
            "size": [wide, LABEL_MM],
        }
        for (row, colour), wide, place in zip(
            pieces, widths, place_labels(anchors, widths, drawn), strict=True
        )
        if place
    ]
    return {
        "file": path.name,
        "size": size.tolist(),
        "large": bool(pieces),
        "labels": labels,
        "unlabelled": len(pieces) - len(labels),
        "veiled": bool(left_out.any()),
        "missing": backdrop is None,
    }
