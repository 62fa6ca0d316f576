"""Small pieces that several parts share."""

from collections.abc import Callable

from torch import Tensor, nn


def conv_norm(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    """Convolution, batch norm and, by default, ReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), *([nn.ReLU(inplace=True)] if relu else []))


def channels_last(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Apply a convolutional layer to (batch, height, width, channels), without a copy."""
    return layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
