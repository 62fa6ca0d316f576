"""The small network that reads DINOv2's tokens and says which patches a crack crosses."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import FGOSError
from ..io.files import atomic_path, check_version

FORMAT_VERSION = 1
#: Convolutions as (outputs, inputs, side), with a ReLU between them.
LAYERS = ((96, 768, 1), (32, 96, 3), (1, 32, 1))


@dataclass
class Probe:
    """Weights, and the rule's two thresholds on their probability.

    Attributes:
        layers: each of ``LAYERS`` as torch holds it: a kernel (out, in, side, side) and a bias.
        cut: below this, the probe is sure that there is no crack.
        keep: a piece stays only if it reaches this somewhere.
        licence: the terms of the data that it learnt from.
    """

    layers: list[tuple[np.ndarray, np.ndarray]]
    cut: float
    keep: float
    licence: str

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        """float32 (B, h, w, 768) tokens to (B, h, w) logits."""
        x, (height, width) = tokens, tokens.shape[1:3]
        for index, (kernel, bias) in enumerate(self.layers):
            side = kernel.shape[-1]
            x = np.maximum(x, 0) if index else x
            x = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)], "edge")
            x = bias + sum(
                np.tensordot(x[:, i : i + height, j : j + width], kernel[..., i, j].T, 1)
                for i, j in np.ndindex(side, side)
            )
        return x[..., 0]

    def _checksum(self) -> str:
        arrays = (array.astype("<f2").tobytes() for layer in self.layers for array in layer)
        return hashlib.sha256(b"".join(arrays)).hexdigest()

    def save(self, path: Path) -> None:
        tensors = {
            f"{index}.{name}": np.ascontiguousarray(array, np.float16)
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }
        rule = dict(cut=self.cut, keep=self.keep, licence=self.licence, sha256=self._checksum())
        metadata = {"probe": json.dumps({"format_version": FORMAT_VERSION, **rule})}
        with atomic_path(path) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Probe":
        if not path.is_file():
            raise FGOSError(f"There is no probe at {path}. `fgos probe` writes one.")
        try:
            with safetensors.safe_open(path, "np") as file:
                rule = json.loads(file.metadata()["probe"])
                check_version(path, rule["format_version"], FORMAT_VERSION)
                layers = [
                    (
                        file.get_tensor(f"{n}.weight").reshape(out, inputs, side, side).astype("f"),
                        file.get_tensor(f"{n}.bias").reshape(out).astype("f"),
                    )
                    for n, (out, inputs, side) in enumerate(LAYERS)
                ]
            probe = cls(layers, float(rule["cut"]), float(rule["keep"]), str(rule["licence"]))
            whole = probe._checksum() == rule["sha256"] and 0 <= probe.cut <= probe.keep < 1
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            whole = False
        if not whole or not all(np.isfinite(array).all() for layer in layers for array in layer):
            raise FGOSError(f"{path} is damaged, or is not a probe that `fgos probe` wrote.")
        return probe
