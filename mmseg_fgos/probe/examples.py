"""Crops as DINOv2's tokens, with what the probe should say of each cell."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fgos.detection.dinov2 import PATCH, Dinov2
from fgos.detection.probe_reader import CELL_PX

from ..models.mixed_labels import Mark

CELLS = 12
SIDE_PX = CELLS * CELL_PX
MIN_SKELETON_PX = 5  # a crack that only clips a cell's corner decides nothing
UNSCORED = -1

#: Gives a uint8 (SIDE_PX, SIDE_PX, 3) RGB picture and its ``Mark`` values.
Draw = Callable[[Generator], tuple[np.ndarray, np.ndarray]]


class Examples(NamedTuple):
    tokens: np.ndarray  # float16 (N, CELLS, CELLS, 768)
    targets: np.ndarray  # int8 (N, CELLS, CELLS): 1, 0 or UNSCORED


def cell_targets(marks: np.ndarray) -> np.ndarray:
    """1 where a skeleton crosses the cell or a wide crack fills it, and 0 where nothing touches."""

    def count(*values: Mark) -> np.ndarray:
        return np.isin(marks, values).reshape(CELLS, CELL_PX, CELLS, CELL_PX).sum(axis=(1, 3))

    crossed = count(Mark.SKELETON, Mark.LOOSE_SKELETON) >= MIN_SKELETON_PX
    filled, clear = count(Mark.CRACK) > CELL_PX**2 / 5, count(Mark.SURFACE) == CELL_PX**2
    return np.select([crossed | filled, clear], [1, 0], UNSCORED).astype(np.int8)


def encode(draw: Draw, network: Dinov2, rngs: Iterable[Generator]) -> Examples:
    """One crop for each of ``rngs``, seen at half size."""
    tokens, targets = [], []
    for rng in rngs:
        picture, marks = draw(rng)
        half = cv2.resize(picture, (CELLS * PATCH,) * 2, interpolation=cv2.INTER_AREA)
        tokens.append(network(half[None])[0].astype(np.float16))
        targets.append(cell_targets(marks))
    return Examples(np.stack(tokens), np.stack(targets))
