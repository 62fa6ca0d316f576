"""The parts of an FGOS block. Each function mirrors the ``forward`` of the module it takes."""

from typing import Any

import numpy as np
import torch
from scipy.special import expit, ndtr

from ...models.align import pixel_centres
from ...models.asgp import MAX_STEP, SEMANTIC_STEP
from ...ops.constants import constant
from ...ops.orders import inverse_order, scan_order
from ...ops.scan.numba_kernel import forward_kernel
from . import kernels
from .layers import (
    Array,
    Layer,
    array,
    chain,
    dense,
    dwt,
    empty,
    idwt,
    layer,
    layer_norm,
    mean_pixel,
    sample,
)

CPU = torch.device("cpu")


def centres(like: Array) -> Array:
    return constant(pixel_centres, CPU, *like.shape[:2]).numpy()


def _mixer(mixer: Any) -> Layer:
    project, gate, conv = layer(mixer.in_proj), layer(mixer.gate_proj), layer(mixer.conv)
    low_rank, into, out_of = (dense(array(w).T) for w in mixer.x_proj.weight.split(mixer.sizes))
    step, finish = chain(low_rank, layer(mixer.dt_proj)), layer(mixer.out_proj)
    A, D = array(-mixer.A_log.exp().t()), array(mixer.D)

    def run(x: Array) -> Array:
        u, z = conv(project(x)), gate(x)
        kernels.silu(u.ravel())
        kernels.silu(z.ravel())
        delta, y = step(u), empty(*u.shape)
        kernels.softplus(delta.ravel())
        forward_kernel(u, delta, A, into(u), out_of(u), D, y)
        y *= z
        return finish(y)

    return run


def _lgb(lgb: Any) -> Layer:
    narrow = chain(layer_norm(lgb.norm), layer(lgb.reduce), layer(lgb.conv))
    expand = layer(lgb.expand)

    def run(y: Array) -> Array:
        hidden = narrow(y)
        mixed = expand(hidden * ndtr(hidden))
        mixed *= lgb.gate(torch.from_numpy(mean_pixel(y)[None])).sigmoid().numpy()
        return np.add(mixed, y, out=mixed)

    return run


def _fa_block(block: Any) -> Layer:
    norm_in, mixer = layer_norm(block.norm_in), _mixer(block.mixer)
    norm_out, lgb = layer_norm(block.norm_out), _lgb(block.lgb)

    def run(x: Array) -> Array:
        bands = dwt(norm_in(x))
        _, height, width, channels = bands.shape
        layout = block.scan, block.both_ways, 4, height, width
        order, inverse = (constant(f, CPU, *layout).numpy() for f in (scan_order, inverse_order))
        mixed = mixer(bands.reshape(-1, channels).take(order.reshape(-1, height * width), 0))
        passes = mixed.reshape(-1, channels).take(inverse, 0)
        bands = (passes.mean(0) if len(passes) > 1 else passes).reshape(bands.shape)
        return lgb(x + norm_out(idwt(bands, x)))

    return run


def _slope(field: Array) -> tuple[Array, Array]:
    height, width = field.shape
    across = np.concatenate([field[:, :1], field, field[:, -1:]], 1)
    down = np.concatenate([field[:1], field, field[-1:]])
    return (across[:, 2:] - across[:, :-2]) * (width / 4), (down[2:] - down[:-2]) * (height / 4)


def _asgp(asgp: Any) -> Layer:
    query, start = array(asgp.query), array(asgp.position.clamp(-1, 1).t())
    probes, scale = len(query), query.shape[1] ** -0.5
    attend, key, value = dense(query.T * scale), layer(asgp.key), layer(asgp.value)
    a, b = float(asgp.coarse_scale), float(asgp.coarse_shift)
    if asgp.steps:
        # Two more channels, left empty, take the slope, so that a step samples once.
        first, hidden = asgp.move[0], asgp.move[0].out_features
        weight, bias = np.pad(array(first.weight).T, ((0, 0), (0, 2))), array(first.bias)
        embed, move = dense(weight, np.pad(bias, (0, 2))), layer(asgp.move[2])

    def evolve(low: Array, field: Array) -> Array:
        maps, points = embed(low), start
        maps[..., hidden], maps[..., hidden + 1] = _slope(field)
        for _ in range(asgp.steps):
            found = sample(maps, points[None])
            step = SEMANTIC_STEP * np.tanh(move(np.maximum(found, 0))[0, :, :2])
            step += asgp.climb * found[0, :, hidden : hidden + 2]
            kernels.repel(*points.T.copy(), float(asgp.radius), float(asgp.spread), step)
            points = (points + step.clip(-MAX_STEP, MAX_STEP)).clip(-1, 1)
        return points

    def run(low: Array) -> Array:
        logits = attend(low)[..., :probes]
        weights = np.exp(logits - logits.max(0).max(0))
        coarse = np.einsum("hwn,n->hw", weights, 1 / (probes * mean_pixel(weights)))
        coarse = a * np.log(coarse + 1e-6) + b
        found = sample(low, (evolve(low, expit(coarse)) if asgp.steps else start)[None])
        logits = dense((key(found)[0] + query).T * scale)(low)[..., :probes]
        weights = np.exp(logits - logits.max(2, keepdims=True))
        fine = np.einsum("hwn,n->hw", weights, value(found)[0, :, 0].copy())
        fine /= np.einsum("hwn->hw", weights)
        return expit(coarse + asgp.fine_weight * (fine - coarse))[..., None]

    return run


def fgos_block(block: Any) -> Layer:
    fa_block, norm = _fa_block(block.fa_block), layer_norm(block.norm)
    gate = block.asgp and _asgp(block.asgp)
    offset = block.align and chain(
        layer(block.align.offset[0], relu=True), layer(block.align.offset[2])
    )

    def run(x: Array) -> Array:
        bands = dwt(x)
        low = bands[0]
        if offset:
            shift = np.tanh(offset(bands[1] + bands[2] + bands[3])[..., :2].copy())
            shift *= np.array([2 / low.shape[1], 2 / low.shape[0]], np.float32)
            low = sample(low, centres(low) + shift)
        if gate:
            bands[1:] *= gate(low)
        bands[0] = fa_block(low)
        merged = idwt(bands, x)
        return norm(np.add(merged, x, out=merged))

    return run
