"""CVAT for images: one XML file for many photographs."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ...errors import FGOSError
from ...io.decoding import Size
from .sample import Sample, Shape, stated_size
from .shapes import Stray, as_points, box, draw_line, draw_polygons, draw_runs


def read_cvat(path: Path, root: Element, line_width: int) -> list[Sample]:
    if root.find("track") is not None:
        raise FGOSError(f"{path} holds the tracks of a video. Export it as 'CVAT for images'.")
    samples = []
    for image in root.iterfind("image"):
        name = image.attrib["name"]
        # A tag describes the whole photograph, and is no shape.
        drawn = [(n, item) for n, item in enumerate(image, 1) if item.tag != "tag"]
        shapes = [
            Shape(
                item.attrib["label"],
                box if item.tag == "box" else partial(_draw, item, line_width),
                f"shape {number} of {name}",
                is_line=item.tag == "polyline",
            )
            for number, item in sorted(drawn, key=lambda each: int(each[1].get("z_order", 0)))
        ]
        size = stated_size(image.get("height"), image.get("width"))
        subset = image.get("subset", "")
        tags = {f"The tag {tag.get('label')!r} was not used." for tag in image.iterfind("tag")}
        samples.append(
            Sample(path, name, size, shapes, shared_file=True, subset=subset, cautions=tags)
        )
    return samples


def _draw(item: Element, line_width: int, size: Size) -> np.ndarray:
    if item.tag in ("polygon", "polyline"):
        numbers = item.attrib["points"].replace(";", " ").replace(",", " ").split()
        points = as_points(numbers, size)
        if item.tag == "polyline":
            return draw_line(points, line_width, size)
        return draw_polygons([points], size)
    if item.tag != "mask":
        raise Stray(f"is of the kind {item.tag!r}, not a polygon, polyline or mask")
    top, left, height, width = (int(item.attrib[key]) for key in ("top", "left", "height", "width"))
    if not (0 <= top < top + height <= size[0] + 1 and 0 <= left < left + width <= size[1] + 1):
        raise ValueError("its mask lies outside the photograph")
    patch = draw_runs([int(run) for run in item.attrib["rle"].split(",")], (height, width))
    mask = np.zeros((size[0] + 1, size[1] + 1), bool)  # CVAT's boxes may end on the far edge
    mask[top : top + height, left : left + width] = patch
    return mask[:-1, :-1]
