"""What the photograph shows in the gap between two pieces of a crack."""

import cv2
import numpy as np

from .brightness import Brightness
from .stations import normals

STEPS = 24  # along a gap
LANE = 15  # samples across it; as many again on each side show the plain surface
# Any texture offers a darkest way. That through the gap must be this many times darker than
# those beside it, and darker than its surface by this share.
DARK_LEAD, DARK_SHARE = 1.6, 0.05
# A cover differs from the surface around both ends by this share of the brighter.
COVER_SHARE = 0.15


def _strips(
    brightness: Brightness, gaps: np.ndarray, width: np.ndarray, along: np.ndarray
) -> np.ndarray:
    """(N, len(along), 3 * LANE) grey levels across (N, 2, 2) gaps, which run from 0 to 1."""
    chord = gaps[:, 1] - gaps[:, 0]
    length = np.hypot(*chord.T).clip(min=1)
    spacing = np.maximum(np.maximum(width / 3, length / 50), 1)
    span = normals(chord) * (spacing / length)[:, None]
    xy = gaps[:, :1] + along[:, None] * chord[:, None]
    offsets = np.arange(3 * LANE) - 3 * LANE // 2
    grey = brightness.across(xy.reshape(-1, 2), np.repeat(span, along.size, axis=0), offsets)
    return grey.reshape(len(gaps), along.size, -1)


def _darkest_way(darkness: np.ndarray) -> np.ndarray:
    """(...) the mean along the darkest way down (..., steps, lane) strips, two aside a step."""
    total = darkness[..., 0, :]
    for step in range(1, darkness.shape[-2]):
        reached = cv2.dilate(total.reshape(-1, LANE), np.ones((1, 5), np.uint8))
        total = reached.reshape(total.shape) + darkness[..., step, :]
    return total.max(axis=-1) / darkness.shape[-2]


def shows_a_line(brightness: Brightness, gaps: np.ndarray, width: np.ndarray) -> np.ndarray:
    """bool (N,): whether a dark line runs through each of (N, 2, 2) gaps in cracks so wide."""
    grey = _strips(brightness, gaps, width, np.linspace(0.1, 0.9, STEPS))
    rows = grey.reshape(-1, 3 * LANE)
    # Dark against both sides, so that the edge of a shadow is no line.
    surface = cv2.morphologyEx(rows, cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))
    darkness = np.sqrt((surface - rows) / surface.clip(min=16))  # so no one pit decides
    lanes = darkness.reshape(len(gaps), STEPS, 3, LANE).transpose(2, 0, 1, 3)
    left, middle, right = _darkest_way(lanes) ** 2
    return (middle > DARK_SHARE) & (middle > DARK_LEAD * (left + right) / 2)


def is_covered(brightness: Brightness, gaps: np.ndarray, width: np.ndarray) -> np.ndarray:
    """bool (N,): whether something lies over most of each gap, as a tell-tale or a pipe does."""
    before, inside = np.linspace(-0.4, -0.1, 4), np.linspace(0.1, 0.9, STEPS)
    grey = _strips(brightness, gaps, width, np.concatenate([before, inside, 1 - before]))
    level = np.median(grey, axis=2)
    over = level[:, None, 4:-4]
    around = np.median(np.stack([level[:, :4], level[:, -4:]], axis=1), axis=2, keepdims=True)
    differs = abs(over - around) > COVER_SHARE * np.maximum(over, around)
    return differs.all(axis=1).mean(axis=1) >= 0.5
