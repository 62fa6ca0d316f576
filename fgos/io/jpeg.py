"""Decoding a JPEG only if it holds all its pixels. Decoders fill in the rest, and are silent."""

import io
import re

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # but for the restarts, which lie within a scan
_SCAN, _RESTART_INTERVAL = 0xDA, 0xDD
_BETWEEN_SCANS = {_SCAN, _RESTART_INTERVAL, 0xC4, 0xCC, 0xDB, 0xDC, 0xFE, *range(0xE0, 0xF0)}
_NOISE = bytes(range(1, 255)) * 4


def load_whole(picture: Image.Image, data: bytes) -> Image.Image:
    """The decoded picture of the file ``data``, which ``picture`` has open; or a ValueError.

    The end marker may be missing: some phones write a panorama's video in its place.
    """
    file = io.BytesIO(data)
    JpegImageFile(file)  # reads up to the first scan, past thumbnails with ends of their own
    header = data.rindex(bytes([0xFF, _SCAN]), 0, file.tell())
    progressive = bool(picture.info.get("progressive"))
    end, complete = _follow_scans(data, header, len(picture.getbands()), progressive)
    scans, closed = data[:end], data[end : end + 2] == _END
    if not closed:
        if not complete:
            raise ValueError("it is cut short")
        scans = _without_trailer(scans, header)
        picture = JpegImageFile(io.BytesIO(scans + _END))
    picture.load()

    # Grey is the filling, or the wall. Only a decoder that ran dry would use further bytes.
    last = np.array(picture.getpixel((picture.width - 1, picture.height - 1)))
    if not closed or progressive or (abs(last - 128) <= 1).all():
        longer = scans.rstrip(b"\xff") + _NOISE + _next_restart(scans) + _NOISE + _END
        if JpegImageFile(io.BytesIO(longer)).tobytes() != picture.tobytes():
            raise ValueError("it is cut short")
    return picture


def _follow_scans(data: bytes, start: int, bands: int, progressive: bool) -> tuple[int, bool]:
    """Where the scans end, and whether they cover all 64 coefficients of every band."""
    lacking = 64 * bands
    while found := _MARKER.search(data, start):
        at, kind = found.start(), found[0][1]
        length = int.from_bytes(data[at + 2 : at + 4])
        segment, start = data[at + 4 : at + 2 + length], at + 2 + length
        is_segment = kind in _BETWEEN_SCANS and len(segment) == length - 2
        # After the last scan, a trailer's bytes may look like a segment by chance.
        if not is_segment or (lacking <= 0 and data[start : start + 2] != _END):
            return at, lacking <= 0
        if kind == _SCAN and length >= 8:
            # Some phones write zeros for these in a file that is not progressive.
            first, last, bits = segment[-3:] if progressive else (0, 63, 0)
            if not bits & 15:  # down to the lowest bit, which comes last
                lacking -= segment[0] * (last - first + 1)
    return len(data), lacking <= 0


def _next_restart(scans: bytes) -> bytes:
    """The marker that a decoder would wait for, had the data ended just before one."""
    restarts = re.findall(rb"\xff[\xd0-\xd7]", scans[scans.rindex(bytes([0xFF, _SCAN])) :])
    return bytes([0xFF, 0xD0 + len(restarts) % 8])


def _without_trailer(scans: bytes, start: int) -> bytes:
    """A video's first bytes, or the zeros of a failed copy, would pass for the missing pixels."""
    video = scans.find(b"ftyp", start)
    if video > 0 and scans[video - 4 : video - 1] == bytes(3):
        scans = scans[: video - 4]
    return scans.rstrip(b"\0") if scans.endswith(bytes(64)) else scans
