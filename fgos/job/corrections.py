"""Masks that a person has changed in an image editor."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import FGOSError
from ..io.decoding import DECODING_ERRORS
from ..io.files import atomic_path, file_digest
from ..io.masks import read_mask
from ..outputs.pictures import reduce_mask
from .records import read_ledger
from .regions import Region
from .results import Result


def mask_digest(mask: np.ndarray) -> str:
    """Of the pixels of a bool (H, W) mask, however a file encodes them."""
    return hashlib.sha256(repr(mask.shape).encode() + Region.of(mask).runs.tobytes()).hexdigest()


def foreign_mask(result: Result) -> str | None:
    """The SHA-256 of its file in masks/, if that is not as it was last written or taken in."""
    if not result.path("mask").is_file():
        return None
    digest, ledger = file_digest(result.path("mask")), read_ledger(result.path("written"))
    return None if digest in (ledger.get("mask"), ledger.get("next_mask")) else digest


def read_painted(result: Result, max_pixels: int) -> np.ndarray:
    """bool (H, W) from its file in masks/, however that was saved."""
    mask = read_mask(result.path("mask"), max_pixels=max_pixels) == 1
    if mask.shape != result.size:
        raise FGOSError(
            f"It has {mask.shape[1]} × {mask.shape[0]} px, and the picture has "
            f"{result.width_px} × {result.height_px}."
        )
    return mask


def copy_path(out: Path, path: Path, digest: str) -> Path:
    return out / "edits" / f"{path.stem}.{digest[:12]}{path.suffix}"


def keep_copy(out: Path, path: Path, digest: str) -> str:
    """Copy a file that a person has changed to where nothing replaces it, and say where."""
    copy = copy_path(out, path, digest)
    with atomic_path(copy) as partial:
        partial.write_bytes(path.read_bytes())
    return copy.relative_to(out).as_posix()


def fits_record(result: Result, mask: np.ndarray) -> bool:
    """Whether a mask is the one that a record of format 1, which has no checksum, was made from.

    The record has each crack's box and area, and the report has a copy of the mask, which is
    exact up to 2,048 px.
    """
    marked = Region.of(mask)
    boxes = {piece.box: piece.crack.area_px for piece in result.pieces}
    areas = {region.box: region.area for region in marked.split()}
    if marked.area != sum(boxes.values()) or not boxes.keys() <= areas.keys():
        return False
    if len(areas) == len(boxes) and areas != boxes:  # otherwise specks lie in pinholes
        return False
    try:
        with Image.open(result.path("layer"), formats=["PNG"]) as picture:
            layer = np.asarray(picture) > 0
    except DECODING_ERRORS:
        return True
    return np.array_equal(layer, reduce_mask(mask, layer.shape))
