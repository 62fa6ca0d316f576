"""A photograph's own pixels, cut into tiles that the pages load as the view comes close."""

import math
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from ..io.sources import Source

TILE_SIDE = 1024
# The side of the preview, which stands in for every level that is no larger.
COARSEST_SIDE = 2048


def tile_levels(size: tuple[int, int]) -> int:
    """How many levels a picture of (H, W) has. Level 0 is full size, and each next is half."""
    return max(0, math.ceil(math.log2(max(size) / COARSEST_SIDE)))


def write_tiles(folder: Path, source: Source) -> None:
    """Replace ``folder`` with the tiles LEVEL-COLUMN-ROW.jpg. If it exists, it is complete."""
    shutil.rmtree(folder, ignore_errors=True)
    levels = tile_levels(source.size)
    if not levels:
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        partial = Path(scratch, "tiles")
        partial.mkdir()
        for level in range(levels):
            height, width = (math.ceil(side / 2**level) for side in source.size)
            read_rows = source.reader((height, width))
            # Full size is what an engineer judges a hairline by, so it is compressed least.
            quality = 80 if level else 92
            for row, top in enumerate(range(0, height, TILE_SIDE)):
                band = read_rows(top, min(top + TILE_SIDE, height))
                for column, left in enumerate(range(0, width, TILE_SIDE)):
                    tile = Image.fromarray(band[:, left : left + TILE_SIDE])
                    tile.save(partial / f"{level}-{column}-{row}.jpg", quality=quality)
        partial.rename(folder)
