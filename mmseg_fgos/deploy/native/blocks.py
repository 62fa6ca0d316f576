"""The parts of an FGOS block. Each function mirrors the ``forward`` of the module it takes."""

from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import expit, ndtr

from ...models.align import pixel_centres
from ...models.lgb import ECA
from ...ops.constants import constant
from ...ops.orders import inverse_order, scan_order
from ...ops.scan.numba_kernel import forward_kernel
from . import probes
from .kernels import empty, mean_pixel, sample, silu, softplus
from .layers import Array, Layer, array, chain, dense, dwt, idwt, layer, layer_norm

CPU = torch.device("cpu")


def centres(like: Array) -> Array:
    return constant(pixel_centres, CPU, *like.shape[:2]).numpy()


def _mixer(mixer: Any) -> Layer:
    drive = chain(layer(mixer.in_proj), layer(mixer.conv), silu)
    gate, finish = chain(layer(mixer.gate_proj), silu), layer(mixer.out_proj)
    low_rank, into, out_of = (dense(array(w).T) for w in mixer.x_proj.weight.split(mixer.sizes))
    step = chain(low_rank, layer(mixer.dt_proj), softplus)
    A, D = array(-mixer.A_log.exp().t()), array(mixer.D)

    def run(x: Array) -> Array:
        u = drive(x)
        y = empty(*u.shape)
        forward_kernel(u, step(u), A, into(u), out_of(u), D, y)
        y *= gate(x)
        return finish(y)

    return run


def _channel_gate(gate: Any, channels: int) -> Layer:
    """Both kinds of gate are products with sparse matrices, here written out."""
    if isinstance(gate, ECA):
        return dense(array(gate(torch.eye(channels))))
    reduce, expand = (array(torch.block_diag(*groups)).T for groups in (gate.reduce, gate.expand))
    return chain(dense(reduce, relu=True), dense(expand, array(gate.bias)))


def _lgb(lgb: Any) -> Layer:
    narrow = chain(layer_norm(lgb.norm), layer(lgb.reduce), layer(lgb.conv))
    expand = layer(lgb.expand)
    gate = chain(mean_pixel, _channel_gate(lgb.gate, lgb.expand.out_features), expit)

    def run(y: Array) -> Array:
        hidden = narrow(y)
        used = hidden[..., : lgb.expand.in_features]
        used *= ndtr(used)  # GELU
        mixed = expand(hidden)
        mixed *= gate(y)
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


def _asgp(asgp: Any) -> Layer:
    scale = asgp.query.shape[1] ** -0.5
    query, start = array(asgp.query * scale), array(asgp.position.clamp(-1, 1).t()[None])
    look, key, value = dense(query.T), dense(array(asgp.key.weight * scale).T), layer(asgp.value)
    a, b = float(asgp.coarse_scale), float(asgp.coarse_shift)
    if asgp.steps:
        first, last = asgp.move[0], asgp.move[2]
        weight, bias = np.pad(array(first.weight).T, ((0, 0), (0, 2))), array(first.bias)
        embed = dense(weight, np.pad(bias, (0, 2)))
        forces = map(float, (asgp.radius, asgp.climb, asgp.spread))
        evolve = partial(
            probes.evolve, start, array(last.weight), array(last.bias), asgp.steps, *forces
        )

    def run(low: Array) -> Array:
        coarse = a * np.log(probes.mean_attention(look(low)) + 1e-6) + b
        found = sample(low, evolve(embed(low), expit(coarse)) if asgp.steps else start)
        logits = dense((key(found)[0] + query).T)(low)
        fine = probes.attend(logits, value(found)[0, :, 0].copy())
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
