"""What the readers of every annotation format produce."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...io.images import Size


@dataclass
class Shape:
    label: str
    draw: Callable[[Size], np.ndarray]  # to bool (H, W); deferred, so memory stays at one mask
    is_line: bool = False


@dataclass
class Sample:
    """One labelled photograph."""

    source: Path  # the JSON file
    file_name: str  # of the photograph, as that file gives it
    size: Size | None  # that the labels were drawn at
    shapes: list[Shape]
    shared_file: bool = False  # whether the JSON file is for many photographs
    embedded: Callable[[], bytes] | None = None  # a copy of the photograph in the JSON file


def check_points(points: np.ndarray, size: Size) -> None:
    """Rasterisers spend time and memory on an outline's whole length, even off the image."""
    if not (np.abs(points) <= 10 * max(size)).all():
        raise ValueError("a point lies far outside the photograph")
