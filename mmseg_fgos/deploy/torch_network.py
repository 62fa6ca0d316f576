"""A checkpoint or safetensors file as a network for ``fgos.Detector``."""

import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from fgos.detection.tiling import Runner

from ..device import resolve_device
from ..engine.checkpoint.files import load_model
from ..engine.config.loading import load_config
from .runtime import make_runner


class TorchNetwork:
    size = None
    workers = 1

    def __init__(self, path: Path, device: str | None, config: str | Path | None) -> None:
        self._device = resolve_device(device)
        self.model = load_model(path, load_config(config) if config else None)
        self.description = self.model.description
        self.classes = self.model.decode_head.num_classes
        self.device = self._device.type
        # A CUDA graph has one slot for its input, and Numba's pool may take one caller only.
        self._turn = threading.Lock()

    @cached_property
    def _runner(self) -> Runner:
        return make_runner(self.model.to(self._device))

    def run(self, tiles: np.ndarray) -> np.ndarray:
        with self._turn:
            return self._runner(tiles)
