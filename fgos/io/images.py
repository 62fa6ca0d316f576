"""The one place where pictures are decoded."""

import functools
import importlib.util
import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import FGOSError

__all__ = ["IMAGE_SUFFIXES", "image_size", "list_images", "read_image", "resize_image"]

Size = tuple[int, int]  # (height, width) in pixels
# The first row and the one after the last, to uint8 (rows, W, 3) RGB
ReadRows = Callable[[int, int], np.ndarray]

HEIC_SUFFIXES = frozenset({".heic", ".heif"})
CAMERA_SUFFIXES = HEIC_SUFFIXES | {".jpg", ".jpeg", ".jfif", ".webp"}
IMAGE_SUFFIXES = CAMERA_SUFFIXES | {".png", ".tif", ".tiff", ".bmp", ".gif"}
MAX_MEGAPIXELS = 500
BAND_PIXELS = 1 << 20

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(path: str | Path, max_pixels: int | None = None) -> np.ndarray:
    """Read a photograph as uint8 (H, W, 3) RGB, turned upright. Alpha is dropped."""
    with open_picture(path, max_pixels) as picture:
        picture = upright(picture)
        if is_deep(picture):
            return cv2.cvtColor(to_8_bit(np.asarray(picture)), cv2.COLOR_GRAY2RGB)
        picture.info.pop("transparency", None)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def image_size(path: str | Path, max_pixels: int | None = None) -> Size:
    """The upright (H, W) of a picture, from its header."""
    with open_picture(path, max_pixels) as picture:
        width, height = picture.size
        return (width, height) if _orientation(picture) in (5, 6, 7, 8) else (height, width)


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


def is_stray(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "@eaDir")


def list_files(folder: str | Path, suffixes: frozenset[str], recursive: bool) -> list[Path]:
    if not Path(folder).is_dir():
        raise FGOSError(f"{folder} is not a folder.")
    files, visited = [], set()
    folders = [Path(folder)]
    for current in folders:
        if current.resolve() in visited:  # a link may lead back to a parent
            continue
        visited.add(current.resolve())
        for path in sorted(current.iterdir()):
            if is_stray(path):
                continue
            if path.is_dir():
                folders.extend([path] if recursive else [])
            elif path.suffix.lower() in suffixes:
                files.append(path)
    return sorted(files)


def pixel_limit() -> int:
    text = os.environ.get("FGOS_MAX_MEGAPIXELS") or str(MAX_MEGAPIXELS)
    try:
        return int(float(text) * 1e6)
    except (ValueError, OverflowError):
        raise FGOSError(f"FGOS_MAX_MEGAPIXELS is {text!r}. Set it to a number.") from None


@contextmanager
def open_picture(path: str | Path, max_pixels: int | None = None) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Any fault in it, now or later, is an FGOSError."""
    limit = pixel_limit() if max_pixels is None else max_pixels
    # Pillow's own limit, 89 megapixels, is below what cameras take.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limit)
    try:
        with open(path, "rb") as file:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                picture = Image.open(file, formats=_formats())
            if picture.width * picture.height > limit:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise FGOSError(
            f"{path} is over the limit of {limit / 1e6:g} megapixels. "
            "Shrink it, or raise the limit with FGOS_MAX_MEGAPIXELS."
        ) from None
    except UnidentifiedImageError:
        if Path(path).suffix.lower() in HEIC_SUFFIXES and "HEIF" not in _formats():
            raise FGOSError(f"{path} is HEIC: run `pip install pillow-heif`.") from None
        raise FGOSError(
            f"{path} is not a readable JPEG, PNG, TIFF, BMP, GIF, WebP or HEIC picture. "
            "Copy or export it again."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
        raise FGOSError(f"{path} is damaged ({error}). Copy or export it again.") from None


def upright(picture: Image.Image) -> Image.Image:
    """Decode an opened picture and apply its EXIF orientation."""
    turn = _TO_UPRIGHT.get(_orientation(picture))
    picture.load()
    return picture if turn is None else picture.transpose(turn)


def is_deep(picture: Image.Image) -> bool:
    """Whether it is grey with more than 8 bits, which Pillow's ``convert`` would clip."""
    return picture.mode.startswith(("I", "F"))


def to_8_bit(values: np.ndarray) -> np.ndarray:
    """Scale deep grey levels to uint8. Wide containers often hold 8 or 12 bits, or 0 to 1."""
    levels = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(levels.max())
    scales = (1, 255, 4095, 65535) if values.dtype.kind == "f" else (255, 4095, 65535)
    levels *= 255 / next((scale for scale in scales if peak <= scale), peak)
    return levels.clip(0, 255, out=levels).round(out=levels).astype(np.uint8)


def _orientation(picture: Image.Image) -> Any:
    """The EXIF orientation that is still to be applied."""
    if picture.format == "TIFF":  # Pillow turns these itself
        return 1
    try:
        # The base method reads the header alone; PNG's override decodes the picture.
        return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # viewers show such a picture as stored
        return 1


@functools.cache
def _formats() -> tuple[str, ...]:
    formats = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP")
    if importlib.util.find_spec("pillow_heif") is None:
        return formats
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*formats, "HEIF")


def fit(size: tuple[int, ...], side: int) -> Size:
    """(H, W) reduced, if need be, so that neither is above ``side``."""
    scale = min(1, side / max(size[:2]))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def row_bands(image: np.ndarray) -> list[slice]:
    """Slices of rows, small enough that temporary arrays for one of them cost nothing."""
    step = max(1, BAND_PIXELS // image.shape[1])
    return [slice(top, min(top + step, len(image))) for top in range(0, len(image), step)]
