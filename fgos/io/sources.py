"""A picture to be inspected, whether it is held in memory or read in windows."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from PIL import Image, ImageOps

from ..errors import FGOSError
from .curves import from_profile
from .decoding import Decoded, Size, check_size, has_geo_keys, pixel_limit
from .files import require_file
from .images import Picture, ReadRows, read_picture, resize_image, to_picture
from .kinds import ELEVATION, is_elevation
from .sidecars import gdal_file, projection_file, world_file

if TYPE_CHECKING:
    from .geo import GeoRaster


class Source(Protocol):
    path: Path
    size: Size
    max_pixels: int

    @property
    def notes(self) -> list[str]:
        """What the user should know of how it was read."""

    def reader(self, size: Size) -> ReadRows:
        """Reads rows of the picture as resized to ``size``."""

    def picture(self) -> np.ndarray:
        """uint8 (h, w, 3) RGB to draw on: the whole picture, perhaps reduced."""

    def clear_missing(self, values: np.ndarray) -> None:
        """Zero the (H, W) values where the picture has no data."""


class Photograph:
    def __init__(self, path: Path, max_pixels: int | None = None, *, page: int = 0) -> None:
        self._hold(path, read_picture(path, max_pixels, page=page), max_pixels)

    @classmethod
    def from_array(cls, array: Any, name: str = "array", max_pixels: int | None = None) -> Self:
        """From a Pillow image, or grey, RGB or RGBA values of any type: (H, W) or (H, W, C)."""
        if isinstance(array, Image.Image):
            check_size(name, array.size, max_pixels)
            decoded = Decoded("", ImageOps.exif_transpose(array))
            if array.info.get("icc_profile"):
                decoded.curve = from_profile(array.info["icc_profile"])
        else:
            decoded = _decode_array(array, name, max_pixels)
        photograph = cls.__new__(cls)
        photograph._hold(Path(name), to_picture(decoded), max_pixels)
        return photograph

    def _hold(self, path: Path, picture: Picture, max_pixels: int | None) -> None:
        self.path, self.max_pixels = path, pixel_limit() if max_pixels is None else max_pixels
        self.pixels, self.missing, self.notes = picture.pixels, picture.missing, picture.notes
        self.size: Size = (self.pixels.shape[0], self.pixels.shape[1])

    def reader(self, size: Size) -> ReadRows:
        resized = resize_image(self.pixels, size)
        return lambda top, bottom: resized[top:bottom]

    def picture(self) -> np.ndarray:
        return self.pixels

    def clear_missing(self, values: np.ndarray) -> None:
        if self.missing is not None:
            values[self.missing] = 0


@contextmanager
def open_source(path: Path, max_pixels: int | None = None) -> Iterator[Source]:
    if is_elevation(path):
        raise FGOSError(f"{path} is {ELEVATION}.")
    with open_if_georeferenced(path, max_pixels) as raster:
        if raster:
            yield raster
            return
    photograph = Photograph(path, max_pixels)
    if world := world_file(path):
        photograph.notes.append(
            f"{world.name} gives no scale, since it has no units, or is damaged. Put the "
            f"export's {path.stem}.prj beside it, or set the scale."
        )
    yield photograph


@contextmanager
def open_if_georeferenced(
    path: Path, max_pixels: int | None = None
) -> Iterator["GeoRaster | None"]:
    """A GeoTIFF, or a picture that the files beside it place on a map; else None."""
    require_file(path)
    is_tiff = path.suffix.lower() in (".tif", ".tiff")
    placed = gdal_file(path) or (world_file(path) and projection_file(path))
    if not (is_tiff or placed):
        yield None
    elif importlib.util.find_spec("rasterio"):
        from .geo import open_raster

        with open_raster(path, max_pixels) as raster:
            yield raster
    elif placed or has_geo_keys(path):
        raise FGOSError(f"{path} has map coordinates: run `pip install rasterio`.")
    else:
        yield None


def _decode_array(array: Any, name: str, max_pixels: int | None) -> Decoded:
    values = np.asarray(array)
    bands = values.shape[2] if values.ndim == 3 else 1
    if values.dtype.kind not in "buif" or values.ndim not in (2, 3) or bands > 4 or not values.size:
        raise FGOSError(
            f"The {name} has the shape {values.shape} and the type {values.dtype}. Give numbers "
            "as (height, width), or (height, width, channels) in the order RGB or RGBA."
        )
    check_size(name, (values.shape[0], values.shape[1]), max_pixels)
    values = np.atleast_3d(values * np.uint8(255) if values.dtype == bool else values.copy())
    missing: Any = np.atleast_3d(array.mask).all(axis=2) if np.ma.is_masked(array) else None
    return Decoded("", values, bands - 1 if bands in (2, 4) else None, missing)
