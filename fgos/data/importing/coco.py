"""COCO: one JSON file for many photographs, with polygons or run-length codes."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import FGOSError
from ...io.images import Size
from .sample import Sample, Shape, check_points


def read_coco(path: Path, content: dict) -> list[Sample]:
    labels = {category["id"]: str(category["name"]) for category in content["categories"]}
    samples = {}
    for image in content["images"]:
        if image["id"] in samples:
            raise FGOSError(f"{path} has two images with the id {image['id']}. Export it again.")
        height, width = image.get("height"), image.get("width")
        size = (int(height), int(width)) if height and width else None
        samples[image["id"]] = Sample(path, image["file_name"], size, [], shared_file=True)
    for annotation in content["annotations"]:
        name = f"{path}: annotation {annotation.get('id', '')}"
        if annotation["image_id"] not in samples or annotation["category_id"] not in labels:
            raise FGOSError(f"{name} is for an image or category not in the file. Export it again.")
        shape = Shape(labels[annotation["category_id"]], partial(_draw, name, annotation))
        samples[annotation["image_id"]].shapes.append(shape)
    return list(samples.values())


def _draw(name: str, annotation: dict, size: Size) -> np.ndarray:
    from pycocotools import mask as codec

    height, width = size
    shape = annotation.get("segmentation")
    if not shape:
        raise FGOSError(
            f"{name} is a box with no outline. Export the labels as segmentation, not detection."
        )
    if isinstance(shape, dict):
        plain = isinstance(shape["counts"], list)
        if tuple(shape["size"]) != size or (plain and sum(shape["counts"]) != height * width):
            raise FGOSError(f"{name} does not fit its {width}x{height} image. Export it again.")
        code = codec.frPyObjects(shape, height, width) if plain else shape
    else:
        polygons = shape if isinstance(shape[0], list) else [shape]
        # pycocotools would take four numbers for a box.
        outlines = [np.array(p, float).reshape(-1, 2) for p in polygons if np.size(p) >= 6]
        if not outlines:
            raise FGOSError(f"{name} has fewer than three points. Redraw or delete it.")
        check_points(np.concatenate(outlines), size)
        flat = [outline.ravel().tolist() for outline in outlines]
        code = codec.merge(codec.frPyObjects(flat, height, width))
    # pycocotools hands NumPy 2 its array in a deprecated way.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return codec.decode(code).astype(bool)
