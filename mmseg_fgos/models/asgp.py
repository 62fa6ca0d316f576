"""Active Spectral-Geometric Probing: the gate on the detail bands."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .align import sample

SEMANTIC_STEP = 0.1
MAX_STEP = 0.25


def repulsion(points: Tensor, radius: float) -> Tensor:
    """The truncated repulsion on (batch, 2, probes): unit force at contact, none at ``radius``."""
    apart = points[..., None] - points[..., None, :]
    x, y = apart.unbind(1)
    # The small term keeps the gradient finite where probes coincide.
    nearness = torch.rsqrt(torch.addcmul(x * x + 1e-6, y, y))
    return (apart * F.relu(nearness - 1 / radius)[:, None]).sum(-1)


def slope(field: Tensor) -> Tensor:
    """Central differences of (batch, 1, H, W) as (batch, 2, H, W), per unit of [-1, 1]."""
    height, width = field.shape[2:]
    padded = F.pad(field, (1, 1, 1, 1), mode="replicate")
    dx = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) * (width / 4)
    dy = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) * (height / 4)
    return torch.cat([dx, dy], 1)


class ASGP(nn.Module):
    """Probes find the structure in LL, move along it, and say where detail may pass.

    Args:
        probes: N. steps: T, where 0 gives the static gate. radius: δ. fine_weight: w.
        climb: λ1, the pull up the coarse field. spread: λ2, the repulsion.
    """

    def __init__(
        self,
        channels: int,
        probes: int = 64,
        steps: int = 3,
        radius: float = 0.15,
        fine_weight: float = 0.5,
        climb: float = 0.1,
        spread: float = 0.05,
    ) -> None:
        super().__init__()
        self.steps, self.radius, self.fine_weight = steps, radius, fine_weight
        self.climb, self.spread = climb, spread
        side = math.ceil(math.sqrt(probes))
        ticks = (2 * torch.arange(side) + 1) / side - 1
        self.position = nn.Parameter(torch.cartesian_prod(ticks, ticks)[:probes].t().contiguous())
        self.query = nn.Parameter(torch.randn(probes, channels) * 0.5)
        self.coarse_scale = nn.Parameter(torch.ones(1))
        self.coarse_shift = nn.Parameter(torch.zeros(1))
        self.key = nn.Linear(channels, channels, bias=False)
        self.value = nn.Linear(channels, 1)
        if steps:
            hidden = max(channels // 4, 8)
            self.move = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, 2))

    def coarse_logits(self, pixels: Tensor) -> Tensor:
        """m0, (batch, pixels), from (batch, pixels, channels)."""
        query = (self.query * pixels.shape[2] ** -0.5).expand(pixels.shape[0], -1, -1)
        attention = torch.bmm(query, pixels.transpose(1, 2)).float().softmax(-1).mean(1)
        evidence = torch.log(attention * pixels.shape[1] + 1e-6)
        return torch.addcmul(self.coarse_shift, self.coarse_scale, evidence)

    def evolve(self, low: Tensor, field: Tensor) -> list[Tensor]:
        """Move the probes over LL (batch, H, W, channels) and M0 (batch, 1, H, W).

        Returns their (batch, 2, probes) positions, at the start and after each step.
        """
        points = self.position[None].float().clamp(-1, 1)  # shared until the first step
        track = [points.expand(low.shape[0], -1, -1)]
        if not self.steps:
            return track
        # The MLP's first layer commutes with bilinear sampling, and leaves less to sample.
        hidden = self.move[0](low).permute(0, 3, 1, 2).float()
        maps = torch.cat([hidden, slope(field) * self.climb], 1)
        for _ in range(self.steps):
            hidden, uphill = _at(maps, track[-1]).split([maps.shape[1] - 2, 2], 1)
            semantic = self.move[2](self.move[1](hidden).transpose(1, 2)).tanh().transpose(1, 2)
            step = torch.add(uphill, semantic.float(), alpha=SEMANTIC_STEP)
            if self.spread:
                step = torch.add(step, repulsion(points, self.radius), alpha=self.spread)
            points = (points + step.clamp(-MAX_STEP, MAX_STEP)).clamp(-1, 1)
            track.append(points)
        return track

    def forward(self, low: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the gate (batch, H, W, 1) for LL (batch, H, W, channels), and the track."""
        batch, height, width, channels = low.shape
        pixels, maps = low.flatten(1, 2), low.permute(0, 3, 1, 2).float()
        coarse = self.coarse_logits(pixels)
        track = self.evolve(low, coarse.sigmoid().view(batch, 1, height, width))
        found = _at(maps, track[-1]).transpose(1, 2).to(low.dtype)
        keys = (self.key(found) + self.query) * channels**-0.5
        attention = torch.bmm(pixels, keys.transpose(1, 2)).softmax(-1)
        fine = torch.bmm(self.value(found).transpose(1, 2), attention.transpose(1, 2))
        gate = torch.lerp(coarse, fine.flatten(1).float(), self.fine_weight).sigmoid()
        return gate.view(batch, height, width, 1).to(low.dtype), track


def _at(maps: Tensor, points: Tensor) -> Tensor:
    """Read (batch, channels, H, W) at (batch, 2, probes), giving (batch, channels, probes)."""
    return sample(maps, points.transpose(1, 2)[:, None]).flatten(2)
