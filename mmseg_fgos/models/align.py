"""Detail-driven alignment of the low band."""

import operator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..ops.constants import constant, table
from .layers import channels_last


@table
def pixel_centres(height: int, width: int) -> np.ndarray:
    x, y = ((2 * np.arange(n, dtype=np.float32) + 1) / n - 1 for n in (width, height))
    return np.stack(np.meshgrid(x, y), -1)


@table
def _pixel_size(height: int, width: int) -> np.ndarray:
    return np.array([2 / width, 2 / height], np.float32)


def sample(x: Tensor, points: Tensor) -> Tensor:
    """Read fp32 (batch, channels, H, W) bilinearly at (batch, h, w, 2) points (x, y) in [-1, 1]."""
    return F.grid_sample(x, points, padding_mode="border", align_corners=False)


class Align(nn.Module):
    """Resample LL by at most one of its pixels, along a field predicted from the detail."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 4, 8)
        last = nn.Conv2d(hidden, 2, 3, padding=1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.offset = nn.Sequential(
            nn.Conv2d(channels, hidden, 3, padding=1), nn.ReLU(inplace=True), last, nn.Tanh()
        )

    def forward(self, low: Tensor, detail: Tensor) -> Tensor:
        """Both inputs and the result are (batch, height, width, channels)."""
        size = operator.index(low.shape[1]), operator.index(low.shape[2])
        points = torch.addcmul(
            constant(pixel_centres, low.device, *size),
            channels_last(self.offset, detail).float(),
            constant(_pixel_size, low.device, *size),
        )
        return channels_last(lambda x: sample(x.float(), points), low).to(low.dtype).contiguous()
