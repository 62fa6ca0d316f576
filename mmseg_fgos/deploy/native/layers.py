"""Torch's layers as functions on float32 maps (H, W, channels).

Outputs are padded with zero channels to whole vectors, and weights likewise.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from ...models.layers import ConvNorm
from ...ops.simd import LANES
from . import kernels

Array = np.ndarray
Layer = Callable[[Array], Array]


def array(tensor: Tensor) -> Array:
    return np.ascontiguousarray(tensor.detach().float().numpy())


def _widen(values: Array) -> Array:
    *others, channels = values.shape
    wide = kernels.empty(1, math.prod(others), -(-channels // LANES) * LANES).reshape(*others, -1)
    wide[..., channels:] = 0
    wide[..., :channels] = values
    return wide


def dense(weight: Array, bias: Array | None = None, stride: int = 1, relu: bool = False) -> Layer:
    """A convolution by (side, side, inputs, outputs), or a product with (inputs, outputs)."""
    weight = _widen(weight if weight.ndim == 4 else weight[None, None])
    side, _, inputs, outputs = weight.shape
    packed = _widen(weight.reshape(side, side * inputs, -1, LANES).transpose(2, 0, 1, 3))
    shift = _widen(np.zeros(outputs, np.float32) if bias is None else bias)
    return partial(kernels.convolve, packed, shift, stride, 0.0 if relu else -np.inf)


def _depthwise(weight: Array, bias: Array | None, relu: bool) -> Layer:
    weight = _widen(weight[:, :, 0])
    shift = _widen(np.zeros(weight.shape[2], np.float32) if bias is None else bias)
    # A single row is Mamba's causal convolution, which is padded on the left only.
    top, left = (0, weight.shape[1] - 1) if len(weight) == 1 else (len(weight) // 2,) * 2
    return partial(kernels.depthwise, weight, shift, top, left, 0.0 if relu else -np.inf)


def layer(module: Any, relu: bool = False) -> Layer:
    """Translate a ``Linear``, ``Conv2d`` or ``ConvNorm``, and follow it with a ReLU if asked."""
    if isinstance(module, ConvNorm):
        (weight, bias), relu, module = module.folded(), module.relu, module[0]
    else:
        weight, bias = module.weight, module.bias
    shift = None if bias is None else array(bias)
    if isinstance(module, nn.Linear):
        return dense(array(weight).T, shift, relu=relu)
    taps = array(weight).transpose(2, 3, 1, 0)
    if module.groups > 1:
        return _depthwise(taps, shift, relu)
    return dense(taps, shift, module.stride[0], relu)


def layer_norm(module: nn.LayerNorm) -> Layer:
    return partial(kernels.layer_norm, array(module.weight), array(module.bias), module.eps)


def chain(*layers: Layer) -> Layer:
    def run(x: Array) -> Array:
        for each in layers:
            x = each(x)
        return x

    return run


def dwt(x: Array) -> Array:
    height, width, channels = x.shape
    if height % 2 or width % 2:
        x = np.pad(x, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    bands = kernels.empty(*x.shape).reshape(4, x.shape[0] // 2, x.shape[1] // 2, channels)
    kernels.haar(x, bands, False)
    return bands


def idwt(bands: Array, like: Array) -> Array:
    x = kernels.empty(2 * bands.shape[1], 2 * bands.shape[2], bands.shape[3])
    kernels.haar(x, bands, True)
    return np.ascontiguousarray(x[: like.shape[0], : like.shape[1]])
