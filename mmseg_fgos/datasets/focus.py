"""Making the most of a few large photographs: where to crop, and what to hold back."""

from collections.abc import Sequence

import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from fgos.io.decoding import Size
from fgos.io.images import resize_image
from fgos.io.masks import IGNORE, resize_mask

from .transforms import as_size

BANDS = 6
_MARGIN = 1.5  # of the window over the crop: room to zoom and turn, and to lie off centre
_REDUCTION = (1.5, 4.0)  # as in the reduced copy that prediction makes of a large photograph


def _cracks(label: np.ndarray) -> np.ndarray:
    return (label > 0) & (label != IGNORE)


def held_band(label: np.ndarray) -> tuple[slice, slice]:
    """The sixth of a label (H, W), across or down, that holds nearest a sixth of its cracks."""
    crack, bands = _cracks(label), []
    for number in sorted(range(BANDS), key=lambda n: min(n, BANDS - 1 - n)):  # the edges first
        rows, columns = (slice(s * number // BANDS, s * (number + 1) // BANDS) for s in label.shape)
        bands += [(rows, slice(None)), (slice(None), columns)]
    fair = np.count_nonzero(crack) / BANDS
    return min(bands, key=lambda band: abs(np.count_nonzero(crack[band]) - fair))


@TRANSFORMS.register_module()
class HoldBackBand(BaseTransform):
    """Mark ``held_band`` as unlabelled, so that it can be scored where no photograph is spare."""

    def __init__(self) -> None:
        self._bands: dict[str, tuple[slice, slice]] = {}

    def transform(self, results: dict) -> dict:
        path, label = str(results["seg_map_path"]), results["gt_seg_map"]
        if path not in self._bands:
            self._bands[path] = held_band(label)
        label[self._bands[path]] = IGNORE
        return results


@TRANSFORMS.register_module()
class FocusCrop(BaseTransform):
    """Cut out a window, for ``CrackAugment`` to crop from, where there is most to learn.

    Most of a large photograph is sound surface, which random crops would mostly show.

    Args:
        size: (H, W) of the crop that follows.
        crack_share: of the windows, those centred on a labelled crack.
        mistake_share: those centred on one of the photograph's ``mistakes``, if it has any.
        reduced_share: those that are shrunk by 1.5 to 4, if the photograph is large enough.
        mistakes: for some photographs, the path and (row, column) points where a model errs.
    """

    def __init__(
        self,
        size: Size = (256, 256),
        crack_share: float = 0.4,
        mistake_share: float = 0.3,
        reduced_share: float = 0.0,
        mistakes: Sequence[tuple[str, Sequence[tuple[int, int]]]] = (),
    ) -> None:
        self.window = np.multiply(as_size(size), _MARGIN)
        self.crack_share, self.mistake_share = crack_share, mistake_share
        self.reduced_share = reduced_share
        self.mistakes = dict(mistakes)
        self._cracks: dict[str, np.ndarray] = {}

    def _centre(self, path: str, label: np.ndarray) -> np.ndarray:
        if path not in self._cracks:
            pixels = np.flatnonzero(_cracks(label))
            self._cracks[path] = np.column_stack(
                np.unravel_index(pixels[:: len(pixels) // 500 + 1], label.shape)
            )
        draw = np.random.rand()
        points: Sequence | np.ndarray = ()
        if draw < self.crack_share:
            points = self._cracks[path]
        elif draw < self.crack_share + self.mistake_share:
            points = self.mistakes.get(path, ())
        if len(points):
            return np.asarray(points[np.random.randint(len(points))])
        return np.random.randint(label.shape)

    def transform(self, results: dict) -> dict:
        image, label = results["img"], results["gt_seg_map"]
        centre = self._centre(str(results["img_path"]), label)
        reduction, most = 1.0, min(_REDUCTION[1], max(label.shape) / 640)
        if most > _REDUCTION[0] and np.random.rand() < self.reduced_share:
            reduction = np.random.uniform(_REDUCTION[0], most)
        extent = np.minimum(self.window * reduction, label.shape).astype(int)
        top, left = np.clip(centre - extent // 2, 0, label.shape - extent)
        window = slice(top, top + extent[0]), slice(left, left + extent[1])
        size = as_size(np.maximum(np.round(extent / reduction), 1))  # type: ignore[arg-type]
        image, label = resize_image(image[window], size), resize_mask(label[window], size)
        results.update(img=image, gt_seg_map=label, img_shape=size)
        return results
