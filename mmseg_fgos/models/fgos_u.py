"""FGOS-U: convolutions at the fine scales, and FGOS blocks in the decoder to join pieces up."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor, nn

from fgos.errors import FGOSError

from .align import Align
from .asgp import ASGP
from .fa_block import FABlock
from .fgos_net import FGOSBlock
from .head import CrackHead
from .layers import ConvNorm
from .mamba import MambaMixer
from .smoothing import Smoothing

HEAD_BIAS = -3.5


class Down(nn.Module):
    """A stride-2 convolution, then a residual block of two."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.shrink = ConvNorm(inputs, width, 3, stride=2)
        self.block = nn.Sequential(ConvNorm(width, width, 3), ConvNorm(width, width, 3, relu=False))

    def forward(self, x: Tensor) -> Tensor:
        x = self.shrink(x)
        return F.relu(x + self.block(x), inplace=True)


class Up(nn.Module):
    """Reduce, upsample, add the skip, mix, and pass the result through FGOS blocks."""

    def __init__(self, inputs: int, width: int, blocks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.reduce = ConvNorm(inputs, width, 1, relu=False)
        self.mix = ConvNorm(width, width, 3)
        self.blocks = nn.Sequential(*blocks)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        x = F.interpolate(self.reduce(x), skip.shape[2:], mode="bilinear", align_corners=False)
        x = self.mix(x + skip)
        return self.blocks(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) if len(self.blocks) else x


@MODELS.register_module()
class FGOSUNet(BaseModule):
    """An encoder and its decoder. Returns a (batch, width, H, W) map a stage, the finest first.

    Args:
        widths: channels at strides 2, 4, 8 and so on.
        fgos_strides: the decoder has one FGOS block at each of these. With none, the network is
            purely convolutional, and gives the same answer on tiles of any size.
        expansion, state, scan, scan_backend, closing_gate: as for :class:`FGOSNet`.
    """

    def __init__(
        self,
        in_channels: int = 3,
        widths: Sequence[int] = (16, 32, 64, 96, 128),
        fgos_strides: Sequence[int] = (8, 16),
        expansion: float = 2,
        state: int = 16,
        scan: str = "aligned",
        closing_gate: bool = False,
        scan_backend: str = "auto",
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        strides = [2 ** (level + 1) for level in range(len(widths) - 1)]
        if not set(fgos_strides) <= set(strides):
            raise FGOSError(f"FGOSUNet's fgos_strides are {fgos_strides}; choose among {strides}.")

        def block(width: int) -> FGOSBlock:
            mixer = MambaMixer(width, state, expansion, scan_backend)
            fa_block = FABlock(width, mixer, scan, both_ways=False, wavelet=True, lgb="E")
            return FGOSBlock(width, Align(width), fa_block, ASGP(width), closing_gate)

        self.encoder = nn.ModuleList(map(Down, [in_channels, *widths[:-1]], widths))
        self.decoder = nn.ModuleList(
            Up(below, width, [block(width) for _ in range(fgos_strides.count(stride))])
            for stride, width, below in zip(strides, widths, widths[1:], strict=False)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        levels = [x.contiguous(memory_format=torch.channels_last)]
        for down in self.encoder:
            levels.append(down(levels[-1]))
        del levels[0]
        for index in reversed(range(len(self.decoder))):
            levels[index] = self.decoder[index](levels[index + 1], levels[index])
        return tuple(levels)


@MODELS.register_module()
class FGOSUHead(CrackHead):
    """One 3×3 convolution on a stride-2 map, shuffled into logits for every input pixel.

    Args:
        smoothing: outside training, blur the probabilities by a Gaussian of this sigma, in pixels.
    """

    def __init__(self, in_channels: int = 16, *, smoothing: float = 0, **kwargs: Any) -> None:
        super().__init__(in_channels, kwargs.pop("channels", in_channels), **kwargs)
        self.conv_seg = nn.Conv2d(self.in_channels, 4 * self.out_channels, 3, padding=1)
        self.smoothing = Smoothing(smoothing)
        if self.out_channels == 1:
            nn.init.constant_(self.conv_seg.get_parameter("bias"), HEAD_BIAS)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.smoothing(F.pixel_shuffle(self.cls_seg(self._transform_inputs(inputs)), 2))
