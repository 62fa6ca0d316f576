"""The pictures of each pair, in the folder ``pairs`` beside the page."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..alignment.features import smooth
from ..io.files import atomic_path, remove
from ..io.guard import is_ours
from ..io.images import fit, resize_image
from .views import Views

FOLDER = "pairs"
FILES = ("before.jpg", "after.jpg", "thumbnail.jpg", "cracks.js")
PICTURE_SIDE = 4096
THUMBNAIL_SIDE = 160


def pair_files(out: Path, number: int) -> list[Path]:
    return [out / FOLDER / f"{number}-{name}" for name in FILES]


def remove_pairs(out: Path, beyond: int) -> None:
    """Delete what an earlier run wrote for pairs of higher numbers."""
    for path in sorted((out / FOLDER).glob("*-*")):
        number, _, name = path.name.partition("-")
        if name in FILES and number.isdecimal() and int(number) > beyond and is_ours(path):
            remove(path)


def _relit(views: Views) -> list[np.ndarray]:
    """Both pictures under one light, so that only what has changed flashes."""
    size = fit(views.frame.shape, PICTURE_SIDE)
    pictures = [resize_image(picture, size) for picture in views.pictures]
    coarse = fit(size, 64)[::-1]
    weight, *tones = (
        cv2.resize(values, coarse, interpolation=cv2.INTER_AREA).astype(np.float32)
        for values in (views.surface * np.uint8(255), *pictures)
    )
    weight = (weight[..., None] + 1) * np.ones(3, np.float32)
    gain = smooth(weight * np.log((tones[1] + 4) / (tones[0] + 4)), 4) / smooth(weight, 4)
    before, after = (
        cv2.multiply(picture, cv2.resize(np.exp(half * gain), size[::-1]), dtype=cv2.CV_8U)
        for picture, half in zip(pictures, (0.5, -0.5), strict=True)
    )
    outside = (
        cv2.resize(views.seen.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST) == 0
    )
    before[outside] = after[outside] = before[outside] // 3
    return [before, after]


def write_pictures(out: Path, number: int, views: Views) -> None:
    before, after = _relit(views)
    thumbnail = resize_image(after, fit(after.shape, THUMBNAIL_SIDE))
    for path, picture in zip(pair_files(out, number), (before, after, thumbnail), strict=False):
        with atomic_path(path) as partial:
            Image.fromarray(picture).save(partial, quality=90)
