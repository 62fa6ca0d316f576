"""The two ways from a file to a mask: a network finds the cracks, or the file is their mask."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from ..detection.detector import Detector
from ..exports.pictures import PREVIEW_SIDE
from ..io.images import fit, resize_image
from ..io.masks import read_mask
from ..io.sources import Photograph, Source

# Seen any smaller, a photograph has lost all but its widest cracks.
SMALLEST_QUIET_SCALE = 0.2


@dataclass
class Finding:
    mask: np.ndarray  # bool (H, W)
    picture: np.ndarray  # uint8 (h, w, 3) RGB
    probability: np.ndarray | None = None  # uint8 (H, W)
    scales: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Finder(Protocol):
    settings: dict[str, Any]  # all that the mask depends on, besides the file

    def __call__(
        self, path: Path, raster: Source | None, on_progress: Callable[[float], None]
    ) -> Finding: ...


class FromPhotograph:
    def __init__(self, detector: Detector) -> None:
        self.detector, self.settings = detector, detector.settings

    def __call__(
        self, path: Path, raster: Source | None, on_progress: Callable[[float], None]
    ) -> Finding:
        source = raster or Photograph(path)
        probability = self.detector.probability(source, on_progress)
        mask = probability > math.floor(255 * self.detector.threshold)
        sizes = self.detector.sizes(source.size)
        scales = [round(math.sqrt(math.prod(size) / mask.size), 3) for size in sizes]
        notes = []
        if not self.detector.scales and max(scales) < SMALLEST_QUIET_SCALE:
            notes.append(
                f"Reduced to {sizes[0][1]} × {sizes[0][0]} px, as the model's training pictures "
                "were. If those showed less of the surface, set --scale."
            )
        return Finding(mask, source.picture(), probability, scales, notes)


class FromMask:
    def __init__(self, invert: bool, ignore_255: bool) -> None:
        self.settings: dict[str, Any] = {"invert": invert, "ignore_255": ignore_255}

    def __call__(
        self, path: Path, raster: Source | None, on_progress: Callable[[float], None]
    ) -> Finding:
        mask = read_mask(path, **self.settings) == 1
        grey = resize_image(mask.view(np.uint8) * np.uint8(255), fit(mask.shape, 4 * PREVIEW_SIDE))
        notes = []
        if np.count_nonzero(mask) > mask.size / 2:
            notes.append("Most of this mask is crack. Black cracks on white need --invert.")
        return Finding(mask, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), notes=notes)
