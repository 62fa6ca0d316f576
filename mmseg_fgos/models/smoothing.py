"""A Gaussian blur of a head's probabilities, which takes the spurs and pinholes off a mask."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fgos.errors import FGOSError

_WIDEST = 8  # px
_LEAST = 1e-7  # of a probability, so that its logit stays finite


class Smoothing(nn.Module):
    """From logits (batch, channels, H, W) to the logits of their blurred probabilities.

    Training sees the plain logits, or the network would learn to undo the blur. Weights that were
    saved without this layer switch it off as they load, and so give the results they gave.
    """

    taps: Tensor
    saved_on: Tensor

    def __init__(self, sigma: float) -> None:
        super().__init__()
        if not 0 <= sigma <= _WIDEST:
            raise FGOSError(f"smoothing is a distance of 0 to {_WIDEST} pixels, not {sigma}.")
        self.on = sigma > 0
        self.radius = math.ceil(3 * sigma)
        offsets = torch.arange(-self.radius, self.radius + 1) / (sigma or 1)
        self.register_buffer("taps", torch.softmax(-(offsets**2) / 2, 0), persistent=False)
        self.register_buffer("saved_on", torch.ones(1), persistent=self.on)

    def forward(self, logits: Tensor) -> Tensor:
        if self.training or not self.on:
            return logits
        with torch.autocast(logits.device.type, enabled=False):
            if int(logits.shape[1]) > 1:
                return self._blur(logits.float().softmax(1)).clamp(min=_LEAST).log()
            probability = self._blur(logits.float().sigmoid()).clamp(_LEAST, 1 - _LEAST)
            return (probability / (1 - probability)).log()

    def _blur(self, maps: Tensor) -> Tensor:
        channels = int(maps.shape[1])
        taps = self.taps.float().repeat(channels, 1, 1, 1)
        maps = F.pad(maps, (self.radius,) * 4, mode="replicate")
        maps = F.conv2d(maps, taps, groups=channels)
        return F.conv2d(maps, taps.transpose(2, 3), groups=channels)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:  # type: ignore[override]
        saved_on = state.get(f"{prefix}saved_on", torch.zeros(1))
        self.on = self.radius > 0 and bool(saved_on)
        self.saved_on.copy_(saved_on)
