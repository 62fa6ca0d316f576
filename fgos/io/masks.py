"""The one place where masks are read: whatever the encoding, out come class indices."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..errors import FGOSError
from .images import IMAGE_SUFFIXES, Size, is_deep, open_picture, resize_image, to_8_bit, upright

__all__ = ["IGNORE", "read_mask", "read_probability", "resize_mask"]

IGNORE = 255
MASK_SUFFIXES = IMAGE_SUFFIXES | {".mat"}
INVERT_OPTION = "invert=True (--invert)"
IGNORE_OPTION = "ignore_255=True (--ignore-255)"

# Levels this close to black or white are compression noise, or class indices.
_MARGIN = 32
_SEVERAL_CLASSES = (
    "Save cracks as white on black or, for several classes, save class indices and name them "
    "with classes=[...] (--classes)."
)


class _Ambiguous(Exception):
    """Carries the cause and the fix to where the file's name is known."""


def read_mask(
    path: str | Path, *, invert: bool = False, ignore_255: bool = False, num_classes: int = 2
) -> np.ndarray:
    """Read a mask as uint8 (H, W) of 0 (background), 1 (crack) and 255 (ignore).

    ``invert`` is for dark cracks on white, and ``ignore_255`` for masks in which 255 marks
    unlabelled pixels. With more than two classes the file must hold class indices.
    """
    return decode_mask(path, invert=invert, ignore_255=ignore_255, num_classes=num_classes)[0]


def decode_mask(
    path: str | Path, *, invert: bool = False, ignore_255: bool = False, num_classes: int = 2
) -> tuple[np.ndarray, str]:
    """As ``read_mask``, with a few words on how the file is encoded."""
    if Path(path).suffix.lower() == ".mat":
        return _read_matlab(path), "MATLAB"
    with open_picture(path) as picture:
        lossy = picture.format in ("JPEG", "MPO", "WEBP", "HEIF")
        storage = f"{picture.format} {_storage(picture)}"
        picture = upright(picture)
    try:
        if num_classes > 2:
            return _class_indices(picture, num_classes), f"{storage}, class indices"
        mask, levels = _binary(picture, invert, ignore_255, lossy)
    except _Ambiguous as problem:
        raise FGOSError(f"{path} {problem}") from None
    return mask, f"{storage}, {levels}"


def read_probability(path: str | Path) -> np.ndarray:
    """Read a prediction as float32 (H, W) in [0, 1]: 8 bits over 255, 16 bits over 65535."""
    with open_picture(path) as picture:
        picture = upright(picture)
    if not is_deep(picture):
        return _brightest(_colours(picture)).astype(np.float32) / 255
    values = np.asarray(picture).astype(np.float32) / (1 if picture.mode == "F" else 65535)
    if not (values.min() >= 0 and values.max() <= 1):
        raise FGOSError(f"{path} holds values that are not probabilities. Save it from 0 to 1.")
    return values


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    """Resize uint8 (H, W) labels as photographs are: a pixel takes the label that covers half."""
    if mask.shape == tuple(size):
        return mask
    return from_coverage(to_coverage(mask), size, lambda plane: resize_image(plane, size))


def to_coverage(mask: np.ndarray) -> dict[int, np.ndarray]:
    """For each label but background, a 0/255 plane that can be interpolated."""
    labels = np.flatnonzero(_histogram(mask)[1:]) + 1
    return {int(label): (mask == label).view(np.uint8) * np.uint8(255) for label in labels}


def from_coverage(
    planes: dict[int, np.ndarray], size: Size, move: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Labels of shape ``size`` from the planes of ``to_coverage``, each put through ``move``."""
    mask = np.zeros(size, np.uint8)
    for label, plane in planes.items():
        mask[move(plane) > 127] = label
    return mask


def _binary(
    picture: Image.Image, invert: bool, ignore_255: bool, lossy: bool
) -> tuple[np.ndarray, str]:
    ignored = None
    if ignore_255 and picture.mode != "1":
        indexed = picture.mode == "P" or is_deep(picture)
        ignored = (np.asarray(picture) if indexed else _colours(picture).min(axis=2)) == IGNORE

    colours = _colours(picture)
    if ignored is not None:
        colours = colours * ~ignored[..., None]
    coloured = colours.shape[2] == 3
    if coloured and invert:
        colours = 255 - colours
    level = _brightest(colours)
    if coloured and not lossy:
        _refuse_several_colours(colours, level)
    crack, levels = _threshold(level, coloured, lossy)

    mask = (~crack if invert and not coloured else crack).astype(np.uint8)
    if ignored is not None:
        mask[ignored] = IGNORE
    return mask, "colour on black" if coloured else levels


def _colours(picture: Image.Image) -> np.ndarray:
    """What a mask shows on black: uint8 (H, W, 1) if it is grey, else (H, W, 3)."""
    if is_deep(picture):
        return to_8_bit(np.asarray(picture))[..., None]
    if picture.mode in ("1", "L"):
        return np.asarray(picture.convert("L"))[..., None]
    rgba = np.asarray(picture.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if alpha.min() < alpha.max():
        shown = (rgb * alpha.astype(np.uint16) // 255).astype(np.uint8)
        rgb = shown if shown.any() else np.repeat(alpha, 3, axis=2)  # black on transparent
    elif not alpha.any() and (rgb == rgb[0, 0]).all():
        rgb = np.zeros_like(rgb)
    elif picture.mode == "P" and np.asarray(picture).max() <= 1:
        # Without black or white in it, a palette is only a legend for the indices.
        shades = _brightest(rgb), _brightest(255 - rgb)
        if min(shade.min() for shade in shades) >= _MARGIN:
            return np.asarray(picture)[..., None]
    brightest = _brightest(rgb)
    tint = int((brightest - (255 - _brightest(255 - rgb))).max())
    return rgb if tint >= _MARGIN else brightest[..., None]


def _brightest(colours: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(list(np.moveaxis(colours, 2, 0)))  # far faster than max(axis=2)


def _threshold(level: np.ndarray, coloured: bool, lossy: bool) -> tuple[np.ndarray, str]:
    """Decide which of the uint8 (H, W) levels are crack, and describe them."""
    counts = _histogram(level)
    values = np.flatnonzero(counts)
    low, peak = int(values[0]), int(values[-1])
    listed = ", ".join(map(str, values)) if len(values) <= 8 else f"{low} to {peak}"
    if peak == 0:
        return level > 0, "empty"
    if peak < _MARGIN and lossy:
        raise _Ambiguous("holds class indices that compression has blurred. Save it as PNG.")
    if (low == 0 and len(values) == 2) or (low == peak and peak in (1, 255)):
        return level > 0, f"0/{peak}"

    if low >= _MARGIN or counts[_MARGIN * 2 : -_MARGIN].sum() > level.size / 2:
        raise _Ambiguous(
            f"has no black background (levels {listed}), so it looks like a photograph or an "
            f"overlay. Save cracks as white on black; for marks on white, set {INVERT_OPTION}."
        )
    indices = values[values < IGNORE]
    if peak == IGNORE and indices.max() < _MARGIN and len(values) <= 8 and not lossy:
        raise _Ambiguous(
            f"holds the values {listed}, so 255 may mean crack or unlabelled. If it means "
            f"unlabelled, set {IGNORE_OPTION}; if not, save cracks as white on black."
        )
    if peak < _MARGIN or (len(values) <= 8 and _has_flat_grey(level, peak)):
        raise _Ambiguous(f"holds the values {listed}: which is crack? {_SEVERAL_CLASSES}")
    # A soft grey edge is a share of white. A colour, or a grey under JPEG, sets its own scale.
    full = peak if coloured or (lossy and peak < 192) else 255
    return level > full // 2, "soft edges"


def _has_flat_grey(level: np.ndarray, peak: int) -> bool:
    """Whether a level between black and the peak fills an area, as no soft edge does."""
    square = np.ones((3, 3), np.uint8)
    flat = cv2.erode(level, square) == cv2.dilate(level, square)
    return bool((flat & (level >= _MARGIN) & (level <= peak - _MARGIN)).any())


def _refuse_several_colours(colours: np.ndarray, level: np.ndarray) -> None:
    strong = level > level.max() // 3
    if strong.any():
        hues = colours[strong] / level[strong][:, None]
        if np.ptp(np.percentile(hues, (0.1, 99.9), axis=0), axis=0).max() > 0.6:
            raise _Ambiguous(
                f"has several colours besides black: which is crack? {_SEVERAL_CLASSES} For marks "
                f"on white, set {INVERT_OPTION}; if index 255 is unlabelled, {IGNORE_OPTION}."
            )


def _class_indices(picture: Image.Image, num_classes: int) -> np.ndarray:
    values = np.atleast_3d(np.asarray(picture))[..., : 1 if picture.mode == "LA" else 3]
    if (values != values[..., :1]).any():
        raise _Ambiguous("holds colours. Save class indices, as a grey or palette PNG.")
    unknown = np.setdiff1d(values, [*range(num_classes), IGNORE])
    if unknown.size:
        raise _Ambiguous(
            f"holds the value {unknown[0]}, but the classes are 0 to {num_classes - 1}, and 255 "
            "for unlabelled. Name every class, background first, or mend the mask."
        )
    return values[..., 0].astype(np.uint8)


def _read_matlab(path: str | Path) -> np.ndarray:
    """CrackForest's labels. Segments 3 and up are background that a crack encloses."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        segments = loadmat(str(path), simplify_cells=True)["groundTruth"]["Segmentation"]
    except (OSError, ValueError, LookupError, TypeError, NotImplementedError, MatReadError):
        raise FGOSError(
            f"{path} has no readable groundTruth.Segmentation, as CrackForest's labels have. "
            "Copy it again, or save the mask as PNG."
        ) from None
    return np.ascontiguousarray(segments == 2, dtype=np.uint8)


def _histogram(levels: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(levels).histogram())


def _storage(picture: Image.Image) -> str:
    if is_deep(picture):
        return "16-bit" if "16" in picture.mode else "32-bit"
    return {"1": "1-bit", "L": "grey", "P": "palette"}.get(picture.mode, picture.mode)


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
