"""LabelMe: a JSON file for each photograph."""

import base64
import json
import math
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ...io.decoding import Size
from .sample import Sample, Shape, stated_size
from .shapes import Stray, as_points, draw_line, read_png

_LINES = ("line", "linestrip")
_FRAMES = ("rectangle", "oriented_rectangle", "circle")


def read_labelme(path: Path, content: dict, line_width: int, encoding: str) -> Sample:
    shapes = [
        Shape(
            str(shape["label"]),
            partial(_draw, shape, line_width),
            f"shape {number}",
            is_line=shape.get("shape_type") in _LINES,
            is_frame=shape.get("shape_type") in _FRAMES,
        )
        for number, shape in enumerate(content["shapes"], 1)
    ]
    size = stated_size(content.get("imageHeight"), content.get("imageWidth"))
    embedded = partial(_embedded_photograph, path, encoding) if content.get("imageData") else None
    return Sample(path, str(content.get("imagePath") or path.name), size, shapes, embedded=embedded)


def _embedded_photograph(path: Path, encoding: str) -> bytes:
    return base64.b64decode(json.loads(path.read_text(encoding))["imageData"])


def _draw(shape: dict, line_width: int, size: Size) -> np.ndarray:
    """Rasterise with Pillow, outline included, as LabelMe's own export does."""
    kind = shape.get("shape_type") or "polygon"
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if kind in _LINES:
        return draw_line(as_points(points, size), line_width, size)
    corners = len(as_points(points, size))
    if (corners if kind in ("mask", "rectangle") else len(set(points))) < 2:
        raise Stray("is a single point")
    canvas = Image.new("1", size[::-1])
    draw = ImageDraw.Draw(canvas)
    if kind in ("polygon", "oriented_rectangle"):
        draw.polygon(points, fill=1, outline=1)
    elif kind == "rectangle":
        xs, ys = zip(*points, strict=True)
        draw.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=1)
    elif kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1)
    elif kind == "mask":
        corner = int(points[0][0]), int(points[0][1])
        patch = np.asarray(read_png(shape["mask"], size).convert("L")) > 0
        canvas.paste(1, corner, Image.fromarray(patch))
    else:
        raise Stray(f"is of the kind {kind!r}, which covers no area")
    return np.asarray(canvas)
