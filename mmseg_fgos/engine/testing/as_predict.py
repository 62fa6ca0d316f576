"""Scoring what ``fgos predict`` finds: its tiles, scales, threshold and second opinion."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.logging import print_log
from rich.console import Console
from rich.progress import track

from fgos.data.layouts import Pair
from fgos.detection.detector import Detection, Detector
from fgos.errors import FGOSError
from fgos.io.images import read_image
from fgos.io.masks import read_mask, size_mismatch
from fgos.io.sources import open_source
from fgos.scoring.counts import ImageCounts, count_image
from fgos.scoring.scores import SWEPT, summarise

from ...datasets.check import quick_check
from ...evaluation.outputs import check_out_format, save_map
from ..builder import build_dataset
from ..checkpoint.files import read_checkpoint
from ..checkpoint.photographs import find_seen, pairs_of, parts_of, stored_marks
from ..running.device import under_torchrun
from ..running.hooks.pictures import draw_result, save_picture
from ..running.work_folder import make_folder
from .results import Result, write_result
from .scoring import describe_test, prepare_outputs


def detect_pairs(
    detector: Detector, pairs: list[Pair], mask_options: dict[str, Any], title: str
) -> Iterator[tuple[Pair, Detection, np.ndarray]]:
    """Yield each pair with what is detected in its photograph, and with its label (H, W)."""
    console = Console(stderr=True)
    for pair in track(
        pairs, title, console=console, transient=True, disable=not console.is_terminal
    ):
        label = read_mask(pair.mask, **mask_options)
        with open_source(pair.image) as source:
            if source.size != label.shape:
                raise FGOSError(size_mismatch(pair.image, source.size, pair.mask, label.shape))
            yield pair, detector.detect(source), label


def count_detection(name: str, found: Detection, label: np.ndarray) -> ImageCounts:
    probability = found.probability / np.float32(255)
    return count_image(probability, label, name=name, prediction=found.mask, ignore_255=True)


def test_as_predict(
    cfg: Config,
    weights: Path,
    detector: Detector,
    work_dir: str | Path,
    *,
    split: str = "test",
    out: str | Path | None = None,
    show_dir: str | Path | None = None,
    out_format: str | None = None,
) -> Result:
    """Like ``test``, for a ``detector`` of these ``weights``. ``cfg`` gives only the data."""
    if under_torchrun():
        raise FGOSError("--as-predict runs in one process. Use fgos test, without torchrun.")
    check_out_format(out_format := out_format or "probability")
    dataset = build_dataset(cfg, split)
    prepare_outputs(dataset, out, show_dir)
    make_folder(work_dir)
    for part in parts_of(dataset):
        if not hasattr(part, "mask_options"):
            raise FGOSError("--as-predict needs a folder of photographs and masks. Give --data.")
        part.pipeline.transforms = []  # which the check would hold the masks against
    quick_check(dataset, training=False)
    meta = {} if weights.suffix == ".onnx" else read_checkpoint(weights)["meta"]
    seen, leak = find_seen(pairs_of(dataset), stored_marks(meta), split)
    if leak:
        print_log(leak, "current", level=logging.WARNING)

    counts, opinions = [], set()
    for part in parts_of(dataset):
        for pair, found, label in detect_pairs(detector, part.pairs, part.mask_options, "Testing"):
            counts.append(count_detection(pair.image.stem, found, label))
            opinions.add(found.second_opinion)
            name, files = (
                f"{pair.image.stem}.png",
                dict(img_path=pair.image, seg_map_path=pair.mask),
            )
            if out is not None:
                values = found.mask if out_format == "classes" else found.probability / 255
                save_map(Path(out, name).expanduser(), values, out_format, files)
            if show_dir is not None:
                picture = draw_result(read_image(pair.image), found.mask, label)
                save_picture(Path(show_dir, name).expanduser(), picture, files)
    scores = summarise(counts)
    result = {
        **describe_test(dataset, weights, split),
        # The swept scores would be of the probabilities, before any piece is dropped or joined.
        "metrics": {name: x for name, x in scores.metrics.items() if name not in SWEPT},
        "threshold": detector.threshold,
        "resolution": "predict",
        "tta": False,
        "second_opinion": "; ".join(sorted(opinions)),
        "seen_in_training": seen,
        "per_image": {name: x for name, x in scores.per_image.items() if name not in SWEPT},
    }
    write_result(work_dir, result)
    return result
