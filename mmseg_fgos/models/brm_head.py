"""The Boundary Refinement Module, as a decode head."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import Tensor, nn

from .layers import ConvNorm, pointwise


class FullResolution(nn.Module):
    """Turn stride-4 features and a stride-2 skip into logits for every input pixel."""

    def __init__(self, channels: int, skip_channels: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(channels, hidden, 1)
        self.skip = nn.Conv2d(skip_channels, hidden, 1, bias=False)
        self.mix = nn.Sequential(nn.ReLU(inplace=True), ConvNorm(hidden, hidden, 3))
        self.logits = nn.Conv2d(hidden, 4 * classes, 3, padding=1)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        x = F.interpolate(self.reduce(x), skip.shape[2:], mode="bilinear", align_corners=False)
        return F.pixel_shuffle(self.logits(self.mix(x + self.skip(skip))), 2)


@MODELS.register_module()
class BRMHead(BaseDecodeHead):
    """Refine the fused map with a context branch and an edge branch, then classify it.

    Two classes give one logit channel and a threshold of 0.5 unless told otherwise.

    Args:
        skip_channels: channels of the last input, a stride-2 map such as ``FGOSNet``'s
            ``out_stem``. With it, logits come at the input's full resolution.
        detail_channels: the width of that full-resolution path.
    """

    def __init__(
        self,
        in_channels: int = 64,
        channels: int = 64,
        *,
        num_classes: int = 2,
        skip_channels: int = 0,
        detail_channels: int = 16,
        **kwargs: Any,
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
        same = self.in_channels == channels
        self.entry = nn.Identity() if same else ConvNorm(self.in_channels, channels, 1)
        self.context = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False),
            ConvNorm(channels, channels, 1),
        )
        self.edge = ConvNorm(channels, channels, 3, groups=channels)
        self.project = ConvNorm(2 * channels, channels, 1)
        self.full_resolution = bool(skip_channels)
        self.conv_seg: Any
        if skip_channels:
            self.conv_seg = FullResolution(
                channels, skip_channels, detail_channels, self.out_channels
            )
        if self.out_channels == 1:
            # Start at the few percent that cracks cover; from 50%, unlearning takes many epochs.
            nn.init.constant_(getattr(self.conv_seg, "logits", self.conv_seg).bias, -3.0)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        x = self.entry(self._transform_inputs(inputs))
        x = x + self.project(torch.cat([self.context(x), self.edge(x)], 1))
        if self.dropout is not None:
            x = self.dropout(x)
        if self.full_resolution:
            return self.conv_seg(x, inputs[-1])
        return pointwise(x, self.conv_seg.weight, self.conv_seg.bias)

    def loss_by_feat(self, seg_logits: Tensor, batch_data_samples: list) -> dict[str, Tensor]:
        """The stock losses, without ``acc_seg``: with one channel it is the background share."""
        label = self._stack_batch_gt(batch_data_samples)
        logits = F.interpolate(
            seg_logits.float(), label.shape[2:], mode="bilinear", align_corners=self.align_corners
        )
        weight = None if self.sampler is None else self.sampler.sample(logits, label)
        several = isinstance(self.loss_decode, nn.ModuleList)
        losses: dict[str, Tensor] = {}
        for loss in self.loss_decode if several else [self.loss_decode]:
            value = loss(logits, label.squeeze(1), weight=weight, ignore_index=self.ignore_index)
            losses[loss.loss_name] = value + losses.get(loss.loss_name, 0)
        return losses
