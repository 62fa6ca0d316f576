"""What the detector needs of a network, and the choice between ONNX Runtime and torch."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size
from ..io.files import file_digest
from .onnx_network import OnnxNetwork
from .shipped import NAMES, is_shipped


class Network(Protocol):
    description: dict[str, Any] | None  # None for an ONNX file that carries none
    classes: int
    device: str  # "cpu", "cuda" or "mps"
    size: Size | None  # the only (H, W) that it takes, if there is just one
    workers: int  # calls that may run at once

    def run(self, tiles: np.ndarray) -> np.ndarray:
        """From uint8 (B, H, W, 3) RGB to float32 (B, H, W) crack probability."""


def load_with_torch(path: Path, device: str | None, config: str | Path | None) -> Any:
    try:
        from mmseg_fgos.deploy.torch_network import TorchNetwork
    except ImportError as error:
        what = f"--device {device}" if is_shipped(path) else str(path)
        raise FGOSError(
            f"{what} needs torch and MMSegmentation ({error}). Install mmseg-fgos in full, or give "
            "an ONNX file, which `fgos export` writes where they are installed."
        ) from error
    return TorchNetwork(path, device, config)


def load_network(path: Path, device: str | None, config: str | Path | None) -> Network:
    """Open weights in ONNX Runtime if they have an ONNX form, and otherwise through torch."""
    if not path.is_file():
        best = path / "best.pth"
        hint = f"Did you mean {best}?" if best.is_file() else f"Give one, or {' or '.join(NAMES)}."
        raise FGOSError(f"There is no weights file at {path}. {hint}")
    on_cpu = str(device or "auto").strip().lower() in ("auto", "cpu")
    if path.suffix.lower() == ".onnx":
        if config or not on_cpu:
            raise FGOSError(
                f"{path} runs as it is, on the CPU. For {'--config' if config else '--device'}, "
                "give the .pth or .safetensors file that it was exported from."
            )
        return OnnxNetwork(path)
    if config or not (on_cpu and is_shipped(path)):
        return load_with_torch(path, device, config)
    # Results name the safetensors file, so its ONNX form must be that very network.
    exported = path.with_suffix(".onnx")
    network = OnnxNetwork(exported)
    if network.source_sha256 != file_digest(path):
        raise FGOSError(
            f"{exported} was not made from {path.name}. Install mmseg-fgos again, or run "
            "`make weights` if you replaced that file."
        )
    return network
