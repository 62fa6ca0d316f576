"""Telling cracks from joints, cables and frames, by a probe on a frozen DINOv2."""

import math
import threading
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import FGOSError
from ..io.decoding import Size
from ..io.sources import Source
from ..measurement.pieces import pixels_by_piece, remove_specks
from .dinov2_file import Unreachable, find_dinov2
from .probe import Probe
from .tiling import lay_tiles, run_ahead

if TYPE_CHECKING:
    from .dinov2 import Dinov2

CELL_PX = 28  # one patch of 14 px, at half size
WINDOW, OVERLAP = 18, 2  # cells, at most and at least


def cells(size: Size) -> Size:
    """The grid of a picture of this size. Cells stretch a little to cover it exactly."""
    return max(2, round(size[0] / CELL_PX)), max(2, round(size[1] / CELL_PX))


def _lay_windows(length: int) -> tuple[np.ndarray, np.ndarray]:
    """As ``lay_tiles``, with the fewest windows, and those as small as will do."""
    count = max(1, math.ceil((length - OVERLAP) / (WINDOW - OVERLAP)))
    return lay_tiles(length, math.ceil((length + (count - 1) * OVERLAP) / count), OVERLAP)


def _on_grid(y: np.ndarray, x: np.ndarray, size: Size, grid: Size) -> list[np.ndarray]:
    """Pixels' places among the cells' centres."""
    return [(at + 0.5) * n / side - 0.5 for at, side, n in zip((y, x), size, grid, strict=True)]


def _sample(support: np.ndarray, y: np.ndarray, x: np.ndarray, size: Size) -> np.ndarray:
    """The (h, w) cells' values, bilinearly, at pixels of a picture of ``size``."""
    down, across = (at + 1 for at in _on_grid(y, x, size, support.shape))
    padded, top, left = np.pad(support, 1, "edge"), down.astype(int), across.astype(int)
    return sum(
        padded[top + i, left + j] * (1 - abs(down - top - i)) * (1 - abs(across - left - j))
        for i, j in np.ndindex(2, 2)
    )  # type: ignore[return-value]


def doubt(
    mask: np.ndarray, support: np.ndarray, cut: float, keep: float, min_area: int
) -> np.ndarray:
    """The part of a bool (H, W) mask that the cells' ``support`` does not bear out.

    What is surely no crack is cut away first, since a crack often runs into a joint. Each
    remaining piece then stays if it is surely a crack somewhere.
    """
    y, x, _ = pixels_by_piece(mask)
    doubtful, kept = np.zeros(mask.shape, bool), np.zeros(mask.shape, bool)
    doubtful[y, x] = True
    kept[y, x] = _sample(support, y, x, mask.shape) >= cut
    y, x, piece = pixels_by_piece(kept)
    sure = np.bincount(piece, _sample(support, y, x, mask.shape) >= keep) > 0
    stays = (sure & (np.bincount(piece) >= min_area))[piece]
    doubtful[y[stays], x[stays]] = False
    return remove_specks(doubtful, min_area)  # crumbs go back to the crack they were cut from


class SecondOpinion:
    """A probe, and DINOv2 once there is something to judge. Threads may share one."""

    def __init__(
        self, probe: Path, folder: str | Path | None = None, progress: bool = False
    ) -> None:
        self.probe, self.folder, self.progress = Probe.load(probe), folder, progress
        self._lock = threading.Lock()
        self._outcome: Dinov2 | Unreachable | None = None
        if folder is not None:
            self.available()  # a wrong folder is a mistake to hear of at once

    def available(self) -> "Dinov2":
        """DINOv2, or ``Unreachable``. The network is tried once, not for every photograph."""
        with self._lock:
            if self._outcome is None:
                try:
                    path = find_dinov2(self.folder, self.progress)
                except Unreachable as error:
                    self._outcome = error
                else:
                    from .dinov2 import Dinov2

                    self._outcome = Dinov2(path, int8=True)
        if isinstance(self._outcome, FGOSError):
            raise self._outcome
        return self._outcome

    def support(
        self,
        source: Source,
        mask: np.ndarray,
        size: Size | None = None,
    ) -> np.ndarray:
        """float32 (h, w): how surely a crack crosses each cell, for the cells near ``mask``.

        ``size`` is that at which the detector saw the picture; by default its own.
        """
        from .dinov2 import PATCH

        network, grid = self.available(), cells(size or source.size)
        wanted: np.ndarray = np.zeros(grid, np.uint8)
        y, x, _ = pixels_by_piece(mask)
        y, x = _on_grid(y, x, source.size, grid)
        wanted[y.round().astype(int), x.round().astype(int)] = 1
        wanted = cv2.dilate(wanted, np.ones((3, 3), np.uint8))
        read_rows = source.reader((grid[0] * PATCH, grid[1] * PATCH))
        axes = [zip(*_lay_windows(count), strict=True) for count in grid]
        logits, weights = np.zeros((2, *grid), np.float32)
        windows = [
            (np.s_[top : top + len(down), left : left + len(across)], np.outer(down, across))
            for (top, down), (left, across) in product(*axes)
        ]
        # A window that only touches a detection with its rim leaves it to its neighbour.
        windows = [(at, weight) for at, weight in windows if (wanted[at] * weight).max() > 0.2]

        def read(down: slice, across: slice) -> np.ndarray:
            rows = read_rows(down.start * PATCH, down.stop * PATCH)
            return rows[None, :, across.start * PATCH : across.stop * PATCH]

        encoded = run_ahead(network, (read(*at) for at, _ in windows), network.workers)
        with threadpool_limits(1, "blas"):  # its idle threads would spin on DINOv2's cores
            for (at, weight), tokens in zip(windows, encoded, strict=True):
                logits[at] += self.probe(tokens)[0] * weight
                weights[at] += weight
        return (weights > 0) * (1 + np.tanh(logits / np.maximum(weights, 1e-6) / 2)) / 2
