"""Tables that depend only on a feature map's size, built once for each device."""

import ast
from collections.abc import Callable, Hashable
from functools import cache

import numpy as np
import torch
from torch import Tensor

Builder = Callable[..., np.ndarray]
_BUILDERS: dict[str, Builder] = {}


def table(build: Builder) -> Builder:
    """Allow :func:`constant` to use this function."""
    _BUILDERS[build.__name__] = build
    return build


@cache  # never evicted: a captured CUDA graph holds these tensors' addresses
def _cached(name: str, args: tuple, device: torch.device) -> Tensor:
    # A tensor made in inference mode could not be used by a later training step.
    with torch.inference_mode(False):
        return torch.tensor(np.ascontiguousarray(_BUILDERS[name](*args)), device=device)


@torch.library.custom_op("fgos::constant", mutates_args=())
def _opaque(name: str, args: str, device: torch.device) -> Tensor:
    """What the compiler sees, since it can trace neither the builders nor the cache."""
    return _cached(name, ast.literal_eval(args), device).clone()


@_opaque.register_fake
def _(name: str, args: str, device: torch.device) -> Tensor:
    values = _BUILDERS[name](*ast.literal_eval(args))
    return torch.empty(values.shape, dtype=getattr(torch, values.dtype.name), device=device)


def constant(build: Builder, device: torch.device, *args: Hashable) -> Tensor:
    """Return ``build(*args)`` on ``device``. The result is shared: do not write to it."""
    if torch.compiler.is_compiling():
        return _opaque(build.__name__, f"{args}", device)
    return _cached(build.__name__, args, device)
