"""The selective scan on the CPU. A task takes 16 channels of one sequence, as one vector."""

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..jit import jit
from ..simd import LANES, exp, load, splat, store, total

Array = np.ndarray


@jit(parallel=True)
def forward_kernel(
    u: Array, delta: Array, A: Array, B: Array, C: Array, D: Array, y: Array
) -> None:
    batch, length, dim = u.shape
    states, blocks = A.shape[0], dim // LANES
    for task in numba.prange(batch * blocks):
        b, d = np.int64(task) // blocks, np.int64(task) % blocks * LANES
        h = np.zeros((states, LANES), np.float32)
        for t in range(length):
            step, x = load(delta, (b, t, d)), load(u, (b, t, d))
            drive, out = step * x, load(D, (d,)) * x
            for n in range(states):
                state = exp(step * load(A, (n, d))) * load(h, (n, 0)) + drive * splat(B[b, t, n])
                store(h, (n, 0), state)
                out = out + state * splat(C[b, t, n])
            store(y, (b, t, d), out)


@jit(parallel=True)
def _backward(
    dy: Array, u: Array, delta: Array, A: Array, B: Array, C: Array, D: Array,
    du: Array, ddelta: Array, dA: Array, dB: Array, dC: Array, dD: Array,
) -> None:  # fmt: skip
    """Recompute the states, then walk back. Shared inputs get one partial sum for each task."""
    batch, length, dim = u.shape
    states, blocks = A.shape[0], dim // LANES
    for task in numba.prange(batch * blocks):
        b, block = np.int64(task) // blocks, np.int64(task) % blocks
        d = block * LANES
        h = np.empty((length + 1, states, LANES), np.float32)
        carry = np.empty((states, LANES), np.float32)
        for n in range(states):
            store(h, (0, n, 0), splat(0))
            store(carry, (n, 0), splat(0))
            store(dA, (b, n, d), splat(0))
        for t in range(length):
            step = load(delta, (b, t, d))
            drive = step * load(u, (b, t, d))
            for n in range(states):
                kept = exp(step * load(A, (n, d))) * load(h, (t, n, 0))
                store(h, (t + 1, n, 0), kept + drive * splat(B[b, t, n]))
        dskip = splat(0)
        for t in range(length - 1, -1, -1):
            step, x, dout = load(delta, (b, t, d)), load(u, (b, t, d)), load(dy, (b, t, d))
            drive, ddrive, dstep = step * x, splat(0), splat(0)
            for n in range(states):
                rate = load(A, (n, d))
                dstate = load(carry, (n, 0)) + dout * splat(C[b, t, n])
                dC[block, b, t, n] = total(dout * load(h, (t + 1, n, 0)))
                dB[block, b, t, n] = total(dstate * drive)
                ddrive = ddrive + dstate * splat(B[b, t, n])
                dprevious = dstate * exp(step * rate)
                store(carry, (n, 0), dprevious)
                dexponent = dprevious * load(h, (t, n, 0))
                dstep = dstep + dexponent * rate
                store(dA, (b, n, d), load(dA, (b, n, d)) + dexponent * step)
            store(du, (b, t, d), ddrive * step + dout * load(D, (d,)))
            store(ddelta, (b, t, d), dstep + ddrive * x)
            dskip = dskip + dout * x
        store(dD, (b, d), dskip)


def _dense(x: Tensor) -> Tensor:
    return x.detach().float().contiguous()


def _whole_vectors(x: Tensor) -> Tensor:
    spare = -x.shape[-1] % LANES
    return _dense(F.pad(x, (0, spare)) if spare else x)


def _inputs(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> list[Tensor]:
    return [*map(_whole_vectors, (u, delta, A.t())), _dense(B), _dense(C), _whole_vectors(D)]


def follow_torch_threads() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # starting Numba's pool resets OpenMP's count
        torch.set_num_threads(threads)


def forward(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    inputs = _inputs(u, delta, A, B, C, D)
    y = torch.empty_like(inputs[0])
    follow_torch_threads()
    forward_kernel(*(x.numpy() for x in (*inputs, y)))
    return y[..., : u.shape[-1]]


def backward(
    dy: Tensor, u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor
) -> list[Tensor]:
    inputs = _inputs(u, delta, A, B, C, D)
    new, (batch, _, padded), dim = inputs[0].new_empty, inputs[0].shape, u.shape[-1]
    du, ddelta = new(inputs[0].shape), new(inputs[0].shape)
    dA, dD = new(batch, A.shape[1], padded), new(batch, padded)
    dB, dC = new(2, padded // LANES, *B.shape)
    follow_torch_threads()
    _backward(*(x.numpy() for x in (_whole_vectors(dy), *inputs, du, ddelta, dA, dB, dC, dD)))
    dA, dB, dC, dD = (partial.sum(0) for partial in (dA, dB, dC, dD))
    return [du[..., :dim], ddelta[..., :dim], dA.t()[:dim], dB, dC, dD[:dim]]
