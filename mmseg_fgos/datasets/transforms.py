"""The pipeline steps that give the same result every time. Images are BGR, as MMCV's are."""

import cv2
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from fgos.errors import FGOSError
from fgos.io.decoding import Size
from fgos.io.images import read_image, resize_image
from fgos.io.masks import read_mask, resize_mask, size_mismatch


@TRANSFORMS.register_module()
class LoadPhoto(BaseTransform):
    """Read ``img_path`` into ``img``: uint8 (H, W, 3), upright."""

    def transform(self, results: dict) -> dict:
        image = cv2.cvtColor(read_image(results["img_path"]), cv2.COLOR_RGB2BGR)
        results.update(img=image, img_shape=image.shape[:2], ori_shape=image.shape[:2])
        return results


@TRANSFORMS.register_module()
class LoadMask(BaseTransform):
    """Read ``seg_map_path`` into ``gt_seg_map``, uint8 (H, W), with the dataset's mask options."""

    def transform(self, results: dict) -> dict:
        path = results["seg_map_path"]
        mask = read_mask(path, **results.get("mask_options", {}))
        if "img" in results and mask.shape != results["img"].shape[:2]:
            image = results.get("img_path", "its photograph")
            raise FGOSError(size_mismatch(image, results["img"].shape[:2], path, mask.shape))
        results["gt_seg_map"] = mask
        results["seg_fields"] = [*results.get("seg_fields", []), "gt_seg_map"]
        return results


@TRANSFORMS.register_module()
class ResizeForTest(BaseTransform):
    """Resize the image to ``input_size``, and the mask and the prediction to ``score_size``.

    Both are (H, W), or None for the photograph's own size.
    """

    def __init__(
        self, input_size: Size | None = (256, 256), score_size: Size | None = (256, 256)
    ) -> None:
        self.input_size = input_size and as_size(input_size)
        self.score_size = score_size and as_size(score_size)

    def transform(self, results: dict) -> dict:
        native = results["img"].shape[:2]
        results["img"] = resize_image(results["img"], self.input_size or native)
        results["img_shape"] = results["img"].shape[:2]
        results["ori_shape"] = self.score_size or native  # predictions are resized to this
        if "gt_seg_map" in results:
            results["gt_seg_map"] = resize_mask(results["gt_seg_map"], results["ori_shape"])
        return results


def as_size(size: int | Size) -> Size:
    height, width = (size, size) if isinstance(size, int) else size
    return int(height), int(width)
