"""One picture of a dataset's samples, to see that the masks lie on the cracks."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..errors import FGOSError
from ..io.files import atomic_path
from ..io.images import read_image, resize_image
from ..io.masks import IGNORE, read_mask, to_coverage
from .layouts import Pair
from .splits import Splits

_SIDE = 200  # pixels, of each thumbnail
_CAPTION = 18
_COLUMNS = 4
_PER_SPLIT = 8
_COLOURS = [(255, 0, 0), (0, 220, 0), (255, 220, 0), (255, 0, 255), (0, 230, 230), (255, 130, 0)]
_IGNORED = (0, 80, 255)


def write_contact_sheet(
    path: Path, splits: Splits, mask_options: dict[str, Any], suspects: set[str]
) -> None:
    """Draw each split's pairs beside their overlays: ``suspects`` first, then an even spread."""
    rows = []
    for split, pairs in splits.items():
        flagged = [pair for pair in pairs if {str(pair.image), str(pair.mask)} & suspects]
        chosen = flagged[: _PER_SPLIT // 2]
        others = [pair for pair in pairs if pair not in chosen]
        count = min(len(others), _PER_SPLIT - len(chosen))
        chosen += [others[index * len(others) // count] for index in range(count)]
        cells = [_cell(split, pair, mask_options) for pair in chosen]
        rows += [cells[start : start + _COLUMNS] for start in range(0, len(cells), _COLUMNS)]

    width, height = 2 * _SIDE + 8, _SIDE + _CAPTION + 6
    sheet = Image.new("RGB", (_COLUMNS * width, max(1, len(rows)) * height), "white")
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            sheet.paste(cell, (x * width + 4, y * height))
    with atomic_path(path) as partial:
        sheet.save(partial)


def _cell(split: str, pair: Pair, mask_options: dict[str, Any]) -> Image.Image:
    cell = Image.new("RGB", (2 * _SIDE, _SIDE + _CAPTION), "white")
    draw = ImageDraw.Draw(cell)
    draw.text((0, 4), f"{split}: {pair.image.name}", "black")
    try:
        image = read_image(pair.image)
        height, width = (max(1, side * _SIDE // max(image.shape[:2])) for side in image.shape[:2])
        image = resize_image(image, (height, width))
        cell.paste(Image.fromarray(image), (0, _CAPTION))
        planes = to_coverage(read_mask(pair.mask, **mask_options))
    except FGOSError:
        draw.text((_SIDE + 8, _CAPTION + 8), "unreadable", "red")
        return cell
    for label, plane in planes.items():
        # Any coverage shows, or a hairline would vanish from a thumbnail.
        covered = resize_image(plane, (height, width)) > 0
        colour = _IGNORED if label == IGNORE else _COLOURS[(label - 1) % len(_COLOURS)]
        image[covered] = 0.35 * image[covered] + 0.65 * np.array(colour)
    cell.paste(Image.fromarray(image), (_SIDE, _CAPTION))
    return cell
