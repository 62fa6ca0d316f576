"""The pictures made for each photograph: its mask, its overlay, and those of the report."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..io.files import atomic_path
from ..io.images import fit, resize_image, row_bands
from ..measurement.measurement import Crack

COLOUR = (255, 0, 80)
OPACITY = 0.6
OVERLAY_SIDE = 16384
PREVIEW_SIDE = 2048
THUMBNAIL_SIDE = 160
NUMBERED_CRACKS = 100


def _save(path: Path, picture: Image.Image, **options: Any) -> None:
    with atomic_path(path) as partial:
        picture.save(partial, **options)


def _reduce(picture: np.ndarray, side: int) -> np.ndarray:
    return resize_image(picture, fit(picture.shape, side))


def _reduce_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A pixel is crack if any that it covers is, so that a hairline stays in sight."""
    if mask.shape == size[:2]:
        return mask
    return resize_image(mask.view(np.uint8) * np.uint8(255), (size[0], size[1])) > 0


def _tint(picture: np.ndarray, mask: np.ndarray) -> None:
    mask = _reduce_mask(mask, picture.shape)
    for rows in row_bands(mask):
        where = np.divmod(np.flatnonzero(mask[rows]), mask.shape[1])
        band = picture[rows]
        band[where] = band[where] * (1 - OPACITY) + np.array(COLOUR) * OPACITY


def _number(picture: np.ndarray, cracks: list[Crack], scale: float) -> None:
    font, size = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, max(picture.shape) / 2000)
    stroke = max(1, round(2 * size))
    for crack in reversed(cracks[:NUMBERED_CRACKS]):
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
    paths: dict[str, Path], picture: np.ndarray, mask: np.ndarray, cracks: list[Crack]
) -> None:
    """``picture`` is uint8 (h, w, 3) RGB, and is drawn on; ``mask`` is bool (H, W)."""
    _save(paths["mask"], Image.fromarray(mask.view(np.uint8) * np.uint8(255)), compress_level=1)

    preview = _reduce(picture, PREVIEW_SIDE)
    _save(paths["preview"], Image.fromarray(preview), quality=85)
    small_mask = _reduce_mask(mask, preview.shape)
    layer = Image.fromarray(small_mask.view(np.uint8))
    layer.putpalette((0, 0, 0, *COLOUR))
    _save(paths["layer"], layer, transparency=0)
    thumbnail = _reduce(preview, THUMBNAIL_SIDE).copy()
    _tint(thumbnail, small_mask)
    _save(paths["thumbnail"], Image.fromarray(thumbnail), quality=85)

    overlay = _reduce(picture, OVERLAY_SIDE)
    _tint(overlay, mask)
    _number(overlay, cracks, overlay.shape[1] / mask.shape[1])
    _save(paths["overlay"], Image.fromarray(overlay), quality=90, subsampling=0)
