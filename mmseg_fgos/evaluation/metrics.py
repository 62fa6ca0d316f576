"""The scores as MMEngine metrics. Ranks exchange per-image counts, never pixels."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmseg.registry import METRICS

from fgos.errors import FGOSError
from fgos.scoring.counts import ImageCounts, check_settings, count_image
from fgos.scoring.scores import AT_THRESHOLD, SWEPT, TOPOLOGICAL, summarise

from .outputs import check_out_format, save_map
from .threshold import SourceCurve, source_curve


@METRICS.register_module()
class CrackScores(BaseMetric):
    """Every score in one metric, for models with one, two or more output channels.

    Args:
        threshold: a pixel is crack where its probability is greater. With more than two
            classes the most likely class is taken instead.
        tolerance: in pixels, for ODS, ODS_pooled and OIS.
        topology: whether to give clDice, clIoU and Betti0Error, which take most of the time.
        output_dir: gets a 16-bit probability map ``<stem>.png`` for each image.
        keep_results: has no effect; MMSegmentation's ``test.py --out`` sets it.
        by_source: also give ``SourceIoU``, the mean crack IoU of the source photographs, and
            ``threshold``, where that peaks. For validation.
        out_format: "classes" saves class indices in place of the probabilities.

    Attributes:
        per_image, curve: on the main process after ``evaluate``, as in :class:`Scores`.
        source_curve, has_cracks: likewise; what a checkpoint and its threshold are chosen by.
        sources: each image's source photograph, by stem. ``AtomicCheckpointHook`` fills it.
    """

    default_prefix = ""
    reports: tuple[str, ...] = AT_THRESHOLD + SWEPT + TOPOLOGICAL

    def __init__(
        self,
        threshold: float = 0.5,
        tolerance: float = 0,
        topology: bool = True,
        output_dir: str | Path | None = None,
        keep_results: bool = False,
        collect_device: str = "cpu",
        prefix: str | None = None,
        by_source: bool = False,
        out_format: str = "probability",
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)
        check_settings(threshold, tolerance)
        check_out_format(out_format)
        self.threshold = threshold
        self.tolerance = tolerance
        self.topology = topology
        self.output_dir = output_dir
        self.by_source = by_source
        self.out_format = out_format
        self.sources: dict[str, str] = {}
        self.source_curve: SourceCurve | None = None
        self.has_cracks = True
        self.per_image: dict[str, list] = {}
        self.curve: dict[str, Any] = {}
        self._saved_from: dict[str, Path] = {}

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            image = Path(sample.get("img_path") or str(len(self.results)))
            if "gt_sem_seg" not in sample:
                raise FGOSError(f"{image} has no label to score against: load one in the pipeline.")
            probability, prediction, classes = self._read_output(sample)
            counts = count_image(
                probability,
                _plane(sample["gt_sem_seg"]["data"]),
                name=image.stem,
                threshold=self.threshold,
                tolerance=self.tolerance,
                sweep="ODS" in self.reports,
                topology=self.topology and "clDice" in self.reports,
                prediction=prediction,
                classes=classes,
                ignore_255=True,
            )
            self.results.append(counts)
            if self.output_dir is not None:
                values = probability
                if self.out_format == "classes":
                    values = probability > self.threshold if prediction is None else prediction
                self._save(Path(self.output_dir, f"{image.stem}.png"), image, values, sample)

    def compute_metrics(self, results: list[ImageCounts]) -> dict[str, float]:
        if not results:
            raise FGOSError("There are no images to score: the dataset is empty.")
        self.has_cracks = any(image.confusion[1:].any() for image in results)
        if not self.has_cracks:
            print_log(
                "No label holds a crack. If the masks are 0/255, load them with LoadMask: "
                "otherwise 255 means that a pixel is ignored.",
                logger="current",
                level=logging.WARNING,
            )
        scores = summarise(results, (self.dataset_meta or {}).get("classes", ()))
        self.per_image, self.curve = scores.per_image, scores.curve
        metrics = {
            name: value
            for name, value in scores.metrics.items()
            if ("IoU" if name.startswith("IoU_") else name) in self.reports
        }
        self.source_curve = curve = source_curve(results, self.sources)
        if self.by_source and curve:
            metrics.update(SourceIoU=curve.at(curve.threshold), threshold=curve.threshold)
        elif self.by_source:
            metrics.update(SourceIoU=scores.metrics["IoU"])  # no threshold can be chosen
        return metrics

    def _read_output(self, sample: dict) -> tuple[np.ndarray, np.ndarray | None, int]:
        """The probability of not being background, the classes if decided, and their number."""
        output = sample["seg_logits"]["data"].float()
        channels = len(output)
        if channels == 1:
            # Despite the name, MMSegmentation has already applied the sigmoid.
            return _plane(output), None, 2
        probability = _plane(output.softmax(0)[1:].sum(0).clamp(max=1))
        if channels == 2 and self.threshold != 0.5:
            return probability, None, 2
        # The model's own choice, as IoUMetric takes it: SegTTAModel merges this and not the logits.
        chosen = sample["pred_sem_seg"]["data"] if "pred_sem_seg" in sample else output.argmax(0)
        return probability, _plane(chosen), channels

    def _save(self, path: Path, image: Path, values: np.ndarray, sample: dict) -> None:
        first = self._saved_from.setdefault(image.stem, image)
        if first != image:
            raise FGOSError(f"{first} and {image} would both be saved as {path}. Rename one.")
        save_map(path, values, self.out_format, sample)


def _plane(data: torch.Tensor) -> np.ndarray:
    """(1, H, W) or (H, W) on any device, as an (H, W) array."""
    return (data[0] if data.ndim == 3 and len(data) == 1 else data).detach().cpu().numpy()


@METRICS.register_module()
class CrackMetric(CrackScores):
    """Precision, Recall, F1, IoU and mIoU, pooled over all pixels at the threshold."""

    reports = AT_THRESHOLD


@METRICS.register_module()
class ODSMetric(CrackScores):
    """mIoU_best, ODS, ODS_pooled and OIS, which pick their threshold on the scored set."""

    reports = SWEPT


@METRICS.register_module()
class ClDiceMetric(CrackScores):
    """clDice, clIoU and Betti0Error at the threshold."""

    reports = TOPOLOGICAL


def crack_scores_in(evaluator: Any) -> list[CrackScores]:
    return [metric for metric in evaluator.metrics if isinstance(metric, CrackScores)]
