"""A picture to be inspected, whether it is held in memory or read in windows."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..errors import FGOSError
from .images import ReadRows, Size, open_picture, read_image, resize_image

if TYPE_CHECKING:
    from .geo import GeoRaster

GEO_KEY_DIRECTORY_TAG = 34735


class Source(Protocol):
    path: Path
    size: Size

    def reader(self, size: Size) -> ReadRows:
        """Reads rows of the picture as resized to ``size``."""

    def picture(self) -> np.ndarray:
        """uint8 (h, w, 3) RGB to draw on: the whole picture, perhaps reduced."""

    def clear_missing(self, values: np.ndarray) -> None:
        """Zero the (H, W) values where the picture has no data."""


class Photograph:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pixels = read_image(path)
        self.size: Size = (self.pixels.shape[0], self.pixels.shape[1])

    def reader(self, size: Size) -> ReadRows:
        resized = resize_image(self.pixels, size)
        return lambda top, bottom: resized[top:bottom]

    def picture(self) -> np.ndarray:
        return self.pixels

    def clear_missing(self, values: np.ndarray) -> None:
        """A photograph has data everywhere."""


@contextmanager
def open_if_georeferenced(path: Path) -> Iterator["GeoRaster | None"]:
    if path.suffix.lower() not in (".tif", ".tiff"):
        yield None
    elif importlib.util.find_spec("rasterio"):
        from .geo import open_raster

        with open_raster(path) as raster:
            yield raster
    else:
        with open_picture(path) as picture:
            if GEO_KEY_DIRECTORY_TAG in getattr(picture, "tag_v2", ()):
                raise FGOSError(f"{path} is a GeoTIFF: run `pip install rasterio`.")
        yield None
