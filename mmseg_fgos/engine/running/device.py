"""Having MMEngine run on the device that the user chose."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import mmengine.device.utils
import torch

from fgos.errors import FGOSError


def under_torchrun() -> bool:
    return "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ


def is_first_process() -> bool:
    """Unlike MMEngine's ``is_main_process``, this is right before the processes have met."""
    return not under_torchrun() or os.environ.get("RANK", "0") == "0"


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    """MMEngine picks a device when it is imported, MPS included, and has no setting for it."""
    from ...device import resolve_device

    device = resolve_device(name)
    if device.index is not None and under_torchrun():
        raise FGOSError("Each process takes its own GPU. Choose them with CUDA_VISIBLE_DEVICES.")
    before, mmengine.device.utils.DEVICE = mmengine.device.utils.DEVICE, device.type
    try:
        with nullcontext() if device.index is None else torch.cuda.device(device):
            yield
    finally:
        mmengine.device.utils.DEVICE = before
