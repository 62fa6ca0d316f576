"""Saving a test's maps and pictures, never over a photograph, a label or a person's file."""

import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fgos.errors import FGOSError
from fgos.io.decoding import DECODING_ERRORS
from fgos.io.files import atomic_path
from fgos.io.guard import guard_outputs
from fgos.scoring.maps import write_probability

OUT_FORMATS = ("probability", "classes")
_STAMP = "fgos-pixels"


def check_out_format(name: str) -> None:
    if name not in OUT_FORMATS:
        raise FGOSError(f"The output format is {' or '.join(OUT_FORMATS)}, not {name!r}.")


def is_stamped(path: Path) -> bool:
    """Whether this is a class map as ``save_map`` left it."""
    with suppress(*DECODING_ERRORS), Image.open(path) as picture:
        stamp = picture.info.get(_STAMP)
        return stamp is not None and stamp == str(zlib.crc32(picture.tobytes()))
    return False


def guarded(option: str, path: Path, sample: Mapping[str, Any]) -> AbstractContextManager[None]:
    """Guard one file as it is written, since MMSegmentation's own test.py checks nothing first."""
    files = [Path(sample[key]) for key in ("img_path", "seg_map_path") if sample.get(key)]
    return guard_outputs({option: path}, [*files, *(f.parent for f in files)], ours=is_stamped)


def save_map(path: Path, values: np.ndarray, out_format: str, sample: Mapping[str, Any]) -> None:
    """Write (H, W) probabilities or class indices, as ``out_format`` says they are."""
    with guarded("--out", path, sample):
        if out_format == "probability":
            write_probability(path, values)
            return
        # MMSegmentation's confusion_matrix.py opens every file in the folder, so these vouch
        # for themselves, and the guard leaves no note beside them.
        picture, stamp = Image.fromarray(values.astype(np.uint8)), PngInfo()
        stamp.add_text(_STAMP, str(zlib.crc32(picture.tobytes())))
        with atomic_path(path) as partial:
            picture.save(partial, pnginfo=stamp)
