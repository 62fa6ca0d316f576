"""Turning a picture upright, by the eight orientations of EXIF."""

import re
import struct

import numpy as np
from PIL import ExifTags, Image

SIDEWAYS = (5, 6, 7, 8)

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation_of(picture: Image.Image) -> int:
    """The orientation that is still to be applied, from EXIF or else from XMP."""
    try:
        # The base method reads the header alone; PNG's override decodes the picture.
        orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # viewers show such a picture as stored
        return 1
    return int(orientation) if orientation in _TO_UPRIGHT else 1


def orientation_in_xmp(xmp: bytes) -> int | None:
    found = re.search(rb"tiff:Orientation\s*(?:=\s*[\"']|>)\s*([1-8])\b", xmp)
    return int(found[1]) if found else None


def turn(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in SIDEWAYS:
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return np.ascontiguousarray(values)


def turn_picture(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(_TO_UPRIGHT[orientation]) if orientation > 1 else picture


def remaining(applied: int, wanted: int) -> int:
    """What turns a picture that has had one orientation as if it had had another."""
    corners = np.arange(4).reshape(2, 2)
    now, goal = turn(corners, applied), turn(corners, wanted)
    return next(each for each in range(1, 9) if (turn(now, each) == goal).all())
