"""Training augmentation: one warp for the photograph and its mask, then colour."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from fgos.errors import FGOSError
from fgos.io.decoding import Size
from fgos.io.images import resize_image
from fgos.io.masks import IGNORE, from_coverage, to_coverage

from .transforms import as_size

Range = tuple[float, float]


class _Level(NamedTuple):
    """A photograph and its labels' coverage, shrunk to just above the scale that is drawn."""

    image: np.ndarray
    planes: dict[int, np.ndarray]


@TRANSFORMS.register_module()
class CrackAugment(BaseTransform):
    """Resize or crop, zoom, flip, rotate and recolour. The defaults are the paper's recipe.

    What falls outside the photograph is labelled 255. Randomness comes from ``np.random``.

    Args:
        size: (H, W) of the output.
        crop: cut a random window at the photograph's own resolution, instead of resizing it.
        scale_range: bounds of a log-uniform zoom on top of that.
        flip: mirror each axis, half of the time.
        quarter_turns: turn by a random multiple of 90 degrees.
        rotate: half of the time, rotate by up to this many degrees either way.
        photometric: change brightness, contrast, gamma, saturation and hue, each half of the
            time, by default as far as MMSegmentation's ``PhotoMetricDistortion`` does.
        contrast_range: bounds of the factor on the grey levels.
        gamma_range: bounds of a log-uniform exponent on the grey levels.
    """

    def __init__(
        self,
        size: Size = (256, 256),
        crop: bool = False,
        scale_range: Range = (1.0, 1.0),
        flip: bool = True,
        quarter_turns: bool = False,
        rotate: float = 15.0,
        photometric: bool = True,
        contrast_range: Range = (0.5, 1.5),
        gamma_range: Range = (1.0, 1.0),
    ) -> None:
        for low, high in (scale_range, contrast_range, gamma_range):
            if not 0 < low <= high:
                raise FGOSError(f"CrackAugment: a range needs 0 < low <= high, not {low, high}.")
        self.size = as_size(size)
        self.crop = crop
        self.scale_range = scale_range
        self.flip = flip
        self.quarter_turns = quarter_turns
        self.rotate = rotate
        self.photometric = photometric
        self.contrast_range = contrast_range
        self.gamma_range = gamma_range

    def prepare(self, results: dict) -> dict:
        """Swap the image and mask for every shrunk copy that ``transform`` may ask for.

        This is the slow part, and it is not random, so a dataset can keep its result.
        """
        image, planes = results.pop("img"), to_coverage(results.pop("gt_seg_map"))
        native = image.shape[:2]
        low, high = map(_half_octave, self.scale_range)
        sizes = {self._level_size(native, step) for step in range(low, high + 1)}
        results["levels"] = native, {size: _shrink(image, planes, size) for size in sizes}
        return results

    def transform(self, results: dict) -> dict:
        zoom = _log_uniform(*self.scale_range)
        native, levels = (
            results.pop("levels") if "levels" in results else (results["img"].shape[:2], None)
        )
        size = self._level_size(native, _half_octave(zoom))
        if levels:
            level = levels[size]
        else:
            level = _shrink(results["img"], to_coverage(results["gt_seg_map"]), size)
        matrix = self._draw_matrix(size, np.multiply(native if self.crop else self.size, zoom))

        whole_pixels = (matrix == matrix.round()).all()  # as for half the samples, by default
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if whole_pixels else cv2.INTER_LINEAR)

        def warp(array: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
            return cv2.warpAffine(array, matrix, self.size[::-1], flags=flags, borderMode=border)

        # The image is mirrored at its edge, since a flat fill would draw a crack-like line there.
        inside = self._stays_inside(matrix, size)
        image = warp(level.image, cv2.BORDER_REPLICATE if inside else cv2.BORDER_REFLECT)
        mask = from_coverage(level.planes, self.size, warp)
        if not inside:
            mask[warp(np.full(size, 255, np.uint8), cv2.BORDER_CONSTANT) <= 127] = IGNORE
        image = self._recolour(image) if self.photometric else image
        results.update(img=image, gt_seg_map=mask, img_shape=self.size)
        return results

    def _level_size(self, native: Size, step: int) -> Size:
        height, width = (
            min(own, max(1, round(side * 2 ** (step / 2))))
            for own, side in zip(native, native if self.crop else self.size, strict=True)
        )
        return height, width

    def _draw_matrix(self, source: Size, zoomed: np.ndarray) -> np.ndarray:
        """The (2, 3) map from output to source pixels; ``zoomed`` is the source's new (H, W)."""
        output, extent = np.array(self.size[::-1]), zoomed[::-1]
        turn = np.diag(np.where(np.random.rand(2) < 0.5, -1.0, 1.0)) if self.flip else np.eye(2)
        if self.quarter_turns:
            turn = turn @ np.linalg.matrix_power([[0, -1], [1, 0]], np.random.randint(4))
        window = np.abs(turn) @ output
        # A whole-pixel corner keeps a plain crop as sharp as the photograph.
        slack = np.trunc(extent - window)
        corner = np.sign(slack) * np.floor(np.random.rand(2) * (np.abs(slack) + 1))
        if self.rotate and _coin():
            angle = math.radians(np.random.uniform(-self.rotate, self.rotate))
            turn = turn @ [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
        scale = source[::-1] / extent
        shift = (corner + window / 2 - turn @ ((output - 1) / 2)) * scale - 0.5
        return np.column_stack([turn * scale[:, None], shift])

    def _stays_inside(self, matrix: np.ndarray, source: Size) -> bool:
        bottom, right = self.size[0] - 1, self.size[1] - 1
        x, y = matrix @ [[0, right, 0, right], [0, 0, bottom, bottom], [1, 1, 1, 1]]
        return min(*x, *y) >= -0.5 and max(x) <= source[1] - 0.5 and max(y) <= source[0] - 0.5

    def _recolour(self, image: np.ndarray) -> np.ndarray:
        levels = np.arange(256.0)
        tone = levels
        if _coin():
            tone = 255 * (tone / 255) ** _log_uniform(*self.gamma_range)
        if _coin():
            tone = np.clip(tone + np.random.uniform(-32, 32), 0, 255)
        if _coin():
            tone = tone * np.random.uniform(*self.contrast_range)
        if tone is not levels:
            image = cv2.LUT(image, _bytes(tone))

        saturation = np.random.uniform(0.5, 1.5) if _coin() else 1
        hue = np.random.randint(-18, 19) if _coin() else 0  # OpenCV's circle has 180 steps
        if saturation == 1 and hue == 0:
            return image
        table = _bytes(np.dstack([(levels + hue) % 180, levels * saturation, levels]))
        hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), table)
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)


def _shrink(image: np.ndarray, planes: dict[int, np.ndarray], size: Size) -> _Level:
    shrunk = {label: resize_image(plane, size) for label, plane in planes.items()}
    return _Level(resize_image(image, size), shrunk)


def _half_octave(zoom: float) -> int:
    """A bilinear warp does not antialias, so it is left at most a factor of 1.41 to shrink by."""
    return math.ceil(2 * math.log2(zoom) - 1e-9)


def _log_uniform(low: float, high: float) -> float:
    return min(high, low * (high / low) ** np.random.rand())


def _coin() -> bool:
    return np.random.rand() < 0.5


def _bytes(levels: np.ndarray) -> np.ndarray:
    return levels.clip(0, 255).round().astype(np.uint8)
