"""The pictures made for each photograph: its overlay, and those of the report."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..io.files import atomic_path
from ..io.images import fit, resize_image, row_bands
from ..measurement.crack import Crack

COLOUR = (255, 0, 80)
OPACITY = 0.6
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


def _save_jpeg(path: Path, bgr: np.ndarray, quality: int, full_colour: bool = False) -> None:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if full_colour:  # or a hairline's tint would bleed away
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    save(path, cv2.imencode(".jpg", bgr, options)[1].tobytes())


def _reduce(picture: np.ndarray, side: int) -> np.ndarray:
    return resize_image(picture, fit(picture.shape, side))


def mask_picture(mask: np.ndarray) -> np.ndarray:
    """uint8 (h, w, 3) to draw on in place of a photograph, from (H, W) of 0 and 1."""
    return cv2.cvtColor(_reduce(mask * np.uint8(255), 4 * PREVIEW_SIDE), cv2.COLOR_GRAY2RGB)


def reduce_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A pixel is crack if any that it covers is, so that a hairline stays in sight."""
    if mask.shape == size[:2]:
        return mask
    return resize_image(mask.view(np.uint8) * np.uint8(255), (size[0], size[1])) > 0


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
        _save_jpeg(paths["preview"], small, 85)
    small_mask = reduce_mask(mask, small.shape)
    layer = Image.fromarray(small_mask.view(np.uint8))
    layer.putpalette((0, 0, 0, *COLOUR))
    with atomic_path(paths["layer"]) as partial:
        layer.save(partial, transparency=0)
    thumbnail = _reduce(small, THUMBNAIL_SIDE).copy()
    _tint(thumbnail, small_mask)
    _save_jpeg(paths["thumbnail"], thumbnail, 85)

    _tint(overlay, mask)
    _number(overlay, cracks, overlay.shape[1] / mask.shape[1])
    _save_jpeg(paths["overlay"], overlay, 90, full_colour=True)
