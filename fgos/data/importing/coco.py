"""COCO: one JSON file for many photographs, with polygons or run-length codes."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ...errors import FGOSError
from ...io.decoding import Size
from .sample import Sample, Shape, stated_size
from .shapes import as_points, box, draw_line, draw_polygons, draw_runs

_WIDEST_LINE = 12  # px, that a converter is likely to have given a line
_NO_AREA = (
    "Outlines with an area of 0 were filled as polygons. If they are lines, export them from "
    "LabelMe or CVAT in its own format, which keeps lines."
)


def read_coco(path: Path, content: dict, line_width: int) -> list[Sample]:
    labels = {category["id"]: str(category["name"]) for category in content["categories"]}
    # Label Studio shows a photograph upright, and then scales its shapes by the size as stored.
    by_label_studio = "label studio" in str(content.get("info")).lower()
    samples = {}
    for image in content["images"]:
        if image["id"] in samples:
            raise FGOSError(f"{path} has two images with the id {image['id']}. Export it again.")
        size = stated_size(image.get("height"), image.get("width"))
        samples[image["id"]] = Sample(
            path, str(image["file_name"]), size, [], shared_file=True, stretches=by_label_studio
        )
    annotations = content["annotations"]
    for annotation in annotations:
        place = f"annotation {annotation.get('id', '')}"
        if annotation["image_id"] not in samples or annotation["category_id"] not in labels:
            raise FGOSError(
                f"{path}: {place} is for an image or category not in the file. Export it again."
            )
        outline = annotation.get("segmentation")
        is_line = _is_line(outline, annotation.get("area"))
        sample = samples[annotation["image_id"]]
        draw = (
            partial(_draw, outline, line_width if is_line else 0, sample.size) if outline else box
        )
        shape = Shape(labels[annotation["category_id"]], draw, place, is_line)
        sample.shapes.append(shape)
        # Converters write 0 both for a line and for an area that they did not work out.
        if annotation.get("area") == 0 and isinstance(outline, list) and outline and not is_line:
            sample.cautions.add(_NO_AREA)
    if annotations and not any(annotation.get("segmentation") for annotation in annotations):
        raise FGOSError(
            f"{path}: {place} is a box with no outline, as all are. Export the labels as "
            "segmentation, not detection."
        )
    return list(samples.values())


def _parts(outline: list) -> list:
    return outline if isinstance(outline[0], list) else [outline]


def _is_line(outline: object, area: object) -> bool:
    """COCO has no lines, so converters store them as polygons. The stated area tells."""
    if not isinstance(outline, list) or not outline or len(_parts(outline)) > 1:
        return False
    points = np.array(_parts(outline)[0], np.float32).reshape(-1, 2)
    if len(points) < 2 or not (enclosed := cv2.contourArea(points)):
        return len(points) >= 2
    length = cv2.arcLength(points, closed=False)
    if not isinstance(area, int | float) or (points[0] == points[-1]).all():
        return False
    if area == 0 and len(points) > 3:
        # Closing an outline takes one more step like the others. Closing a line takes a leap.
        steps = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1)
        return bool(steps[0] > max(2 * steps[1:].max(), length / 2))
    return enclosed > 2 * area and length / 2 <= area <= _WIDEST_LINE * length


def _draw(outline: dict | list, line_width: int, stated: Size | None, size: Size) -> np.ndarray:
    if isinstance(outline, list):
        stretch = np.divide(size, stated or size)[::-1]
        parts = [as_points(part, size) * stretch for part in _parts(outline)]
        return draw_line(parts[0], line_width, size) if line_width else draw_polygons(parts, size)
    if tuple(outline["size"]) != size:
        raise ValueError(f"it does not fit its {size[1]}x{size[0]} image")
    counts = outline["counts"]
    return draw_runs(counts if isinstance(counts, list) else _unpack(counts), size[::-1]).T


def _unpack(text: str) -> list[int]:
    """The runs of a compressed code. pycocotools does not check them, and fills in at random."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("its run-length code is damaged")
        # Five bits a character, the lowest first. The sixth says that more follow.
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
