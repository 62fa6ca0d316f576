"""Telling photographs from the other files that come with them."""

import importlib.util
import re
from contextlib import suppress
from pathlib import Path

from . import tiff
from .decoding import DECODING_ERRORS
from .listing import IMAGE_SUFFIXES, is_sidecar, unread_kind, why_unreadable

ELEVATION = "an elevation model, or other measurements; give the orthophoto"
_ELEVATION_NAME = re.compile(r"(?<![a-z])(n?dsm|dtm|dem|dgm|chm|elevation)(?![a-z])", re.IGNORECASE)


def why_left_out(path: Path, *, masks: bool = False) -> str | None:
    """What a file is, if it is plainly no picture to inspect; "" if that needs no saying."""
    if is_sidecar(path):
        return ""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        return unread_kind(path)
    return ELEVATION if not masks and is_elevation(path) else None


def is_elevation(path: Path) -> bool:
    """Whether a TIFF is one deep band on a map, whose name or values are not a photograph's."""
    if path.suffix.lower() not in (".tif", ".tiff") or why_unreadable(path):
        return False
    with suppress(*DECODING_ERRORS, tiff.CameraRaw), tiff.open_pages(path) as pages:
        page = pages[0]
        if page.bands > 2 or page.dtype.itemsize == 1:
            return False
        if _ELEVATION_NAME.search(path.stem):
            return True
        if page.dtype.kind == "u" or not importlib.util.find_spec("rasterio"):
            return False
        from .geo import holds_heights

        return holds_heights(path)
    return False
