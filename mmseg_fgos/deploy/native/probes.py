"""Numba kernels for ASGP. Attention logits are (H, W, probes), in whole vectors."""

import numpy as np

from ...models.asgp import MAX_STEP, SEMANTIC_STEP
from ...ops.jit import jit
from ...ops.simd import LANES, exp, load, maximum, splat, store, total
from .kernels import Array, kernel, sample


@kernel
def mean_attention(logits: Array) -> Array:
    """H * W times the mean, over probes, of a softmax over pixels. Overwrites ``logits``."""
    height, width, probes = logits.shape
    x, pixels = logits.reshape(-1, probes), height * width
    out = np.zeros(pixels, np.float32)
    for n in range(0, probes, LANES):
        top, sums = load(x, (0, n)), splat(0)
        for p in range(pixels):
            top = maximum(top, load(x, (p, n)))
        for p in range(pixels):
            weight = exp(load(x, (p, n)) - top)
            store(x, (p, n), weight)
            sums = sums + weight
        scale = splat(pixels / probes) / sums
        for p in range(pixels):
            out[p] += total(load(x, (p, n)) * scale)
    return out.reshape(height, width)


@kernel
def attend(logits: Array, values: Array) -> Array:
    """For each pixel, the mean of ``values`` (probes,) under a softmax over probes."""
    height, width, probes = logits.shape
    out, tops = np.empty((height, width), np.float32), np.empty(LANES, np.float32)
    for i in range(height):
        for j in range(width):
            top = load(logits, (i, j, 0))
            for n in range(LANES, probes, LANES):
                top = maximum(top, load(logits, (i, j, n)))
            store(tops, (0,), top)
            largest = tops[0]
            for lane in range(1, LANES):
                largest = max(largest, tops[lane])
            sums = weights = splat(0)
            for n in range(0, probes, LANES):
                weight = exp(load(logits, (i, j, n)) - splat(largest))
                sums, weights = sums + weight * load(values, (n,)), weights + weight
            out[i, j] = total(sums) / total(weights)
    return out


@jit(error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})
def _repulsion(x: Array, y: Array, i: int, radius: float) -> tuple[float, float]:
    along = down = np.float32(0)
    for j in range(len(x)):
        dx, dy = x[i] - x[j], y[i] - y[j]
        nearness = np.float32(1) / np.sqrt(dx * dx + dy * dy + np.float32(1e-6))
        push = max(nearness - np.float32(1 / radius), np.float32(0))
        along, down = along + dx * push, down + dy * push
    return float(along), float(down)


@kernel
def evolve(
    points: Array, weight: Array, bias: Array, steps: int, radius: float, climb: float,
    spread: float, maps: Array, field: Array,
) -> Array:  # fmt: skip
    """Move ``points`` (1, probes, 2).

    ``maps`` holds the first layer of the probes' MLP, then two spare channels, which get the slope
    of ``field``. ``weight`` (2, hidden) and ``bias`` are the MLP's last layer.
    """
    (height, width), hidden = field.shape, weight.shape[1]
    for i in range(height):
        for j in range(width):
            right, left = field[i, min(j + 1, width - 1)], field[i, max(j - 1, 0)]
            below, above = field[min(i + 1, height - 1), j], field[max(i - 1, 0), j]
            maps[i, j, hidden] = (right - left) * width / 4
            maps[i, j, hidden + 1] = (below - above) * height / 4
    points = points.copy()
    for _ in range(steps):
        found, x, y = sample(maps, points), points[0, :, 0].copy(), points[0, :, 1].copy()
        for n in range(len(x)):
            push = _repulsion(x, y, n, radius)
            for axis in range(2):
                wish = bias[axis]
                for c in range(hidden):
                    wish += weight[axis, c] * max(found[0, n, c], np.float32(0))
                step = SEMANTIC_STEP * np.tanh(wish) + climb * found[0, n, hidden + axis]
                step = min(max(step + spread * push[axis], -MAX_STEP), MAX_STEP)
                points[0, n, axis] = min(max(points[0, n, axis] + step, -1.0), 1.0)
    return points
