"""What the readers of every annotation format produce."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...io.decoding import Size


@dataclass
class Shape:
    label: str
    draw: Callable[[Size], np.ndarray]  # to bool (H, W); deferred, so memory stays at one mask
    place: str  # in its file, such as "line 3"
    is_line: bool = False
    is_frame: bool = False  # a rectangle or a circle, which may mark an area or only enclose it


@dataclass
class Sample:
    """One labelled photograph."""

    source: Path  # the label file
    file_name: str  # of the photograph, as that file gives it
    size: Size | None  # that the labels were drawn at
    shapes: list[Shape]
    shared_file: bool = False  # whether the label file is for many photographs
    embedded: Callable[[], bytes] | None = None  # a copy of the photograph in the label file
    subset: str = ""  # the split that the label file gives it
    # Whether it was drawn on the upright photograph even if ``size`` is the other way round
    stretches: bool = False
    cautions: set[str] = field(default_factory=set)  # on what was assumed or not used


def stated_size(height: Any, width: Any) -> Size | None:
    return (int(float(height)), int(float(width))) if height and width else None
