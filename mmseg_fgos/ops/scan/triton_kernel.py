"""The selective scan on a GPU.

A program takes a few channels of one sequence. It walks the sequence in chunks, with a parallel
scan inside each. Tiles are (step, channel, state).
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

CHUNK = 32
CHANNELS = 4
WARPS = 4


@triton.jit
def _chain(decay_1: tl.tensor, drive_1: tl.tensor, decay_2: tl.tensor, drive_2: tl.tensor) -> tuple:
    return decay_1 * decay_2, drive_1 * decay_2 + drive_2


@triton.jit
def _tile(rows: tl.tensor, end: tl.tensor, columns: tl.tensor, width: tl.tensor) -> tuple:
    """Offsets and mask of a tile in a row-major matrix."""
    mask = (rows[:, None] < end) & (columns[None, :] < width)
    return rows[:, None] * width + columns[None, :], mask


@triton.jit
def _read(pointer: tl.tensor, offsets: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(pointer + offsets, mask=mask, other=0.0).to(tl.float32)


@triton.jit
def _forward(
    u: tl.tensor, delta: tl.tensor, A: tl.tensor, B: tl.tensor, C: tl.tensor, D: tl.tensor,
    out: tl.tensor, length: tl.tensor, dim: tl.tensor, states: tl.tensor,
    T: tl.constexpr, W: tl.constexpr, N: tl.constexpr, STARTS: tl.constexpr,
) -> None:  # fmt: skip
    """Write y to ``out`` or, with STARTS, the state before each chunk."""
    b = tl.program_id(0).to(tl.int64)
    t, d, n = tl.arange(0, T), tl.program_id(1) * W + tl.arange(0, W), tl.arange(0, N)
    at_a, in_a = _tile(d, dim, n, states)
    rate, skip = _read(A, at_a, in_a), _read(D, d, d < dim)
    h = tl.zeros((W, N), tl.float32)
    chunks = tl.cdiv(length, T)
    chunk = 0
    while chunk < chunks:
        rows = b * length + chunk * T + t
        at_u, in_u = _tile(rows, (b + 1) * length, d, dim)
        at_b, in_b = _tile(rows, (b + 1) * length, n, states)
        x, step = _read(u, at_u, in_u), _read(delta, at_u, in_u)
        decay = tl.exp(step[:, :, None] * rate[None, :, :])
        drive = (step * x)[:, :, None] * _read(B, at_b, in_b)[:, None, :]
        decay, drive = tl.associative_scan((decay, drive), 0, _chain)
        hs = decay * h[None, :, :] + drive
        if STARTS:
            tl.store(out + (b * chunks + chunk) * dim * states + at_a, h, mask=in_a)
        else:
            y = tl.sum(hs * _read(C, at_b, in_b)[:, None, :], 2) + skip[None, :] * x
            tl.store(out + at_u, y, mask=in_u)
        h = tl.sum(tl.where(t[:, None, None] == T - 1, hs, 0.0), 0)
        chunk += 1


@triton.jit
def _backward(
    u: tl.tensor, delta: tl.tensor, A: tl.tensor, B: tl.tensor, C: tl.tensor, D: tl.tensor,
    dy: tl.tensor, starts: tl.tensor, du: tl.tensor, ddelta: tl.tensor,
    dA: tl.tensor, dB: tl.tensor, dC: tl.tensor, dD: tl.tensor,
    length: tl.tensor, dim: tl.tensor, states: tl.tensor,
    T: tl.constexpr, W: tl.constexpr, N: tl.constexpr,
) -> None:  # fmt: skip
    """Shared inputs get one partial sum for each program: no atomics, so runs repeat exactly."""
    b = tl.program_id(0).to(tl.int64)
    t, d, n = tl.arange(0, T), tl.program_id(1) * W + tl.arange(0, W), tl.arange(0, N)
    partial = tl.program_id(1).to(tl.int64) * tl.num_programs(0) * length * states
    at_a, in_a = _tile(d, dim, n, states)
    rate, skip = _read(A, at_a, in_a), _read(D, d, d < dim)
    carry, drate = tl.zeros((W, N), tl.float32), tl.zeros((W, N), tl.float32)
    dskip = tl.zeros((W,), tl.float32)
    chunks = tl.cdiv(length, T)
    done = 0
    while done < chunks:
        chunk = chunks - 1 - done
        rows = b * length + chunk * T + t
        at_u, in_u = _tile(rows, (b + 1) * length, d, dim)
        at_next, in_next = _tile(rows + 1, (b + 1) * length, d, dim)
        at_b, in_b = _tile(rows, (b + 1) * length, n, states)
        x, step, dout = _read(u, at_u, in_u), _read(delta, at_u, in_u), _read(dy, at_u, in_u)
        into = _read(B, at_b, in_b)[:, None, :]

        drive = (step * x)[:, :, None] * into
        decay, hs = tl.associative_scan(
            (tl.exp(step[:, :, None] * rate[None, :, :]), drive), 0, _chain
        )
        hs += decay * _read(starts + (b * chunks + chunk) * dim * states, at_a, in_a)[None, :, :]

        decay = tl.exp(_read(delta, at_next, in_next)[:, :, None] * rate[None, :, :])
        dh = dout[:, :, None] * _read(C, at_b, in_b)[:, None, :]
        decay, dh = tl.associative_scan((decay, dh), 0, _chain, reverse=True)
        dh += decay * carry[None, :, :]
        carry = tl.sum(tl.where(t[:, None, None] == 0, dh, 0.0), 0)

        dexponent = dh * (hs - drive)
        ddrive = tl.sum(dh * into, 2)
        tl.store(du + at_u, ddrive * step + dout * skip[None, :], mask=in_u)
        tl.store(ddelta + at_u, ddrive * x + tl.sum(dexponent * rate[None, :, :], 2), mask=in_u)
        tl.store(dB + partial + at_b, tl.sum(dh * (step * x)[:, :, None], 1), mask=in_b)
        tl.store(dC + partial + at_b, tl.sum(hs * dout[:, :, None], 1), mask=in_b)
        drate += tl.sum(dexponent * step[:, :, None], 0)
        dskip += tl.sum(dout * x, 0)
        done += 1
    tl.store(dA + b * dim * states + at_a, drate, mask=in_a)
    tl.store(dD + b * dim + d, dskip, mask=d < dim)


def _plan(u: Tensor, A: Tensor) -> tuple[tuple[int, int], dict[str, int]]:
    """The grid and the sizes. Short sequences trade steps in a tile for channels."""
    batch, length, dim = u.shape
    steps = min(CHUNK, max(4, triton.next_power_of_2(length)))
    width = CHANNELS * CHUNK // steps
    sizes = dict(length=length, dim=dim, states=A.shape[1], num_warps=WARPS)
    tile = dict(T=steps, W=width, N=triton.next_power_of_2(A.shape[1]))
    return (batch, triton.cdiv(dim, width)), sizes | tile


def forward(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    inputs = [x.contiguous() for x in (u, delta, A, B, C, D)]
    grid, sizes = _plan(u, A)
    y = torch.empty_like(inputs[0])
    with torch.cuda.device_of(u):
        _forward[grid](*inputs, y, **sizes, STARTS=False)
    return y


def backward(
    dy: Tensor, u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor
) -> list[Tensor]:
    inputs = [x.contiguous() for x in (u, delta, A, B, C, D)]
    grid, sizes = _plan(u, A)

    def new(*shape: int) -> Tensor:
        return u.new_empty(shape, dtype=torch.float32)

    starts = new(len(u), triton.cdiv(sizes["length"], sizes["T"]), *A.shape)
    du, ddelta = torch.empty_like(inputs[0]), torch.empty_like(inputs[1])
    partials = [new(len(u), *A.shape), *new(2, grid[1], *B.shape), new(len(u), *D.shape)]
    with torch.cuda.device_of(u):
        _forward[grid](*inputs, starts, **sizes, STARTS=True)
        _backward[grid](*inputs, dy.contiguous(), starts, du, ddelta, *partials, **sizes)
    return [du, ddelta, *(partial.sum(0) for partial in partials)]
