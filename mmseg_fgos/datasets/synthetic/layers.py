"""What lies on a surface: cracks, stains and objects, ready to be laid over any picture."""

from typing import NamedTuple

import cv2
import numpy as np

from .fields import spread, to_bytes

UNIT_GAIN = 128


class Layer(NamedTuple):
    """Two uint8 (H, W, 4) arrays, so that a layer is small, and quick to warp and to apply.

    Attributes:
        shade: An RGB gain, where ``UNIT_GAIN`` changes nothing, and the crack label (0 or 255).
        paint: Premultiplied RGB and opacity of whatever hides the surface.
    """

    shade: np.ndarray | None = None
    paint: np.ndarray | None = None


def shading(gain: np.ndarray, label: np.ndarray | None = None) -> np.ndarray:
    """A layer's ``shade`` from a float32 (H, W) or (H, W, 3) gain and a boolean label."""
    gain = to_bytes(gain, UNIT_GAIN)
    crack = np.zeros(gain.shape[:2], np.uint8) if label is None else label.astype(np.uint8) * 255
    return cv2.merge([spread(gain) if gain.ndim == 2 else gain, crack])


def painting(picture: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """A layer's ``paint`` from a float32 colour or (H, W, 3) picture and an (H, W) opacity."""
    return cv2.merge([to_bytes(picture * spread(opacity)), to_bytes(opacity)])


def lay(scene: np.ndarray, layer: Layer) -> np.ndarray:
    """Apply ``layer`` to a scene: uint8 (H, W, 4), RGB and the crack label (0..255).

    Opaque paint hides the label along with the crack.
    """
    label = scene[..., 3]
    if layer.shade is not None:
        label = np.maximum(label, layer.shade[..., 3])
        scene = cv2.multiply(scene, layer.shade, scale=1 / UNIT_GAIN)
    if layer.paint is not None:
        clear = 255 - layer.paint[..., 3]
        label = label * (clear > 64)
        scene = cv2.add(cv2.multiply(scene, cv2.merge([clear] * 4), scale=1 / 255), layer.paint)
    scene[..., 3] = label
    return scene


def as_scene(picture: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """A scene from a uint8 (H, W, 3) picture and its 0/1 mask, if it has cracks."""
    label = np.zeros(picture.shape[:2], bool) if mask is None else mask == 1
    return np.dstack([picture, label.astype(np.uint8) * 255])
