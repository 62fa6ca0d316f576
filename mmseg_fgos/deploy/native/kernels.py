"""Numba kernels on dense float32 maps (H, W, channels), with channels in whole vectors."""

from typing import Any

import numba
import numpy as np

from ...ops.jit import jit
from ...ops.simd import LANES, exp, load, maximum, splat, store, total

Array = np.ndarray
kernel = jit(error_model="numpy")
threaded = jit(error_model="numpy", parallel=True)
# Six vectors of sums, a vector of weights and a pixel just fit AVX2's sixteen registers.
PIXELS = 6


@kernel
def empty(height: int, width: int, channels: int) -> Array:
    """A map that starts on a cache line; a vector across two lines loads at half speed."""
    size = height * width * channels
    spare = np.empty(size + LANES, np.float32)
    start = LANES - np.int64(spare.ctypes.data) // 4 % LANES
    return spare[start : start + size].reshape(height, width, channels)


@kernel
def convolve(weight: Array, bias: Array, stride: int, floor: float, x: Array) -> Array:
    """Return ``max(convolution, floor)``, with zero padding.

    ``weight`` is (outputs / 16, side, side * inputs, 16). Further channels of ``x`` are unused.
    """
    height, width, _ = x.shape
    margin, inputs = weight.shape[1] // 2, weight.shape[2] // weight.shape[1]
    if margin:
        padded = np.zeros((height + 2 * margin, width + 2 * margin, inputs), np.float32)
        for i in range(height):
            for j in range(width):
                for c in range(inputs):
                    padded[np.uint64(i + margin), np.uint64(j + margin), c] = x[i, j, c]
        x = padded
    rows, columns = (height - 1) // stride + 1, (width - 1) // stride + 1
    line = x.shape[1] * x.shape[2]
    starts = np.empty(rows * columns, np.uint64)  # unsigned: no check for counting from the end
    for i in range(rows):
        for j in range(columns):
            starts[i * columns + j] = stride * (i * line + j * x.shape[2])
    out = empty(rows, columns, len(bias))
    _multiply(x.reshape(-1), starts, line, weight, bias, floor, out.reshape(-1, len(bias)))
    return out


@threaded
def _multiply(
    x: Array, starts: Array, line: int, weight: Array, bias: Array, floor: float, out: Array
) -> None:
    """Each pixel's window begins at ``x[starts[pixel]]``, and its rows lie ``line`` apart."""
    last = len(starts) - 1
    for group in numba.prange(last // PIXELS + 1):
        p0: Any = np.int64(group) * PIXELS  # a prange counts unsigned
        p1, p2, p3 = min(p0 + 1, last), min(p0 + 2, last), min(p0 + 3, last)
        p4, p5 = min(p0 + 4, last), min(p0 + 5, last)
        i0, i1, i2, i3, i4, i5 = (
            starts[p0],
            starts[p1],
            starts[p2],
            starts[p3],
            starts[p4],
            starts[p5],
        )
        for block in range(weight.shape[0]):
            c = block * LANES
            s0 = s1 = s2 = s3 = s4 = s5 = load(bias, (c,))
            for row in range(weight.shape[1]):
                for k in range(weight.shape[2]):
                    w, at = load(weight, (block, row, k, 0)), np.uint64(row * line + k)
                    s0, s1 = s0 + w * splat(x[i0 + at]), s1 + w * splat(x[i1 + at])
                    s2, s3 = s2 + w * splat(x[i2 + at]), s3 + w * splat(x[i3 + at])
                    s4, s5 = s4 + w * splat(x[i4 + at]), s5 + w * splat(x[i5 + at])
            low = splat(floor)
            store(out, (p0, c), maximum(s0, low))
            store(out, (p1, c), maximum(s1, low))
            store(out, (p2, c), maximum(s2, low))
            store(out, (p3, c), maximum(s3, low))
            store(out, (p4, c), maximum(s4, low))
            store(out, (p5, c), maximum(s5, low))


@threaded
def depthwise(weight: Array, bias: Array, top: int, left: int, floor: float, x: Array) -> Array:
    """``weight`` is (rows, columns, channels); ``top`` and ``left`` are the zero padding."""
    height, width, channels = x.shape
    out = empty(height, width, channels)
    for row in numba.prange(height):
        i: Any = np.int64(row)
        for j in range(width):
            for c in range(0, channels, LANES):
                s = load(bias, (c,))
                for a in range(max(top - i, 0), min(weight.shape[0], height + top - i)):
                    for b in range(max(left - j, 0), min(weight.shape[1], width + left - j)):
                        s = s + load(weight, (a, b, c)) * load(x, (i + a - top, j + b - left, c))
                store(out, (i, j, c), maximum(s, splat(floor)))
    return out


@threaded
def layer_norm(weight: Array, bias: Array, eps: float, x: Array) -> Array:
    height, width, channels = x.shape
    out = empty(height, width, channels)
    for row in numba.prange(height):
        i: Any = np.int64(row)
        for j in range(width):
            sums = squares = splat(0)
            for c in range(0, channels, LANES):
                sums = sums + load(x, (i, j, c))
            mean = splat(total(sums) / np.float32(channels))
            for c in range(0, channels, LANES):
                deviation = load(x, (i, j, c)) - mean
                squares = squares + deviation * deviation
            variance = total(squares) / np.float32(channels) + np.float32(eps)
            scale = splat(np.float32(1) / np.sqrt(variance))
            for c in range(0, channels, LANES):
                normal = (load(x, (i, j, c)) - mean) * scale
                store(out, (i, j, c), normal * load(weight, (c,)) + load(bias, (c,)))
    return out


@kernel
def silu(maps: Array) -> Array:
    """In place."""
    x = maps.reshape(-1)
    for i in range(0, len(x), LANES):
        value = load(x, (i,))
        store(x, (i,), value / (splat(1) + exp(splat(0) - value)))
    return maps


@kernel
def softplus(maps: Array) -> Array:
    """In place: max(x, 0) + log(1 + z), where z = exp(-|x|)."""
    x = maps.reshape(-1)
    for i in range(0, len(x), LANES):
        value = load(x, (i,))
        positive = maximum(value, splat(0))
        z = exp(value - positive - positive)
        s = z / (z + splat(2))  # log(1 + z) = 2 atanh(s), whose series is short for s <= 1/3
        series = splat(0)
        for power in range(13, 0, -2):
            series = series * s * s + splat(2 / power)
        store(x, (i,), positive + s * series)
    return maps


@kernel
def haar(x: Array, bands: Array, inverse: bool) -> None:
    """Fill ``bands`` (4, H / 2, W / 2, channels) from ``x``, or the reverse."""
    half = splat(0.5)
    for i in range(bands.shape[1]):
        for j in range(bands.shape[2]):
            for n in range(0, bands.shape[3], LANES):
                y, z = 2 * i, 2 * j
                if inverse:
                    a, b = load(bands, (0, i, j, n)), load(bands, (2, i, j, n))
                    c, d = load(bands, (1, i, j, n)), load(bands, (3, i, j, n))
                else:
                    a, b = load(x, (y, z, n)), load(x, (y, z + 1, n))
                    c, d = load(x, (y + 1, z, n)), load(x, (y + 1, z + 1, n))
                a, b, c, d = (a + b) * half, (a - b) * half, (c + d) * half, (c - d) * half
                if inverse:
                    store(x, (y, z, n), a + c)
                    store(x, (y, z + 1, n), b + d)
                    store(x, (y + 1, z, n), a - c)
                    store(x, (y + 1, z + 1, n), b - d)
                else:
                    store(bands, (0, i, j, n), a + c)
                    store(bands, (1, i, j, n), a - c)
                    store(bands, (2, i, j, n), b + d)
                    store(bands, (3, i, j, n), b - d)


@kernel
def add_samples(x: Array, points: Array, out: Array) -> None:
    """Add to ``out`` (h, w, channels) ``x`` read bilinearly at (h, w, 2) points in [-1, 1]."""
    height, width, channels = x.shape
    for i in range(points.shape[0]):
        for j in range(points.shape[1]):
            u = ((points[i, j, 0] + 1.0) * width - 1) / 2
            v = ((points[i, j, 1] + 1.0) * height - 1) / 2
            # Written so that a NaN, too, lands inside the map.
            u, v = min(u, width - 1.0) if u > 0 else 0.0, min(v, height - 1.0) if v > 0 else 0.0
            left, top = int(u), int(v)
            right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
            across, down = splat(u - left), splat(v - top)
            for c in range(0, channels, LANES):
                upper, lower = load(x, (top, left, c)), load(x, (bottom, left, c))
                upper = upper + (load(x, (top, right, c)) - upper) * across
                lower = lower + (load(x, (bottom, right, c)) - lower) * across
                store(out, (i, j, c), load(out, (i, j, c)) + upper + (lower - upper) * down)


@kernel
def sample(x: Array, points: Array) -> Array:
    out = np.zeros((points.shape[0], points.shape[1], x.shape[2]), np.float32)
    add_samples(x, points, out)
    return out


@kernel
def mean_pixel(x: Array) -> Array:
    """(1, 1, channels)."""
    height, width, channels = x.shape
    out = empty(1, 1, channels)
    for c in range(0, channels, LANES):
        sums = splat(0)
        for i in range(height):
            for j in range(width):
                sums = sums + load(x, (i, j, c))
        store(out, (0, 0, c), sums / splat(height * width))
    return out
