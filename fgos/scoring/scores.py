"""From per-image counts to the named scores, which are percentages except Betti0Error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import FGOSError
from .counts import ImageCounts, Sweep, Topology

AT_THRESHOLD = ("Precision", "Recall", "F1", "IoU", "mIoU")
SWEPT = ("mIoU_best", "ODS", "ODS_pooled", "OIS")
TOPOLOGICAL = ("clDice", "clIoU", "Betti0Error")
METRIC_NAMES = AT_THRESHOLD + SWEPT + TOPOLOGICAL
_IMAGE_MEANS = ("mIoU_best", "ODS", "OIS", "clDice", "Betti0Error")


@dataclass(frozen=True)
class Scores:
    """The scores of a set of images. All three parts can be written as JSON.

    Attributes:
        metrics: each score by name.
        per_image: one list a key, with an entry for each image: ``name``, ``confusion``
            (flattened, rows are labels), ``skeleton`` (matched, missed and spurious pixels) and
            the image's own term of each score that is a mean over images.
        curve: pooled ``precision`` and ``recall`` at the thresholds 0.00, 0.01, ..., 0.99, and
            ``best_threshold``, where each swept score peaks. Empty without a sweep.
    """

    metrics: dict[str, float]
    per_image: dict[str, list]
    curve: dict[str, Any]


def summarise(images: Sequence[ImageCounts], class_names: Sequence[str] = ()) -> Scores:
    """Score a non-empty set. With more than two ``class_names``, each also gets its own IoU."""
    if not images:
        raise FGOSError("There are no images to score.")
    confusion = np.stack([image.confusion for image in images])
    columns = {"confusion": confusion.reshape(len(images), -1)}
    extra: dict[str, float] = {}
    curve: dict[str, Any] = {}
    if sweeps := [image.sweep for image in images if image.sweep]:
        swept, extra["ODS_pooled"], curve = _summarise_sweeps(sweeps)
        columns |= swept
    if topologies := [image.topology for image in images if image.topology]:
        columns |= _topology_columns(topologies)

    found = extra | weighted_scores(columns, np.ones(len(images)))
    metrics = {name: float(found[name]) for name in METRIC_NAMES if name in found}
    if len(class_names) == confusion.shape[1] > 2:
        hits, predicted, labelled = _margins(confusion.sum(0))
        for name, hit, union in zip(class_names, hits, predicted + labelled - hits, strict=True):
            if union:
                metrics[f"IoU_{name}"] = float(100 * hit / union)
    per_image = {key: values.round(3).tolist() for key, values in columns.items()}
    return Scores(metrics, {"name": [image.name for image in images], **per_image}, curve)


def weighted_scores(per_image: Mapping[str, Any], weights: np.ndarray) -> dict[str, np.ndarray]:
    """The scores, each (...), with the images counted ``weights`` (..., images) times."""
    cells = weights @ np.asarray(per_image["confusion"], float)
    classes = round(cells.shape[-1] ** 0.5)
    scores = _confusion_scores(cells.reshape(*cells.shape[:-1], classes, classes))
    if "skeleton" in per_image:
        skeleton = weights @ np.asarray(per_image["skeleton"], float)
        scores["clIoU"] = _percent(skeleton[..., 0], skeleton.sum(-1))
    for name in _IMAGE_MEANS:
        if name in per_image:
            scores[name] = weights @ np.asarray(per_image[name], float) / weights.sum(-1)
    return scores


def _percent(part: Any, whole: Any, if_empty: Any = 100.0) -> np.ndarray:
    return np.where(whole > 0, 100 * part / np.where(whole > 0, whole, 1), if_empty)


def _precision_recall_f1(
    right: Any, predicted: Any, found: Any, labelled: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    both_empty = 100.0 * (predicted + labelled == 0)
    precision = _percent(right, predicted, both_empty)
    recall = _percent(found, labelled, both_empty)
    return precision, recall, _percent(precision * recall / 50, precision + recall, 0.0)


def _margins(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hits, predicted and labelled pixels of each class."""
    return confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-2), confusion.sum(-1)


def _confusion_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    hits, predicted, labelled = _margins(confusion)
    iou = _percent(hits, predicted + labelled - hits)
    present = predicted + labelled > 0

    def class_mean(values: np.ndarray, first: int) -> np.ndarray:
        # As IoUMetric does, leave out a class that is neither labelled nor predicted.
        return _percent((values * present)[..., first:].sum(-1) / 100, present[..., first:].sum(-1))

    crack = (*_precision_recall_f1(hits, predicted, hits, labelled), iou)
    scores = {
        name: class_mean(values, 1) for name, values in zip(AT_THRESHOLD, crack, strict=False)
    }
    return scores | {"mIoU": class_mean(iou, 0)}


def _summarise_sweeps(
    sweeps: Sequence[Sweep],
) -> tuple[dict[str, np.ndarray], float, dict[str, Any]]:
    """The per-image columns, ODS_pooled and the curve."""
    predicted, hits, right, found, labelled, pixels = (
        np.array([getattr(sweep, key) for sweep in sweeps]).reshape(len(sweeps), -1)
        for key in ("predicted", "hits", "right", "found", "labelled", "pixels")
    )
    union = predicted + labelled - hits
    miou = (_percent(hits, union) + _percent(pixels - union, pixels - hits)) / 2
    counts = (right, predicted, found, labelled)
    f1 = _precision_recall_f1(*counts)[2]
    precision, recall, pooled = _precision_recall_f1(*(count.sum(0) for count in counts))
    best = {
        "mIoU_best": int(miou.mean(0).argmax()),
        "ODS": int(f1.mean(0).argmax()),
        "ODS_pooled": int(pooled.argmax()),
    }
    columns = {"mIoU_best": miou[:, best["mIoU_best"]], "ODS": f1[:, best["ODS"]], "OIS": f1.max(1)}
    curve = {
        "precision": precision.round(2).tolist(),
        "recall": recall.round(2).tolist(),
        "best_threshold": {name: index / 100 for name, index in best.items()},
    }
    return columns, float(pooled.max()), curve


def _topology_columns(topologies: Sequence[Topology]) -> dict[str, np.ndarray]:
    return {
        "clDice": np.array([each.cldice for each in topologies]),
        "skeleton": np.array([(each.matched, each.missed, each.spurious) for each in topologies]),
        "Betti0Error": np.array([each.component_error for each in topologies]),
    }
