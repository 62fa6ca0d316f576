"""Running a network over a picture of any size, one row of blended tiles at a time."""

import math
from collections.abc import Callable

import numpy as np

from ..io.images import ReadRows, Size

# uint8 (B, H, W, 3) RGB to float32 (B, H, W) probability
Runner = Callable[[np.ndarray], np.ndarray]


def lay_tiles(length: int, tile: int, overlap: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced starts (N,) along one axis, and weights (N, min(tile, length)).

    A tile's weight fades to almost nothing at its edge, where the network sees least, so that
    no seam shows. At every pixel the weights sum to one.
    """
    if length <= tile:
        return np.zeros(1, int), np.ones((1, length), np.float32)
    count = math.ceil((length - tile) / (tile - overlap)) + 1
    starts = np.linspace(0, length - tile, count).round().astype(int)
    fade = np.clip(tile - np.diff(starts).max(), 1, tile / 2)
    from_edge = np.minimum(np.arange(tile), np.arange(tile)[::-1]) + 0.5
    window = np.sin(np.pi / 2 * np.minimum(from_edge / fade, 1)) ** 2
    covered = starts[:, None] + np.arange(tile)
    total = np.bincount(covered.ravel(), np.tile(window, count))
    return starts, (window / total[covered]).astype(np.float32)


def predict_tiled(
    read_rows: ReadRows,
    size: Size,
    runner: Runner,
    tile: Size,
    overlap: int,
    batch: int,
    on_pixels: Callable[[float], None] = lambda pixels: None,
) -> np.ndarray:
    """The probability as uint8 ``size``, 0 to 255. Only one row of tiles is held as floats.

    The runner always gets whole tiles: a smaller picture is mirrored to fill one.
    """
    tops, down = lay_tiles(size[0], tile[0], overlap)
    lefts, across = lay_tiles(size[1], tile[1], overlap)
    height, width = down.shape[1], across.shape[1]
    padding = ((0, 0), (0, tile[0] - height), (0, tile[1] - width), (0, 0))
    probability = np.empty(size, np.uint8)
    band = np.zeros((height, size[1]), np.float32)
    for top, next_top, row_weight in zip(tops, [*tops[1:], size[0]], down, strict=True):
        rows = read_rows(top, top + height)
        for columns in np.array_split(np.arange(lefts.size), math.ceil(lefts.size / batch)):
            tiles = np.stack([rows[:, left : left + width] for left in lefts[columns]])
            results = runner(np.pad(tiles, padding, "symmetric"))[:, :height, :width]
            for column, result in zip(columns, results, strict=True):
                left = lefts[column]
                band[:, left : left + width] += result * row_weight[:, None] * across[column]
        done = next_top - top
        probability[top:next_top] = np.rint(band[:done].clip(0, 1) * 255)
        band = np.concatenate([band[done:], np.zeros_like(band[:done])])
        on_pixels(done * size[1])
    return probability
