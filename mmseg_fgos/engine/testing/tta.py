"""Test-time augmentation that is right for one output channel."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseTTAModel
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample


@MODELS.register_module()
class CrackTTAModel(BaseTTAModel):
    """Average the probabilities of an image's augmented views.

    With one channel ``seg_logits`` is already a probability, to which ``SegTTAModel`` applies
    the sigmoid again. With several, the result holds the logarithm of the mean probabilities,
    so that either way it reads like the result of a plain test.
    """

    def merge_preds(
        self, data_samples_list: Sequence[Sequence[SegDataSample]]
    ) -> list[SegDataSample]:
        merged = []
        for views in data_samples_list:
            scores = torch.stack([view.seg_logits.data for view in views])  # (views, C, H, W)
            if scores.shape[1] == 1:
                scores = scores.mean(0)
                mask = (scores > self.module.decode_head.threshold).to(scores)
            else:
                scores = scores.softmax(1).mean(0).log()
                mask = scores.argmax(0, keepdim=True)
            # Predictions are flipped back by the segmentor, and labels are not.
            result = next((view for view in views if not view.get("flip")), views[0])
            result.seg_logits, result.pred_sem_seg = PixelData(data=scores), PixelData(data=mask)
            merged.append(result)
        return merged
