"""Photographs as the network sees them: upright 8-bit RGB, whatever the file holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .curves import from_inks
from .decoding import (
    Decoded,
    Size,
    decode,
)
from .levels import fill_missing, find_conversion, find_opaque, is_nodata, missing_note, sample_of
from .listing import IMAGE_SUFFIXES, list_files

# The first row and the one after the last, to uint8 (rows, W, 3) RGB
ReadRows = Callable[[int, int], np.ndarray]

BAND_PIXELS = 1 << 20


@dataclass
class Picture:
    pixels: np.ndarray  # uint8 (H, W, 3) RGB; what is missing has the colour of its surroundings
    missing: np.ndarray | None = None  # bool (H, W): transparent, or without data
    notes: list[str] = field(default_factory=list)  # what the user should know of the reading


def read_picture(path: str | Path, max_pixels: int | None = None, *, page: int = 0) -> Picture:
    return to_picture(decode(path, max_pixels, page))


def read_image(path: str | Path, max_pixels: int | None = None) -> np.ndarray:
    """Read a photograph as uint8 (H, W, 3) RGB, turned upright. Transparent parts are filled in."""
    return read_picture(path, max_pixels).pixels


def to_picture(decoded: Decoded) -> Picture:
    """May change the array in ``decoded``."""
    bands, alpha_band, nodata = decoded.content, decoded.alpha_band, decoded.nodata
    missing = decoded.missing
    if isinstance(bands, Image.Image):
        if bands.mode == "P" and nodata is not None:  # an index, not a colour
            missing, nodata = np.asarray(bands) == nodata, None
        if bands.mode == "CMYK":
            bands = from_inks(bands)
        if not bands.mode.startswith(("I", "F")):
            mode, alpha_band = ("RGBA", 3) if bands.has_transparency_data else ("RGB", None)
            bands = bands if bands.mode == mode else bands.convert(mode)
        bands = np.atleast_3d(np.array(bands))

    count = 3 if bands.shape[2] >= 3 else 1
    colours = bands[..., :count]
    missing = is_nodata(colours, nodata) | (False if missing is None else missing)
    for band in range(count, bands.shape[2]):
        alpha = bands[..., band]
        if opaque := find_opaque(sample_of(colours), sample_of(alpha), band == alpha_band):
            missing |= alpha < opaque / 2
        elif band == alpha_band and alpha.any():
            missing |= alpha == 0

    notes = list(decoded.notes)
    if colours.dtype == np.uint8 and not decoded.curve:
        pixels = np.ascontiguousarray(colours)
    else:
        convert, remarks = find_conversion(sample_of(colours)[~sample_of(missing)], decoded.curve)
        notes += remarks
        pixels = np.empty(colours.shape, np.uint8)
        for rows in row_bands(pixels):
            pixels[rows] = convert(colours[rows])
    pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if count == 1 else pixels
    if not missing.any():
        return Picture(pixels, None, notes)
    fill_missing(pixels, missing)
    return Picture(pixels, missing, notes + missing_note(np.count_nonzero(missing) / missing.size))


def list_images(folder: str | Path, recursive: bool = False) -> list[Path]:
    """The pictures in a folder, sorted, without hidden files or those of file managers."""
    return list_files(folder, IMAGE_SUFFIXES, recursive)


def resize_image(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize (H, W) or (H, W, C) to ``size``: by area where it shrinks, else bilinearly."""
    height, width = size
    # OpenCV only averages areas when neither axis grows, so shrinking is a step of its own.
    shrunk = min(height, image.shape[0]), min(width, image.shape[1])
    if shrunk != image.shape[:2]:
        image = cv2.resize(image, shrunk[::-1], interpolation=cv2.INTER_AREA)
    if shrunk != (height, width):
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
    return image


def fit(size: tuple[int, ...], side: int) -> Size:
    """(H, W) reduced, if need be, so that neither is above ``side``."""
    scale = min(1, side / max(size[:2]))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def row_bands(image: np.ndarray) -> list[slice]:
    """Slices of rows, small enough that temporary arrays for one of them cost nothing."""
    step = max(1, BAND_PIXELS // image.shape[1])
    return [slice(top, min(top + step, len(image))) for top in range(0, len(image), step)]
