"""Saving a test's maps and pictures, never over a photograph, a label or a person's file."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fgos.errors import FGOSError
from fgos.io.files import atomic_path
from fgos.io.guard import guard_outputs
from fgos.scoring.maps import write_probability

OUT_FORMATS = ("probability", "classes")


def check_out_format(name: str) -> None:
    if name not in OUT_FORMATS:
        raise FGOSError(f"The output format is {' or '.join(OUT_FORMATS)}, not {name!r}.")


def guarded(option: str, path: Path, sample: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Guard one file as it is written, since MMSegmentation's own test.py checks nothing first."""
    files = [Path(sample[key]) for key in ("img_path", "seg_map_path") if sample.get(key)]
    # MMSegmentation's confusion_matrix.py opens every file in the folder of maps.
    return guard_outputs({option: path}, [*files, *(f.parent for f in files)], ledger_above=True)


def save_map(path: Path, values: np.ndarray, out_format: str, sample: Mapping[str, Any]) -> None:
    """Write (H, W) probabilities or class indices, as ``out_format`` says they are."""
    with guarded("--out", path, sample):
        if out_format == "probability":
            write_probability(path, values)
            return
        with atomic_path(path) as partial:
            Image.fromarray(values.astype(np.uint8)).save(partial)
