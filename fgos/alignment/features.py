"""What a photograph is recognised by: a small copy, and its SIFT keypoints."""

from dataclasses import dataclass

import cv2
import numpy as np

SMALL_SIDE_PX = 1200
KEYPOINTS = 3000
SPREAD_CELLS = 8


@dataclass(frozen=True)
class Features:
    shape: tuple[int, int]  # (H, W) of the photograph
    jpeg: np.ndarray  # the small copy, compressed so that a thousand fit in memory
    points: np.ndarray  # (N, 2) px of the photograph; any first few are spread all over it
    descriptors: np.ndarray  # uint8 (N, 128)
    cracks: np.ndarray  # (M, 2) px of the photograph, on its cracks

    @property
    def reduction(self) -> float:
        """Pixels of the small copy to one of the photograph."""
        return min(1.0, SMALL_SIDE_PX / max(self.shape))

    def small(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_GRAYSCALE))


def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def texture(grey: np.ndarray) -> np.ndarray:
    """float32 (H, W) from -1 to 1: the fine pattern of the surface, whatever the light.

    Strong lines are clipped, so that the joints of one wall do not pass for those of another.
    """
    log = np.log(grey.astype(np.float32) + 12)
    detail = smooth(log, 0.8) - smooth(log, 3)
    typical = np.exp(smooth(np.log(np.abs(detail) + 1e-3), 5))
    return np.tanh(detail / (3 * typical))


def _spread(points: np.ndarray, strength: np.ndarray, side: int) -> np.ndarray:
    """An order that takes the strongest keypoint of every cell, then the second, and so on."""
    cell = (points * SPREAD_CELLS / side).astype(int) @ (1, SPREAD_CELLS)
    order = np.lexsort((-strength, cell))
    rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    return order[np.argsort(rank, kind="stable")]


def describe(rgb: np.ndarray, cracks: np.ndarray) -> Features:
    """The features of a uint8 (H, W, 3) photograph with (M, 2) points on its cracks."""
    height, width = rgb.shape[:2]
    reduction = min(1.0, SMALL_SIDE_PX / max(height, width))
    size = max(1, round(width * reduction)), max(1, round(height * reduction))
    small = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)

    log = np.log(small.astype(np.float32) + 12)
    detail = log - smooth(log, 12)
    even = np.tanh(detail / (4 * smooth(np.abs(detail), 12) + 0.02))
    sift = cv2.SIFT.create(4 * KEYPOINTS, contrastThreshold=0.03, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute((128 + 127 * even).astype(np.uint8), None)
    if descriptors is None:
        descriptors = np.zeros((0, 128), np.float32)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    # Large keypoints outlast blur and distance, and the smallest are mostly noise.
    strength = np.array([keypoint.response * keypoint.size for keypoint in keypoints])
    keep = _spread(points, strength, max(size))[:KEYPOINTS]
    # RootSIFT: distances between square roots compare histograms better.
    roots = np.sqrt(descriptors[keep] / (descriptors[keep].sum(axis=1, keepdims=True) + 1))
    return Features(
        (height, width),
        cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 95))[1],
        (points[keep] + 0.5) / reduction - 0.5,
        (512 * roots).clip(0, 255).astype(np.uint8),
        cracks.astype(np.float32),
    )
