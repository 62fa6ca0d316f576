"""The small network that reads along each line, and says of each step whether it is a crack."""

from pathlib import Path

import numpy as np

from .onnx_network import open_sealed
from .ribbon import MARGIN, Ribbon

BATCH_STEPS = 512  # about as many as stay in a processor's cache


class LineNetwork:
    def __init__(self, path: Path) -> None:
        self._session = open_sealed(path, threads=1)

    def __call__(self, ribbon: Ribbon) -> np.ndarray:
        """float32 (S,) logits. A line's do not depend on the other lines."""
        ends = np.flatnonzero(ribbon.line == MARGIN)[1::2] + 1
        cuts = ends[:-1][np.diff(ends // BATCH_STEPS) > 0]
        logits = []
        for batch in zip(*(np.split(part, cuts) for part in ribbon), strict=True):
            feeds = {name: part[None] for name, part in zip(Ribbon._fields, batch, strict=True)}
            logits.append(self._session.run(None, feeds)[0][0])
        return np.concatenate(logits)
