"""Noticing damage in a weights file, which safetensors itself does not."""

import hashlib
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

CHECKSUM = "sha256"  # the key in a file's metadata
_LOST_BYTES = 4096  # a disk's block, the least that an interrupted copy leaves empty


def _bytes(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().flatten().view(torch.uint8).numpy()


def checksum(state: Mapping[str, Tensor]) -> str:
    """The SHA-256 of the tensors' names and bytes. The description may be edited freely."""
    digest = hashlib.sha256()
    for name in sorted(state):
        digest.update(name.encode())
        digest.update(_bytes(state[name]).data)
    return digest.hexdigest()


def _has_hole(tensor: Tensor) -> bool:
    """Whether a long run of zeros cuts into a row, as neither pruning nor initialising does."""
    zero = (tensor == 0).flatten().numpy()
    runs = np.flatnonzero(np.diff(zero, prepend=False, append=False)).reshape(-1, 2)
    long = runs[np.diff(runs)[:, 0] * tensor.element_size() >= _LOST_BYTES]
    # A dead channel's weights underflow, and so may a few beside them.
    row = tensor[0].numel()
    return bool((np.minimum(long % row, -long % row) > 8).any())


def find_damage(state: Mapping[str, Tensor], recorded: str | None) -> str | None:
    """Say what is wrong. Without a ``recorded`` checksum, only zeroed stretches can be told."""
    if recorded is not None:
        return None if checksum(state) == recorded else "its checksum does not match"
    weights = {name: x for name, x in state.items() if x.is_floating_point() and x.numel()}
    empty = [name for name, tensor in weights.items() if not tensor.any()]
    holes = [name for name in empty if name.endswith("running_var")]
    holes += [name for name, x in weights.items() if x.ndim > 1 and _has_hole(x)]
    # Some layers start at zero, but they are a small part of a network.
    lost, total = (sum(weights[name].numel() for name in names) for names in (empty, weights))
    if not holes and lost > total / 4:
        holes = empty
    return f"zeros have replaced some of its weights, as in {holes[0]}" if holes else None
