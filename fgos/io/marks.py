"""Deciding which of a mask's values or colours are crack."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageColor

from ..errors import FGOSError

IGNORE = 255
INVERT_OPTION = "invert=True (--invert)"
IGNORE_OPTION = "ignore_255=True (--ignore-255)"
VALUE_OPTION = "crack_value (--crack-value)"

Colour = tuple[int, ...]
CrackValue = float | str | Sequence[float | str] | None

# Levels this close to black or white are compression noise, or class indices.
MARGIN = 32
_FEW = 8  # values; more are the shades of a soft edge
_SEVERAL_CLASSES = (
    f"Name it with {VALUE_OPTION} or, to train on several classes, save class indices and name "
    "them with classes=[...] (--classes)."
)


class Mark(NamedTuple):
    """What something is drawn in: a value, a colour, or a palette's index with its colour."""

    value: float | None = None
    colour: Colour | None = None

    def __str__(self) -> str:
        colour = "#" + bytes(self.colour or ()).hex()
        if self.value is None:
            return colour
        return f"{self.value:g}" + (f" ({colour})" if self.colour else "")


class AmbiguousMask(FGOSError):
    def __init__(self, message: str, marks: Iterable[Mark] = ()) -> None:
        super().__init__(message)
        self.marks = list(marks)  # the classes among which to choose, if that is the doubt


@dataclass
class Found:
    crack: np.ndarray  # bool (H, W)
    levels: str
    marks: list[Mark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Drawing:
    """A mask before it is understood."""

    content: Image.Image | np.ndarray  # grey of more than 8 bits is an array, (H, W)
    ignored: np.ndarray | None  # bool (H, W)
    lossy: bool

    @property
    def mode(self) -> str:
        return self.content.mode if isinstance(self.content, Image.Image) else "deep"

    @property
    def indices(self) -> np.ndarray | None:
        return np.asarray(self.content) if self.mode == "P" else None

    def ignore_255(self) -> None:
        if self.mode != "1":
            stored = self.mode in ("P", "deep")
            marked = (np.asarray(self.content) if stored else self.shown().min(axis=2)) == IGNORE
            self.ignored = marked if self.ignored is None else marked | self.ignored

    def shown(self) -> np.ndarray:
        """What it shows on black: (H, W, 1) if it is grey, else uint8 (H, W, 3)."""
        content = self.content
        colours = content[..., None] if isinstance(content, np.ndarray) else _colours(content)
        return colours if self.ignored is None else colours * ~self.ignored[..., None]


def parse_crack_value(
    given: CrackValue, *, invert: bool = False, num_classes: int = 2
) -> list[Mark]:
    """The marks that a user names as crack: numbers and colours, with commas between them."""
    if given is None:
        return []
    if invert or num_classes > 2:
        other = INVERT_OPTION if invert else "classes=[...] (--classes)"
        raise FGOSError(f"{VALUE_OPTION} and {other} both say what is crack. Give one of them.")
    items = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    marks = []
    for word in re.split(r"\s*[,;\s]\s*", ",".join(map(str, items)).strip()):
        try:
            number = re.fullmatch(r"\d+(\.\d+)?", word)
            marks.append(Mark(float(word)) if number else Mark(None, ImageColor.getrgb(word)[:3]))
        except ValueError:
            marks.append(Mark(math.nan))
    # With a 0 among them, or a number twice, they are the channels of a colour.
    channels = len(marks) > 1 and (Mark(0) in marks or len(set(marks)) < len(marks))
    if channels or not all(math.isfinite(mark.value or 0) for mark in marks):
        raise FGOSError(
            f"{VALUE_OPTION} is {given!r}. Give a value such as 1, several such as 1,3, or a "
            "colour such as red or '#ff0000'."
        )
    return marks


def find_crack(drawing: Drawing, invert: bool) -> Found:
    """The crack in a mask of one class."""
    colours = drawing.shown()
    if colours.shape[2] == 1:
        found = _threshold(colours[..., 0], False, drawing.lossy)
        return Found(~found.crack, found.levels) if invert else found
    level = brightest(255 - colours if invert else colours)
    if drawing.ignored is not None:
        level = level * ~drawing.ignored
    strong = level > level.max() // 3
    if strong.any() and not drawing.lossy:
        hues = (255 - colours[strong] if invert else colours[strong]) / level[strong][:, None]
        if np.ptp(np.percentile(hues, (0.1, 99.9), axis=0), axis=0).max() > 0.6:
            marks = _colour_marks(drawing, colours, strong)
            raise AmbiguousMask(
                f"has several colours besides black ({listed(marks)}): which is crack? "
                f"{_SEVERAL_CLASSES} For marks on white, set {INVERT_OPTION}; if index 255 is "
                f"unlabelled, {IGNORE_OPTION}.",
                marks,
            )
    try:
        found = _threshold(level, True, drawing.lossy)
    except AmbiguousMask as problem:
        marks = _colour_marks(drawing, colours, level > 0) if problem.marks else []
        raise AmbiguousMask(str(problem), marks) from None
    core = found.crack & (level >= 0.9 * level.max())
    return Found(found.crack, "colour on black", _colour_marks(drawing, colours, core)[:1])


def select_crack(drawing: Drawing, chosen: list[Mark]) -> Found:
    """The crack in a mask of any number of classes, and as its marks the other classes."""
    colours = drawing.shown()
    level = brightest(colours)
    coloured = colours.shape[2] == 3

    def marks_at(where: np.ndarray) -> list[Mark]:
        if coloured:
            return _colour_marks(drawing, colours, where)
        return _grey_marks(distinct(level[where]))

    marks = marks_at(level > 0)
    indexed = not coloured and 1 < level.max() < MARGIN
    if indexed and drawing.lossy:
        raise AmbiguousMask("holds class indices that compression has blurred. Save it as PNG.")
    soft = drawing.lossy or (len(marks) > _FEW and not indexed and drawing.mode != "P")
    crack = np.zeros(level.shape, bool)
    for value, colour in chosen:
        if colour is not None:
            crack |= _in_colour(colours, colour, soft)
        elif coloured and drawing.mode == "P":
            crack |= drawing.indices == value
        elif coloured:
            crack |= value == 255 and _in_colour(colours, (255, 255, 255), soft)
        elif drawing.mode == "1":
            crack |= level == (255 if value == 1 else value)
        elif soft and value and (value >= MARGIN or level.dtype.kind == "f"):
            if level.max() > value * 1.25:
                raise AmbiguousMask(
                    f"has soft edges and marks brighter than {value:g}, so its classes cannot be "
                    "told apart. Save class indices as PNG."
                )
            crack |= level > value / 2
        else:
            crack |= level == value
    if soft:  # of its many shades, only the full one is a mark
        marks = [] if crack.any() else marks[:1] if coloured else marks[-1:]
    elif crack.any():
        marks = marks_at((level > 0) & ~crack)
    return Found(crack, f"{listed(chosen)} as crack", marks)


def class_indices(drawing: Drawing, num_classes: int) -> np.ndarray:
    values = np.atleast_3d(np.asarray(drawing.content))[..., : 1 if drawing.mode == "LA" else 3]
    if (values != values[..., :1]).any():
        raise AmbiguousMask("holds colours. Save class indices, as a grey or palette PNG.")
    known = values if drawing.ignored is None else values[~drawing.ignored]
    unknown = np.setdiff1d(known, [*range(num_classes), IGNORE])
    if unknown.size:
        raise AmbiguousMask(
            f"holds the value {unknown[0]}, but the classes are 0 to {num_classes - 1}, and 255 "
            "for unlabelled. Name every class, background first, or mend the mask."
        )
    return values[..., 0].astype(np.uint8)


def brightest(colours: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(list(np.moveaxis(colours, 2, 0)))  # far faster than max(axis=2)


def distinct(levels: np.ndarray) -> np.ndarray:
    """The values in an array, sorted."""
    if levels.dtype == np.uint8 and levels.ndim == 2:
        return np.flatnonzero(Image.fromarray(levels).histogram())
    drawn = levels[levels != 0]
    return np.unique(np.append(drawn, np.zeros(int(drawn.size < levels.size), levels.dtype)))


def listed(marks: Sequence[object]) -> str:
    return ", ".join(map(str, marks[:_FEW])) + (" and others" if len(marks) > _FEW else "")


def _colours(picture: Image.Image) -> np.ndarray:
    if picture.mode in ("1", "L"):
        return np.asarray(picture.convert("L"))[..., None]
    rgba = np.asarray(picture.convert("RGBA"))
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if alpha.min() < alpha.max():
        # A layer's opacity is for the eye of whoever drew it, and says nothing of the crack.
        alpha = (alpha.astype(np.uint16) * 255 // alpha.max()).astype(np.uint8)
        shown = (rgb * alpha.astype(np.uint16) // 255).astype(np.uint8)
        rgb = shown if shown.any() else np.repeat(alpha, 3, axis=2)  # black on transparent
    elif not alpha.any() and (rgb == rgb[0, 0]).all():
        rgb = np.zeros_like(rgb)
    elif picture.mode == "P":
        # Without black or white in it, a palette is only a legend for the indices.
        shades = brightest(rgb), brightest(255 - rgb)
        indices = np.asarray(picture)
        if min(shade.min() for shade in shades) >= MARGIN and indices.max() < _FEW:
            return indices[..., None]
    level = brightest(rgb)
    tint = int((level - (255 - brightest(255 - rgb))).max())
    return rgb if tint >= MARGIN else level[..., None]


def _threshold(level: np.ndarray, coloured: bool, lossy: bool) -> Found:
    """Decide which of the (H, W) levels are crack, and describe them."""
    values = distinct(level)
    low, peak = float(values[0]), float(values[-1])
    few = len(values) <= _FEW
    text = ", ".join(f"{value:g}" for value in values) if few else f"{low:g} to {peak:g}"
    if low < 0:
        raise AmbiguousMask(f"holds the values {text}, like logits. Save it from 0 to 1.")
    if peak == 0:
        return Found(level > 0, "empty")
    if peak < MARGIN and lossy:
        raise AmbiguousMask("holds class indices that compression has blurred. Save it as PNG.")
    white = _white(level.dtype, peak, few)
    if peak >= 1 and ((low == 0 and len(values) == 2) or (low == peak and peak in (1, white))):
        usual = coloured or peak in (1, 255, 65535)
        notes = [] if usual else [f"Its value {peak:g} was taken for crack."]
        return Found(level > 0, f"0/{peak:g}", [Mark(peak)], notes)

    margin, marks = MARGIN * white / 255, _grey_marks(values)
    middle = np.count_nonzero((level >= 2 * margin) & (level <= white - margin))
    if low >= margin or middle > level.size / 2:
        raise AmbiguousMask(
            f"has no black background (levels {text}), so it looks like a photograph or an "
            f"overlay. Save cracks as white on black; for marks on white, set {INVERT_OPTION}."
        )
    if white == 255 and peak == IGNORE and values[-2] < MARGIN and few and not lossy:
        raise AmbiguousMask(
            f"holds the values {text}, so 255 may mean crack or unlabelled. If it means "
            f"unlabelled, set {IGNORE_OPTION}; if not, name the crack with {VALUE_OPTION}.",
            marks,
        )
    if white == 65535 and peak == white and values[-2] < MARGIN and few:  # nodata, undeclared
        raise AmbiguousMask(f"holds the values {text}: which is crack? {_SEVERAL_CLASSES}", marks)
    classes = few and (_has_flat_grey(level, margin, peak) or _stand_apart(level, peak, margin))
    if (white == 255 and peak < MARGIN) or classes:
        raise AmbiguousMask(f"holds the values {text}: which is crack? {_SEVERAL_CLASSES}", marks)
    # A soft grey edge is a share of white. A colour, or a grey under JPEG, sets its own scale.
    full = peak if coloured or (lossy and peak < 192) else white
    notes = []
    if peak < 0.75 * full:
        outcome = "none of it" if peak <= full / 2 else "only what is above half"
        notes = [
            f"It peaks at {peak / full:.0%} of white, so as a probability map {outcome} is crack. "
            f"If it is drawn in that grey, set {VALUE_OPTION} to {peak:g}."
        ]
    return Found(level > full / 2, "soft edges", [], notes)


def _white(dtype: np.dtype, peak: float, few: bool) -> float:
    """The value that stands for certainty. A map's own peak is no guide: it may show no crack."""
    if dtype.kind == "f":
        return 1 if peak <= 1.5 else 255 if peak <= 255 else max(peak, 65535)
    if dtype == np.uint8 or peak == 255 or peak < MARGIN or (few and peak < 255):
        return 255
    return max(peak, 65535)


def _has_flat_grey(level: np.ndarray, margin: float, peak: float) -> bool:
    """Whether a level between black and the peak fills an area, as no soft edge does."""
    level = level if level.dtype == np.uint8 else level.astype(np.float32)
    square = np.ones((3, 3), np.uint8)
    flat = cv2.erode(level, square) == cv2.dilate(level, square)
    return bool((flat & (level >= margin) & (level <= peak - margin)).any())


def _stand_apart(level: np.ndarray, peak: float, margin: float) -> bool:
    """Whether the one grey of a mask lies mostly away from its peak, whose edge it would be."""
    grey = (level > 0) & (level < peak)
    greys = np.unique(level[grey])
    if len(greys) != 1 or not margin <= greys[0] <= peak - margin:
        return False
    near = cv2.dilate((level == peak).view(np.uint8), np.ones((3, 3), np.uint8))
    return bool(near[grey].mean() < 0.5)


def _grey_marks(values: np.ndarray) -> list[Mark]:
    return [Mark(float(value)) for value in values[-256:] if value]


def _colour_marks(drawing: Drawing, colours: np.ndarray, where: np.ndarray) -> list[Mark]:
    """The colours at ``where``, the commonest first."""
    codes = colours[where].astype(np.int64) @ [1 << 16, 1 << 8, 1]
    codes, first, counts = np.unique(codes, return_index=True, return_counts=True)
    indices = drawing.indices
    values = None if indices is None else indices[where][first]
    return [
        Mark(None if values is None else float(values[i]), tuple(int(codes[i]).to_bytes(3)))
        for i in np.argsort(-counts, kind="stable")[:256]
    ]


def _in_colour(colours: np.ndarray, colour: Colour, soft: bool) -> np.ndarray:
    """Bool (H, W): the pixels of that colour, or with soft edges at least half of it."""
    if not soft or not any(colour):
        return (colours == colour).all(axis=2)
    ink = np.array(colour, np.float32)
    crack = brightest(colours) > ink.max() / 3
    drawn = np.broadcast_to(colours[crack], (int(crack.sum()), 3)).astype(np.float32)
    share = drawn @ ink / (ink @ ink)
    off_hue = np.linalg.norm(drawn - share[:, None] * ink, axis=1) / np.linalg.norm(ink)
    crack[crack.copy()] = (share > 0.5) & (share < 1.3) & (off_hue < 0.4 * share)
    return crack
