"""Paths that turn a map into a sequence. A path lists row-major pixel numbers."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .constants import table


def rows(height: int, width: int) -> np.ndarray:
    return np.arange(height * width)


def columns(height: int, width: int) -> np.ndarray:
    return rows(height, width).reshape(height, width).T.ravel()


def snake(height: int, width: int) -> np.ndarray:
    grid = rows(height, width).reshape(height, width)
    grid[1::2] = grid[1::2, ::-1]
    return grid.ravel()


@lru_cache(maxsize=256)
def _curve(along: int, across: int) -> np.ndarray:
    """Cover a rectangle from (0, 0) towards (along - 1, 0); returns (pixels, 2) coordinates.

    Parts are cut to even sizes, which keeps each of them coverable without a diagonal step.
    """
    if along == 1 or across == 1:
        return np.indices((along, across)).reshape(2, -1).T
    if 2 * along > 3 * across:
        cut = along // 2 + (along // 2 % 2 if along > 2 else 0)
        return np.concatenate([_curve(cut, across), _curve(along - cut, across) + (cut, 0)])
    rise = across // 2 + (across // 2 % 2 if across > 2 else 0)
    half = along // 2
    up = _curve(rise, half)[:, ::-1]
    over = _curve(along, across - rise) + (0, rise)
    down = (along - 1, rise - 1) - _curve(rise, along - half)[:, ::-1]
    return np.concatenate([up, over, down])


def hilbert(height: int, width: int) -> np.ndarray:
    """A Hilbert curve generalised to any rectangle. Every step goes to a side neighbour."""
    # By chessboard colouring, no such path joins the ends of an odd side beside an even one.
    along_width = width >= height if width % 2 == height % 2 else width % 2 == 0
    x, y = _curve(width, height).T if along_width else _curve(height, width).T[::-1]
    return y * width + x


Path = Callable[[int, int], np.ndarray]

# For each scan: its passes, and in each pass the paths of LL, LH, HL and HH.
SCANS: dict[str, list[tuple[Path, ...]]] = {
    "aligned": [(hilbert, rows, columns, hilbert)],
    "swapped": [(hilbert, columns, rows, hilbert)],
    "raster": [(rows,) * 4],
    "snake": [(snake,) * 4],
    "hilbert": [(hilbert,) * 4],
    "cross": [(rows,) * 4, (columns,) * 4],
}


def pass_count(scan: str, both_ways: bool) -> int:
    return len(SCANS[scan]) * (2 if both_ways or scan == "cross" else 1)


@table
def scan_order(scan: str, both_ways: bool, bands: int, height: int, width: int) -> np.ndarray:
    """Return (passes, bands * height * width): each pass permutes the stacked bands' pixels."""
    paths = np.array([[path(height, width) for path in one[:bands]] for one in SCANS[scan]])
    if pass_count(scan, both_ways) > len(paths):
        paths = np.concatenate([paths, paths[..., ::-1]])
    return (paths + height * width * np.arange(bands)[:, None]).reshape(len(paths), -1)


@table
def inverse_order(scan: str, both_ways: bool, bands: int, height: int, width: int) -> np.ndarray:
    """Where each pixel stands, for each pass, in the flattened :func:`scan_order`."""
    order = scan_order(scan, both_ways, bands, height, width)
    return order.argsort(1) + order.shape[1] * np.arange(len(order))[:, None]
