"""Choosing the device that torch runs on."""

import re
import warnings

import torch

from fgos.errors import FGOSError


def _too_old(index: int) -> str | None:
    """Say so if this build of torch has no kernels for a GPU, which it still calls available."""
    built = [re.fullmatch(r"(?:sm|compute)_(\d+)\w?", name) for name in torch.cuda.get_arch_list()]
    oldest = min((int(found[1]) for found in built if found), default=0)
    major, minor = torch.cuda.get_device_capability(index)
    if 10 * major + minor >= oldest:
        return None
    return (
        f"{torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and this "
        f"torch needs {oldest / 10:.1f} or above. Install torch's cu126 build to use it."
    )


def resolve_device(name: str | torch.device | None = None) -> torch.device:
    """The device for "cpu", "cuda", "cuda:N" or "mps", or an error if it cannot be had.

    None and "auto" give a CUDA GPU that works, or else the CPU. They never give MPS, where the
    scan has no kernel.
    """
    name = str(name or "auto").strip().lower()
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if fault := _too_old(torch.cuda.current_device()):
            warnings.warn(f"Running on the CPU: {fault}", stacklevel=2)
        return torch.device("cpu" if fault else "cuda")
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]?))?", name):
        raise FGOSError(f"--device is {name!r}. Choose auto, cpu, cuda, cuda:N or mps.")
    device = torch.device(name)
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise FGOSError("--device mps: torch sees no Apple GPU.")
    if device.type == "cuda":
        if not torch.cuda.is_available():
            raise FGOSError(f"--device {name}: torch {torch.__version__} sees no GPU.")
        index = torch.cuda.current_device() if device.index is None else device.index
        if index >= torch.cuda.device_count():
            raise FGOSError(
                f"--device {name}: the last GPU is cuda:{torch.cuda.device_count() - 1}."
            )
        if fault := _too_old(index):
            raise FGOSError(f"--device {name}: {fault}")
    return device
