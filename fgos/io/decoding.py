"""From a picture file to the values that it stores, upright. Every fault is an FGOSError."""

import functools
import importlib.util
import io
import math
import os
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from ..errors import FGOSError
from . import tiff
from .files import require_file
from .listing import HEIC_SUFFIXES

Size = tuple[int, int]  # (height, width) in pixels

MAX_MEGAPIXELS = 500
# What decoders raise on a damaged picture.
DECODING_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError),
    *(ArithmeticError, struct.error, zlib.error, Image.DecompressionBombError),
)

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_END_OF_JPEG = b"\xff\xd9"


@dataclass
class Decoded:
    """One page of a file: as Pillow holds it where that loses nothing, else as bands."""

    format: str
    content: Image.Image | np.ndarray  # bands are (H, W, C), of the stored type
    alpha_band: int | None = None  # among the bands, as the file declares it
    missing: np.ndarray | None = None  # bool (H, W), from a TIFF's mask page
    nodata: float | None = None
    notes: list[str] = field(default_factory=list)


def pixel_limit(max_megapixels: float | None = None) -> int:
    """The most pixels that a picture may have; by default, as FGOS_MAX_MEGAPIXELS says."""
    if max_megapixels is not None:
        if not 0 < max_megapixels * 1e6 < math.inf:
            raise FGOSError("--max-megapixels must be a number above 0.")
        return int(max_megapixels * 1e6)
    text = os.environ.get("FGOS_MAX_MEGAPIXELS") or str(MAX_MEGAPIXELS)
    try:
        return int(float(text) * 1e6)
    except (ValueError, OverflowError):
        raise FGOSError(f"FGOS_MAX_MEGAPIXELS is {text!r}. Set it to a number.") from None


def check_size(path: str | Path, size: Size, max_pixels: int | None) -> None:
    if size[0] * size[1] > (pixel_limit() if max_pixels is None else max_pixels):
        raise _too_large(path, max_pixels)


def image_size(path: str | Path, max_pixels: int | None = None) -> Size:
    """The upright (H, W) of a picture, from its header."""
    return _read_header(path, max_pixels)[0]


def count_pages(path: str | Path, max_pixels: int | None = None) -> int:
    """The pages or frames of a file, without previews and reduced copies."""
    return _read_header(path, max_pixels)[1]


def decode(path: str | Path, max_pixels: int | None = None, page: int = 0) -> Decoded:
    with _naming(path, max_pixels):
        if tiff.is_tiff(path):
            decoded, pages = _decode_tiff(path, max_pixels, page)
        else:
            decoded, pages = _decode_other(path, max_pixels, page)
    decoded.notes += [] if page else page_note(pages)
    return decoded


def page_note(pages: int) -> list[str]:
    note = f"Only page 1 of {pages} was read. Save the others as files of their own."
    return [note] if pages > 1 else []


def has_geo_keys(path: str | Path) -> bool:
    with _naming(path, None):
        if not tiff.is_tiff(path):
            return False
        with tiff.open_pages(path) as pages:
            return pages[0].is_georeferenced


@contextmanager
def open_picture(path: str | Path, max_pixels: int | None = None) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Any fault in it, now or later, is an FGOSError."""
    limit = pixel_limit() if max_pixels is None else max_pixels
    # Pillow's own limit, 89 megapixels, is below what cameras take.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limit)
    with _naming(path, limit), open(path, "rb") as file:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(file, formats=_formats(file.read(8)[4:] == b"ftyp"))
        check_size(path, picture.size, limit)
        yield picture


def _read_header(path: str | Path, max_pixels: int | None) -> tuple[Size, int]:
    with _naming(path, max_pixels):
        if tiff.is_tiff(path):
            with tiff.open_pages(path) as pages:
                size, turn, count = pages[0].size, pages[0].orientation, len(pages)
            check_size(path, size, max_pixels)
        else:
            with open_picture(path, max_pixels) as picture:
                size = picture.height, picture.width
                turn, count = _orientation(picture), _frames(picture)
    return (size[1], size[0]) if turn in (5, 6, 7, 8) else size, count


def _decode_tiff(path: str | Path, max_pixels: int | None, number: int) -> tuple[Decoded, int]:
    with tiff.open_pages(path) as pages:
        _check_page(path, number, len(pages))
        page = pages[number]
        # Four bands make a pixel; more count towards the limit.
        check_size(path, (page.size[0], page.size[1] * max(4, page.bands) // 4), max_pixels)
        content: Image.Image | np.ndarray
        if page.is_plain:
            with open_picture(path, max_pixels) as content:
                content.seek(page.index)
                content.load()  # Pillow turns a TIFF itself
        else:
            content = _turn(page.read(), page.orientation)
        missing = page.read_missing()
        missing = None if missing is None else _turn(missing, page.orientation)
        return Decoded("TIFF", content, page.alpha_band, missing, page.nodata), len(pages)


def _decode_other(path: str | Path, max_pixels: int | None, page: int) -> tuple[Decoded, int]:
    picture: Any
    with open_picture(path, max_pixels) as picture:
        kind, pages = str(picture.format), _frames(picture)
        _check_page(path, page, pages)
        if page:
            picture.seek(page)
        turn = _orientation(picture)
        if kind == "PNG" and ";16" in str(picture.tile[0].args) and not page:
            bands = _turn(_read_deep_png(path), turn)
            clear = picture.info.get("transparency")
            missing = None if clear is None else (bands[..., :3] == clear).all(axis=2)
            return Decoded(kind, bands, 3 if bands.shape[2] == 4 else None, missing), pages
        if kind in ("JPEG", "MPO"):
            _load_whole_jpeg(path, picture)
        picture.load()
    return Decoded(kind, picture.transpose(_TO_UPRIGHT[turn]) if turn > 1 else picture), pages


def _read_deep_png(path: str | Path) -> np.ndarray:
    """Pillow keeps only the high byte of a colour, which for 12 bits is nearly black."""
    bands = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if bands is None:
        raise ValueError("its data is cut short or corrupt")
    return bands[..., None] if bands.ndim == 2 else bands[..., [2, 1, 0, 3][: bands.shape[2]]]


def _load_whole_jpeg(path: str | Path, picture: Image.Image) -> None:
    """Decode, and raise where the data ends early. The decoder fills the rest in, and is silent."""
    picture.load()
    data = Path(path).read_bytes()
    file = io.BytesIO(data)
    JpegImageFile(file)  # reads up to the first scan, past thumbnails with ends of their own
    end = data.find(_END_OF_JPEG, file.tell())
    if end < 0 and data.endswith(bytes(64)):
        raise ValueError("it is cut short, and padded with zeros")
    last = np.array(picture.getpixel((picture.width - 1, picture.height - 1)))
    if end >= 0 and (picture.info.get("progressive") or (abs(last - 128) <= 1).all()):
        # Grey is the filling, or the wall. Only a decoder that ran dry would use further bytes.
        longer = data[:end].rstrip(b"\xff") + bytes(range(1, 255)) * 4 + _END_OF_JPEG
        if JpegImageFile(io.BytesIO(longer)).tobytes() != picture.tobytes():
            raise ValueError("it is cut short")


def _check_page(path: str | Path, page: int, pages: int) -> None:
    if not 0 <= page < pages:
        raise FGOSError(f"{path} has no page {page + 1}; it has {pages}.")


def _frames(picture: Image.Image) -> int:
    # An MPO's further frames are previews, depth maps or the other eye's view.
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def _orientation(picture: Image.Image) -> int:
    """The EXIF orientation that is still to be applied."""
    try:
        # The base method reads the header alone; PNG's override decodes the picture.
        turn = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # viewers show such a picture as stored
        return 1
    return int(turn) if turn in _TO_UPRIGHT else 1


def _turn(values: np.ndarray, orientation: int) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[:, ::-1] if orientation in (2, 3, 6, 7) else values
    return np.ascontiguousarray(values[::-1] if orientation in (3, 4, 7, 8) else values)


@contextmanager
def _naming(path: str | Path, max_pixels: int | None) -> Iterator[None]:
    require_file(path)
    try:
        yield
    except Image.DecompressionBombError:
        raise _too_large(path, max_pixels) from None
    except UnidentifiedImageError:
        if Path(path).suffix.lower() in HEIC_SUFFIXES and "HEIF" not in _formats(True):
            raise FGOSError(f"{path} is HEIC: run `pip install pillow-heif`.") from None
        raise FGOSError(
            f"{path} is not a readable JPEG, PNG, TIFF, BMP, GIF, WebP, AVIF or HEIC picture. "
            "Copy or export it again."
        ) from None
    except DECODING_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
        raise FGOSError(f"{path} is damaged ({error}). Copy or export it again.") from None


def _too_large(path: str | Path, max_pixels: int | None) -> FGOSError:
    limit = pixel_limit() if max_pixels is None else max_pixels
    return FGOSError(
        f"{path} is over the limit of {limit / 1e6:g} megapixels. Shrink it or cut it into parts, "
        "or raise the limit with --max-megapixels or FGOS_MAX_MEGAPIXELS."
    )


@functools.cache
def _formats(heif_container: bool) -> tuple[str, ...]:
    """By kind of file, because naming a rare format makes Pillow import all its plugins."""
    if not heif_container:
        return "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP"
    if importlib.util.find_spec("pillow_heif") is None:
        return ("AVIF",)
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "AVIF", "HEIF"
