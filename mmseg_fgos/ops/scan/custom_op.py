"""Our kernels as one torch operator, so that autograd, compile and export can see through it."""

import importlib
from types import ModuleType
from typing import Any

import torch
from torch import Tensor


def _kernel(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}_kernel")


@torch.library.custom_op("fgos::selective_scan", mutates_args=())
def scan(
    u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, kernel: str
) -> Tensor:
    return _kernel(kernel).forward(u, delta, A, B, C, D).to(u.dtype).contiguous()


@torch.library.custom_op("fgos::selective_scan_backward", mutates_args=())
def _scan_backward(dy: Tensor, inputs: list[Tensor], kernel: str) -> list[Tensor]:
    gradients = _kernel(kernel).backward(dy, *inputs)
    return [grad.to(x.dtype).contiguous() for grad, x in zip(gradients, inputs, strict=True)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, ctx.kernel = inputs
    ctx.save_for_backward(*tensors)


def _differentiate(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    return (*_scan_backward(dy, list(ctx.saved_tensors), ctx.kernel), None)


scan.register_fake(lambda u, *others: u.new_empty(u.shape))
_scan_backward.register_fake(lambda dy, inputs, kernel: [x.new_empty(x.shape) for x in inputs])
scan.register_autograd(_differentiate, setup_context=_save)
