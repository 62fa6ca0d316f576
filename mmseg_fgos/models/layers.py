"""Small pieces that several parts share."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def channels_last(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Apply a convolutional layer to (batch, height, width, channels), without a copy."""
    return layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def pointwise(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """A 1×1 convolution as a matrix product, which keeps maps and gradients channels-last."""
    return F.linear(x.permute(0, 2, 3, 1), weight.flatten(1), bias).permute(0, 3, 1, 2)


class ConvNorm(nn.Sequential):
    """Convolution, batch norm and, by default, ReLU. Outside training the first two are one."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        groups: int = 1,
        relu: bool = True,
    ) -> None:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        # The norm undoes the kernel's scale, so a smaller kernel just turns further in a step.
        conv.weight.data *= 0.25
        super().__init__(conv, nn.BatchNorm2d(outputs))
        self.relu = relu

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the one convolution that equals the two layers in inference."""
        norm: Any = self[1]
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        return self[0].weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale

    def forward(self, x: Tensor) -> Tensor:
        conv: Any = self[0]
        norm = self[1]
        weight, bias = (conv.weight, None) if norm.training else self.folded()
        if conv.kernel_size == (1, 1):
            x = pointwise(x, weight, bias)
        else:
            x = F.conv2d(x, weight, bias, conv.stride, conv.padding, groups=conv.groups)
        x = norm(x) if norm.training else x
        return F.relu(x, inplace=True) if self.relu else x


class Residual(nn.Sequential):
    """Two 3×3 convolutions, added to their input.

    Weights saved without this block load with it silenced, and so give the results they gave.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(
            ConvNorm(channels, channels, 3), ConvNorm(channels, channels, 3, relu=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:  # type: ignore[override]
        if not any(name.startswith(prefix) for name in state):
            state.update(self.state_dict(prefix=prefix))
            for name in (f"{prefix}1.1.weight", f"{prefix}1.1.bias"):
                state[name] = torch.zeros_like(state[name])
        super()._load_from_state_dict(state, prefix, *rest)
