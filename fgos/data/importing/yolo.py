"""YOLO segmentation: a text file for each photograph, with a polygon a line."""

from functools import partial
from pathlib import Path

import numpy as np

from ...errors import FGOSError
from ...io.decoding import Size
from .sample import Sample, Shape
from .shapes import as_points, box, draw_polygons

NAME_LISTS = ("classes.txt", "labels.txt", "obj.names")
_ODD = (
    "A line's odd last number was taken for a confidence. If these are not predictions, the file "
    "may be cut short: export it again."
)


def read_names(path: Path, text: str) -> dict[int, str]:
    """The classes of a ``data.yaml`` or a list of names; none if it is some other YAML file."""
    if path.name.lower() in NAME_LISTS:
        return dict(enumerate(line.strip() for line in text.strip().splitlines()))
    import yaml

    try:
        content = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    names = content.get("names", []) if isinstance(content, dict) else []
    if not isinstance(names, dict | list):
        raise ValueError("its names are no list")
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(number): str(name) for number, name in numbered}


def read_yolo(path: Path, text: str, names: dict[int, str]) -> Sample:
    shapes, cautions = [], set()
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
            # An odd one out is the confidence that Ultralytics adds to predictions.
            points = np.array(values[: len(values) // 2 * 2]).reshape(-1, 2)
            valid = index.is_integer() and (np.abs(points - 0.5) <= 1).all()
        except ValueError:
            valid = False
        if not valid:
            raise FGOSError(
                f"{path}, line {number}: {line[:40]!r} is not a class number followed by x and y "
                "from 0 to 1, with spaces between them. Export the labels again."
            )
        if names and index not in names:
            raise FGOSError(
                f"{path}, line {number}: class {index:g} is not among the {len(names)} names of "
                "this export. Add its name."
            )
        if len(values) % 2:
            cautions.add(_ODD)
        draw = box if len(points) == 2 else partial(_draw, points)
        shapes.append(Shape(names.get(int(index), f"{index:g}"), draw, f"line {number}"))
    return Sample(path, path.name, None, shapes, cautions=cautions)


def _draw(points: np.ndarray, size: Size) -> np.ndarray:
    return draw_polygons([as_points(points * size[::-1], size)], size)
