"""Fine-tuning a probe on a user's own few labels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track

from fgos.data.layouts import Pair
from fgos.detection.probe import Probe
from fgos.detection.probe_reader import ProbeReader
from fgos.errors import FGOSError
from fgos.io.images import read_image
from fgos.io.masks import IGNORE, read_mask, size_mismatch

from ..datasets import CrackFolderDataset
from ..datasets.general_mix import crop, draw_scale
from ..datasets.surface_mix import SurfaceMixer, mark
from ..datasets.synthetic.camera import photograph
from ..datasets.synthetic.layers import as_scene
from ..models.mixed_labels import Mark
from .examples import SIDE_PX, Draw, Examples, encode
from .fitting import fit, score

EPOCHS, RATE = 5, 3e-4
HELD_SHARE = 0.15
# Generated scenes go in too, or a few photographs of one wall would erase all else it knew.
GENERATED_SHARE = 0.25

Scores = tuple[float, float]


class _Crops:
    """Gives each photograph's crops in turn, so that only one is in memory."""

    def __init__(self, pairs: Sequence[Pair], mask_options: dict, count: int) -> None:
        self.turns = iter([pairs[index * len(pairs) // count] for index in range(count)])
        self.mask_options = mask_options
        self.pair: Pair | None = None
        self.layers: list[np.ndarray] = []

    def __call__(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        if (pair := next(self.turns)) != self.pair:
            picture, mask = read_image(pair.image), read_mask(pair.mask, **self.mask_options)
            if picture.shape[:2] != mask.shape:
                raise FGOSError(size_mismatch(pair.image, picture.shape[:2], pair.mask, mask.shape))
            self.pair, self.layers = pair, [as_scene(picture, m) for m in (mask, mask == IGNORE)]
        scale = draw_scale(rng, 0.7, 1.4)
        scene, ignored = crop(rng, SIDE_PX, scale, *self.layers, focused=rng.random() < 0.5)
        marks = mark(scene[..., 3], "tight")
        marks[ignored[..., 3] > 127] = Mark.UNSCORED
        return photograph(rng, cv2.cvtColor(scene, cv2.COLOR_RGBA2RGB), rng.uniform(0, 0.8)), marks


def fine_tune_probe(
    base: Path, dataset: CrackFolderDataset, crops: int, dinov2: Path | None = None
) -> tuple[Probe, Scores, Scores]:
    """The new probe, and :func:`score` before and after on crops that it did not learn from."""
    reader, rng = ProbeReader(base, dinov2, progress=True), np.random.default_rng(0)
    network, console = reader.available(), Console(stderr=True)
    held = max(1, round(crops * HELD_SHARE))

    def examples(draw: Draw, count: int, title: str) -> Examples:
        return encode(
            draw, network, track(rng.spawn(count), title, console=console, transient=True)
        )

    def own(count: int) -> Examples:
        draw = _Crops(dataset.pairs, dataset.mask_options, count)
        return examples(draw, count, "Reading your photographs")

    learnt, scored = own(crops), own(held)
    generated = examples(
        SurfaceMixer({}, {}, SIDE_PX), int(crops * GENERATED_SHARE) + 1, "Drawing others"
    )
    mixed = Examples(*map(np.concatenate, zip(learnt, generated, strict=True)))
    probe = fit(reader.probe, mixed, EPOCHS, RATE)
    return probe, score(reader.probe, scored), score(probe, scored)
