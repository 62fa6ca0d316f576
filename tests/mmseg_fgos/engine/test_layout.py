import copy

import torch
from mmseg.models import UNet
from torch import nn

from mmseg_fgos.engine.training.layout import prefer_channels_last


def test_a_unet_learns_the_same_with_its_channels_last():
    torch.manual_seed(0)
    plain = UNet(base_channels=4, upsample_cfg={"type": "mmseg.InterpConv"}).double()
    fast = copy.deepcopy(plain)
    prefer_channels_last(nn.Sequential(fast))
    images = torch.randn(2, 3, 32, 32, dtype=torch.double)

    expected, found = plain(images)[-1], fast(images)[-1]
    expected.square().mean().backward()
    found.square().mean().backward()

    assert found.is_contiguous(memory_format=torch.channels_last)
    assert not expected.is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(found, expected)
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        assert ours.is_contiguous()  # as safetensors needs
        torch.testing.assert_close(ours.grad, theirs.grad)


def test_another_backbone_keeps_the_usual_layout():
    backbone = nn.Conv2d(3, 4, 3)
    prefer_channels_last(backbone)
    assert backbone(torch.randn(2, 3, 8, 8)).is_contiguous()
