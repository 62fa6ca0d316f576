"""DINOv2's tokens for a picture, from ONNX Runtime."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from huggingface_hub import constants
from safetensors import safe_open
from safetensors.numpy import load_file

from ..errors import FGOSError
from ..io.files import atomic_path, file_digest
from .onnx_network import is_sealed, open_session, seal, thread_count, worker_count

PATCH = 14  # px
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)


def _graph(path: Path, int8: bool) -> bytes:
    from .dinov2_graph import build

    return build(load_file(path), int8)


def _published_graph(path: Path) -> bytes:
    """That of the published file in integers. It takes a second to build, so it is cached."""
    version = file_digest(Path(__file__).with_name("dinov2_graph.py"))[:16]
    cached = Path(constants.HF_ASSETS_CACHE, "mmseg-fgos", f"dinov2-{version}.onnx")
    with suppress(OSError):
        if is_sealed(content := cached.read_bytes()):
            return content
    content = seal(_graph(path, int8=True))
    with suppress(OSError, FGOSError), atomic_path(cached) as partial:
        partial.write_bytes(content)
    return content


class Dinov2:
    """Of the file that ``find_dinov2`` gives. With ``int8``, ``workers`` threads share it."""

    def __init__(self, path: Path, int8: bool = False) -> None:
        self.workers = worker_count() if int8 else 1
        graph = _published_graph(path) if int8 else _graph(path, int8=False)
        self._session = open_session(graph, thread_count() // self.workers)
        with safe_open(path, "np") as file:
            positions = file.get_tensor("embeddings.position_embeddings")[0]
            self._class_token = file.get_tensor("embeddings.cls_token")[0] + positions[:1]
        side = round((len(positions) - 1) ** 0.5)
        self._positions = positions[1:].reshape(side, side, -1)
        self._starts: dict[tuple[int, int], np.ndarray] = {}

    def _start(self, rows: int, columns: int) -> np.ndarray:
        """(1, 1 + patches, width): the class token, and the positions resized bicubically."""
        if (rows, columns) not in self._starts:
            unit = np.eye(len(self._positions), dtype=np.float32)
            down, across = (
                cv2.resize(unit, (len(unit), n), interpolation=cv2.INTER_CUBIC)
                for n in (rows, columns)
            )
            resized = (across @ np.tensordot(down, self._positions, 1)).reshape(rows * columns, -1)
            self._starts[rows, columns] = np.concatenate([self._class_token, resized])[None]
        return self._starts[rows, columns]

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """uint8 (B, 14 h, 14 w, 3) RGB to float32 (B, h, w, 768): the taps' normed patch tokens."""
        batch, rows, columns = len(pictures), pictures.shape[1] // PATCH, pictures.shape[2] // PATCH
        grid = ((pictures - MEAN) / STD).reshape(batch, rows, PATCH, columns, PATCH, 3)
        patches = grid.transpose(0, 1, 3, 5, 2, 4).reshape(batch, rows * columns, -1)
        (tokens,) = self._session.run(None, dict(patches=patches, start=self._start(rows, columns)))
        return tokens[:, 1:].reshape(batch, rows, columns, -1)
