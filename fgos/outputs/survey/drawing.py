"""A survey as a DXF drawing, true to size in millimetres, with a layer for each class."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from ...measurement.plane import UNIT_SQUARE
from . import statements
from .findings import BLUE, Photograph, Survey


def drawable(photograph: Photograph) -> bool:
    """Pixels have no place in a drawing in millimetres."""
    return photograph.assessed and photograph.result.plane is not None


def _plain(text: str) -> str:
    """One line, without the codes by which CAD programs write symbols."""
    text = " ".join(text.encode(errors="replace").decode().split())
    text = re.sub(r"%{2,}", lambda run: "%%%" * len(run[0]), text).replace("^", "^ ")
    return re.sub(r"[\0-\x1f]", "", text.replace("\\", "/"))


def _layers(document: Any, survey: Survey) -> dict[str, str]:
    """Layer names by label. CAD refuses some characters, and takes no heed of case."""
    names = {}
    for number, (label, colour) in enumerate(survey.colours.items(), start=1):
        name = "CRACKS " + re.sub(r'[<>/\\":;?*|=`,^\0-\x1f]', "_", label)[:200]
        names[label] = f"{name} ({number})" if name in document.layers else name
        document.layers.add(names[label]).rgb = ImageColor.getrgb(colour)
    for name, colour in (("DOUBTFUL", BLUE), ("FRAMES", "gray")):
        document.layers.add(name).rgb = ImageColor.getrgb(colour)
    for name in ("NUMBERS", "TITLES"):
        document.layers.add(name)
    return names


def _surface(photograph: Photograph) -> tuple[np.ndarray, list[tuple[Any, Any, Any]]]:
    """The frame, and each piece's (row, label, polylines), in mm with y up from the lower left."""
    result = photograph.result
    plane = result.plane
    assert plane is not None
    pieces = [(crack.row, crack.label) for crack in photograph.cracks]
    pieces += [(row, "") for row in photograph.to_check]
    drawn = [
        (row, label, [plane.to_mm(line) * (1, -1) for line in row["centrelines"]])
        for row, label in pieces
        if row.get("length_mm") is not None
    ]
    corners = UNIT_SQUARE * (result.width_px, result.height_px) - 0.5
    frame = plane.to_mm(corners) * (1, -1)
    if not plane.covers(corners).all():  # the horizon is in view: frame what was measured
        lines = [line for piece in drawn for line in piece[2]]
        points = np.concatenate([plane.to_mm(plane.points) * (1, -1), *lines])
        frame = points.min(axis=0) + np.ptp(points, axis=0) * (1.1 * UNIT_SQUARE - 0.05)
    origin = frame.min(axis=0)
    return frame - origin, [(*piece[:2], [line - origin for line in piece[2]]) for piece in drawn]


def write_drawing(path: Path, survey: Survey) -> None:
    """The photographs lie side by side in rows, since nothing says where each is on the site."""
    import ezdxf
    from ezdxf import zoom
    from ezdxf.units import MM

    document = ezdxf.new("R2013", units=MM)
    layers, space = _layers(document, survey), document.modelspace()

    def write(text: str, at: Any, height: float, layer: str = "TITLES") -> None:
        space.add_text(
            _plain(text), height=height, dxfattribs={"layer": layer, "insert": tuple(at)}
        )

    def trace(points: np.ndarray, layer: str, close: bool = False) -> None:
        space.add_lwpolyline(
            points.round(3).tolist(), "xy", close=close, dxfattribs={"layer": layer}
        )

    surfaces = [(n, p, *_surface(p)) for n, p in enumerate(survey.photographs, 1) if drawable(p)]
    per_row = math.ceil(math.sqrt(len(surfaces)))
    corner, extent = np.zeros(2), np.zeros(2)
    for start in range(0, len(surfaces), per_row):
        row_top = 0.0
        for number, photograph, frame, pieces in surfaces[start : start + per_row]:
            size = frame.max(axis=0)
            letter = float(size.max()) / 70
            trace(frame + corner, "FRAMES", close=True)
            titles = f"{number}. {photograph.result.image} ({photograph.state})"
            write(titles, corner + (0, size[1] + 2.8 * letter), letter)
            write(statements.scale(photograph), corner + (0, size[1] + letter), 0.8 * letter)
            for row, label, lines in pieces:
                for line in lines:
                    trace(line + corner, layers.get(label, "DOUBTFUL"))
                longest = max(lines, key=len)
                beside = longest[len(longest) // 2] + corner + letter / 2
                write(str(row["crack"]), beside, letter, "NUMBERS")
            corner[0] += size[0] + 10 * letter
            row_top = max(row_top, size[1] + 12 * letter)
        extent = np.maximum(extent, corner + (0, row_top))
        corner = np.array([0, extent[1]])
    letter = float(extent.max()) / 60
    write(f"{survey.details.title}. {survey.standing}. Millimetres.", (0, -3 * letter), letter)
    if left_out := len(survey.photographs) - len(surfaces):
        note = f"Photographs not drawn, having no scale or not being assessed: {left_out}."
        write(note, (0, -5 * letter), 0.8 * letter)
    zoom.window(space, (0, -6 * letter), tuple(extent))
    document.saveas(path)
