"""The LightGate Bottleneck, which stands where a feed-forward network would."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import channels_last


class ECA(nn.Module):
    """Efficient channel attention: a short convolution across (batch, channels)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = max(int((math.log2(channels) + 1) / 2) | 1, 3)
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.conv(pooled[:, None]).flatten(1)


class GroupedSE(nn.Module):
    """Squeeze-excitation of (batch, channels) within each of up to 16 groups."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        groups = math.gcd(channels, 16)
        size = channels // groups
        hidden = max(size // 4, 2)
        self.reduce = nn.Parameter(torch.empty(groups, hidden, size).uniform_(-1, 1) / size**0.5)
        self.expand = nn.Parameter(torch.empty(groups, size, hidden).uniform_(-1, 1) / hidden**0.5)
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, pooled: Tensor) -> Tensor:
        grouped = pooled.view(pooled.shape[0], len(self.reduce), 1, self.reduce.shape[2])
        hidden = F.relu((grouped * self.reduce).sum(-1))
        return (hidden[:, :, None] * self.expand).sum(-1).flatten(1) + self.bias


GATES = {"E": ECA, "G": GroupedSE}


class LGB(nn.Module):
    """``y + gate(y) * bottleneck(norm(y))`` on (batch, height, width, channels)."""

    def __init__(self, channels: int, gate: str) -> None:
        super().__init__()
        hidden = max(channels // 4, 1)
        self.norm = nn.LayerNorm(channels)
        self.reduce = nn.Linear(channels, hidden)
        self.conv = nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden)
        self.expand = nn.Linear(hidden, channels)
        self.gate = GATES[gate](channels)

    def forward(self, y: Tensor) -> Tensor:
        mixed = self.expand(F.gelu(channels_last(self.conv, self.reduce(self.norm(y)))))
        return torch.addcmul(y, self.gate(y.mean((1, 2))).sigmoid()[:, None, None], mixed)
