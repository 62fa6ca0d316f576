"""The pictures made for each photograph: its overlay, and those of the report."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..io.files import atomic_path
from ..io.images import fit, row_bands
from ..measurement.crack import Crack

COLOUR = (255, 0, 80)
OPACITY = 0.6
QUALITY = 80
OVERLAY_SIDE = 16384
PREVIEW_SIDE = 2048
THUMBNAIL_SIDE = 160
NUMBERED_CRACKS = 100


def save(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def encode_png(grey: np.ndarray) -> bytes:
    """Of uint8 (H, W). OpenCV's defaults suit masks, at a third of Pillow's time."""
    return cv2.imencode(".png", np.ascontiguousarray(grey))[1].tobytes()


def encode_jpeg(bgr: np.ndarray, quality: int, full_colour: bool = False) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if full_colour:  # or a hairline's tint would bleed away
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", bgr, options)[1].tobytes()


def halve(picture: np.ndarray) -> np.ndarray:
    """Each side halved and rounded up. OpenCV averages even sides ten times as fast as others."""
    odd_rows, odd_columns = (side % 2 for side in picture.shape[:2])
    if odd_rows or odd_columns:
        picture = cv2.copyMakeBorder(picture, 0, odd_rows, 0, odd_columns, cv2.BORDER_REPLICATE)
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _reduce(picture: np.ndarray, side: int) -> np.ndarray:
    size = fit(picture.shape, side)
    while min(picture.shape[0] / size[0], picture.shape[1] / size[1]) >= 2:
        picture = halve(picture)
    if picture.shape[:2] == size:
        return picture
    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_LINEAR)


def mask_picture(mask: np.ndarray) -> np.ndarray:
    """uint8 (h, w, 3) to draw on in place of a photograph, from (H, W) of 0 and 1."""
    return cv2.cvtColor(_reduce(mask * np.uint8(255), 4 * PREVIEW_SIDE), cv2.COLOR_GRAY2RGB)


def reduce_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A pixel is crack if any that it covers is, so that a hairline stays in sight."""
    if mask.shape == size[:2]:
        return mask
    reduced = np.zeros(size[:2], bool)
    for rows in row_bands(mask):
        y, x = np.divmod(np.flatnonzero(mask[rows]), mask.shape[1])
        reduced[(y + rows.start) * size[0] // len(mask), x * size[1] // mask.shape[1]] = True
    return reduced


def _tint(bgr: np.ndarray, mask: np.ndarray) -> None:
    mask = reduce_mask(mask, bgr.shape)
    for rows in row_bands(mask):
        where = np.divmod(np.flatnonzero(mask[rows]), mask.shape[1])
        band = bgr[rows]
        band[where] = band[where] * (1 - OPACITY) + np.array(COLOUR[::-1]) * OPACITY


def _number(picture: np.ndarray, cracks: list[Crack], scale: float) -> None:
    font, size = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, max(picture.shape) / 2000)
    stroke = max(1, round(2 * size))
    for crack in reversed(sorted(cracks, key=lambda c: -c.length_px)[:NUMBERED_CRACKS]):
        (width, height), _ = cv2.getTextSize(str(crack.crack), font, size, stroke)
        gap = height // 4
        aside = crack.width_median_px * scale / 2 + 2 * gap
        x = round(min(crack.x_px * scale + aside, picture.shape[1] - width - gap))
        y = round(max(crack.y_px * scale - aside, height + gap))
        on_crack = round(crack.x_px * scale), round(crack.y_px * scale)
        cv2.line(picture, on_crack, (x, y), (0,) * 3, 2 * stroke - 1, cv2.LINE_AA)
        cv2.rectangle(
            picture, (x - gap, y - height - gap), (x + width + gap, y + gap), (0,) * 3, -1
        )
        cv2.putText(picture, str(crack.crack), (x, y), font, size, (255,) * 3, stroke, cv2.LINE_AA)


def write_pictures(
    paths: dict[str, Path],
    picture: np.ndarray,
    mask: np.ndarray,
    cracks: list[Crack],
    preview: bool = True,
) -> None:
    """``picture`` is uint8 (h, w, 3) RGB, perhaps reduced, and ``mask`` is bool (H, W)."""
    overlay = cv2.cvtColor(_reduce(picture, OVERLAY_SIDE), cv2.COLOR_RGB2BGR)
    small = _reduce(overlay, PREVIEW_SIDE)
    if preview:
        save(paths["preview"], encode_jpeg(small, QUALITY))
    small_mask = reduce_mask(mask, small.shape)
    layer = Image.fromarray(small_mask.view(np.uint8))
    layer.putpalette((0, 0, 0, *COLOUR))
    with atomic_path(paths["layer"]) as partial:
        layer.save(partial, transparency=0, compress_level=1)
    thumbnail = _reduce(small, THUMBNAIL_SIDE).copy()
    _tint(thumbnail, small_mask)
    save(paths["thumbnail"], encode_jpeg(thumbnail, QUALITY))

    _tint(overlay, mask)
    _number(overlay, cracks, overlay.shape[1] / mask.shape[1])
    save(paths["overlay"], encode_jpeg(overlay, QUALITY, full_colour=True))
