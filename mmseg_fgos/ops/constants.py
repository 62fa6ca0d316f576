"""Tables that depend only on a feature map's size, built once for each device."""

from collections.abc import Callable, Hashable

import numpy as np
import torch
from torch import Tensor

# Never evicted: a captured CUDA graph holds these tensors' addresses.
_CACHE: dict[Hashable, Tensor] = {}


@torch.compiler.assume_constant_result
def constant(build: Callable[..., np.ndarray], device: torch.device, *args: Hashable) -> Tensor:
    """Return ``build(*args)`` on ``device``. The result is shared: do not write to it."""
    key = (build, device, args)
    if key in _CACHE:
        return _CACHE[key]
    # A tensor made in inference mode could not be used by a later training step.
    with torch.inference_mode(False):
        table = torch.tensor(build(*args), device=device)
    if type(table) is Tensor:  # tracing makes stand-ins, which must not outlive it
        _CACHE[key] = table
    return table
