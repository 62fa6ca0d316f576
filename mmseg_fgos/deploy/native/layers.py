"""Torch's layers as functions on float32 maps (H, W, channels).

Outputs are padded with zero channels to whole vectors, and weights likewise.
"""

import math
from collections.abc import Callable
from functools import lru_cache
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


def empty(*shape: int) -> Array:
    """An array that starts on a cache line; a vector across two lines loads at half speed."""
    size = math.prod(shape)
    spare = np.empty(size + LANES, np.float32)
    start = -spare.__array_interface__["data"][0] % (4 * LANES) // 4
    return spare[start : start + size].reshape(shape)


def _widen(values: Array) -> Array:
    wide = empty(*values.shape[:-1], -(-values.shape[-1] // LANES) * LANES)
    wide[..., values.shape[-1] :] = 0
    wide[..., : values.shape[-1]] = values
    return wide


@lru_cache(maxsize=256)
def _window_starts(shape: tuple[int, int, int], side: int, stride: int) -> Array:
    rows, columns = (np.arange(0, length - side + 1, stride) for length in shape[:2])
    return (rows[:, None] * shape[1] + columns) * shape[2]


def dense(weight: Array, bias: Array | None = None, stride: int = 1, relu: bool = False) -> Layer:
    """A convolution by (side, side, inputs, outputs), or a product with (inputs, outputs)."""
    weight = _widen(weight if weight.ndim == 4 else weight[None, None])
    side, _, inputs, outputs = weight.shape
    packed = _widen(weight.reshape(side, side * inputs, -1, LANES).transpose(2, 0, 1, 3))
    shift = _widen(np.zeros(outputs, np.float32) if bias is None else bias)
    margin, floor = side // 2, 0.0 if relu else -np.inf

    def run(x: Array) -> Array:
        if margin:
            padded = np.zeros((x.shape[0] + 2 * margin, x.shape[1] + 2 * margin, inputs), "f4")
            padded[margin:-margin, margin:-margin] = x[..., :inputs]
            x = padded
        starts = _window_starts(x.shape, side, stride)
        out = empty(starts.size, outputs)
        kernels.convolve(x.ravel(), starts.ravel(), x[0].size, packed, shift, floor, out)
        return out.reshape(*starts.shape, outputs)

    return run


def _depthwise(weight: Array, bias: Array | None, relu: bool) -> Layer:
    weight = _widen(weight[:, :, 0])
    shift = _widen(np.zeros(weight.shape[2], np.float32) if bias is None else bias)
    # A single row is Mamba's causal convolution, which is padded on the left only.
    top, left = (0, weight.shape[1] - 1) if len(weight) == 1 else (len(weight) // 2,) * 2

    def run(x: Array) -> Array:
        out = empty(*x.shape)
        kernels.depthwise(x, weight, shift, top, left, 0.0 if relu else -np.inf, out)
        return out

    return run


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
    weight, bias = array(module.weight), array(module.bias)

    def run(x: Array) -> Array:
        out = empty(*x.shape)
        kernels.layer_norm(x, weight, bias, module.eps, out)
        return out

    return run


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
    bands = empty(4, x.shape[0] // 2, x.shape[1] // 2, channels)
    kernels.haar(x, bands, False)
    return bands


def idwt(bands: Array, like: Array) -> Array:
    x = empty(2 * bands.shape[1], 2 * bands.shape[2], bands.shape[3])
    kernels.haar(x, bands, True)
    return np.ascontiguousarray(x[: like.shape[0], : like.shape[1]])


def sample(x: Array, points: Array) -> Array:
    out = np.zeros((*points.shape[:2], x.shape[2]), np.float32)
    kernels.add_samples(x, points, out)
    return out


def mean_pixel(x: Array) -> Array:
    return x.sum(0).sum(0) / (x.shape[0] * x.shape[1])  # whole rows first, which is the fast way
