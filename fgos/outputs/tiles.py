"""A photograph's own pixels, cut into tiles that the pages load as the view comes close."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from ..io.files import atomic_path, remove
from ..io.sources import Source
from ..web.tiling import TILE_SIDE, tile_levels
from .pictures import QUALITY, encode_jpeg, halve

FULL_SIZE_QUALITY = 88  # what an engineer judges a hairline by is compressed least


def write_tiles(folder: Path, source: Source) -> None:
    """Replace ``folder`` with the tiles LEVEL-COLUMN-ROW.jpg. If it exists, it is complete."""
    remove(folder)
    levels = tile_levels(source.size)
    if not levels:
        return
    height, read_rows = source.size[0], source.reader(source.size)
    bands = (read_rows(top, min(top + TILE_SIDE, height)) for top in range(0, height, TILE_SIDE))
    with atomic_path(folder) as partial:
        partial.mkdir()
        _write_levels(partial, bands, 0, levels)


def _write_levels(folder: Path, bands: Iterable[np.ndarray], level: int, levels: int) -> None:
    """One level from its rows of tiles, and each further level from the one before it."""
    quality, halves = QUALITY if level else FULL_SIZE_QUALITY, []
    for row, band in enumerate(bands):
        for column, left in enumerate(range(0, band.shape[1], TILE_SIDE)):
            tile = cv2.cvtColor(band[:, left : left + TILE_SIDE], cv2.COLOR_RGB2BGR)
            (folder / f"{level}-{column}-{row}.jpg").write_bytes(encode_jpeg(tile, quality))
        if level + 1 < levels:
            halves.append(halve(band))
    if halves:
        pairs = (np.vstack(halves[row : row + 2]) for row in range(0, len(halves), 2))
        _write_levels(folder, pairs, level + 1, levels)
