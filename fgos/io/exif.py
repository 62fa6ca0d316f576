"""When and where a photograph was taken, from its EXIF tags."""

import math
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from ..errors import FGOSError
from .decoding import open_picture

# Base.DateTime is left out: an editor sets it to when the file was last saved.
TIMES = (
    (Base.DateTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.OffsetTimeDigitized),
)
# Below the ellipsoid and below sea level, in EXIF 3.0. Before it, 1 was below sea level.
BELOW = (1, 3, b"\1", b"\3")


@dataclass(frozen=True)
class Capture:
    captured: str | None = None  # ISO 8601 by the camera's clock, with its zone if it gave one
    latitude: float | None = None  # degrees north
    longitude: float | None = None  # degrees east
    altitude_m: float | None = None  # above sea level or the ellipsoid, as the camera has it


def _text(value: Any) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _time(tags: dict[int, Any]) -> str | None:
    for time, zone in TIMES:
        numbers = re.findall(r"\d+", _text(tags.get(time, "")))[:6]
        offset = _text(tags.get(zone, ""))
        with suppress(ValueError, TypeError, OverflowError):  # blank, or zeros from an unset clock
            stamp = datetime(*map(int, numbers)).isoformat()  # type: ignore[arg-type]
            return stamp + offset if re.fullmatch(r"[+-][01]\d:[0-5]\d", offset) else stamp
    return None


def _number(value: Any) -> float:
    """A rational, or degrees, minutes and seconds. NaN if it is missing or 0/0."""
    try:
        first, *rest = map(float, value if isinstance(value, tuple) else (value,))
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan
    # A camera that gives decimal minutes may leave the seconds as 0/0.
    return first + sum(part / 60**n for n, part in enumerate(rest, 1) if not math.isnan(part))


def _position(gps: dict[int, Any]) -> tuple[float | None, float | None, float | None]:
    north, east = _number(gps.get(GPS.GPSLatitude)), _number(gps.get(GPS.GPSLongitude))
    # Without a fix, cameras write zeros, or the last position with the status "void".
    void = _text(gps.get(GPS.GPSStatus)) == "V" or north == east == 0
    if void or not (abs(north) <= 90 and abs(east) <= 180):
        return None, None, None
    if _text(gps.get(GPS.GPSLatitudeRef)).upper().startswith("S"):
        north = -abs(north)
    if _text(gps.get(GPS.GPSLongitudeRef)).upper().startswith("W"):
        east = -abs(east)
    height = _number(gps.get(GPS.GPSAltitude))
    if gps.get(GPS.GPSAltitudeRef) in BELOW:
        height = -abs(height)
    altitude = _rounded(height, 2) if math.isfinite(height) else None
    return _rounded(north, 7), _rounded(east, 7), altitude


def _rounded(value: float, digits: int) -> float:
    return round(value, digits) + 0.0  # which makes 0.0 of -0.0


def read_capture(path: str | Path, max_pixels: int | None = None) -> Capture:
    """What the file says. A tag that is missing or damaged gives None, and never an error."""
    try:
        with warnings.catch_warnings(action="ignore"), open_picture(path, max_pixels) as picture:
            exif = picture.getexif()
            times, gps = {**exif, **exif.get_ifd(IFD.Exif)}, exif.get_ifd(IFD.GPSInfo)
    except FGOSError:
        return Capture()
    return Capture(_time(times), *_position(gps))
