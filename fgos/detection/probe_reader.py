"""Asking DINOv2 and its probe about places in a picture, through as few windows as will do."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ..io.decoding import Size
from ..io.images import resize_image
from ..io.sources import Source
from .dinov2_file import Unreachable, find_dinov2
from .probe import Probe
from .tiling import run_ahead

if TYPE_CHECKING:
    from .dinov2 import Dinov2

CELL_PX = 28  # one patch of 14 px, at half size
WINDOW = 12  # cells a side, as in the probe's training
BAND_PX = 1024  # windows that start within so many rows share one read
RIM_WEIGHT = 0.2  # a window's outermost cells see little of their surroundings

Window = tuple[slice, slice]


def cells(size: Size) -> Size:
    """The grid of a picture of this size. Cells stretch a little to cover it exactly."""
    return max(2, round(size[0] / CELL_PX)), max(2, round(size[1] / CELL_PX))


def lay_windows(worth: np.ndarray, least: float) -> Iterator[Window]:
    """Windows on an (h, w) grid, each around the most worth that is left, if that is ``least``."""
    worth, inner = worth.astype(np.float32), WINDOW - 2
    while True:
        gain = cv2.boxFilter(worth, -1, (inner, inner), None, (-1, -1), False, cv2.BORDER_CONSTANT)
        best = np.unravel_index(gain.argmax(), gain.shape)
        if gain[best] < least:
            return
        box = tuple(slice(max(int(at) - inner // 2, 0), at + inner // 2) for at in best)
        window, covered = [], []
        for axis, (part, side) in enumerate(zip(box, worth.shape, strict=True)):
            used = int(part.start) + np.flatnonzero(worth[box].any(axis=1 - axis))
            start = max(min((int(used[0] + used[-1]) + 1 - WINDOW) // 2, side - WINDOW), 0)
            stop = min(start + WINDOW, side)
            window.append(slice(start, stop))
            covered.append(slice(start + (start > 0), stop - (stop < side)))
        worth[tuple(covered)] = 0
        yield window[0], window[1]


class ProbeReader:
    """A probe, and DINOv2 once there is something to ask. Threads may share one."""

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
        if isinstance(self._outcome, Unreachable):
            raise self._outcome
        return self._outcome

    def _read(self, source: Source, size: Size, windows: list[Window]) -> np.ndarray:
        """float32 (2, h, w): the cells' weighted logits, and their weights."""
        from .dinov2 import PATCH

        network, grid, read_rows = self.available(), cells(size), source.reader(size)

        @lru_cache(1)
        def read_band(band: int) -> np.ndarray:
            bottom = (band + 1) * BAND_PX + 2 * WINDOW * CELL_PX
            return read_rows(band * BAND_PX, min(bottom, size[0]))

        def cut(window: Window) -> np.ndarray:
            (top, bottom), (left, right) = (
                (part.start * side // count, -(-part.stop * side // count))
                for part, side, count in zip(window, size, grid, strict=True)
            )
            height, width = ((part.stop - part.start) * PATCH for part in window)
            band, within = divmod(top, BAND_PX)
            rows = read_band(band)[within : within + bottom - top]
            return resize_image(rows[:, left:right], (height, width))[None]

        sums = np.zeros((2, *grid), np.float32)
        encoded = run_ahead(network, map(cut, windows), network.workers)
        with threadpool_limits(1, "blas"):  # its idle threads would spin on DINOv2's cores
            for window, tokens in zip(windows, encoded, strict=True):
                logits = self.probe(tokens)[0]
                weight = np.full_like(logits, RIM_WEIGHT)
                weight[1:-1, 1:-1] = 1
                sums[0][window] += logits * weight
                sums[1][window] += weight
        return sums

    def logits(
        self, source: Source, size: Size, xy: np.ndarray, worth: np.ndarray, least: float
    ) -> np.ndarray:
        """(N,) logits at (N, 2) points of the picture, and NaN where no window was worth opening.

        A window must hold points whose ``worth`` adds up to ``least``. ``size`` is that at which
        the detector saw the picture.
        """
        grid = cells(size)
        places = ((xy + 0.5) * np.divide(grid, source.size)[::-1] - 0.5).T[::-1]
        by_cell = np.zeros(grid)
        np.add.at(by_cell, tuple(places.round().astype(int)), worth)
        windows = sorted(lay_windows(by_cell, least))  # from the top, as a file is read
        if not windows:
            return np.full(len(xy), np.nan)
        sums = np.pad(self._read(source, size, windows), ((0, 0), (1, 1), (1, 1)), "edge")
        (top, left), (down, across) = (places + 1).astype(int), (places + 1) % 1
        corners = [
            sums[:, top + i, left + j] * abs(1 - i - down) * abs(1 - j - across)
            for i, j in np.ndindex(2, 2)
        ]
        total, weight = np.sum(corners, axis=0)
        return total / np.where(weight >= RIM_WEIGHT / 2, weight, np.nan)
