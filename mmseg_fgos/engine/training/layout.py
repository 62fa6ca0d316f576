"""The memory layout in which a stock network trains fastest."""

import torch
from mmseg.models import UNet
from torch import Tensor, nn


def prefer_channels_last(model: nn.Module) -> None:
    """Give a U-Net its images with the channels innermost, which its layers then keep.

    Its narrow maps at full size are slow on a CPU in the usual layout. Other backbones are left
    alone, since one that calls ``view`` would fail.
    """
    for module in model.modules():
        if type(module) is UNet:
            module.register_forward_pre_hook(_to_channels_last)


def _to_channels_last(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0].contiguous(memory_format=torch.channels_last)
