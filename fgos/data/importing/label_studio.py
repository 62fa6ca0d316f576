"""Label Studio's JSON and JSON-MIN: a list of tasks, each a photograph with its annotations."""

from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from ...io.decoding import Size
from ...io.listing import IMAGE_SUFFIXES
from .sample import Sample, Shape, stated_size
from .shapes import Stray, as_points, box, draw_line, draw_polygons, read_png

_SEVERAL = "It was annotated more than once, and the ground truth or else the latest was used."
_GEOMETRY = {"points", "vertices", "rle", "imageDataURL", "x"}


def is_label_studio(content: object) -> bool:
    if not isinstance(content, list) or not content or not isinstance(content[0], dict):
        return False
    return content[0].keys() >= {"data", "annotations"} or "annotation_id" in content[0]


def read_label_studio(path: Path, tasks: list[dict], line_width: int) -> list[Sample]:
    """A task that nobody finished gives no sample: it says nothing of whether there are cracks."""
    samples = []
    for name, annotations in _annotations(tasks).items():
        chosen = max(
            annotations, key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at")))
        )
        regions = [region for region in _regions(chosen) if region.keys() & _GEOMETRY]
        shapes = [
            Shape(
                _label(region),
                partial(_draw, region, line_width),
                f"shape {number} of {name}",
                is_line=_is_line(region),
            )
            for number, region in enumerate(regions, 1)
        ]
        first = regions[0] if regions else {}
        size = stated_size(first.get("original_height"), first.get("original_width"))
        sample = Sample(path, name, size, shapes, shared_file=True, stretches=True)
        if len(annotations) > 1:
            sample.cautions.add(_SEVERAL)
        samples.append(sample)
    return samples


def _annotations(tasks: list[dict]) -> dict[str, list[dict]]:
    """By photograph. JSON-MIN has a flat row for each annotation."""
    found: dict[str, list[dict]] = {}
    for task in tasks:
        if "annotations" in task:
            finished = [each for each in task["annotations"] if not each.get("was_cancelled")]
            data = task["data"]
        else:
            finished, data = [task] if task.get("annotation_id") else [], task
        if finished:
            found.setdefault(_photograph(data), []).extend(finished)
    return found


def _photograph(data: dict) -> str:
    """Its path, from an address such as /data/upload/1/a.jpg or /data/local-files/?d=a.jpg."""
    for value in data.values():
        if isinstance(value, str):
            address = urlsplit(value)
            name = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            if Path(name).suffix.lower() in IMAGE_SUFFIXES:
                return name.lstrip("/")
    raise ValueError("a task names no photograph")


def _regions(annotation: dict) -> list[dict]:
    """Each shape with its label. A shape's label may be a result of its own, with the same id."""
    if "result" not in annotation:
        lists = [value for value in annotation.values() if isinstance(value, list)]
        return [item for items in lists for item in items if isinstance(item, dict)]
    regions: dict[Any, dict] = {}
    for number, result in enumerate(annotation["result"]):
        regions.setdefault(result.get("id", number), {}).update(result, **result.get("value", {}))
    return list(regions.values())


def _label(region: dict) -> str:
    labels = [names[0] for key, names in region.items() if key.endswith("labels") and names]
    return str(labels[0]) if labels else "unlabelled"


def _is_line(region: dict) -> bool:
    return "vertices" in region and not region.get("closed")


def _draw(region: dict, line_width: int, size: Size) -> np.ndarray:
    if "rle" in region or "imageDataURL" in region:
        return _draw_painted(region, size)
    if "width" in region and "height" in region:
        return box(size)
    if "points" in region:
        percents = region["points"]
    elif "vertices" in region and not any(each.get("isBezier") for each in region["vertices"]):
        percents = [(each["x"], each["y"]) for each in region["vertices"]]
    else:
        raise Stray("is neither a polygon, a line of straight parts, nor a brush stroke")
    points = as_points(np.array(percents, float).reshape(-1, 2) * size[::-1] / 100, size)
    if _is_line(region):
        return draw_line(points, line_width, size)
    return draw_polygons([points], size)


def _draw_painted(region: dict, size: Size) -> np.ndarray:
    if stated_size(region["original_height"], region["original_width"]) != size:
        raise ValueError(f"it was not painted on {size[1]}x{size[0]} pixels")
    if "rle" in region:
        alpha = _unpack(bytes(region["rle"]), 4 * size[0] * size[1])[3::4]
    else:
        picture = read_png(region["imageDataURL"].rpartition(",")[2], size)
        alpha = np.asarray(picture.convert("RGBA"))[..., 3]
    return alpha.reshape(size) > alpha.max() // 2  # a brush has a soft edge


def _unpack(code: bytes, count: int) -> np.ndarray:
    """The RGBA bytes of a brush's canvas, from its code, which is a stream of bits.

    It opens with the number of values, the bits of a value, and four choices for the bits of a
    run's length. A run has a flag, its choice, its length, and one value to repeat or all of them.
    """
    bits, position = f"{int.from_bytes(code):0{8 * len(code)}b}", 0

    def read(width: int) -> int:
        nonlocal position
        position += width
        if position > len(bits):
            raise ValueError("its brush code is cut short")
        return int(bits[position - width : position], 2)

    if read(32) != count:
        raise ValueError("its brush code does not fit the photograph")
    value_bits = read(5) + 1
    length_bits = [read(4) + 1 for _ in range(4)]
    values = bytearray()
    while len(values) < count:
        repeats = read(1)
        length = read(length_bits[read(2)]) + 1
        if repeats:
            values += bytes([read(value_bits)]) * length
        else:
            values.extend(read(value_bits) for _ in range(length))
    return np.frombuffer(values, np.uint8)[:count]
