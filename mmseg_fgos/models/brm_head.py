"""The Boundary Refinement Module, as a decode head."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import Tensor, nn

from .head import CrackHead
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
class BRMHead(CrackHead):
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
        super().__init__(in_channels, channels, num_classes=num_classes, **kwargs)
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
