"""The Mamba mixer, with its usual sizes and initialisation."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..ops import selective_scan
from .layers import channels_last

KERNEL = 4


class MambaMixer(nn.Module):
    """Mix (batch, length, channels) causally along its length."""

    def __init__(
        self, channels: int, state: int = 16, expansion: float = 2, backend: str = "auto"
    ) -> None:
        super().__init__()
        inner, rank = int(channels * expansion), math.ceil(channels / 16)
        self.backend = backend
        self.sizes = [rank, state, state]
        # Two projections, where Mamba has one, leave both halves contiguous.
        self.in_proj = nn.Linear(channels, inner, bias=False)
        self.gate_proj = nn.Linear(channels, inner, bias=False)
        self.conv = nn.Conv2d(inner, inner, (1, KERNEL), groups=inner)
        self.x_proj = nn.Linear(inner, sum(self.sizes), bias=False)
        self.dt_proj = nn.Linear(rank, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        self.out_proj = nn.Linear(inner, channels, bias=False)
        step = torch.empty(inner).uniform_(math.log(1e-3), math.log(1e-1)).exp()
        with torch.no_grad():
            self.dt_proj.bias.copy_(step.expm1().log())  # the inverse of softplus

    def forward(self, x: Tensor) -> Tensor:
        u = F.pad(self.in_proj(x), (0, 0, KERNEL - 1, 0))
        u = F.silu(channels_last(self.conv, u[:, None]).flatten(1, 2))
        step, B, C = self.x_proj(u).split(self.sizes, -1)
        delta = F.softplus(self.dt_proj(step.contiguous()))
        y = selective_scan(u, delta, -self.A_log.float().exp(), B, C, self.D, self.backend)
        return self.out_proj(y * F.silu(self.gate_proj(x)))
