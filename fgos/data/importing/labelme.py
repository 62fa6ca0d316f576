"""LabelMe: a JSON file for each photograph."""

import base64
import io
import json
import math
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ...errors import FGOSError
from ...io.images import Size
from .sample import Sample, Shape, check_points

_LINES = ("line", "linestrip")


def read_labelme(path: Path, content: dict, line_width: int) -> Sample:
    shapes = [
        Shape(
            str(shape["label"]),
            partial(_draw, path, shape, line_width),
            is_line=shape.get("shape_type") in _LINES,
        )
        for shape in content["shapes"]
    ]
    height, width = content.get("imageHeight"), content.get("imageWidth")
    size = (int(height), int(width)) if height and width else None
    embedded = partial(_embedded_photograph, path) if content.get("imageData") else None
    return Sample(path, content.get("imagePath") or path.name, size, shapes, embedded=embedded)


def _embedded_photograph(path: Path) -> bytes:
    return base64.b64decode(json.loads(path.read_text(encoding="utf-8-sig"))["imageData"])


def _draw(path: Path, shape: dict, line_width: int, size: Size) -> np.ndarray:
    """Rasterise with Pillow, outline included, as LabelMe's own export does."""
    kind = shape.get("shape_type") or "polygon"
    points = [(float(x), float(y)) for x, y in shape["points"]]
    check_points(np.array(points), size)
    canvas = Image.new("1", size[::-1])
    draw = ImageDraw.Draw(canvas)
    if kind in ("polygon", "oriented_rectangle"):
        draw.polygon(points, fill=1, outline=1)
    elif kind in _LINES:
        draw.line(points, fill=1, width=line_width, joint="curve")
    elif kind == "rectangle":
        xs, ys = zip(*points, strict=True)
        draw.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=1)
    elif kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1)
    elif kind == "mask":
        patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
        corner = int(points[0][0]), int(points[0][1])
        canvas.paste(1, corner, Image.fromarray(np.asarray(patch.convert("L")) > 0))
    else:
        raise FGOSError(
            f"{path} has a {kind!r} labelled {shape['label']!r}, which covers no area. "
            "Redraw it as a polygon or a line strip, or delete it."
        )
    return np.asarray(canvas)
