"""The one place where masks are read: whatever the encoding, out come class indices."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import FGOSError
from .decoding import Decoded, Size, decode
from .files import require_file
from .images import resize_image
from .levels import is_nodata, missing_note
from .listing import IMAGE_SUFFIXES
from .marks import (
    IGNORE,
    INVERT_OPTION,
    VALUE_OPTION,
    AmbiguousMask,
    CrackValue,
    Drawing,
    Mark,
    brightest,
    class_indices,
    distinct,
    find_crack,
    parse_crack_value,
    select_crack,
)

MASK_SUFFIXES = IMAGE_SUFFIXES | {".mat"}
# What may follow a photograph's stem in the name of its mask. CHASE_DB1 has "_1stHO".
MASK_ENDING = re.compile(r"[_\-. ](masks?|gt|lab|labels?|1stho)$", re.IGNORECASE)
_LOSSY = ("JPEG", "MPO", "WEBP", "HEIF", "AVIF")


@dataclass
class Mask:
    labels: np.ndarray  # uint8 (H, W)
    encoding: str  # a few words on how the file holds them
    notes: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)  # its crack's; with crack_value, the others


def read_mask(
    path: str | Path,
    *,
    invert: bool = False,
    ignore_255: bool = False,
    num_classes: int = 2,
    crack_value: CrackValue = None,
    max_pixels: int | None = None,
) -> np.ndarray:
    """Read a mask as uint8 (H, W) of 0 (background), 1 (crack) and 255 (ignore, or no data).

    ``invert`` is for dark cracks on white, and ``ignore_255`` for masks in which 255 marks
    unlabelled pixels. Of several classes, ``crack_value`` picks the cracks: 1, "1,3" or "#ff0000".
    With ``num_classes`` above two the file must hold class indices, and all are kept.
    """
    options: dict[str, Any] = dict(invert=invert, ignore_255=ignore_255, num_classes=num_classes)
    return load_mask(path, **options, crack_value=crack_value, max_pixels=max_pixels).labels


def load_mask(
    path: str | Path,
    *,
    invert: bool = False,
    ignore_255: bool = False,
    num_classes: int = 2,
    crack_value: CrackValue = None,
    max_pixels: int | None = None,
) -> Mask:
    """As ``read_mask``, with what there is to say about the file."""
    chosen = parse_crack_value(crack_value, invert=invert, num_classes=num_classes)
    if Path(path).suffix.lower() == ".mat":
        return Mask(_read_matlab(path), "MATLAB")
    decoded = decode(path, max_pixels)
    drawing = _drawing(decoded)
    notes = list(decoded.notes)
    if drawing.ignored is not None:
        notes += missing_note(float(drawing.ignored.mean()))
    marks: list[Mark] = []
    try:
        if num_classes > 2:
            labels, levels = class_indices(drawing, num_classes), "class indices"
        else:
            if ignore_255:
                drawing.ignore_255()
            found = select_crack(drawing, chosen) if chosen else find_crack(drawing, invert)
            labels, levels, marks = found.crack.astype(np.uint8), found.levels, found.marks
            notes += found.notes
    except AmbiguousMask as problem:
        raise AmbiguousMask(f"{path} {problem}", problem.marks) from None
    if drawing.ignored is not None:
        labels[drawing.ignored] = IGNORE
    return Mask(labels, f"{decoded.format} {_storage(decoded)}, {levels}", notes, marks)


def refuse_inverted(
    path: str | Path,
    labels: np.ndarray,
    *,
    invert: bool = False,
    crack_value: CrackValue = None,
    **other_options: Any,
) -> None:
    """Raise FGOSError if the wall was taken for the crack. The options are ``read_mask``'s.

    A close-up can be half crack, but then the wall still fills most of its border.
    """

    def share(values: np.ndarray) -> float:
        return float(np.count_nonzero(values == 1) / (np.count_nonzero(values != IGNORE) or 1))

    whole = share(labels)
    border = share(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    if crack_value is None and (whole > 0.75 or min(whole, border) > 0.5):
        fix = f"white on black, drop {INVERT_OPTION}" if invert else f"dark, set {INVERT_OPTION}"
        raise FGOSError(
            f"{path} looks inverted: {whole:.0%} of it would be crack. If its cracks are {fix}. "
            f"If that much is crack, name its value with {VALUE_OPTION}."
        )


def read_probability(path: str | Path) -> np.ndarray:
    """Read a prediction as float32 (H, W) in [0, 1]: 8 bits over 255, 16 bits over 65535."""
    values, white, _ = read_levels(path)
    probability = values.astype(np.float32) / white
    if not (probability.min() >= 0 and probability.max() <= 1):
        raise FGOSError(f"{path} holds values that are not probabilities. Save it from 0 to 1.")
    return probability


def read_levels(path: str | Path) -> tuple[np.ndarray, int, bool]:
    """A prediction's (H, W) values as stored, the white of their type, and if they are colours."""
    shown = _drawing(decode(path)).shown()
    white = 1 if shown.dtype.kind == "f" else 255 if shown.dtype == np.uint8 else 65535
    return brightest(shown), white, shown.shape[2] == 3


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Resize uint8 (H, W) labels as photographs are: a pixel takes the label that covers half."""
    if mask.shape == tuple(size):
        return mask
    return from_coverage(to_coverage(mask), size, lambda plane: resize_image(plane, size))


def to_coverage(mask: np.ndarray) -> dict[int, np.ndarray]:
    """For each label but background, a 0/255 plane that can be interpolated."""
    labels = [label for label in distinct(mask) if label]
    return {int(label): (mask == label).view(np.uint8) * np.uint8(255) for label in labels}


def from_coverage(
    planes: dict[int, np.ndarray], size: Size, move: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Labels of shape ``size`` from the planes of ``to_coverage``, each put through ``move``."""
    mask = np.zeros(size, np.uint8)
    for label, plane in planes.items():
        mask[move(plane) > 127] = label
    return mask


def size_mismatch(
    image: str | Path, image_size: tuple[int, ...], mask: str | Path, mask_size: tuple[int, ...]
) -> str:
    fix = "Export the mask at the photograph's size."
    if image_size == mask_size[::-1]:
        fix = (
            "It may have been drawn without the photograph's EXIF rotation. Turn the mask to "
            "match the photograph as a viewer shows it."
        )
    return (
        f"{mask} is {mask_size[1]}x{mask_size[0]}, but {image} is "
        f"{image_size[1]}x{image_size[0]}. {fix}"
    )


def _drawing(decoded: Decoded) -> Drawing:
    content, ignored = decoded.content, decoded.missing
    # Masks often declare 0 as nodata, so that a map shows through. It is still background.
    nodata = decoded.nodata or None
    if isinstance(content, Image.Image):
        stored = np.atleast_3d(np.asarray(content)) if nodata else None
    else:
        stored = content[..., : 3 if content.shape[2] >= 3 else 1]
    if stored is not None:
        ignored = is_nodata(stored, nodata) | (False if ignored is None else ignored)
    if isinstance(content, np.ndarray):
        assert stored is not None and ignored is not None
        if stored.dtype.kind == "i":  # as -1 does in many training pipelines
            ignored |= (stored < 0).all(axis=2)
        alpha = None
        if decoded.alpha_band is not None and decoded.alpha_band >= stored.shape[2]:
            alpha = content[..., decoded.alpha_band]
        if decoded.format == "TIFF" and alpha is not None and np.mean(alpha > 0) > 0.5:
            ignored, alpha = ignored | (alpha == 0), None  # the extent of a map, not its marks
        content = _simplest(np.where(ignored[..., None], 0, stored), alpha)
    ignored = ignored if ignored is not None and ignored.any() else None
    return Drawing(content, ignored, lossy=decoded.format in _LOSSY)


def _simplest(colours: np.ndarray, alpha: np.ndarray | None) -> Image.Image | np.ndarray:
    """Deep grey as (H, W) of its own type; colour or transparency in 8 bits, as Pillow holds it."""
    grey = colours.shape[2] == 1 or (colours == colours[..., :1]).all()
    if grey and (alpha is None or alpha.min() == alpha.max()):
        plane = np.ascontiguousarray(colours[..., 0])
        return Image.fromarray(plane) if plane.dtype == np.uint8 else plane
    planes = [np.broadcast_to(colours, (*colours.shape[:2], 3))]
    if alpha is not None:
        planes.append(alpha)
    for index, plane in enumerate(planes):
        peak = float(plane.max())
        gain = 255 if plane.dtype.kind == "f" and peak <= 1 else 255 / max(peak, 255)
        planes[index] = (plane * np.float32(gain)).clip(0, 255).round().astype(np.uint8)
    return Image.fromarray(np.dstack(planes))


def _read_matlab(path: str | Path) -> np.ndarray:
    """CrackForest's labels. Segments 3 and up are background that a crack encloses."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    require_file(path)
    try:
        segments = loadmat(str(path), simplify_cells=True)["groundTruth"]["Segmentation"]
    except (OSError, ValueError, LookupError, TypeError, NotImplementedError, MatReadError):
        raise FGOSError(
            f"{path} has no readable groundTruth.Segmentation, as CrackForest's labels have. "
            "Copy it again, or save the mask as PNG."
        ) from None
    return np.ascontiguousarray(segments == 2, dtype=np.uint8)


def _storage(decoded: Decoded) -> str:
    if isinstance(decoded.content, np.ndarray):
        return f"{8 * decoded.content.itemsize}-bit"
    mode = decoded.content.mode
    return {"1": "1-bit", "L": "grey", "P": "palette"}.get(mode, mode)
