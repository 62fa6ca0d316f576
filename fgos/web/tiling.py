"""How a photograph is divided into the tiles that the viewer loads."""

import math

TILE_SIDE = 1024
# The side of the preview, which stands in for every level that is no larger.
COARSEST_SIDE = 2048


def tile_levels(size: tuple[int, int]) -> int:
    """How many levels a picture of (H, W) has. Level 0 is full size, and each next is half."""
    return max(0, math.ceil(math.log2(max(size) / COARSEST_SIDE)))
