"""Gated Feature Aggregation."""

from collections.abc import Sequence

import torch.nn.functional as F
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor, nn

from .layers import ConvNorm


def _resize(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[2:], mode="bilinear", align_corners=False)


class ScaleGate(nn.Module):
    """Weight each channel of (batch, channels, H, W) by what the whole map holds."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 4, 4)
        self.weigh = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        # Taken channels-last, the mean has a gradient in the layout of the map.
        x = x.permute(0, 2, 3, 1)
        return (x * self.weigh(x.mean((1, 2)))[:, None, None]).permute(0, 3, 1, 2)


@MODELS.register_module()
class GFANeck(BaseModule):
    """Project each level to one width, gate it, and sum all at the finest level's size.

    Returns the fused map, then any inputs beyond ``in_channels`` unchanged (a stem skip).

    Args:
        top_down: add each coarser level to the next finer one before the gates.
    """

    def __init__(
        self,
        in_channels: Sequence[int] = (32, 64, 128, 192),
        out_channels: int = 64,
        top_down: bool = False,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.top_down = top_down
        self.projections = nn.ModuleList(ConvNorm(n, out_channels, 1) for n in in_channels)
        self.gates = nn.ModuleList(ScaleGate(out_channels) for _ in in_channels)

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        levels = [project(inputs[i]) for i, project in enumerate(self.projections)]
        if self.top_down:
            for i in range(len(levels) - 2, -1, -1):
                levels[i] = levels[i] + _resize(levels[i + 1], levels[i])
        # Channel weights commute with upsampling, so they are applied while the maps are small.
        fused, *coarser = [gate(x) for gate, x in zip(self.gates, levels, strict=True)]
        for x in coarser:
            fused = _resize(x, fused).add_(fused)
        return (fused, *inputs[len(levels) :])
