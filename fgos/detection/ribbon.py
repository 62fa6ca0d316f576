"""The picture along each line, straightened and laid end to end for the line network."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ..io.decoding import Size
from ..io.sources import Source
from .paths import Paths

STEP_PX, ROWS = 8, 4  # the network answers once a step, and a step has this many rows
ACROSS, COARSE = 32, 4  # samples in a strip, and px between those of the coarse one
SMOOTHINGS_PX = (2, 6, 18, 54)
SHAPE_FEATURES = len(SMOOTHINGS_PX) + 2
# A line wider than this is read as if from further away, so that its sides stay in view.
WIDEST_PX, MAX_ZOOM = 12, 8
# The picture is read in blocks, and OpenCV samples fewer than 2**15 rows or columns at a time.
BLOCK_PX, MAX_ROWS = (1 << 14, 1 << 11), 1 << 12
MARGIN = -1


class Ribbon(NamedTuple):
    """Each line's steps, between two ``MARGIN`` steps that show what lies beyond its ends."""

    strips: np.ndarray  # uint8 (S, ROWS, ACROSS, 6): RGB of the fine strip and of the coarse one
    shape: np.ndarray  # float32 (S, SHAPE_FEATURES): logs of how the line strays, and of its width
    line: np.ndarray  # int32 (S,): which line, or MARGIN

    def brightness(self) -> np.ndarray:
        """(S,) of each step's middle, as a share of the darker of its two sides."""
        fine, coarse, middle = self.strips[..., 1], self.strips[..., 4], ACROSS // 2
        inside = fine[..., middle - 3 : middle + 3].min(axis=2).mean(axis=1)
        sides = coarse[..., middle - 8 : middle - 1], coarse[..., middle + 1 : middle + 8]
        return (inside + 4) / (np.minimum(*(side.mean(axis=(1, 2)) for side in sides)) + 4)


@cache
def _gaussian(sigma: int) -> np.ndarray:
    return cv2.getGaussianKernel(5 * sigma | 1, sigma).ravel()


def _lay_out(xy: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of one line, with places as complex numbers: its rows, its shape, and its points' steps.

    A row is its centre and the offset from one sample to the next.
    """
    zoom = min(max(2 * radius.mean() / WIDEST_PX, 1), MAX_ZOOM)
    points = xy[:, 0] + 1j * xy[:, 1]
    along = np.r_[0, np.cumsum(abs(np.diff(points)))] / zoom
    steps = max(round(along[-1] / STEP_PX), 1)
    length = (steps + 2) * STEP_PX
    spare = (length - along[-1]) / 2
    reach = len(_gaussian(SMOOTHINGS_PX[-1])) // 2
    at = np.arange(-reach, length + reach) + 0.5 - spare
    # Beyond either end the line goes on as its own point reflection, so smoothing bends no end.
    laps, within = np.divmod(at, 2 * along[-1])
    back = within > along[-1]
    dense = np.interp(np.where(back, 2 * along[-1] - within, within), along, points)
    dense = np.where(back, 2 * points[-1] - dense, dense) + 2 * laps * (points[-1] - points[0])

    curves = [dense[reach:-reach]]
    for kernel in map(_gaussian, SMOOTHINGS_PX):
        skip = reach - len(kernel) // 2
        curves.append(np.convolve(dense[skip : len(dense) - skip], kernel, "valid"))
    strays = abs(np.diff(curves, axis=0)).reshape(len(SMOOTHINGS_PX), -1, STEP_PX).mean(axis=2)
    width = 2 * np.interp(at[reach:-reach], along, radius).reshape(-1, STEP_PX).mean(axis=1)
    shape = np.log(np.c_[strays.T / zoom + 0.1, width / zoom, np.full(steps + 2, zoom)])

    centre = curves[2].reshape(-1, STEP_PX // ROWS).mean(axis=1)
    aside = 1j * zoom * np.exp(1j * np.angle(np.gradient(centre)))
    return np.c_[centre, aside], shape, ((along + spare) / STEP_PX - 0.5).clip(1, steps)


def _cut_strips(source: Source, size: Size, rows: np.ndarray) -> np.ndarray:
    """uint8 (R, ACROSS, 6), for (R, 2) rows in the picture as resized to ``size``."""
    read_rows, strips = source.reader(size), np.empty((len(rows), ACROSS, 6), np.uint8)
    samples = ACROSS * COARSE
    offsets = np.arange(samples, dtype=np.float32) - (samples - 1) / 2
    block = rows[:, 0].imag // BLOCK_PX[1] * 1e3 + rows[:, 0].real // BLOCK_PX[0]
    corner = np.array(size[::-1])
    for number in np.unique(block):
        inside = np.flatnonzero(block == number)
        for chosen in np.split(inside, range(MAX_ROWS, len(inside), MAX_ROWS)):
            centre, aside = rows[chosen].T
            reach = abs(aside).max() * samples / 2 + 1
            xy = np.c_[centre.real, centre.imag]
            left, top = (xy.min(axis=0) - reach).clip(0, corner - 1).astype(int)
            right, bottom = (xy.max(axis=0) + reach).clip(1, corner).astype(int)
            x, y = (
                np.outer(step.astype(np.float32), offsets) + start.astype(np.float32)[:, None]
                for step, start in (
                    (aside.real, centre.real - left),
                    (aside.imag, centre.imag - top),
                )
            )
            wide = cv2.remap(
                read_rows(top, bottom)[:, left:right],
                x,
                y,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REFLECT,
            )
            coarse = cv2.resize(wide, (ACROSS, len(chosen)), interpolation=cv2.INTER_AREA)
            strips[chosen, :, :3] = wide[:, (samples - ACROSS) // 2 : (samples + ACROSS) // 2]
            strips[chosen, :, 3:] = coarse
    return strips


def cut_ribbon(source: Source, size: Size, paths: Paths) -> tuple[Ribbon, np.ndarray]:
    """The ribbon of one or more paths, and (N,) where on it each of their points lies, in steps.

    ``size`` is that at which the detector saw the picture.
    """
    scale = np.divide(size, source.size)[::-1]
    xy, radius = (paths.xy + 0.5) * scale - 0.5, paths.radius * scale.mean()
    rows, shapes, places = zip(*(_lay_out(xy[path], radius[path]) for path in paths), strict=True)
    steps = np.array([len(shape) for shape in shapes])
    firsts = np.cumsum(steps) - steps
    line = np.repeat(np.arange(len(steps), dtype=np.int32), steps)
    line[firsts] = line[firsts + steps - 1] = MARGIN
    strips = _cut_strips(source, size, np.concatenate(rows)).reshape(-1, ROWS, ACROSS, 6)
    ribbon = Ribbon(strips, np.concatenate(shapes, dtype=np.float32), line)
    return ribbon, np.concatenate(places) + np.repeat(firsts, np.diff(paths.starts))
