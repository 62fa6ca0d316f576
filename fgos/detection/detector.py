"""A model, and the scales at which it looks at a photograph."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size, pixel_limit
from ..io.files import as_path, file_digest
from ..io.images import resize_image
from ..io.sources import Photograph, Source
from ..measurement.grouping import group_pieces
from ..measurement.pieces import pixels_by_piece, remove_specks
from .description import is_convolutional
from .joining import join_fragments
from .network import load_network
from .onnx_network import OnnxNetwork
from .second_opinion import RULES, SecondOpinion
from .shipped import NAMES, find_weights, is_shipped
from .tiling import LARGE_OVERLAP, Runner, large_tile, predict_tiled

DEFAULT_TILE = 256
OVERLAP_SHARE = 1 / 8
MAX_SCALE = 4
MIN_AREA_PX = 20
NON_COMMERCIAL = "non-commercial"
# A reduced copy draws a hairline several of its own large pixels wide, and would inflate its
# width. So it adds only what is at least this wide in it, and leaves the rest to the finest scale.
REDUCED_MIN_WIDTH_PX = 5
# Seen any smaller, a photograph has lost all but its widest cracks.
SMALLEST_WHOLE_SCALE = 0.25
# A CPU is fastest on what fits its cache; a GPU needs enough to keep it busy.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS, MAX_BATCH = 1 << 18, 1 << 21, 32

OnProgress = Callable[[float], None]
Asked = bool | str | Path | None


@dataclass
class Detection:
    """What was found in one picture. The arrays are (H, W), the picture's size."""

    probability: np.ndarray  # uint8, 0 to 255
    mask: np.ndarray  # bool
    doubtful: np.ndarray  # bool: what the second opinion took out of the mask
    scales: list[float]  # at which the network looked
    notes: list[str] = field(default_factory=list)
    # "used" (the line network and DINOv2), "lines only", "not needed" (nothing was detected),
    # "off", or "unavailable: " and why DINOv2 was, so that the line network judged alone
    second_opinion: str = "off"
    # int (B, 2, 2): the gaps across which pieces of the mask are one crack, as two (x, y) each
    bridges: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2), int))
    # uint8, from the second opinion: 1 to 255 on the mask and the doubtful, by how likely a crack
    belief: np.ndarray | None = None


def auto_scales(size: Size) -> tuple[float, ...]:
    """The default scales for a model that was trained on crops, and names none of its own.

    It knows cracks from about 1 to 30 px wide. Full resolution finds the hairlines, and a
    reduced copy, at little extra cost, brings the wide cracks of a large photograph into range.
    """
    reduced = max(0.25, 640 / max(size))
    return (1.0, reduced) if reduced < 0.7 else (1.0,)


def _pair(size: int | Sequence[int]) -> Size:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _checked_scales(scales: float | Sequence[float] | None) -> list[float] | None:
    if scales is None:
        return None
    try:
        values = np.array(scales, float).ravel().tolist()
    except (TypeError, ValueError):
        values = []
    if not (values and all(0 < scale <= MAX_SCALE for scale in values)):
        raise FGOSError(
            f"A scale must be above 0 and at most {MAX_SCALE}; 0.5 is half the resolution. "
            "The size of a pixel is given with --mm-per-px."
        )
    return sorted(set(values), reverse=True)


def _lender(weights: Path, description: dict[str, Any], asked: Asked) -> str | None:
    """The shipped model whose second opinion these weights get, if any.

    That is their own or their base's. Other weights, if asked, borrow one that adds no restriction.
    """
    if asked is False:
        return None
    base = weights.stem if is_shipped(weights) else description.get("second_opinion")
    if base in NAMES:
        return base
    if asked is None:
        return None
    return "general" if description.get("licence") == NON_COMMERCIAL else "open"


class Detector:
    """Finds the cracks in a picture: ``Detector()(rgb).mask``. Threads may share one.

    Args:
        weights: "general" (the default), "open", or a .onnx, .safetensors or .pth file. The last
            two kinds need torch.
        scales: the resolutions at which the network looks; by default, those that suit the model.
        threshold: the probability above which a pixel is crack; by default the model's own.
        device: "cpu", "cuda", "cuda:N" or "mps". By default ONNX files and the shipped models
            run on the CPU, and other weights on a CUDA GPU if there is one.
        config: the config of a checkpoint whose model has parts from another package.
        second_opinion: True, False or a probe's file. By default the shipped models have one,
            and so do their fine-tunes.
        dinov2: a folder that holds DINOv2, which is otherwise fetched once. With False, the second
            opinion is the line network's alone, and nothing is fetched.
        progress: show a bar while fetching it.
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        scales: float | Sequence[float] | None = None,
        threshold: float | None = None,
        *,
        device: str | None = None,
        config: str | Path | None = None,
        second_opinion: Asked = None,
        dinov2: str | Path | bool | None = None,
        progress: bool = False,
    ) -> None:
        self.scales = _checked_scales(scales)
        if threshold is not None and not 0 < threshold < 1:
            raise FGOSError(f"The threshold must lie between 0 and 1, and is {threshold}.")
        self.path = path = find_weights(weights)
        self.network = load_network(path, device, config)
        if self.network.classes > 2:
            raise FGOSError(f"{path} has several classes. Give a model of crack and background.")
        if self.network.description is None and not (threshold and self.scales):
            raise FGOSError(
                f"{path} does not say at what scale and threshold its model works. Export it "
                "again with `fgos export`, or give both --scale and --threshold."
            )
        self.device = self.network.device

        description = self.network.description or {}
        crop, whole = description.get("tile"), description.get("input_size")
        lender = _lender(path, description, second_opinion)
        self._plain_threshold = self.threshold = float(
            threshold or description.get("threshold") or 0.5
        )
        if lender and is_shipped(path) and not threshold:
            self.threshold = RULES[lender].threshold
        self.tile = self.network.size or _pair(crop or whole or DEFAULT_TILE)
        self.saw_whole_pictures = not crop and bool(whole)
        self.native = not crop and not whole
        self._any_tile = self.network.size is None and is_convolutional(description)
        # All that the mask depends on. A change here makes stored results compute again.
        self.settings: dict[str, Any] = {
            "weights": path.name,
            "weights_sha256": file_digest(path),
            "licence": description.get("licence"),
            "scale": self.scales or "auto",
            "threshold": self.threshold,
        }
        if isinstance(self.network, OnnxNetwork) and self.network.path != path:
            self.settings["onnx_sha256"] = file_digest(self.network.path)
        self._own_scales = _checked_scales(description.get("scales"))
        self._reduced_min_px = description.get("reduced_min_width_px") or REDUCED_MIN_WIDTH_PX
        self._max_gap_px = description.get("join_px")
        self.second_opinion: SecondOpinion | None = None
        if lender:
            probe = as_path(second_opinion) if isinstance(second_opinion, str | Path) else None
            self.second_opinion = opinion = SecondOpinion(lender, probe, dinov2, progress)
            for part, file in opinion.files.items():
                self.settings[f"{part}_sha256"] = file_digest(file)
            probe_terms = opinion.reader.probe.licence if opinion.reader else None
            restricted = lender == "general" or probe_terms == NON_COMMERCIAL
            if restricted and NON_COMMERCIAL not in (description.get("licence") or ""):
                self.settings["licence"] = NON_COMMERCIAL  # the stricter terms bind the result
        if config:
            described = json.dumps(description, sort_keys=True).encode()
            self.settings["config_sha256"] = hashlib.sha256(described).hexdigest()

    @cached_property
    def runner(self) -> Runner:
        """The bare network: uint8 (B, H, W, 3) RGB tiles to float32 (B, H, W) probability."""
        return self.network.run

    def sizes(self, size: Size) -> list[Size]:
        """The sizes at which the network sees a photograph, largest first."""
        if self.saw_whole_pictures and not self.scales:
            scale = math.sqrt(math.prod(self.tile) / math.prod(size))
            if scale < SMALLEST_WHOLE_SCALE:
                raise FGOSError(
                    f"{self.path.name} learnt from whole pictures of {self.tile[1]} × "
                    f"{self.tile[0]} px, and at that size a photograph of {size[1]} × {size[0]} "
                    "loses its cracks. Give --scale 1 to search it in tiles at full size, or "
                    f"--scale {scale:.2g} if the training pictures showed as much of the surface."
                )
            return [self.tile]
        scales = self.scales or self._own_scales or ((1.0,) if self.native else auto_scales(size))
        return [(max(1, round(size[0] * s)), max(1, round(size[1] * s))) for s in scales]

    def _look(self, source: Source, size: Size, on_pixels: OnProgress) -> np.ndarray:
        """uint8 probability of the picture as resized to ``size``."""
        if self._any_tile:
            tile, overlap = large_tile(size), LARGE_OVERLAP
        else:
            tile, overlap = self.tile, round(min(self.tile) * OVERLAP_SHARE)
        budget = CPU_BATCH_PIXELS if self.device == "cpu" else GPU_BATCH_PIXELS
        batch = min(max(1, budget // math.prod(tile)), MAX_BATCH)
        read_rows, workers = source.reader(size), self.network.workers
        return predict_tiled(read_rows, size, self.runner, tile, overlap, batch, on_pixels, workers)

    def probability(self, source: Source, on_progress: OnProgress | None = None) -> np.ndarray:
        """uint8 (H, W), 0 to 255: each pixel's highest crack probability over the scales.

        ``on_progress`` gets each further share of the work.
        """
        sizes = self.sizes(source.size)
        pixels = [math.prod(size) for size in sizes]
        limit = getattr(source, "max_pixels", None) or pixel_limit()  # a user's own source has none
        if max(pixels) > limit:
            raise FGOSError(
                f"{source.path} would be over the limit of {limit / 1e6:g} megapixels "
                "once enlarged. Lower --scale, or raise --max-megapixels."
            )

        def on_pixels(done: float) -> None:
            if on_progress:
                on_progress(done / sum(pixels))

        fused = resize_image(self._look(source, sizes[0], on_pixels), source.size)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (self._reduced_min_px,) * 2)
        for size in sizes[1:]:
            wide = cv2.morphologyEx(self._look(source, size, on_pixels), cv2.MORPH_OPEN, disc)
            np.maximum(fused, resize_image(wide, source.size), out=fused)
        source.clear_missing(fused)
        return fused

    def detect(
        self, source: Source, on_progress: OnProgress | None = None, min_area: int = MIN_AREA_PX
    ) -> Detection:
        """Find the cracks in an opened picture, less specks of under ``min_area`` pixels."""
        return self.interpret(source, self.probability(source, on_progress), min_area)

    def interpret(
        self, source: Source, probability: np.ndarray, min_area: int = MIN_AREA_PX
    ) -> Detection:
        """All that ``detect`` does after the network has looked."""
        mask = remove_specks(probability > math.floor(255 * self.threshold), min_area)
        sizes = self.sizes(source.size)
        scales = [round(math.sqrt(math.prod(size) / mask.size), 3) for size in sizes]
        if self._max_gap_px:
            mask = join_fragments(mask, source, self._max_gap_px / min(scales[0], 1))
        found = Detection(probability, mask, np.zeros(mask.shape, bool), scales)
        if not self.second_opinion:
            found.bridges = group_pieces(mask, source).bridges
        elif not mask.any():
            found.second_opinion = "not needed"
        else:
            opinion = self.second_opinion(source, sizes[0], mask, min_area)
            found.mask, found.bridges, found.belief, found.second_opinion = opinion
            found.doubtful = mask ^ found.mask
            self._forget_faint(found.doubtful, probability, opinion.belief)
        return found

    def _forget_faint(
        self, doubtful: np.ndarray, probability: np.ndarray, belief: np.ndarray
    ) -> None:
        """Drop what only a lowered threshold let in, unless the second opinion leans towards it."""
        y, x, piece = pixels_by_piece(doubtful)
        plain = probability[y, x] > math.floor(255 * self._plain_threshold)
        doubtful[y, x] = stays = (np.bincount(piece, plain | (belief[y, x] > 128)) > 0)[piece]
        belief[y, x] *= stays

    def __call__(self, rgb: Any, min_area: int = MIN_AREA_PX) -> Detection:
        """Find the cracks in an array: (H, W, 3) RGB, or grey, or with alpha, of any depth."""
        source = Photograph.from_array(rgb)
        detection = self.detect(source, min_area=min_area)
        detection.notes = [*source.notes, *detection.notes]
        return detection
