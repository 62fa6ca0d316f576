"""Saving a prediction so that scoring the file gives the scores of the prediction."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..io.files import atomic_path
from .counts import sweep_level


def write_probability(path: str | Path, probability: np.ndarray) -> None:
    """Write (H, W) probabilities as a 16-bit PNG, in which 65535 stands for 1."""
    grey = np.rint(probability * 65535).astype(np.int32)
    # Step back where rounding crossed a threshold of the sweep, as it does for 0.5 and 1e-6.
    grey += sweep_level(probability).astype(np.int32) - sweep_level(grey / 65535)
    with atomic_path(path) as partial:
        Image.fromarray(grey.astype(np.uint16)).save(partial, compress_level=1)
