"""A segmentor as a plain function from pixels to probabilities."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ProbabilityNetwork(nn.Module):
    """Map RGB values of 0 to 255, (batch, 3, H, W), to probabilities (batch, channels, H, W).

    It holds a frozen copy of an ``EncoderDecoder``, and does what that model's data
    preprocessor and whole-image prediction do, in tensor operations only.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        segmentor = copy.deepcopy(model).eval().requires_grad_(False)
        self.model: Any = segmentor.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        settings = self.model.data_preprocessor
        device = next(model.parameters()).device
        self.register_buffer("mean", getattr(settings, "mean", torch.zeros(1)).to(device))
        self.register_buffer("scale", 1 / getattr(settings, "std", torch.ones(1)).to(device))
        # Pipelines carry BGR, so a model that does not convert has learnt from BGR.
        self.wants_bgr = not getattr(settings, "channel_conversion", False)
        self.divisor = (getattr(settings, "test_cfg", None) or {}).get("size_divisor") or 1
        self.any_size = False  # while tracing for every size, the padding must enter the trace

    def prepare(self, image: Tensor) -> Tensor:
        """Normalise, and pad to the sizes that the network needs."""
        height, width = image.shape[2:]
        x = ((image.flip(1) if self.wants_bgr else image).float() - self.mean) * self.scale
        if self.any_size or height % self.divisor or width % self.divisor:
            x = F.pad(x, (0, -width % self.divisor, 0, -height % self.divisor))
        return x

    @staticmethod
    def finish(logits: Tensor, image: Tensor) -> Tensor:
        """Crop the padding, and turn logits into probabilities."""
        logits = logits[:, :, : image.shape[2], : image.shape[3]]
        return logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1)

    @staticmethod
    def foreground(probability: Tensor) -> Tensor:
        """From this network's output, the probability (batch, H, W) of any class but the first."""
        return probability[:, 0] if probability.shape[1] == 1 else 1 - probability[:, 0]

    def forward(self, image: Tensor) -> Tensor:
        x = self.prepare(image)
        logits = self.model.encode_decode(x, [dict(img_shape=x.shape[2:])])
        return self.finish(logits.float(), image)
