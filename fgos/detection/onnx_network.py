"""A network that ``fgos export`` wrote, run by ONNX Runtime."""

import hashlib
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from ..errors import FGOSError
from ..io.decoding import Size
from .description import MAX_TILE, parse_description

# Tiles run side by side, which wastes less than threads that wait for each other in every layer.
# Each holds its own activations, so any cores beyond these share the layers instead.
MAX_WORKERS = 4
# A model's last field: a metadata entry named "sha256", whose 64 digits follow. Protocol buffers
# may be appended to, so the entry can cover every byte before it.
_SEAL = b"\x72\x4a\x0a\x06sha256\x12\x40"


def seal(content: bytes) -> bytes:
    """A serialised ONNX model, with its checksum appended as metadata."""
    return content + _SEAL + hashlib.sha256(content).hexdigest().encode()


def is_sealed(content: bytes) -> bool:
    return seal(content[: -len(_SEAL) - 64]) == content


def _seal_is_broken(content: bytes) -> bool:
    return content[:-64].endswith(_SEAL) and not is_sealed(content)


def thread_count() -> int:
    """OMP_NUM_THREADS, as for torch, or else the cores that a container or affinity leaves us."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else cv2.getNumberOfCPUs()


def worker_count() -> int:
    return min(thread_count(), MAX_WORKERS)


def open_session(model: bytes | str | Path, threads: int | None = None) -> Any:
    onnxruntime.disable_telemetry_events()  # its Windows build ignores ORT_DISABLE_TELEMETRY
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or thread_count()
    options.log_severity_level = 4  # its errors reach us as exceptions too
    # Threads left spinning after a run would slow whatever runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_sealed(path: Path, threads: int) -> Any:
    """A session on a file, which must match its checksum if it has one."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
    if _seal_is_broken(content):
        raise FGOSError(
            f"{path} is damaged: it does not match its checksum. Copy or export it again. If "
            "you edited it on purpose, remove its sha256 metadata."
        )
    try:
        return open_session(content, threads)
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        raise _damaged(path) from error


def _damaged(path: Path) -> FGOSError:
    return FGOSError(f"{path} is truncated, damaged or not an ONNX model. Copy or export it again.")


class OnnxNetwork:
    device = "cpu"

    def __init__(self, path: Path) -> None:
        self.path, self.workers = path, worker_count()
        self.session = open_sealed(path, thread_count() - self.workers + 1)
        try:
            metadata = self.session.get_modelmeta().custom_metadata_map
            ends = [*self.session.get_inputs(), *self.session.get_outputs()]
            layout = [(end.name, end.type, len(end.shape)) for end in ends]
        except UnicodeError as error:
            raise _damaged(path) from error
        if layout != [("image", "tensor(float)", 4), ("probability", "tensor(float)", 4)]:
            raise FGOSError(
                f"{path} does not map an `image` to a `probability`. Give a file that "
                "`fgos export` wrote."
            )
        text = metadata.get("description")
        self.description = None if text is None else parse_description(text, path)
        self.source_sha256 = metadata.get("source_sha256")
        (_, _, height, width), channels = ends[0].shape, ends[1].shape[1]
        self.classes = max(2, channels) if isinstance(channels, int) else 2
        fixed = isinstance(height, int) and isinstance(width, int)
        self.size: Size | None = (height, width) if fixed else None
        if fixed and not 0 < min(height, width) <= max(height, width) <= MAX_TILE:
            raise FGOSError(
                f"{path} takes {height}×{width} px at once, and the limit is {MAX_TILE} a side. "
                "Export it with a smaller --size."
            )

    def run(self, tiles: np.ndarray) -> np.ndarray:
        image = tiles.transpose(0, 3, 1, 2).astype(np.float32, order="C")
        try:
            (probability,) = self.session.run(None, {"image": image})
        except Exception as error:
            if "alloc" in str(error):
                raise MemoryError from error
            raise FGOSError(f"{self.path} failed in ONNX Runtime: {error}") from error
        return probability[:, 0] if probability.shape[1] == 1 else 1 - probability[:, 0]
