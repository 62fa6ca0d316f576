"""From a picture file to the values that it stores, upright. Every fault is an FGOSError."""

import functools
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
from PIL import Image, UnidentifiedImageError

from ..errors import FGOSError, TooLarge
from . import curves, jpeg, tiff
from .files import require_file
from .listing import RAW, RAW_SUFFIXES, VIDEO, unread_kind
from .orientation import SIDEWAYS, orientation_of, remaining, turn, turn_picture
from .sidecars import sidecar_orientation

Size = tuple[int, int]  # (height, width) in pixels

MAX_MEGAPIXELS = 500
# What decoders raise on a damaged picture.
DECODING_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError),
    *(ArithmeticError, struct.error, zlib.error, Image.DecompressionBombError),
)

_STILL_BRANDS = (b"avi", b"hei", b"hev", b"mif", b"msf")  # the rest of such files are videos


@dataclass
class Decoded:
    """One page of a file: as Pillow holds it where that loses nothing, else as bands."""

    format: str
    content: Image.Image | np.ndarray  # bands are (H, W, C), of the stored type
    alpha_band: int | None = None  # among the bands, as the file declares it
    missing: np.ndarray | None = None  # bool (H, W), from a TIFF's mask page
    nodata: float | None = None
    notes: list[str] = field(default_factory=list)
    curve: curves.Curve | None = None  # None for sRGB
    orientation: int = 1  # the file's own, which has been applied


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
        further = _further_turn(path, decoded.orientation)
    if not page:
        decoded.notes += page_note(pages)
    if further > 1:
        if isinstance(decoded.content, np.ndarray):
            decoded.content = turn(decoded.content, further)
        else:
            decoded.content = turn_picture(decoded.content, further)
        if decoded.missing is not None:
            decoded.missing = turn(decoded.missing, further)
        decoded.notes.append("It was turned as the XMP file beside it says.")
    return decoded


def read_curve(path: str | Path, max_pixels: int | None = None) -> curves.Curve | None:
    """The transfer curve that a file declares, from its header."""
    with _naming(path, max_pixels):
        if tiff.is_tiff(path):
            with tiff.open_pages(path) as pages:
                return _curve_of_profile(pages[0].profile)
        with open_picture(path, max_pixels) as picture:
            return _curve(path, picture)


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
                size, count = pages[0].size, len(pages)
                pending = own = pages[0].orientation
            check_size(path, size, max_pixels)
        else:
            with open_picture(path, max_pixels) as picture:
                size, count = (picture.height, picture.width), _frames(picture)
                pending, own = orientation_of(picture), _own_orientation(picture)
        sideways = (pending in SIDEWAYS) != (_further_turn(path, own) in SIDEWAYS)
    return (size[1], size[0]) if sideways else size, count


def _own_orientation(picture: Image.Image) -> int:
    """libheif has turned its picture already, and keeps the tag's value under another name."""
    return picture.info.get("original_orientation") or orientation_of(picture)


def _further_turn(path: str | Path, own: int) -> int:
    """A sidecar's orientation stands in for the file's own."""
    wanted = sidecar_orientation(Path(path))
    return remaining(own, wanted) if wanted else 1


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
            content = turn(page.read(), page.orientation)
        missing = page.read_missing()
        missing = None if missing is None else turn(missing, page.orientation)
        decoded = Decoded("TIFF", content, page.alpha_band, missing, page.nodata)
        decoded.curve, decoded.orientation = _curve_of_profile(page.profile), page.orientation
        return decoded, len(pages)


def _decode_other(path: str | Path, max_pixels: int | None, page: int) -> tuple[Decoded, int]:
    picture: Any
    with open_picture(path, max_pixels) as picture:
        kind, pages = str(picture.format), _frames(picture)
        _check_page(path, page, pages)
        if page:
            picture.seek(page)
        pending = orientation_of(picture)
        decoded = Decoded(
            kind, picture, curve=_curve(path, picture), orientation=_own_orientation(picture)
        )
        bands = None if page else _read_deep(path, picture, decoded.curve)
        if bands is not None:
            decoded.content = bands = turn(np.atleast_3d(bands), pending)
            decoded.alpha_band = {2: 1, 4: 3}.get(bands.shape[2])
            if (clear := picture.info.get("transparency")) is not None:
                decoded.missing = (bands[..., :3] == clear).all(axis=2)
        else:
            if kind in ("JPEG", "MPO"):
                picture = jpeg.load_whole(picture, Path(path).read_bytes())
            picture.load()
            decoded.content = turn_picture(picture, pending)
    return decoded, pages


def _read_deep(path: str | Path, picture: Any, curve: curves.Curve | None) -> np.ndarray | None:
    """In 16 bits, where the 8 that Pillow keeps are too few: for 12 bits in 16, or for HDR."""
    if picture.format == "PNG" and ";16" in str(picture.tile[0].args):
        bands = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if bands is None:
            raise ValueError("its data is cut short or corrupt")
        return bands if bands.ndim == 2 else bands[..., [2, 1, 0, 3][: bands.shape[2]]]
    if curve is None or picture.format not in ("HEIF", "AVIF"):
        return None
    heif = _open_heif(path)
    if heif.info["bit_depth"] == 8:
        return None
    if picture.format == "HEIF":
        return np.array(heif)
    import imagecodecs

    return imagecodecs.avif_decode(Path(path).read_bytes(), 0) << (16 - heif.info["bit_depth"])


def _open_heif(path: str | Path) -> Any:
    """It reads an AVIF's header too, of which Pillow keeps less."""
    import pillow_heif

    return pillow_heif.open_heif(path, convert_hdr_to_8bit=False)


def _curve(path: str | Path, picture: Image.Image) -> curves.Curve | None:
    """Of the ways in which a file can declare it, the one that viewers heed first."""
    info = picture.info
    if picture.format == "PNG" and (code_points := _png_code_points(path)):
        return curves.from_code_points(*code_points)
    if info.get("icc_profile"):
        return curves.from_profile(info["icc_profile"])
    if picture.format == "AVIF":
        info = _open_heif(path).info
    if nclx := info.get("nclx_profile"):
        return curves.from_code_points(nclx["color_primaries"], nclx["transfer_characteristics"])
    if "gamma" in info and "srgb" not in info:
        return curves.from_gamma(info["gamma"])
    return None


def _curve_of_profile(profile: bytes) -> curves.Curve | None:
    return curves.from_profile(profile) if profile else None


def _png_code_points(path: str | Path) -> tuple[int, int] | None:
    """From the cICP chunk, which Pillow passes over."""
    with open(path, "rb") as file:
        file.seek(8)
        while True:
            length, name = struct.unpack(">I4s", file.read(8))
            if name == b"cICP":
                return struct.unpack("BB", file.read(2))
            if name == b"IDAT":
                return None
            file.seek(length + 4, os.SEEK_CUR)


def _check_page(path: str | Path, page: int, pages: int) -> None:
    if not 0 <= page < pages:
        raise FGOSError(f"{path} has no page {page + 1}; it has {pages}.")


def _frames(picture: Image.Image) -> int:
    # An MPO's further frames are previews, depth maps or the other eye's view.
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


@contextmanager
def _naming(path: str | Path, max_pixels: int | None) -> Iterator[None]:
    require_file(path)
    if Path(path).suffix.lower() in RAW_SUFFIXES:
        raise FGOSError(f"{path} is {RAW}.")
    try:
        yield
    except tiff.CameraRaw:
        raise FGOSError(f"{path} is {RAW}.") from None
    except curves.UnknownCurve as curve:
        raise FGOSError(
            f"{path} has a transfer curve that is not read (number {curve} in H.273). "
            "Export it as sRGB."
        ) from None
    except Image.DecompressionBombError:
        raise _too_large(path, max_pixels) from None
    except UnidentifiedImageError:
        raise FGOSError(f"{path} is {_what_else(Path(path))}.") from None
    except DECODING_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
        raise FGOSError(f"{path} is damaged ({error}). Copy or export it again.") from None


def _what_else(path: Path) -> str:
    """What a file is that no decoder knows, and what to do about it."""
    with path.open("rb") as file:
        start = file.read(12)
    if start.startswith((b"FUJIFILM", b"IIRO", b"IIU\0")) or start[4:] == b"ftypcrx ":
        return RAW
    if start[4:8] == b"ftyp" and not start[8:].startswith(_STILL_BRANDS):
        return VIDEO
    return unread_kind(path) or (
        "not a readable JPEG, PNG, TIFF, BMP, GIF, WebP, AVIF or HEIC picture. "
        "Copy or export it again"
    )


def _too_large(path: str | Path, max_pixels: int | None) -> FGOSError:
    limit = pixel_limit() if max_pixels is None else max_pixels
    return TooLarge(
        f"{path} is over the limit of {limit / 1e6:g} megapixels. Shrink it or cut it into parts, "
        "or raise the limit with --max-megapixels or FGOS_MAX_MEGAPIXELS."
    )


@functools.cache
def _formats(heif_container: bool) -> tuple[str, ...]:
    """By kind of file, because naming a rare format makes Pillow import all its plugins."""
    if not heif_container:
        return "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP"
    import pillow_heif

    pillow_heif.register_heif_opener()
    return "AVIF", "HEIF"
