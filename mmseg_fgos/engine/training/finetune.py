"""Fine-tuning on a user's own few labels, with scores before and after."""

import copy
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.config import Config

from fgos.data.layouts import Pair
from fgos.detection.detector import Detector
from fgos.io.masks import IGNORE
from fgos.scoring.counts import SKELETON_TOLERANCE, ImageCounts
from fgos.scoring.scores import summarise

from ...datasets.focus import held_band
from ...evaluation.threshold import source_curve
from ..builder import build_dataset
from ..checkpoint.files import (
    read_checkpoint,
    read_description,
    stored_description,
    write_checkpoint,
)
from ..checkpoint.photographs import mark
from ..config.edits import set_data
from ..config.nests import steps_of
from ..running.device import is_first_process
from ..running.work_folder import locked
from ..testing.as_predict import count_detection, detect_pairs
from .run import train

_SEARCHED = 30  # photographs in which the base model's mistakes are looked for
_POINTS = 32  # kept of each one's mistakes


@dataclass(frozen=True)
class FineTuning:
    """The outcome. ``before`` and ``after`` are as ``fgos predict --no-second-opinion`` scores.

    They are of ``held_out`` whole photographs or, if that is 0, of a band of each training
    photograph whose labels were withheld. They are empty where the model cannot predict.
    """

    checkpoint: Path
    trained_on: int
    held_out: int
    before: dict[str, float]
    after: dict[str, float]


def find_mistakes(mask: np.ndarray, label: np.ndarray) -> list[tuple[int, int]]:
    """Points of false or missed cracks in ``mask`` (H, W). Another width is no mistake."""
    near = np.ones((2 * SKELETON_TOLERANCE + 1,) * 2, np.uint8)
    found, crack = mask.astype(np.uint8), (label == 1).astype(np.uint8)
    wrong = (found > cv2.dilate(crack, near)) | (crack > cv2.dilate(found, near))
    points = np.argwhere(wrong & (label != IGNORE))
    return [(int(y), int(x)) for y, x in points[:: len(points) // _POINTS + 1]]


class _Judge:
    """Runs models over the folder, and scores them on what training does not see."""

    def __init__(self, dataset: Any) -> None:
        self.training: list[Pair] = dataset.pairs
        self.held_out: list[Pair] = dataset.contents.splits.get("val", [])
        self.mask_options = dataset.mask_options
        self.mistakes: list[tuple[str, list[tuple[int, int]]]] = []

    def count(self, detector: Detector, title: str, *, search: bool = False) -> list[ImageCounts]:
        """Count the held-out parts. With ``search``, also note the mistakes in the others."""
        scored = self.held_out or self.training
        searched = self.training[:: len(self.training) // (_SEARCHED + 1) + 1] if search else []
        counts, pairs = [], list(dict.fromkeys(scored + searched))
        for pair, found, label in detect_pairs(detector, pairs, self.mask_options, title):
            held = label
            if not self.held_out:
                band, held = held_band(label), np.full_like(label, IGNORE)
                held[band], label[band] = label[band], IGNORE
            if pair in scored:
                counts.append(count_detection(pair.image.stem, found, held))
            if pair in searched:
                self.mistakes.append((str(pair.image), find_mistakes(found.mask, label)))
        return counts


def _settle_threshold(best: Path, counts: list[ImageCounts], held_out: list[Pair]) -> bool:
    """Validate the threshold of a run that had no validation loop. Returns whether it moved."""
    curve = source_curve(counts, {pair.image.stem: pair.group for pair in held_out})
    checkpoint = read_checkpoint(best)
    description = stored_description(checkpoint, best) or {}
    meta, inherited = checkpoint["meta"], description["threshold"]
    if curve:
        description["validated_threshold"] = curve.threshold
    if curve and held_out:  # bands resemble the training data too much to overrule anything
        description["threshold"] = curve.instead_of(inherited)
    meta["description"] = json.dumps(description)
    validated = {*meta["photographs"]["val"], *(mark(pair.image) for pair in held_out)}
    meta["photographs"]["val"] = sorted(validated)
    write_checkpoint(checkpoint, best)
    return description["threshold"] != inherited


def fine_tune(cfg: Config, weights: Path, work_dir: str | Path, **options: Any) -> FineTuning:
    """Train ``weights`` on the folder that ``cfg`` names. ``options`` are those of ``train``."""
    # Formatting the points of the mistakes for the log would take many seconds.
    cfg = Config(copy.deepcopy(cfg).to_dict(), filename=cfg.filename, format_python_code=False)
    cfg.load_from = str(weights)
    set_data(cfg, hold_out="auto")
    judge = _Judge(build_dataset(cfg, "train"))
    if not judge.held_out:
        cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None
    described = stored_description(read_checkpoint(weights), weights) is not None
    scorable = described and judge.mask_options["num_classes"] == 2
    if scorable and not judge.held_out:
        pipeline = cfg.train_dataloader.dataset.pipeline
        pipeline.insert(
            pipeline.index(steps_of(pipeline, "LoadMask")[0]) + 1, dict(type="HoldBackBand")
        )

    def count(file: Path, title: str, search: bool = False) -> list[ImageCounts]:
        detector = Detector(file, second_opinion=False, device=options.get("device"))
        return judge.count(detector, title, search=search)

    with locked(work_dir):
        focus = steps_of(cfg.train_dataloader, "FocusCrop")
        before = count(weights, "Scoring the base model", bool(focus)) if scorable else []
        for step in focus:
            step["mistakes"] = judge.mistakes
        best, after = train(cfg, work_dir, **options), []
        if scorable and is_first_process():
            after = count(best, "Scoring the fine-tuned model")
            free = not cfg.get("val_dataloader") and "threshold" not in cfg.get("description", {})
            if (
                free
                and "threshold" in read_description(best)
                and _settle_threshold(best, after, judge.held_out)
            ):
                after = count(best, "Scoring at the new threshold")
    scores = [summarise(counts).metrics if counts else {} for counts in (before, after)]
    return FineTuning(best, len(judge.training), len(judge.held_out), *scores)
