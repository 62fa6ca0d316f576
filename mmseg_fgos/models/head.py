"""What our decode heads share: one logit channel for two classes, and the losses on it."""

from typing import Any

import torch.nn.functional as F
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from torch import Tensor, nn


class CrackHead(BaseDecodeHead):
    """Two classes give one logit channel and a threshold of 0.5 unless told otherwise."""

    def __init__(
        self, in_channels: int, channels: int, *, num_classes: int = 2, **kwargs: Any
    ) -> None:
        defaults = dict(
            out_channels=1 if num_classes == 2 else num_classes,
            threshold=0.5,
            in_index=0,
            dropout_ratio=0.0,
            loss_decode=dict(type="BCEDiceLoss"),
            init_cfg=None,
        )
        super().__init__(in_channels, channels, num_classes=num_classes, **defaults | kwargs)

    def loss_by_feat(self, seg_logits: Tensor, batch_data_samples: list) -> dict[str, Tensor]:
        """The stock losses, without ``acc_seg``: with one channel it is the background share."""
        label, logits = self._stack_batch_gt(batch_data_samples), seg_logits.float()
        if logits.shape[2:] != label.shape[2:]:
            logits = F.interpolate(
                logits, label.shape[2:], mode="bilinear", align_corners=self.align_corners
            )
        weight = None if self.sampler is None else self.sampler.sample(logits, label)
        several = isinstance(self.loss_decode, nn.ModuleList)
        losses: dict[str, Tensor] = {}
        for loss in self.loss_decode if several else [self.loss_decode]:
            value = loss(logits, label.squeeze(1), weight=weight, ignore_index=self.ignore_index)
            losses[loss.loss_name] = value + losses.get(loss.loss_name, 0)
        return losses
