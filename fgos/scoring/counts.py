"""Reduce one prediction and its label to a few counts, from which every score follows."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.masks import IGNORE

SKELETON_TOLERANCE = 4  # px, as OmniCrack30k defines clIoU
# float32 like the probabilities, so that grey 51 / 255 equals 0.2 and does not exceed it.
SWEEP = (np.arange(100) / 100).astype(np.float32)


@dataclass(frozen=True)
class Sweep:
    """Pixel counts of one image at each threshold of ``SWEEP``; arrays are (100,)."""

    predicted: np.ndarray
    hits: np.ndarray
    right: np.ndarray  # predicted pixels within the tolerance of the label
    found: np.ndarray  # labelled pixels within the tolerance of the prediction
    labelled: int
    pixels: int


@dataclass(frozen=True)
class Topology:
    """How the centrelines and components of one image agree. Counts are skeleton pixels."""

    cldice: float
    matched: int
    missed: int
    spurious: int
    component_error: int


@dataclass(frozen=True)
class ImageCounts:
    name: str
    confusion: np.ndarray  # (classes, classes): rows are labels, columns predictions
    sweep: Sweep | None
    topology: Topology | None


def check_settings(threshold: float, tolerance: float) -> None:
    if not 0 <= threshold <= 1:
        raise FGOSError(f"The threshold is a probability from 0 to 1, not {threshold}.")
    if not 0 <= tolerance <= 100:
        raise FGOSError(f"The tolerance is a distance from 0 to 100 pixels, not {tolerance}.")


def sweep_level(probability: np.ndarray) -> np.ndarray:
    """How many thresholds of the sweep each probability exceeds: uint8 from 0 to 100."""
    return np.searchsorted(SWEEP, np.asarray(probability, np.float32)).astype(np.uint8)


def count_image(
    probability: Any,
    label: Any,
    *,
    name: str = "",
    threshold: float = 0.5,
    tolerance: float = 0,
    sweep: bool = True,
    topology: bool = True,
    prediction: Any = None,
    classes: int = 2,
    ignore_255: bool = False,
) -> ImageCounts:
    """Count one image, given as arrays or tensors. Leading axes of length 1 are dropped.

    Args:
        probability: (H, W), that a pixel is not background.
        label: (H, W) class indices, with 0 for background and 255 for ignored pixels.
        tolerance: in pixels, for ODS, ODS_pooled and OIS.
        prediction: (H, W) class indices, in place of ``probability > threshold``.
        ignore_255: a label of only 0 and 255 is meant: it is crack-free, and partly unlabelled.
    """
    check_settings(threshold, tolerance)
    probability, label = _as_array(probability).astype(np.float32, copy=False), _as_array(label)
    where = f"{name}: " if name else ""
    if probability.ndim != 2 or not probability.size or probability.shape != label.shape:
        raise FGOSError(
            f"{where}the prediction has shape {probability.shape} and the label {label.shape}. "
            "Both must be (height, width), and the same."
        )
    if not (probability.min() >= 0 and probability.max() <= 1):
        raise FGOSError(
            f"{where}the prediction holds NaN or values outside 0 to 1. Score probabilities, not "
            "logits; if training diverged, lower the learning rate."
        )
    prediction = (
        probability > np.float32(threshold) if prediction is None else _as_array(prediction)
    )
    if prediction.shape != label.shape:
        raise FGOSError(f"{where}prediction has shape {prediction.shape}, not {label.shape}.")

    valid = label != IGNORE
    truth = _as_indices(label[valid], classes, f"{where}the label")
    if not (ignore_255 or truth.any() or valid.all()):
        raise FGOSError(
            f"{where}the label holds only 0 and {IGNORE}, which means unlabelled, so it has no "
            "crack. If 255 is crack, pass label > 0; if it is unlabelled, pass ignore_255=True."
        )
    predicted = _as_indices(prediction[valid], classes, f"{where}the prediction")
    cells = np.bincount(truth * classes + predicted, minlength=classes**2)
    crack = valid & (label > 0)
    return ImageCounts(
        name,
        cells.reshape(classes, classes),
        _count_sweep(probability, crack, valid, tolerance) if sweep else None,
        _count_topology(valid & (prediction > 0), crack) if topology else None,
    )


def _as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a tensor; NumPy has no bfloat16
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    array = np.asarray(values)
    while array.ndim > 2 and len(array) == 1:
        array = array[0]
    return array


def _as_indices(values: np.ndarray, classes: int, what: str) -> np.ndarray:
    if values.dtype.kind == "f" and (values != np.round(values)).any():
        raise FGOSError(f"{what} holds fractions or NaN. Give class indices, such as values > 0.5.")
    if values.size and not 0 <= values.min() <= values.max() < classes:
        raise FGOSError(
            f"{what} holds values from {values.min()} to {values.max()}, but there are "
            f"{classes} classes. Number the classes from 0, and mark ignored pixels {IGNORE}."
        )
    return values.astype(np.intp)


def _dilate(values: np.ndarray, radius: float) -> np.ndarray:
    """The largest of the uint8 ``values`` within a Euclidean ``radius`` of each pixel."""
    offsets = np.arange(-int(radius), int(radius) + 1)
    disk = offsets[:, None] ** 2 + offsets**2 <= radius**2
    return cv2.dilate(values.astype(np.uint8), disk.astype(np.uint8))


def _above_each_threshold(levels: np.ndarray) -> np.ndarray:
    histogram = np.bincount(levels.ravel(), minlength=len(SWEEP) + 1)
    return levels.size - np.cumsum(histogram)[:-1]


def _count_sweep(
    probability: np.ndarray, crack: np.ndarray, valid: np.ndarray, tolerance: float
) -> Sweep:
    level = sweep_level(probability) * valid
    hits = right = found = _above_each_threshold(level[crack])
    if tolerance >= 1:
        right = _above_each_threshold(level[_dilate(crack, tolerance) > 0])
        found = _above_each_threshold(_dilate(level, tolerance)[crack])
    predicted = _above_each_threshold(level)
    return Sweep(predicted, hits, right, found, int(crack.sum()), int(valid.sum()))


def _count_topology(predicted: np.ndarray, crack: np.ndarray) -> Topology:
    from skimage.morphology import skeletonize

    if not (predicted.any() or crack.any()):
        return Topology(100.0, 0, 0, 0, 0)
    predicted_line, crack_line = skeletonize(predicted), skeletonize(crack)
    precision = crack[predicted_line].sum() / max(predicted_line.sum(), 1)
    recall = predicted[crack_line].sum() / max(crack_line.sum(), 1)
    matched = np.count_nonzero(_dilate(predicted_line, SKELETON_TOLERANCE)[crack_line])
    supported = np.count_nonzero(_dilate(crack_line, SKELETON_TOLERANCE)[predicted_line])
    return Topology(
        cldice=float(200 * precision * recall / (precision + recall)) if precision else 0.0,
        matched=int(matched),
        missed=int(crack_line.sum() - matched),
        spurious=int(predicted_line.sum() - supported),
        component_error=abs(_components(predicted) - _components(crack)),
    )


def _components(mask: np.ndarray) -> int:
    return cv2.connectedComponents(mask.astype(np.uint8), connectivity=8)[0] - 1
