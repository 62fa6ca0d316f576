"""A model, and the scales at which it looks at a photograph."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.files import file_digest
from ..io.images import Size, pixel_limit, resize_image
from ..io.sources import Source
from .shipped import SHIPPED_WEIGHTS
from .tiling import Runner, predict_tiled

DEFAULT_TILE = 256
OVERLAP_SHARE = 1 / 8
MAX_SCALE = 4
# A reduced copy draws a hairline several of its own large pixels wide, and would inflate its
# width. So it adds only what is at least this wide in it, and leaves the rest to the finest scale.
REDUCED_MIN_WIDTH_PX = 5
BATCH = {"cpu": 4, "cuda": 32}


def auto_scales(size: Size) -> tuple[float, ...]:
    """The default scales for a model that was trained on crops.

    It knows cracks from about 1 to 30 px wide. Full resolution finds the hairlines, and a
    reduced copy, at little extra cost, brings the wide cracks of a large photograph into range.
    """
    reduced = max(0.25, 640 / max(size))
    return (1.0, reduced) if reduced < 0.7 else (1.0,)


def make_runner(model: Any) -> Runner:
    from mmseg_fgos.deploy import runtime

    return runtime.make_runner(model)


def _pair(size: int | Sequence[int]) -> Size:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


class Detector:
    """Gives the crack probability of each pixel: the highest over the scales."""

    def __init__(
        self, weights: str | Path | None, scales: Sequence[float] | None, threshold: float | None
    ) -> None:
        if scales is not None and not (scales and all(0 < s <= MAX_SCALE for s in scales)):
            raise FGOSError(
                f"A scale must be above 0 and at most {MAX_SCALE}; 0.5 is half the resolution. "
                "The size of a pixel is given with --mm-per-px."
            )
        if threshold is not None and not 0 < threshold < 1:
            raise FGOSError(f"The threshold must lie between 0 and 1, and is {threshold}.")
        path = Path(weights or SHIPPED_WEIGHTS).expanduser()
        from mmseg_fgos.deploy.runtime import default_device
        from mmseg_fgos.engine.checkpoint import load_model

        self.model = load_model(path)
        self.device = default_device().type
        description = self.model.description
        if self.model.decode_head.num_classes > 2:
            raise FGOSError(f"{path} has several classes. Give a model of crack and background.")
        self.scales = scales and sorted(set(map(float, scales)), reverse=True)
        self.threshold = float(threshold or description.get("threshold", 0.5))
        self.tile = _pair(description.get("tile") or description.get("input_size") or DEFAULT_TILE)
        on_crops = "tile" in description
        self.saw_whole_pictures = not on_crops and description.get("input_size") is not None
        self.native = not on_crops and not self.saw_whole_pictures
        self.settings: dict[str, Any] = {
            "weights": path.name,
            "weights_sha256": file_digest(path),
            "licence": description.get("licence"),
            "scale": self.scales or "auto",
            "threshold": self.threshold,
        }

    @cached_property
    def runner(self) -> Runner:
        return make_runner(self.model.to(self.device))

    def sizes(self, size: Size) -> list[Size]:
        """The sizes at which the network sees a photograph, largest first."""
        if self.saw_whole_pictures and not self.scales:
            return [self.tile]
        scales = self.scales or ((1.0,) if self.native else auto_scales(size))
        return [(max(1, round(size[0] * s)), max(1, round(size[1] * s))) for s in scales]

    def probability(self, source: Source, on_progress: Callable[[float], None]) -> np.ndarray:
        """uint8 (H, W), 0 to 255. ``on_progress`` gets each further share of the work."""
        sizes = self.sizes(source.size)
        pixels = [height * width for height, width in sizes]
        if max(pixels) > pixel_limit():
            raise FGOSError(
                f"{source.path} would be over the limit of {pixel_limit() / 1e6:g} megapixels "
                "once enlarged. Lower --scale, or raise --max-megapixels."
            )
        fused = np.zeros(source.size, np.uint8)
        for size in sizes:
            probability = predict_tiled(
                source.reader(size),
                size,
                self.runner,
                self.tile,
                overlap=round(min(self.tile) * OVERLAP_SHARE),
                batch=BATCH[self.device],
                on_pixels=lambda done: on_progress(done / sum(pixels)),
            )
            if size != sizes[0]:
                disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (REDUCED_MIN_WIDTH_PX,) * 2)
                probability = cv2.morphologyEx(probability, cv2.MORPH_OPEN, disc)
            np.maximum(fused, resize_image(probability, source.size), out=fused)
        source.clear_missing(fused)
        return fused
