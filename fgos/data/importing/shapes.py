"""Drawing what annotation tools store. A drawing is bool (H, W)."""

import base64
import io
import warnings
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...io.decoding import DECODING_ERRORS, Size


class Stray(Exception):
    """A shape that outlines nothing, such as a slip of the mouse. Carries what it is instead."""


def as_points(numbers: object, size: Size) -> np.ndarray:
    """Float (N, 2) of x and y in pixels."""
    points = np.array(numbers, float).reshape(-1, 2)
    # Rasterisers spend time and memory on an outline's whole length, even off the image.
    if not (np.abs(points) <= 10 * max(size)).all():
        raise ValueError("a point lies far outside the photograph")
    return points


def draw_polygons(outlines: Sequence[np.ndarray], size: Size) -> np.ndarray:
    """As COCO does: whole coordinates are the corners of pixels."""
    from pycocotools import mask as codec

    # pycocotools would take four numbers for a box.
    flat = [outline.ravel().tolist() for outline in outlines if len(outline) >= 3]
    if not flat:
        raise Stray("has fewer than three points")
    # pycocotools hands NumPy 2 its array in a deprecated way.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return codec.decode(codec.merge(codec.frPyObjects(flat, *size))).astype(bool)


def draw_line(points: np.ndarray, width: int, size: Size) -> np.ndarray:
    if len(np.unique(points, axis=0)) < 2:
        raise Stray("is a single point")
    canvas = Image.new("1", size[::-1])
    ImageDraw.Draw(canvas).line(list(map(tuple, points.tolist())), 1, width, joint="curve")
    return np.asarray(canvas)


def draw_runs(runs: Sequence[int], size: Size) -> np.ndarray:
    """Row by row, from the lengths of alternate runs, background first."""
    if min(runs, default=0) < 0 or sum(runs) != size[0] * size[1]:
        raise ValueError(f"its run-length code does not fit {size[0] * size[1]} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size)


def read_png(code: str, size: Size) -> Image.Image:
    """A mask that a label file holds in Base64, for a photograph of this size."""
    try:
        mask = Image.open(io.BytesIO(base64.b64decode(code)), formats=["PNG"])
        if mask.width * mask.height <= 4 * size[0] * size[1]:
            mask.load()
            return mask
    except DECODING_ERRORS:
        raise ValueError("its mask is damaged") from None
    raise ValueError("its mask is larger than the photograph")


def box(size: Size) -> np.ndarray:
    """Filled in, a box would be mostly wall."""
    raise Stray("is a box with no outline")
