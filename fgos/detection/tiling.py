"""Running a network over a picture of any size, one row of blended tiles at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size
from ..io.images import ReadRows

# uint8 (B, H, W, 3) RGB to float32 (B, H, W) probability
Runner = Callable[[np.ndarray], np.ndarray]

LARGE_TILE, LARGE_OVERLAP = 768, 32
STRIDE = 32  # of FGOS-U's coarsest map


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


def large_tile(size: Size) -> Size:
    """For a network that takes any size: the tile that covers ``size`` with the least to spare."""

    def side(length: int) -> int:
        count = max(1, math.ceil((length - LARGE_OVERLAP) / (LARGE_TILE - LARGE_OVERLAP)))
        return math.ceil((length + (count - 1) * LARGE_OVERLAP) / count / STRIDE) * STRIDE

    return side(size[0]), side(size[1])


def run_ahead(runner: Runner, batches: Iterable[np.ndarray], workers: int) -> Iterator[np.ndarray]:
    """``map(runner, batches)`` in threads. Batches are made in this one, and only a few ahead."""
    if workers == 1:
        yield from map(runner, batches)
        return
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[np.ndarray]] = deque()
        for tiles in batches:
            running.append(pool.submit(runner, tiles))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def predict_tiled(
    read_rows: ReadRows,
    size: Size,
    runner: Runner,
    tile: Size,
    overlap: int,
    batch: int,
    on_pixels: Callable[[float], None] = lambda pixels: None,
    workers: int = 1,
) -> np.ndarray:
    """The probability as uint8 ``size``, 0 to 255. Only one row of tiles is held as floats.

    The runner always gets whole tiles: a smaller picture is mirrored to fill one. It is called
    from ``workers`` threads at once, and the result does not depend on their number.
    """
    tops, down = lay_tiles(size[0], tile[0], overlap)
    lefts, across = lay_tiles(size[1], tile[1], overlap)
    height, width = down.shape[1], across.shape[1]
    padding = ((0, 0), (0, tile[0] - height), (0, tile[1] - width), (0, 0))
    groups = np.array_split(np.arange(lefts.size), math.ceil(lefts.size / batch))

    def batches() -> Iterator[np.ndarray]:
        for top in tops:
            rows = read_rows(top, top + height)
            for columns in groups:
                tiles = np.stack([rows[:, left : left + width] for left in lefts[columns]])
                yield tiles if (height, width) == tile else np.pad(tiles, padding, "symmetric")

    results = run_ahead(runner, batches(), workers)
    probability = np.empty(size, np.uint8)
    band = np.zeros((height, size[1]), np.float32)
    for top, next_top, row_weight in zip(tops, [*tops[1:], size[0]], down, strict=True):
        for columns in groups:
            for column, result in zip(columns, next(results)[:, :height, :width], strict=True):
                left = lefts[column]
                band[:, left : left + width] += result * row_weight[:, None] * across[column]
        done = next_top - top
        # Rounded, a NaN would read as a sound surface.
        if not -0.01 < band[:done].min() <= band[:done].max() < 1.01:
            raise FGOSError("The weights give values that are no probabilities. Use other weights.")
        probability[top:next_top] = cv2.convertScaleAbs(band[:done], alpha=255)
        band[: height - done] = band[done:]
        band[height - done :] = 0
        on_pixels(done * size[1])
    return probability
